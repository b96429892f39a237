"""Counting and grouping operations on arrays."""

import numpy as np
from scipy import sparse

from classifier.text.hash_table import find_rows, make_table


def enumerate_keys(keys: np.ndarray, min_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Number the keys that occur `min_count` times. Return each item's id or -1, and each id's count."""
    sorted_keys = np.sort(keys)
    starts = np.flatnonzero(_mark_run_starts(sorted_keys))
    counts = np.diff(starts, append=len(keys))
    is_frequent = counts >= min_count
    return find_rows(make_table(sorted_keys[starts[is_frequent]]), keys), counts[is_frequent]


def is_member(keys: np.ndarray, members: np.ndarray) -> np.ndarray:
    """As `np.isin` for 64-bit hashes, in linear time."""
    return find_rows(make_table(members), keys) >= 0


def find_first_indices(groups: np.ndarray, group_count: int) -> np.ndarray:
    """Return the index of each group's first member."""
    indices = np.full(group_count, len(groups))
    np.minimum.at(indices, groups, np.arange(len(groups)))
    return indices


def select_top(groups: np.ndarray, scores: np.ndarray, count: int) -> np.ndarray:
    """Return the indices of each group's `count` highest scores, by group and then by descending score."""
    order, positions = np.lexsort((-scores, groups)), np.arange(len(groups))
    ranks = positions - np.maximum.accumulate(positions * _mark_run_starts(groups[order]))
    return order[ranks < count]


def normalise_vectors(vectors: np.ndarray) -> np.ndarray:
    """Scale each row to unit length. A row of zeros stays zero."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)


def count_pairs(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    """Return the matrix of how often each (row, column) pair occurs."""
    return sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape=shape)


def _mark_run_starts(values: np.ndarray) -> np.ndarray:
    is_start = np.ones(len(values), bool)
    is_start[1:] = values[1:] != values[:-1]
    return is_start
