"""The syntactic module: where a paper names a concept, as written, inflected or misspelt."""

from codecs import utf_32_le_decode
from typing import Annotated, NamedTuple

import numpy as np
from rapidfuzz.distance import Indel
from rapidfuzz.process import cpdist

from classifier.array_types import Array
from classifier.bundles.model_data import ModelData, load_arrays
from classifier.jit_typed import jit_typed
from classifier.text.characters import CHARACTERS
from classifier.text.tokens import Tokens
from classifier.topics import names as nm
from classifier.topics.exact_matches import find_exact_matches
from classifier.topics.fuzzy_matches import find_fuzzy_matches
from classifier.topics.lexicon import LexicalFeatures

_BLOCK_HITS = 8192  # compared at a time, which bounds the memory for a long text


class _Comparisons(NamedTuple):
    """The inexact hits, whose similarity rapidfuzz computes."""

    hit_indices: Array[np.int64]
    names: Array[np.int64]
    spellings: Array[np.uint32]
    """Code points: one line for each hit."""


class SyntacticMatcher:
    def __init__(self, model: ModelData, common_word_count: int) -> None:
        self._common_word_count = common_word_count
        self._index = load_arrays(nm.NameIndex, model)
        self._spellings = np.array(model.strings["names"], object)

    def match(self, tokens: Tokens, lexical: LexicalFeatures, acronyms: np.ndarray) -> np.ndarray:
        """Return `HIT` records in order of their span, including some that are too dissimilar to count."""
        capacity = len(acronyms) // 4 + 64
        while True:
            exact, fuzzy = np.empty(capacity, nm.HIT), np.empty(capacity, nm.HIT)
            exact_count = find_exact_matches(tokens, acronyms, self._index, exact)
            fuzzy_count = find_fuzzy_matches(tokens, lexical, self._common_word_count, self._index, fuzzy)
            if max(exact_count, fuzzy_count) <= capacity:
                break
            capacity = max(exact_count, fuzzy_count)

        hits = np.empty(exact_count + fuzzy_count, nm.HIT)
        text_length = _merge_hits(tokens, exact[:exact_count], fuzzy[:fuzzy_count], hits)
        for start in range(0, len(hits) if text_length else 0, _BLOCK_HITS):
            self._set_similarities(tokens, hits[start : start + _BLOCK_HITS], text_length)
        return hits

    def _set_similarities(self, tokens: Tokens, hits: np.ndarray, max_text_length: int) -> None:
        pending = _Comparisons(
            np.empty(len(hits), np.int64), np.empty(len(hits), np.int64), np.empty(max_text_length, np.uint32)
        )
        count, text_length = _list_comparisons(tokens, hits, CHARACTERS, pending)
        texts = utf_32_le_decode(pending.spellings[:text_length])[0].split("\n")[:-1]
        names = self._spellings.take(pending.names[:count]).tolist()
        similarities = cpdist(texts, names, scorer=Indel.normalized_similarity, dtype=np.float64)
        hits["similarity"][pending.hit_indices[:count]] = similarities


@jit_typed
def _merge_hits(
    tokens: Tokens,
    exact: Annotated[np.ndarray, nm.HIT],
    fuzzy: Annotated[np.ndarray, nm.HIT],
    hits: Annotated[np.ndarray, nm.HIT],
) -> int:
    """Merge two sorted arrays into `hits`, and return the length of the inexact hits' spellings."""
    e = f = text_length = 0
    for h in range(len(hits)):
        is_fuzzy = e == len(exact) or (
            f < len(fuzzy) and (fuzzy[f].first, fuzzy[f].end) < (exact[e].first, exact[e].end)
        )
        hits[h] = fuzzy[f] if is_fuzzy else exact[e]
        hits[h].is_inflection = not is_fuzzy
        e, f = e + (not is_fuzzy), f + is_fuzzy
        for word in range(hits[h].first, hits[h].end if hits[h].kind == nm.INEXACT else 0):
            text_length += tokens.ends[word] - tokens.starts[word] + 1
    return text_length


@jit_typed
def _list_comparisons(
    tokens: Tokens, hits: Annotated[np.ndarray, nm.HIT], characters: Array[np.uint32], pending: _Comparisons
) -> tuple[int, int]:
    """Fill `pending`, and return the number of comparisons and the length of their spellings."""
    count = position = np.int64(0)
    for h in range(len(hits)):
        pending.hit_indices[count], pending.names[count] = h, hits[h].name
        count += hits[h].kind == nm.INEXACT
    for k in range(count):
        hit = hits[pending.hit_indices[k]]
        position = nm.write_spelling(tokens, characters, (hit.first, hit.end), pending.spellings, position)
    return count, position  # type: ignore[return-value]
