"""The concept graph: co-occurrence links, and weak edges by embedding similarity."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from classifier.concept_map.arrays import normalise_vectors, select_top

_MAX_LINKS = 16  # per concept
_SHRINKAGE_COUNT = 2.0
_SIMILAR_CONCEPT_COUNT, _SIMILARITY_WEIGHT = 8, 0.3
_BLOCK_SIZE = 512
# Without these limits, the edge count is quadratic in the concepts of one long document.
MAX_CONTEXT_CONCEPTS, _MAX_TIED_EDGES = 500, 64


class ConceptLinks(NamedTuple):
    """Undirected links, each listed once."""

    left: np.ndarray
    right: np.ndarray
    weights: np.ndarray

    def to_matrix(self, concept_count: int) -> sparse.csr_array:
        upper = sparse.csr_array(
            (self.weights, (self.left, self.right)), shape=(concept_count, concept_count)
        )
        return upper + upper.T


def limit_context_concepts(counts: sparse.csr_array) -> sparse.csr_array:
    """Return a binary copy of `counts` with each context's `MAX_CONTEXT_CONCEPTS` most important concepts."""
    incidence = counts.sign().sorted_indices()  # concepts are numbered by descending importance
    ranks = np.arange(incidence.nnz) - np.repeat(incidence.indptr[:-1], np.diff(incidence.indptr))
    incidence.data[ranks >= MAX_CONTEXT_CONCEPTS] = 0
    incidence.eliminate_zeros()
    return incidence


def compute_links(incidence: sparse.csr_array) -> ConceptLinks:
    """Return each concept's strongest links, from a binary matrix by context and concept.

    The weight is normalised pointwise mutual information, shrunk towards 0 for low co-occurrence counts.
    """
    context_count, totals = incidence.shape[0] + 1, incidence.sum(axis=0).astype(np.float64)
    cooccurrences = (incidence.T @ incidence).tocoo()
    left, right, counts = cooccurrences.row, cooccurrences.col, cooccurrences.data.astype(np.float64)
    weights = np.log(counts * context_count / (totals[left] * totals[right])) / np.log(context_count / counts)
    weights *= counts / (counts + _SHRINKAGE_COUNT)
    selected = np.flatnonzero((weights > 0) & (left != right))
    selected = selected[select_top(left[selected], weights[selected], _MAX_LINKS)]
    pairs, indices = np.unique(np.sort([left[selected], right[selected]], axis=0), axis=1, return_index=True)
    return ConceptLinks(pairs[0], pairs[1], weights[selected[indices]])


def compute_similarity_edges(postings: sparse.csr_array, document_vectors: np.ndarray) -> sparse.csr_array:
    """Return weak edges between the concepts whose documents have the most similar mean embeddings.

    In a small corpus most links come from one sentence, and these edges reduce that noise in communities.
    """
    centroids, concept_count = normalise_vectors(postings @ document_vectors), postings.shape[0]
    blocks = []
    for start in range(0, concept_count, _BLOCK_SIZE):
        cosines = (centroids[start : start + _BLOCK_SIZE] @ centroids.T).round(3).astype(np.float64)
        cosines[cosines >= 1] = 0  # the concept itself, and concepts with identical documents
        thresholds = np.sort(cosines, axis=1)[:, -min(_SIMILAR_CONCEPT_COUNT, concept_count), None]
        is_edge = (cosines >= thresholds) & (cosines > 0)
        is_edge &= (cosines > thresholds) | (is_edge.cumsum(axis=1) <= _MAX_TIED_EDGES)
        blocks.append(sparse.csr_array(cosines * is_edge))
    edges = sparse.vstack(blocks, "csr")
    return _SIMILARITY_WEIGHT * edges.maximum(edges.T)


def count_link_polarities(
    links: ConceptLinks, incidence: sparse.csr_array, counts_by_polarity: list[sparse.csr_array]
) -> np.ndarray:
    """Count, by link and polarity, the sentences that mention either concept in contexts that have both.

    Each concept counts for half, so with sentence contexts these are the sentences that mention both.
    """
    columns = []
    for sentence_counts in counts_by_polarity:
        counts = sentence_counts.T.tocsr() @ incidence
        columns.append(np.ceil((counts[links.left, links.right] + counts[links.right, links.left]) / 2))
    return np.column_stack(columns).astype(int)
