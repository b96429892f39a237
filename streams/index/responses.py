"""Results of index queries, which are also HTTP response bodies. Times are Unix milliseconds."""

from typing import Literal

from msgspec import Struct

Window = Literal["minute", "quarter", "hour", "day", "week", "month", "all"]
"""Selects papers by time of classification."""

TimeBasis = Literal["classified", "published"]
"""The time by which papers are ordered, trends are bucketed and rising topics are compared."""


class TopicReference(Struct):
    """A topic. `name` is its display name."""

    label: str
    uri: str = ""
    name: str = ""


class PaperSummary(Struct):
    """A standing paper. `time` is when its current version was first classified.

    The bibliographic fields are empty when workers run with `--omit paper`.
    """

    id: str
    time: int
    title: str
    authors: list[str]
    more_authors: int
    url: str
    topics: list[TopicReference]
    published: str = ""
    doi: str = ""
    categories: list[str] = []


class PaperLocation(Struct):
    """The position of a paper's last output record, and of the input record that it came from."""

    id: str
    time: int
    withdrawn: bool
    output_partition: int
    output_offset: int
    source_partition: int
    source_offset: int


class PaperPage(Struct):
    """One page of `total` papers, newest first. `next` is the following page's `after`, or null."""

    papers: list[PaperSummary]
    total: int
    next: str | None


class TopicCount(Struct):
    """`count` papers have the topic itself. `total` papers are about it: they have it or a narrower topic."""

    label: str
    uri: str
    name: str
    emerging: bool
    count: int
    total: int


class RisingTopic(TopicCount):
    """`count` recent papers have the topic, where its earlier share predicts `expected`.

    `at_least` is a lower confidence bound on the growth ratio, by which rising topics are ranked.
    """

    expected: float
    at_least: float


class CategoryCount(Struct):
    """An arXiv category and the number of papers that have it."""

    id: str
    label: str
    group: str
    count: int


class RisingComparison(Struct):
    """Rising topics compare the `recent` papers, from `since` on, with the `earlier` papers."""

    since: int
    recent: int
    earlier: int


class TopicOverview(Struct):
    """A window's standing papers and their topics. `uncounted` output offsets are not indexed yet."""

    since: int | None
    papers: int
    untopiced: int
    withdrawn: int
    distinct_topics: int
    total: int
    uncounted: int
    top: list[TopicCount]
    emerging: list[TopicCount]
    rising: list[RisingTopic]
    comparison: RisingComparison | None
    categories: list[CategoryCount]


class HierarchyBranch(TopicCount):
    """`below` is the number of distinct papers in the branch. `path` lists its ancestors from a root down."""

    below: int
    children: int
    path: list[TopicReference]


class HierarchyLevel(Struct):
    """Branches by descending paper count. `more` further branches were omitted."""

    topics: list[HierarchyBranch]
    more: int


class TrendBucket(Struct):
    """Of the `papers` in the interval that starts at `time`, `count` are about the topic."""

    time: int
    count: int
    papers: int


class TopicDetails(TopicCount):
    """One topic in a window of `papers` papers.

    Trend buckets are `step` ms long, or one calendar `unit` if that is set. `undated` papers about the
    topic are in no bucket. `together` counts the other topics of the papers about this one.
    """

    papers: int
    step: int
    unit: Literal["month", "year"] | None
    trend: list[TrendBucket]
    undated: int
    path: list[TopicReference]
    parents: list[TopicCount]
    children: list[TopicCount]
    siblings: list[TopicCount]
    together: list[TopicCount]
    latest: list[PaperSummary]
