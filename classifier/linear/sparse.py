"""The product of a text's TF-IDF vector and a sparse matrix of weights."""

from typing import NamedTuple

import numpy as np

from classifier.jit import jit_inline, jit_phase, prefetch
from classifier.linear.features import Vectors
from classifier.simd import load_partial, store_vector, view_vector

_LANES = 32
_BUFFER_SIZE = 1024
_PREFETCH_DISTANCE = 20  # terms


class SparseMatrix(NamedTuple):
    """Term `t` has `entries[indptr[t] : indptr[t + 1]]`. An entry packs a float32 weight and an output."""

    indptr: np.ndarray
    entries: np.ndarray
    weight_mask: np.uint32
    output_mask: np.uint32


def allocate_products() -> np.ndarray:
    """Return the scratch array of `add_products`: a row of outputs and a row of float32 bit patterns."""
    return np.empty((2, _BUFFER_SIZE + _LANES), np.uint32)


@jit_inline
def _flush_products(products: np.ndarray, count: int, scores: np.ndarray) -> None:
    for index in range(count):
        scores[products[0, index]] += np.uint32(products[1, index]).view(np.float32)


@jit_phase
def add_products(
    matrix: SparseMatrix, vectors: Vectors, text: int, products: np.ndarray, scores: np.ndarray
) -> None:
    """Add the weights of each term of `text`, times the term's value, to `scores`.

    Rows are short and of unpredictable length, so they are concatenated in `products` and added in one loop.
    """
    values, rows, text_indptr = vectors
    indptr, entries, last_index, count = matrix.indptr, matrix.entries, np.uint64(len(rows) - 1), 0
    for index in range(np.uint64(text_indptr[text]), np.uint64(text_indptr[text + 1])):
        prefetch(indptr, rows[min(index + np.uint64(2 * _PREFETCH_DISTANCE), last_index)])
        upcoming = indptr[rows[min(index + np.uint64(_PREFETCH_DISTANCE), last_index)]]
        prefetch(entries, upcoming)
        prefetch(entries, upcoming + _LANES // 2)
        position, end = np.int64(indptr[rows[index]]), np.int64(indptr[np.uint64(rows[index] + 1)])
        while True:
            packed = load_partial(entries, position, end - position, _LANES)
            weights = view_vector(packed & matrix.weight_mask, np.float32)
            store_vector(products, count, packed & matrix.output_mask)
            store_vector(products, products.shape[1] + count, view_vector(weights * values[index], np.uint32))
            count += min(int(end - position), _LANES)
            position += _LANES
            if count > _BUFFER_SIZE:
                _flush_products(products, count, scores)
                count = 0
            if position >= end:
                break
    _flush_products(products, count, scores)
