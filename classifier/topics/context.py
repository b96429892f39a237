"""Features that relate a candidate to its paper's vector and to the other candidates in the hierarchy."""

from typing import Annotated, NamedTuple

import numpy as np

from classifier.array_types import Array, Matrix
from classifier.jit import jit_inline, jit_phase, prefetch
from classifier.topics.aggregation import PaperSpan
from classifier.topics.candidates import HIERARCHY, Candidates, add_evidence, ensure_candidate
from classifier.topics.features import ABSTRACT_TOKENS, CONCEPT_FEATURES, FIRST_CONCEPT_COLUMN
from classifier.topics.lexicon import UNIT

STRONG_SUPPORT = 0.25
"""The support from which a candidate counts towards proposing its parents, and lends them its evidence."""
CHILD_TOTAL = np.dtype([("support", np.float32), ("strong_count", np.int32)])

_MIN_STRONG_CHILDREN = 2
_RECENCY_COLUMN, _CONCEPT_FEATURE_COUNT = CONCEPT_FEATURES.index("recency"), len(CONCEPT_FEATURES)


class ConceptArrays(NamedTuple):
    parent_starts: Array[np.int32]
    parent_rows: Array[np.int32]
    concept_vectors: Matrix[np.int8]
    concept_features: Matrix[np.float32]
    field_vector: Array[np.int8]
    """The direction of the vocabulary's domain."""
    usual_cosine: Array[np.float32]
    """The mean and standard deviation of the cosine between a concept and a paper that names it."""


class ConceptScratch(NamedTuple):
    """Arrays by concept, which are all zeros between papers."""

    row_by_concept: Array[np.int32]
    child_totals: Annotated[np.ndarray, CHILD_TOTAL]

    @classmethod
    def allocate(cls, concept_count: int) -> ConceptScratch:
        return cls(np.zeros(concept_count, np.int32), np.zeros(concept_count, CHILD_TOTAL))


@jit_inline
def compute_cosine(a: np.ndarray, b: np.ndarray) -> float:
    total = np.int32(0)
    for d in range(len(a)):
        total = np.int32(total + np.int32(a[d] * b[d]))
    return total / (UNIT * UNIT)


@jit_phase
def set_support(
    first_row: int, end_row: int, vector: np.ndarray, concepts: ConceptArrays, candidates: Candidates
) -> None:
    """Set the `cosine` and `support` of the rows `first_row:end_row`, whose paper has `vector`."""
    for row in range(first_row, end_row):
        concept = candidates.records[row].concept
        for d in range(0, len(vector), 64):
            prefetch(concepts.concept_vectors, concept * len(vector) + d)
        prefetch(concepts.concept_features, concept * _CONCEPT_FEATURE_COUNT)
        prefetch(concepts.parent_rows, concepts.parent_starts[concept])
    for row in range(first_row, end_row):
        record, features = candidates.records[row], candidates.features[row]
        concept_vector = concepts.concept_vectors[record.concept]
        cosine = compute_cosine(vector, concept_vector)
        if cosine or compute_cosine(concept_vector, concept_vector):  # a concept with no vector scores 0
            cosine = (cosine - concepts.usual_cosine[0]) / concepts.usual_cosine[1]
        strength = 0.5 * features.semantic_score
        if features.mentions:
            strength = min(1.0, 0.3 + 0.4 * features.standalone_mentions + 0.3 * features.heading_mentions)
        features.cosine, record.support = cosine, strength * min(1.5, max(0.1, 0.75 + 0.4 * cosine))


