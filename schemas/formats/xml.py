"""Detecting which XML format a file holds, and reading its records."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from lxml import etree

from schemas.errors import InvalidFileError, InvalidPaperError
from schemas.formats.dublin_core import is_dublin_core, read_dublin_core
from schemas.formats.oai import read_oai_record
from schemas.formats.source import InputFile, RawRecords
from schemas.formats.unsupported import check_xml_format
from schemas.formats.xml_elements import PARSER_OPTIONS, RecordElementStream, declare_prefixes, encode_xml
from schemas.formats.xml_generic import (
    check_record_boundaries,
    convert_element,
    create_record_test,
    get_path_steps,
    select_outermost,
)
from schemas.formats.xml_layouts import DBLP_RECORD_NAMES, RECORD_READERS, RecordReader
from schemas.formats.xml_paths import Fields, get_local_name, get_namespace, get_text

_PUBMED_DELETIONS = ("DeleteCitation", "DeleteDocument")
_PUBMED_RECORDS = (
    "PubmedArticle",
    "PubmedBookArticle",
    "MedlineCitation",
    "BookDocument",
    *_PUBMED_DELETIONS,
)

# The first row with a marker near the start of the file gives the names of the record elements.
# A marker is `parent/child`, where the parent of the root element is empty, or several joined by `+`.
_RECORD_NAMES_BY_MARKERS = {
    "/OAI-PMH OAI-PMH/responseDate header/datestamp": ("record",),
    "/feed feed/entry": ("entry",),
    "/PubmedArticleSet /PubmedBookArticleSet MedlineCitation/PMID BookDocument/PMID": _PUBMED_RECORDS,
    "/dblp /dblpperson dblp/article dblp/inproceedings": DBLP_RECORD_NAMES,
    "TEI/teiHeader TEI.2/teiHeader": ("TEI", "TEI.2"),
    "front/article-meta": ("article",),
    "/modsCollection mods/titleInfo mods/name": ("mods",),
    "resource/titles resource/creators": ("resource",),
    "doi_record/crossref /crossref": ("crossref",),
    "/responseWrapper": ("result",),
    "xml/records+record/titles": ("record",),
    "record/datafield": ("record",),
    "record/rec-number record/ref-type record/source-app contributors/authors+titles/title": ("record",),
}


def read_xml(source: InputFile) -> RawRecords:
    elements, read_record = _detect_xml_format(source)
    for line_number, element in elements:
        try:
            if isinstance(element, InvalidPaperError):
                raise element
            if get_local_name(element) in _PUBMED_DELETIONS:
                yield from ((line_number, withdrawal) for withdrawal in _read_pubmed_deletions(element))
            elif (fields := read_record(element)) is not None:
                yield line_number, fields
        except InvalidPaperError as error:
            yield line_number, error


def _detect_xml_format(source: InputFile) -> tuple[RecordElementStream, RecordReader]:
    """Return the record elements and their reader, judging by `source.head_text`. Set `source.layout`."""
    root = _parse_head(source.head_text)
    elements = list(root.iter("{*}*"))
    markers = _collect_markers(elements)
    _check_error_response(root)
    source.layout = "catalogue"
    for row_markers, record_names in _RECORD_NAMES_BY_MARKERS.items():
        if any(markers.issuperset(marker.split("+")) for marker in row_markers.split()):
            return RecordElementStream(source, record_names), _read_known_record

    field_sources = source.options.parse_field_sources()
    has_text_paths = "title" in field_sources or "abstract" in field_sources
    candidates = list(filter(is_dublin_core, elements))
    if not has_text_paths and not (candidates and get_local_name(root) == "mets"):
        check_xml_format(get_local_name(root), markers)
    if candidates:
        names = tuple(dict.fromkeys(map(get_local_name, select_outermost(candidates))))
        return RecordElementStream(source, names, is_dublin_core), read_dublin_core

    is_record = create_record_test(field_sources)
    records = select_outermost(list(filter(is_record, elements)))
    if not records or not has_text_paths:
        check_record_boundaries(root, records)
    source.layout = "table"
    names = ("item",) if "/rss" in markers else tuple(dict.fromkeys(map(get_local_name, records)))
    return RecordElementStream(source, names, is_record), partial(
        convert_element, get_path_steps(field_sources)
    )


def _parse_head(head_text: str) -> Any:
    """Parse the start of a document, closing any elements that are still open."""
    root = None
    with suppress(etree.XMLSyntaxError):
        parser = etree.XMLParser(recover=True, **PARSER_OPTIONS)
        root = etree.fromstring(encode_xml(declare_prefixes(head_text.lstrip(), head_text)), parser)
    if root is None:
        raise InvalidFileError(f"this is not XML, though it starts {head_text.strip()[:40]!r}")
    return root


def _collect_markers(elements: list[Any]) -> set[str]:
    """Return the namespace URI and the `parent/child` name of each element. The first is the root."""
    markers = {f"/{get_local_name(elements[0])}", *map(get_namespace, elements)}
    return markers | {
        f"{get_local_name(child.getparent())}/{get_local_name(child)}" for child in elements[1:]
    }


def _check_error_response(root: Any) -> None:
    error = root.find("{*}error") if get_local_name(root) == "OAI-PMH" else None
    if error is not None and error.get("code") != "noRecordsMatch":
        raise InvalidFileError(f"this is an OAI-PMH error, {error.get('code')}: {get_text(error)}")


def _read_known_record(element: Any) -> Fields | None:
    if len(element) and get_local_name(element[0]) == "header":
        return read_oai_record(element)
    return RECORD_READERS[get_local_name(element).rpartition(":")[2]](element)


def _read_pubmed_deletions(element: Any) -> Iterator[Fields]:
    """Deleting a later version of a citation leaves the first version, which has the same id, in PubMed."""
    for pmid in element:
        if pmid.get("Version", "1") == "1":
            yield {"id": f"pmid:{get_text(pmid)}", "withdrawn": True}
