"""The contract of formats that can be written back with subjects added.

Such a format splits a file into segments whose concatenation is the file. Its writer inserts subjects into
one segment and leaves every other character as it was.
"""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any, Literal

import msgspec

from schemas.errors import InvalidPaperError
from schemas.formats.source import RawRecords

_INSIGNIFICANT_CHARACTERS = re.compile(r"[^\w+#]|_")


class Segment[T: (str, bytes)](msgspec.Struct, gc=False):
    content: T
    position: int = 0
    """Counted in `InputFile.unit`."""
    record: dict[str, Any] | InvalidPaperError | None = None
    """The record's raw fields, or why they cannot be read, or None for content between records."""


class Subject(msgspec.Struct, kw_only=True, frozen=True, gc=False):
    """A subject to add to a record."""

    kind: Literal["topic", "category", "dewey"] = "topic"
    name: str
    """The display name, on one line and without control characters."""
    label: str = ""
    """The vocabulary's preferred label."""
    identifier: str = ""
    """A topic's URI, a category's id or a Dewey number."""
    scheme: str = "local"
    """The code of the vocabulary, for MARC's subfield $2."""
    score: float = 1.0
    model_version: str = ""


def iter_raw_records(segments: Iterable[Segment[Any]]) -> RawRecords:
    return ((segment.position, segment.record) for segment in segments if segment.record is not None)


def detect_newline(text: str) -> str:
    """Return the first line ending in `text`, or LF if there is none."""
    match = re.search(r"\r*\n|\r", text)
    return match[0] if match else "\n"


def fold_subject_name(name: str) -> str:
    """Return a comparison key that ignores case, accents, punctuation and a plural s."""
    return _INSIGNIFICANT_CHARACTERS.sub("", unicodedata.normalize("NFKD", name).casefold()).removesuffix("s")


def select_new_subjects(subjects: Iterable[Subject], existing_names: Iterable[str]) -> list[Subject]:
    """Return the subjects whose name and label are not in `existing_names`, one for each name."""
    keys = {"", *map(fold_subject_name, existing_names)}
    selected = []
    for subject in subjects:
        name_key = fold_subject_name(subject.name)
        if name_key not in keys and not (subject.label and fold_subject_name(subject.label) in keys):
            keys.add(name_key)
            selected.append(subject)
    return selected
