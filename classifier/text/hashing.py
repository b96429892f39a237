"""The hashes of words (FNV-1a) and of phrases. Bundles store them, so they cannot change."""

import numpy as np

from classifier.jit import jit_inline

FNV_OFFSET_BASIS = np.uint64(0xCBF29CE484222325)
"""The hash of the empty word."""

_FNV_PRIME = np.uint64(0x100000001B3)
_FNV_PRIME_INVERSE = np.uint64(pow(int(_FNV_PRIME), -1, 1 << 64))
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


@jit_inline
def extend_word_hash(word_hash: np.uint64, code_point: int) -> np.uint64:
    """Return the FNV-1a hash of a word with one more character."""
    return (word_hash ^ np.uint64(code_point)) * _FNV_PRIME


@jit_inline
def shorten_word_hash(word_hash: np.uint64, code_point: int) -> np.uint64:
    """Return the hash of a word without its last character, which is `code_point`."""
    return (word_hash * _FNV_PRIME_INVERSE) ^ np.uint64(code_point)


@jit_inline
def extend_hash(phrase_hash: np.uint64, word_hash: np.uint64) -> np.uint64:
    """Return the hash of a phrase with one more word. The empty phrase is 0; the high bits mix best."""
    return ((phrase_hash >> np.uint64(29)) ^ (phrase_hash * _FNV_PRIME) ^ word_hash) * _GOLDEN_RATIO
