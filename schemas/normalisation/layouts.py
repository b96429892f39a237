"""The registry of field layouts, and detection of a record's layout from its field names."""

from collections.abc import Iterable, Set
from typing import Any

from schemas.normalisation import export_layouts, json_layouts
from schemas.normalisation.layout import Layout
from schemas.normalisation.names import parse_names
from schemas.normalisation.options import FIELDS
from schemas.normalisation.values import to_line, to_paragraphs

CATALOGUE = Layout(
    {name: (name,) for name in (*FIELDS, "catalogue_id", "local_id", "subtitle")}
    | {
        "title": (("title", to_line),),
        "abstract": (("abstract", to_paragraphs),),
        "authors": (("authors", parse_names),),
    }
)
"""For readers that map fields to the names of `Paper` themselves: XML, MARC and documents."""

BY_NAME = {
    "bibtex": export_layouts.BIBTEX,
    "catalogue": CATALOGUE,
    "cnki": export_layouts.CNKI,
    "endnote": export_layouts.ENDNOTE,
    "medline": export_layouts.MEDLINE,
    "ovid": export_layouts.OVID,
    "refworks": export_layouts.REFWORKS,
    "ris": export_layouts.RIS,
    "ris_table": export_layouts.RIS_TABLE,
    "springer_table": export_layouts.SPRINGER_TABLE,
    "table": export_layouts.TABLE,
    "wos": export_layouts.WEB_OF_SCIENCE,
}
"""The layouts that a reader can select through `InputFile.layout`."""

# In both tuples, the first layout with a matching signature applies.
_TABLE_LAYOUT_NAMES = ("springer_table", "wos", "ris_table", "ovid")
_RECORD_LAYOUTS = (
    json_layouts.EVENT,
    json_layouts.CROSSREF_RESPONSE,
    json_layouts.SEMANTIC_SCHOLAR_CITATION,
    json_layouts.JSON_API_RESOURCE,
    json_layouts.ZOTERO_API_ITEM,
    json_layouts.SCHEMA_ORG,
    json_layouts.DATACITE,
    json_layouts.EUROPE_PMC,
    json_layouts.ZENODO,
    json_layouts.ZOTERO,
    json_layouts.OPENALEX,
    json_layouts.ARXIV_SNAPSHOT,
    json_layouts.SEMANTIC_SCHOLAR,
    json_layouts.CSL,
    export_layouts.WEB_OF_SCIENCE,
    json_layouts.ANNIF,
    json_layouts.NATIVE,
)


def detect_record_layout(field_names: Set[Any]) -> Layout | None:
    """Return the layout of a JSON record. `field_names` holds both its raw and its folded names."""
    return next((layout for layout in _RECORD_LAYOUTS if has_signature(layout.signatures, field_names)), None)


def detect_table_layout(column_names: Set[str]) -> str:
    """Return the key in `BY_NAME` of the layout of a table with these folded column names."""
    for name in _TABLE_LAYOUT_NAMES:
        if has_signature(BY_NAME[name].signatures, column_names):
            return name
    has_wos_tags = "ti" in column_names and not column_names.isdisjoint(("pt", "au", "ab", "so"))
    return "wos" if has_wos_tags else "table"


def has_signature(signatures: Iterable[str], names: Set[Any]) -> bool:
    """Whether `names` satisfies any of `signatures`, in the syntax of `Layout.signatures`."""
    return any(
        all((term.removeprefix("-") in names) != term.startswith("-") for term in signature.split())
        for signature in signatures
    )
