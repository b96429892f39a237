"""Chunks of raw records, and their normalisation. A chunk can be normalised in another process."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import count
from typing import Any

import msgspec

from schemas.codec import decode
from schemas.errors import InvalidPaperError
from schemas.formats.envelopes import extract_records
from schemas.normalisation.dates import DateOrder
from schemas.normalisation.layouts import BY_NAME
from schemas.normalisation.normaliser import Normaliser
from schemas.normalisation.options import ReadOptions
from schemas.paper import Paper, Rejected, Withdrawal

ReadResult = Paper | Rejected | Withdrawal

# A reader ends a chunk when it reaches either size.
CHUNK_RECORDS = 512
CHUNK_BYTES = 2**20


class Chunk(msgspec.Struct, gc=False):
    """Consecutive raw records of one file. `unit`, `layout` and `date_order` come from its `InputFile`."""

    file: str
    unit: str = "line"
    layout: str = ""
    date_order: DateOrder | None = None
    positions: list[int] | int = 1
    """The position of each record or, for consecutive lines, of the first."""
    records: list[Any] = []
    """Each record is an undecoded line of JSON (bytes) or a dict of raw fields."""
    failure: Rejected | None = None
    """An error that occurred after the last of `records`."""


class ChunkReader:
    """Normalises chunks, with one cached `Normaliser` per layout and date order."""

    def __init__(self, options: ReadOptions) -> None:
        self.options = options
        self._normalisers: dict[tuple[str, DateOrder | None], Normaliser] = {}

    def read_records(self, chunk: Chunk) -> list[ReadResult]:
        """Return one result per record, in order, followed by `chunk.failure` if it is set.

        Only JSON can differ from that: a blank line gives no result, and an API response gives several.
        """
        cache_key = (chunk.layout, chunk.date_order)
        if cache_key not in self._normalisers:
            options = replace(self.options, date_order=chunk.date_order)
            self._normalisers[cache_key] = Normaliser(options, BY_NAME.get(chunk.layout))
        normaliser = self._normalisers[cache_key]
        normalise_record, normalise_decoded = normaliser.normalise_record, normaliser.normalise_decoded
        results: list[ReadResult] = []
        positions: Iterable[int] = (
            count(chunk.positions) if isinstance(chunk.positions, int) else chunk.positions
        )
        for position, record in zip(positions, chunk.records, strict=False):
            try:
                if type(record) is bytes:
                    record = decode(record)
                    results.append(normalise_decoded(record))
                else:
                    results.append(normalise_record(record))
            except InvalidPaperError as error:
                if type(record) is not bytes or record.strip():
                    location = f"{chunk.file}, {chunk.unit} {position}"
                    results += _handle_invalid_record(record, error, location, normaliser)
        return [*results, chunk.failure] if chunk.failure else results


def _handle_invalid_record(
    record: Any, error: InvalidPaperError, location: str, normaliser: Normaliser
) -> Iterator[ReadResult]:
    """Interpret a record that is not a paper as a withdrawal or an API response, or else reject it."""
    if type(record) is dict and record.get("withdrawn") is True and type(record.get("id")) is str:
        yield Withdrawal(record["id"])
    elif (
        error.reason in ("no_text", "wrong_type")
        and (items := extract_records(record, normaliser)) is not None
    ):
        for number, item in enumerate(items, 1):
            try:
                yield normaliser.normalise_record(item)
            except InvalidPaperError as item_error:
                yield _reject_record(item, item_error, f"{location}, record {number}")
    else:
        yield _reject_record(record, error, location)


def _reject_record(record: Any, error: InvalidPaperError, location: str) -> Rejected:
    raw_id = record.get("id") if type(record) is dict else ""
    paper_id = str(raw_id)[:100] if type(raw_id) in (str, int) else ""
    detail = error.detail
    if error.reason == "invalid_text":
        detail += "; if the file is not in Unicode, name its encoding with --input-encoding"
    return create_rejection(error.reason, detail, location, paper_id)


def create_rejection(reason: str, detail: str, location: str, paper_id: str = "") -> Rejected:
    """Replace surrogates, which UTF-8 cannot encode, in a message that quotes undecodable input."""
    detail, paper_id = (text.encode(errors="replace").decode() for text in (detail, paper_id))
    return Rejected(reason, detail, paper_id, location)
