"""Selection of a paper's categories from the logits of an associative model.

For n categories the model has 2n + 1 outputs: n for "is the primary category", n for "is listed", and one
for "is outside every category's field".
"""

from typing import NamedTuple

import numpy as np

from classifier.bundles.bundle import Bundle
from classifier.categories.language import detect_english
from classifier.categories.taxonomy import CategoryEntry, load_taxonomy
from classifier.jit import jit_inline, jit_kernel
from classifier.linear.associative.model import AssociativeModel
from classifier.linear.terms import Texts

MAX_CATEGORIES = 5
"""The most that a paper gets."""


class CategoryThresholds(NamedTuple):
    """A category's score is `sigmoid(slope * logit + intercept)`. Field names are stored in manifests."""

    slope: float = 1.0
    intercept: float = 0.0
    min_score: float = 0.3
    """The minimum score of every category but the first."""
    min_first_score: float = 0.1
    max_off_domain_logit: float = 0.0


class CategorySelection(NamedTuple):
    """Text `t` has the categories `indexes[indptr[t] : indptr[t + 1]]`, best first."""

    indexes: np.ndarray
    scores: np.ndarray
    indptr: np.ndarray


class CategoryModel(NamedTuple):
    associative: AssociativeModel
    taxonomy: list[CategoryEntry]
    thresholds: CategoryThresholds
    is_english_only: bool

    @classmethod
    def load(cls, bundle: Bundle) -> CategoryModel:
        thresholds = CategoryThresholds(**bundle.parameters["thresholds"])
        return cls(
            AssociativeModel.load(bundle),
            load_taxonomy(bundle),
            thresholds,
            bundle.parameters["english_only"],
        )

    def select_categories(self, texts: Texts) -> CategorySelection:
        encoded = self.associative.encode_texts(texts)
        is_eligible = encoded.vectors.indptr[1:] > encoded.vectors.indptr[:-1]  # has a known term
        if self.is_english_only:
            is_eligible &= detect_english(self.associative.features, texts)
        capacity = len(is_eligible) * MAX_CATEGORIES
        indexes, scores = np.empty(capacity, np.int32), np.empty(capacity)
        indptr = np.zeros(len(is_eligible) + 1, np.int32)
        logits = self.associative.score_outputs(encoded)
        _select_categories(logits, is_eligible, self.thresholds, CategorySelection(indexes, scores, indptr))
        return CategorySelection(indexes[: indptr[-1]], scores[: indptr[-1]], indptr)


@jit_inline
def _compute_score(thresholds: CategoryThresholds, logit: float) -> float:
    return 1 / (1 + np.exp(-thresholds.slope * logit - thresholds.intercept))


@jit_inline
def _add_secondary_categories(
    listed_logits: np.ndarray, thresholds: CategoryThresholds, indexes: np.ndarray, scores: np.ndarray
) -> int:
    """Fill `indexes[1:]` and `scores[1:]` in descending order of score, and return the category count."""
    min_logit = (
        np.log(thresholds.min_score / (1 - thresholds.min_score)) - thresholds.intercept
    ) / thresholds.slope
    count = 1
    for category in range(len(listed_logits)):
        if listed_logits[category] < min_logit or category == indexes[0]:
            continue
        score, rank = _compute_score(thresholds, listed_logits[category]), count
        while rank > 1 and score > scores[rank - 1]:
            if rank < MAX_CATEGORIES:
                indexes[rank], scores[rank] = indexes[rank - 1], scores[rank - 1]
            rank -= 1
        if rank < MAX_CATEGORIES:
            indexes[rank], scores[rank] = category, score
        count = min(count + 1, MAX_CATEGORIES)
    return count


@jit_inline
def _pool_scores(scores: np.ndarray) -> None:
    """Make `scores` non-increasing by averaging the first with those that exceed it, and round them."""
    total, pooled_count = scores[0], 1
    while pooled_count < len(scores) and scores[pooled_count] > total / pooled_count:
        total += scores[pooled_count]
        pooled_count += 1
    for rank in range(len(scores)):
        scores[rank] = np.rint(1000 * (total / pooled_count if rank < pooled_count else scores[rank])) / 1000


@jit_kernel
def _select_categories(
    logits: np.ndarray, is_eligible: np.ndarray, thresholds: CategoryThresholds, selection: CategorySelection
) -> None:
    category_count = logits.shape[1] // 2
    for text in range(len(logits)):
        start = selection.indptr[text + 1] = selection.indptr[text]
        if not is_eligible[text] or logits[text, 2 * category_count] > thresholds.max_off_domain_logit:
            continue
        primary, primary_logit = 0, logits[text, 0]
        for category in range(1, category_count):
            if logits[text, category] > primary_logit:
                primary, primary_logit = category, logits[text, category]
        listed_logits = logits[text, category_count : 2 * category_count]
        indexes, scores = selection.indexes[start:], selection.scores[start:]
        indexes[0], scores[0] = primary, _compute_score(thresholds, listed_logits[primary])
        count = _add_secondary_categories(listed_logits, thresholds, indexes, scores)
        _pool_scores(scores[:count])
        if scores[0] >= thresholds.min_first_score:
            selection.indptr[text + 1] += count
