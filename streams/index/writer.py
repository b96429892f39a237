"""Storing output records in the index, many in one transaction."""

import sqlite3
from collections.abc import Mapping, Sequence
from itertools import batched, chain, count
from typing import NamedTuple

import msgspec
import numpy as np
from xxhash import xxh3_64_intdigest

from streams.index import segments
from streams.index.versions import SourcePosition, is_newer

SOURCE_FIELDS = ["source_partition", "source_offset", "source_timestamp"]
_OUTPUT_FIELDS = ["output_partition", "output_offset"]
_PAPER_FIELDS = [*SOURCE_FIELDS, "time", "checksum", *_OUTPUT_FIELDS]  # in the order of `papers`
ENTRY_DTYPE = np.dtype([(name, np.int64) for name in (*_PAPER_FIELDS, "date", "term_count", "state")])

_ROWS_PER_STATEMENT = 200
_SELECT_STATES = """
    SELECT id, time, checksum, sequence, repairs.id IS NOT NULL,
        coalesce(repairs.source_partition, papers.source_partition),
        coalesce(repairs.source_offset, papers.source_offset),
        coalesce(repairs.source_timestamp, papers.source_timestamp)
    FROM papers LEFT JOIN repairs USING (id) WHERE id IN ({})"""


class OutputEntries(NamedTuple):
    """What the index keeps of output records, as columns in output order."""

    ids: list[bytes]
    summaries: list[bytearray | None]
    table: np.ndarray
    """Of dtype `ENTRY_DTYPE`."""
    terms: np.ndarray
    """The concatenated terms of all rows."""


class _PaperState(msgspec.Struct, gc=False):
    """An id that is stored already, or has several entries. `sequence` is 0 if it is not stored."""

    newest_source: SourcePosition
    source: SourcePosition
    time: int
    checksum: int
    stored_checksum: int | None = None
    sequence: int = 0
    has_repair: bool = False


