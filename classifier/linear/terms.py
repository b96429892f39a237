"""Term extraction: 64-bit keys for the words, word pairs, phrases and character n-grams of a text."""

from collections.abc import Sequence
from typing import Annotated, NamedTuple

import numpy as np

from classifier.array_types import Array, Matrix
from classifier.jit import jit_inline
from classifier.jit_typed import jit_typed
from classifier.text.characters import CHARACTERS, FOLDED
from classifier.text.hashing import extend_hash
from classifier.text.tokens import ACRONYM, FIELDS, PUNCTUATION, Tokens

# Term kinds are bit flags. Their values are stored in bundles.
UNIGRAMS = 1
BIGRAMS = 2
PHRASES = 4
"""Everything between two punctuation marks."""
CHAR_NGRAMS = 8
SHAPE = 16
"""The length of a part, and the case and punctuation of its first `_SHAPE_TOKENS` tokens."""
PHRASE_PAIRS = 32
"""Unordered pairs of the first phrases, such as two keywords. Implies `PHRASES`."""
CONTENT_BIGRAMS = 64
"""The bigrams in which both tokens are acronyms or have more than `_MAX_FUNCTION_WORD_LENGTH` characters."""

MAX_PART_TOKENS = 1000
"""Later tokens of a part are ignored: the models are trained on abstracts, not full texts."""

_MAX_FUNCTION_WORD_LENGTH = 3
_MAX_PAIRED_PHRASES = 10
_SHAPE_TOKENS = 3
_NGRAM_LENGTH = 5  # characters, including the markers for a word's start and end
_CHARACTER_BITS = np.uint64(12)
_NGRAM_MASK = np.uint64((1 << 12 * _NGRAM_LENGTH) - 1)
_ONE = np.uint64(1)  # unsigned indexes spare numba the check for negative ones
_GROUP_DTYPE = np.dtype([("part_mask", np.int64), ("kinds", np.int64), ("space", np.int64)])


class FeatureGroup(NamedTuple):
    """Terms of the given `kinds` from the given `parts` of a text, scaled to the L2 norm `weight`."""

    parts: tuple[int, ...]
    kinds: int
    weight: float = 1.0
    space: int = 0
    """Groups with the same `space` give a term the same key, so they share its weights."""


class Texts(NamedTuple):
    """Token ranges. Part `p` of text `t` holds the tokens `ranges[t, p] : ranges[t, p + 1]`."""

    tokens: Tokens
    ranges: np.ndarray

    @classmethod
    def from_papers(cls, tokens: Tokens) -> Texts:
        """Return one text for each paper, with the parts TITLE, ABSTRACT and KEYWORDS."""
        step = tokens.field_offsets.itemsize
        shape, strides = (tokens.paper_count, FIELDS + 1), (FIELDS * step, step)
        return cls(tokens, np.ndarray(shape, np.int32, tokens.field_offsets, 0, strides).copy())

    @classmethod
    def from_spans(cls, tokens: Tokens, starts: np.ndarray, ends: np.ndarray) -> Texts:
        """Return one text for each token span, such as a sentence. Its only part is 0."""
        return cls(tokens, np.column_stack([starts, ends]).astype(np.int32))


def build_group_table(groups: Sequence[FeatureGroup]) -> np.ndarray:
    """Return `groups` as the structured array that `extract_terms` takes."""
    rows = [(sum(1 << part for part in group.parts), group.kinds, group.space) for group in groups]
    return np.array(rows, _GROUP_DTYPE)


