"""Evaluation of a categories model against labelled papers."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from classifier.categories.model import CategoryModel
from classifier.categories.training.labels import get_categories
from classifier.linear.training import tokenise_batches
from schemas.paper import Paper

_MAX_CONFUSIONS = 10


class CategoryEvaluation(NamedTuple):
    metrics: dict[str, Any]
    scores: np.ndarray
    """The score of every category that was assigned."""
    is_listed: np.ndarray
    """Whether its paper lists that category."""


def evaluate_categories(model: CategoryModel, papers: Sequence[Paper]) -> CategoryEvaluation:
    """Measure what events would hold. A paper that gets no category counts as an error."""
    predicted: list[list[str]] = []
    scores = []
    for texts in tokenise_batches(papers):
        selection = model.select_categories(texts)
        ids = [model.taxonomy[index].id for index in selection.indexes.tolist()]
        predicted += [ids[start:end] for start, end in pairwise(selection.indptr.tolist())]
        scores.append(selection.scores)
    pairs = list(zip(predicted, map(get_categories, papers), strict=True))
    is_listed = np.array([name in expected for actual, expected in pairs for name in actual], bool)
    hit_count, listed_count = int(is_listed.sum()), sum(len(expected) for _, expected in pairs)
    confusions = Counter(
        (expected[0], actual[0]) for actual, expected in pairs if actual and actual[0] != expected[0]
    )
    shares = {
        "first_is_primary": sum(actual[:1] == expected[:1] for actual, expected in pairs) / len(pairs),
        "first_is_listed": sum(actual[0] in expected for actual, expected in pairs if actual) / len(pairs),
        "precision": hit_count / max(len(is_listed), 1),
        "recall": hit_count / listed_count,
        "micro_f1": 2 * hit_count / (len(is_listed) + listed_count),
        "no_category": predicted.count([]) / len(pairs),
    }
    metrics = {
        "papers": len(pairs),
        **{key: round(share, 4) for key, share in shares.items()},
        "confusions": [
            {"primary": primary, "predicted": first, "papers": count}
            for (primary, first), count in confusions.most_common(_MAX_CONFUSIONS)
        ],
    }
    return CategoryEvaluation(metrics, np.concatenate(scores), is_listed)
