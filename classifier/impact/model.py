"""Scoring a paper against its cohort, and converting the score to a probability and a percentile."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from classifier.bundles.bundle import Bundle
from classifier.jit import jit_kernel
from classifier.linear.model import LinearModel
from classifier.linear.terms import Texts
from classifier.text.clean import clean
from classifier.text.tokens import tokenise_fields
from schemas.paper import Paper

# The linear models have two outputs: one for the venues seen in training, and one for all others.
KNOWN_VENUE, OTHER_VENUE = range(2)
_MAX_AUTHORS = 50


def normalise_venue(venue: str) -> str:
    return " ".join(venue.casefold().split())


def tokenise_authors(papers: Sequence[Paper]) -> Texts:
    """Return one text for each paper, in which each author is one phrase."""
    tokens = tokenise_fields(
        ["; ".join(map(_format_author, paper.authors[:_MAX_AUTHORS])) for paper in papers]
    )
    return Texts.from_spans(tokens, tokens.field_offsets[:-1], tokens.field_offsets[1:])


def _format_author(author: str) -> str:
    return " ".join(reversed(clean(author).split(",", 1))).replace(".", " ")


class CohortOffsets(NamedTuple):
    """Score offsets for venue and year: a text that stands out in one cohort is typical of another."""

    venues: dict[str, float]
    first_year: int
    years: list[list[float]]
    """For each output, one offset for each year from `first_year`."""

    def get_offsets(self, papers: Sequence[Paper]) -> tuple[np.ndarray, np.ndarray]:
        """Return each paper's offset and its row of `CalibrationCurve`.

        The row is twice the paper's output, plus 1 if it is undated or later than all training papers.
        """
        offsets, curve_rows = [], []
        year_count = len(self.years[0])
        for paper in papers:
            venue_offset = self.venues.get(normalise_venue(paper.venue)) if paper.venue else None
            year_index = int(paper.published[:4]) - self.first_year if paper.published else year_count
            output = OTHER_VENUE if venue_offset is None else KNOWN_VENUE
            is_later = year_index >= year_count
            offsets.append((venue_offset or 0.0) + self.years[output][-1 if is_later else max(year_index, 0)])
            curve_rows.append(2 * output + is_later)
        return np.array(offsets), np.array(curve_rows, np.int64)


class ImpactScorer(NamedTuple):
    text: LinearModel
    authors: LinearModel | None
    cohorts: CohortOffsets

    def score_papers(self, papers: Sequence[Paper], texts: Texts) -> tuple[np.ndarray, np.ndarray]:
        """Return each paper's score and its row of `CalibrationCurve`."""
        scores = self.text.score_texts(texts)
        if self.authors:
            scores += self.authors.score_texts(tokenise_authors(papers))
        offsets, curve_rows = self.cohorts.get_offsets(papers)
        return scores[np.arange(len(papers)), curve_rows // 2] + offsets, curve_rows


class CalibrationCurve(NamedTuple):
    """The distribution of scores on held-out papers. Field names are stored in bundles."""

    lines: np.ndarray
    """In each row, the slope and intercept of the log-odds."""
    quantiles: np.ndarray
    """In each row: the minimum score, the scores at which percentiles 1 to 99 begin, and the maximum."""


class ImpactModel(NamedTuple):
    scorer: ImpactScorer
    curve: CalibrationCurve

    def predict_impact(self, papers: Sequence[Paper], texts: Texts) -> tuple[np.ndarray, np.ndarray]:
        """Return each paper's unrounded probability and its percentile."""
        probabilities, percentiles = np.empty(len(papers)), np.zeros(len(papers), np.int64)
        _apply_curve(self.curve, *self.scorer.score_papers(papers, texts), probabilities, percentiles)
        return probabilities, percentiles

    def to_arrays(self) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        """Return the arrays and the strings for `write_bundle`."""
        text, authors, cohorts = self.scorer
        arrays, strings = text.to_arrays()
        author_arrays, author_strings = authors.to_arrays("names") if authors else ({}, {})
        return arrays | author_arrays | self.curve._asdict(), strings | author_strings | {"peers": cohorts}

    @classmethod
    def load(cls, bundle: Bundle) -> ImpactModel:
        authors = LinearModel.load(bundle, "names") if bundle.manifest.parameters["names"] else None
        scorer = ImpactScorer(LinearModel.load(bundle), authors, CohortOffsets(*bundle.strings["peers"]))
        return cls(scorer, CalibrationCurve(*map(bundle.array, CalibrationCurve._fields)))


@jit_kernel
def _apply_curve(
    curve: CalibrationCurve,
    scores: np.ndarray,
    curve_rows: np.ndarray,
    probabilities: np.ndarray,
    percentiles: np.ndarray,
) -> None:
    for paper in range(len(scores)):
        line, quantiles = curve.lines[curve_rows[paper]], curve.quantiles[curve_rows[paper]]
        score = min(max(scores[paper], quantiles[0]), quantiles[100])  # no extrapolation
        probabilities[paper] = 1 / (1 + np.exp(-line[0] * score - line[1]))
        for percentile in range(1, 100):
            percentiles[paper] += score >= quantiles[percentile]
