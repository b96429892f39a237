"""The index of a vocabulary's names, the record of a match, and the keys that indexing and matching share."""

from typing import NamedTuple

import numpy as np

from classifier.array_types import Array
from classifier.jit import jit_inline
from classifier.text import tokens as tk
from classifier.text.characters import fold_character
from classifier.text.hashing import extend_hash

MIN_SIMILARITY = 0.94
"""The Indel similarity from which a window matches a name."""
PREFIX_LENGTH = 4
"""The number of leading characters that a misspelling must share with a name."""

# Flags of a name. A MINED name comes from a corpus, not from the vocabulary.
ACRONYM, MINED = 1, 2

# Kinds of hit: an inflection or misspelling; the name as written; an acronym that the paper defines as the
# name; the name as an acronym that the paper defines, which therefore means what its definition says.
INEXACT, EXACT, DEFINED_ACRONYM, SHADOWED_BY_DEFINITION = range(4)

HIT = np.dtype(
    [
        ("name", np.int32),  # -1 once the hit has proved too dissimilar
        ("first", np.int32),
        ("end", np.int32),
        ("kind", np.uint8),
        ("is_inflection", np.bool_),  # the tokens have the name's stems
        ("is_mention", np.bool_),  # set when the hit is counted for its concept
        ("similarity", np.float64),
    ],
    align=True,
)
"""A match of a name with the tokens `first:end`."""

_SKETCH_STEP = 12
_SPACE, _NEWLINE = map(ord, " \n")


class NameIndex(NamedTuple):
    phrase_table: Array[np.uint64]
    """Keyed by the stems of each name and of each prefix of one."""
    phrase_starts: Array[np.int32]
    phrase_names: Array[np.int32]
    bucket_table: Array[np.uint64]
    """Keyed by a name's first characters, with each length that a misspelling of it can have."""
    bucket_starts: Array[np.int32]
    """The row -1, for no bucket, runs from the last offset to the first, and so is empty."""
    bucket_names: Array[np.int32]
    bucket_letters: Array[np.uint32]
    name_words: Array[np.uint64]
    name_stems: Array[np.uint64]
    name_lengths: Array[np.int32]
    name_flags: Array[np.uint8]


class WordSketches(NamedTuple):
    """A summary of each word's spelling, from which most windows are ruled out as misspellings."""

    prefixes: Array[np.uint64]
    """The first `PREFIX_LENGTH` characters, 16 bits each."""
    parities: Array[np.uint32]
    """A bit for each letter that occurs an odd number of times. One edit flips one bit."""

    @classmethod
    def allocate(cls, tokens: tk.Tokens) -> WordSketches:
        token_count = len(tokens.hashes)
        return cls(np.empty(token_count, np.uint64), np.empty(token_count, np.uint32))


@jit_inline
def extend_phrase_hash(phrase_hash: np.uint64, word_hash: np.uint64, boundary_type: int) -> np.uint64:
    """Return the hash of a phrase with one more word. Punctuation inside a phrase changes the hash."""
    is_punctuated = (phrase_hash != 0) & (boundary_type == tk.PUNCTUATION)
    return extend_hash(phrase_hash, word_hash ^ np.uint64(is_punctuated))


@jit_inline
def hash_phrase(word_hashes: np.ndarray, boundary_types: np.ndarray, first: int, end: int) -> np.uint64:
    phrase_hash = np.uint64(0)
    for i in range(first, end):
        phrase_hash = extend_phrase_hash(phrase_hash, word_hashes[i], boundary_types[i])
    return phrase_hash


@jit_inline
def get_max_edits(total_length: int) -> int:
    """Return the number of insertions and deletions allowed between two texts of this combined length."""
    return total_length * round(100 - 100 * MIN_SIMILARITY) // 100


@jit_inline
def append_hit(hits: np.ndarray, count: int, name: int, span: tuple[int, int], kind: int) -> int:
    """Store a hit at `count` if there is capacity, and return the new count either way."""
    if count < len(hits):
        hit = hits[count]
        hit.name, hit.kind, hit.is_mention, hit.similarity = name, kind, False, 1.0
        hit.first, hit.end = span
    return count + 1


@jit_inline
def write_spelling(
    tokens: tk.Tokens, characters: np.ndarray, span: tuple[int, int], output: np.ndarray, position: int
) -> int:
    """Write the folded words of `span` to `output` as one line, and return the position after it."""
    first, end = span
    for word in range(first, end):
        for i in range(tokens.starts[word], tokens.ends[word]):
            output[position] = fold_character(characters, tokens.code_points[i])
            position += 1
        output[position] = _SPACE
        position += word < end - 1
    output[position] = _NEWLINE
    return position + 1


@jit_inline
def sketch_word(tokens: tk.Tokens, characters: np.ndarray, token: int, sketches: WordSketches) -> None:
    start, end = np.uint64(tokens.starts[token]), np.uint64(tokens.ends[token])
    prefix, parity = np.uint64(0), np.uint32(1)  # bit 0 is the space after the word
    for position in range(start, end, np.uint64(_SKETCH_STEP)):  # a fixed step has no unpredictable branch
        for k in range(np.uint64(_SKETCH_STEP)):
            letter = fold_character(
                characters, tokens.code_points[position + k if position + k < end else end]
            )
            parity = np.uint32(parity ^ np.uint32(position + k < end) << (letter & 31))
    for k in range(np.uint64(PREFIX_LENGTH)):
        letter = fold_character(characters, tokens.code_points[min(start + k, end - np.uint64(1))])
        prefix = prefix << np.uint64(16) | np.uint64(letter * (start + k < end))
    sketches.prefixes[token], sketches.parities[token] = prefix, parity
