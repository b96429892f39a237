"""Evaluating a sentiment model on labelled sentences."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from classifier.sentiment.model import LABELS, SentimentModel
from classifier.sentiment.training.sentences import LabelledSentence, tokenise_sentences


def evaluate_model(model: SentimentModel, sentences: Sequence[LabelledSentence]) -> dict[str, Any]:
    """Return macro F1, accuracy and each label's F1: overall, and by source if there are several."""
    predictions = np.concatenate(
        [model.predict_polarities(*batch) for batch in tokenise_sentences(sentences)]
    )
    targets = np.array([sentence.polarity for sentence in sentences])
    sources = np.array([sentence.source for sentence in sentences])
    source_metrics = [
        {"source": name, **_compute_metrics(targets[sources == name], predictions[sources == name])}
        for name in np.unique(sources).tolist()
    ]
    return _compute_metrics(targets, predictions) | {
        "sources": source_metrics if len(source_metrics) > 1 else []
    }


def _compute_metrics(targets: np.ndarray, predictions: np.ndarray) -> dict[str, Any]:
    confusion = np.bincount(3 * (targets + 1) + predictions + 1, minlength=9).reshape(3, 3)
    totals = confusion.sum(axis=0) + confusion.sum(axis=1)
    f1 = {label: 2 * confusion[i, i] / totals[i] for i, label in enumerate(LABELS) if totals[i]}
    return {
        "sentences": len(targets),
        "macro_f1": round(float(np.mean(list(f1.values()))), 3),
        "accuracy": round(float(np.mean(targets == predictions)), 3),
        "f1": {label: round(float(f1[label]), 3) if label in f1 else None for label in LABELS},
    }
