"""Parsing RDF files and CSO's CSV releases into triples."""

import csv
import io
import re
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from lxml import etree
from pyoxigraph import Literal, RdfFormat, parse

from schemas.errors import InvalidFileError, PaperwireError
from schemas.formats.source import InputFile, open_input
from schemas.normalisation.options import ReadOptions

CSO_NAMESPACE = "https://cso.kmi.open.ac.uk/topics/"

_FORMAT_BY_SUFFIX = {
    ".ttl": RdfFormat.TURTLE,
    ".n3": RdfFormat.N3,
    ".nt": RdfFormat.N_TRIPLES,
    ".nq": RdfFormat.N_QUADS,
    ".trig": RdfFormat.TRIG,
    ".jsonld": RdfFormat.JSON_LD,
    ".json": RdfFormat.JSON_LD,
    ".rdf": RdfFormat.RDF_XML,
    ".owl": RdfFormat.RDF_XML,
    ".xml": RdfFormat.RDF_XML,
    ".skos": RdfFormat.RDF_XML,
}
_BASE_IRI = "urn:vocabulary:"
_CSO_2019_ROW = re.compile(r".{1,400};(?:klink|rdfs?):")
_CSV_TRIPLE_ROW = re.compile(r'"?<[^>\n]+>"?,"?<[^>\n]+>"?,')
_CSV_LITERAL = re.compile(r'"?(.*?)"?(?:@([A-Za-z-]+)|\^\^<.*>)?(?: \.)?', re.DOTALL)


class Triple(NamedTuple):
    subject: str
    predicate: str
    """The local name, without its namespace."""
    value: str
    language: str = ""
    """The language tag of a literal `value`."""


def read_triples(path: Path) -> Iterator[Triple] | None:
    """Return an iterator over the triples in `path`, or None if the file is not RDF or a CSO release."""
    with _open_vocabulary(path) as source:
        is_rdf = source.suffix in _FORMAT_BY_SUFFIX
        if not (is_rdf or _CSO_2019_ROW.match(source.head_text) or _CSV_TRIPLE_ROW.match(source.head_text)):
            return None
    return _iter_triples(path)


@lru_cache(1024)
def get_local_name(uri: str) -> str:
    return uri[max(map(uri.rfind, "#/:")) + 1 :]


def _iter_triples(path: Path) -> Iterator[Triple]:
    with _open_vocabulary(path) as source:
        if source.suffix in _FORMAT_BY_SUFFIX:
            yield from _parse_rdf(source, _FORMAT_BY_SUFFIX[source.suffix])
        elif _CSV_TRIPLE_ROW.match(source.head_text):
            yield from _parse_csv_triples(source.iter_lines())
        else:
            yield from _parse_cso_2019(source.iter_lines())


@contextmanager
def _open_vocabulary(path: Path) -> Iterator[InputFile]:
    """Open `path`, or its largest member if it is a ZIP archive, as CSO's releases are."""
    try:
        if path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path) as archive:
                member = max(archive.infolist(), key=lambda member: member.file_size)
                with archive.open(member) as stream:
                    yield InputFile(Path(member.filename), stream, ReadOptions())
        else:
            with open_input(path, ReadOptions()) as (source, _):
                yield source
    except (InvalidFileError, OSError, SyntaxError, ValueError, csv.Error, zipfile.BadZipFile) as error:
        raise PaperwireError(f"{path} cannot be read as a vocabulary: {error}") from error


def _parse_rdf(source: InputFile, rdf_format: RdfFormat) -> Iterator[Triple]:
    stream: io.IOBase
    if source.head_text.lstrip().startswith("<") and rdf_format == RdfFormat.RDF_XML:
        # pyoxigraph accepts only UTF-8 XML. lxml applies the declared encoding and bounds entity expansion.
        stream = io.BytesIO(etree.tostring(etree.parse(source.open_binary()).getroot(), encoding="utf-8"))
    else:
        stream = source.open_text()
        if rdf_format == RdfFormat.RDF_XML:  # .owl and .skos are also used for Turtle
            rdf_format = RdfFormat.TURTLE
    for quad in parse(stream, rdf_format, base_iri=_BASE_IRI, lenient=True):
        subject, value = getattr(quad.subject, "value", None), quad.object
        if subject is not None and hasattr(value, "value"):  # an RDF 1.2 triple term has no value
            language = value.language or "" if type(value) is Literal else ""
            yield Triple(subject, get_local_name(quad.predicate.value), value.value, language)


def _parse_csv_triples(lines: Iterable[str]) -> Iterator[Triple]:
    """Parse rows of three N-Triples terms."""
    for subject, predicate, *value_cells in filter(None, csv.reader(lines)):
        subject, predicate = subject.strip("<>"), get_local_name(predicate.strip("<>"))
        value = ",".join(value_cells)
        if value.startswith("<"):
            yield Triple(subject, predicate, value.removesuffix(" .").strip("<>"))
        elif literal := _CSV_LITERAL.fullmatch(value):
            yield Triple(subject, predicate, literal[1], literal[2] or "")


def _parse_cso_2019(lines: Iterable[str]) -> Iterator[Triple]:
    """Parse rows of `label;predicate;label`. Each URI is derived from its label."""
    for label, predicate, *value_cells in filter(None, csv.reader(lines, delimiter=";")):
        uri = _build_cso_uri(label)
        yield Triple(uri, "label", label)
        if predicate.startswith("klink:"):
            yield Triple(uri, get_local_name(predicate), _build_cso_uri(";".join(value_cells)))


def _build_cso_uri(label: str) -> str:
    return CSO_NAMESPACE + quote(label.replace(" ", "_"), safe="")
