"""Detecting a file's format from its content or, where that is inconclusive, its extension."""

import json
import re
from collections.abc import Callable
from importlib import import_module

from schemas.errors import InvalidFileError
from schemas.formats import workbooks
from schemas.formats.source import HEAD_TEXT_BYTES, STDIN, InputFile, RawRecords
from schemas.formats.unsupported import check_text_format

# The reader of each format, as module.function in this package. Modules are imported on first use.
READERS = {
    "annif": "annif.read_short_texts",
    "bibtex": "bibtex.read_bibtex",
    "cnki": "tagged.read_cnki",
    "endnote": "tagged.read_endnote",
    "html": "documents.read_html",
    "json": "json.read_json",
    "marc": "marc.read_marc",
    "markdown": "documents.read_markdown",
    "medline": "tagged.read_medline",
    "ovid": "tagged.read_ovid",
    "parquet": "parquet.read_parquet",
    "refworks": "tagged.read_refworks",
    "ris": "tagged.read_ris",
    "table": "tables.read_table_records",
    "text": "documents.read_plain",
    "wos": "tagged.read_web_of_science",
    "xml": "xml.read_xml",
}

SUPPORTED_FORMATS = (
    "paperwire reads JSON, JSON Lines, CSV, TSV, Excel, Parquet, BibTeX, RIS, RefWorks, Web of Science, "
    "MEDLINE, EndNote, Ovid, CNKI, MARC, XML, HTML, Markdown and plain text"
)

_UNSUPPORTED_BY_MAGIC = {
    b"%PDF": "a PDF; convert it to text first, for example with pdftotext",
    b"Obj\x01": "an Avro file; convert it to JSON Lines first",
    b"ARROW1": "an Arrow file; convert it to Parquet, JSON Lines or CSV first",
    b"SQLite format": "an SQLite database; export its papers first",
    b"{\\rtf": "an RTF document; save it as text",
    b"%!PS": "a PostScript document",
    b"7z\xbc\xaf": "a 7-Zip archive; extract it first",
    b"Rar!\x1a": "a RAR archive; extract it first",
    b"\x1f\x8b": "compressed twice; decompress it first",
    b"\x89PNG": "a PNG image",
    b"\xff\xd8\xff": "a JPEG image",
    b"GIF8": "a GIF image",
    b"\x80\x04\x95": "a Python pickle, which is never opened; save it as JSON",
    b"\x80\x05\x95": "a Python pickle, which is never opened; save it as JSON",
}

_JSON_START = r'[\s\ufeff]*(?:\{\s*(?:["}]|\Z)|\[\s*(?:[\[{\]]|null\s*,|\Z))'
_XML_PROLOGUE = r"\A\s*+(?:<\?xml[^>]*+>\s*+|<!--(?:[^-]|-(?!->))*+-->\s*+)*+"

# The first pattern that matches `InputFile.head_text` decides the format.
_FORMAT_BY_PATTERN = {
    rf"(?i){_XML_PROLOGUE}<(?:!doctype html|html|head>|body|p>|h1|div)": "html",
    r"\A\s*<[?!A-Za-z]": "xml",
    r"\A(?:[^\t\n]*+\t\n)*+[^\t\n]++\t(?:<[a-z]++:[^\s<>]++> *+|https?://\S++ *+)++(?:\n|\Z)": "annif",
    r"(?mi)^ *+TY\s{1,2}[-–]\s": "ris",
    r"(?m)^PMID- ": "medline",
    r"(?m)^%0 [A-Z].*\n%\S ": "endnote",
    r"(?m)^PT [A-Z] *\n[A-Z][A-Z0-9] ": "wos",
    r"(?m)^RT [A-Z].{1,40}\n\n?[A-Z][A-Z0-9] ": "refworks",
    r"(?m)^<\d++\.? ?> *\n\n?(?:[A-Z]{2} {1,2}- |[A-Z].{1,40}\n +\S)": "ovid",
    r"(?m)^(?:SrcDatabase|Title)-[^\x00-\x7f]{2,8}[:：]": "cnki",
    r"(?m)^[ \t]*+@[A-Za-z ]{2,30}[{(]\s*+[^\s,={}]*+\s*+[,=]": "bibtex",
}
_TABLE_SUFFIXES = (".csv", ".tsv", ".tab")
# These extensions take precedence over the content.
_DECISIVE_SUFFIXES = {
    "markdown": (".md", ".markdown", ".mdown", ".rmd", ".qmd"),
    "html": (".html", ".htm", ".xhtml"),
}
# These apply only if no pattern matches.
_FALLBACK_SUFFIXES = {
    "table": _TABLE_SUFFIXES,
    "json": (".json",),
    "bibtex": (".bib", ".bibtex"),
    "ris": (".ris",),
    "text": (".txt", ".text", ".rst", ".tex", ""),
}


