"""Selecting each paper's topics, emerging topics and broader topics from its scored candidates."""

import threading
from typing import Annotated, Any, NamedTuple

import numpy as np

from classifier.array_types import Array
from classifier.jit import jit_inline, jit_phase
from classifier.jit_typed import jit_typed
from classifier.options import PipelineOptions
from classifier.topics.candidates import HIERARCHY, SEMANTIC, SYNTACTIC, Candidates
from classifier.topics.vocabulary import Vocabulary

SCORES = [thousandths / 1000 for thousandths in range(1001)]
CHOICE = np.dtype([("concept", np.int32), ("score", np.int32), ("row", np.int32)])
"""A selected concept, its score in thousandths, and its candidate's row (-1 for a broader topic)."""

_UNLIMITED = 1 << 30
_MODULE_MASKS = {"syntactic": SYNTACTIC, "semantic": SEMANTIC, "both": SYNTACTIC | SEMANTIC | HIERARCHY}
_ANCESTOR_LEVELS = {"no": 0, "first": 1, "all": _UNLIMITED}
_VISIT = np.dtype([("concept", np.int32), ("level", np.int32)])


class Choices(NamedTuple):
    """Paper p has `records[paper_offsets[p] : paper_offsets[p + 1]]`, by falling score, then by label."""

    records: Annotated[np.ndarray, CHOICE]
    paper_offsets: Array[np.int32]


class Selection(NamedTuple):
    """The lists of an event, in its order."""

    topics: Choices
    broader: Choices
    emerging: Choices

    def get_rows(self) -> np.ndarray:
        """Return the candidate rows of all selected topics and emerging topics."""
        return np.concatenate(
            [records["row"][: offsets[-1]] for records, offsets in (self.topics, self.emerging)]
        )


class _ListRules(NamedTuple):
    """Which candidates go into one list of the event."""

    min_score: int
    max_count: int
    first_concept: int
    end_concept: int
    via_mask: int
    fallback_count: int
    """This many of the best candidates need only `min_score`; later ones need `confident_score`."""
    confident_score: int


class _SelectionRules(NamedTuple):
    topics: _ListRules
    emerging: _ListRules
    ancestor_levels: int
    is_excluded: Array[np.bool_]
    parent_starts: Array[np.int32]
    parent_rows: Array[np.int32]


class _Traversal(NamedTuple):
    is_visited: Array[np.bool_]
    """By concept; all false between papers."""
    queue: Annotated[np.ndarray, _VISIT]


class Selector:
    def __init__(
        self,
        vocabulary: Vocabulary,
        defaults: dict[str, Any],
        options: PipelineOptions,
        is_excluded: np.ndarray,
    ) -> None:
        """`defaults` are the model's parameters. An explicit `min_score` lifts their limits on counts."""
        min_scores = [defaults["min_score"], defaults["min_emerging"]]
        max_counts = [defaults["top"], defaults["top_emerging"]]
        min_scores.append(defaults.get("fallback_score", defaults["min_score"]))
        if options.min_score is not None:
            min_scores, max_counts = [options.min_score] * 3, [_UNLIMITED] * 2
        if options.top:
            max_counts = [min(options.top, _UNLIMITED), min(options.top, max_counts[1])]
        min_score, min_emerging, fallback_score = np.searchsorted(SCORES, min_scores).tolist()
        fallback_count = defaults.get("fallback_count", 0)
        self.via_mask = _MODULE_MASKS[options.modules]
        self._rules = _SelectionRules(
            _ListRules(
                fallback_score, max_counts[0], 0, vocabulary.size, self.via_mask, fallback_count, min_score
            ),
            _ListRules(
                min_emerging,
                max_counts[1],
                vocabulary.size,
                len(is_excluded),
                _MODULE_MASKS["both"],
                0,
                min_emerging,
            ),
            _ANCESTOR_LEVELS[options.enhancement],
            is_excluded,
            vocabulary.parent_starts,
            vocabulary.parent_rows,
        )
        self._thread_state = threading.local()

    def select(self, candidates: Candidates, scores: np.ndarray, is_foreign: np.ndarray) -> Selection:
        """In a paper that `is_foreign`, only names of several words are trusted."""
        if not hasattr(self._thread_state, "traversal"):
            size = len(self._rules.is_excluded)
            self._thread_state.traversal = _Traversal(np.zeros(size, np.bool_), np.empty(size, _VISIT))
        capacity = 64 * len(is_foreign) + 1
        while True:
            offsets = np.zeros((3, len(is_foreign) + 1), np.int32)
            selection = Selection(
                topics=Choices(np.empty(len(scores), CHOICE), offsets[0]),
                broader=Choices(np.empty(capacity, CHOICE), offsets[1]),
                emerging=Choices(np.empty(len(scores), CHOICE), offsets[2]),
            )
            _select_all(candidates, scores, is_foreign, self._rules, self._thread_state.traversal, selection)
            if offsets[1, -1] < capacity:
                return selection
            capacity *= 4


