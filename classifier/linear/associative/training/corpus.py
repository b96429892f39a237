"""The training input of the associative model: a term vocabulary and the vectors of all texts."""

import tempfile
from collections.abc import Iterable, Sequence
from typing import IO, NamedTuple

import numpy as np

from classifier.linear.features import Features, Vectors
from classifier.linear.terms import CONTENT_BIGRAMS, UNIGRAMS, FeatureGroup, Texts
from classifier.linear.training import build_features, extract_distinct_terms
from classifier.text.tokens import ABSTRACT, KEYWORDS, TITLE

DEFAULT_GROUPS = (
    FeatureGroup((TITLE, ABSTRACT, KEYWORDS), UNIGRAMS | CONTENT_BIGRAMS),
    FeatureGroup((TITLE,), UNIGRAMS | CONTENT_BIGRAMS, 0.5),
)

_MAX_COUNTED_TERMS = 3_000_000
_MAX_PENDING_TERMS = 8_000_000
_MAX_DOCUMENT_SHARE = 0.4  # terms in a larger share of the texts are stop words
_MIN_TEXTS_FOR_STOP_WORDS = 200
_WORD_PRIORITY = 4  # a word ranks like a pair or n-gram with this multiple of its document frequency


class TrainingCorpus(NamedTuple):
    """`vectors` holds one row for each text, and is mapped from a temporary file."""

    features: Features
    vectors: Vectors

    @property
    def text_count(self) -> int:
        return len(self.vectors.indptr) - 1

    def select_vectors(self, text_indexes: np.ndarray) -> Vectors:
        """Copy the vectors of `text_indexes`, as input for `AssociativeModel.encode_vectors`."""
        values, rows, indptr = self.vectors
        starts = indptr[text_indexes]
        lengths = indptr[text_indexes + 1] - starts
        selected_indptr = np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32)
        positions = np.repeat(starts - selected_indptr[:-1], lengths) + np.arange(selected_indptr[-1])
        return Vectors(values[positions], rows[positions], selected_indptr)


class _TermCounter:
    """Document frequencies in bounded memory: beyond `_MAX_COUNTED_TERMS`, the rarest terms are dropped."""

    def __init__(self, groups: Sequence[FeatureGroup]) -> None:
        self.groups = groups
        self.keys, self.counts = np.empty(0, np.uint64), np.empty(0, np.int64)
        self._pending: list[np.ndarray] = []

    def add_texts(self, texts: Texts) -> None:
        self._pending.append(extract_distinct_terms(texts, self.groups)[0])
        if sum(map(len, self._pending)) > _MAX_PENDING_TERMS:
            self.merge_pending()

    def merge_pending(self) -> None:
        new_keys, new_counts = np.unique(np.concatenate([self.keys[:0], *self._pending]), return_counts=True)
        keys, counts = np.concatenate([self.keys, new_keys]), np.concatenate([self.counts, new_counts])
        self._pending = []
        if not len(keys):
            return
        order = np.argsort(keys, kind="stable")
        keys = keys[order]
        starts = np.flatnonzero(np.concatenate([[True], keys[1:] != keys[:-1]]))
        keys, counts = keys[starts], np.add.reduceat(counts[order], starts)
        if len(keys) > _MAX_COUNTED_TERMS:
            is_frequent = counts > np.partition(counts, -_MAX_COUNTED_TERMS)[-_MAX_COUNTED_TERMS]
            keys, counts = keys[is_frequent], counts[is_frequent]
        self.keys, self.counts = keys, counts


def select_features(
    batches: Iterable[Texts],
    groups: Sequence[FeatureGroup] = DEFAULT_GROUPS,
    max_terms: int = 150_000,
    min_texts: int = 2,
) -> Features:
    """Return up to `max_terms` terms that occur in at least `min_texts` texts, most frequent first."""
    words = _TermCounter([group._replace(kinds=group.kinds & UNIGRAMS) for group in groups])
    others = _TermCounter([group._replace(kinds=group.kinds & ~UNIGRAMS) for group in groups])
    text_count = 0
    for texts in batches:
        text_count += len(texts.ranges)
        words.add_texts(texts)
        others.add_texts(texts)
    words.merge_pending()
    others.merge_pending()
    keys, counts = np.concatenate([words.keys, others.keys]), np.concatenate([words.counts, others.counts])
    priorities = np.concatenate([words.counts * _WORD_PRIORITY, others.counts])
    max_count = max(_MAX_DOCUMENT_SHARE * text_count, _MIN_TEXTS_FOR_STOP_WORDS)
    eligible = np.flatnonzero((counts >= min_texts) & (counts <= max_count))
    selected = eligible[np.argsort(-priorities[eligible], kind="stable")[:max_terms]]
    return build_features(groups, keys[selected], counts[selected], text_count)


def build_corpus(features: Features, batches: Iterable[Texts]) -> TrainingCorpus:
    """Vectorise `batches` one at a time. Memory use is independent of their number."""
    lengths = [np.zeros(1, np.int64)]
    with tempfile.TemporaryFile() as value_file, tempfile.TemporaryFile() as row_file:
        for texts in batches:
            values, rows, indptr = features.vectorise_texts(texts)
            value_file.write(values.data)
            row_file.write(rows.data)
            lengths.append(np.diff(indptr))
        arrays = _map_file(value_file, np.float32), _map_file(row_file, np.uint32)
    return TrainingCorpus(features, Vectors(*arrays, np.cumsum(np.concatenate(lengths))))


def _map_file(file: IO[bytes], dtype: type) -> np.ndarray:
    file.write(bytes(4))  # an empty file cannot be mapped
    file.flush()
    return np.asarray(np.memmap(file, dtype, "r"))[:-1]
