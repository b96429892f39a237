"""Fitting a linear model with one output for each Dewey notation."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
from scipy import sparse

from classifier.dewey.model import FIRST_DIVISION, FIRST_MAIN_CLASS, OUTPUT_COUNT, SECTION_COUNT
from classifier.dewey.training.bayes import TermCounts, compute_bayes_weights
from classifier.dewey.training.labels import DeweyRecord, mask_fields
from classifier.dewey.training.svm import fit_svm
from classifier.linear.features import Features
from classifier.linear.model import LinearModel
from classifier.linear.terms import BIGRAMS, CHAR_NGRAMS, PHRASE_PAIRS, SHAPE, UNIGRAMS, FeatureGroup, Texts
from classifier.linear.training import (
    build_features,
    build_matrix,
    pack_model,
    select_frequent_terms,
    tokenise_batches,
)
from classifier.text.tokens import ABSTRACT, KEYWORDS, TITLE

# Character n-grams match the parts of compound words, and cognates in related languages.
FEATURE_GROUPS = (
    FeatureGroup((TITLE,), UNIGRAMS | BIGRAMS, 0.45),
    FeatureGroup((KEYWORDS,), UNIGRAMS | BIGRAMS, 0.5, space=1),
    FeatureGroup((KEYWORDS,), PHRASE_PAIRS, 0.75, space=1),
    FeatureGroup((TITLE, ABSTRACT, KEYWORDS), UNIGRAMS, 1.0),
    FeatureGroup((TITLE, KEYWORDS), CHAR_NGRAMS, 0.8),
    FeatureGroup((TITLE, ABSTRACT, KEYWORDS), SHAPE, 0.2),
)
# These three bound a bundle's size and the time to score a paper.
_MAX_TERMS, _MAX_WEIGHTS, _MAX_WEIGHTS_PER_TERM = 340_000, 3_000_000, 96
_MIN_SVM_WEIGHT = 0.002
_SVM_COST = 0.17
_BAYES_SCALE, _BAYES_ENSEMBLE_SCALE = 0.07, 0.045  # bring naive Bayes scores to the scale of the SVM's
_AUGMENTATION_STEP = 4  # every fourth record is repeated without its keywords, which most papers lack
_SIZE_PENALTY = 0.04  # offsets the SVM's preference for large sections
_BLOCK_ROWS = 4096


def count_terms(records: Sequence[DeweyRecord], batches: Sequence[Texts] = ()) -> TermCounts:
    """Count the terms of `records`. `batches` are their texts, if already tokenised."""
    labels = np.array([record.sections[0] for record in records])
    texts = batches or tokenise_batches([record.paper for record in records])
    return TermCounts.from_texts(texts, FEATURE_GROUPS, labels)


def fit_bayes_model(term_counts: TermCounts) -> LinearModel:
    features, weights = _fit_bayes_weights(term_counts)
    prior = np.zeros(OUTPUT_COUNT)
    prior[:SECTION_COUNT] = 0.1 * np.log1p(term_counts.record_counts)
    return _prune_model(features, weights * _BAYES_SCALE, prior * _BAYES_SCALE)


def fit_svm_model(records: Sequence[DeweyRecord], with_bayes: bool) -> LinearModel:
    """Fit SVMs for sections, divisions and main classes. `with_bayes` adds the naive Bayes weights."""
    batches = list(tokenise_batches([record.paper for record in records]))
    term_counts = count_terms(records, batches)
    features, bayes_weights = _fit_bayes_weights(term_counts)
    copies = [
        DeweyRecord(mask_fields(paper, has_keywords=False), sections)
        for paper, sections in records[::_AUGMENTATION_STEP]
        if paper.keywords
    ]
    matrix = build_matrix(features, chain(batches, tokenise_batches([copy.paper for copy in copies])))
    del batches
    weights, bias = _fit_svm_weights(matrix, [*records, *copies])
    del matrix
    bias[:SECTION_COUNT] -= _SIZE_PENALTY * np.log1p(term_counts.record_counts)
    if with_bayes:
        weights += bayes_weights * _BAYES_ENSEMBLE_SCALE
    return _prune_model(features, weights, bias)


def _fit_svm_weights(
    matrix: sparse.csr_matrix, records: Sequence[DeweyRecord]
) -> tuple[sparse.csr_matrix, np.ndarray]:
    signs = np.full((len(records), OUTPUT_COUNT), -1, np.int8)
    for row, record in zip(signs, records, strict=True):
        for section in reversed(record.sections):  # a record's other sections are ignored, not negatives
            sign = section == record.sections[0]
            row[section] = row[FIRST_DIVISION + section // 10] = row[FIRST_MAIN_CLASS + section // 100] = sign
    outputs = np.flatnonzero(signs.max(axis=0) > 0)
    epochs = int(np.clip(100_000 // len(records), 3, 20))
    dense_weights, fitted_bias = fit_svm(matrix, np.ascontiguousarray(signs[:, outputs]), _SVM_COST, epochs)
    del signs
    blocks = (
        dense_weights[start : start + _BLOCK_ROWS] for start in range(0, len(dense_weights), _BLOCK_ROWS)
    )
    weights = sparse.vstack(
        [sparse.csr_matrix(block * (np.abs(block) > _MIN_SVM_WEIGHT)) for block in blocks], "csr"
    )
    bias = np.zeros(OUTPUT_COUNT)
    bias[outputs] = fitted_bias
    shape = matrix.shape[1], OUTPUT_COUNT
    return sparse.csr_matrix((weights.data, outputs[weights.indices], weights.indptr), shape), bias


def _fit_bayes_weights(term_counts: TermCounts) -> tuple[Features, sparse.csr_matrix]:
    """Select the vocabulary, and return it with its naive Bayes weights."""
    frequencies = np.asarray(term_counts.counts.sum(axis=1), np.int64).ravel()
    record_count = int(term_counts.record_counts.sum())
    # Among terms of equal frequency, prefer those concentrated in one section.
    order = np.argsort(-term_counts.counts.max(axis=1).toarray().ravel().astype(np.int64), kind="stable")
    min_frequency = 1 if record_count < 5000 else 2
    rows = order[select_frequent_terms(frequencies[order], min_frequency, _MAX_TERMS)]
    features = build_features(FEATURE_GROUPS, term_counts.keys[rows], frequencies[rows], record_count)
    return features, compute_bayes_weights(term_counts.counts[rows])


def _prune_model(features: Features, weights: sparse.csr_matrix, bias: np.ndarray) -> LinearModel:
    """Keep the weights with the largest effect on scores, within the limits for a term and for the model."""
    row_lengths = np.diff(weights.indptr)
    effects = np.abs(weights.data) * np.repeat(np.sqrt(features.idf), row_lengths)
    for row in np.flatnonzero(row_lengths > _MAX_WEIGHTS_PER_TERM):
        row_effects = effects[weights.indptr[row] : weights.indptr[row + 1]]
        row_effects[np.argpartition(-row_effects, _MAX_WEIGHTS_PER_TERM)[_MAX_WEIGHTS_PER_TERM:]] = 0
    threshold = np.partition(effects, -_MAX_WEIGHTS)[-_MAX_WEIGHTS] if len(effects) > _MAX_WEIGHTS else 0
    weights.data[effects <= threshold] = 0
    weights.eliminate_zeros()
    return pack_model(features, weights, bias)
