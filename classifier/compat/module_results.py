"""The concepts that cso-classifier's syntactic and semantic modules list for each paper."""

from collections.abc import Iterator
from itertools import groupby, pairwise
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from classifier.compat.knee import count_before_knee
from classifier.text import tokens as tk
from classifier.topics import names as nm
from classifier.topics.aggregation import CLOSE_SIMILARITY, NameArrays
from classifier.topics.matcher import Matches
from classifier.topics.semantic import IDENTICAL


class Finding(NamedTuple):
    weight: float
    """From 0 to 1."""
    spans: list[tuple[int, int]]
    """The token ranges that explain it."""


type Findings = dict[int, Finding]
"""One module's concepts for one paper."""


def list_syntactic(tokens: tk.Tokens, matches: Matches, names: NameArrays) -> list[Findings]:
    """Return, for each paper, the vocabulary's own names that stand outside hyphenated words."""
    follows_hyphen = (tokens.boundary_types == tk.NO_SPACE) & (
        tokens.code_points[tokens.starts - 1] == ord("-")
    )
    follows_hyphen = np.append(follows_hyphen, False)
    hits = matches.hits[matches.hits["name"] >= 0]
    hits = hits[
        (hits["kind"] != nm.DEFINED_ACRONYM)
        & (names.name_flags[hits["name"]] & nm.MINED == 0)
        & (hits["similarity"] >= CLOSE_SIMILARITY)
        & ~follows_hyphen[hits["first"]]
        & ~follows_hyphen[hits["end"]]
    ]
    papers, concepts = tokens.get_paper_indices(hits["first"]), names.name_concepts[hits["name"]]
    columns = hits["first"], hits["end"], papers, concepts, hits["similarity"]
    results: list[Findings] = [{} for _ in range(tokens.paper_count)]
    previous_first = previous_words = 0
    for first, group in groupby(zip(*(column.tolist() for column in columns), strict=True), itemgetter(0)):
        # A listed window hides the shorter ones that start with its first or second word.
        windows = list(group)
        words = windows[-1][1] - first
        if first == previous_first + 1 and words < previous_words:
            continue
        previous_first, previous_words = first, words
        for _, end, paper, concept, similarity in windows:
            if end - first == words:
                weight, spans = results[paper].get(concept) or (0, [])
                results[paper][concept] = Finding(max(weight, round(similarity, 3)), [*spans, (first, end)])
    return results


def list_semantic(matches: Matches, names: NameArrays, is_excluded: np.ndarray) -> Iterator[Findings]:
    """Yield, for each paper, its word2vec neighbours down to the knee of their scores, best first."""
    records, offsets = matches.neighbours
    concepts = names.name_concepts[records["name"]]
    columns = concepts, is_excluded[concepts], records["closeness"], records["first"], records["end"]
    rows = list(zip(*(column.tolist() for column in columns), strict=True))
    all_scores = (records["entry_count"] * records["gram_count"]).tolist()
    for start, stop in pairwise(offsets.tolist()):
        max_score = max([1, *all_scores[start:stop]])
        scores: dict[int, int] = {}
        spans: dict[int, list[tuple[int, int]]] = {}
        for (concept, is_skipped, closeness, first, end), score in zip(
            rows[start:stop], all_scores[start:stop], strict=True
        ):
            if not is_skipped:
                scores[concept] = max(scores.get(concept, 0), max_score if closeness == IDENTICAL else score)
                spans.setdefault(concept, []).append((first, end))
        ranked = sorted(filter(itemgetter(1), scores.items()), key=itemgetter(1), reverse=True)
        count = count_before_knee([score for _, score in ranked])
        yield {concept: Finding(score / ranked[0][1], spans[concept]) for concept, score in ranked[:count]}
