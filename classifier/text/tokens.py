"""Papers as arrays of tokens. A batch is tokenised once, and every enricher reads the same arrays."""

from codecs import utf_32_le_encode
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from classifier.array_types import Array
from classifier.jit import (
    count_bits,
    count_trailing_zeros,
    jit_inline,
    select_value,
)
from classifier.jit_typed import jit_typed
from classifier.simd import fill_vector, load_vector, pack_mask, store_vector
from classifier.text import characters as ch
from classifier.text.clean import clean, clean_keywords
from classifier.text.hashing import FNV_OFFSET_BASIS, extend_word_hash, shorten_word_hash
from schemas.paper import Paper

VERSION = 1
"""Stored in every bundle. It must change whenever a word would get another hash."""

TITLE, ABSTRACT, KEYWORDS = range(3)
FIELDS = 3

# Boundary types: what precedes a token, from weakest to strongest. No phrase crosses PUNCTUATION or above.
NO_SPACE, SPACE, PUNCTUATION, SENTENCE, PARAGRAPH, FIELD = range(6)

# Token shapes. ACRONYM is any word with an upper-case letter after its first, such as GPUs or IoT.
LOWER, CAPITALISED, ACRONYM, NUMBER = range(4)

STOP_WORDS = tuple(Path(__file__).with_name("stopwords_en.txt").read_text(encoding="utf-8").split())

_C, _E, _H, _I, _S, _U, _X, _Y, _DOT, _PLUS, _SHARP, _SPACE = map(ord, "cehisuxy.+# ")
_COLUMN_DTYPES = [np.dtype(dtype) for dtype in ("u8", "u8", "i4", "i4", "u1", "u1")]
_LOWER_CASE_BIT = 32
_BLOCK_LENGTH, _LANES, _HASH_STEP = 64, 16, 12  # in characters
_ONE = np.uint64(1)  # unsigned indices save numba's check for negative ones


class _TokenArrays(NamedTuple):
    code_points: Array[np.uint32]
    """The cleaned fields, joined by line feeds. Token i is `code_points[starts[i] : ends[i]]`."""
    hashes: Array[np.uint64]
    """The 64-bit hash of each word, without case or accents."""
    stems: Array[np.uint64]
    """As `hashes`, without an English plural ending."""
    starts: Array[np.int32]
    ends: Array[np.int32]
    shapes: Array[np.uint8]
    boundary_types: Array[np.uint8]
    field_offsets: Array[np.int32]
    """Field f of paper p holds the tokens `field_offsets[3 * p + f] : field_offsets[3 * p + f + 1]`."""


class Tokens(_TokenArrays):
    """The tokens of a batch of papers. Kernels take it as a named tuple of arrays."""

    @cached_property
    def text(self) -> str:
        """`code_points` as a string."""
        return str(self.code_points.data, "utf-32-le", "surrogatepass")

    @property
    def paper_count(self) -> int:
        return len(self.field_offsets) // FIELDS

    def get_paper_indices(self, token_indices: np.ndarray) -> np.ndarray:
        """Return the index of the paper that holds each token."""
        return np.searchsorted(self.field_offsets[::FIELDS], token_indices, "right") - 1


class _Scratch(NamedTuple):
    entries: Array[np.uint32]
    """The entry in `CHARACTERS` of each character of one field."""
    prefix_hashes: Array[np.uint64]


def tokenise(papers: Sequence[Paper]) -> Tokens:
    """Clean and tokenise each paper's title, abstract and keywords."""
    fields: list[str] = []
    for paper in papers:
        fields += clean(paper.title), clean(paper.abstract), clean_keywords(paper.keywords)
    return tokenise_fields(fields)


def tokenise_fields(fields: Sequence[str]) -> Tokens:
    """Tokenise texts that need no cleaning, such as labels. Each text is one field of the result."""
    code_points = np.frombuffer(utf_32_le_encode("\n".join([*fields, "\n"]), "surrogatepass")[0], np.uint32)
    field_offsets = np.array([*map(len, fields), 0], np.int32)
    capacity = len(code_points) + _BLOCK_LENGTH
    columns = [np.empty(capacity, dtype) for dtype in _COLUMN_DTYPES]
    scratch = _Scratch(np.empty(capacity, np.uint32), np.empty(_HASH_STEP, np.uint64))
    token_count = _scan_tokens(Tokens._make([code_points, *columns, field_offsets]), ch.CHARACTERS, scratch)
    return Tokens._make([code_points, *[column[:token_count] for column in columns], field_offsets])


def hash_words(words: Sequence[str]) -> np.ndarray:
    """Return the hashes of the tokens in `words`, as `Tokens.hashes` gives them."""
    return tokenise_fields(words).hashes


