"""Lemmatisation and compound splitting for vocabularies in languages other than English.

The step rewrites tokens before matching. Names pass through it too when a bundle is built, so an
inflected form or a part of a compound matches exactly. Its tables come from `training/word_forms.py`.
"""

from typing import NamedTuple

import numpy as np

from classifier.bundles.model_data import ModelData, load_arrays
from classifier.jit import jit, jit_phase
from classifier.text import tokens as tk
from classifier.text.characters import CHARACTERS, fold_character
from classifier.text.hash_table import store_rows
from classifier.text.hashing import FNV_OFFSET_BASIS, extend_word_hash

MIN_PART_LENGTH = 3
_MIN_LAST_PART_LENGTH = 4
_MAX_COMPOUND_LENGTH = 63
_PART_COST, _NAME_PART_COST, _UNREACHABLE = 10, 9, 1000

_SPLIT_STATE = np.dtype(
    [("cost", np.int32), ("start", np.int32), ("has_name_word", np.bool_), ("lemma", np.uint64)], align=True
)
"""The best split of a word's first characters: its cost, and the start and lemma of its last part."""
_PART = np.dtype(
    [("source", np.int32), ("start", np.int32), ("end", np.int32), ("lemma", np.uint64)], align=True
)
"""An output token. A `lemma` of 0 keeps the hashes of the `source` token."""


class WordForms(NamedTuple):
    form_table: np.ndarray
    """Keyed by the hash of each form of each word that occurs in a name."""
    form_lemmas: np.ndarray
    """The hash of each form's lemma."""
    compound_part_table: np.ndarray
    """Keyed by the other words that can be part of a compound. Empty for a language without compounds."""


class _SplitScratch(NamedTuple):
    states: np.ndarray
    hashes: np.ndarray
    """By length, of the parts that start at one position. The rows below are those parts' look-ups."""
    form_rows: np.ndarray
    part_rows: np.ndarray


class Morphology:
    def __init__(self, model: ModelData) -> None:
        self._forms = load_arrays(WordForms, model)

    @classmethod
    def load(cls, model: ModelData) -> Morphology | None:
        return cls(model) if model.parameters.get("has_word_forms") else None

    def lemmatise(self, tokens: tk.Tokens) -> tuple[tk.Tokens, np.ndarray]:
        """Replace each form of a name's word with its lemma, and each compound that has one with its parts.

        Return the new tokens, and for each the index of the token in `tokens` that it comes from.
        """
        parts = _analyse_tokens(tokens, self._forms, CHARACTERS)
        sources, lemmas = parts["source"], parts["lemma"]
        is_later_part = np.diff(sources, prepend=-1) == 0
        lemmatised = tk.Tokens(
            code_points=tokens.code_points,
            hashes=np.where(lemmas, lemmas, tokens.hashes[sources]),
            stems=np.where(lemmas, lemmas, tokens.stems[sources]),
            starts=parts["start"].copy(),
            ends=parts["end"].copy(),
            shapes=tokens.shapes[sources],
            boundary_types=np.where(is_later_part, np.uint8(tk.NO_SPACE), tokens.boundary_types[sources]),
            field_offsets=np.searchsorted(sources, tokens.field_offsets).astype(np.int32),
        )
        return lemmatised, sources


def restore_spans(sources: np.ndarray, hits: np.ndarray, candidate_records: np.ndarray) -> None:
    """Convert spans of lemmatised tokens, in place, to the spans of the whole words that they come from."""
    if not len(sources):
        return
    for firsts, ends in (
        (hits["first"], hits["end"]),
        (candidate_records["evidence_firsts"], candidate_records["evidence_ends"]),
    ):
        # Unused evidence slots hold arbitrary values.
        firsts[:], ends[:] = sources.take(firsts, mode="clip"), sources.take(ends - 1, mode="clip") + 1


@jit_phase
def _split_compound(
    word: np.ndarray, forms: WordForms, characters: np.ndarray, scratch: _SplitScratch
) -> bool:
    """Find the split into the fewest known words, and return whether one of them occurs in a name."""
    states, hashes, form_rows, part_rows = scratch
    for end in range(len(word) + 1):
        states[end].cost, states[end].has_name_word = _UNREACHABLE * (end > 0), False
    for start in range(len(word) - _MIN_LAST_PART_LENGTH + 1):
        previous, part_hash = states[start], FNV_OFFSET_BASIS
        if previous.cost == _UNREACHABLE:
            continue
        max_length = len(word) - start - (start == 0)
        for length in range(1, max_length + 1):
            part_hash = extend_word_hash(part_hash, fold_character(characters, word[start + length - 1]))
            hashes[length] = part_hash
        part_hashes = hashes[MIN_PART_LENGTH : max_length + 1]
        store_rows(forms.form_table, part_hashes, form_rows)
        store_rows(forms.compound_part_table, part_hashes, part_rows)
        for index in range(len(part_hashes)):
            row, length = form_rows[index], MIN_PART_LENGTH + index
            # A name's short word, such as "Rat", is far more often a coincidence than a part.
            is_name_word = row >= 0 and length >= _MIN_LAST_PART_LENGTH
            if not is_name_word and part_rows[index] < 0:
                continue
            cost, state = (
                previous.cost + (_NAME_PART_COST if is_name_word else _PART_COST),
                states[start + length],
            )
            if cost < state.cost:
                state.cost, state.start = cost, start
                state.has_name_word = previous.has_name_word or is_name_word
                state.lemma = forms.form_lemmas[row] if is_name_word else part_hashes[index]
    return states[len(word)].has_name_word


@jit
def _analyse_tokens(tokens: tk.Tokens, forms: WordForms, characters: np.ndarray) -> np.ndarray:
    """Return a `_PART` for each output token. They are written from last to first."""
    parts = np.empty(len(tokens.hashes) + len(tokens.code_points) // MIN_PART_LENGTH, _PART)
    index, size, token_rows = len(parts), _MAX_COMPOUND_LENGTH + 1, np.empty(len(tokens.hashes), np.int32)
    states = np.empty(size, _SPLIT_STATE)
    scratch = _SplitScratch(
        states, np.empty(size, np.uint64), np.empty(size, np.int32), np.empty(size, np.int32)
    )
    store_rows(forms.form_table, tokens.hashes, token_rows)
    unsplit_hashes = np.zeros(len(tokens.hashes) // 4 + 1, np.uint64)  # a cache of words that have no split
    for token in range(len(tokens.hashes) - 1, -1, -1):
        start, length = tokens.starts[token], tokens.ends[token] - tokens.starts[token]
        row, word_hash = token_rows[token], tokens.hashes[token]
        slot = (word_hash >> np.uint64(8)) % np.uint64(len(unsplit_hashes))
        is_compound = (
            row < 0
            and len(forms.compound_part_table) > 0
            and MIN_PART_LENGTH + _MIN_LAST_PART_LENGTH <= length <= _MAX_COMPOUND_LENGTH
            and unsplit_hashes[slot] != word_hash
        )
        if is_compound and not _split_compound(
            tokens.code_points[start : start + length], forms, characters, scratch
        ):
            is_compound, unsplit_hashes[slot] = False, word_hash
        while length:
            index -= 1
            part = parts[index]
            part.source, part.end = token, start + length
            if is_compound:
                part.lemma, length = states[length].lemma, states[length].start
            else:
                part.lemma, length = forms.form_lemmas[row] if row >= 0 else np.uint64(0), 0
            part.start = start + length
    return parts[index:]
