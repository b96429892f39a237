"""Fitting a `CalibrationCurve` to the scores of held-out papers."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from classifier.array_types import freeze_array
from classifier.impact.model import CalibrationCurve

MIN_TOP_PAPERS = 10


class HoldoutScores(NamedTuple):
    """One entry for each paper that the scorer was not trained on."""

    is_top: np.ndarray
    has_known_venue: np.ndarray
    scores: np.ndarray
    scores_without_venue: np.ndarray
    cohort_rates: np.ndarray
    abstract_lengths: np.ndarray


def fit_curve(random_holdout: HoldoutScores, later_holdout: HoldoutScores) -> CalibrationCurve:
    """Return the curve's rows in order: known venues in each holdout, then other venues in each."""
    holdouts = random_holdout, later_holdout
    samples = [_get_known_venue_sample(holdout) for holdout in holdouts]
    samples += [(holdout.scores_without_venue, holdout.is_top) for holdout in holdouts]
    lines = np.array([_fit_platt_scaling(*sample) for sample in samples])
    quantiles = np.array([np.quantile(scores, np.linspace(0, 1, 101)) for scores, _ in samples])
    return CalibrationCurve(freeze_array(lines, np.float64), freeze_array(quantiles, np.float64))


def _get_known_venue_sample(holdout: HoldoutScores) -> tuple[np.ndarray, np.ndarray]:
    is_top = holdout.is_top[holdout.has_known_venue]
    if is_top.sum() < MIN_TOP_PAPERS:
        return holdout.scores_without_venue, holdout.is_top
    return holdout.scores[holdout.has_known_venue], is_top


def _fit_platt_scaling(scores: np.ndarray, is_top: np.ndarray) -> tuple[float, float]:
    """Return the slope and intercept. The slope is positive, so probability rises with percentile."""
    mean, deviation = scores.mean(), scores.std() + 1e-6
    inputs = np.column_stack([(scores - mean) / deviation, np.ones(len(scores))])

    def compute_loss(line: np.ndarray) -> tuple[float, np.ndarray]:
        logits = inputs @ line
        loss = np.logaddexp(0, logits).sum() - logits[is_top].sum() + line[0] ** 2 / 2
        return loss, (expit(logits) - is_top) @ inputs + [line[0], 0]

    slope, intercept = minimize(compute_loss, [1, -2], jac=True, bounds=[(0.01, None), (-10, 10)]).x
    return slope / deviation, intercept - slope * mean / deviation
