"""Streaming the record elements of an XML file. No external DTD or entity is ever loaded."""

import re
from collections.abc import Callable, Iterator
from html import escape
from html.entities import html5
from typing import Any

from lxml import etree

from schemas.errors import InvalidFileError, InvalidPaperError
from schemas.formats.source import InputFile
from schemas.formats.xml_paths import get_local_name
from schemas.formats.xml_unknown_records import NumberedElements, UnknownRecordScanner
from schemas.limits import MAX_BYTES, create_size_error

# Do not add collect_ids=False: libxml2 then loads an external DTD regardless of load_dtd.
PARSER_OPTIONS: dict[str, Any] = {
    "resolve_entities": "internal",
    "load_dtd": False,
    "no_network": True,
    "remove_comments": True,
    "remove_pis": True,
    "encoding": "utf-8",
}
_NON_XML_ENTITY = re.compile(r"&(?!(?:amp|lt|gt|quot|apos|#\w{1,10});)([\w.:-]{1,30};)?")
_CDATA = re.compile(r"(<!\[CDATA\[.*?(?:\]\]>|\Z))", re.DOTALL)
_PREFIX_USE = re.compile(r"[<\s]([A-Za-z][A-Za-z0-9_-]{0,29}+):[A-Za-z]")
_ROOT_TAG_NAME = re.compile(r"<[A-Za-z_][\w.:-]*+")
_CONVENTIONAL_NAMESPACES = {"dc": "http://purl.org/dc/elements/1.1/", "dcterms": "http://purl.org/dc/terms/"}
_ERROR_POSITION = re.compile(r"(?: line \d+)?, line \d+, column \d+.*", re.DOTALL)
_BLOCK_SIZE = 2**16


def encode_xml(text: str) -> bytes:
    """Encode as UTF-8, replacing HTML entities and escaping bare ampersands outside CDATA.

    DBLP and many feeds use entities that only an external DTD defines. After the bare ampersand in "R&D",
    the parser would consume records until it found a semicolon.
    """
    if "&" in text and _NON_XML_ENTITY.search(text):
        segments = _CDATA.split(text)
        segments[::2] = [_NON_XML_ENTITY.sub(_replace_entity, segment) for segment in segments[::2]]
        text = "".join(segments)
    return text.encode(errors="surrogatepass")


def _replace_entity(match: re.Match[str]) -> str:
    if not match[1]:
        return "&amp;"
    return "".join(f"&#{ord(character)};" for character in html5.get(match[1], "")) or match[0]


def declare_prefixes(text: str, head_text: str) -> str:
    """Declare, on the root element in `text`, the prefixes that `head_text` uses but never declares."""
    prefixes = set(_PREFIX_USE.findall(head_text)) - {"xml", "xmlns"}
    declarations = "".join(
        f" xmlns:{prefix}='{_CONVENTIONAL_NAMESPACES.get(prefix, f'urn:undeclared:{prefix}')}'"
        for prefix in sorted(prefixes)[:100]
        if f"xmlns:{prefix}" not in head_text
    )
    return _ROOT_TAG_NAME.sub(lambda match: match[0] + declarations, text, count=1)


