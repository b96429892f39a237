"""Finding names as written or inflected, by walking a trie of stem hashes."""

from typing import Annotated, NamedTuple

import numpy as np

from classifier.array_types import Array
from classifier.jit import jit_inline, jit_phase, prefetch, select_value
from classifier.jit_typed import jit_typed
from classifier.text import tokens as tk
from classifier.text.acronyms import ACRONYM_SPAN, NOT_ACRONYM
from classifier.text.hash_table import find_row, store_rows
from classifier.topics import names as nm

_BLOCK_TOKENS = 2048


class _StartScratch(NamedTuple):
    keys: Array[np.uint64]
    offsets: Array[np.uint32]
    unigram_rows: Array[np.int32]
    bigram_rows: Array[np.int32]


def find_exact_matches(tokens: tk.Tokens, acronyms: np.ndarray, index: nm.NameIndex, hits: np.ndarray) -> int:
    """Store hits in order of their first token, and return their count, which may exceed `len(hits)`."""
    size = min(len(tokens.hashes), _BLOCK_TOKENS) + 1
    scratch = _StartScratch(
        np.empty(size, np.uint64),
        np.empty(size, np.uint32),
        np.empty(size, np.int32),
        np.empty(size, np.int32),
    )
    return _walk_trie(tokens, acronyms, index, scratch, hits)


@jit_phase
def _find_start_tokens(
    tokens: tk.Tokens, acronyms: np.ndarray, index: nm.NameIndex, block: int, scratch: _StartScratch
) -> int:
    """Store the offsets from `block` of the next tokens where a name may start, and return their count.

    The tests are unpredictable, so each loop writes every item and advances only past those that pass.
    """
    stems, boundary_types, acronyms = tokens.stems[block:], tokens.boundary_types[block:], acronyms[block:]
    (keys, offsets, unigram_rows, bigram_rows), size = scratch, min(len(stems), _BLOCK_TOKENS)
    for i in range(size):
        keys[i] = nm.extend_phrase_hash(np.uint64(0), stems[i], boundary_types[i])
    store_rows(index.phrase_table, keys[:size], unigram_rows)
    unigram_count = start_count = np.uint64(0)
    for i in range(size):
        offsets[unigram_count] = i
        prefetch(index.phrase_starts, unigram_rows[i])
        unigram_count += np.uint64((unigram_rows[i] >= 0) | (acronyms[i].first >= 0))
    for k in range(np.int64(unigram_count)):
        following = np.uint64(min(offsets[k] + 1, len(stems) - 1))
        keys[k] = nm.extend_phrase_hash(keys[offsets[k]], stems[following], boundary_types[following])
    store_rows(index.phrase_table, keys[: np.int64(unigram_count)], bigram_rows)
    for k in range(np.int64(unigram_count)):
        offset, row = offsets[k], unigram_rows[offsets[k]]
        is_name = (index.phrase_starts[row + 1] > index.phrase_starts[row]) | (acronyms[offset].first >= 0)
        prefetch(index.phrase_starts, bigram_rows[k])
        offsets[start_count] = offset
        start_count += np.uint64(is_name | (bigram_rows[k] >= 0))
    return np.int64(start_count)  # type: ignore[return-value]


@jit_inline
def _match_token(
    tokens: tk.Tokens, acronyms: np.ndarray, index: nm.NameIndex, first: int, hits: np.ndarray, count: int
) -> int:
    """Append the hits that start at the token `first`, and return the new count.

    A defined acronym is matched as its expansion first, and then as it is written.
    """
    stems, boundary_types = tokens.stems, tokens.boundary_types
    table, starts, names = index.phrase_table, index.phrase_starts, index.phrase_names
    is_defined = acronyms[first].first >= 0
    if is_defined:
        end = np.int64(acronyms[first].end)
        row = find_row(table, nm.hash_phrase(stems, boundary_types, np.int64(acronyms[first].first), end))
        for k in range(starts[row], starts[row + 1] if row >= 0 else 0):
            if not (index.name_flags[names[k]] & nm.ACRONYM and acronyms[end - 1].first == NOT_ACRONYM):
                count = nm.append_hit(hits, count, names[k], (first, first + 1), np.int64(nm.DEFINED_ACRONYM))
    stem = words = np.uint64(0)
    for last in range(first, len(stems)):
        stem = nm.extend_phrase_hash(stem, stems[last], boundary_types[last])
        words = nm.extend_phrase_hash(words, tokens.hashes[last], boundary_types[last])
        row = find_row(table, stem)
        if (row < 0) | ((last > first) & (boundary_types[last] > tk.PUNCTUATION)):
            break
        for k in range(starts[row], starts[row + 1]):
            if index.name_flags[names[k]] & nm.ACRONYM and acronyms[last].first == NOT_ACRONYM:
                continue
            kind = select_value(index.name_words[names[k]] == words, np.int64(nm.EXACT), nm.INEXACT)
            kind = nm.SHADOWED_BY_DEFINITION if is_defined and last == first else kind
            count = nm.append_hit(hits, count, names[k], (first, last + 1), kind)
    return count


@jit_typed
def _walk_trie(
    tokens: tk.Tokens,
    acronyms: Annotated[np.ndarray, ACRONYM_SPAN],
    index: nm.NameIndex,
    scratch: _StartScratch,
    hits: Annotated[np.ndarray, nm.HIT],
) -> int:
    count = np.int64(0)
    for block in range(0, len(tokens.stems), _BLOCK_TOKENS):
        for start in range(_find_start_tokens(tokens, acronyms, index, block, scratch)):
            count = _match_token(tokens, acronyms, index, block + scratch.offsets[start], hits, count)
    return count  # type: ignore[return-value]
