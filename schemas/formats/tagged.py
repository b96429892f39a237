"""Formats of tagged lines: RIS, Web of Science, MEDLINE, EndNote, RefWorks, Ovid and CNKI.

RIS also has a writer, which adds subjects as KW lines.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import replace

from schemas.errors import InvalidPaperError
from schemas.formats.segments import Segment, Subject, detect_newline, iter_raw_records, select_new_subjects
from schemas.formats.source import InputFile, RawRecords
from schemas.formats.tagged_syntax import TaggedSyntax, split_records
from schemas.normalisation.dates import join_date_fields

ADDED_KEYWORDS_NOTE = "Keywords added by paperwire: "
"""Starts the N1 note that lists the added KW lines. The reader leaves those out of the paper."""

_CITATION_COUNT = re.compile(r"cited by\W{0,3}(?:\(since \d+\): ?)?(\d+)", re.IGNORECASE)
_OVID_LINK = r"Link to (?:the Ovid|External Link)"

_RIS = TaggedSyntax(
    layout="ris",
    # Text pasted from a web page may have no-break spaces and en dashes after its tags.
    tag_pattern=re.compile(r"[ \ufeff]*([A-Za-z][A-Za-z0-9])(?:\s\s|(?<=[A-Z0-9])\s)[-–](?:\s|$)"),
    start_tag="ty",
    end_tag="er",
    title_tags=("ti", "t1"),
    list_tags=("kw", "au", "a1", "ur"),
    ignored_line=re.compile(_OVID_LINK),
)
_WEB_OF_SCIENCE = TaggedSyntax(
    layout="wos",
    tag_pattern=re.compile(r"\ufeff?([A-Z][A-Z0-9])(?:\s|$)"),
    start_tag="pt",
    end_tag="er",
    title_tags=("ti",),
    list_tags=("au", "af", "ca", "cr"),
    file_tags=("fn", "vr", "ef"),
)
_MEDLINE = TaggedSyntax(
    layout="medline",
    tag_pattern=re.compile(r"\ufeff?(?=.{4}[-–])([A-Z][A-Z0-9]{1,3})\s{0,2}[-–]\s"),
    start_tag="pmid",
)
_ENDNOTE = TaggedSyntax(
    layout="endnote", tag_pattern=re.compile(r"\ufeff?%(\S) "), start_tag="0", list_tags=("k",)
)
# Nothing but a space follows the tag, so only known tags count: a line of an abstract may start with "AI ".
_REFWORKS_TAGS = (
    "AB AD AN AV CL CN CR DB DO DS ED FD ID IP IS JF JO LA LK LL NO OL OP OT PB PMCID PMID PP RD RT SF SL SN "
    r"SP SR ST UL VO vo WP WT WV YR A[1-6] K1 T[1-3] U\d\d?"
)
_REFWORKS = TaggedSyntax(
    layout="refworks",
    tag_pattern=re.compile(rf"\ufeff?({'|'.join(_REFWORKS_TAGS.split())})(?:\s|$)"),
    start_tag="rt",
    list_tags=("k1", "a1"),
)
# An Ovid record starts with its number in angle brackets. The tag of that line is "<".
_OVID_NUMBER = r"<(?=\d++\.? ?>\s*$)"
_OVID_TAGGED = TaggedSyntax(
    layout="ovid",
    tag_pattern=re.compile(rf"\ufeff?({_OVID_NUMBER}|[A-Z][A-Z0-9](?=\s{{1,2}}[-–](?:\s|$)))(?:\s\s?[-–])?"),
    start_tag="<",
    ignored_line=re.compile(_OVID_LINK),
    has_preamble=True,
)
_OVID_LABELLED = replace(
    _OVID_TAGGED,
    tag_pattern=re.compile(rf"\ufeff?({_OVID_NUMBER}|[A-Z][^:\r\n]{{0,60}}?(?=\s*$))"),
    list_tags=("subject headings", "mesh subject headings", "keyword", "keywords", "keyword heading"),
)
_CNKI = TaggedSyntax(
    layout="cnki",
    tag_pattern=re.compile(r"\ufeff?([A-Z][A-Za-z]{1,20})-(?:\1|[A-Z]{0,5}[^\x00-\x7f：]{1,12})[:：]"),
    start_tag="srcdatabase",
)


def read_ris(source: InputFile) -> RawRecords:
    return iter_raw_records(iter_segments(source))


def iter_segments(source: InputFile) -> Iterator[Segment[str]]:
    """Yield the segments of a RIS file."""
    for segment in split_records(source, _RIS):
        if isinstance(record := segment.record, dict):
            if added_keywords := _list_added_keywords(record):
                keywords = record.pop("kw", "").split("\n")
                if own_keywords := [
                    keyword for keyword in keywords if keyword and keyword not in added_keywords
                ]:
                    record["kw"] = "\n".join(own_keywords)
            extract_citation_count(join_date_fields(record, "py", "da"), "n1")
        yield segment


def read_web_of_science(source: InputFile) -> RawRecords:
    for position, record in iter_raw_records(split_records(source, _WEB_OF_SCIENCE)):
        yield position, join_date_fields(record, "py", "pd") if isinstance(record, dict) else record


def read_medline(source: InputFile) -> RawRecords:
    return iter_raw_records(split_records(source, _MEDLINE))


def read_endnote(source: InputFile) -> RawRecords:
    return iter_raw_records(split_records(source, _ENDNOTE))


def read_refworks(source: InputFile) -> RawRecords:
    for position, record in iter_raw_records(split_records(source, _REFWORKS)):
        yield position, join_date_fields(record, "yr", "fd") if isinstance(record, dict) else record


def read_ovid(source: InputFile) -> RawRecords:
    """Read either of Ovid's text exports: two-letter tags, or labels with their values indented below."""
    is_tagged = re.search(r"(?m)^<\d++\.? ?>\s++[A-Z][A-Z0-9]\s{1,2}[-–]\s", source.head_text)
    for position, record in iter_raw_records(
        split_records(source, _OVID_TAGGED if is_tagged else _OVID_LABELLED)
    ):
        if isinstance(record, dict):
            record.pop("<", None)
        yield position, record