def extract_terms(texts: Texts, group_table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return `(keys, indptr)`, with repeats. Group `g` of text `t` is segment `t * group_count + g`."""
    keys = np.empty(_compute_capacity(*texts, group_table), np.uint64)
    indptr = np.zeros(len(texts.ranges) * len(group_table) + 1, np.int64)
    _extract_terms(*texts, group_table, CHARACTERS, keys, indptr)
    return keys[: indptr[-1]], indptr


@jit_inline
def compute_salt(space: int, kind: int) -> np.uint64:
    """Return the value that separates the keys of one `space` and `kind` from all others."""
    return extend_hash(np.uint64(space + 1), np.uint64(kind))


@jit_inline
def _get_part_range(ranges: np.ndarray, text: int, part: int) -> tuple[np.uint64, np.uint64]:
    start = ranges[text, part]
    return np.uint64(start), np.uint64(min(ranges[text, part + 1], start + MAX_PART_TOKENS))


@jit_typed
def _compute_capacity(
    tokens: Tokens, ranges: Matrix[np.int32], groups: Annotated[np.ndarray, _GROUP_DTYPE]
) -> int:
    """Return an upper bound of the number of keys."""
    capacity = 1
    for text in range(len(ranges)):
        for index in range(len(groups)):
            group = groups[index]
            for part in range(ranges.shape[1] - 1):
                start, end = _get_part_range(ranges, text, part)
                if group.part_mask >> part & 1 and end > start:
                    capacity += 4 * int(np.int64(end - start)) + 8
                    if group.kinds & PHRASE_PAIRS:
                        capacity += _MAX_PAIRED_PHRASES * _MAX_PAIRED_PHRASES
                    if group.kinds & CHAR_NGRAMS:
                        capacity += tokens.ends[end - _ONE] - tokens.starts[start]
    return capacity


# Each `_write_*` function writes the keys of the tokens `start:end` to `keys` and returns their number.


@jit_inline
def _write_unigrams(tokens: Tokens, start: int, end: int, space: int, keys: np.ndarray) -> np.uint64:
    salt = compute_salt(space, UNIGRAMS)
    for token in range(start, end):
        keys[token - start] = tokens.stems[token] ^ salt
    return np.uint64(end - start)


@jit_inline
def _write_bigrams(
    tokens: Tokens, start: int, end: int, space: int, min_length: int, keys: np.ndarray
) -> np.uint64:
    salt, count = compute_salt(space, BIGRAMS), np.uint64(0)
    previous_stem, is_previous_eligible = np.uint64(0), False
    for token in range(start, end):
        length = tokens.ends[token] - tokens.starts[token]
        is_eligible = (length >= min_length) | (tokens.shapes[token] == ACRONYM)
        keys[count] = extend_hash(previous_stem, tokens.stems[token]) ^ salt
        count += np.uint64(is_eligible & is_previous_eligible & (tokens.boundary_types[token] < PUNCTUATION))
        previous_stem, is_previous_eligible = tokens.stems[token], is_eligible
    return count


@jit_inline
def _write_phrases(
    tokens: Tokens, start: int, end: int, space: int, with_pairs: bool, keys: np.ndarray
) -> np.uint64:
    phrase = salt = compute_salt(space, PHRASES)
    count = np.uint64(0)
    for token in range(start, end):
        keys[count] = phrase = extend_hash(phrase, tokens.stems[token])
        if token + _ONE == end or tokens.boundary_types[token + _ONE] >= PUNCTUATION:
            phrase = salt
            count += _ONE
    for first in range(min(int(np.int64(count)), _MAX_PAIRED_PHRASES) if with_pairs else 0):
        for second in range(first):
            keys[count] = keys[first] + keys[second]
            count += _ONE
    return count


@jit_inline
def _write_char_ngrams(
    tokens: Tokens, characters: np.ndarray, start: int, end: int, space: int, keys: np.ndarray
) -> np.uint64:
    salt, count = compute_salt(space, CHAR_NGRAMS), np.uint64(0)
    for token in range(start, end):
        window = _ONE
        for offset in range(tokens.starts[token], tokens.ends[token]):
            character = characters[min(tokens.code_points[offset], np.uint32(0x10000))] & FOLDED
            window = ((window << _CHARACTER_BITS) ^ np.uint64(character)) & _NGRAM_MASK
            keys[count] = window ^ salt
            count += np.uint64(offset - tokens.starts[token] >= _NGRAM_LENGTH - 2)
        keys[count] = ((window << _CHARACTER_BITS | _ONE) & _NGRAM_MASK) ^ salt
        count += _ONE
    return count


@jit_inline
def _write_shape(tokens: Tokens, start: int, end: int, space: int, part: int, keys: np.ndarray) -> np.uint64:
    shape = salt = extend_hash(compute_salt(space, SHAPE), np.uint64(part))
    length_bucket = 2 * np.log2(np.float64(end - start))
    keys[0] = extend_hash(salt, np.uint64(length_bucket) + np.uint64(100))
    keys[1] = extend_hash(salt, np.uint64(length_bucket + 0.5) + np.uint64(200))
    count = np.uint64(2)
    for token in range(start, start + np.uint64(min(int(end - start), _SHAPE_TOKENS))):
        keys[count] = shape = extend_hash(
            shape, np.uint64(tokens.shapes[token] * 8 + tokens.boundary_types[token])
        )
        count += _ONE
    return count


@jit_typed
def _extract_terms(
    tokens: Tokens,
    ranges: Matrix[np.int32],
    groups: Annotated[np.ndarray, _GROUP_DTYPE],
    characters: Array[np.uint32],
    keys: Array[np.uint64],
    indptr: Array[np.int64],
) -> None:
    count = np.uint64(0)
    for text in range(len(ranges)):
        for index in range(len(groups)):
            kinds, space = groups[index].kinds, groups[index].space
            for part in range(ranges.shape[1] - 1):
                start, end = _get_part_range(ranges, text, part)
                if not groups[index].part_mask >> part & 1 or end <= start:
                    continue
                if kinds & UNIGRAMS:
                    count += _write_unigrams(tokens, start, end, space, keys[count:])
                if kinds & (BIGRAMS | CONTENT_BIGRAMS):
                    min_length = 0 if kinds & BIGRAMS else _MAX_FUNCTION_WORD_LENGTH + 1
                    count += _write_bigrams(tokens, start, end, space, min_length, keys[count:])
                if kinds & (PHRASES | PHRASE_PAIRS):
                    count += _write_phrases(
                        tokens, start, end, space, kinds & PHRASE_PAIRS != 0, keys[count:]
                    )
                if kinds & CHAR_NGRAMS:
                    count += _write_char_ngrams(tokens, characters, start, end, space, keys[count:])
                if kinds & SHAPE:
                    count += _write_shape(tokens, start, end, space, part, keys[count:])
            indptr[text * len(groups) + index + 1] = count