@jit_inline
def _get_letter(code_points: np.ndarray, position: int) -> int:
    """Return the character at `position`, in lower case if it is an ASCII letter."""
    return code_points[np.uint64(max(position, 0))] | _LOWER_CASE_BIT


@jit_inline
def _stem_word(code_points: np.ndarray, start: int, end: int, word_hash: np.uint64) -> np.uint64:
    """Return a hash that the singular and plural of a word share."""
    length, last, second = end - start, _get_letter(code_points, end - 1), _get_letter(code_points, end - 2)
    follows_upper_case = (code_points[np.uint64(end - 1)] == _S) & (
        code_points[np.uint64(max(end - 2, 0))] != second
    )  # GPUs, APIs
    is_regular = (length > 3) & (second != _S) & (second != _U) & (second != _I)
    is_plural = (last == _S) & (length > 2) & (follows_upper_case | is_regular)
    stem = select_value(is_plural, shorten_word_hash(word_hash, _S), word_hash)
    end -= is_plural
    second, third = _get_letter(code_points, end - 2), _get_letter(code_points, end - 3)
    has_e = (_get_letter(code_points, end - 1) == _E) & (end - start > 3)
    without_e = shorten_word_hash(stem, _E)
    is_sibilant = (
        (second == _X) | ((second == _S) & (third == _S)) | ((second == _H) & ((third == _C) | (third == _S)))
    )
    stem = select_value(has_e & is_sibilant, without_e, stem)  # boxes, classes, caches and cache
    with_y = extend_word_hash(shorten_word_hash(without_e, _I), _Y)
    return select_value(is_plural & has_e & (second == _I), with_y, stem)


@jit_inline
def _classify_terminator(previous_length: int, previous_shape: int, shape: int, is_lone_dot: bool) -> int:
    """Return the boundary type of a full stop, question mark or exclamation mark between two tokens."""
    is_inside_word = is_lone_dot & ((shape != CAPITALISED) | (previous_length < 3))  # 802.11, node.js
    is_initial = (previous_length == 1) & (previous_shape != NUMBER)
    is_abbreviation = is_initial | ((shape != CAPITALISED) & (previous_length < 4))  # e.g. this, et al. 2020
    boundary = select_value(is_abbreviation & (shape != ACRONYM), np.int64(PUNCTUATION), SENTENCE)
    return select_value(is_inside_word, np.int64(NO_SPACE), boundary)


@jit_inline
def _classify_boundary(tokens: Tokens, characters: np.ndarray, token: int) -> int:
    """Return the boundary type of the characters between `token` and the token before it."""
    start, boundary, blank_count, joiner_count, terminator_count = tokens.starts[token], NO_SPACE, 0, 0, 0
    for position in range(np.uint32(tokens.ends[token - 1]), np.uint32(start)):
        character_class = ch.get_entry(characters, tokens.code_points[position]) >> ch.KIND_SHIFT
        blank_count += character_class == ch.BLANK
        joiner_count += character_class == ch.JOINER
        terminator_count += character_class == ch.TERMINATOR
        boundary = max(boundary, PARAGRAPH * (character_class == ch.NEWLINE))
        boundary = max(boundary, PUNCTUATION * (character_class == ch.SYMBOL))
    is_lone_dot = (terminator_count == 1) & (blank_count == 0) & (tokens.code_points[start - 1] == _DOT)
    length = tokens.ends[token - 1] - tokens.starts[token - 1]
    terminator = _classify_terminator(length, tokens.shapes[token - 1], tokens.shapes[token], is_lone_dot)
    separator = max(PUNCTUATION * (joiner_count + (blank_count > 0) > 1), SPACE * (blank_count > 0))
    return max(boundary, select_value(terminator_count > 0, terminator, separator))


@jit_inline
def _append_positions(bits: int, offset: int, positions: np.ndarray, count: int) -> int:
    """Append `offset` plus the index of each set bit, and return the new count. Overwrites later items."""
    end = count + count_bits(bits)
    while True:
        for k in range(_LANES):
            positions[np.uint64(count + k)] = offset + count_trailing_zeros(bits)
            bits &= bits - 1
        count += _LANES
        if not bits:
            return end


@jit_inline
def _split_words(tokens: Tokens, entries: np.ndarray, length: int, offset: int, count: int) -> int:
    """Append the word spans of `entries[:length]`, which starts at `offset`, and return the token count."""
    start_count = end_count = count
    ends_in_letter = ends_in_word = 0
    for block in range(0, length, _BLOCK_LENGTH):
        classes = load_vector(entries, block, _BLOCK_LENGTH) >> ch.KIND_SHIFT
        letters, words = pack_mask(classes < ch.IDEOGRAPH), pack_mask(classes < ch.BLANK)
        continuations = letters & (letters << 1 | ends_in_letter)
        start_count = _append_positions(words & ~continuations, offset + block, tokens.starts, start_count)
        ends = (words << 1 | ends_in_word) & ~continuations
        end_count = _append_positions(ends, offset + block, tokens.ends, end_count)
        ends_in_letter, ends_in_word = int(letters < 0), int(words < 0)
    return end_count


