"""One record of an OAI-PMH response, whether harvested or saved in a file."""

from functools import lru_cache
from typing import Any

from schemas.errors import InvalidPaperError
from schemas.formats.dublin_core import is_dublin_core, read_dublin_core
from schemas.formats.xml_layouts import RECORD_READERS
from schemas.formats.xml_paths import Fields, get_local_name
from schemas.normalisation.ids import parse_arxiv_id
from schemas.normalisation.layouts import CATALOGUE
from schemas.normalisation.normaliser import Normaliser
from schemas.normalisation.options import ReadOptions
from schemas.paper import Paper, Withdrawal

# The path from each wrapper format to the record inside it.
_PAYLOAD_PATHS = {
    "collection": "*",
    "modsCollection": "*",
    "oai_datacite": "{*}payload/*",
    "mets": "{*}dmdSec/{*}mdWrap/{*}xmlData/*",
}


def parse_oai_record(element: Any, options: ReadOptions | None = None) -> Paper | Withdrawal:
    """Convert an lxml `<record>` element, or raise `InvalidPaperError`."""
    fields = read_oai_record(element)
    if fields.get("withdrawn"):
        return Withdrawal(fields["id"])
    return _get_normaliser(options).normalise_record(fields)


@lru_cache(8)
def _get_normaliser(options: ReadOptions | None) -> Normaliser:
    return Normaliser(options, CATALOGUE)


def read_oai_record(element: Any) -> Fields:
    """Return the raw fields. The id comes from the header, since a deleted record has nothing else."""
    header = element.find("{*}header")
    identifier = "" if header is None else header.findtext("{*}identifier", "").strip()
    if not identifier:
        raise InvalidPaperError("undecodable", "the record's header has no identifier")
    paper_id = parse_arxiv_id(identifier) or identifier
    if header.get("status") == "deleted":
        return {"id": paper_id, "withdrawn": True}
    content = element.find("{*}metadata/*")
    if content is None:
        raise InvalidPaperError("no_text", f"the record {paper_id} has no metadata")
    if payload_path := _PAYLOAD_PATHS.get(get_local_name(content)):
        content = next(content.iterfind(payload_path), content)
    name = get_local_name(content)
    if is_dublin_core(content) or name == "dc":
        fields = read_dublin_core(content)
    elif name in RECORD_READERS:
        fields = RECORD_READERS[name](content) or {}
    else:
        raise InvalidPaperError(
            "undecodable",
            f"the metadata of {paper_id} is <{name}>, which is not supported; "
            "harvest oai_dc, marcxml, mods, datacite, jats or arXivRaw",
        )
    return fields | {"id": paper_id}
