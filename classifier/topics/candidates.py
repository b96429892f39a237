"""The table of candidates: one row for each concept that any module proposes for a paper."""

from typing import Annotated, NamedTuple

import numpy as np

from classifier.array_types import Array, Matrix
from classifier.jit import jit_inline
from classifier.topics.features import FEATURE_NAMES, FEATURES, to_records

MAX_EVIDENCE = 3

# The bits of `via`.
SYNTACTIC, SEMANTIC, HIERARCHY = 1, 2, 4

CANDIDATE = np.dtype(
    [
        ("paper", np.int32),
        ("concept", np.int32),
        ("via", np.int32),
        ("support", np.float32),  # how strongly the text suggests it, before ranking
        ("mention_end", np.int32),  # the end token of its latest mention
        ("evidence_count", np.int32),
        ("evidence_firsts", np.int32, MAX_EVIDENCE),
        ("evidence_ends", np.int32, MAX_EVIDENCE),
    ]
)
_FEATURE_COUNT = len(FEATURE_NAMES)


class Candidates(NamedTuple):
    """Paper p has the rows `paper_offsets[p] : paper_offsets[p + 1]` of each array."""

    records: Annotated[np.ndarray, CANDIDATE]
    features: Annotated[np.ndarray, FEATURES]
    """`FEATURES` records: a view of `feature_matrix`."""
    feature_matrix: Matrix[np.float32]
    paper_offsets: Array[np.int32]

    @classmethod
    def allocate(cls, capacity: int, paper_count: int) -> Candidates:
        matrix = np.empty((capacity, _FEATURE_COUNT), np.float32)
        return cls(
            np.empty(capacity, CANDIDATE), to_records(matrix), matrix, np.zeros(paper_count + 1, np.int32)
        )

    def trim(self) -> Candidates:
        """Return the table without its unused capacity."""
        count = self.paper_offsets[-1]
        return Candidates(
            self.records[:count], self.features[:count], self.feature_matrix[:count], self.paper_offsets
        )


@jit_inline
def ensure_candidate(candidates: Candidates, row_by_concept: np.ndarray, paper: int, concept: int) -> int:
    """Return the row of `concept` for the last paper, appending a blank row if there is none.

    `row_by_concept` holds that paper's rows plus one, and 0 for other concepts.
    """
    if row_by_concept[concept]:
        return row_by_concept[concept] - 1
    row = np.int64(candidates.paper_offsets[paper + 1])
    row_by_concept[concept] = candidates.paper_offsets[paper + 1] = row + 1
    record = candidates.records[row]
    record.paper, record.concept = paper, concept
    record.via = record.support = record.mention_end = record.evidence_count = 0
    for column in range(_FEATURE_COUNT):
        candidates.feature_matrix[row, column] = 0
    return row  # type: ignore[return-value]


@jit_inline
def add_evidence(record: np.record, hashes: np.ndarray, first: int, end: int) -> None:
    """Add the tokens `first:end` as evidence, unless they overlap or repeat a span that is there."""
    if record.evidence_count == MAX_EVIDENCE:
        return
    for k in range(record.evidence_count):
        other_first, other_end = record.evidence_firsts[k], record.evidence_ends[k]
        is_repeat = other_end - other_first == end - first
        for i in range(end - first if is_repeat else 0):
            is_repeat &= hashes[other_first + i] == hashes[first + i]
        if is_repeat or (first < other_end and other_first < end):
            return
    record.evidence_firsts[record.evidence_count], record.evidence_ends[record.evidence_count] = first, end
    record.evidence_count += 1
