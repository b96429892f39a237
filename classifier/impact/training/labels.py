"""Labelling of the papers that are in the top tenth by citations per day."""

from collections import Counter
from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

import numpy as np
from scipy.stats import rankdata

from classifier.impact.model import normalise_venue
from schemas.errors import PaperwireError
from schemas.paper import Paper

MIN_COHORT_SIZE = 20
_MIN_AGE_DAYS = 30  # otherwise one early citation would rank a new paper first


class CitationDataset(NamedTuple):
    label: str
    """`cohort` or `global`."""
    papers: list[Paper]
    years: np.ndarray
    venues: np.ndarray
    """Each paper's venue, or an empty string if its venue and year have fewer than `MIN_COHORT_SIZE`."""
    ranks: np.ndarray
    """Each paper's rank among those it is compared with, from 0 to 1."""
    is_top: np.ndarray

    def select_papers(self, is_selected: np.ndarray) -> CitationDataset:
        papers = [self.papers[index] for index in np.flatnonzero(is_selected)]
        columns = self.years, self.venues, self.ranks, self.is_top
        return CitationDataset(self.label, papers, *(column[is_selected] for column in columns))


def rank_papers(papers: Sequence[Paper], label: str, counted_on: date) -> CitationDataset:
    """Rank the papers that have a citation count and a date: by cohort, or together if `label` is `global`.

    `counted_on` is the date of the count for papers that do not state one.
    """
    # Exports overlap, and a duplicate could end up on both sides of a split.
    distinct_papers = {paper.id: paper for paper in papers}.values()
    usable = [paper for paper in distinct_papers if paper.citations is not None and paper.published]
    if not any(paper.citations is not None for paper in papers):
        raise PaperwireError(
            f"None of the {len(papers):,} papers has a citation count. It is read from a column such as "
            "citations, Cited by or cited_by_count. Name another with --field citations=COLUMN."
        )
    if not usable:
        raise PaperwireError(
            "No paper with a citation count has a date, which citations per day need. "
            "Name the column of the date or year with --field published=COLUMN."
        )
    rates = np.array([_compute_citation_rate(paper, counted_on) for paper in usable])
    years = np.array([int(paper.published[:4]) for paper in usable])
    cohorts = [(normalise_venue(paper.venue), paper.published[:4]) for paper in usable]
    cohorts = _pool_small_cohorts(_pool_small_cohorts(cohorts, keep_year=True), keep_year=False)
    cohort_ids = {cohort: index for index, cohort in enumerate(dict.fromkeys(cohorts))}
    groups = np.array([cohort_ids[cohort] if label == "cohort" else 0 for cohort in cohorts])
    ranks, is_top = np.empty(len(usable)), np.empty(len(usable), bool)
    for members in np.split(np.argsort(groups), np.cumsum(np.bincount(groups))[:-1]):
        ranks[members] = (rankdata(rates[members]) - 0.5) / len(members)
        is_top[members] = rates[members] > np.quantile(rates[members], 0.9)
    return CitationDataset(
        label, usable, years, np.array([venue for venue, _ in cohorts], object), ranks, is_top
    )


def _pool_small_cohorts(cohorts: list[tuple[str, str]], keep_year: bool) -> list[tuple[str, str]]:
    """Merge the (venue, year) cohorts below `MIN_COHORT_SIZE`: within each year, or else across years."""
    sizes = Counter(cohorts)
    return [
        (venue, year) if sizes[venue, year] >= MIN_COHORT_SIZE else ("", year if keep_year else "")
        for venue, year in cohorts
    ]


def _compute_citation_rate(paper: Paper, counted_on: date) -> float:
    age = (_parse_date(paper.counted_on) if paper.counted_on else counted_on) - _parse_date(paper.published)
    return (paper.citations or 0) / max(age.days, _MIN_AGE_DAYS)


def _parse_date(text: str) -> date:
    """A year or a month is read as its midpoint."""
    return date.fromisoformat(text + {4: "-07-01", 7: "-15"}.get(len(text), ""))
