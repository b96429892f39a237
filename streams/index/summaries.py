"""The part of an event that the index decodes, and the summary that it stores for lists of papers."""

import re
from functools import lru_cache

import msgspec

from schemas.event import Category

MAX_AUTHORS = 4
_MAX_TITLE_LENGTH = 300
_MAX_FIELD_LENGTH = 80
_MAX_URL_LENGTH = 500
_ISO_DATE = re.compile(r"(\d{4})(?:-(0[1-9]|1[0-2])(?:-([0-3]\d))?)?", re.ASCII)


class IndexedPaper(msgspec.Struct, frozen=True, gc=False):
    title: str = ""
    abstract: str = ""
    authors: tuple[str, ...] = ()
    published: str = ""
    doi: str = ""
    url: str = ""


class IndexedTopic(msgspec.Struct, gc=False):
    uri: str


class IndexedEmergingTopic(msgspec.Struct, gc=False):
    """Events of release 0.1 have no `uri` here."""

    label: str
    uri: str = ""


class IndexedEvent(msgspec.Struct, gc=False):
    """The decoder skips an event's other fields without allocating them."""

    topics: tuple[IndexedTopic, ...]
    paper: IndexedPaper = IndexedPaper()
    emerging: tuple[IndexedEmergingTopic, ...] = ()
    categories: tuple[Category, ...] = ()


class StoredSummary(msgspec.Struct, array_like=True, gc=False):
    """The value of `papers.summary`, as MessagePack."""

    title: str
    authors: list[str]
    more_authors: int
    url: str
    published: str
    doi: str
    terms: list[int]


def summarise_paper(paper: IndexedPaper, terms: list[int]) -> StoredSummary:
    """Return a summary of bounded size. An overlong URL or DOI is omitted, as a truncated one is wrong."""
    authors = paper.authors
    return StoredSummary(
        (paper.title or paper.abstract)[:_MAX_TITLE_LENGTH],
        [author[:_MAX_FIELD_LENGTH] for author in authors[:MAX_AUTHORS]],
        len(authors) - MAX_AUTHORS if len(authors) > MAX_AUTHORS else 0,
        paper.url if len(paper.url) <= _MAX_URL_LENGTH else "",
        paper.published[:_MAX_FIELD_LENGTH],
        paper.doi if len(paper.doi) <= _MAX_URL_LENGTH else "",
        terms,
    )


@lru_cache(maxsize=32_768)
def parse_date(published: str) -> int:
    """Return an ISO date as the integer YYYYMMDD, with zeros for missing parts, or 0 for any other text."""
    if not (match := _ISO_DATE.match(published)):
        return 0
    year, month, day = match.groups("0")
    return int(year) * 10_000 + int(month) * 100 + int(day)
