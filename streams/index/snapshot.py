"""Scans and look-ups over one consistent state of the index."""

import sqlite3
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from copy import copy

import msgspec
import numpy as np

from classifier.topics.vocabulary import Vocabulary
from streams.index.database import get_property
from streams.index.hierarchy import TopicHierarchy
from streams.index.kernels import TermGroups, count_rows_by_group, match_rows
from streams.index.responses import PaperSummary
from streams.index.segments import WITHDRAWN, IndexSegment, get_live_mask, list_segments, load_segment
from streams.index.summaries import StoredSummary
from streams.index.terms import TermTable

MAX_CACHE_BYTES = 96 << 20

Selection = list[np.ndarray]
"""A set of papers, as one boolean mask per segment."""

_decode_summary = msgspec.msgpack.Decoder(StoredSummary).decode


class SnapshotCache:
    """The resolved terms and up to `MAX_CACHE_BYTES` of segments, shared between queries and threads."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._lock = threading.Lock()
        self._database_id: str | None = None
        self._terms = TermTable(vocabulary)
        self._segments: OrderedDict[tuple[str | None, int], IndexSegment] = OrderedDict()
        self._cached_bytes = 0

    def get_terms(self, connection: sqlite3.Connection, database_id: str | None) -> TermTable:
        with self._lock:
            if database_id != self._database_id:
                self._database_id, self._terms = database_id, TermTable(self._vocabulary)
            query = "SELECT * FROM terms WHERE term >= ? ORDER BY term"
            self._terms.add_terms(connection.execute(query, (len(self._terms.rows),)))
            return copy(self._terms)

    def get_segment(
        self, connection: sqlite3.Connection, database_id: str | None, segment_id: int
    ) -> IndexSegment:
        key = database_id, segment_id
        with self._lock:
            if key not in self._segments:
                self._segments[key] = load_segment(connection, segment_id)
                self._cached_bytes += sum(array.nbytes for array in self._segments[key])
            self._segments.move_to_end(key)
            segment = self._segments[key]
            while self._cached_bytes > MAX_CACHE_BYTES:
                self._cached_bytes -= sum(array.nbytes for array in self._segments.popitem(last=False)[1])
            return segment


class IndexSnapshot:
    """Valid while the read transaction of `connection` is open."""

    def __init__(
        self, connection: sqlite3.Connection, cache: SnapshotCache, hierarchy: TopicHierarchy
    ) -> None:
        self.connection, self.hierarchy, self._cache = connection, hierarchy, cache
        self._database_id = get_property(connection, "database_id")
        self._headers = list_segments(connection)
        self.terms = cache.get_terms(connection, self._database_id)

    def iterate_segments(self, selection: Selection) -> Iterator[tuple[IndexSegment, np.ndarray]]:
        for header, mask in zip(self._headers, selection, strict=True):
            yield self._cache.get_segment(self.connection, self._database_id, header.segment_id), mask

    def select_papers(self, *, withdrawn: bool = False) -> Selection:
        """Return the standing papers, or the withdrawn ones."""
        selection = []
        for header in self._headers:
            segment = self._cache.get_segment(self.connection, self._database_id, header.segment_id)
            selection.append(
                get_live_mask(segment, header) & ((segment.rows["state"] == WITHDRAWN) == withdrawn)
            )
        return selection

    def filter_by_rows(
        self, selection: Selection, predicate: Callable[[np.ndarray], np.ndarray]
    ) -> Selection:
        """Keep the papers for which `predicate`, called with a segment's rows, is true."""
        return [mask & predicate(segment.rows) for segment, mask in self.iterate_segments(selection)]

    def filter_by_time(self, selection: Selection, since: int | None) -> Selection:
        return (
            selection if since is None else self.filter_by_rows(selection, lambda rows: rows["time"] >= since)
        )

    def filter_by_terms(self, selection: Selection, is_matching_term: np.ndarray) -> Selection:
        return [
            mask & match_rows(segment.rows, segment.terms, is_matching_term) if mask.any() else mask
            for segment, mask in self.iterate_segments(selection)
        ]

    def filter_by_topic(self, selection: Selection, row: int) -> Selection:
        """Keep the papers that have the topic `row` or a narrower one."""
        return self.filter_by_terms(selection, self.terms.match_topics(self.hierarchy.get_branch(row)))

    def iterate_values(self, selection: Selection, field: str) -> Iterator[np.ndarray]:
        """Yield the selected papers' values of a `ROW_DTYPE` field, omitting segments that have none."""
        for segment, mask in self.iterate_segments(selection):
            if mask.any():
                yield segment.rows[field][mask]

    def count_by_topic(self, selection: Selection) -> np.ndarray:
        """Return the number of papers in each group of `TermTable.group_by_topic`."""
        return self._count_by_group(selection, self.terms.group_by_topic())

    def count_by_branch(self, selection: Selection, rows: Sequence[int]) -> dict[int, int]:
        """Return the number of distinct papers that have each of `rows` or a narrower topic."""
        if not (rows := list(dict.fromkeys(rows))):
            return {}
        groups = self.terms.group_by_row_sets([self.hierarchy.get_branch(row) for row in rows])
        return dict(zip(rows, self._count_by_group(selection, groups).tolist(), strict=True))

    def load_summaries(self, sequences: Sequence[int]) -> list[PaperSummary]:
        rows = self.connection.execute(
            "SELECT papers.id, time, summary FROM json_each(?) JOIN papers ON sequence = value ORDER BY key",
            (msgspec.json.encode(sequences).decode(),),
        )
        return [
            self._create_summary(paper_id, time, _decode_summary(summary)) for paper_id, time, summary in rows
        ]

    def _create_summary(self, paper_id: bytes, time: int, stored: StoredSummary) -> PaperSummary:
        rows = dict.fromkeys(self.terms.rows[stored.terms].tolist())
        return PaperSummary(
            id=paper_id.decode(errors="replace"),
            time=time,
            title=stored.title,
            authors=stored.authors,
            more_authors=stored.more_authors,
            url=stored.url,
            topics=[self.hierarchy.get_reference(row) for row in rows if row < self.terms.topic_count],
            published=stored.published,
            doi=stored.doi,
            categories=[
                self.terms.categories[term].id for term in stored.terms if term in self.terms.categories
            ],
        )

    def _count_by_group(self, selection: Selection, groups: TermGroups) -> np.ndarray:
        counts = np.zeros(groups.group_count, np.int64)
        for segment, mask in self.iterate_segments(selection):
            if mask.any():
                counts += count_rows_by_group(segment.rows, segment.terms, mask, groups)
        return counts


def count_papers(selection: Selection) -> int:
    return int(sum(map(np.count_nonzero, selection)))
