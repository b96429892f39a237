"""Rules that discard matches of the wrong concept, for models that have no indexed records to learn from."""

import numpy as np

from classifier.jit import jit, jit_inline
from classifier.text import tokens as tk
from classifier.topics.candidates import Candidates

_MIN_HOMONYM_SUPPORT_SHARE = 0.5


@jit_inline
def _get_hierarchy_support(candidates: Candidates, row: int) -> float:
    features = candidates.features[row]
    return features.child_support + features.parent_support + features.sibling_support


@jit
def discard_ambiguous_matches(
    hits: np.ndarray,
    name_concepts: np.ndarray,
    field_offsets: np.ndarray,
    candidates: Candidates,
    scores: np.ndarray,
) -> None:
    """Set the score of a named candidate to 0 if each of its mentions belongs to another concept.

    A mention belongs to another concept if it lies inside a longer name ("networks" in "neural networks"),
    or if the same tokens name a homonym that has much more support from its neighbours in the hierarchy.
    An ancestor that is discarded in this way still appears in `broader`.
    """
    mentions = np.array([index for index in range(len(hits)) if hits[index].is_mention], np.int64)
    row_by_concept = np.zeros(name_concepts.max() + 1 if len(name_concepts) else 0, np.int64)
    has_own_mention = np.zeros(len(scores), np.bool_)
    paper, covered_end, group_start = -1, 0, 0
    while group_start < len(mentions):
        first = hits[mentions[group_start]].first
        while first >= field_offsets[tk.FIELDS * (paper + 1)]:
            paper += 1
            for row in range(candidates.paper_offsets[paper], candidates.paper_offsets[paper + 1]):
                if candidates.features[row].mentions:
                    row_by_concept[candidates.records[row].concept] = row
        group_end, longest_end, max_support = group_start, 0, 0.0
        while group_end < len(mentions) and hits[mentions[group_end]].first == first:
            hit = hits[mentions[group_end]]
            support = _get_hierarchy_support(candidates, row_by_concept[name_concepts[hit.name]])
            if hit.end >= longest_end:
                max_support = support if hit.end > longest_end else max(max_support, support)
                longest_end = hit.end
            group_end += 1
        for index in mentions[group_start:group_end]:
            row = row_by_concept[name_concepts[hits[index].name]]
            is_longest = hits[index].end == longest_end > covered_end
            if (
                is_longest
                and _get_hierarchy_support(candidates, row) >= _MIN_HOMONYM_SUPPORT_SHARE * max_support
            ):
                has_own_mention[row] = True
        covered_end, group_start = max(covered_end, longest_end), group_end
    for row in range(len(scores)):
        if candidates.features[row].mentions and not has_own_mention[row]:
            scores[row] = 0
