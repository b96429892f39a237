"""The semantic module's word2vec cache: the names near the n-grams of a paper's noun chunks.

Neighbours are computed when the bundle is built. A cache key is one to three words, and each of its entries
holds a name, the number of neighbours that matched the name, and their best cosine as a percentage.
"""

import threading
from typing import Annotated, NamedTuple

import numpy as np

from classifier.array_types import Array
from classifier.bundles.model_data import ModelData, load_arrays
from classifier.jit import jit_inline, prefetch
from classifier.jit_typed import jit_typed_lazily
from classifier.text import tokens as tk
from classifier.text.acronyms import ACRONYM_SPAN, UNDEFINED
from classifier.text.hash_table import store_rows
from classifier.text.hashing import extend_hash
from classifier.topics.lexicon import ADJECTIVE, NOUN

MAX_GRAM_WORDS = 3
IDENTICAL = 100
"""The closeness of a key that is the name itself."""

NEIGHBOUR = np.dtype(
    [
        (field, np.int32)
        for field in ("name", "entry_count", "gram_count", "closeness", "first", "end", "in_heading")
    ]
)
"""One name in one paper. The tokens `first:end` are its closest n-gram."""
_GRAM = np.dtype([("first", np.uint32), ("length", np.uint32)])


class NeighbourIndex(NamedTuple):
    key_table: Array[np.uint64]
    key_starts: Array[np.int32]
    """Offsets into `entries`. The row -1 runs from the last offset to the first, and so is empty."""
    key_acronyms: Array[np.bool_]
    """Whether a key counts only when written as an acronym that the paper does not define."""
    entries: Array[np.int32]
    """See `pack_entry`."""


class Neighbours(NamedTuple):
    """Paper p has `records[paper_offsets[p] : paper_offsets[p + 1]]`, in order of first occurrence."""

    records: Annotated[np.ndarray, NEIGHBOUR]
    paper_offsets: Array[np.int32]

    @classmethod
    def create_empty(cls, paper_count: int) -> Neighbours:
        return cls(np.empty(0, NEIGHBOUR), np.zeros(paper_count + 1, np.int32))


class _Grams(NamedTuple):
    spans: Annotated[np.ndarray, _GRAM]
    hashes: Array[np.uint64]
    keys: Array[np.int32]
    """Each n-gram's row in the cache, or -1."""
    word_keys: Array[np.int32]
    """The same for each token's unigram."""


class _Counters(NamedTuple):
    """Scratch arrays that are all zeros between papers."""

    row_by_name: Array[np.int32]
    """A name's index in `Neighbours.records`, plus one."""
    pooled_counts: Array[np.int32]
    """A name's entries among the words of an n-gram that is not a key."""
    is_key_seen: Array[np.bool_]


def pack_entry(name: int, neighbour_count: int, closeness: int) -> int:
    return name << 12 | min(neighbour_count, 31) << 7 | closeness


@jit_inline
def _unpack_entry(entry: int) -> tuple[np.uint32, int, int]:
    return np.uint32(entry >> 12), entry >> 7 & 31, entry & 127


class SemanticMatcher:
    def __init__(self, model: ModelData) -> None:
        self._index = load_arrays(NeighbourIndex, model)
        self._name_count = len(model.strings["names"])
        self._thread_state = threading.local()

    def match(self, tokens: tk.Tokens, pos_tags: np.ndarray, acronyms: np.ndarray) -> Neighbours:
        size = MAX_GRAM_WORDS * len(pos_tags) + 1
        grams = _Grams(
            np.empty(size, _GRAM),
            np.empty(size, np.uint64),
            np.empty(size, np.int32),
            np.empty(size, np.int32),
        )
        gram_count = _find_grams(tokens, pos_tags, acronyms, self._index, grams)
        capacity, offsets = len(pos_tags) + 64, np.empty(tokens.paper_count + 1, np.int32)
        while True:
            neighbours = Neighbours(np.empty(capacity, NEIGHBOUR), offsets)
            _gather_neighbours(
                tokens.field_offsets, grams, gram_count, self._index, self._get_counters(), neighbours
            )
            if offsets[-1] < capacity:
                return Neighbours(neighbours.records[: offsets[-1]], offsets)
            capacity *= 4

    def _get_counters(self) -> _Counters:
        if not hasattr(self._thread_state, "counters"):
            rows, counts = np.zeros((2, self._name_count), np.int32)
            self._thread_state.counters = _Counters(
                rows, counts, np.zeros(len(self._index.key_starts), np.bool_)
            )
        return self._thread_state.counters


