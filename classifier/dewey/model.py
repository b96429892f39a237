"""Calibrated probabilities of the 1,000 Dewey sections, computed from a linear model's scores."""

from typing import NamedTuple

import numpy as np

from classifier.array_types import freeze_array
from classifier.bundles.bundle import Bundle
from classifier.jit import jit
from classifier.linear.model import LinearModel
from classifier.linear.terms import Texts
from classifier.text.tokens import ABSTRACT, KEYWORDS

# The linear model has one output for each section, then each division, then each main class.
SECTION_COUNT, DIVISION_COUNT = 1000, 100
FIRST_DIVISION, FIRST_MAIN_CLASS, OUTPUT_COUNT = 1000, 1100, 1110
NOTATIONS = [f"{number:0{digits}}" for digits in (3, 2, 1) for number in range(10**digits)]
"""The notation of each output."""

FIELD_SET_COUNT = 4
"""With or without an abstract, and with or without keywords. Each field set is calibrated separately."""

MIN_SCORE, MAX_SCORE = -4.0, 12.0  # the calibrated range of blended scores
_TABLE_STEPS_PER_UNIT = 1024
_DIVISION_WEIGHT, _MAIN_CLASS_WEIGHT = np.float32(0.25), np.float32(0.15)
_MIN_PROBABILITY = 1e-30  # zero is reserved for sections without training records


class DeweyCalibration(NamedTuple):
    """A section's log-odds are a piecewise linear function of its blended score, plus parent terms.

    Each array has one row for each field set. Field names are stored in bundles.
    """

    knots: np.ndarray
    heights: np.ndarray
    """The log-odds at each of `knots`."""
    shares: np.ndarray
    """The coefficients of the division's and the main class's score."""
    trust: np.ndarray
    """The sum of all probabilities. The remainder stands for sections that the model cannot predict."""


class _CalibrationTables(NamedTuple):
    """`DeweyCalibration` as the kernel reads it."""

    trained_sections: np.ndarray
    odds: np.ndarray
    parent_weights: np.ndarray
    total_probabilities: np.ndarray


class DeweyModel:
    def __init__(self, linear: LinearModel, record_counts: np.ndarray, calibration: DeweyCalibration) -> None:
        """`record_counts` is the number of training records in each section."""
        self.linear, self.record_counts, self.calibration = linear, record_counts, calibration
        steps = np.arange(MIN_SCORE, MAX_SCORE, 1 / _TABLE_STEPS_PER_UNIT)
        curves = zip(calibration.knots, calibration.heights, strict=True)
        self._tables = _CalibrationTables(
            np.flatnonzero(record_counts).astype(np.uint32),
            np.exp([np.interp(steps, knots, heights) for knots, heights in curves]),
            freeze_array(calibration.shares, np.float32),
            freeze_array(calibration.trust, np.float32),
        )

    @classmethod
    def load(cls, bundle: Bundle) -> DeweyModel:
        calibration = DeweyCalibration(*map(bundle.array, DeweyCalibration._fields))
        return cls(LinearModel.load(bundle), bundle.array("records"), calibration)

    def predict_probabilities(self, texts: Texts) -> np.ndarray:
        """Return a (text, section) matrix."""
        scores = blend_scores(self.linear.score_texts(texts))
        probabilities = np.zeros((len(scores), SECTION_COUNT), np.float32)
        _calibrate_scores(self._tables, scores, get_field_sets(texts), probabilities)
        return probabilities


def get_field_sets(texts: Texts) -> np.ndarray:
    """Return, for each text, 2 if it has an abstract plus 1 if it has keywords."""
    has_part = texts.ranges[:, 1:] > texts.ranges[:, :-1]
    return 2 * has_part[:, ABSTRACT] + has_part[:, KEYWORDS]


def sum_sections(by_section: np.ndarray, group_size: int) -> np.ndarray:
    """Sum the columns of `by_section` by division (`group_size` 10) or by main class (100)."""
    return by_section.reshape(len(by_section), SECTION_COUNT // group_size, group_size).sum(axis=2)


@jit
def blend_scores(scores: np.ndarray) -> np.ndarray:
    """Add to each section's score, in place, part of its parents' scores, which had more training records."""
    for text in range(len(scores)):
        for division in range(DIVISION_COUNT):
            inherited = _DIVISION_WEIGHT * scores[text, FIRST_DIVISION + division]
            inherited += _MAIN_CLASS_WEIGHT * scores[text, FIRST_MAIN_CLASS + division // 10]
            for digit in range(10):
                scores[text, np.uint64(division * 10 + digit)] += inherited
    return scores


@jit
def _calibrate_scores(
    tables: _CalibrationTables, scores: np.ndarray, field_sets: np.ndarray, probabilities: np.ndarray
) -> None:
    sections = tables.trained_sections
    parent_odds, section_odds = np.empty(DIVISION_COUNT), np.empty(len(sections))
    last_step = np.float32(tables.odds.shape[1] - 1)
    for text in range(len(scores)):
        field_set = np.uint64(field_sets[text])
        for division in range(DIVISION_COUNT):
            parent_odds[division] = np.exp(
                tables.parent_weights[field_set, 0] * scores[text, FIRST_DIVISION + division]
                + tables.parent_weights[field_set, 1] * scores[text, FIRST_MAIN_CLASS + division // 10]
            )
        total_odds = 0.0
        for index in range(len(sections)):
            step = (scores[text, sections[index]] - np.float32(MIN_SCORE)) * np.float32(_TABLE_STEPS_PER_UNIT)
            odds = tables.odds[field_set, np.uint32(min(max(step, np.float32(0)), last_step))]
            section_odds[index] = odds * parent_odds[np.uint64(sections[index]) // np.uint64(10)]
            total_odds += section_odds[index]
        scale = tables.total_probabilities[field_set] / total_odds
        for index in range(len(sections)):
            probabilities[text, sections[index]] = max(section_odds[index] * scale, _MIN_PROBABILITY)
