"""Dublin Core: simple, qualified, and DSpace's variants."""

import re
from typing import Any

from schemas.formats.xml_paths import Fields, get_local_name, get_text
from schemas.normalisation import ids

_TITLE_TAGS = ("{http://purl.org/dc/elements/1.1/}title", "{http://purl.org/dc/terms/}title")

# The qualified element names that hold each field, in order of preference.
_ELEMENT_NAMES = {
    "title": "title",
    "abstract": "description.abstract abstract description",
    "keywords": "subject subject.other subject.keyword",
    "authors": "contributor.author creator",
    "published": "date.issued issued date created date.created",
    "venue": "relation.ispartof ispartof source",
    "language": "language.iso language",
    "ddc": "subject.ddc",
    "subjects": "subject.lcsh subject.mesh subject.classification",
    "type": "type",
    "publisher": "publisher",
}
_REPEATED_FIELDS = ("abstract", "authors", "ddc")
_DEWEY_SUBJECT = re.compile(
    r"(?:info:eu-repo/classification/ddc/|(?:ddc|dewey)\W{0,3})(\d{3}(?:\.\d+)?)"
    r"|(\d{3}(?:\.\d+)?)(?: \D|$)",
    re.IGNORECASE,
)
_URI = re.compile(r"(?:https?|urn|hdl):\S+")
# Any other URL may be that of a journal or collection, which many papers share.
_PERSISTENT_URI = re.compile(r"handle[./]|^urn:nbn|^hdl:|arxiv\.org/abs")


def is_dublin_core(element: Any) -> bool:
    """Whether `element` is a Dublin Core record."""
    return get_local_name(element) in ("dim", "dublin_core") or any(
        element.find(tag) is not None for tag in _TITLE_TAGS
    )


def read_dublin_core(element: Any) -> Fields:
    values = _collect_values(element)
    identifiers = [text for name, texts in values.items() if name.startswith("identifier") for text in texts]
    fields = _extract_identifiers(identifiers)
    if ids.parse_arxiv_id(fields["catalogue_id"] or ""):  # arXiv's later descriptions are authors' comments
        del values.get("description", [])[1:]

    for field, names in _ELEMENT_NAMES.items():
        if not (candidates := [values[name] for name in names.split() if name in values]):
            continue
        if field == "published":  # repositories add their own, later dates
            fields[field] = min(candidates[0], key=lambda date: (date[:4], -len(date)))
        elif field in ("keywords", "subjects"):
            fields[field] = [
                item.strip() for texts in candidates for text in texts for item in text.split(";")
            ]
        else:
            fields[field] = candidates[0] if field in _REPEATED_FIELDS else candidates[0][0]
    return fields


def _collect_values(element: Any) -> dict[str, list[str]]:
    values: dict[str, list[str]] = {}
    for child in element:
        if text := get_text(child):
            name = _get_qualified_name(child)
            if name == "subject" and (match := _DEWEY_SUBJECT.match(text)):
                name, text = "subject.ddc", match[1] or match[2]
            if not (name == "description" and text.startswith("Comment: ")):  # from arXiv, in aggregators too
                values.setdefault(name, []).append(text)
    return values


def _extract_identifiers(identifiers: list[str]) -> Fields:
    uris = [text for text in identifiers if _URI.fullmatch(text) and not ids.parse_doi(text)]
    fields = {
        "doi": next(filter(None, map(ids.parse_doi, identifiers)), ""),
        "url": next((uri for uri in uris if uri.startswith("http")), ""),
        "catalogue_id": ids.parse_global_id(next(filter(_PERSISTENT_URI.search, uris), "")),
    }
    return fields | ({"local_id": identifiers[0]} if identifiers and not (uris or fields["doi"]) else {})


def _get_qualified_name(element: Any) -> str:
    """Return the element's name with its qualifier, as in `date.issued`."""
    name = element.get("element") or get_local_name(element)
    scheme = element.get("{http://www.w3.org/2001/XMLSchema-instance}type", "").rpartition(":")[2]
    qualifier = element.get("qualifier") or (scheme if name == "subject" else "")
    return f"{name}.{qualifier}".lower().removesuffix(".none").removesuffix(".")
