"""The fields of MARC 21 bibliographic records, independent of their serialisation."""

import re
from collections.abc import Iterator, Sequence
from datetime import date
from typing import Any, NamedTuple

from schemas.errors import InvalidPaperError
from schemas.formats.segments import Subject, select_new_subjects
from schemas.normalisation.ids import parse_doi


class DataField(NamedTuple):
    tag: str
    indicators: str
    subfields: list[tuple[str, str]]

    def get_values(self, codes: str) -> list[str]:
        return [value.strip() for code, value in self.subfields if code in codes]


# For each field of a paper, the tags and subfield codes that hold it, in order of preference.
_SOURCES_BY_NAME = {
    "abstract": "520ab",
    "keywords": "653a 695a",
    "authors": "100a 700a",
    "published": "269c 264c 260c",
    "venue": "773t 773p 711a 111a",
    "language": "041a",
    "url": "856u",
    "ddc": "082a 083a 092a",
    "subjects": "650a 651a",
    "isbn": "020a",
    "edition": "250a",
    "publisher": "264b 260b",
    "pages": "773g",
}
_SOURCES = [
    (name, source[:3], source[3:]) for name, text in _SOURCES_BY_NAME.items() for source in text.split()
]
READ_TAGS = frozenset(tag for _, tag, _ in _SOURCES) | {"024", "245", "883"}
"""The tags of the data fields that `build_record` uses."""

_LIST_NAMES = {"keywords", "authors", "ddc", "subjects", "abstract"}
_NAMES_WITH_ONE_VALUE_PER_SUBFIELD = {"keywords", "ddc", "subjects", "language", "url"}
_NON_SORTING_MARK = re.compile("[\x98\x9c]|<<|>>")
_AUTHOR_RELATOR_CODES = {"aut", "cre", "edt", "com", "ctb", "dis", "inv", "res", "oth"}
_AUTHOR_RELATOR_TERM = re.compile(r"author(?! of)|creator|editor|compiler", re.IGNORECASE)
_OTHER_RELATOR_TERM = re.compile(
    r"\btr\b|\bill\b|translat|illustrat|advis|supervis|committee|owner|donor|dedicat|hono|printer|publisher"
    r"|(?:writer|author) of",
    re.IGNORECASE,
)
_PROCESS_NAME = "paperwire"
_DEWEY_EDITION = "23"


def build_record(
    leader: str, control_fields: dict[str, str], data_fields: Sequence[DataField]
) -> dict[str, Any]:
    """Return a raw record in the `catalogue` layout, without the fields that paperwire's writer added."""
    added_links = _list_added_links(data_fields)
    fields_by_tag: dict[str, list[DataField]] = {}
    for field in data_fields:
        if _is_relevant(field) and not (added_links and added_links.intersection(field.get_values("8"))):
            fields_by_tag.setdefault(field.tag, []).append(field)

    # A control number is unique only within the organisation that 003 names.
    control_number, organisation = (
        control_fields.get("001", "").strip(),
        control_fields.get("003", "").strip(),
    )
    catalogue_id = f"({organisation}){control_number}" if control_number and organisation else ""
    doi = _find_doi(fields_by_tag.get("024", ()))
    if leader[5:6] == "d":
        if paper_id := catalogue_id or parse_doi(doi):
            return {"id": paper_id, "withdrawn": True}
        raise InvalidPaperError(
            "no_text", "the record is deleted (leader/05 is d), and has no 003 or DOI to withdraw it by"
        )

    record: dict[str, Any] = {"catalogue_id": catalogue_id, "local_id": control_number, "doi": doi}
    if "245" in fields_by_tag:
        record["title"], record["subtitle"] = _parse_title(fields_by_tag["245"][0])
    for name, tag, codes in _SOURCES:
        if tag in fields_by_tag and (name in _LIST_NAMES or name not in record):
            values = list(filter(None, _iter_values(name, fields_by_tag[tag], codes)))
            if values and name in _LIST_NAMES:
                record[name] = list(dict.fromkeys([*record.get(name, ()), *values]))
            elif values:
                record[name] = values[0]
    year, language = control_fields.get("008", "")[7:11], control_fields.get("008", "")[35:38]
    if year.isdigit() and year not in record.get("published", ""):
        record["published"] = year
    if re.fullmatch("(?:[a-z]{3})+", record.get("language", "")):
        record["language"] = record["language"][:3]  # before 2001, 041 $a held several codes: "engfre"
    elif language.isalpha():
        record.setdefault("language", language)
    is_in_serial = any(field.get_values("x") for field in fields_by_tag.get("773", ()))
    if leader[7:8] == "a" and not is_in_serial:
        record["type"] = "chapter"
    return record


def _list_added_links(data_fields: Sequence[DataField]) -> set[str]:
    """Return the $8 links of the fields whose 883 names paperwire as the generation process."""
    return {
        link
        for field in data_fields
        if field.tag == "883" and "".join(field.get_values("a")).startswith(_PROCESS_NAME)
        for link in field.get_values("8")
    }


def _is_relevant(field: DataField) -> bool:
    """Return False if the field's indicators or subfields change the usual meaning of its tag."""
    match field.tag:
        case "520":
            return field.indicators[0] != "4"  # content advice
        case "083":
            return not field.get_values("z")  # a number from an auxiliary table
        case "856":
            return field.indicators[1] != "2"  # a related resource
        case "700":
            return not field.get_values("t") and _is_author(field)  # $t is the title of another work
    return True


