"""Selection of an event's Dewey class and candidates from section probabilities."""

from typing import NamedTuple

import numpy as np

from classifier.dewey.model import DIVISION_COUNT, FIRST_DIVISION, FIRST_MAIN_CLASS
from classifier.jit import jit_inline, jit_kernel

MIN_CLASS_PROBABILITY = 0.7
CANDIDATE_COUNT = 3


class DeweySelection(NamedTuple):
    """`classes` and `candidates` hold indexes into `NOTATIONS`, or -1. Each array has one row a text."""

    classes: np.ndarray
    candidates: np.ndarray
    scores: np.ndarray


def select_classes(probabilities: np.ndarray) -> DeweySelection:
    """Select the deepest notation that reaches `MIN_CLASS_PROBABILITY`, and the most probable sections."""
    shape = len(probabilities), CANDIDATE_COUNT
    selection = DeweySelection(np.empty(shape[0], np.int64), np.full(shape, -1, np.int64), np.zeros(shape))
    _select_classes(probabilities, selection)
    return selection


@jit_inline
def _insert_candidate(selection: DeweySelection, text: int, section: int, probability: float) -> None:
    candidates, scores = selection.candidates, selection.scores
    rank = CANDIDATE_COUNT - 1
    if probability <= scores[text, rank]:
        return
    while rank and probability > scores[text, rank - 1]:
        candidates[text, rank], scores[text, rank] = candidates[text, rank - 1], scores[text, rank - 1]
        rank -= 1
    candidates[text, rank], scores[text, rank] = section, probability


@jit_inline
def _round_scores(candidates: np.ndarray, scores: np.ndarray) -> None:
    """Round `scores` to three decimals, and order candidates with equal scores by notation."""
    for index in range(CANDIDATE_COUNT):
        scores[index] = np.floor(scores[index] * 1000 + 0.5) / 1000
        rank = index
        while rank and scores[rank] == scores[rank - 1] and 0 <= candidates[rank] < candidates[rank - 1]:
            candidates[rank], candidates[rank - 1] = candidates[rank - 1], candidates[rank]
            rank -= 1


@jit_kernel
def _select_classes(probabilities: np.ndarray, selection: DeweySelection) -> None:
    for text in range(len(probabilities)):
        parent, main_class_probability = -1, 0.0
        for division in range(DIVISION_COUNT):
            division_probability = np.float32(0)
            for digit in range(10):
                division_probability += probabilities[text, np.uint64(division * 10 + digit)]
            if division_probability > selection.scores[text, CANDIDATE_COUNT - 1]:
                for section in range(division * 10, division * 10 + 10):
                    _insert_candidate(selection, text, section, probabilities[text, section])
            if division % 10 == 0:
                main_class_probability = 0.0
            main_class_probability += float(division_probability)
            if division_probability >= MIN_CLASS_PROBABILITY:
                parent = FIRST_DIVISION + division
            elif main_class_probability >= MIN_CLASS_PROBABILITY and parent < 0:
                parent = FIRST_MAIN_CLASS + division // 10
        _round_scores(selection.candidates[text], selection.scores[text])
        is_section_probable = selection.scores[text, 0] >= MIN_CLASS_PROBABILITY
        selection.classes[text] = selection.candidates[text, 0] if is_section_probable else parent
