"""Finding term mentions: the topics model's concepts, and the noun phrases that the corpus repeats."""

from collections.abc import Iterator

import numpy as np

from classifier.concept_map import token_tags as tt
from classifier.concept_map.arrays import count_pairs, enumerate_keys, is_member
from classifier.concept_map.corpus import MapCorpus
from classifier.concept_map.spans import TermSpans, hash_phrases
from classifier.concept_map.wordlists import FILLERS, GENERAL
from classifier.jit import jit
from classifier.text.tokens import FIELD, PUNCTUATION

_MAX_PHRASE_WORDS = 4
_MIN_CLAUSE_END_SHARE = 0.15
_MAX_SMALL_CORPUS_SIZE = 150
_MIN_EMPHASIS = 3  # mentions, where one in a title counts twice
# The minimum normalised pointwise mutual information between the parts of a phrase.
_MIN_COHESION, _MIN_VERBAL_COHESION = 0.2, 0.45
_MIN_VERBAL_COUNT = 5  # a phrase with a verb form or "of" is rarely a term, so it needs more occurrences


def find_mentions(
    corpus: MapCorpus, is_prose: np.ndarray, is_counted: np.ndarray, min_documents: int
) -> TermSpans:
    """Return the mentions, in `is_prose` sentences, of terms that `min_documents` use in `is_counted` ones.

    In a small corpus, one document suffices for a phrase that is a known topic or reaches `_MIN_EMPHASIS`.
    Mentions are in text order and never overlap: the longest wins. Each wording is a separate term.
    """
    topics, is_small = corpus.topic_mentions, len(corpus.papers) <= _MAX_SMALL_CORPUS_SIZE
    batches = list(_PhraseFinder(corpus, is_prose).find_phrases(min_documents))
    batches.append((topics.first, topics.end, np.ones(len(topics.first))))
    first, end, cohesion = map(np.concatenate, zip(*batches, strict=True))
    terms, counts = enumerate_keys(corpus.hasher.hash_spans(first, end), 1 if is_small else min_documents)
    is_usable = is_prose[corpus.sentence_ids[first]] & (corpus.tags[first] != tt.CODE) & (terms >= 0)
    candidates = TermSpans(first, end, terms)

    def find_frequent_terms(spans: TermSpans) -> np.ndarray:
        spans = spans.take(is_counted[corpus.sentence_ids[spans.first]])
        matrix = count_pairs(
            spans.terms, corpus.get_documents(spans.first), (len(counts), len(corpus.papers))
        )
        return np.diff(matrix.indptr) >= min_documents

    priorities = (np.minimum(end - first, 7) * 16 + np.clip(cohesion, 0, 1) * 15).astype(np.uint8)
    is_emphasised = np.zeros(len(counts), bool)
    if is_small:
        is_phrase = (end - first > 1) & (corpus.flags[end - 1] & tt.AFTER_HYPHEN == 0)
        is_topic = np.arange(len(first)) >= len(first) - len(topics.first)
        emphasis = is_phrase * is_counted[corpus.sentence_ids[first]]
        emphasis = emphasis * (1 + corpus.is_in_title(first) + _MIN_EMPHASIS * is_topic)
        is_emphasised = np.bincount(terms, emphasis, len(counts)) >= _MIN_EMPHASIS
        priorities[find_frequent_terms(candidates)[terms] & (end - first > 1)] += 128
    order = np.argsort(~priorities, kind="stable")
    candidates = candidates.take(order[is_usable[order]])

    # The first pass removes phrases that mostly occur inside longer ones; the second matches their parts.
    for _ in range(2):
        mentions = candidates.take(_resolve_overlaps(candidates, len(corpus.tags)))
        is_frequent = find_frequent_terms(mentions) | is_emphasised
        candidates = candidates.take(is_frequent[candidates.terms])
    is_general = is_member(
        corpus.hasher.hash_spans(mentions.first, mentions.end), hash_phrases(GENERAL + FILLERS)
    )
    return mentions.take(is_frequent[mentions.terms] & ~is_general)


@jit
def _resolve_overlaps(spans: TermSpans, token_count: int) -> np.ndarray:
    """Greedily accept each span that overlaps no accepted one. Return their indices, in text order."""
    span_by_token = np.empty(token_count, np.int32)
    for token in range(token_count):
        span_by_token[token] = -1
    for span in range(len(spans.first)):
        is_free = True
        for token in range(spans.first[span], spans.end[span]):
            is_free = is_free and span_by_token[token] < 0
        if is_free:
            for token in range(spans.first[span], spans.end[span]):
                span_by_token[token] = span
    accepted_count = 0
    for token in range(token_count):  # compacts the array in place
        if span_by_token[token] >= 0 and spans.first[span_by_token[token]] == token:
            span_by_token[accepted_count] = span_by_token[token]
            accepted_count += 1
    return span_by_token[:accepted_count]