class IndexWriter:
    """Keeps `papers` equal to the last output record of each id.

    If that record comes from an older version than one seen before, the newer source position is stored in
    `repairs`. After an exception the writer's cached state is invalid, and it must be discarded.
    """

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        [(self._last_sequence,)] = connection.execute("SELECT coalesce(max(sequence), 0) FROM papers")

    def store_entries(self, entries: OutputEntries) -> None:
        """Apply `entries` in the caller's transaction."""
        last_rows = dict(zip(entries.ids, count()))
        ids = sorted(last_rows)  # consecutive lookups and inserts then use the same pages of the B-tree
        states = self._load_states(ids)
        _fold_entries(entries, last_rows, states)
        self._store_repairs(states)

        repeated_rows, repeated_sequences, superseded_sequences = [], [], []
        for paper_id, state in states.items():
            if state.checksum == state.stored_checksum:
                repeated_rows.append(last_rows.pop(paper_id))
                repeated_sequences.append(state.sequence)
            elif state.sequence:
                superseded_sequences.append(state.sequence)
        if repeated_rows:
            self._update_positions(entries.table[repeated_rows], repeated_sequences)
            ids = [paper_id for paper_id in ids if paper_id in last_rows]
        if superseded_sequences:
            segments.delete_rows(self._connection, superseded_sequences)
        if ids:
            self._insert_papers(entries, ids, list(map(last_rows.__getitem__, ids)))

    def _load_states(self, ids: Sequence[bytes]) -> dict[bytes, _PaperState]:
        states = {}
        # sqlite3 binds a bytearray directly, but searches for an adapter for each bytes object.
        for chunk in batched(map(bytearray, ids), _ROWS_PER_STATEMENT, strict=False):
            for row in self._connection.execute(_SELECT_STATES.format(",".join("?" * len(chunk))), chunk):
                (paper_id, time, checksum, sequence, has_repair), source = row[:5], row[5:]
                states[paper_id] = _PaperState(source, source, time, checksum, checksum, sequence, has_repair)
        return states

    def _store_repairs(self, states: Mapping[bytes, _PaperState]) -> None:
        self._connection.executemany(
            "DELETE FROM repairs WHERE id = ?",
            [(paper_id,) for paper_id, state in states.items() if state.has_repair],
        )
        self._connection.executemany(
            "INSERT INTO repairs VALUES (?, ?, ?, ?)",
            [
                (paper_id, *state.newest_source)
                for paper_id, state in states.items()
                if state.source != state.newest_source
            ],
        )

    def _update_positions(self, table: np.ndarray, sequences: Sequence[int]) -> None:
        names = SOURCE_FIELDS + _OUTPUT_FIELDS
        self._connection.executemany(
            f"UPDATE papers SET {', '.join(f'{name} = ?' for name in names)} WHERE sequence = ?",
            zip(*[table[name].tolist() for name in names], sequences, strict=True),
        )

    def _insert_papers(self, entries: OutputEntries, ids: Sequence[bytes], rows: list[int]) -> None:
        """Give each of the `rows` of `entries` the next sequence number, in `papers` and in `segments`."""
        table, segment_rows = entries.table[rows], np.empty(len(rows), segments.ROW_DTYPE)
        segment_rows["sequence"] = self._last_sequence + 1 + np.arange(len(rows))
        self._last_sequence += len(rows)
        for start in range(0, len(rows), _ROWS_PER_STATEMENT):
            chunk = slice(start, start + _ROWS_PER_STATEMENT)
            columns = [
                segment_rows["sequence"][chunk].tolist(),
                map(bytearray, ids[chunk]),
                *[table[name][chunk].tolist() for name in _PAPER_FIELDS],
                map(entries.summaries.__getitem__, rows[chunk]),
            ]
            placeholders = ",".join([f"({','.join('?' * len(columns))})"] * len(rows[chunk]))
            parameters = tuple(chain.from_iterable(zip(*columns, strict=True)))
            self._connection.execute(f"REPLACE INTO papers VALUES {placeholders}", parameters)

        segment_rows["id_hash"] = np.fromiter(map(xxh3_64_intdigest, ids), np.uint64, len(ids)) >> 8
        for name in ("time", "date", "term_count", "state"):
            segment_rows[name] = table[name]
        shifts = entries.table["term_count"].cumsum()[rows] - table["term_count"].cumsum()
        term_shifts = np.repeat(shifts, table["term_count"])
        terms = entries.terms[term_shifts + np.arange(len(term_shifts))]
        segments.append_segment(self._connection, segments.IndexSegment(segment_rows, terms))


def _fold_entries(
    entries: OutputEntries, last_rows: Mapping[bytes, int], states: dict[bytes, _PaperState]
) -> None:
    """Apply the entries of stored or repeated ids to `states`, and correct their `time` in the table."""
    if not states and len(last_rows) == len(entries.ids):
        return
    is_last = np.zeros(len(entries.ids), np.bool_)
    is_last[list(last_rows.values())] = True
    folded_ids = states.keys() | map(entries.ids.__getitem__, np.flatnonzero(~is_last).tolist())
    rows = [row for row, paper_id in enumerate(entries.ids) if paper_id in folded_ids]
    table, times = entries.table[rows], []
    for row, source, time, checksum in zip(
        rows, table[SOURCE_FIELDS].tolist(), table["time"].tolist(), table["checksum"].tolist(), strict=True
    ):
        if (state := states.get(entries.ids[row])) is None:
            state = states[entries.ids[row]] = _PaperState(source, source, time, checksum)
        elif is_newer(source, state.newest_source):
            # Repeats, replays and repairs keep the time, so they do not appear as new papers.
            state.newest_source, state.time = source, state.time if checksum == state.checksum else time
        elif not is_newer(state.newest_source, source):
            state.newest_source = source  # the same offset of a recreated input
        state.source, state.checksum = source, checksum
        times.append(state.time)
    entries.table["time"][rows] = times
