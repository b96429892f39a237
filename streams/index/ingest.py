"""Summarising output records as they arrive, and buffering them, since large transactions cost less."""

import sqlite3
import time
from collections.abc import Mapping
from typing import cast

import msgspec
import numpy as np
from xxhash import xxh3_64_intdigest

from schemas.errors import InvalidPaperError
from streams.index import segments
from streams.index.coverage import mark_covered
from streams.index.summaries import IndexedEvent, parse_date, summarise_paper
from streams.index.versions import parse_sources
from streams.index.writer import ENTRY_DTYPE, SOURCE_FIELDS, IndexWriter, OutputEntries
from streams.kafka.schema_registry import ValueDecoder
from streams.runtime.records import Records

_MAX_BUFFERED_RECORDS = 30_000
_MAX_BUFFERED_BYTES = 128 << 20  # of the events; the buffer holds only their ids, summaries and terms
_MIN_BURST_RECORDS = 500
_MAX_FLUSH_DELAY_SECONDS = 3
_SLICE_RECORDS, _SLICE_BYTES = 64, 256 << 10  # a slice's values stay in a core's cache
_MAX_TERMS = 65_535
_WITHDRAWAL_CHECKSUM = -1
_UNDECODABLE = -1  # in the `state` field

_encode_summary = msgspec.msgpack.Encoder().encode


class _TermIds(dict[str, int]):
    """Term ids by key. Looking up a missing key inserts it into the `terms` table as a topic."""

    def __init__(self, connection: sqlite3.Connection, *, categories: bool) -> None:
        query = "SELECT key, term FROM terms WHERE (label IS NOT NULL) = ?"
        super().__init__(connection.execute(query, (categories,)))
        self._connection = connection

    def __missing__(self, key: str) -> int:
        return self.add_term(key)

    def add_term(self, key: str, label: str | None = None, group: str | None = None) -> int:
        query = "INSERT INTO terms VALUES (NULL, ?, ?, ?) RETURNING term"
        [(self[key],)] = self._connection.execute(query, (key, label, group))
        return self[key]


class OutputBuffer:
    """Flushes itself when it is full. Unflushed records are read again after a crash.

    After an exception its cached state is invalid, and it must be discarded.
    """

    def __init__(self, connection: sqlite3.Connection, decoder: ValueDecoder) -> None:
        self._connection, self._decode_event = connection, decoder.decode_event
        with connection:
            self._writer = IndexWriter(connection)
            self._topic_ids = _TermIds(connection, categories=False)
            self._category_ids = _TermIds(connection, categories=True)
        self._clear()

    def _clear(self) -> None:
        self._ids: list[bytes] = []
        self._summaries: list[bytearray | None] = []
        self._tables: list[np.ndarray] = []
        self._term_arrays = [np.empty(0, "<u4")]
        self._end_offsets: dict[int, int] = {}
        self._byte_count = self._checked_count = 0
        self._clear_time = time.monotonic()

    def add_records(self, records: Records, end_offsets: Mapping[int, int]) -> None:
        """Buffer `records`, and `end_offsets` as the next offsets to read. Foreign records are skipped."""
        table = np.zeros(len(records), ENTRY_DTYPE)
        table[SOURCE_FIELDS], has_source = parse_sources(records)
        table[["output_partition", "output_offset"]] = records.table[["partition", "offset"]]
        table["time"] = np.minimum(records.table["timestamp"], time.time_ns() // 1_000_000)
        is_own = has_source & (records.table["key_length"] > 0)
        with self._connection:  # for new terms
            self._add_values(records[is_own], table := table[is_own])
        self._tables.append(table)
        self._end_offsets |= end_offsets
        self._byte_count += int(records.table["value_length"].sum())
        if len(self._ids) >= _MAX_BUFFERED_RECORDS or self._byte_count >= _MAX_BUFFERED_BYTES:
            self.flush()

    def flush_if_due(self) -> None:
        """Flush, unless many records have arrived since the previous call and the buffer is recent."""
        is_burst = len(self._ids) - self._checked_count >= _MIN_BURST_RECORDS
        self._checked_count = len(self._ids)
        if not is_burst or time.monotonic() - self._clear_time >= _MAX_FLUSH_DELAY_SECONDS:
            self.flush()

    def flush(self) -> None:
        """Store the buffered records and their end offsets in one transaction."""
        if self._end_offsets:
            with self._connection as connection:
                if len(table := np.concatenate(self._tables)):
                    mark_covered(connection, table["source_partition"], table["source_offset"])
                table, terms = table[table["state"] != _UNDECODABLE], np.concatenate(self._term_arrays)
                self._writer.store_entries(OutputEntries(self._ids, self._summaries, table, terms))
                connection.executemany("REPLACE INTO output_offsets VALUES (?, ?)", self._end_offsets.items())
        self._clear()

    def _add_values(self, records: Records, table: np.ndarray) -> None:
        """Buffer the id, summary and terms of each decodable record, and fill in its row of `table`."""
        decode_event, get_terms = self._decode_event, self._get_terms
        add_id, add_summary = self._ids.append, self._summaries.append
        fields: list[int] = []
        all_terms: list[int] = []
        for part in records.split_by_size(_SLICE_RECORDS, _SLICE_BYTES):
            for paper_id, value in zip(cast(list[bytes], part.get_keys()), part.get_values(), strict=True):
                if value is None:
                    fields += _WITHDRAWAL_CHECKSUM, 0, 0, segments.WITHDRAWN
                    add_summary(None)
                else:
                    try:
                        event = decode_event(value, IndexedEvent)
                    except InvalidPaperError, msgspec.DecodeError, UnicodeDecodeError, RecursionError:
                        fields += 0, 0, 0, _UNDECODABLE
                        continue
                    all_terms += (terms := get_terms(event))
                    summary = summarise_paper(event.paper, terms)
                    state = segments.WITH_TOPICS if event.topics else segments.WITHOUT_TOPICS
                    fields += xxh3_64_intdigest(value) >> 1, parse_date(summary.published), len(terms), state
                    add_summary(bytearray(_encode_summary(summary)))
                add_id(paper_id)
        columns = np.fromiter(fields, np.int64, len(fields)).reshape(-1, 4).T
        table["checksum"], table["date"], table["term_count"], table["state"] = columns
        self._term_arrays.append(np.fromiter(all_terms, "<u4", len(all_terms)))

    def _get_terms(self, event: IndexedEvent) -> list[int]:
        topic_ids, category_ids = self._topic_ids, self._category_ids
        terms = [topic_ids[topic.uri] for topic in event.topics]
        for topic in event.emerging:
            terms.append(topic_ids[topic.uri or topic.label])
        for category in event.categories:
            term = category_ids.get(category.id)
            terms.append(term or category_ids.add_term(category.id, category.label, category.group))
        return terms if len(terms) <= _MAX_TERMS else terms[:_MAX_TERMS]
