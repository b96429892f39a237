"""One-versus-rest linear SVMs for hundreds of classes at once.

This is dual coordinate descent on the squared hinge loss (Hsieh and others, ICML 2008), the method of
scikit-learn's LinearSVC. LinearSVC passes over the records once for each class; here one pass serves
all classes, since a term's weights are contiguous.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from classifier.jit import jit
from classifier.linear.features import Vectors

_BIAS_INPUT = np.float32(0.5)
_MIN_NEW_DUAL = 0.004  # smaller first updates are skipped, which keeps the weights sparse


class _SvmState(NamedTuple):
    weights: np.ndarray
    bias: np.ndarray
    duals: np.ndarray


def fit_svm(
    matrix: sparse.csr_matrix, signs: np.ndarray, cost: float, epochs: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return (term, class) weights and biases. `signs[record, class]` is 1, -1, or 0 to ignore the pair."""
    state = _SvmState(
        weights=np.zeros((matrix.shape[1], signs.shape[1]), np.float32),
        bias=np.full(signs.shape[1], -1, np.float32),  # negatives start at the margin and need no update
        duals=np.zeros(signs.shape, np.float32),
    )
    vectors, random = Vectors(matrix.data, matrix.indices, matrix.indptr), np.random.default_rng(0)
    for _ in range(epochs):
        _run_epoch(state, vectors, signs, random.permutation(len(signs)), cost)
    return state.weights, state.bias


@jit
def _run_epoch(state: _SvmState, vectors: Vectors, signs: np.ndarray, order: np.ndarray, cost: float) -> None:
    (weights, bias, duals), (values, rows, indptr) = state, vectors
    class_count, diagonal = len(bias), np.float32(0.5 / cost)
    scores, steps = np.empty(class_count, np.float32), np.empty(class_count, np.float32)
    updated_classes = np.empty(class_count, np.uint32)
    for record in order:
        squared_norm = _BIAS_INPUT * _BIAS_INPUT
        for column in range(class_count):
            scores[column] = bias[column]
        for index in range(indptr[record], indptr[record + 1]):
            term_weights, value = weights[rows[index]], values[index]
            squared_norm += value * value
            for column in range(class_count):
                scores[column] += value * term_weights[column]
        update_count = 0
        for column in range(class_count):
            sign, dual = signs[record, column], duals[record, column]
            new_dual = max(
                dual - (sign * scores[column] - 1 + diagonal * dual) / (squared_norm + diagonal), 0.0
            )
            if sign and (new_dual > _MIN_NEW_DUAL or dual):
                duals[record, column] = new_dual
                updated_classes[update_count], steps[update_count] = column, (new_dual - dual) * sign
                bias[column] += steps[update_count] * _BIAS_INPUT * _BIAS_INPUT
                update_count += 1
        for index in range(indptr[record], indptr[record + 1]):
            term_weights, value = weights[rows[index]], values[index]
            for update in range(update_count):
                term_weights[updated_classes[update]] += value * steps[update]
