"""Time windows, trends, and the statistics of rising topics. Times are Unix milliseconds."""

import time
from typing import Literal, NamedTuple

import numpy as np

from streams.index.responses import TimeBasis, TrendBucket, Window
from streams.index.snapshot import IndexSnapshot, Selection, count_papers

SECOND, MINUTE, HOUR, DAY = 1_000, 60_000, 3_600_000, 86_400_000
WINDOW_LENGTHS: dict[Window, int] = {
    "minute": MINUTE,
    "quarter": 15 * MINUTE,
    "hour": HOUR,
    "day": DAY,
    "week": 7 * DAY,
    "month": 30 * DAY,
}
MAX_BUCKETS = 72
_STEPS = (2 * SECOND, 10 * SECOND, MINUTE, 5 * MINUTE, HOUR, 6 * HOUR, DAY, 7 * DAY, 30 * DAY, 365 * DAY)
_MAX_YEARS_AHEAD = 2  # a later publication date is treated as missing
_RECENT_SHARE = 0.25
# Thousands of topics are tested at once, so the usual 2 standard errors would give false positives.
_STANDARD_ERRORS = 3.3
# Publication months are numbered `year * 13 + month`, where month 0 means that only the year is known.
_SLOTS_PER_YEAR = 13


class Trend(NamedTuple):
    step: int
    unit: Literal["month", "year"] | None
    buckets: list[TrendBucket]


class PeriodSplit(NamedTuple):
    """The papers before `since`, and those from `since` on."""

    since: int
    earlier: Selection
    recent: Selection


def get_current_time() -> int:
    return time.time_ns() // 1_000_000


def get_window_start(window: Window, now: int) -> int | None:
    return now - WINDOW_LENGTHS[window] if window in WINDOW_LENGTHS else None


