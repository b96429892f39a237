"""Evaluation of a Dewey model against labelled records."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from classifier.dewey.model import NOTATIONS, SECTION_COUNT, DeweyModel, sum_sections
from classifier.dewey.selection import DeweySelection, select_classes
from classifier.dewey.training.labels import DeweyRecord, mask_fields
from classifier.linear.training import tokenise_batches
from schemas.paper import Paper

GROUP_SIZES = {"3": 1, "2": 10, "1": 100}
"""For a notation's number of digits, the number of sections that it covers."""

_MAX_CONFUSIONS = 10


class LevelPredictions(NamedTuple):
    """For each record, the most probable notation with a given number of digits."""

    numbers: np.ndarray
    probabilities: np.ndarray
    is_correct: np.ndarray
    """Whether the notation covers any of the record's sections."""


class DeweyEvaluation(NamedTuple):
    metrics: dict[str, Any]
    """Accuracy is against a record's label. A `class` is correct if it covers any of its sections."""
    labels: np.ndarray
    levels: dict[str, LevelPredictions]
    training_counts: np.ndarray
    """For each record, the number of training records with its label."""


def evaluate_dewey(model: DeweyModel, records: Sequence[DeweyRecord]) -> DeweyEvaluation:
    labels = np.array([record.sections[0] for record in records])
    selection, best_by_level = _predict_papers(model, [record.paper for record in records])
    without_keywords, _ = _predict_papers(
        model, [mask_fields(paper, has_keywords=False) for paper, _ in records]
    )
    levels, accuracy, baseline = {}, {}, {}
    for (digits, size), (numbers, probabilities) in zip(GROUP_SIZES.items(), best_by_level, strict=True):
        is_correct = [
            any(section // size == number for section in record.sections)
            for number, record in zip(numbers, records, strict=True)
        ]
        levels[digits] = LevelPredictions(numbers, probabilities, np.array(is_correct))
        accuracy[digits] = _compute_mean(numbers == labels // size)
        baseline[digits] = _compute_mean(
            sum_sections(model.record_counts[None], size).argmax() == labels // size
        )
    predicted = selection.candidates[:, 0]
    metrics = {
        "records": len(labels),
        "accuracy": accuracy,
        "commonest_class": baseline,
        "keywords_hidden": _compute_mean(without_keywords.candidates[:, 0] == labels),
        "top_3": _compute_mean((selection.candidates == labels[:, None]).any(axis=1)),
        "macro_f1": _compute_macro_f1(labels, predicted),
        "class": _measure_classes(selection.classes, records),
        "confusions": _list_confusions(labels, predicted),
    }
    return DeweyEvaluation(metrics, labels, levels, model.record_counts[labels])


def _predict_papers(
    model: DeweyModel, papers: Sequence[Paper]
) -> tuple[DeweySelection, list[tuple[np.ndarray, np.ndarray]]]:
    """Return what events would hold, and each level's most probable numbers with their probabilities."""
    selections, numbers, maxima = [], [], []
    for texts in tokenise_batches(papers):
        probabilities = model.predict_probabilities(texts)
        levels = [sum_sections(probabilities, size) for size in GROUP_SIZES.values()]
        selections.append(select_classes(probabilities))
        numbers.append([level.argmax(axis=1) for level in levels])
        maxima.append([level.max(axis=1) for level in levels])
    selection = DeweySelection(*map(np.concatenate, zip(*selections, strict=True)))
    return selection, list(zip(np.hstack(numbers), np.hstack(maxima), strict=True))


def _measure_classes(classes: np.ndarray, records: Sequence[DeweyRecord]) -> dict[str, float | None]:
    pairs = [(NOTATIONS[index], record) for index, record in zip(classes, records, strict=True) if index >= 0]
    matches = [
        [NOTATIONS[section].startswith(notation) for section in record.sections] for notation, record in pairs
    ]
    return {
        "given": round(len(pairs) / len(records), 4),
        "right": _compute_mean([any(row) for row in matches]),
        "right_by_label": _compute_mean([row[0] for row in matches]),
        "two_digits_or_more": _compute_mean([len(notation) >= 2 for notation, _ in pairs]),
        "three_digits": _compute_mean([len(notation) == 3 for notation, _ in pairs]),
    }


def _compute_macro_f1(labels: np.ndarray, predicted: np.ndarray) -> float | None:
    hit_counts = np.bincount(labels[predicted == labels], minlength=SECTION_COUNT)
    totals = np.bincount(labels, minlength=SECTION_COUNT) + np.bincount(predicted, minlength=SECTION_COUNT)
    return _compute_mean(2 * hit_counts[totals > 0] / totals[totals > 0])


def _list_confusions(labels: np.ndarray, predicted: np.ndarray) -> list[dict[str, object]]:
    is_wrong = predicted != labels
    counts = Counter(zip(labels[is_wrong].tolist(), predicted[is_wrong].tolist(), strict=True))
    return [
        {"label": NOTATIONS[label], "taken_for": NOTATIONS[prediction], "records": count}
        for (label, prediction), count in counts.most_common(_MAX_CONFUSIONS)
    ]


def _compute_mean(values: Any) -> float | None:
    return round(float(np.mean(values)), 4) if len(values) else None
