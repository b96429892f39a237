"""Which tokens are written as acronyms, and which words their paper defines them as."""

from typing import Annotated

import numpy as np

from classifier.array_types import Array
from classifier.jit import jit_inline
from classifier.jit_typed import jit_typed
from classifier.text import tokens as tk

ACRONYM_SPAN = np.dtype([("first", np.int32), ("end", np.int32)])
"""The tokens of an acronym's expansion. Where there is none, `first` is `NOT_ACRONYM` or `UNDEFINED`."""
NOT_ACRONYM, UNDEFINED = -2, -1

_MAX_DEFINITIONS, _MAX_LETTERS = 256, 12
_OPEN, _CLOSE, _COMMA, _SEMICOLON, _PLURAL = map(ord, "(),;s")


def find_acronyms(tokens: tk.Tokens) -> np.ndarray:
    """Return an `ACRONYM_SPAN` for each token.

    A definition such as "support vector machine (SVM)" holds throughout its paper. A title or abstract
    that is all in upper case has no acronyms.
    """
    spans = np.empty(len(tokens.hashes), ACRONYM_SPAN)
    _fill_acronym_spans(
        tokens, spans, np.empty(len(spans) + 1, np.int32), np.empty(_MAX_DEFINITIONS, np.int32)
    )
    return spans


@jit_inline
def _find_expansion(tokens: tk.Tokens, acronym: int) -> int:
    """Return the first of the words before token `acronym` that hold its letters in order, or UNDEFINED."""
    code_points, starts, ends = tokens.code_points, tokens.starts, tokens.ends
    letter = ends[acronym] - (2 if code_points[ends[acronym] - 1] == _PLURAL else 1)
    word = acronym - 1
    for _ in range(letter - starts[acronym] + 4):
        for position in range(ends[word] - 1, starts[word] - 1, -1):
            if code_points[position] | 32 != code_points[letter] | 32:
                continue
            if letter > starts[acronym]:
                letter -= 1
            elif position == starts[word]:
                return word
        if tokens.boundary_types[word] >= tk.PUNCTUATION:
            break
        word -= 1
    return UNDEFINED


@jit_inline
def _list_acronyms(tokens: tk.Tokens, title: int, spans: np.ndarray, acronyms: np.ndarray) -> int:
    """Store the acronyms of the paper that starts with the field `title`, and return their count."""
    count = 0
    for field in range(tk.FIELDS):
        first, end = tokens.field_offsets[title + field], tokens.field_offsets[title + field + 1]
        previous_count = count
        for i in range(np.uint32(first), np.uint32(end)):
            spans[i].first, acronyms[np.uint64(count)] = NOT_ACRONYM, i
            count += tokens.shapes[i] == tk.ACRONYM
        if field != tk.KEYWORDS and end - first > 3 and 10 * (count - previous_count) > 7 * (end - first):
            count = previous_count
    return count


@jit_typed
def _fill_acronym_spans(
    tokens: tk.Tokens,
    spans: Annotated[np.ndarray, ACRONYM_SPAN],
    acronyms: Array[np.int32],
    definitions: Array[np.int32],
) -> None:
    """Fill `spans`. `acronyms` and `definitions` are scratch arrays of token indices."""
    for title in range(0, len(tokens.field_offsets) - 1, tk.FIELDS):
        acronym_count, definition_count = _list_acronyms(tokens, title, spans, acronyms), 0
        for index in range(acronym_count):
            i = acronyms[index]
            spans[i].first = UNDEFINED
            following = tokens.code_points[tokens.ends[i]]
            if (
                tokens.boundary_types[i] == tk.PUNCTUATION
                and tokens.code_points[tokens.starts[i] - 1] == _OPEN
                and (following == _CLOSE) | (following == _COMMA) | (following == _SEMICOLON)
                and tokens.ends[i] - tokens.starts[i] <= _MAX_LETTERS
                and definition_count < _MAX_DEFINITIONS
            ):
                spans[i].first, spans[i].end = _find_expansion(tokens, i), i
                definitions[definition_count] = i
                definition_count += spans[i].first >= 0
        for index in range(acronym_count if definition_count else 0):
            i = acronyms[index]
            for k in range(definition_count if spans[i].first == UNDEFINED else 0):
                if tokens.stems[definitions[k]] == tokens.stems[i]:
                    spans[i].first, spans[i].end = spans[definitions[k]].first, definitions[k]
                    break
