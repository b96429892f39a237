"""Fitting the function from scores to probabilities, on records that the scores were not trained on."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from classifier.dewey.model import (
    FIELD_SET_COUNT,
    FIRST_DIVISION,
    FIRST_MAIN_CLASS,
    MAX_SCORE,
    MIN_SCORE,
    SECTION_COUNT,
    DeweyCalibration,
    blend_scores,
    get_field_sets,
    sum_sections,
)
from classifier.dewey.selection import MIN_CLASS_PROBABILITY
from classifier.dewey.training.labels import DeweyRecord, mask_fields
from classifier.linear.model import LinearModel
from classifier.linear.terms import Texts
from classifier.text.tokens import tokenise

_MAX_RECORDS = 4000
_MIN_RECORDS_PER_FIELD_SET = 200
_GROUP_SIZES = (1, 10, 100)  # the number of sections in a section, a division and a main class
_KNOT_QUANTILES = (0.02, 0.1, 0.3, 0.6, 0.85)  # of the correct sections' scores
# Without this Gaussian prior, a few records that are all correct would give probabilities of 1.
_PRIOR_SLOPE, _PRIOR_DEVIATION = 6.0, 3.0
_EPSILON = 1e-6


def fit_calibration(
    linear: LinearModel, record_counts: np.ndarray, records: Sequence[DeweyRecord]
) -> DeweyCalibration:
    """Calibrate each field set, by scoring `records` with and without their abstracts and keywords."""
    trained_sections = np.flatnonzero(record_counts)
    records = [record for record in records if record_counts[list(record.sections)].any()][:_MAX_RECORDS]
    targets = np.zeros((len(records), SECTION_COUNT), bool)
    for row, record in zip(targets, records, strict=True):
        row[list(record.sections)] = True
    curves = []
    for field_set in range(FIELD_SET_COUNT):
        papers = [
            mask_fields(paper, has_abstract=field_set >= 2, has_keywords=field_set % 2 == 1)
            for paper, _ in records
        ]
        texts = Texts.from_papers(tokenise(papers))
        is_used = get_field_sets(texts) == field_set
        if is_used.sum() < min(_MIN_RECORDS_PER_FIELD_SET, len(records)):
            is_used[:] = True  # too few records have these fields, so use those that lack some too
        scores = blend_scores(linear.score_texts(texts))
        curves.append(_fit_curve(scores[is_used], targets[is_used], trained_sections))
    return DeweyCalibration(*map(np.array, zip(*curves, strict=True)))


def _fit_curve(scores: np.ndarray, targets: np.ndarray, sections: np.ndarray) -> DeweyCalibration:
    """Maximise the joint likelihood of the records' sections, divisions and main classes."""
    section_scores = scores[:, sections]
    correct_scores = np.where(targets[:, sections], section_scores, -np.inf).max(axis=1)
    inner_knots = (
        np.quantile(correct_scores, _KNOT_QUANTILES) if len(scores) else np.zeros(len(_KNOT_QUANTILES))
    )
    knots = np.array([MIN_SCORE, *np.clip(inner_knots, MIN_SCORE, MAX_SCORE), MAX_SCORE], np.float32)
    segments = [np.clip(section_scores, low, high) - low for low, high in pairwise(knots)]
    parent_scores = scores[:, FIRST_DIVISION + sections // 10], scores[:, FIRST_MAIN_CLASS + sections // 100]
    inputs = np.array([*segments, *parent_scores])
    levels = [(sum_sections(targets, size) > 0)[:, sections // size] for size in _GROUP_SIZES]
    prior = np.array([_PRIOR_SLOPE] * len(segments) + [0, 0])

    def predict_probabilities(slopes: np.ndarray) -> np.ndarray:
        return softmax(np.tensordot(slopes.astype(np.float32), inputs, 1), axis=1)

    def compute_loss(slopes: np.ndarray) -> tuple[float, np.ndarray]:
        probabilities = predict_probabilities(slopes)
        masses = [(probabilities * level).sum(axis=1, keepdims=True) + _EPSILON for level in levels]
        residuals = sum((mass - _EPSILON - level) / mass for level, mass in zip(levels, masses, strict=True))
        deviations = (slopes - prior) / _PRIOR_DEVIATION
        loss = -np.log(masses).sum(dtype=float) / len(levels) + deviations @ deviations / 2
        gradient = (
            np.tensordot(inputs, probabilities * residuals, 2) / len(levels) + deviations / _PRIOR_DEVIATION
        )
        return loss / (len(scores) + 1), gradient / (len(scores) + 1)

    bounds = [(0.5, 30)] * len(segments) + [(-3, 3)] * 2
    slopes = minimize(compute_loss, prior, jac=True, bounds=bounds, options={"maxiter": 40, "ftol": 1e-6}).x
    probabilities = np.zeros(targets.shape, np.float32)
    probabilities[:, sections] = predict_probabilities(slopes)
    heights = np.append(0, np.cumsum(slopes[:-2] * np.diff(knots)))
    return DeweyCalibration(knots, heights, slopes[-2:], np.array(_estimate_total(probabilities, targets)))


def _estimate_total(probabilities: np.ndarray, targets: np.ndarray) -> float:
    """Return the ratio of observed to expected correct classes among the confident ones, at most 1."""
    expected_count, correct_count = 10.0, 9.5  # a prior
    for size in _GROUP_SIZES:
        level = sum_sections(probabilities, size)
        is_confident = level >= MIN_CLASS_PROBABILITY
        expected_count += level[is_confident].sum()
        correct_count += np.count_nonzero(sum_sections(targets, size)[is_confident])
    return min(correct_count / expected_count, 1.0)