@jit_inline
def _hash_word(entries: np.ndarray, start: int, end: int, prefix_hashes: np.ndarray) -> tuple[np.uint64, int]:
    """Return the hash and the shape of the word `entries[start:end]`."""
    word_hash, position, upper_case_count, has_lower_case = FNV_OFFSET_BASIS, start, 0, False
    first_class = entries[np.uint64(start)] >> ch.KIND_SHIFT
    while True:  # a fixed number of characters at a time, since a word's length is unpredictable
        for k in range(_HASH_STEP):
            prefix_hashes[k] = word_hash = extend_word_hash(
                word_hash, entries[np.uint64(position + k)] & ch.FOLDED
            )
        size = min(end - position, _HASH_STEP)
        classes, in_word = load_vector(entries, position, _LANES) >> ch.KIND_SHIFT, (1 << size) - 1
        upper_case_count += count_bits(pack_mask(classes == ch.UPPER) & in_word)
        has_lower_case |= pack_mask(classes == ch.LOWER) & in_word != 0
        position += size
        if position == end:
            break
    is_capitalised, is_number = first_class == ch.UPPER, (first_class == ch.DIGIT) & (not has_lower_case)
    shape = select_value(
        upper_case_count <= is_capitalised, NUMBER * is_number + CAPITALISED * is_capitalised, ACRONYM
    )
    return prefix_hashes[np.uint64(size - 1)], shape


@jit_inline
def _complete_token(tokens: Tokens, scratch: _Scratch, offset: int, token: int) -> None:
    """Set the hashes and shape of a token from `_split_words`, and extend it if it is like C++ or C#."""
    code_points, start, end = tokens.code_points, np.int64(tokens.starts[token]), np.int64(tokens.ends[token])
    word_hash, tokens.shapes[token] = _hash_word(
        scratch.entries, start - offset, end - offset, scratch.prefix_hashes
    )
    following = code_points[np.uint64(end)]
    if (following == _PLUS) | (following == _SHARP):
        length = 2 * (code_points[end + 1] == _PLUS) if following == _PLUS else int(end == start + 1)
        if length:
            word_hash, end = extend_word_hash(word_hash, following), end + length
            tokens.ends[token] = end
    tokens.hashes[token], tokens.stems[token] = word_hash, _stem_word(code_points, start, end, word_hash)


@jit_inline
def _set_boundaries(
    tokens: Tokens, characters: np.ndarray, first: int, end: int, pending: np.ndarray
) -> None:
    """Set the boundary types of the tokens of one field. `pending` lists those not after a single space."""
    pending_count = np.uint64(0)
    for token in range(np.uint64(first + 1), np.uint64(end)):
        previous_end = np.uint32(tokens.ends[token - _ONE])
        is_space = (tokens.code_points[previous_end] == _SPACE) & (tokens.starts[token] == previous_end + 1)
        tokens.boundary_types[token], pending[pending_count] = SPACE, token
        pending_count += np.uint64(not is_space)
    for index in range(pending_count):
        tokens.boundary_types[pending[index]] = _classify_boundary(tokens, characters, pending[index])
    tokens.boundary_types[first] = FIELD


@jit_typed
def _scan_tokens(tokens: Tokens, characters: Array[np.uint32], scratch: _Scratch) -> int:
    """Fill the arrays of `tokens` from its `code_points`, and return the token count.

    On entry, `field_offsets` holds the length of each field.
    """
    offset = count = np.int64(0)
    for field in range(len(tokens.field_offsets) - 1):
        first, length = count, tokens.field_offsets[field] + 1  # with its line feed
        text = tokens.code_points[offset : offset + length]
        for i in range(len(text)):
            scratch.entries[i] = ch.get_entry(characters, text[i])
        store_vector(
            scratch.entries, length, fill_vector(np.uint32(ch.BLANK << ch.KIND_SHIFT), _BLOCK_LENGTH)
        )
        tokens.field_offsets[field], count = (
            first,
            _split_words(tokens, scratch.entries, length, offset, first),
        )
        for token in range(np.uint64(first), np.uint64(count)):
            _complete_token(tokens, scratch, offset, token)
        _set_boundaries(tokens, characters, first, count, scratch.entries)
        offset += length
    tokens.field_offsets[-1] = count
    return count  # type: ignore[return-value]
