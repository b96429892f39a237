"""TF-IDF vectors of texts, over a vocabulary of term keys."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from classifier.array_types import Array, convert_fields, freeze_array
from classifier.bundles.model_data import ModelData
from classifier.jit import jit_inline, prefetch, select_value
from classifier.jit_typed import jit_typed
from classifier.linear.terms import FeatureGroup, Texts, build_group_table, extract_terms
from classifier.text.hash_table import store_rows

_POSITION_SLOTS = 1 << 13
_SUBLINEAR_TF = np.float32(1) + np.log(np.arange(1, 65, dtype=np.float32))  # indexed by occurrences - 1


class Vectors(NamedTuple):
    """Sparse rows: text `t` has the terms `rows[indptr[t] : indptr[t + 1]]`, once for each feature group."""

    values: Array[np.float32]
    rows: Array[np.uint32]
    indptr: Array[np.int32]


class _GroupedTerms(NamedTuple):
    """The output of `extract_terms`, and scratch arrays."""

    keys: Array[np.uint64]
    indptr: Array[np.int64]
    rows: Array[np.int32]
    """Each key's row, or -1."""
    repeats: Array[np.uint32]
    positions: Array[np.uint32]


class _TermArrays(NamedTuple):
    table: Array[np.uint64]
    idf: Array[np.float32]
    group_norms: Array[np.float32]


class Features:
    """A term vocabulary: `table` maps a term's key to its row in `idf`."""

    def __init__(self, groups: Sequence[FeatureGroup], table: np.ndarray, idf: np.ndarray) -> None:
        self.groups = tuple(groups)
        self.table, self.idf = table, freeze_array(idf, np.float32)
        self._group_table = build_group_table(groups)
        self._arrays = convert_fields(
            _TermArrays(table, self.idf, np.array([group.weight for group in groups]))
        )

    def vectorise_texts(self, texts: Texts) -> Vectors:
        """Return the TF-IDF vectors of `texts`. Terms outside the vocabulary are ignored."""
        keys, group_indptr = extract_terms(texts, self._group_table)
        size, positions = len(keys), np.empty(_POSITION_SLOTS, np.uint32)
        terms = _GroupedTerms(
            keys, group_indptr, np.empty(size, np.int32), np.empty(size, np.uint32), positions
        )
        values, rows = np.empty(size, np.float32), np.empty(size, np.uint32)
        indptr = np.zeros(len(texts.ranges) + 1, np.int32)
        size = _compute_tf_idf(terms, self._arrays, Vectors(values, rows, indptr))
        return Vectors(values[:size], rows[:size], indptr)

    def to_arrays(self, name: str) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        """Return the arrays and the strings for `write_bundle`, with keys prefixed by `name`."""
        return {f"{name}_table": self.table, f"{name}_idf": self.idf}, {f"{name}_channels": self.groups}

    @classmethod
    def load(cls, bundle: ModelData, name: str) -> Features:
        groups = [
            FeatureGroup(tuple(parts), *fields) for parts, *fields in bundle.strings[f"{name}_channels"]
        ]
        return cls(groups, bundle.array(f"{name}_table"), bundle.array(f"{name}_idf"))


@jit_inline
def _merge_repeats(
    rows: np.ndarray, start: int, end: int, repeats: np.ndarray, positions: np.ndarray
) -> np.uint64:
    """Deduplicate `rows[start:end]` in place without branching, fill `repeats`, and return the new end.

    `positions` is a direct-mapped cache of where each row was last written. Two rows that share a slot
    can hide a repeat, identically in training and serving. It needs no initial value.
    """
    count = np.uint64(start)
    for index in range(start, end):
        row = rows[index]
        slot = np.uint64(row) & np.uint64(_POSITION_SLOTS - 1)
        previous = min(np.uint64(positions[slot]), count)
        is_repeat = (previous >= start) & (previous < count) & (rows[previous] == row)
        position = select_value(is_repeat, previous, count)
        rows[count], repeats[count] = row, 0
        repeats[position] += np.uint32(is_repeat)
        positions[slot] = position
        count += np.uint64(not is_repeat)
    return count


@jit_typed
def _compute_tf_idf(terms: _GroupedTerms, arrays: _TermArrays, vectors: Vectors) -> int:
    """Fill `vectors`, and return their total length.

    Each step is a separate short loop, so that the CPU overlaps its cache misses.
    """
    keys, group_indptr, term_rows, repeats, positions = terms
    (table, idf, group_norms), (values, rows, indptr) = arrays, vectors
    store_rows(table, keys, term_rows)
    end = np.uint64(0)
    for segment in range(len(group_indptr) - 1):
        start = end
        for index in range(np.uint64(group_indptr[segment]), np.uint64(group_indptr[segment + 1])):
            rows[end] = term_rows[index]
            end += np.uint64(term_rows[index] >= 0)
            prefetch(idf, term_rows[index])
        end = _merge_repeats(rows, start, end, repeats, positions)
        squared_norm = np.float32(0)
        for index in range(start, end):
            frequency = _SUBLINEAR_TF[min(repeats[index], np.uint32(len(_SUBLINEAR_TF) - 1))]
            values[index] = value = idf[rows[index]] * frequency
            squared_norm += value * value
        scale = group_norms[segment % len(group_norms)] / np.sqrt(squared_norm)
        for index in range(start, end):
            values[index] *= scale
        indptr[segment // len(group_norms) + 1] = end
    return np.int64(end)  # type: ignore[return-value]