class RecordElementStream:
    """Iterates over the elements with one of `names`. After a syntax error, parsing resumes at the next one.

    If `is_record` is given, `names` was inferred, and other elements that pass the test are records too.
    """

    def __init__(
        self, source: InputFile, names: tuple[str, ...], is_record: Callable[[Any], bool] | None = None
    ) -> None:
        self._source = source
        self._names = names
        self._is_record = is_record
        self._record_start = re.compile(
            rf"<(?=(?:[\w.-]{{1,30}}:)?(?:{'|'.join(map(re.escape, names))})[\s>/])"
        )
        self._ancestor_tags = b""
        """Start tags that restore the records' context, and its namespaces, in a new parser."""

    def __iter__(self) -> NumberedElements:
        parser, scanner = self._create_parser(), None
        depth, record_line, record_size, is_recovering = 0, 1, 0, False
        for line, segment, starts_record in self._iter_segments():
            if is_recovering and not starts_record and not depth:
                continue
            if self._is_record and not scanner:
                scanner = UnknownRecordScanner(self._is_record, line)
            if not depth and starts_record:
                record_line, record_size = line, 0
            record_size += len(segment)
            syntax_error = ""
            try:
                parser.feed(encode_xml(segment))
            except etree.XMLSyntaxError as error:
                syntax_error = _ERROR_POSITION.sub("", str(error)).strip() or "unknown error"
            for event, element in parser.read_events():
                if event == "start" and not self._ancestor_tags:
                    self._ancestor_tags = _format_ancestor_tags(element)
                if scanner and not depth:
                    yield from scanner.scan_before(element)
                depth += 1 if event == "start" else -1
                if not depth:
                    is_recovering = False
                    yield record_line, element
                    _release_element(element)
            if scanner and not depth and (syntax_error or not starts_record):
                yield from scanner.scan_completed(len(segment))
            if syntax_error or (depth and record_size > MAX_BYTES):
                if not self._ancestor_tags and not starts_record:
                    cause = syntax_error or create_size_error()
                    raise InvalidFileError(f"the XML cannot be read: {cause}", "damaged_file")
                if not is_recovering or depth:
                    yield record_line if depth or not scanner else line, self._create_error(syntax_error)
                parser, scanner, depth, is_recovering = self._create_parser(), None, 0, True
        if not is_recovering or depth:
            try:
                parser.close()
            except etree.XMLSyntaxError as error:
                cause = _ERROR_POSITION.sub("", str(error)).strip()
                raise InvalidFileError(
                    f"the XML is truncated or invalid: {cause}", "damaged_file", f"line {record_line}"
                ) from None
            yield from scanner.scan_remainder() if scanner else ()

    def _create_error(self, syntax_error: str) -> InvalidPaperError:
        error = create_size_error()
        if syntax_error:
            error = InvalidPaperError("undecodable", f"the XML is invalid: {syntax_error}")
        if self._is_record:
            skipped = f"; everything up to the next <{'> or <'.join(self._names)}> is skipped"
            return InvalidPaperError(error.reason, error.detail + skipped)
        return error

    def _create_parser(self) -> Any:
        tags = [f"{{*}}{name}" for name in self._names]
        parser = etree.XMLPullParser(("start", "end"), tag=tags, **PARSER_OPTIONS)
        parser.feed(self._ancestor_tags)
        return parser

    def _iter_segments(self) -> Iterator[tuple[int, str, bool]]:
        """Split the text before each record's start tag. Yield `(line number, text, starts a record)`."""
        file, line, remainder, is_first_block = self._source.open_text(), 1, "", True
        while text := remainder + (block := file.read(_BLOCK_SIZE)):
            if is_first_block:  # the XML declaration must be at the very start
                stripped = text.lstrip("\ufeff \t\n")
                line += text.count("\n", 0, len(text) - len(stripped))
                text, is_first_block = declare_prefixes(stripped, self._source.head_text), False
            # Do not end a segment inside a start tag or an entity.
            end = max(text.rfind("<", -80), text.rfind("&", -40)) if block else -1
            text, remainder = (text[:end], text[end:]) if end > 0 else (text, "")
            for index, segment in enumerate(self._record_start.split(text)):
                yield line, "<" + segment if index else segment, index > 0
                line += segment.count("\n")


def _format_ancestor_tags(element: Any) -> bytes:
    tags = []
    for ancestor in reversed(list(element.iterancestors())):
        name = ":".join(filter(None, (ancestor.prefix, get_local_name(ancestor))))
        declarations = [
            f" xmlns{':' + prefix if prefix else ''}='{escape(uri)}'"
            for prefix, uri in ancestor.nsmap.items()
        ]
        tags.append(f"<{name}{''.join(declarations)}>")
    return "".join(tags).encode()


def _release_element(element: Any) -> None:
    """Free a processed element and everything before it, which keeps memory use constant."""
    element.clear()
    for node in (element, *element.iterancestors()):
        while node.getprevious() is not None and node.getparent() is not None:
            del node.getparent()[0]
