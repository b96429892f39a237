"""The tokeniser's character table: each code point's class, and its form without case or accent."""

import unicodedata

import numpy as np

from classifier.jit import jit_inline

# Character classes. Those below BLANK form words.
LOWER, UPPER, DIGIT, IDEOGRAPH, BLANK, JOINER, TERMINATOR, NEWLINE, SYMBOL = range(9)
KIND_SHIFT = 24
FOLDED = (1 << KIND_SHIFT) - 1
"""An entry of `CHARACTERS` is `character_class << KIND_SHIFT | folded_code_point`."""

_LAST_ENTRY = np.uint32(0x10000)
_PUNCTUATION = {"\n": NEWLINE} | dict.fromkeys(".!?。", TERMINATOR) | dict.fromkeys("-‐‑–/_'’&", JOINER)
_PUNCTUATION |= dict.fromkeys('"“”‘„«»*®™`', BLANK)


def _build_entry(character: str) -> int:
    if not character.isalnum() and unicodedata.category(character)[0] != "M":
        character_class = _PUNCTUATION.get(character, BLANK if character.isspace() else SYMBOL)
        return character_class << KIND_SHIFT | ord(character)
    character_class = DIGIT if character.isdigit() else UPPER if character.isupper() else LOWER
    return character_class << KIND_SHIFT | ord(unicodedata.normalize("NFD", character.lower())[0])


def _build_table() -> np.ndarray:
    """Return an entry for each code point of the Basic Multilingual Plane, then one for all the others."""
    table = np.arange(_LAST_ENTRY + 1, dtype=np.uint32)  # by default, a letter that has no case
    table[0x2070:0x2C00] |= SYMBOL << KIND_SHIFT  # currencies, arrows and mathematics
    table[0x3040:0xA000] |= IDEOGRAPH << KIND_SHIFT  # written without spaces, so each is a token
    table[0xD800:0xF900] |= SYMBOL << KIND_SHIFT
    table[0xFE00:] |= SYMBOL << KIND_SHIFT
    for start, end in ((0, 0x700), (0x1E00, 0x2070), (0x2122, 0x2123), (0x3000, 0x3040)):
        table[start:end] = [_build_entry(chr(code_point)) for code_point in range(start, end)]
    return table


CHARACTERS = _build_table()


@jit_inline
def get_entry(characters: np.ndarray, code_point: np.uint32) -> np.uint32:
    """Return the entry for `code_point` in `characters`, which is `CHARACTERS`."""
    return characters[min(code_point, _LAST_ENTRY)]


@jit_inline
def fold_character(characters: np.ndarray, code_point: np.uint32) -> np.uint32:
    """Return `code_point` without case or accent."""
    return np.uint32(characters[min(code_point, _LAST_ENTRY)] & FOLDED)
