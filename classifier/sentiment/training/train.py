"""Training a sentiment model on labelled sentences, and writing its bundle."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from classifier.bundles.bundle import Bundle, DataSource
from classifier.bundles.write import write_bundle
from classifier.linear.terms import BIGRAMS, CHAR_NGRAMS, SHAPE, UNIGRAMS, FeatureGroup, Texts
from classifier.linear.training import build_matrix, fit_features, pack_model
from classifier.sentiment.lexicon import compute_lexicon_features
from classifier.sentiment.model import KIND, LABELS, SentimentModel
from classifier.sentiment.training.evaluate import evaluate_model
from classifier.sentiment.training.lexicon_model import LEXICON_PATH, build_lexicon_model
from classifier.sentiment.training.sentences import LabelledSentence, tokenise_sentences
from classifier.split import is_held_out
from schemas.errors import PaperwireError

_LEXICON_SOURCE = DataSource(LEXICON_PATH.name, licence="Apache-2.0", credit="Model-written for paperwire")
_FEATURE_GROUPS = [
    FeatureGroup((0,), kind, weight)
    for kind, weight in ((UNIGRAMS, 0.7), (BIGRAMS, 0.8), (CHAR_NGRAMS, 0.5), (SHAPE, 0.3))
]
_LEXICON_FEATURE_SCALE, _INVERSE_REGULARISATION = 0.2, 1.5
_MIN_SENTENCES_PER_LABEL = 10


def fit_model(sentences: Sequence[LabelledSentence]) -> SentimentModel:
    """Fit a logistic regression with balanced class weights to the text and lexicon features."""
    from sklearn.linear_model import LogisticRegression

    lexicon, batches = build_lexicon_model(), list(tokenise_sentences(sentences))
    texts = [Texts.from_spans(tokens, offsets[:-1], offsets[1:]) for tokens, offsets in batches]
    features = fit_features(texts, _FEATURE_GROUPS)
    lexicon_matrix = np.vstack(
        [compute_lexicon_features(*batch, lexicon.table, lexicon.kinds) for batch in batches]
    )
    term_matrix, labels = (
        build_matrix(features, texts),
        np.array([sentence.polarity for sentence in sentences]),
    )
    lexicon_scales = np.full(lexicon_matrix.shape[1], _LEXICON_FEATURE_SCALE)
    scales = np.concatenate([lexicon_scales, _compute_term_scales(term_matrix, labels)])
    learner = LogisticRegression(alpha=1 / _INVERSE_REGULARISATION, class_weight="balanced", max_iter=1000)
    learner.fit(sparse.hstack([lexicon_matrix, term_matrix], "csr") @ sparse.diags(scales), labels)

    # With two labels, `coef_` has one row, for the second. A label with no example is never predicted.
    columns = (learner.classes_ + 1)[-len(learner.coef_) :]
    weights, bias = np.zeros((learner.coef_.shape[1], 3), np.float32), np.full(3, -1e9, np.float32)
    bias[learner.classes_ + 1] = 0
    weights[:, columns], bias[columns] = (learner.coef_ * scales).T, learner.intercept_
    lexicon_weights, term_weights = np.split(weights, [lexicon_matrix.shape[1]])
    text_model = pack_model(features, term_weights, np.zeros(3))
    return SentimentModel(lexicon.table, lexicon.kinds, lexicon_weights, bias, text_model)


def _compute_term_scales(term_matrix: sparse.csr_matrix, labels: np.ndarray) -> np.ndarray:
    """Scale terms by the range of their log frequency across labels: predictive ones shrink less."""
    counts = np.vstack([term_matrix[labels == label].getnnz(axis=0) + 1 for label in np.unique(labels)])
    ranges = np.ptp(np.log(counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)), axis=0) + 1e-6
    return np.sqrt(ranges * len(ranges) / ranges.sum())


def train_sentiment(
    sentences: Sequence[LabelledSentence], output_directory: Path, sources: Sequence[DataSource]
) -> Bundle:
    """Evaluate on a held-out fifth of the documents, then fit to all sentences and write the bundle."""
    counts = Counter(LABELS[sentence.polarity + 1] for sentence in sentences)
    if sum(count >= _MIN_SENTENCES_PER_LABEL for count in counts.values()) < 2:
        summary = ", ".join(f"{counts[label]} {label}" for label in LABELS)
        raise PaperwireError(
            f"Training needs {_MIN_SENTENCES_PER_LABEL} sentences each of at least 2 labels; "
            f"there are {summary}."
        )
    test_set = [sentence for sentence in sentences if is_held_out(sentence.document)]
    training_set = [sentence for sentence in sentences if not is_held_out(sentence.document)]
    quality = {}
    if test_set and len({sentence.polarity for sentence in training_set}) > 1:
        quality["trained"] = evaluate_model(fit_model(training_set), test_set)
        quality["default"] = evaluate_model(build_lexicon_model(), test_set)
    return write_model(fit_model(sentences), output_directory, "trained", sources, quality)


def write_model(
    model: SentimentModel,
    output_directory: Path,
    name: str,
    sources: Sequence[DataSource],
    quality: dict[str, Any],
) -> Bundle:
    arrays, strings = model.to_arrays()
    return write_bundle(
        output_directory,
        kind=KIND,
        name=name,
        arrays=arrays,
        strings=strings,
        sources=[_LEXICON_SOURCE, *sources],
        quality=quality,
    )