def read_cnki(source: InputFile) -> RawRecords:
    """Read CNKI's custom export. The user selects its fields, so the file's first tag starts each record."""
    tag_matches = filter(None, map(_CNKI.tag_pattern.match, source.head_text.split("\n")))
    start_tag = next((match[1].lower() for match in tag_matches), _CNKI.start_tag)
    return iter_raw_records(split_records(source, replace(_CNKI, start_tag=start_tag)))


def extract_citation_count(record: dict[str, str], note_field: str) -> None:
    """Set `cited_by` from the "Cited By: 4" that Scopus writes in `note_field`."""
    if match := _CITATION_COUNT.search(record.get(note_field, "")):
        record["cited_by"] = match[1]


def _list_added_keywords(record: dict[str, str]) -> set[str]:
    notes = record.get("n1", "")
    if ADDED_KEYWORDS_NOTE not in notes:
        return set()
    return {
        keyword
        for note in notes.split("\n")
        if note.startswith(ADDED_KEYWORDS_NOTE)
        for keyword in note.removeprefix(ADDED_KEYWORDS_NOTE).split("; ")
    }


def add_subjects(segment: Segment[str], subjects: Sequence[Subject], encoding: str) -> str:
    """Return the RIS record with a KW line for each new subject, and an N1 note that lists them."""
    text, record = segment.content, segment.record if isinstance(segment.record, dict) else {}
    own_keywords, added_keywords = record.get("kw", ""), _list_added_keywords(record)
    existing_names = [*own_keywords.split("\n"), *re.split("[,;\n]", own_keywords), *added_keywords]
    keywords = [
        _escape_keyword(subject.name, encoding)
        for subject in select_new_subjects(subjects, existing_names)
        if subject.kind != "dewey"
    ]
    if not keywords:
        return text
    newline = detect_newline(text)
    lines = [
        *(f"KW  - {keyword}" for keyword in keywords),
        f"N1  - {ADDED_KEYWORDS_NOTE}{'; '.join(keywords)}",
    ]
    body = text.rstrip()
    last_line_start = max(body.rfind("\n"), body.rfind("\r")) + 1
    last_tag = _RIS.tag_pattern.match(text, last_line_start)
    if last_tag and last_tag[1].lower() == _RIS.end_tag:
        return text[:last_line_start] + newline.join(lines) + newline + text[last_line_start:]
    offset = len(body) + len(text[len(body) :].partition(newline[0])[0])  # the record has no ER line
    return text[:offset] + newline + newline.join(lines) + text[offset:]


def _escape_keyword(name: str, encoding: str) -> str:
    """RIS has no escapes. Importers split keywords at semicolons, and accents are dropped if need be."""
    keyword = name.replace(";", ",")
    for candidate in (keyword, re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", keyword))):
        if candidate.encode(encoding, "replace").decode(encoding) == candidate:
            return candidate
    raise InvalidPaperError(
        "unencodable", f"the subject {name!r} cannot be written in {encoding}; save the file as UTF-8"
    )