@jit_inline
def _list_grams(boundary_types: np.ndarray, pos_tags: np.ndarray, spans: np.ndarray) -> int:
    """Store each noun chunk's unigrams, then its bigrams, then its trigrams, and return their count.

    A chunk is any adjectives, then at least one noun, with only spaces between them.
    """
    count = chunk_first = 0
    for i in range(len(pos_tags)):
        following = np.uint64(min(i + 1, len(pos_tags) - 1))
        continues = (pos_tags[following] <= pos_tags[i]) & (pos_tags[i] <= ADJECTIVE)
        continues &= (boundary_types[following] == tk.SPACE) & (i + 1 < len(pos_tags))
        if (pos_tags[i] == NOUN) & (not continues):
            for length in range(1, min(MAX_GRAM_WORDS, i + 1 - chunk_first) + 1):
                for first in range(chunk_first, i + 2 - length):
                    spans[np.uint64(count)].first, spans[np.uint64(count)].length = first, length
                    count += 1
        chunk_first = chunk_first if continues else i + 1
    return count


@jit_typed_lazily
def _find_grams(
    tokens: tk.Tokens,
    pos_tags: Array[np.uint8],
    acronyms: Annotated[np.ndarray, ACRONYM_SPAN],
    index: NeighbourIndex,
    grams: _Grams,
) -> int:
    """Fill `grams`, and return their count."""
    count, last_token = _list_grams(tokens.boundary_types, pos_tags, grams.spans), len(pos_tags) - 1
    for g in range(count):
        gram_hash = np.uint64(0)
        for k in range(MAX_GRAM_WORDS):
            longer = extend_hash(
                gram_hash, tokens.hashes[np.uint64(min(grams.spans[g].first + k, last_token))]
            )
            gram_hash = longer if k < grams.spans[g].length else gram_hash
        grams.hashes[g] = gram_hash
    store_rows(index.key_table, grams.hashes[:count], grams.keys)
    for g in range(count):
        first, is_unigram, key = grams.spans[g].first, grams.spans[g].length == 1, grams.keys[g]
        if is_unigram & (key >= 0):
            expansion = acronyms[first].first
            if (expansion >= 0) | (index.key_acronyms[key] & (expansion != UNDEFINED)):
                grams.keys[g] = -1
        grams.word_keys[np.int64(first) if is_unigram else last_token + 1] = grams.keys[g]
    return count


@jit_typed_lazily
def _gather_neighbours(
    field_offsets: Array[np.int32],
    grams: _Grams,
    gram_count: int,
    index: NeighbourIndex,
    counters: _Counters,
    neighbours: Neighbours,
) -> None:
    """Fill `neighbours`. If `records` becomes full, the result is incomplete.

    An n-gram that is not a key pools its words' entries: a name needs n entries among them.
    """
    records, key_starts, entries = neighbours.records, index.key_starts, index.entries
    count = g = 0
    neighbours.paper_offsets[0] = 0
    for paper in range(len(neighbours.paper_offsets) - 1):
        title, first_gram = tk.FIELDS * paper, g
        while g < gram_count and grams.spans[g].first < field_offsets[title + tk.FIELDS]:
            first, length, key = (
                np.int64(grams.spans[g].first),
                np.int64(grams.spans[g].length),
                grams.keys[g],
            )
            g += 1
            prefetch(key_starts, grams.keys[min(g + 16, gram_count - 1)])
            prefetch(entries, key_starts[grams.keys[min(g + 8, gram_count - 1)]])
            is_pooled, is_new_key = key < 0, False
            if is_pooled & (length == 1):
                continue
            in_heading = (first < field_offsets[title + tk.ABSTRACT]) | (
                first >= field_offsets[title + tk.KEYWORDS]
            )
            if is_pooled:
                for word in range(first, first + length):
                    source = grams.word_keys[word]
                    for e in range(np.uint32(key_starts[source]), np.uint32(key_starts[source + 1])):
                        name, entry_count, _ = _unpack_entry(entries[e])
                        counters.pooled_counts[name] += entry_count
            else:
                is_new_key, counters.is_key_seen[key] = not counters.is_key_seen[key], True
            for word in range(first + (length - 1 if is_pooled else 0), first - 1, -1):
                source = grams.word_keys[word] if is_pooled else key
                for e in range(np.uint32(key_starts[source]), np.uint32(key_starts[source + 1])):
                    name, entry_count, closeness = _unpack_entry(entries[e])
                    if is_pooled:
                        has_enough = counters.pooled_counts[name] >= length
                        counters.pooled_counts[name] = 0
                        if not has_enough:
                            continue
                    if not counters.row_by_name[name]:
                        if count == len(records):
                            continue
                        record = records[count]
                        record.name = name
                        record.entry_count = record.gram_count = record.closeness = record.in_heading = 0
                        record.first = record.end = 0
                        count += 1
                        counters.row_by_name[name] = count
                    record = records[np.uint32(counters.row_by_name[name] - 1)]
                    record.entry_count += 1 if is_pooled else entry_count
                    record.gram_count += word < first + length - 1 if is_pooled else is_new_key
                    record.in_heading |= in_heading
                    if closeness > record.closeness:
                        record.closeness, record.first, record.end = closeness, first, first + length
        neighbours.paper_offsets[paper + 1] = count
        for r in range(neighbours.paper_offsets[paper], count):
            counters.row_by_name[records[r].name] = 0
        for k in range(first_gram, g):
            counters.is_key_seen[grams.keys[k]] = False
