"""BibTeX and BibLaTeX: the reader, and the writer that adds subjects to `keywords`."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from schemas.errors import InvalidFileError, InvalidPaperError
from schemas.formats.bibtex_syntax import BLOCK_HEADER, BibtexEntry, BibtexField, parse_entry, split_blocks
from schemas.formats.segments import (
    Segment,
    Subject,
    detect_newline,
    iter_raw_records,
    select_new_subjects,
)
from schemas.formats.source import InputFile, RawRecords
from schemas.formats.tagged import extract_citation_count
from schemas.limits import MAX_BYTES, create_size_error
from schemas.normalisation.dates import join_date_fields
from schemas.normalisation.names import parse_latex_names

ADDED_KEYWORDS_FIELD = "paperwire_keywords"
"""Lists the items of `keywords` that the writer added. The reader leaves those out of the paper."""

_IGNORED_BLOCK_TYPES = ("comment", "preamble", "xdata", "set", "control", "ieeetranbstctl")
_STRAY_FIELD = re.compile(r',?\s*+\w++\s*+=\s*+[{"]')
_KEYWORD_DELIMITER = re.compile(r"\\.|[{},;]", re.DOTALL)
_LATEX_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_"}
    | {
        "\\": r"\textbackslash{}",
        "{": r"\textbraceleft{}",
        "}": r"\textbraceright{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        '"': '{"}',
        "@": "{@}",
    }
)


def read_bibtex(source: InputFile) -> RawRecords:
    return iter_raw_records(iter_segments(source))


def iter_segments(source: InputFile) -> Iterator[Segment[str]]:
    source.layout = "bibtex"
    macros: dict[str, str] = {}
    has_blocks = False
    for line_number, text in split_blocks(source.iter_lines(verbatim=True)):
        header = BLOCK_HEADER.match(text)
        has_blocks |= bool(header)
        if not header or header[1].strip().lower() in _IGNORED_BLOCK_TYPES:
            yield Segment(text)
            continue
        try:
            if len(text) > MAX_BYTES:
                raise create_size_error()
            entry = parse_entry(text, header)
            if entry.entry_type == "string":
                macros.update((field.name, _resolve_value(field, macros)) for field in entry.fields)
                yield Segment(text)
                continue
            if _STRAY_FIELD.match(text, entry.end):
                raise InvalidPaperError(
                    "undecodable", "an extra closing brace ends the entry before its last fields"
                )
            yield Segment(text[: entry.end], line_number, _build_record(entry, macros))
            yield Segment(text[entry.end :])
        except InvalidPaperError as error:
            yield Segment(text, line_number, error)
    if not has_blocks:
        raise InvalidFileError(
            f"this has no entry such as @article{{…}}; it starts {source.head_text.strip()[:40]!r}"
        )


def _build_record(entry: BibtexEntry, macros: dict[str, str]) -> dict[str, Any]:
    record = {"entry_type": entry.entry_type, "citation_key": entry.citation_key}
    added_keywords = _list_added_keywords(entry)
    for field in entry.fields:
        name, value = field.name, _resolve_value(field, macros).strip()
        if name == "keywords" and added_keywords:
            items, separator = _split_keywords(value)
            value = separator.join(
                item for item in items if " ".join(item.split()) not in added_keywords
            ).strip()
        if value.startswith("{") and value.endswith("}") and "{" not in value[1:] and name != "author":
            value = value[1:-1]  # {{Doubled braces}}, as Web of Science writes them
        if value and name == "keywords" and name in record:
            record[name] += f"; {value}"
        elif value and name != ADDED_KEYWORDS_FIELD:
            record.setdefault(name, value)
    if "month" in record and "day" in record:
        record["month"] += " " + record.pop("day")
    extract_citation_count(join_date_fields(record, "year", "month"), "note")
    return {**record, "author": parse_latex_names(record.get("author", ""))}


def _resolve_value(field: BibtexField, macros: dict[str, str]) -> str:
    """Return the value without its delimiters, with macros expanded and `#` applied."""
    texts = [
        part[1:-1] if part.startswith(("{", '"')) else macros.get(part.lower().replace("-", "_"), part)
        for part in field.parts
    ]
    if sum(map(len, texts)) > MAX_BYTES:
        raise create_size_error()
    value = "".join(texts)
    return value.replace("\r\n", "\n").replace("\r", "\n") if "\r" in value else value


def _find_field(entry: BibtexEntry, name: str) -> BibtexField | None:
    return next((field for field in entry.fields if field.name == name), None)


def _list_added_keywords(entry: BibtexEntry) -> set[str]:
    field = _find_field(entry, ADDED_KEYWORDS_FIELD)
    items = _split_keywords(_resolve_value(field, {}))[0] if field else []
    return {" ".join(item.split()) for item in items} - {""}


def _split_keywords(value: str) -> tuple[list[str], str]:
    """Return the unstripped items of `value` and their separator: `;` if one is outside braces, or `,`."""
    offsets: dict[str, list[int]] = {",": [], ";": []}
    depth = 0
    for match in _KEYWORD_DELIMITER.finditer(value):
        depth += (match[0] == "{") - (match[0] == "}")
        if not depth and match[0] in offsets:
            offsets[match[0]].append(match.start())
    separator = ";" if offsets[";"] else ","
    spans = zip([-1, *offsets[separator]], [*offsets[separator], len(value)], strict=True)
    return [value[start + 1 : end] for start, end in spans], separator


def add_subjects(segment: Segment[str], subjects: Sequence[Subject], encoding: str) -> str:
    """Return the entry with the new `subjects` appended to `keywords` and to `ADDED_KEYWORDS_FIELD`."""
    text, record = segment.content, segment.record if isinstance(segment.record, dict) else {}
    entry = _parse_segment_text(text)
    added_keywords = _list_added_keywords(entry)
    existing_names = [
        keyword
        for name in ("keywords", "author_keywords", "keyword")
        for keyword in (*_split_keywords(record.get(name, ""))[0], *re.split("[,;\n]", record.get(name, "")))
    ]
    keywords = [
        keyword
        for subject in select_new_subjects(subjects, [*existing_names, *added_keywords])
        if subject.kind != "dewey"
        and (keyword := _escape_keyword(subject.name, encoding)) not in added_keywords
    ]
    if not keywords:
        return text
    text = _append_keywords(text, entry, "keywords", keywords)
    return _append_keywords(text, _parse_segment_text(text), ADDED_KEYWORDS_FIELD, keywords)


def _parse_segment_text(text: str) -> BibtexEntry:
    header = BLOCK_HEADER.match(text)
    assert header, "the segment is not an entry"
    return parse_entry(text, header)


def _escape_keyword(name: str, encoding: str) -> str:
    """Return `name` as LaTeX that `encoding` can represent, in braces if it contains a separator."""
    keyword = name.translate(_LATEX_ESCAPES)
    try:
        keyword.encode(encoding)
    except UnicodeEncodeError:
        from pylatexenc.latexencode import unicode_to_latex

        keyword = unicode_to_latex(
            keyword,
            non_ascii_only=True,
            replacement_latex_protection="braces-all",
            unknown_char_policy=lambda character: rf"{{\symbol{{{ord(character)}}}}}",
            unknown_char_warning=False,
        )
    return f"{{{keyword}}}" if "," in name or ";" in name else keyword


def _append_keywords(text: str, entry: BibtexEntry, name: str, keywords: list[str]) -> str:
    """Return `text` with `keywords` appended to the field `name`, which is created if it is absent."""
    field = _find_field(entry, name)
    if field is None:
        return _append_field(text, entry, f"{name} = {{{', '.join(keywords)}}}")
    value = _resolve_value(field, {}).rstrip()
    separator = _split_keywords(value)[1]
    addition = f"{separator} ".join(keywords)
    if value:
        addition = f" {addition}{separator}" if value.endswith(separator) else f"{separator} {addition}"
    if field.parts[-1].startswith(("{", '"')):
        offset = len(text[: field.end - 1].rstrip())
    else:  # a macro, or no value at all
        offset, addition = field.end, f"{' # ' if field.parts[-1] else ''}{{{addition}}}"
    return text[:offset] + addition + text[offset:]


def _append_field(text: str, entry: BibtexEntry, assignment: str) -> str:
    """Return `text` with `assignment` after its last field, indented like that field."""
    last_field = entry.fields[-1]
    prefix = text[: last_field.start]
    line_prefix = prefix[max(prefix.rfind("\n"), prefix.rfind("\r")) + 1 :]
    spacing = " " if line_prefix.strip() else detect_newline(text) + line_prefix
    return f"{text[: last_field.end]},{spacing}{assignment}{text[last_field.end :]}"
