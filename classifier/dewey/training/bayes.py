"""Naive Bayes. Its only state is term counts, so it can be updated without the earlier records."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from classifier.bundles.bundle import Bundle
from classifier.dewey.model import OUTPUT_COUNT, SECTION_COUNT
from classifier.linear.terms import FeatureGroup, Texts
from classifier.linear.training import extract_distinct_terms

_SMOOTHING = 6.0  # the weight of the collection's term rates, relative to a section's own
_SIZE_PRIOR = 3.0  # mean section sizes added to each section, so that tiny sections do not win by chance


class TermCounts(NamedTuple):
    """`counts[t, s]` is the number of records of section `s` that contain the term `keys[t]`."""

    keys: np.ndarray
    counts: sparse.csr_matrix
    record_counts: np.ndarray

    @classmethod
    def from_texts(
        cls, batches: Iterable[Texts], groups: Sequence[FeatureGroup], labels: np.ndarray
    ) -> TermCounts:
        terms = [extract_distinct_terms(texts, groups) for texts in batches]
        keys, lengths = map(np.concatenate, zip(*terms, strict=True))
        del terms
        sections = np.repeat(labels.astype(np.int16), lengths)
        record_counts = np.bincount(labels, minlength=SECTION_COUNT)
        return cls._from_entries(keys, sections, np.ones(len(keys), np.uint32), record_counts)

    @classmethod
    def _from_entries(
        cls, keys: np.ndarray, sections: np.ndarray, counts: np.ndarray, record_counts: np.ndarray
    ) -> TermCounts:
        distinct_keys, rows = np.unique(keys, return_inverse=True)
        matrix = sparse.csr_matrix((counts, (rows, sections)), (len(distinct_keys), SECTION_COUNT))
        return cls(distinct_keys, matrix, record_counts)

    def merge_counts(self, other: TermCounts) -> TermCounts:
        """Return the counts of both sets of records."""
        matrices = [(part.keys, part.counts.tocoo()) for part in (self, other)]
        entries = [(keys[matrix.row], matrix.col, matrix.data) for keys, matrix in matrices]
        keys, sections, counts = map(np.concatenate, zip(*entries, strict=True))
        return self._from_entries(keys, sections, counts, self.record_counts + other.record_counts)

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {
            "tally_terms": self.keys,
            "tally_counts": self.counts.data,
            "tally_sections": self.counts.indices.astype(np.uint16),
            "tally_limits": self.counts.indptr,
        }

    @classmethod
    def load(cls, bundle: Bundle) -> TermCounts:
        """Copy the counts out of `bundle`, since an update may replace its files."""
        names = "tally_terms", "tally_counts", "tally_sections", "tally_limits", "records"
        keys, counts, sections, indptr, record_counts = (bundle.array(name).copy() for name in names)
        return cls(
            keys, sparse.csr_matrix((counts, sections, indptr), (len(keys), SECTION_COUNT)), record_counts
        )


def compute_bayes_weights(counts: sparse.csr_matrix) -> sparse.csr_matrix:
    """Return each term's log-likelihood ratio in each section, against a section without the term."""
    term_totals, section_totals = (np.asarray(counts.sum(axis), np.float64).ravel() for axis in (1, 0))
    section_sizes = section_totals + _SIZE_PRIOR * section_totals[section_totals > 0].mean()
    expected = (
        np.repeat(term_totals / term_totals.sum(), np.diff(counts.indptr)) * section_sizes[counts.indices]
    )
    weights = np.log1p(counts.data / (_SMOOTHING * expected)).astype(np.float32)
    return sparse.csr_matrix((weights, counts.indices, counts.indptr), (counts.shape[0], OUTPUT_COUNT))
