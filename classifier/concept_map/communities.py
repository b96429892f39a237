"""Hierarchical Leiden communities of concepts, and the assignment of documents to them."""

import numpy as np
from graspologic_native import leiden_csr
from scipy import sparse
from scipy.special import softmax

from classifier.concept_map.arrays import count_pairs

Subtree = list["Subtree"] | np.ndarray
"""A community: a list of its subcommunities or, at the last level, an array of its concepts."""

_MAX_DOCUMENT_SHARE = 0.2
_INITIAL_RESOLUTION, _RESOLUTION_FACTOR, _MAX_RESOLUTION_STEPS = 0.6, 1.25, 16
_MAX_DEPTH = 3
_MAX_UNSPLIT_SIZES = 12, 30  # concepts, in a top-level and in a deeper community
_BAYES_ITERATIONS = 4
_MAX_DOCUMENT_WEIGHT = 12  # a longer document's log-likelihood is scaled down to this total term weight
_VOTE_SMOOTHING, _TERM_SMOOTHING = 0.3, 0.1


def find_top_communities(
    graph: sparse.csr_array, counts: sparse.csr_array, concept_terms: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the community of each concept and of each document, or -1.

    `counts` is by document and term, and `concept_terms` holds each concept's column in it. The resolution
    rises until there are enough communities for the corpus size and none has too many of the documents.
    """
    document_count, concept_count = counts.shape[0], graph.shape[0]
    target_count = int(np.clip(2 * np.log2(document_count) - 6, 2, 22))
    min_size = int(np.clip(concept_count / target_count / 6, 2, None))
    max_share = max(_MAX_DOCUMENT_SHARE, 1.2 / target_count)
    attempts = []
    for step in range(_MAX_RESOLUTION_STEPS):
        communities = _partition_graph(graph, _INITIAL_RESOLUTION * _RESOLUTION_FACTOR**step, min_size)
        document_communities = _assign_documents(counts, concept_terms, communities)
        sizes = np.bincount(document_communities[document_communities >= 0], minlength=communities.max() + 1)
        violations = (
            max(sizes.max(initial=0) / document_count - max_share, 0),
            max(target_count - len(sizes), 0),
        )
        attempts.append((violations, communities, document_communities))
        if not any(violations):
            break
    _, communities, document_communities = min(attempts, key=lambda attempt: attempt[0])
    return communities, document_communities


def split_community(graph: sparse.csr_array, members: np.ndarray, depth: int = 1) -> Subtree:
    """Recursively partition the subgraph of the concepts `members`."""
    if depth == _MAX_DEPTH or len(members) <= _MAX_UNSPLIT_SIZES[depth > 1]:
        return members
    communities = _partition_graph(graph[members][:, members], 1.0, 3)
    if communities.max() < 1:
        return members
    communities[communities < 0] = np.bincount(communities[communities >= 0]).argmax()
    return [
        split_community(graph, members[communities == i], depth + 1) for i in range(communities.max() + 1)
    ]


def _partition_graph(graph: sparse.csr_array, resolution: float, min_size: int) -> np.ndarray:
    """Return each node's Leiden community, or -1 if that is undersized, isolated and has under 3 nodes."""
    node_count = graph.shape[0]
    indptr, indices = graph.indptr.astype(np.int64), graph.indices.astype(np.int32)
    _, community_by_node = leiden_csr(
        indptr, indices, graph.data, node_count, resolution=resolution, iterations=3, seed=1
    )
    communities = np.array([community_by_node[node] for node in range(node_count)])
    communities = _merge_small_communities(graph, communities, min_size)
    is_retained = np.bincount(communities) >= min(min_size, 3)
    return np.where(is_retained, np.cumsum(is_retained) - 1, -1)[communities]


def _merge_small_communities(graph: sparse.csr_array, communities: np.ndarray, min_size: int) -> np.ndarray:
    """Merge each community below `min_size`, smallest first, into the one it is most strongly linked to."""
    membership = count_pairs(
        np.arange(len(communities)), communities, (len(communities), communities.max() + 1)
    )
    all_weights = (membership.T @ graph @ membership).tocoo()
    linked_ids = np.unique(all_weights.row[all_weights.row != all_weights.col])
    weights = all_weights.tocsr()[linked_ids][:, linked_ids].toarray()
    np.fill_diagonal(weights, 0)
    sizes, has_link = np.bincount(communities)[linked_ids], weights.any(axis=1)
    while len(undersized := np.flatnonzero((sizes < min_size) & has_link)):
        source = undersized[sizes[undersized].argmin()]
        target = (weights[source] / np.sqrt(sizes)).argmax()
        communities[communities == linked_ids[source]] = linked_ids[target]
        sizes[target] += sizes[source]
        weights[target] += weights[source]
        weights[:, target] += weights[:, source]
        weights[source] = weights[:, source] = weights[target, target] = 0
        has_link[source], has_link[target] = False, weights[target].any()
    return communities


def _assign_documents(
    counts: sparse.csr_array, concept_terms: np.ndarray, communities: np.ndarray
) -> np.ndarray:
    """Return each document's community: the vote of its concepts, refined by iterated naive Bayes.

    Naive Bayes uses every term, so it also assigns the documents that mention no concept.
    """
    weights, is_assigned = counts.log1p(), communities >= 0
    totals = weights.sum(axis=1)[:, None]
    scales = np.minimum(0.5, _MAX_DOCUMENT_WEIGHT / np.maximum(totals, 1))
    shape = counts.shape[1], max(communities.max() + 1, 1)
    membership = count_pairs(concept_terms[is_assigned], communities[is_assigned], shape)
    votes = (weights @ membership).toarray() ** 2
    votes /= np.maximum(votes.max(axis=1, keepdims=True), 1e-9)
    posteriors = votes / np.maximum(votes.sum(axis=1, keepdims=True), 1e-9)
    for _ in range(_BAYES_ITERATIONS):
        term_weights = weights.T @ posteriors + _TERM_SMOOTHING
        log_likelihoods = scales * (weights @ np.log(term_weights / term_weights.sum(axis=0)))
        logits = log_likelihoods + np.log(posteriors.sum(axis=0) + 1) + np.log(votes + _VOTE_SMOOTHING)
        posteriors = softmax(logits, axis=1)
    return np.where(totals[:, 0] > 0, posteriors.argmax(axis=1), -1)
