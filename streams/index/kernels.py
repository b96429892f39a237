"""Compiled scans over one segment."""

from typing import NamedTuple

import numpy as np

from classifier.jit import jit


class TermGroups(NamedTuple):
    """A CSR matrix: term `t` belongs to the groups `indices[indptr[t] : indptr[t + 1]]`."""

    indptr: np.ndarray
    indices: np.ndarray
    group_count: int


@jit
def match_rows(rows: np.ndarray, terms: np.ndarray, is_matching_term: np.ndarray) -> np.ndarray:
    """Return which of `rows` have at least one term for which `is_matching_term` is true."""
    # Prefix sums avoid a mispredicted loop exit for each row.
    match_counts = np.empty(len(terms) + 1, np.uint32)
    match_counts[0] = match_count = 0
    for index in range(len(terms)):
        match_count += is_matching_term[terms[index]]
        match_counts[index + 1] = match_count
    is_match = np.empty(len(rows), np.bool_)
    start = 0
    for row in range(len(rows)):
        end = start + rows[row].term_count
        is_match[row] = match_counts[end] != match_counts[start]
        start = end
    return is_match


@jit
def count_rows_by_group(
    rows: np.ndarray, terms: np.ndarray, is_selected: np.ndarray, groups: TermGroups
) -> np.ndarray:
    """Return, for each group, the number of selected rows that have at least one of its terms."""
    indptr, indices = groups.indptr, groups.indices
    counts = np.zeros(groups.group_count, np.int32)
    last_rows = np.full(groups.group_count, -1, np.int32)
    end = 0
    for row in range(len(rows)):
        start, end = end, end + rows[row].term_count
        if is_selected[row]:
            for term in terms[start:end]:
                for index in range(indptr[term], indptr[term + 1]):
                    group = indices[index]
                    counts[group] += last_rows[group] != row
                    last_rows[group] = row
    return counts
