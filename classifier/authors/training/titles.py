"""The text model, which predicts a paper's field from its leading tokens."""

import warnings
from collections.abc import Sequence

import numpy as np
from scipy import sparse, special
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC

from classifier.authors.model import AuthorModel, AuthorSignals, select_leading_tokens
from classifier.authors.training.corpus import AuthorCorpus, AuthorDataError
from classifier.linear.model import LinearModel
from classifier.linear.terms import BIGRAMS, UNIGRAMS, FeatureGroup, Texts
from classifier.linear.training import build_matrix, fit_features, pack_model, tokenise_batches
from schemas.paper import Paper

_FEATURE_GROUPS = [FeatureGroup((0,), UNIGRAMS | BIGRAMS)]
_FOLD_COUNT = 3
_MARGIN_SCALE = 4  # converts SVM margins to approximate log-odds
_MIN_WEIGHT = 0.02  # weights of smaller magnitude are pruned


def compute_signals(model: AuthorModel, papers: Sequence[Paper]) -> AuthorSignals:
    """Return the signals of any number of papers, tokenising them in batches."""
    text_scores = np.concatenate([model.text.score_texts(texts) for texts in _tokenise_leading_text(papers)])
    return model.build_signals(papers, text_scores)


def _tokenise_leading_text(papers: Sequence[Paper]) -> list[Texts]:
    return [select_leading_tokens(texts.tokens) for texts in tokenise_batches(papers)]


def fit_title_model(corpus: AuthorCorpus) -> tuple[LinearModel, np.ndarray]:
    """Return the mean of the folds' models, and each paper's out-of-fold field probabilities."""
    texts = _tokenise_leading_text(corpus.papers)
    features = fit_features(texts, _FEATURE_GROUPS, max_terms=300_000)
    if not len(features.idf):
        raise AuthorDataError("No two papers share a word. Check that titles are read: --field title=COLUMN.")
    matrix, field_count = build_matrix(features, texts), len(corpus.fields)
    weights = np.zeros((matrix.shape[1] + 1, field_count), np.float32)
    margins = np.zeros((len(corpus.papers), field_count), np.float32)
    folds = np.random.default_rng(0).integers(_FOLD_COUNT, size=len(corpus.papers))
    for fold in range(_FOLD_COUNT):
        is_training = (folds != fold) & (corpus.labels >= 0)
        fold_weights = _fit_weights(matrix[is_training], corpus.labels[is_training], field_count)
        margins[folds == fold] = matrix[folds == fold] @ fold_weights[:-1] + fold_weights[-1]
        weights += fold_weights / _FOLD_COUNT
    pruned_weights = np.where(np.abs(weights[:-1]) >= _MIN_WEIGHT, weights[:-1], 0)
    return pack_model(features, pruned_weights, weights[-1]), special.softmax(_MARGIN_SCALE * margins, axis=1)


def _fit_weights(matrix: sparse.csr_matrix, labels: np.ndarray, field_count: int) -> np.ndarray:
    """Return a column of weights per field, with the bias last. A field with no paper gets a low bias."""
    weights = np.zeros((matrix.shape[1] + 1, field_count), np.float32)
    weights[-1] = -1.5
    if len(np.unique(labels)) > 1:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            svm = LinearSVC(C=0.3, dual=True, tol=0.1, max_iter=20, random_state=0).fit(matrix, labels)
        coefficients = np.vstack([svm.coef_.T, svm.intercept_])
        weights[:, svm.classes_] = (
            coefficients if len(svm.classes_) > 2 else np.hstack([-coefficients, coefficients])
        )
    return weights
