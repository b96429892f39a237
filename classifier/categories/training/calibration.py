"""Fitting `CategoryThresholds` on papers that the model was not trained on."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from classifier.categories.model import CategoryThresholds

_MIN_FITTED_LOGIT = -4.0  # lower logits never reach an event, and would outnumber those that do
_PRIOR_WEIGHT = 10.0  # pulls a small sample's calibration towards the identity
_CANDIDATE_SCORES = np.arange(20, 55, 5) / 100
_MAX_REJECTED_SHARE = 0.001  # of in-domain papers, for the off-domain threshold
_MIN_OFF_DOMAIN_LOGIT = -1.0


def fit_thresholds(logits: np.ndarray, is_listed: np.ndarray) -> CategoryThresholds:
    """`logits` has a column for each output, and `is_listed` one for each category."""
    category_count = is_listed.shape[1]
    listed_logits = logits[:, category_count:-1].astype(np.float64)
    is_fitted = listed_logits > _MIN_FITTED_LOGIT
    slope, intercept = _fit_platt_scaling(listed_logits[is_fitted], is_listed[is_fitted])
    scores = expit(slope * listed_logits + intercept)
    scores[np.arange(len(scores)), logits[:, :category_count].argmax(axis=1)] = 1  # always assigned

    def compute_f1(min_score: float) -> float:
        is_assigned = scores >= min_score
        return float(2 * (is_assigned & is_listed).sum() / (is_assigned.sum() + is_listed.sum()))

    return CategoryThresholds(
        slope=round(slope, 4),
        intercept=round(intercept, 4),
        min_score=float(max(_CANDIDATE_SCORES[::-1], key=compute_f1)),
        max_off_domain_logit=round(
            max(float(np.quantile(logits[:, -1], 1 - _MAX_REJECTED_SHARE)), _MIN_OFF_DOMAIN_LOGIT), 4
        ),
    )


def _fit_platt_scaling(logits: np.ndarray, targets: np.ndarray) -> tuple[float, float]:
    inputs, identity = np.column_stack([logits, np.ones(len(logits))]), np.array([1.0, 0.0])

    def compute_loss(line: np.ndarray) -> tuple[float, np.ndarray]:
        calibrated, deviation = inputs @ line, line - identity
        loss = np.logaddexp(0, calibrated).sum() - calibrated[targets].sum()
        gradient = (expit(calibrated) - targets) @ inputs
        return loss + _PRIOR_WEIGHT * deviation @ deviation / 2, gradient + _PRIOR_WEIGHT * deviation

    slope, intercept = minimize(compute_loss, identity, jac=True, bounds=[(0.05, None), (None, None)]).x
    return float(slope), float(intercept)
