"""Building the nodes of the tree, and labelling each community by its most representative concepts."""

import re
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from classifier.concept_map.communities import Subtree
from classifier.concept_map.evidence import ConceptEvidence
from classifier.concept_map.tree import CommunityNode, ConceptNode, MapNode, PolarityCounts

_LABEL_CONCEPT_COUNT = 3
_PHRASE_BONUS = 1.5


def aggregate_nodes(children: Sequence[MapNode]) -> tuple[int, float, PolarityCounts]:
    """Return the `size`, `sentiment` and `tally` of the parent of `children`."""
    polarity_counts = np.sum([child.tally for child in children], axis=0)
    return sum(child.size for child in children), *_compute_sentiment(polarity_counts)


def _compute_sentiment(polarity_counts: np.ndarray) -> tuple[float, PolarityCounts]:
    negative, neutral, positive = polarity_counts.tolist()
    return round((positive - negative) / (negative + neutral + positive), 3), (negative, neutral, positive)


class NodeBuilder:
    """`names`, `polarity_counts` and `keyness` are by concept. Siblings are sorted by descending size."""

    def __init__(
        self,
        names: list[list[str]],
        polarity_counts: np.ndarray,
        evidence: ConceptEvidence,
        graph: sparse.csr_array,
        keyness: np.ndarray,
    ) -> None:
        self._names, self._polarity_counts = names, polarity_counts
        self._evidence, self._graph = evidence, graph
        is_phrase = np.array([" " in label for label, *_ in names])
        support = np.maximum(evidence.document_counts * evidence.purity - 1, 0.1)  # discounts one document
        self._label_scores = support * np.sqrt((evidence.purity + 0.01) * keyness) * _PHRASE_BONUS**is_phrase

    def build_communities(
        self, subtrees: list[Subtree], parent_label: str = ""
    ) -> tuple[list[CommunityNode], list[int]]:
        """Return the sorted nodes, and each subtree's index among them."""
        nodes = [self._build_community(subtree, parent_label) for subtree in subtrees]
        order = np.argsort([-node.size for node in nodes], kind="stable")
        return [nodes[i] for i in order], np.argsort(order).tolist()

    def _build_community(self, subtree: Subtree, parent_label: str) -> CommunityNode:
        label = self._choose_label(_flatten_subtree(subtree), parent_label)
        children: list[CommunityNode | ConceptNode]
        if isinstance(subtree, list):
            children = [*self.build_communities(subtree, label)[0]]
        else:
            order = np.argsort(-self._evidence.document_counts[subtree], kind="stable")
            children = [*map(self._build_concept, subtree[order])]
        return CommunityNode(label, *aggregate_nodes(children), children)

    def _build_concept(self, concept: int) -> ConceptNode:
        label, *variants = self._names[concept]
        size = int(self._evidence.document_counts[concept])
        sentiment, polarity_counts = _compute_sentiment(self._polarity_counts[concept])
        examples, papers = self._evidence.build_examples(concept), self._evidence.cite_papers(concept)
        return ConceptNode(label, size, sentiment, polarity_counts, int(concept), variants, examples, papers)

    def _choose_label(self, members: np.ndarray, parent_label: str) -> str:
        """Join the labels of the top-scoring, mostly internally linked concepts that share no word stem."""
        edges = self._graph[members]
        internal_shares = edges[:, members].sum(axis=1) / edges.sum(axis=1)
        labels: list[str] = []
        used_stems: set[str] = set()
        for concept in members[np.argsort(-self._label_scores[members] * internal_shares, kind="stable")]:
            label = self._names[concept][0]
            stems = {word.removesuffix("s")[:5] for word in re.findall(r"\w+", label.casefold())}
            if not stems & used_stems and " · ".join([*labels, label]) != parent_label:
                labels.append(label)
                used_stems |= stems
            if len(labels) == _LABEL_CONCEPT_COUNT:
                break
        return " · ".join(labels or [parent_label])


def _flatten_subtree(subtree: Subtree) -> np.ndarray:
    return np.concatenate(list(map(_flatten_subtree, subtree))) if isinstance(subtree, list) else subtree