@jit_inline
def _insert_choice(choices: Choices, paper: int, concept: int, score: int, row: int) -> None:
    """Insert into the last paper's sorted records, unless `choices` is full. Concepts are in label order."""
    records, index = choices.records, np.int64(choices.paper_offsets[paper + 1])
    if index == len(records):
        return
    choices.paper_offsets[paper + 1] += 1
    while index > choices.paper_offsets[paper] and (
        records[index - 1].score < score
        or (records[index - 1].score == score and records[index - 1].concept > concept)
    ):
        records[index] = records[index - 1]
        index -= 1
    records[index].concept, records[index].score, records[index].row = concept, score, row


@jit_phase
def _select_list(
    paper: int,
    min_words: int,
    candidates: Candidates,
    scores: np.ndarray,
    rules: _ListRules,
    is_excluded: np.ndarray,
    choices: Choices,
) -> None:
    offsets = choices.paper_offsets
    offsets[paper + 1] = offsets[paper]
    for row in range(
        np.int64(candidates.paper_offsets[paper]), np.int64(candidates.paper_offsets[paper + 1])
    ):
        record = candidates.records[row]
        if (
            scores[row] >= rules.min_score
            and rules.first_concept <= record.concept < rules.end_concept
            and record.via & rules.via_mask
            and not is_excluded[record.concept]
            and candidates.features[row].mention_words >= min_words
        ):
            _insert_choice(choices, paper, record.concept, scores[row], row)
    offsets[paper + 1] = min(offsets[paper + 1], offsets[paper] + rules.max_count)
    while (
        offsets[paper + 1] > offsets[paper] + rules.fallback_count
        and choices.records[offsets[paper + 1] - 1].score < rules.confident_score
    ):
        offsets[paper + 1] -= 1


@jit_phase
def _select_broader(paper: int, rules: _SelectionRules, traversal: _Traversal, selection: Selection) -> None:
    """Walk up from the topics, best first, so that an ancestor takes the best score below it."""
    is_visited, queue, queue_end = traversal.is_visited, traversal.queue, 0
    selection.broader.paper_offsets[paper + 1] = selection.broader.paper_offsets[paper]
    for choices in (selection.topics, selection.emerging):
        for index in range(choices.paper_offsets[paper], choices.paper_offsets[paper + 1]):
            is_visited[choices.records[index].concept] = True
    topics, emerging = selection.topics, selection.emerging
    t, e = np.int64(topics.paper_offsets[paper]), np.int64(emerging.paper_offsets[paper])
    while t < topics.paper_offsets[paper + 1] or e < emerging.paper_offsets[paper + 1]:
        is_topic = e == emerging.paper_offsets[paper + 1] or (
            t < topics.paper_offsets[paper + 1] and topics.records[t].score >= emerging.records[e].score
        )
        choice = topics.records[t] if is_topic else emerging.records[e]
        t, e = t + is_topic, e + (not is_topic)
        queue[queue_end].concept, queue[queue_end].level = choice.concept, 0
        head, queue_end = queue_end, queue_end + 1
        while head < queue_end and queue[head].level < rules.ancestor_levels:
            visit, head = queue[head], head + 1
            for link in range(rules.parent_starts[visit.concept], rules.parent_starts[visit.concept + 1]):
                parent = rules.parent_rows[link]
                if not is_visited[parent]:
                    is_visited[parent] = True
                    queue[queue_end].concept, queue[queue_end].level = parent, visit.level + 1
                    queue_end += 1
                    if not rules.is_excluded[parent]:
                        _insert_choice(selection.broader, paper, parent, choice.score, np.int64(-1))
    for index in range(queue_end):
        is_visited[queue[index].concept] = False


@jit_typed
def _select_all(
    candidates: Candidates,
    scores: Array[np.int32],
    is_foreign: Array[np.bool_],
    rules: _SelectionRules,
    traversal: _Traversal,
    selection: Selection,
) -> None:
    for paper in range(len(is_foreign)):
        min_words = 2 if is_foreign[paper] else 0
        _select_list(paper, min_words, candidates, scores, rules.topics, rules.is_excluded, selection.topics)
        _select_list(
            paper, min_words, candidates, scores, rules.emerging, rules.is_excluded, selection.emerging
        )
        _select_broader(paper, rules, traversal, selection)
