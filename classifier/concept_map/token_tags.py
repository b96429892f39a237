"""Each token's part-of-speech tag for phrase extraction, and flags for its orthography."""

import numpy as np

from classifier.concept_map.arrays import is_member
from classifier.concept_map.wordlists import FOREIGN
from classifier.text import tokens as tk
from classifier.text.acronyms import find_acronyms
from classifier.text.tokens import Tokens, hash_words
from classifier.topics import lexicon

NOUN, ADJECTIVE, PARTICIPLE = lexicon.NOUN, lexicon.ADJECTIVE, lexicon.PARTICIPLE
OTHER, STOP = lexicon.OTHER, lexicon.STOP
GERUND, OF, NUMBER, CODE = range(STOP + 1, STOP + 5)

# Flag bits. AFTER_HYPHEN and AFTER_SPACE mean that nothing else separates the token from the previous one.
# DEFINED_HERE marks an acronym that directly follows its expansion.
AFTER_HYPHEN, ACRONYM, BRACKETED, CAPITALISED, AFTER_SPACE, DEFINED_HERE = 1, 2, 4, 8, 16, 32

_MAX_WORD_LENGTH = 60
_FOREIGN_HASHES = hash_words(FOREIGN)
_OF_HASH = hash_words(["of"])[0]
_HYPHENS = [ord(hyphen) for hyphen in "-‐‑–"]
_SUFFIX_HASHES = hash_words(["based", "driven", "powered", "like", "related", "specific", "aware", "enabled"])
_IS_CODE_SYMBOL = np.zeros(128, bool)
_IS_CODE_SYMBOL[[ord(symbol) for symbol in "_=\\{}<>@|#$^"]] = True


def compute_flags(tokens: Tokens) -> np.ndarray:
    before, after = tokens.code_points[tokens.starts - 1], tokens.code_points[tokens.ends]
    has_no_space, gap_lengths = tokens.boundary_types == tk.NO_SPACE, tokens.starts - np.roll(tokens.ends, 1)
    is_after_hyphen = has_no_space & np.isin(before, _HYPHENS) & ~np.isin(tokens.hashes, _SUFFIX_HASHES)
    is_after_space = (tokens.boundary_types == tk.SPACE) & (gap_lengths == 1)
    is_after_space |= has_no_space & (gap_lengths == 0)  # adjacent ideographs
    expansions = find_acronyms(tokens)
    is_defined_here = (expansions["first"] >= 0) & (expansions["end"] == np.arange(len(expansions)))
    return (
        is_after_hyphen * np.uint8(AFTER_HYPHEN)
        | (tokens.shapes == tk.ACRONYM) * np.uint8(ACRONYM)
        | ((before == ord("(")) & (after == ord(")"))) * np.uint8(BRACKETED)
        | is_after_space * np.uint8(AFTER_SPACE)
        | (tokens.shapes == tk.CAPITALISED) * np.uint8(CAPITALISED)
        | is_defined_here * np.uint8(DEFINED_HERE)
    )


def refine_pos_tags(tokens: Tokens, pos_tags: np.ndarray) -> np.ndarray:
    """Return the lexicon's `pos_tags` with GERUND (which can end a term), OF, NUMBER and CODE added."""
    last_letters = tokens.code_points[tokens.ends - 1] | 32
    tags = pos_tags.copy()
    tags[(pos_tags == PARTICIPLE) & (last_letters == ord("g"))] = GERUND
    tags[(tokens.shapes == tk.ACRONYM) & (pos_tags != STOP)] = NOUN
    tags[(tokens.ends - tokens.starts == 1) & (last_letters < 0x3000)] = STOP
    tags[np.isin(tokens.hashes, _SUFFIX_HASHES)] = STOP
    tags[tokens.hashes == _OF_HASH] = OF
    _retag_foreign_fields(tokens, tags)
    tags[tokens.shapes == tk.NUMBER] = NUMBER
    tags[_is_code(tokens)] = CODE
    return tags


def _retag_foreign_fields(tokens: Tokens, tags: np.ndarray) -> None:
    """Correct `tags` in non-English fields, where the lexicon tags every unknown word as a noun."""
    field_lengths = np.diff(tokens.field_offsets)

    def is_frequent_in_field(mask: np.ndarray, min_share: float) -> np.ndarray:
        counts = np.diff(np.concatenate([[0], np.cumsum(mask)])[tokens.field_offsets])
        return np.repeat(counts > min_share * field_lengths + 1, field_lengths)

    is_function_word = is_member(tokens.hashes, _FOREIGN_HASHES) & (tokens.shapes != tk.ACRONYM)
    is_foreign = is_frequent_in_field(is_function_word, 0.08)
    if is_foreign.any():
        # German capitalises its nouns.
        is_german = is_foreign & is_frequent_in_field(tokens.shapes == tk.CAPITALISED, 0.25)
        tags[is_german & (tokens.shapes == tk.LOWER) & (tags != STOP)] = ADJECTIVE
        tags[is_foreign & is_function_word] = STOP


def _is_code(tokens: Tokens) -> np.ndarray:
    """Return whether each token's whitespace-delimited run looks like an identifier, call, path or URL."""
    code_points = tokens.code_points
    before = code_points[tokens.starts - 1]
    has_no_space = tokens.boundary_types == tk.NO_SPACE
    is_dotted = has_no_space & (before == ord(".")) & (tokens.shapes != tk.NUMBER)
    is_prefixed = ~has_no_space & ((before == ord("/")) | (before == ord("-")))  # https://host, /usr, --flag
    is_call = (code_points[tokens.ends] == ord("(")) & (tokens.shapes == tk.LOWER)
    is_assignment = code_points.take(tokens.ends + 1, mode="clip") == ord("=")
    symbol_offsets = np.flatnonzero(_IS_CODE_SYMBOL[np.minimum(code_points, 127)])
    space_offsets = np.flatnonzero(code_points <= ord(" "))
    run_ids = np.searchsorted(space_offsets, tokens.starts)
    is_code_run = np.zeros(len(space_offsets) + 1, bool)
    is_code_run[np.searchsorted(space_offsets, symbol_offsets)] = True
    is_code_run[run_ids[is_dotted | is_prefixed | is_call | is_assignment]] = True
    is_code_run[1:-1] |= (np.diff(space_offsets) > _MAX_WORD_LENGTH) & (
        code_points[space_offsets[1:] - 1] < 128
    )
    is_code_run[run_ids[tokens.ends - tokens.starts > _MAX_WORD_LENGTH]] = True
    return is_code_run[run_ids]
