"""Vector operations, and the kernels built on them, against numpy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from classifier.jit import jit
from classifier.linear.features import Vectors
from classifier.linear.sparse import SparseMatrix, add_products, allocate_products
from classifier.simd import (
    convert_vector,
    count_lane_bits,
    get_maxima,
    load_partial,
    load_vector,
    pack_mask,
    reduce_lanes,
    store_vector,
)

LANES = 8


@jit
def apply_operations(left, right, item_count):
    a, b = load_vector(left, 0, LANES), load_partial(right, 0, item_count, LANES)
    results = np.empty((4, LANES), left.dtype)
    for row, vector in enumerate((a * b + 3, (a ^ b) >> 2, get_maxima(a, b), count_lane_bits(a))):
        store_vector(results, row * LANES, vector)
    return results, pack_mask(a < b), reduce_lanes(convert_vector(a, np.int8), "xor")


@pytest.mark.parametrize("dtype", [np.int32, np.uint32])
@given(st.data())
def test_vector_operations_equal_numpys(dtype, data):
    left, right = data.draw(arrays(dtype, LANES)), data.draw(arrays(dtype, st.integers(0, 2 * LANES)))
    results, mask, parity = apply_operations(left, right, len(right))
    right = np.pad(right, (0, LANES))[:LANES]
    bit_counts = np.bitwise_count(left.view(np.uint32))
    assert (results == [left * right + 3, (left ^ right) >> 2, np.maximum(left, right), bit_counts]).all()
    assert mask == np.packbits(left < right, bitorder="little")[0]
    assert parity == np.bitwise_xor.reduce(left.astype(np.int8))


def test_vector_loads_are_bounds_checked_in_tests():
    with pytest.raises(IndexError):
        apply_operations(np.zeros(LANES - 1, np.int32), np.zeros(LANES, np.int32), LANES)
    with pytest.raises(IndexError):
        apply_operations(np.zeros(LANES, np.int32), np.zeros(2, np.int32), 3)


@jit
def multiply_sparse(matrix, vectors, products, scores):
    add_products(matrix, vectors, 0, products, scores)


@given(st.lists(st.sampled_from([0, 1, 31, 32, 33, 200]), min_size=1, max_size=40), st.integers(0, 99))
def test_sparse_products_equal_dense_ones_for_rows_of_any_length(row_lengths, seed):
    generator, output_count = np.random.default_rng(seed), 256
    dense = np.zeros((len(row_lengths), output_count), np.float32)
    for row, length in zip(dense, row_lengths, strict=True):
        row[generator.choice(output_count, length, replace=False)] = generator.integers(1, 9, length)
    entries = dense[dense > 0].view(np.uint32) | dense.nonzero()[1].astype(np.uint32)
    indptr = np.cumsum([0, *row_lengths]).astype(np.uint32)
    matrix = SparseMatrix(indptr, entries, np.uint32(0xFFFFFF00), np.uint32(0xFF))
    values = generator.integers(1, 9, len(dense)).astype(np.float32)
    vectors = Vectors(values, np.arange(len(dense), dtype=np.uint32), np.array([0, len(dense)], np.int32))
    scores = np.zeros(output_count, np.float32)
    multiply_sparse(matrix, vectors, allocate_products(), scores)
    assert (scores == values @ dense).all()
