"""Where cso-classifier 2.1 cuts its list of semantic scores."""

from collections.abc import Sequence
from itertools import pairwise

_MIN_COUNT = 5


def count_before_knee(scores: Sequence[int]) -> int:
    """Return how many of the descending `scores` to keep: those before the knee, but at least five."""
    if len(scores) <= _MIN_COUNT:
        return len(scores)
    knee = _find_knee(scores)
    if knee > _MIN_COUNT:
        return knee
    return scores.count(scores[0]) if scores[0] == scores[_MIN_COUNT - 1] else _MIN_COUNT


def _find_peaks(curve: Sequence[float]) -> list[int]:
    return [i for i in range(1, len(curve) - 1) if curve[i - 1] < curve[i] > curve[i + 1]]


def _find_knee(scores: Sequence[int]) -> int:
    """Run Kneedle on a curve that is assumed concave, and return the last peak that passes its threshold."""
    last, score_range = len(scores) - 1, scores[0] - scores[-1]
    if not score_range:
        return 0
    curve = [(score - scores[-1]) / score_range + i / last for i, score in enumerate(scores)]
    if not (peaks := _find_peaks(curve)):
        curve = [1 - height for height in curve]
        peaks = _find_peaks(curve)
    for peak, next_peak in reversed(list(pairwise([*peaks, last + 1]))):
        threshold = curve[peak] - 1 / last
        for i in range(peak + 1, next_peak):
            if i < last and curve[i - 1] > curve[i] < curve[i + 1]:
                threshold = 0
            if curve[i] < threshold or threshold < 0:
                return peak + 1
    return 0
