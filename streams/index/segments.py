"""Columnar storage of the fields that queries scan: times, publication dates and terms.

Each version of a paper gets the next sequence number and is appended as one row. Superseded rows are listed
in `deletions` until their segment is rewritten. A query scans about 50 bytes per paper.
"""

import sqlite3
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

MAX_SEGMENT_ROWS = 65_536
_MAX_DELETED_SHARE = 1 / 8

WITH_TOPICS, WITHOUT_TOPICS, WITHDRAWN = range(3)

ROW_DTYPE = np.dtype(
    [
        ("sequence", "<i8"),
        ("time", "<i8"),
        ("id_hash", "<i8"),  # orders papers with equal times identically in every copy of the index
        ("date", "<i4"),  # YYYYMMDD, with zeros for unknown parts
        ("term_count", "<u2"),
        ("state", "<u2"),
    ]
)


class IndexSegment(NamedTuple):
    """`rows` are in sequence order, and `terms` concatenates their terms."""

    rows: np.ndarray
    terms: np.ndarray


class SegmentHeader(NamedTuple):
    segment_id: int
    first_sequence: int
    row_count: int
    deleted_sequences: np.ndarray


def list_segments(connection: sqlite3.Connection) -> list[SegmentHeader]:
    """Return the headers of all segments in sequence order."""
    rows = connection.execute(
        "SELECT segment_id, first_sequence, row_count, sequences "
        "FROM segments LEFT JOIN deletions USING (segment_id) ORDER BY first_sequence"
    )
    return [
        SegmentHeader(segment_id, first_sequence, row_count, np.frombuffer(deleted or b"", "<i8"))
        for segment_id, first_sequence, row_count, deleted in rows
    ]


def load_segment(connection: sqlite3.Connection, segment_id: int) -> IndexSegment:
    query = "SELECT term_dtype, rows, terms FROM segments WHERE segment_id = ?"
    term_dtype, rows, terms = connection.execute(query, (segment_id,)).fetchone()
    return IndexSegment(np.frombuffer(rows, ROW_DTYPE), np.frombuffer(terms, term_dtype))


def get_live_mask(segment: IndexSegment, header: SegmentHeader) -> np.ndarray:
    """Return which rows of `segment` have not been superseded."""
    is_live = np.ones(len(segment.rows), np.bool_)
    if len(header.deleted_sequences):
        is_live[np.searchsorted(segment.rows["sequence"], header.deleted_sequences)] = False
    return is_live


def append_segment(connection: sqlite3.Connection, segment: IndexSegment) -> None:
    """Store `segment`, merged with preceding segments of up to twice its size.

    The segments at the end therefore shrink geometrically, and a row is rewritten O(log n) times.
    """
    headers, parts, row_count = list_segments(connection), [segment], len(segment.rows)
    while headers and headers[-1].row_count <= min(2 * row_count, MAX_SEGMENT_ROWS - row_count):
        parts.insert(0, _extract_segment(connection, headers.pop()))
        row_count += len(parts[0].rows)
    _insert_segment(connection, parts)


def delete_rows(connection: sqlite3.Connection, sequences: Sequence[int]) -> None:
    """Mark rows as superseded, and rewrite each segment in which over an eighth of the rows are."""
    headers, sorted_sequences = list_segments(connection), np.sort(np.array(sequences, "<i8"))
    boundaries = np.searchsorted(sorted_sequences, [header.first_sequence for header in headers[1:]])
    for header, added in zip(headers, np.split(sorted_sequences, boundaries), strict=True):
        if not len(added):
            continue
        deleted = np.concatenate([header.deleted_sequences, added])
        if len(deleted) > _MAX_DELETED_SHARE * header.row_count:
            updated_header = header._replace(deleted_sequences=deleted)
            _insert_segment(connection, [_extract_segment(connection, updated_header)])
        else:
            connection.execute("REPLACE INTO deletions VALUES (?, ?)", (header.segment_id, deleted.data))
    _merge_small_segments(connection)


def _merge_small_segments(connection: sqlite3.Connection) -> None:
    """Merge one pair of old segments that deletions have shrunk, so that their number stays bounded."""
    headers = list_segments(connection)
    for older, newer in pairwise(headers[:-1]):
        if older.row_count <= min(2 * newer.row_count, MAX_SEGMENT_ROWS - newer.row_count):
            _insert_segment(connection, [_extract_segment(connection, header) for header in (older, newer)])
            return


def _extract_segment(connection: sqlite3.Connection, header: SegmentHeader) -> IndexSegment:
    """Delete a segment from the database and return its live rows."""
    segment = load_segment(connection, header.segment_id)
    for table in ("segments", "deletions"):
        connection.execute(f"DELETE FROM {table} WHERE segment_id = ?", (header.segment_id,))
    if not len(header.deleted_sequences):
        return segment
    is_live = get_live_mask(segment, header)
    return IndexSegment(segment.rows[is_live], segment.terms[np.repeat(is_live, segment.rows["term_count"])])


def _insert_segment(connection: sqlite3.Connection, parts: Sequence[IndexSegment]) -> None:
    rows = np.frombuffer(b"".join(part.rows.tobytes() for part in parts), ROW_DTYPE)
    if not len(rows):
        return
    terms = np.concatenate([part.terms for part in parts])
    term_dtype = "<u2" if terms.max(initial=0) < 1 << 16 else "<u4"
    connection.execute(
        "INSERT INTO segments VALUES (NULL, ?, ?, ?, ?, ?)",
        (int(rows["sequence"][0]), len(rows), term_dtype, rows.data, terms.astype(term_dtype).data),
    )
