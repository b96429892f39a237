"""Names as the matcher compares them: folded spellings and phrase hashes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from classifier.jit import jit
from classifier.text import tokens as tk
from classifier.text.characters import CHARACTERS
from classifier.text.clean import clean
from classifier.topics import names as nm


class PrefixHashes(NamedTuple):
    """For each token, the phrase hash of its field up to and including that token."""

    words: np.ndarray
    stems: np.ndarray


def spell_fields(tokens: tk.Tokens) -> list[str]:
    """Return each field's words without case or accents, separated by single spaces."""
    return str(_write_fields(tokens, CHARACTERS).data, "utf-32-le").split("\n")[:-1]


def spell_texts(texts: Sequence[str]) -> list[str]:
    """Clean and spell `texts`."""
    return spell_fields(tk.tokenise_fields([clean(text) for text in texts]))


def hash_stems(texts: Sequence[str]) -> list[int]:
    """Return for each text a hash that its English plural shares, or 0 if it has no word."""
    tokens = tk.tokenise_fields([clean(text) for text in texts])
    stems, offsets = np.append(hash_prefixes(tokens).stems, np.uint64(0)), tokens.field_offsets
    return np.where(np.diff(offsets), stems[offsets[1:] - 1], 0).tolist()


@jit
def hash_prefixes(tokens: tk.Tokens) -> PrefixHashes:
    prefixes = PrefixHashes(np.empty_like(tokens.hashes), np.empty_like(tokens.stems))
    for field in range(len(tokens.field_offsets) - 1):
        words = stems = np.uint64(0)
        for token in range(tokens.field_offsets[field], tokens.field_offsets[field + 1]):
            boundary_type = tokens.boundary_types[token]
            prefixes.words[token] = words = nm.extend_phrase_hash(words, tokens.hashes[token], boundary_type)
            prefixes.stems[token] = stems = nm.extend_phrase_hash(stems, tokens.stems[token], boundary_type)
    return prefixes


@jit
def _write_fields(tokens: tk.Tokens, characters: np.ndarray) -> np.ndarray:
    output, position = np.empty(2 * len(tokens.code_points), np.uint32), np.int64(0)
    for field in range(len(tokens.field_offsets) - 1):
        span = tokens.field_offsets[field], tokens.field_offsets[field + 1]
        position = nm.write_spelling(tokens, characters, span, output, position)
    return output[:position]
