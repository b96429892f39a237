"""Finding the names that a window of tokens may be a misspelling of.

A window is compared with the names that share its first characters and have nearly its length and letter
parities. That filter never rejects a name within `MIN_SIMILARITY`, and passes few others.
"""

from typing import Annotated, NamedTuple

import numpy as np

from classifier.array_types import Array
from classifier.jit import count_bits, count_trailing_zeros, jit_inline, prefetch
from classifier.jit_typed import jit_typed
from classifier.simd import count_lane_bits, load_partial, pack_mask
from classifier.text import tokens as tk
from classifier.text.characters import CHARACTERS
from classifier.text.hash_table import store_rows
from classifier.text.hashing import extend_hash
from classifier.topics import names as nm
from classifier.topics.lexicon import STOP, LexicalFeatures

MAX_WINDOW_WORDS = 3
MIN_WINDOW_LENGTH = 8
"""In characters. One edit to a shorter text falls below `MIN_SIMILARITY`."""

_LANES = 16
_WINDOW = np.dtype([("first", np.int32), ("end", np.int32), ("length", np.int32), ("parity", np.uint32)])


class _WordColumns(NamedTuple):
    pos_tags: Array[np.uint8]
    rows: Array[np.uint32]
    """Unsigned, so that an unknown word has the highest."""
    common_count: int


class _WindowScratch(NamedTuple):
    sketches: nm.WordSketches
    windows: Annotated[np.ndarray, _WINDOW]
    keys: Array[np.uint64]
    buckets: Array[np.int32]
    characters: Array[np.uint32]


def find_fuzzy_matches(
    tokens: tk.Tokens, lexical: LexicalFeatures, common_word_count: int, index: nm.NameIndex, hits: np.ndarray
) -> int:
    """Store hits in order of their span, and return their count, which may exceed `len(hits)`.

    The first `common_word_count` words of the word table are taken to be spelt correctly, so a window
    of such words alone is skipped.
    """
    size = MAX_WINDOW_WORDS * len(tokens.hashes) + 1
    scratch = _WindowScratch(
        nm.WordSketches.allocate(tokens),
        np.empty(size, _WINDOW),
        np.empty(size, np.uint64),
        np.empty(size, np.int32),
        CHARACTERS,
    )
    words = _WordColumns(lexical.pos_tags, lexical.word_rows.view(np.uint32), common_word_count)
    return _search_buckets(tokens, words, index, scratch, hits)


@jit_inline
def _sketch_windows(tokens: tk.Tokens, firsts: np.ndarray, scratch: _WindowScratch) -> None:
    """Sketch the `MAX_WINDOW_WORDS` words from each of `firsts`, once each."""
    pending, pending_count, sketched_end = scratch.keys, 0, 0  # `keys` is not yet in use
    for first in firsts:
        start, sketched_end = max(sketched_end, first), min(first + MAX_WINDOW_WORDS, len(tokens.hashes))
        for n in range(MAX_WINDOW_WORDS):
            pending[np.uint64(pending_count + n)] = start + n
        pending_count += sketched_end - start
    for index in range(pending_count):
        nm.sketch_word(tokens, scratch.characters, pending[index], scratch.sketches)


@jit_inline
def _list_windows(tokens: tk.Tokens, words: _WordColumns, scratch: _WindowScratch) -> int:
    """Store the windows that have a rare word and no stop word at either end, and return their count."""
    pos_tags, rows, common_count = words
    token_count, firsts = len(pos_tags), scratch.buckets  # which is not yet in use
    first_count = count = np.uint64(0)
    for first in range(token_count):
        max_row = np.uint32(0)
        for n in range(MAX_WINDOW_WORDS):
            max_row = max(max_row, rows[np.uint64(min(first + n, token_count - 1))])
        firsts[first_count] = first
        first_count += np.uint64((max_row >= common_count) & (pos_tags[first] != STOP))
    _sketch_windows(tokens, firsts[: np.int64(first_count)], scratch)
    for index in range(first_count):
        first = firsts[index]
        is_phrase, has_rare_word, length, parity = True, False, -1, 0
        for n in range(MAX_WINDOW_WORDS):
            last = np.uint64(min(first + n, token_count - 1))
            is_phrase &= (n == 0) | ((tokens.boundary_types[last] <= tk.SPACE) & (first + n < token_count))
            has_rare_word |= rows[last] >= common_count
            length += tokens.ends[last] - tokens.starts[last] + 1
            parity ^= scratch.sketches.parities[last]
            window = scratch.windows[count]
            window.first, window.end, window.length, window.parity = first, first + n + 1, length, parity
            is_long = length >= MIN_WINDOW_LENGTH
            count += np.uint64(is_phrase & has_rare_word & is_long & (pos_tags[last] != STOP))
    return np.int64(count)  # type: ignore[return-value]


@jit_inline
def _add_window_hit(
    tokens: tk.Tokens, window: np.record, index: nm.NameIndex, entry: int, hits: np.ndarray, count: int
) -> int:
    """Append a hit for the name at the bucket entry `entry`, unless it is too distant or an inflection."""
    name, first, end = index.bucket_names[entry], np.int64(window.first), np.int64(window.end)
    min_edits = count_bits(np.int64(window.parity ^ index.bucket_letters[entry]))
    if min_edits > nm.get_max_edits(window.length + index.name_lengths[name]):
        return count
    if index.name_stems[name] == nm.hash_phrase(tokens.stems, tokens.boundary_types, first, end):
        return count
    return nm.append_hit(hits, count, name, (first, end), np.int64(nm.INEXACT))


@jit_typed
def _search_buckets(
    tokens: tk.Tokens,
    words: _WordColumns,
    index: nm.NameIndex,
    scratch: _WindowScratch,
    hits: Annotated[np.ndarray, nm.HIT],
) -> int:
    windows, buckets, bucket_starts = scratch.windows, scratch.buckets, index.bucket_starts
    window_count = _list_windows(tokens, words, scratch)
    for w in range(window_count):
        prefix = scratch.sketches.prefixes[np.uint32(windows[w].first)]
        scratch.keys[w] = extend_hash(prefix, np.uint64(windows[w].length))
    store_rows(index.bucket_table, scratch.keys[:window_count], buckets)

    count = np.int64(0)
    for w in range(window_count):
        prefetch(bucket_starts, buckets[min(w + 24, window_count - 1)])
        prefetch(index.bucket_letters, bucket_starts[buckets[min(w + 12, window_count - 1)]])
        window, max_edits = windows[w], nm.get_max_edits(2 * windows[w].length + windows[w].length // 7 + 1)
        position, end = np.int64(bucket_starts[buckets[w]]), np.int64(bucket_starts[buckets[w] + 1])
        while True:
            size = max(0, min(int(end - position), _LANES))
            parities = load_partial(index.bucket_letters, position, size, _LANES)
            lanes = pack_mask(count_lane_bits(parities ^ window.parity) <= max_edits) & (1 << size) - 1
            while lanes:
                count = _add_window_hit(
                    tokens, window, index, position + count_trailing_zeros(lanes), hits, count
                )
                lanes &= lanes - 1
            position += _LANES
            if position >= end:
                break
    return count  # type: ignore[return-value]
