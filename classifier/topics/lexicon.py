"""A topics model's word table: each word's usual part of speech and its vector."""

from typing import NamedTuple

import numpy as np

from classifier.array_types import Array, Matrix
from classifier.bundles.model_data import ModelData, load_arrays
from classifier.jit import jit_inline, prefetch, select_value
from classifier.jit_typed import jit_typed
from classifier.simd import convert_vector, fill_vector, load_vector, pad_columns, store_vector
from classifier.text import tokens as tk
from classifier.text.hash_table import store_rows

NOUN, ADJECTIVE, PARTICIPLE, OTHER, STOP = range(5)
HEADING_WEIGHT = 2
"""The weight of a title or keyword token in a paper's vector."""
UNIT = 127
"""The norm of a concept's or a paper's vector. Components are integers, so that sums are exact."""
_LANES = 64


class WordArrays(NamedTuple):
    word_table: Array[np.uint64]
    word_classes: Array[np.uint8]
    word_vectors: Matrix[np.int8]


class LexicalFeatures(NamedTuple):
    pos_tags: Array[np.uint8]
    """Each token's part of speech. An unknown word is a noun."""
    vectors: Matrix[np.int16]
    """Each paper's vector."""
    oov_rates: Array[np.float32]
    """Each paper's share of out-of-vocabulary words, acronyms and numbers aside."""
    word_rows: Array[np.int32]
    """Each token's row in the word table, which is in order of falling frequency; -1 if it has none."""


class Lexicon:
    def __init__(self, model: ModelData) -> None:
        words = load_arrays(WordArrays, model)
        self._width = words.word_vectors.shape[1]
        self._words = words._replace(word_vectors=pad_columns(words.word_vectors, _LANES))

    def read(self, tokens: tk.Tokens) -> LexicalFeatures:
        token_count, paper_count = len(tokens.hashes), tokens.paper_count
        result = LexicalFeatures(
            np.empty(token_count, np.uint8),
            np.empty((paper_count, self._width), np.int16),
            np.empty(paper_count, np.float32),
            np.empty(token_count, np.int32),
        )
        sums = np.empty(self._words.word_vectors.shape[1], np.int32)
        _read_words(tokens, self._words, result, np.empty(token_count, np.uint32), sums)
        return result


@jit_inline
def _add_vectors(
    word_vectors: np.ndarray, rows: np.ndarray, count: int, weight: int, sums: np.ndarray
) -> None:
    """Add `weight` times the vectors of `rows[:count]` to `sums`."""
    for column in range(0, len(sums), _LANES):
        total = fill_vector(np.int32(0), _LANES)
        for index in range(count):
            total = total + convert_vector(
                load_vector(word_vectors, rows[index] * len(sums) + column, _LANES), np.int32
            )
        store_vector(sums, column, load_vector(sums, column, _LANES) + total * weight)


@jit_typed
def _read_words(
    tokens: tk.Tokens,
    words: WordArrays,
    result: LexicalFeatures,
    rows: Array[np.uint32],
    sums: Array[np.int32],
) -> None:
    """Fill `result`. `rows` and `sums` are scratch arrays."""
    store_rows(words.word_table, tokens.hashes, result.word_rows)
    for paper in range(len(result.vectors)):
        for d in range(len(sums)):
            sums[d] = 0
        word_count, oov_count = 0, 0
        for field in range(tk.FIELDS):
            offsets, content_count = tokens.field_offsets[tk.FIELDS * paper + field :], np.uint64(0)
            for i in range(np.uint64(offsets[0]), np.uint64(offsets[1])):
                is_known, row = result.word_rows[i] >= 0, np.uint32(max(result.word_rows[i], 0))
                is_word = tokens.shapes[i] < tk.ACRONYM
                word_count, oov_count = word_count + is_word, oov_count + (is_word & (not is_known))
                tag = words.word_classes[row]
                result.pos_tags[i] = select_value(
                    is_known, tag, OTHER if tokens.shapes[i] == tk.NUMBER else NOUN
                )
                prefetch(words.word_vectors, row * len(sums))
                prefetch(words.word_vectors, (row + 1) * len(sums) - 1)
                rows[content_count] = row
                content_count += np.uint64(is_known & (tag != STOP))
            _add_vectors(
                words.word_vectors, rows, content_count, 1 if field == tk.ABSTRACT else HEADING_WEIGHT, sums
            )
        squared_norm = 0
        for d in range(len(sums)):
            squared_norm += np.int64(sums[d]) * sums[d]
        scale = UNIT / np.sqrt(squared_norm + 1e-9)
        for d in range(result.vectors.shape[1]):
            result.vectors[paper, d] = np.floor(sums[d] * scale + 0.5)
        result.oov_rates[paper] = oov_count / (word_count + 2)