@jit_phase
def add_shared_parents(
    paper: int, max_rows: int, concepts: ConceptArrays, candidates: Candidates, scratch: ConceptScratch
) -> None:
    """Fill `scratch.child_totals`, and add the parents that strong candidates share, up to `max_rows`."""
    for row in range(candidates.paper_offsets[paper], candidates.paper_offsets[paper + 1]):
        record = candidates.records[row]
        for link in range(concepts.parent_starts[record.concept], concepts.parent_starts[record.concept + 1]):
            parent, is_strong = concepts.parent_rows[link], record.support >= STRONG_SUPPORT
            total = scratch.child_totals[parent]
            total.support += record.support
            total.strong_count += is_strong
            has_capacity = candidates.paper_offsets[paper + 1] < max_rows
            if is_strong and total.strong_count == _MIN_STRONG_CHILDREN and has_capacity:
                ensure_candidate(candidates, scratch.row_by_concept, paper, parent)


@jit_phase
def set_hierarchy_features(
    paper: int,
    parent_rows: tuple[int, int],
    hashes: np.ndarray,
    concepts: ConceptArrays,
    candidates: Candidates,
    scratch: ConceptScratch,
) -> None:
    """Set the support of each row's relatives. The range `parent_rows` gets its children's evidence."""
    for row in range(candidates.paper_offsets[paper], candidates.paper_offsets[paper + 1]):
        record, features = candidates.records[row], candidates.features[row]
        for link in range(concepts.parent_starts[record.concept], concepts.parent_starts[record.concept + 1]):
            parent = concepts.parent_rows[link]
            sibling_support = scratch.child_totals[parent].support - record.support
            features.sibling_support = max(features.sibling_support, sibling_support)
            parent_row = scratch.row_by_concept[parent] - 1
            if parent_row >= 0:
                features.parent_support += candidates.records[parent_row].support
                if parent_rows[0] <= parent_row < parent_rows[1] and record.support >= STRONG_SUPPORT:
                    first, end = np.int64(record.evidence_firsts[0]), np.int64(record.evidence_ends[0])
                    add_evidence(candidates.records[parent_row], hashes, first, end)
        total = scratch.child_totals[record.concept]
        record.via |= HIERARCHY * (total.strong_count >= _MIN_STRONG_CHILDREN)
        features.child_support = total.support


@jit_phase
def set_paper_features(
    paper: PaperSpan, vector: np.ndarray, concepts: ConceptArrays, candidates: Candidates
) -> None:
    """Set the features that describe the whole paper, and copy those that describe each concept."""
    first_row, end_row = candidates.paper_offsets[paper.number], candidates.paper_offsets[paper.number + 1]
    total_support, recent_support, max_cosine = 0.0, 0.0, -np.inf
    for row in range(first_row, end_row):
        record = candidates.records[row]
        total_support += record.support
        recent_support += record.support * concepts.concept_features[record.concept, _RECENCY_COLUMN]
        max_cosine = max(max_cosine, candidates.features[row].cosine)
    token_count, domain_cosine = paper.end - paper.title, compute_cosine(vector, concepts.field_vector)
    for row in range(first_row, end_row):
        features, concept = candidates.features[row], candidates.records[row].concept
        features.cosine_margin = features.cosine - max_cosine
        features.token_count = min(token_count, ABSTRACT_TOKENS)
        features.support_density = 100 * total_support / (token_count + 20)
        features.domain_cosine = domain_cosine
        features.novelty = recent_support / (total_support + 1)
        for column in range(_CONCEPT_FEATURE_COUNT):
            candidates.feature_matrix[row, FIRST_CONCEPT_COLUMN + column] = concepts.concept_features[
                concept, column
            ]


@jit_inline
def clear_scratch(
    paper: int, concepts: ConceptArrays, candidates: Candidates, scratch: ConceptScratch
) -> None:
    for row in range(candidates.paper_offsets[paper], candidates.paper_offsets[paper + 1]):
        concept = candidates.records[row].concept
        scratch.row_by_concept[concept] = 0
        for link in range(concepts.parent_starts[concept], concepts.parent_starts[concept + 1]):
            total = scratch.child_totals[concepts.parent_rows[link]]
            total.support = total.strong_count = 0