def _is_author(field: DataField) -> bool:
    if relator_codes := field.get_values("4"):
        return any(code.rstrip(".")[-3:] in _AUTHOR_RELATOR_CODES for code in relator_codes)  # may be a URI
    terms = " ".join(field.get_values("e"))
    return bool(_AUTHOR_RELATOR_TERM.search(terms)) or not _OTHER_RELATOR_TERM.search(terms)


def _find_doi(identifier_fields: Sequence[DataField]) -> str:
    for field in identifier_fields:
        if "doi" in map(str.lower, field.get_values("2")) and (values := field.get_values("a")):
            return values[0]
    return ""


def _parse_title(field: DataField) -> tuple[str, str]:
    """Return the title and subtitle of a 245. A part's number and name stay with the one that they follow."""
    texts = ["", ""]
    index = 0
    for code, value in field.subfields:
        if code in "abnp":
            index = 1 if code == "b" else index
            has_punctuation = not texts[index] or texts[index][-1] in ".,:;=?!" or code in "ab"
            texts[index] = f"{texts[index]}{'' if has_punctuation else '.'} {value.strip()}".strip()
    return _strip_punctuation(texts[0]), _strip_punctuation(texts[1])


def _iter_values(name: str, fields: list[DataField], codes: str) -> Iterator[str]:
    for field in fields:
        values = field.get_values(codes)
        for value in values if name in _NAMES_WITH_ONE_VALUE_PER_SUBFIELD else [" ".join(values)]:
            yield value if name in ("abstract", "url") else _strip_punctuation(value)


def _strip_punctuation(text: str) -> str:
    """Remove the ISBD punctuation that ends a subfield. An initial keeps its full stop."""
    text = _NON_SORTING_MARK.sub("", text).rstrip(" /:;,=")
    return text[:-1] if text.endswith(".") and not text[-2:-1].isupper() and text[-2:] != ".." else text


def build_subject_fields(data_fields: Sequence[DataField], subjects: Sequence[Subject]) -> list[DataField]:
    """Return a 650, 072 or 082 for each subject that `data_fields` lack, each linked by $8 to its own 883."""
    headings: list[str] = []
    identifiers: set[str] = set()
    link_numbers = [0]
    for field in data_fields:
        link_numbers += [
            int(match[0]) for link in field.get_values("8") if (match := re.match("[0-9]{1,9}", link))
        ]
        if field.tag == "650" and not field.get_values("vxyz"):
            headings += field.get_values("a")
        if field.tag.startswith("6") or field.tag == "072":
            identifiers.update(value.removeprefix("(uri)") for value in field.get_values("0a"))
    has_dewey = any(field.tag == "082" for field in data_fields)
    new_subjects = [
        *select_new_subjects([subject for subject in subjects if subject.kind == "topic"], headings),
        *(subject for subject in subjects if subject.kind == "category"),
        *(subject for subject in subjects if subject.kind == "dewey" and not has_dewey),
    ]
    new_subjects = [subject for subject in new_subjects if subject.identifier not in identifiers - {""}]

    new_fields = []
    today = date.today().strftime("%Y%m%d")
    for link_number, subject in enumerate(new_subjects, max(link_numbers) + 1):
        link = ("8", f"{link_number}\\p")  # the link type p is metadata provenance
        field = _build_subject_field(subject)
        process = f"{_PROCESS_NAME} {subject.model_version}".strip()
        new_fields += [
            field._replace(subfields=[link, *field.subfields]),
            DataField("883", "0 ", [link, ("a", process), ("c", f"{subject.score:g}"), ("d", today)]),
        ]
    return new_fields


def _build_subject_field(subject: Subject) -> DataField:
    if subject.kind == "dewey":  # full edition; not assigned by the Library of Congress
        return DataField("082", "04", [("a", subject.identifier), ("2", _DEWEY_EDITION)])
    if subject.kind == "category":
        return DataField("072", " 7", [("a", subject.identifier), ("2", subject.scheme)])
    uri_subfields = [("0", subject.identifier)] if subject.identifier else []
    return DataField("650", " 7", [("a", subject.name), ("2", subject.scheme), *uri_subfields])


def group_by_insertion_index(
    tags: Sequence[str], new_fields: Sequence[DataField]
) -> dict[int, list[DataField]]:
    """Group `new_fields` by the index in `tags` before which they are inserted, keeping numerical order."""
    fields_by_index: dict[int, list[DataField]] = {}
    index_by_tag = {tag: _find_insertion_index(tags, tag) for tag in {field.tag for field in new_fields}}
    for field in sorted(new_fields, key=lambda field: field.tag):
        fields_by_index.setdefault(index_by_tag[field.tag], []).append(field)
    return fields_by_index


def _find_insertion_index(tags: Sequence[str], new_tag: str) -> int:
    # Cataloguers order fields within a block such as 6XX by importance, and local tags may be alphabetic.
    if block_indexes := [index for index, tag in enumerate(tags) if new_tag[0] + "00" <= tag <= new_tag]:
        return block_indexes[-1] + 1
    return next((index for index, tag in enumerate(tags) if tag.isdigit() and tag > new_tag), len(tags))
