"""Classifiers from author features to fields."""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import optimize, special
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.multiclass import OneVsOneClassifier
from sklearn.svm import LinearSVC

from classifier.authors.training.features import AuthorFeatures, compute_shares

_MAX_PAIRS = 600_000  # (author, field) pairs in memory at a time
# The L2 penalty on field-to-field weights, which otherwise overfit venues that enter or leave the data.
_TRANSITION_PENALTY = 300

SVM_FACTORIES: dict[str, Callable[[], Any]] = {
    "one-vs-rest": lambda: LinearSVC(C=0.05, dual=True, tol=0.1, max_iter=100, random_state=0),
    "one-vs-one": lambda: OneVsOneClassifier(SVM_FACTORIES["one-vs-rest"]()),
    "Crammer-Singer": lambda: SVM_FACTORIES["one-vs-rest"]().set_params(multi_class="crammer_singer"),
}


class LabelledAuthors(NamedTuple):
    authors: np.ndarray
    """Rows of the corpus."""
    targets: np.ndarray
    """The field of each."""

    def draw_sample(self, field_count: int) -> LabelledAuthors:
        """Return a seeded random sample that makes at most `_MAX_PAIRS` (author, field) pairs."""
        indices = np.random.default_rng(0).permutation(len(self.authors))[: _MAX_PAIRS // field_count]
        return LabelledAuthors(self.authors[indices], self.targets[indices])


class ConditionalLogit:
    """Multinomial logistic regression with one weight per feature, shared by all fields.

    Sharing lets it score a field that has few examples or none. Field-to-field weights model transitions.
    """

    def __init__(self, tensor: np.ndarray, one_hot_targets: np.ndarray) -> None:
        _, field_count, feature_count = tensor.shape
        penalties = np.repeat([1, _TRANSITION_PENALTY], [feature_count, field_count * field_count])
        means = tensor.mean(axis=2)

        def compute_loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
            self.weights = weights.astype(np.float32)
            log_probabilities = special.log_softmax(self._compute_logits(tensor, means), axis=1)
            errors = np.exp(log_probabilities) - one_hot_targets
            gradient = np.concatenate([np.tensordot(errors, tensor, 2), (means.T @ errors).ravel()])
            cross_entropy = -(log_probabilities * one_hot_targets).sum(dtype=np.float64)
            return cross_entropy + penalties @ weights**2 / 2, gradient + penalties * weights

        initial_weights = np.zeros(len(penalties))
        result = optimize.minimize(
            compute_loss, initial_weights, jac=True, method="L-BFGS-B", options={"maxiter": 200}
        )
        self.weights = result.x.astype(np.float32)

    def predict_probabilities(self, tensor: np.ndarray) -> np.ndarray:
        return special.softmax(self._compute_logits(tensor, tensor.mean(axis=2)), axis=1)

    def _compute_logits(self, tensor: np.ndarray, means: np.ndarray) -> np.ndarray:
        _, field_count, feature_count = tensor.shape
        transitions = self.weights[feature_count:].reshape(field_count, -1)
        return np.tensordot(tensor, self.weights[:feature_count], 1) + means @ transitions


class Ensemble:
    """The mean of a `ConditionalLogit` and of boosted trees that score each (author, field) pair."""

    def __init__(self, features: AuthorFeatures, examples: LabelledAuthors) -> None:
        authors, targets = examples.draw_sample(len(features.corpus.fields))
        tensor, one_hot_targets = features.build_tensor(authors), features.corpus.encode_one_hot(targets)
        self.trees = HistGradientBoostingClassifier(
            max_iter=80,
            learning_rate=0.12,
            max_leaf_nodes=15,
            l2_regularization=10,
            min_samples_leaf=min(100, len(authors) // 4),
            early_stopping=False,
            random_state=0,
        ).fit(_build_pair_matrix(tensor), one_hot_targets.ravel())
        self.linear = ConditionalLogit(tensor, one_hot_targets)

    def predict_probabilities(self, features: AuthorFeatures, authors: np.ndarray) -> np.ndarray:
        blocks, field_count = [], len(features.corpus.fields)
        for batch in np.array_split(authors, len(authors) * field_count // _MAX_PAIRS + 1):
            tensor = features.build_tensor(batch)
            tree_scores = self.trees.predict_proba(_build_pair_matrix(tensor))[:, 1].reshape(-1, field_count)
            blocks.append((compute_shares(tree_scores) + self.linear.predict_probabilities(tensor)) / 2)
        return np.concatenate(blocks)


def fit_svm(svm: Any, inputs: np.ndarray, targets: np.ndarray) -> Any:
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return svm.fit(inputs.reshape(len(inputs), -1), targets)


def compute_margins(svm: Any, inputs: np.ndarray, field_count: int) -> np.ndarray:
    """Return a column per field. A field that had no training example scores minus infinity."""
    margins = svm.decision_function(inputs.reshape(len(inputs), -1))
    scores = np.full((len(inputs), field_count), -np.inf)
    scores[:, svm.classes_] = margins if margins.ndim == 2 else np.column_stack([-margins, margins]) / 2
    return scores


def _build_pair_matrix(tensor: np.ndarray) -> np.ndarray:
    """Return a row per (author, field): its features, and each share feature's gap to the best field's."""
    deficits = tensor.max(axis=1, keepdims=True) - tensor
    return np.concatenate([tensor, deficits[:, :, 1::2]], axis=2).reshape(-1, tensor.shape[2] * 3 // 2)
