"""The `Paper` type, and the two other results of reading a record."""

from typing import Any

import msgspec


class Paper(msgspec.Struct, omit_defaults=True, gc=False):
    """A paper with raw text. It needs a title, abstract or keywords. `to_paper` builds one from a record."""

    id: str = ""
    title: str = ""
    abstract: str = ""
    keywords: list[str] = []
    authors: list[str] = []
    published: str = ""
    venue: str = ""
    language: str = ""
    doi: str = ""
    url: str = ""
    # Labels, read only by `train` and `eval`.
    citations: int | None = None
    counted_on: str = ""
    ddc: list[str] = []
    subjects: list[str] = []
    field: str = ""
    # The record's other fields. They are passed through and not classified.
    extra: dict[str, Any] = {}


class Rejected(msgspec.Struct):
    """The result for a record that could not be read or classified."""

    reason: str
    """A short code from a fixed set, such as `no_text`; dead letters are grouped by it."""
    detail: str
    """The error message."""
    id: str = ""
    place: str = ""
    """The location of the record, such as `papers.csv, row 12`."""


class Withdrawal(msgspec.Struct):
    """Marks a paper as deleted. In a file it is written `{"id": "…", "withdrawn": true}`."""

    id: str
    withdrawn: bool = True
