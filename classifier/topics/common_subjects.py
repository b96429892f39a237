"""Proposing a vocabulary's commonest subjects from a paper's vector.

Bundles of release 0.1 store these weights in place of an associative model, and their rankers expect the
features that are set here.
"""

from typing import NamedTuple

import numpy as np

from classifier.array_types import Array, Matrix
from classifier.jit import jit_inline, jit_phase
from classifier.topics.candidates import SEMANTIC, Candidates, ensure_candidate
from classifier.topics.context import STRONG_SUPPORT, compute_cosine

SCORE_UNIT = 512
"""The value of 1 in the 16-bit sums of `common_vectors`."""
_PROPOSAL_COUNT = 6


class CommonSubjects(NamedTuple):
    rows: Array[np.int32]
    weights: Matrix[np.int16]
    """A column for each subject. The last row is the bias."""
    concept_vectors: Matrix[np.int8]
    scores: Array[np.int16]
    """Scratch, like `keys`."""
    keys: Array[np.int32]
    """Each subject's score, above 16 bits that hold its index."""


@jit_inline
def _score_subjects(vector: np.ndarray, subjects: CommonSubjects) -> None:
    scores = subjects.scores
    for k in range(len(scores)):
        scores[k] = subjects.weights[len(vector), k]
    for d in range(len(vector)):
        for k in range(len(scores)):
            scores[k] = np.int16(scores[k] + np.int16(vector[d] * subjects.weights[d, k]))
    for k in range(len(scores)):
        subjects.keys[k] = np.int32(scores[k]) << 16 | k


@jit_inline
def _pop_best(keys: np.ndarray) -> np.int32:
    """Return the index of the best remaining subject, or -1 if no score is positive."""
    best = np.int32(0)
    for k in range(len(keys)):
        best = max(best, keys[k])
    if best >> 16 == 0:
        return np.int32(-1)
    keys[best & 0xFFFF] = 0
    return np.int32(best & 0xFFFF)


@jit_inline
def _find_similar_row(paper: int, concept: int, vectors: np.ndarray, candidates: Candidates) -> int:
    """Return the row of the paper's strong candidate that is most similar to `concept`, or -1."""
    best_row, max_cosine = -1, -np.inf
    for row in range(candidates.paper_offsets[paper], candidates.paper_offsets[paper + 1]):
        if candidates.records[row].support >= STRONG_SUPPORT:
            cosine = compute_cosine(vectors[concept], vectors[candidates.records[row].concept])
            if cosine > max_cosine:
                best_row, max_cosine = row, cosine
    return best_row


@jit_phase
def add_common_subjects(
    paper: int,
    max_rows: int,
    vector: np.ndarray,
    subjects: CommonSubjects,
    candidates: Candidates,
    row_by_concept: np.ndarray,
) -> None:
    """Add the best subjects, up to `max_rows`. Each takes the evidence of its most similar candidate."""
    _score_subjects(vector, subjects)
    for rank in range(_PROPOSAL_COUNT):
        best = _pop_best(subjects.keys)
        if best < 0 or candidates.paper_offsets[paper + 1] == max_rows:
            break
        concept = subjects.rows[best]
        source_row = _find_similar_row(paper, concept, subjects.concept_vectors, candidates)
        if source_row < 0:
            break
        is_new = not row_by_concept[concept]
        row = ensure_candidate(candidates, row_by_concept, paper, concept)
        candidates.features[row].common_subject_rank = _PROPOSAL_COUNT - rank
        if is_new:
            record, source = candidates.records[row], candidates.records[source_row]
            record.via, record.evidence_count = SEMANTIC, 1
            record.evidence_firsts[0], record.evidence_ends[0] = (
                source.evidence_firsts[0],
                source.evidence_ends[0],
            )
    for k in range(len(subjects.rows)):
        if row_by_concept[subjects.rows[k]]:
            features = candidates.features[row_by_concept[subjects.rows[k]] - 1]
            features.common_subject_score = subjects.scores[k] / SCORE_UNIT
