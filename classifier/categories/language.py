"""Detection of texts that are not in English, to which a model trained on English gives no category."""

from functools import cache

import numpy as np

from classifier.jit import jit_inline, jit_kernel
from classifier.linear.features import Features
from classifier.linear.terms import UNIGRAMS, Texts, compute_salt
from classifier.text.hash_table import find_row, make_table
from classifier.text.tokens import ACRONYM, NUMBER, STOP_WORDS, Tokens, hash_words

_MAX_SAMPLED_TOKENS = 56
_FIRST_CYRILLIC_CODE_POINT = 0x400
_MIN_ENGLISH_SHARE = 0.5
# Shorter words of the vocabulary count as half English: many are articles of other languages (de, la, der).
_MIN_DISTINCTIVE_LENGTH = 4
# A text with this many words is prose, which in English has about 35% stop words.
_MIN_PROSE_WORDS = 30
_MIN_STOP_WORD_SHARE, _DECISIVE_STOP_WORD_SHARE = 0.06, 0.2


def detect_english(features: Features, texts: Texts) -> np.ndarray:
    """Return whether each text starts with mostly English stop words and words known to `features`."""
    is_english = np.empty(len(texts.ranges), np.bool_)
    _detect_english(texts.tokens, texts.ranges, features.table, _get_stop_word_table(), is_english)
    return is_english


@cache
def _get_stop_word_table() -> np.ndarray:
    return make_table(hash_words(STOP_WORDS), 8)


@jit_inline
def _is_word(tokens: Tokens, token: int) -> bool:
    """Return false for a number, and for a single Latin or Greek letter, which may be a variable."""
    start = tokens.starts[token]
    is_symbol = (tokens.ends[token] - start == 1) & (tokens.code_points[start] < _FIRST_CYRILLIC_CODE_POINT)
    return (tokens.shapes[token] != NUMBER) & (not is_symbol)


@jit_inline
def _count_known_words(
    tokens: Tokens, start: int, end: int, term_table: np.ndarray, stop_word_table: np.ndarray
) -> float:
    count, salt = 0.0, compute_salt(0, UNIGRAMS)
    for token in range(start, end):
        if not _is_word(tokens, token) or find_row(stop_word_table, tokens.hashes[token]) >= 0:
            continue
        if find_row(term_table, tokens.stems[token] ^ salt) >= 0:
            is_long = tokens.ends[token] - tokens.starts[token] >= _MIN_DISTINCTIVE_LENGTH
            count += 1.0 if is_long or tokens.shapes[token] == ACRONYM else 0.5
    return count


@jit_kernel
def _detect_english(
    tokens: Tokens,
    ranges: np.ndarray,
    term_table: np.ndarray,
    stop_word_table: np.ndarray,
    is_english: np.ndarray,
) -> None:
    for text in range(len(ranges)):
        start = ranges[text, 0]
        end = min(ranges[text, ranges.shape[1] - 1], start + _MAX_SAMPLED_TOKENS)
        word_count = stop_word_count = 0
        for token in range(start, end):
            is_word = _is_word(tokens, token)
            word_count += is_word
            stop_word_count += is_word & (find_row(stop_word_table, tokens.hashes[token]) >= 0)
        stop_word_share = stop_word_count / max(word_count, 1)
        if (
            word_count >= _MIN_PROSE_WORDS
            and not _MIN_STOP_WORD_SHARE <= stop_word_share < _DECISIVE_STOP_WORD_SHARE
        ):
            is_english[text] = stop_word_share >= _DECISIVE_STOP_WORD_SHARE
        else:
            known_count = _count_known_words(tokens, start, end, term_table, stop_word_table)
            is_english[text] = known_count + stop_word_count >= _MIN_ENGLISH_SHARE * word_count