class _PhraseFinder:
    """Arrays over the words that a term may contain. Hyphenated tokens form one indivisible word."""

    def __init__(self, corpus: MapCorpus, is_prose: np.ndarray) -> None:
        self._hasher = corpus.hasher
        first = np.flatnonzero(corpus.flags & tt.AFTER_HYPHEN == 0).astype(np.int32)
        end = np.append(first, np.int32(len(corpus.flags)))[1:]
        tags, is_compound = corpus.tags[end - 1], end - first > 1
        is_name = corpus.flags[first] & (tt.ACRONYM | tt.CAPITALISED) > 0
        tags[is_compound & is_name & (tags == tt.NUMBER)] = tt.NOUN  # GPT-4
        tags[is_compound & np.isin(tags, (tt.OTHER, tt.STOP, tt.PARTICIPLE))] = tt.ADJECTIVE  # fine-grained
        is_usable = np.isin(tags, (tt.NOUN, tt.ADJECTIVE, tt.GERUND, tt.PARTICIPLE, tt.OF))
        is_usable[1:] |= (tags[1:] == tt.OTHER) & np.isin(tags[:-1], (tt.NOUN, tt.ADJECTIVE))
        is_usable &= is_prose[corpus.sentence_ids[first]]
        hashes = self._hasher.hash_spans(first[is_usable], end[is_usable])
        is_usable[is_usable] = ~is_member(hashes, hash_phrases(FILLERS))
        self._first, self._end, self._tags = first[is_usable], end[is_usable], tags[is_usable]
        self._is_verbal = np.isin(self._tags, (tt.GERUND, tt.PARTICIPLE, tt.OF, tt.OTHER))
        self._ends_clause = np.append(corpus.boundary_types, FIELD)[self._end] >= PUNCTUATION
        is_after_space = corpus.flags[self._first[1:]] & tt.AFTER_SPACE > 0
        self._joins_next = np.zeros(len(self._first), bool)
        self._joins_next[:-1] = (self._end[:-1] == self._first[1:]) & is_after_space
        self._joins_next &= self._tags != tt.OTHER

    def find_phrases(self, min_count: int) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Yield, for each length, the first token, end token and cohesion of the repeated noun phrases."""
        word_count = len(self._first)
        starts = np.arange(word_count)
        counts = {}  # by length, the corpus frequency of the n-gram that starts at each word
        for length in range(1, _MAX_PHRASE_WORDS + 1):
            hashes = self._hasher.hash_spans(self._first[starts], self._end[starts + length - 1])
            ngrams, frequencies = enumerate_keys(hashes, min_count)
            starts, ngrams = starts[ngrams >= 0], ngrams[ngrams >= 0]
            counts[length] = np.zeros(word_count + 1, np.float32)
            counts[length][starts] = frequencies[ngrams]

            heads = starts + length - 1
            head_tags = self._tags[heads]
            if length == 1:
                cohesion = np.zeros(len(starts))
                is_accepted = head_tags == tt.NOUN
            else:
                joint_counts = counts[length][starts]
                products = [counts[i][starts] * counts[length - i][starts + i] for i in range(1, length)]
                cohesion = np.log(joint_counts * word_count / np.max(products, 0)) / np.log(
                    word_count / joint_counts
                )
                is_ambiguous = (head_tags == tt.OTHER) | (head_tags == tt.ADJECTIVE)
                is_verbal = np.any([self._is_verbal[starts + i] for i in range(length)], 0) | is_ambiguous
                is_accepted = cohesion >= np.where(is_verbal, _MIN_VERBAL_COHESION, _MIN_COHESION)
                is_accepted &= ~is_verbal | (joint_counts >= _MIN_VERBAL_COUNT)
                # A verb or adjective that often ends a clause is used as a noun, as in "bond yield".
                clause_end_counts = np.bincount(ngrams, self._ends_clause[heads])[ngrams]
                is_used_as_noun = is_ambiguous & (clause_end_counts >= _MIN_CLAUSE_END_SHARE * joint_counts)
                is_accepted &= (head_tags == tt.NOUN) | (head_tags == tt.GERUND) | is_used_as_noun
                is_accepted &= self._tags[starts] != tt.OF
            yield self._first[starts[is_accepted]], self._end[heads[is_accepted]], cohesion[is_accepted]
            starts = starts[self._joins_next[heads] & (counts[length][starts + 1] > 0)]
