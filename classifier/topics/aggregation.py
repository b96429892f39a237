"""Turning a paper's word2vec neighbours and name hits into candidates and their features."""

from typing import NamedTuple

import numpy as np

from classifier.array_types import Array
from classifier.jit import jit_inline, jit_phase
from classifier.text import tokens as tk
from classifier.topics import names as nm
from classifier.topics.candidates import SEMANTIC, SYNTACTIC, Candidates, add_evidence, ensure_candidate
from classifier.topics.features import ABSTRACT_TOKENS
from classifier.topics.lexicon import NOUN

CLOSE_SIMILARITY = nm.MIN_SIMILARITY - 1e-9
_MIN_INFLECTION_SIMILARITY = 0.8  # "robot" for "robots" passes
_NESTED_HEADING_WEIGHT = 0.4
_HYPHEN = ord("-")


class NameArrays(NamedTuple):
    name_concepts: Array[np.int32]
    name_flags: Array[np.uint8]
    name_fits: Array[np.float32]
    """Each name's `label_similarity`."""
    min_semantic_score: float
    """A word2vec neighbour with a lower `semantic_score` is ignored."""


class PaperSpan(NamedTuple):
    """A paper's index in its batch, and the token offsets of its fields."""

    number: int
    title: int
    abstract: int
    keywords: int
    end: int


@jit_inline
def _get_length_discount(paper: PaperSpan) -> float:
    """Return the weight of one occurrence in the abstract, which is below 1 in a long text."""
    return min(1.0, (ABSTRACT_TOKENS / (paper.end - paper.title + 1)) ** 0.75)


@jit_inline
def _follows_hyphen(tokens: tk.Tokens, token: int) -> bool:
    return (
        tokens.boundary_types[token] == tk.NO_SPACE
        and tokens.code_points[tokens.starts[token] - 1] == _HYPHEN
    )


@jit_phase
def add_neighbours(
    paper: PaperSpan,
    neighbours: np.ndarray,
    names: NameArrays,
    candidates: Candidates,
    row_by_concept: np.ndarray,
) -> None:
    """Add a candidate for each of the paper's `NEIGHBOUR` records."""
    discount, max_score = _get_length_discount(paper), 1
    for n in range(len(neighbours)):
        max_score = max(max_score, neighbours[n].entry_count * neighbours[n].gram_count)
    for n in range(len(neighbours)):
        neighbour = neighbours[n]
        score = neighbour.entry_count * neighbour.gram_count / max_score
        if score < names.min_semantic_score:
            continue
        row = ensure_candidate(candidates, row_by_concept, paper.number, names.name_concepts[neighbour.name])
        record, features = candidates.records[row], candidates.features[row]
        record.via = SEMANTIC
        features.semantic_score = max(features.semantic_score, score)
        features.gram_count = max(features.gram_count, neighbour.gram_count * discount)
        features.gram_in_heading = max(features.gram_in_heading, neighbour.in_heading)
        if neighbour.closeness > features.gram_closeness:
            features.gram_closeness = neighbour.closeness
            record.evidence_firsts[0], record.evidence_ends[0] = neighbour.first, neighbour.end


@jit_inline
def _count_mention(
    paper: PaperSpan,
    hit: np.record,
    features: np.record,
    is_standalone: bool,
    is_head_noun: bool,
    is_acronym: bool,
) -> None:
    in_heading = not paper.abstract <= hit.first < paper.keywords
    weight = 1.0 if in_heading else _get_length_discount(paper)
    features.mentions += weight
    features.standalone_mentions += weight * is_standalone
    features.head_noun_mentions += weight * is_head_noun
    features.spelled_out_mentions += weight * (not is_acronym)
    features.mention_words = max(features.mention_words, hit.end - hit.first)
    if in_heading:
        features.heading_mentions += 1.0 if is_standalone else _NESTED_HEADING_WEIGHT
    else:
        position = 1 - (hit.first - paper.abstract) / (paper.keywords - paper.abstract)
        features.first_mention_position = max(features.first_mention_position, position)


@jit_phase
def add_mentions(
    paper: PaperSpan,
    hits: np.ndarray,
    tokens: tk.Tokens,
    pos_tags: np.ndarray,
    names: NameArrays,
    candidates: Candidates,
    row_by_concept: np.ndarray,
) -> None:
    """Add a candidate for each of the paper's `HIT` records, and set the hits' `name` and `is_mention`."""
    group_start, covered_end = (
        0,
        np.int64(0),
    )  # `covered_end` is the furthest end of the hits that start earlier
    while group_start < len(hits):
        first, group_end = np.int64(hits[group_start].first), group_start
        max_words = exact_end = np.int64(0)
        while group_end < len(hits) and hits[group_end].first == first:
            exact_end = hits[group_end].end if hits[group_end].kind == nm.EXACT else exact_end
            group_end += 1
        for h in range(group_end - 1, group_start - 1, -1):  # longest first
            hit = hits[h]
            if hit.similarity < (_MIN_INFLECTION_SIMILARITY if hit.is_inflection else CLOSE_SIMILARITY):
                hit.name = -1
                continue
            end = np.int64(hit.end)
            is_hyphenated = _follows_hyphen(tokens, first) or (
                end < paper.end and _follows_hyphen(tokens, end)
            )
            is_standalone = not (is_hyphenated or end <= covered_end or end - first < max_words)
            max_words = max(max_words, end - first)
            row = ensure_candidate(candidates, row_by_concept, paper.number, names.name_concepts[hit.name])
            record, features = candidates.records[row], candidates.features[row]

            # Tokens that are exactly one name are not a misspelling of another.
            if (end == exact_end and not hit.is_inflection) or hit.kind == nm.SHADOWED_BY_DEFINITION:
                if not record.via:
                    record.evidence_firsts[0], record.evidence_ends[0] = first, end
                continue
            hit.is_mention = True
            features.mention_similarity = max(features.mention_similarity, hit.similarity)
            features.label_similarity = max(features.label_similarity, names.name_fits[hit.name])
            if record.mention_end > first:
                continue  # another name of the concept has counted these tokens
            record.mention_end = end
            record.via |= SYNTACTIC
            add_evidence(record, tokens.hashes, first, end)
            precedes_noun = (
                end < paper.end and tokens.boundary_types[end] == tk.SPACE and pos_tags[end] == NOUN
            )
            is_acronym = names.name_flags[hit.name] & nm.ACRONYM != 0
            _count_mention(
                paper, hit, features, is_standalone, is_standalone and not precedes_noun, is_acronym
            )
        covered_end = max(covered_end, first + max_words)
        group_start = group_end
    for row in range(candidates.paper_offsets[paper.number], candidates.paper_offsets[paper.number + 1]):
        record = candidates.records[row]
        record.evidence_count = max(record.evidence_count, 1)  # without a mention, the closest n-gram