def choose_reader(source: InputFile) -> Callable[[InputFile], RawRecords]:
    """Return the reader for the format of `source`."""
    module_name, function_name = READERS[detect_format(source)].split(".")
    return getattr(import_module(f"schemas.formats.{module_name}"), function_name)


def detect_format(source: InputFile) -> str:
    """Return a key of `READERS`, or raise `InvalidFileError`. The stream is not consumed."""
    if binary_format := _detect_binary_format(source.head):
        return binary_format
    if suffix_format := _find_by_suffix(_DECISIVE_SUFFIXES, source.suffix):
        return suffix_format
    json_prefix = source.head[:4096].decode(json.detect_encoding(source.head), "replace")
    if source.suffix in (".jsonl", ".ndjson") or re.match(_JSON_START, json_prefix):
        _require_content(source, json_prefix)
        return "json"
    return _detect_text_format(source)


def _detect_binary_format(head: bytes) -> str | None:
    for magic, description in _UNSUPPORTED_BY_MAGIC.items():
        if head.startswith(magic):
            raise InvalidFileError(f"this is {description}. {SUPPORTED_FORMATS}")
    if head[257:263] in (b"ustar\0", b"ustar "):
        raise InvalidFileError(f"this is a tar archive; extract it first. {SUPPORTED_FORMATS}")
    if head.startswith(workbooks.MAGIC):
        return "table"
    if head.startswith(b"PAR1"):
        return "parquet"
    if re.match(rb"\s*\d{5}[a-z ]{2}.{13}45", head) and b"\x1e" in head:
        return "marc"
    return None


def _detect_text_format(source: InputFile) -> str:
    text = source.head_text
    _require_content(source, text)
    if not text.strip():
        return "json"
    if len(re.findall("[\0-\x08\x0e-\x19]", text[:4000])) > max(2, len(text[:4000]) // 100):
        raise InvalidFileError(
            f"this is binary data that starts with {source.head[:8]!r}. {SUPPORTED_FORMATS}"
        )

    text_format = next(
        (name for pattern, name in _FORMAT_BY_PATTERN.items() if re.search(pattern, text)), None
    )
    if not text_format or source.suffix in _TABLE_SUFFIXES:  # a cell can contain BibTeX, for example
        from schemas.formats.tables import is_table_of_papers

        if is_table_of_papers(source):
            return "table"
    text_format = text_format or _find_by_suffix(_FALLBACK_SUFFIXES, source.suffix)
    if text_format in ("text", None):
        check_text_format(text)
    if text_format:
        return text_format
    raise InvalidFileError(
        f"this is text in an unknown format, starting {text.strip()[:40]!r}. "
        f"{SUPPORTED_FORMATS} (in a file named .txt)"
    )


def _require_content(source: InputFile, prefix: str) -> None:
    """Reject an empty file. Empty standard input is valid, since an upstream filter may select nothing."""
    if not prefix.strip() and source.path != STDIN and len(source.head) < HEAD_TEXT_BYTES:
        raise InvalidFileError("the file is empty")


def _find_by_suffix(suffixes_by_format: dict[str, tuple[str, ...]], suffix: str) -> str | None:
    return next((name for name, suffixes in suffixes_by_format.items() if suffix in suffixes), None)
