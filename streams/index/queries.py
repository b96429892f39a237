"""The read-only query interface of the paper index."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
from msgspec.structs import asdict

from classifier.topics.vocabulary import Vocabulary
from streams.index import trends
from streams.index.database import get_output_offsets, open_for_reading
from streams.index.errors import IndexUnavailableError
from streams.index.hierarchy import TopicHierarchy
from streams.index.paging import get_page
from streams.index.responses import (
    CategoryCount,
    HierarchyBranch,
    HierarchyLevel,
    PaperLocation,
    PaperPage,
    RisingComparison,
    RisingTopic,
    TimeBasis,
    TopicCount,
    TopicDetails,
    TopicOverview,
    Window,
)
from streams.index.segments import WITHOUT_TOPICS
from streams.index.snapshot import IndexSnapshot, SnapshotCache, count_papers

MAX_TOP_TOPICS = 18
MAX_BRANCHES = 500
MAX_SEARCH_RESULTS = 50
MAX_NEIGHBOURS = 24
MAX_RELATED_TOPICS = 12
MAX_LATEST_PAPERS = 12


class PaperIndex:
    """Queries over the standing papers in the database at `path`, which another process writes.

    Methods block, and may be called from any thread. A `topic` is a URI, label or synonym.
    """

    def __init__(
        self, path: Path, vocabulary: Vocabulary, clock: Callable[[], int] = trends.get_current_time
    ) -> None:
        self._path, self._clock = path, clock
        self._hierarchy, self._cache = TopicHierarchy(vocabulary), SnapshotCache(vocabulary)

    def get_output_offsets(self) -> dict[int, int]:
        """Return the next offset to index for each output partition that has been read."""
        with self._connect() as connection:
            return get_output_offsets(connection)

    def locate_paper(self, paper_id: str) -> PaperLocation | None:
        """Return the Kafka positions of a standing or withdrawn paper, or None for an unknown id."""
        query = (
            "SELECT time, summary IS NULL, output_partition, output_offset, source_partition, source_offset "
            "FROM papers WHERE id = ?"
        )
        with self._connect() as connection:
            row = connection.execute(query, (paper_id.encode(errors="replace"),)).fetchone()
        return row and PaperLocation(paper_id, row[0], bool(row[1]), *row[2:])

    def list_papers(
        self,
        topic: str = "",
        *,
        category: str = "",
        window: Window = "all",
        basis: TimeBasis = "classified",
        after: str = "",
        limit: int = 50,
    ) -> PaperPage:
        """Return a page of the papers about `topic` and in `category`. An empty filter matches all papers."""
        with self._open_snapshot() as snapshot:
            since = trends.get_window_start(window, self._clock())
            papers = snapshot.filter_by_time(snapshot.select_papers(), since)
            if topic:
                papers = snapshot.filter_by_topic(papers, self._hierarchy.resolve_topic(topic))
            if category:
                papers = snapshot.filter_by_terms(papers, snapshot.terms.match_category(category))
            return get_page(snapshot, papers, basis, after, max(1, limit))

    def get_overview(
        self, window: Window = "all", basis: TimeBasis = "classified", end_offsets: Mapping[int, int] = {}
    ) -> TopicOverview:
        """Return the top, emerging and rising topics. The output's `end_offsets` give `uncounted`."""
        now = self._clock()
        since, size = trends.get_window_start(window, now), self._hierarchy.vocabulary.size
        with self._open_snapshot() as snapshot:
            all_papers = snapshot.select_papers()
            papers = snapshot.filter_by_time(all_papers, since)
            counts, (_, *category_counts) = np.split(
                snapshot.count_by_topic(papers), [snapshot.terms.topic_count]
            )
            if basis == "published":
                split = trends.split_by_publication(snapshot, papers, now)
            else:
                split = trends.split_by_classification(snapshot, all_papers, since)
            comparison, rising = self._find_rising_topics(snapshot, split) if split else (None, [])

            top_rows, emerging_rows = (
                _find_top_rows(counts),
                [size + row for row in _find_top_rows(counts[size:])],
            )
            totals = snapshot.count_by_branch(papers, top_rows + emerging_rows)
            categories = [
                CategoryCount(*category, int(count))
                for category, count in zip(snapshot.terms.categories.values(), category_counts, strict=True)
                if count
            ]
            offsets = get_output_offsets(snapshot.connection)
            return TopicOverview(
                since=since,
                papers=count_papers(papers),
                untopiced=count_papers(
                    snapshot.filter_by_rows(papers, lambda rows: rows["state"] == WITHOUT_TOPICS)
                ),
                withdrawn=count_papers(
                    snapshot.filter_by_time(snapshot.select_papers(withdrawn=True), since)
                ),
                distinct_topics=int(np.count_nonzero(counts)),
                total=count_papers(all_papers),
                uncounted=sum(
                    max(0, end - offsets.get(partition, 0)) for partition, end in end_offsets.items()
                ),
                top=self._create_counts(top_rows, counts, totals),
                emerging=self._create_counts(emerging_rows, counts, totals),
                rising=rising,
                comparison=comparison,
                categories=sorted(categories, key=lambda category: (-category.count, category.id)),
            )

    def get_hierarchy(self, parent: str = "", search: str = "", window: Window = "all") -> HierarchyLevel:
        """Return the topics that match `search`, or else the children of `parent`, or else the roots."""
        hierarchy, vocabulary = self._hierarchy, self._hierarchy.vocabulary
        with self._open_snapshot() as snapshot:
            since = trends.get_window_start(window, self._clock())
            papers = snapshot.filter_by_time(snapshot.select_papers(), since)
            counts = snapshot.count_by_topic(papers)
            exact_rows = vocabulary.find_rows(search) if search.strip() else []
            if search.strip():
                matches = list({*exact_rows, *hierarchy.search_topics(search)})
                rows = sorted(matches, key=lambda row: (row not in exact_rows, -counts[row], row))
                rows = rows[:MAX_SEARCH_RESULTS]
            else:
                rows = matches = (
                    vocabulary.get_children(hierarchy.resolve_topic(parent)) if parent else hierarchy.roots
                )
            totals = snapshot.count_by_branch(papers, rows)
        rows = sorted(
            rows, key=lambda row: (row not in exact_rows, -totals[row], -len(hierarchy.get_branch(row)), row)
        )
        branches = [
            HierarchyBranch(
                **asdict(hierarchy.create_count(row, counts[row], totals[row])),
                below=totals[row],
                children=len(vocabulary.get_children(row)),
                path=hierarchy.get_path(row),
            )
            for row in rows[:MAX_BRANCHES]
        ]
        return HierarchyLevel(branches, len(matches) - len(branches))

    def get_topic(self, topic: str, window: Window = "all", basis: TimeBasis = "classified") -> TopicDetails:
        """Return a topic's counts, trend, neighbours and latest papers."""
        hierarchy, vocabulary, now = self._hierarchy, self._hierarchy.vocabulary, self._clock()
        row = hierarchy.resolve_topic(topic)
        parents, children, siblings = (
            vocabulary.get_parents(row),
            vocabulary.get_children(row),
            hierarchy.get_siblings(row),
        )
        with self._open_snapshot() as snapshot:
            all_papers, since = snapshot.select_papers(), trends.get_window_start(window, now)
            all_topic_papers = snapshot.filter_by_topic(all_papers, row)
            papers, topic_papers = (
                snapshot.filter_by_time(selection, since) for selection in (all_papers, all_topic_papers)
            )
            trend = trends.compute_trend(snapshot, papers, topic_papers, basis, now)
            latest = get_page(snapshot, all_topic_papers, basis, "", MAX_LATEST_PAPERS).papers

            other_papers = [mask & ~is_match for mask, is_match in zip(papers, topic_papers, strict=True)]
            joint_counts = snapshot.count_by_topic(topic_papers)[: snapshot.terms.topic_count]
            counts = joint_counts + snapshot.count_by_topic(other_papers)[: snapshot.terms.topic_count]
            totals = snapshot.count_by_branch(papers, [*parents, *children, *siblings])
            joint_counts[row] = 0
            together = [
                other for other in _find_top_rows(joint_counts, MAX_RELATED_TOPICS) if joint_counts[other] > 1
            ]
            joint_totals = snapshot.count_by_branch(topic_papers, together)

        def rank_neighbours(rows: Iterable[int], limit: int) -> list[TopicCount]:
            return self._create_counts(
                sorted(rows, key=lambda other: (-totals[other], other))[:limit], counts, totals
            )

        total = count_papers(topic_papers)
        return TopicDetails(
            **asdict(hierarchy.create_count(row, counts[row], total)),
            papers=count_papers(papers),
            step=trend.step,
            unit=trend.unit,
            trend=trend.buckets,
            undated=total - sum(bucket.count for bucket in trend.buckets),
            path=hierarchy.get_path(row),
            parents=rank_neighbours(parents, MAX_NEIGHBOURS),
            children=rank_neighbours(children, MAX_NEIGHBOURS),
            siblings=rank_neighbours(siblings, MAX_RELATED_TOPICS),
            together=self._create_counts(together, joint_counts, joint_totals),
            latest=latest,
        )

    def _find_rising_topics(
        self, snapshot: IndexSnapshot, split: trends.PeriodSplit
    ) -> tuple[RisingComparison, list[RisingTopic]]:
        comparison = RisingComparison(split.since, count_papers(split.recent), count_papers(split.earlier))
        recent = snapshot.count_by_topic(split.recent)[: snapshot.terms.topic_count]
        earlier = snapshot.count_by_topic(split.earlier)[: snapshot.terms.topic_count]
        expected = earlier * comparison.recent / comparison.earlier
        bounds = trends.compute_growth_bounds(recent, expected, earlier)
        totals = snapshot.count_by_branch(split.recent, _find_top_rows(bounds))
        return comparison, [
            RisingTopic(
                **asdict(self._hierarchy.create_count(row, recent[row], total)),
                expected=round(float(expected[row]), 2),
                at_least=round(float(np.exp(bounds[row])), 2),
            )
            for row, total in totals.items()
        ]

    def _create_counts(
        self, rows: Iterable[int], counts: np.ndarray, totals: Mapping[int, int]
    ) -> list[TopicCount]:
        return [self._hierarchy.create_count(row, counts[row], totals[row]) for row in rows]

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(open_for_reading(self._path)) as connection:
                yield connection
        except sqlite3.DatabaseError as error:
            raise IndexUnavailableError(
                f"Cannot read the paper index at {self._path}: {error}. The index process creates it when it "
                "starts; if this persists, see the worker's log. Papers are still classified."
            ) from error

    @contextmanager
    def _open_snapshot(self) -> Iterator[IndexSnapshot]:
        with self._connect() as connection:
            yield IndexSnapshot(connection, self._cache, self._hierarchy)


def _find_top_rows(scores: np.ndarray, limit: int = MAX_TOP_TOPICS) -> list[int]:
    """Return the indices of the `limit` highest positive `scores`, highest first."""
    return [row for row in np.argsort(-scores, kind="stable")[:limit].tolist() if scores[row] > 0]
