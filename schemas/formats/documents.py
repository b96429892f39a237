"""Plain text, Markdown and HTML: one paper per file."""

import re
from typing import Any

from schemas.errors import InvalidFileError
from schemas.formats.annif import read_subject_file
from schemas.formats.source import STDIN, InputFile, RawRecords, find_subject_file
from schemas.limits import MAX_BYTES, create_size_error

Metadata = dict[str, list[str]]
"""The values of each lower-case name in <meta> tags or front matter."""

_MAX_TITLE_LENGTH = 300
_FRONT_MATTER = re.compile(r"---[ \t]*\n(?!\s*\n)(.{0,20000}?)\n(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)
_NON_PROSE_TAGS = (
    "head", "script", "style", "pre", "nav", "footer", "aside", "button", "noscript", "template", "svg",
    "math", "iframe", "select",
)  # fmt: skip
_BLOCK_TAGS = {
    "p", "div", "li", "dd", "dt", "td", "th", "h1", "h2", "h3", "h4", "h5", "h6", "blockquote", "section",
    "article", "header", "figcaption", "caption", "hr",
}  # fmt: skip

# The metadata names that hold each field, in order of preference.
_METADATA_NAMES = {
    "title": "citation_title dc.title dcterms.title title",
    "abstract": "citation_abstract dcterms.abstract abstract",
    "keywords": "citation_keywords citation_keyword dc.subject keywords tags",
    "authors": "citation_author dc.creator authors author",
    "published": "citation_publication_date citation_date dc.date.issued dcterms.issued dc.date date",
    "venue": "citation_journal_title citation_conference_title venue",
    "doi": "citation_doi doi",
    "url": "citation_abstract_html_url url",
}


def read_plain(source: InputFile) -> RawRecords:
    """Read a text whose first line is the title, unless that line runs on into the second."""
    text = _read_text(source).strip()
    lines = text.split("\n", 5)[:5]
    if len(lines) > 2 and len({line.count("\t") for line in lines}) == 1 and lines[0].strip().count("\t"):
        raise InvalidFileError(
            f"this is a table with no title or abstract column (its first row is {lines[0][:80]!r}). "
            "Add a header, or name the columns, as in --field title=COLUMN and --field abstract=COLUMN"
        )
    first_line, _, body = text.partition("\n")
    is_continued = not body.startswith("\n") and (
        first_line.rstrip().endswith((",", ".", "-")) or body.lstrip()[:1].islower()
    )
    has_title = body and not is_continued and len(first_line) <= _MAX_TITLE_LENGTH
    fields: dict[str, Any] = {"title": first_line, "abstract": body} if has_title else {"abstract": text}
    if subject_file := find_subject_file(source.path):
        fields["subjects"] = read_subject_file(subject_file, source.options)
    yield _create_record(source, fields)


def read_markdown(source: InputFile) -> RawRecords:
    from markdown_it import MarkdownIt

    text = _read_text(source).lstrip().replace("\xa0", " ")
    metadata: Metadata = {}
    if (match := _FRONT_MATTER.match(text)) and re.search(r"(?m)^[\"']?[\w-]+[\"']? ?:", match[1]):
        text, metadata = text[match.end() :], _parse_front_matter(match[1])
    # With the `escape` rule disabled, LaTeX commands keep their backslashes for the text clean-up.
    html = MarkdownIt().enable("table").disable("escape").render(text)
    yield _create_record(source, _extract_page_fields(f"<html><body>{html}", metadata))


def read_html(source: InputFile) -> RawRecords:
    yield _create_record(source, _extract_page_fields(_read_text(source), {}))


def _read_text(source: InputFile) -> str:
    text = source.open_text().read(MAX_BYTES + 1)
    if len(text) > MAX_BYTES:
        raise InvalidFileError(f"as one paper, {create_size_error()}")
    if re.search("[\ud800-\udfff]", text):
        raise InvalidFileError(f"the text is not valid {source.encoding}; set --input-encoding")
    return text


def _create_record(source: InputFile, fields: dict[str, Any]) -> tuple[int, dict[str, Any]]:
    source.layout = "catalogue"
    return 1, fields if source.path == STDIN else fields | {"local_id": source.path.name}


def _parse_front_matter(text: str) -> Metadata:
    import yaml

    try:
        document = yaml.load(text, yaml.BaseLoader)  # builds only str, list and dict, so `no` stays "no"
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        raise InvalidFileError(
            f"the front matter is not valid YAML: {getattr(error, 'problem', None) or type(error).__name__}. "
            "Put values that contain a colon in quotation marks",
            location=f"line {mark.line + 2}" if mark else "",
        ) from None
    metadata: Metadata = {}
    for name, value in document.items() if type(document) is dict else ():
        if any(name.lower() in names.split() for names in _METADATA_NAMES.values()):
            texts = list(filter(None, map(_get_item_text, value if type(value) is list else [value])))
            if sum(map(len, texts)) > MAX_BYTES:  # through YAML aliases
                raise InvalidFileError(f"as one paper, {create_size_error()}")
            metadata[name.lower()] = [" ".join(text.split()) for text in texts]
    return metadata


def _get_item_text(item: Any) -> str:
    """Return a scalar, or the name in a mapping as Pandoc and Quarto write authors."""
    if type(item) is dict:
        item = item.get("name", item)
    if type(item) is dict:
        parts = [item.get(key) for key in ("literal", "given", "family")]
        return " ".join(part for part in parts if type(part) is str)
    return item if type(item) is str else ""


def _extract_page_fields(html: str, metadata: Metadata) -> dict[str, Any]:
    from lxml import etree

    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, no_network=True)
    root = etree.fromstring(html.encode(), parser)
    if root is None:
        return {}
    for meta in root.iter("meta"):
        if meta.get("content", "").strip():
            metadata.setdefault(meta.get("name", "").lower(), []).append(meta.get("content"))
    fields: dict[str, Any] = {}
    for field, names in _METADATA_NAMES.items():
        if values := next(filter(None, map(metadata.get, names.split())), None):
            fields[field] = values if field in ("keywords", "authors") and len(values) > 1 else values[0]

    window_title = root.findtext(".//title") or ""
    body = next(iter(root.xpath("(//main)[1] | //article[count(//article) = 1]")), root)
    etree.strip_elements(body, *_NON_PROSE_TAGS, with_tail=False)
    heading = next(body.iter("h1"), None)
    if heading is not None:
        heading_text = "".join(heading.itertext())
        if fields.setdefault("title", heading_text).split() == heading_text.split():
            heading.clear(keep_tail=True)
    fields.setdefault("title", window_title)
    # A publisher's landing page gives the abstract in a <meta> tag, and its body is not the paper's text.
    abstract = fields.get("abstract", "")
    paragraphs = [] if abstract and "abstract" not in metadata else _extract_paragraphs(body)
    return fields | {"abstract": [abstract, *paragraphs]}


def _extract_paragraphs(body: Any) -> list[str]:
    from lxml import etree

    segments = []
    for event, element in etree.iterwalk(body, ("start", "end")):
        segments.append("\u2029" if element.tag in _BLOCK_TAGS else " " if element.tag == "br" else "")
        segments.append((element.text if event == "start" else element is not body and element.tail) or "")
    return [text for paragraph in "".join(segments).split("\u2029") if (text := " ".join(paragraph.split()))]
