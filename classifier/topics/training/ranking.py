"""Fitting the ranker and its cut-offs to the subjects of indexed records."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from classifier.text import tokens as tk
from classifier.text.hash_table import find_rows, make_table
from classifier.topics.label_overlap import LabelWords
from classifier.topics.ranker import Trees
from classifier.topics.training.builder import ModelBuilder
from classifier.topics.training.fitting import TreeSettings, fit_trees, predict_probabilities
from classifier.topics.training.usage import CandidateRows
from classifier.topics.training.words import WordCounts

FALLBACK_COUNT = 5
"""A paper gets up to this many topics below the cut-off, if they reach the lower fallback score."""
_RETAINED_RECALL = 0.995
_MIN_FALLBACK_SCORE = 0.005
_MAX_UNSAMPLED_ROWS = 150_000
_EASY_NEGATIVE_RANK = 8
_EASY_NEGATIVE_RATE = 0.2
_LARGE_SET_PAPERS = 5000
_SMALL_SET_TREES = TreeSettings(tree_count=150, learning_rate=0.06)
# With enough examples, monotonic constraints only cost recall: a later tree cannot undo an overshoot.
_LARGE_SET_TREES = TreeSettings(tree_count=300, learning_rate=0.1, monotonic_features=())


class RankerExamples(NamedTuple):
    rows: CandidateRows
    is_subject: np.ndarray
    subject_counts: np.ndarray
    """For each paper, the number of its subjects, including those that are not candidates."""


def set_label_words(builder: ModelBuilder, word_counts: WordCounts) -> None:
    """Store `LabelWords`, weighting each word by its rarity in the corpus."""
    tokens = builder.lemmatise(
        tk.tokenise_fields([label.partition(" (")[0] for label in builder.strings["labels"]])
    )
    table = make_table(np.unique(tokens.stems))
    counts = np.array([word_counts.counts[word] for word in tokens.hashes.tolist()], np.float64)
    weights = np.maximum(np.log(word_counts.counts.total() / 100 / (counts + 1)), 0.1)
    label_indices = np.repeat(np.arange(len(tokens.field_offsets) - 1), np.diff(tokens.field_offsets))
    weights = (weights / np.bincount(label_indices, weights)[label_indices]).astype(np.float32)
    label_words = LabelWords(table, tokens.field_offsets, find_rows(table, tokens.stems), weights)
    builder.set_arrays(**label_words._asdict())
    builder.parameters["has_label_words"] = True


def set_subject_features(
    builder: ModelBuilder, examples: RankerExamples, targets: sparse.csr_matrix, folds: np.ndarray
) -> None:
    """Store `log_subject_count` and `assignment_rate`, and give the examples their out-of-fold values.

    `targets` and `folds` cover all indexed papers; the examples are those whose fold is not negative.
    """
    rows, fold_count = examples.rows, folds.max() + 1
    subject_counts = np.asarray(targets.sum(axis=0)).ravel()
    fold_counts = np.array(
        [np.asarray(targets[folds == fold].sum(axis=0)).ravel() for fold in range(fold_count)]
    )
    cells = folds[folds >= 0][rows.papers], rows.concepts
    rows.features["log_subject_count"] = np.log1p(subject_counts - fold_counts)[cells]

    cells, is_named = (rows.papers % 5, rows.concepts), rows.features["mentions"] > 0
    named, assigned = np.zeros((2, 5, len(subject_counts)))
    np.add.at(named, cells, is_named)
    np.add.at(assigned, cells, is_named & examples.is_subject)
    prior = 2 * assigned.sum() / max(named.sum(), 1)  # two papers' worth of the mean rate
    rates = (assigned.sum(0) - assigned + prior) / (named.sum(0) - named + 2)
    rows.features["assignment_rate"] = rates[cells]
    builder.set_concept_features(
        {
            "log_subject_count": np.log1p(subject_counts),
            "assignment_rate": (assigned.sum(0) + prior) / (named.sum(0) + 2),
        }
    )


def fit_ranker(examples: RankerExamples, is_training_row: np.ndarray) -> Trees:
    """Fit trees on the selected rows. In a large set, unlikely negatives are sampled and weighted up."""
    features, weights = examples.rows.features, is_training_row.astype(np.float32)
    if is_training_row.sum() > _MAX_UNSAMPLED_ROWS:
        is_easy = ~examples.is_subject & (features["heading_mentions"] == 0)
        is_easy &= features["association_rank"] <= features["association_rank"].max() - _EASY_NEGATIVE_RANK
        is_sampled = np.random.default_rng(0).random(len(weights)) < _EASY_NEGATIVE_RATE
        weights[is_easy] *= is_sampled[is_easy] / _EASY_NEGATIVE_RATE
    settings = _LARGE_SET_TREES if len(examples.subject_counts) >= _LARGE_SET_PAPERS else _SMALL_SET_TREES
    rows = np.flatnonzero(weights)
    return fit_trees(examples.rows.feature_matrix[rows], examples.is_subject[rows], weights[rows], settings)


def cross_validate_ranker(examples: RankerExamples, paper_folds: np.ndarray) -> np.ndarray:
    """Return each row's probability by trees that did not see its paper, or NaN if its fold is negative."""
    probabilities, row_folds = np.full(len(examples.is_subject), np.nan), paper_folds[examples.rows.papers]
    for fold in range(paper_folds.max() + 1):
        trees, is_held_out = fit_ranker(examples, row_folds != fold), row_folds == fold
        probabilities[is_held_out] = predict_probabilities(trees, examples.rows.feature_matrix[is_held_out])
    return probabilities


def choose_cut_offs(examples: RankerExamples, probabilities: np.ndarray) -> dict[str, float]:
    """Return the selection parameters for the rows that have a probability.

    `min_score` maximises F1. `fallback_score` is the highest that retains 99.5% of recall at 5.
    """
    rows = np.flatnonzero(~np.isnan(probabilities))
    rows = rows[np.argsort(-probabilities[rows], kind="stable")]
    papers, is_subject = examples.rows.papers[rows], examples.is_subject[rows]
    subject_count = examples.subject_counts[np.unique(papers)].sum()
    f1 = np.cumsum(is_subject) / (np.arange(1, len(rows) + 1) + subject_count)
    # Midway to the next lower score, which matters where the scores separate the classes widely.
    lower_scores = probabilities[rows][probabilities[rows] < probabilities[rows[f1.argmax()]]]
    min_score = (probabilities[rows[f1.argmax()]] + lower_scores.max(initial=0)) / 2

    by_paper, ranks = np.argsort(papers, kind="stable"), np.empty(len(rows), np.int64)
    ranks[by_paper] = np.arange(len(rows)) - np.searchsorted(papers[by_paper], papers[by_paper])
    recalls = np.cumsum(is_subject * (ranks < FALLBACK_COUNT) / examples.subject_counts[papers])
    fallback_score = probabilities[rows[np.searchsorted(recalls, _RETAINED_RECALL * recalls[-1])]]
    return {
        "min_score": round(float(min_score), 4),
        "fallback_score": round(float(min(max(fallback_score, _MIN_FALLBACK_SCORE), min_score)), 4),
        "fallback_count": FALLBACK_COUNT,
    }
