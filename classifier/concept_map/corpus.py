"""All documents of a map as one token sequence, annotated by the topics and sentiment models."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from classifier.concept_map import token_tags
from classifier.concept_map.arrays import normalise_vectors
from classifier.concept_map.code_blocks import strip_code_blocks
from classifier.concept_map.options import Context
from classifier.concept_map.spans import SpanHasher, TermSpans
from classifier.sentiment.model import SentimentModel
from classifier.text.tokens import FIELDS, PARAGRAPH, PUNCTUATION, SENTENCE, TITLE, Tokens, tokenise
from classifier.topics.enricher import TopicEnricher
from schemas.paper import Paper

_BATCH_SIZE = 256
_BOUNDARY_BY_CONTEXT = {"sentence": SENTENCE, "paragraph": PARAGRAPH}
_CLOSING_PUNCTUATION = re.compile(r"""^[.!?。)\]"”']*""")


class MapCorpus:
    """Sentence s holds the tokens `sentence_offsets[s] : sentence_offsets[s + 1]`."""

    def __init__(self, papers: Sequence[Paper], topics: TopicEnricher, sentiment: SentimentModel) -> None:
        self.papers = papers
        self._batch_texts: list[str] = []
        self._batch_offsets = [0]
        batches_by_name = defaultdict(list)
        for start in range(0, len(papers), _BATCH_SIZE):
            tokens = tokenise(list(map(strip_code_blocks, papers[start : start + _BATCH_SIZE])))
            for name, array in _annotate_batch(tokens, self._batch_offsets[-1], topics, sentiment).items():
                batches_by_name[name].append(array)
            self._batch_texts.append(tokens.text)
            self._batch_offsets.append(self._batch_offsets[-1] + len(tokens.stems))

        def pop_array(name: str) -> np.ndarray:
            return np.concatenate(batches_by_name.pop(name))

        self.hasher = SpanHasher(pop_array("stems"))
        self._starts, self._ends = pop_array("starts"), pop_array("ends")
        self.boundary_types = pop_array("boundary_types")
        self.tags, self.flags = pop_array("tags"), pop_array("flags")
        self.topic_mentions = TermSpans(
            pop_array("topic_first"), pop_array("topic_end"), pop_array("topic_rows")
        )
        """Their `terms` are rows of the topics model's vocabulary."""
        self.polarities = pop_array("polarities")
        """-1, 0 or 1 for each sentence."""
        vectors = pop_array("vectors")
        self.vectors = normalise_vectors(vectors - vectors.mean(axis=0)) * vectors.any(axis=1, keepdims=True)
        """Each document's embedding, centred on the corpus mean and normalised."""

        starts_sentence = self.boundary_types >= SENTENCE
        self.sentence_ids = np.cumsum(starts_sentence, dtype=np.int32) - 1
        """The sentence of each token."""
        self.sentence_offsets = np.append(np.flatnonzero(starts_sentence), len(starts_sentence))
        fields = np.searchsorted(pop_array("field_ends"), self.sentence_offsets[:-1], "right")
        self.sentence_documents, self.sentence_fields = np.divmod(fields, FIELDS)

    def get_documents(self, token_indices: np.ndarray) -> np.ndarray:
        return self.sentence_documents[self.sentence_ids[token_indices]]

    def is_in_title(self, token_indices: np.ndarray) -> np.ndarray:
        return self.sentence_fields[self.sentence_ids[token_indices]] == TITLE

    def compute_context_ids(self, context: Context) -> np.ndarray:
        """Return the index of the sentence, paragraph or document that contains each sentence."""
        if context == "document":
            return self.sentence_documents
        return np.cumsum(self.boundary_types[self.sentence_offsets[:-1]] >= _BOUNDARY_BY_CONTEXT[context]) - 1

    def get_text(self, first: int, end: int) -> str:
        """Return the text of the tokens `first : end`."""
        return self._get_batch_text(first)[self._starts[first] : self._ends[end - 1]]

    def get_surrounding_text(self, first: int, end: int, max_length: int) -> tuple[str, str]:
        """Return the sentence's text before and after a span, each truncated to `max_length` characters."""
        sentence = self.sentence_ids[first]
        sentence_first, sentence_end = self.sentence_offsets[sentence : sentence + 2]
        text, start, stop = self._get_batch_text(first), self._starts[first], self._ends[end - 1]
        left, right = self._starts[sentence_first], self._ends[sentence_end - 1]
        if start - left > max_length:
            before = "… " + text[start - max_length : start].partition(" ")[2]
        else:
            before = text[left:start]
        if right - stop > max_length:
            return before, text[stop : stop + max_length].rpartition(" ")[0] + " …"
        return before, text[stop:right] + _CLOSING_PUNCTUATION.findall(text[right : right + 3])[0]

    def _get_batch_text(self, token_index: int) -> str:
        return self._batch_texts[bisect_right(self._batch_offsets, token_index) - 1]


def _annotate_batch(
    tokens: Tokens, offset: int, topics: TopicEnricher, sentiment: SentimentModel
) -> dict[str, np.ndarray]:
    """Return the batch's arrays by name. `offset` is the corpus index of its first token."""
    pos_tags, vectors, *_ = topics.matcher.lexicon.read(tokens)
    mentions = TermSpans(*topics.find_mentions(tokens))
    # Drop mentions that cross punctuation, such as "internet of things (iot)": its two parts are mentions.
    clause_ids = np.cumsum(tokens.boundary_types >= PUNCTUATION)
    is_in_one_clause = clause_ids[mentions.first] == clause_ids[mentions.end - 1]
    first, end, rows = mentions.take(is_in_one_clause & (pos_tags[mentions.first] != token_tags.STOP))
    sentence_offsets = np.append(np.flatnonzero(tokens.boundary_types >= SENTENCE), len(tokens.stems))
    return {
        # The tokeniser's arrays are views of much larger buffers, which copying releases.
        **{name: getattr(tokens, name).copy() for name in ("stems", "starts", "ends", "boundary_types")},
        "flags": token_tags.compute_flags(tokens),
        "tags": token_tags.refine_pos_tags(tokens, pos_tags),
        "vectors": vectors.astype(np.float32),
        "topic_first": first.astype(np.int64) + offset,
        "topic_end": end.astype(np.int64) + offset,
        "topic_rows": rows,
        "polarities": sentiment.predict_polarities(tokens, sentence_offsets),
        "field_ends": tokens.field_offsets[1:].astype(np.int64) + offset,
    }
