"""MARCXML: the reader of one `<record>` element, and the writer that adds subject fields.

The writer inserts text, so comments, prefixes, indentation and any OAI-PMH or SRU envelope are unchanged.
"""

import re
from collections.abc import Container, Iterator, Sequence
from html import escape
from typing import Any

from lxml import etree

from schemas.errors import InvalidFileError, InvalidPaperError
from schemas.formats.marc_fields import (
    READ_TAGS,
    DataField,
    build_record,
    build_subject_fields,
    group_by_insertion_index,
)
from schemas.formats.segments import Segment, Subject
from schemas.formats.source import InputFile
from schemas.limits import MAX_BYTES

_PREFIX = r"(?:[\w.-]{1,40}+:)?+"
_UNPARSED = r"!--.*?(?:-->|\Z)|!\[CDATA\[.*?(?:\]\]>|\Z)"
_RECORD_TAG = re.compile(rf"<(?:{_UNPARSED}|(?P<slash>/?){_PREFIX}record(?:\s[^<>]*+)?(?<!/)>)", re.DOTALL)
_FIELD_END = re.compile(
    rf"<(?:{_UNPARSED}|(?P<end>/{_PREFIX}(?:control|data)field\s*+>|{_PREFIX}(?:control|data)field[^<>]*/>))",
    re.DOTALL,
)
_MARC_ELEMENT = re.compile(rf"<{_PREFIX}(?:leader|controlfield|datafield)[\s>]")
_USED_PREFIX = re.compile(r"[<\s]([A-Za-z_][\w.-]{0,39}+):[\w.-]++(?:\s*+=|[\s/>])")
# The white space around the first subfield and its field, from which the layout of new fields is copied.
_FIELD_LAYOUT = re.compile(rf"<({_PREFIX})datafield[^<>]*+(?<!/)>(\s*+)")
_BLOCK_SIZE = 2**16
_PARSER = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)


def parse_marcxml_record(element: Any) -> dict[str, Any]:
    """Return the raw record of an lxml `<record>` element."""
    control_fields = {field.get("tag"): field.text or "" for field in element.iterchildren("{*}controlfield")}
    leader = element.findtext("{*}leader") or ""
    return build_record(leader, control_fields, _parse_data_fields(element, READ_TAGS))


def _parse_data_fields(element: Any, tags: Container[str] | None = None) -> list[DataField]:
    return [
        DataField(
            field.get("tag") or "",
            (field.get("ind1") or " ")[0] + (field.get("ind2") or " ")[0],
            [(subfield.get("code") or "?", subfield.text or "") for subfield in field],
        )
        for field in element.iterchildren("{*}datafield")
        if tags is None or field.get("tag") in tags
    ]


def iter_segments(source: InputFile) -> Iterator[Segment[str]]:
    source.layout = "catalogue"
    if not _MARC_ELEMENT.search(source.head_text):
        raise InvalidFileError("this XML has no MARC record; of XML formats, only MARCXML is written back")
    line_number = 1
    for text, is_record in _split_at_records(source):
        segment = Segment(text, line_number)
        if is_record and _MARC_ELEMENT.search(text):
            try:
                segment.record = parse_marcxml_record(_parse_fragment(text))
            except InvalidPaperError as error:
                segment.record = error
        line_number += text.count("\n")
        yield segment


def _split_at_records(source: InputFile) -> Iterator[tuple[str, bool]]:
    """Yield the text in parts, each with whether it starts with a `<record>` tag and contains no other."""
    file, buffer = source.open_text(newline=""), ""
    is_in_record = False
    while block := file.read(max(_BLOCK_SIZE, len(buffer))):
        buffer += block
        start = 0
        last_markup_start = buffer.rfind("<")
        for match in _RECORD_TAG.finditer(buffer):
            if match["slash"] is None:  # a comment or CDATA section, which may continue in the next block
                if match.end() > last_markup_start:
                    last_markup_start = match.start()
            elif not match["slash"]:
                if match.start() > start:
                    yield buffer[start : match.start()], is_in_record
                start, is_in_record = match.start(), True
            elif is_in_record:
                yield buffer[start : match.end()], True
                start, is_in_record = match.end(), False
        end = start if is_in_record else max(start, last_markup_start)
        yield buffer[start:end], False
        buffer = buffer[end:]
        if len(buffer) > MAX_BYTES:
            raise InvalidFileError(
                f"an element is larger than the limit of {MAX_BYTES >> 20} MiB", "damaged_file"
            )
    yield buffer, is_in_record


def _parse_fragment(text: str) -> Any:
    """Parse one `<record>`, with substitutes for the namespace declarations of its ancestors."""
    prefixes = set(_USED_PREFIX.findall(text)) - {"xml", "xmlns"}
    declarations = "".join(f' xmlns:{prefix}="urn:prefix"' for prefix in prefixes if prefix.isascii())
    document = f"<root{declarations}>{text}</root>".encode(errors="surrogateescape")
    try:
        return etree.fromstring(document, _PARSER)[0]
    except etree.XMLSyntaxError as error:
        cause = re.sub(r"(?: line \d+)?, line \d+, column \d+.*", "", str(error), flags=re.DOTALL)
        raise InvalidPaperError("undecodable", f"the XML is malformed: {cause}") from None


def add_subjects(segment: Segment[str], subjects: Sequence[Subject], encoding: str) -> str:
    """Return the record with fields for the new `subjects`. `encoding` is unused: the new text is ASCII."""
    text = segment.content
    element = _parse_fragment(text)
    new_fields = build_subject_fields(_parse_data_fields(element), subjects)
    tags = [field.get("tag") or "" for field in element.iterchildren("{*}controlfield", "{*}datafield")]
    end_offsets = [match.end() for match in _FIELD_END.finditer(text) if match["end"]]
    layout = _FIELD_LAYOUT.search(text)
    if not layout or len(end_offsets) != len(tags):
        raise InvalidPaperError("undecodable", "the record has fields that are not children of <record>")
    prefix, subfield_indent = layout.groups()
    field_indent = text[len(text[: layout.start()].rstrip()) : layout.start()]
    insertions = group_by_insertion_index(tags, new_fields)
    for index in sorted(insertions, reverse=True):
        offset = end_offsets[index - 1] if index else layout.start() - len(field_indent)
        markup = [_format_field(field, prefix, field_indent, subfield_indent) for field in insertions[index]]
        text = text[:offset] + "".join(markup) + text[offset:]
    return text


def _format_field(field: DataField, prefix: str, field_indent: str, subfield_indent: str) -> str:
    subfields = "".join(
        f'{subfield_indent}<{prefix}subfield code="{code}">{_escape_text(value)}</{prefix}subfield>'
        for code, value in field.subfields
    )
    attributes = f'tag="{field.tag}" ind1="{field.indicators[0]}" ind2="{field.indicators[1]}"'
    closing_indent = field_indent if subfield_indent else ""
    return f"{field_indent}<{prefix}datafield {attributes}>{subfields}{closing_indent}</{prefix}datafield>"


def _escape_text(text: str) -> str:
    return escape(text, quote=False).encode("ascii", "xmlcharrefreplace").decode()
