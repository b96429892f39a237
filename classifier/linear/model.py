"""A sparse linear model over TF-IDF vectors."""

from typing import Any, NamedTuple

import numpy as np

from classifier.array_types import Array, Matrix, convert_fields
from classifier.bundles.bundle import Bundle
from classifier.jit_typed import jit_typed
from classifier.linear.features import Features, Vectors
from classifier.linear.sparse import SparseMatrix, add_products, allocate_products
from classifier.linear.terms import Texts

OUTPUT_MASK = (1 << 11) - 1
"""The low mantissa bits of a stored float32 weight, which hold the index of its output."""

_WEIGHT_MASK = 0xFFFFFFFF


class LinearWeights(NamedTuple):
    """Term `t` has the weights `entries[indptr[t] : indptr[t + 1]]`."""

    indptr: Array[np.uint32]
    entries: Array[np.uint32]
    bias: Array[np.float32]


class LinearModel:
    """`classifier.linear.training.pack_model` builds one from a weight matrix."""

    def __init__(self, features: Features, indptr: np.ndarray, entries: np.ndarray, bias: np.ndarray) -> None:
        self.features = features
        self.weights = convert_fields(LinearWeights(indptr, entries, bias))

    def score_texts(self, texts: Texts) -> np.ndarray:
        """Return a float32 (text, output) matrix."""
        scores = np.empty((len(texts.ranges), len(self.weights.bias)), np.float32)
        _score_vectors(self.weights, self.features.vectorise_texts(texts), allocate_products(), scores)
        return scores

    def to_arrays(self, name: str = "text") -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        """Return the arrays and the strings for `write_bundle`, with keys prefixed by `name`."""
        arrays, strings = self.features.to_arrays(name)
        return arrays | dict(zip(_get_array_names(name), self.weights, strict=True)), strings

    @classmethod
    def load(cls, bundle: Bundle, name: str = "text") -> LinearModel:
        return cls(Features.load(bundle, name), *map(bundle.array, _get_array_names(name)))


def _get_array_names(name: str) -> list[str]:
    """Return the stored name of each field of `LinearWeights`."""
    return [f"{name}_{key}" for key in ("limits", "weights", "bias")]


@jit_typed
def _score_vectors(
    weights: LinearWeights, vectors: Vectors, products: Matrix[np.uint32], scores: Matrix[np.float32]
) -> None:
    matrix = SparseMatrix(weights.indptr, weights.entries, np.uint32(_WEIGHT_MASK), np.uint32(OUTPUT_MASK))
    for text in range(len(scores)):
        for output in range(len(weights.bias)):
            scores[text, output] = weights.bias[output]
        add_products(matrix, vectors, text, products, scores[text])