def compute_trend(
    snapshot: IndexSnapshot, papers: Selection, topic_papers: Selection, basis: TimeBasis, now: int
) -> Trend:
    """Bucket `papers` and their subset `topic_papers`, keeping the latest `MAX_BUCKETS` buckets."""
    if basis == "published":
        return _compute_publication_trend(
            _count_by_month(snapshot, papers, now), _count_by_month(snapshot, topic_papers, now)
        )
    if not count_papers(papers):
        return Trend(DAY, None, [])
    first, last = _get_time_range(snapshot, papers)
    step = next((step for step in _STEPS if last // step - first // step < MAX_BUCKETS), _STEPS[-1])
    times = range(first - first % step, last + 1, step)[-MAX_BUCKETS:]
    counts = [_count_by_time(snapshot, selection, times).tolist() for selection in (topic_papers, papers)]
    return Trend(step, None, list(map(TrendBucket, times, *counts, strict=True)))


def split_by_classification(
    snapshot: IndexSnapshot, papers: Selection, since: int | None
) -> PeriodSplit | None:
    """Split `papers` at `since`, or, if none precedes it, before about the latest quarter of them."""
    if not count_papers(papers):
        return None
    first, last = _get_time_range(snapshot, papers)
    if since is None or since <= first:
        times = range(first, last + 1, max(1, (last - first) // 4096))
        if (index := _find_split_index(_count_by_time(snapshot, papers, times))) is None:
            return None
        since = times[index]
    recent = snapshot.filter_by_time(papers, since)
    earlier = [mask & ~is_recent for mask, is_recent in zip(papers, recent, strict=True)]
    return PeriodSplit(since, earlier, recent) if count_papers(recent) else None


def split_by_publication(snapshot: IndexSnapshot, papers: Selection, now: int) -> PeriodSplit | None:
    """Split the dated `papers` at the start of a month or year, before about the latest quarter of them."""
    counts = _count_by_month(snapshot, papers, now)
    if (slot := _find_split_index(counts.ravel())) is None:
        return None
    year, month = divmod(slot, _SLOTS_PER_YEAR)
    start, end = year * 10_000 + month * 100, len(counts) * 10_000
    earlier = snapshot.filter_by_rows(papers, lambda rows: (rows["date"] >= 10_000) & (rows["date"] < start))
    recent = snapshot.filter_by_rows(papers, lambda rows: (rows["date"] >= start) & (rows["date"] < end))
    return PeriodSplit(_get_month_start(year * 12 + max(0, month - 1)), earlier, recent)


def compute_growth_bounds(recent: np.ndarray, expected: np.ndarray, earlier: np.ndarray) -> np.ndarray:
    """Return a lower confidence bound on the logarithm of each topic's growth ratio."""
    standard_error = np.sqrt(1 / (recent + 1) + 1 / (earlier + 1))
    return np.log((recent + 1) / (expected + 1)) - _STANDARD_ERRORS * standard_error


def _find_split_index(counts: np.ndarray) -> int | None:
    """Return the non-empty bucket from which on the share of papers is closest to `_RECENT_SHARE`."""
    candidates = np.flatnonzero(counts)[1:]
    if not len(candidates):
        return None
    recent_counts = np.cumsum(counts[::-1])[::-1][candidates]
    return int(candidates[np.argmin(np.abs(recent_counts - _RECENT_SHARE * counts.sum()))])


def _get_time_range(snapshot: IndexSnapshot, papers: Selection) -> tuple[int, int]:
    ranges = np.array([(times.min(), times.max()) for times in snapshot.iterate_values(papers, "time")])
    return int(ranges.min()), int(ranges.max())


def _count_by_time(snapshot: IndexSnapshot, papers: Selection, bucket_starts: range) -> np.ndarray:
    counts = np.zeros(len(bucket_starts), np.int64)
    for times in snapshot.iterate_values(papers, "time"):
        buckets = (times - bucket_starts.start) // bucket_starts.step
        counts += np.bincount(buckets[buckets >= 0], minlength=len(counts))
    return counts


def _count_by_month(snapshot: IndexSnapshot, papers: Selection, now: int) -> np.ndarray:
    """Return `counts[year, month]` of the papers that have a plausible publication date."""
    year_count = time.gmtime(now // SECOND).tm_year + _MAX_YEARS_AHEAD + 1
    counts = np.zeros(year_count * 100, np.int64)
    for dates in snapshot.iterate_values(papers, "date"):
        counts += np.bincount(dates // 100, minlength=len(counts))[: len(counts)]
    counts[0] = 0
    return counts.reshape(year_count, 100)[:, :_SLOTS_PER_YEAR]


def _compute_publication_trend(paper_counts: np.ndarray, topic_counts: np.ndarray) -> Trend:
    """Use months if they fit in `MAX_BUCKETS` and nine in ten dates have a month, and otherwise years."""
    months = np.flatnonzero(paper_counts[:, 1:])
    has_months = 0 < 0.9 * paper_counts.sum() <= paper_counts[:, 1:].sum()
    if has_months and months[-1] - months[0] < MAX_BUCKETS:
        return Trend(
            30 * DAY, "month", _create_buckets(paper_counts[:, 1:].ravel(), topic_counts[:, 1:].ravel(), 1)
        )
    return Trend(365 * DAY, "year", _create_buckets(paper_counts.sum(axis=1), topic_counts.sum(axis=1), 12))


def _create_buckets(
    paper_counts: np.ndarray, topic_counts: np.ndarray, months_per_bucket: int
) -> list[TrendBucket]:
    if not len(indices := np.flatnonzero(paper_counts)):
        return []
    first = indices[indices > indices[-1] - MAX_BUCKETS][0]
    return [
        TrendBucket(
            _get_month_start(index * months_per_bucket), int(topic_counts[index]), int(paper_counts[index])
        )
        for index in range(first, indices[-1] + 1)
    ]


def _get_month_start(months_since_year_zero: int) -> int:
    return int(
        np.datetime64(months_since_year_zero - 1970 * 12, "M").astype("datetime64[ms]").astype(np.int64)
    )
