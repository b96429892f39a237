"""Token spans and their hashes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from classifier.text.tokens import tokenise_fields

_HASH_BASE = 0x9E3779B97F4A7C15


class TermSpans(NamedTuple):
    """Span i covers the tokens `first[i] : end[i]` and is a mention of the term `terms[i]`."""

    first: np.ndarray
    end: np.ndarray
    terms: np.ndarray

    def take(self, selection: np.ndarray) -> TermSpans:
        """Return the spans at the indices, or under the boolean mask, `selection`."""
        return TermSpans(self.first[selection], self.end[selection], self.terms[selection])

    def restrict_terms(self, selected_terms: np.ndarray, term_count: int) -> TermSpans:
        """Return the spans of `selected_terms`, with each term renumbered to its index in that array."""
        new_ids = np.full(term_count, -1)
        new_ids[selected_terms] = np.arange(len(selected_terms))
        spans = self._replace(terms=new_ids[self.terms])
        return spans.take(spans.terms >= 0)


class SpanHasher:
    """A polynomial hash of any span in constant time. It ignores case, plural endings and hyphens."""

    def __init__(self, stems: np.ndarray) -> None:
        powers = np.cumprod(np.full(len(stems), _HASH_BASE, np.uint64))
        self._inverse_powers = np.cumprod(np.full(len(stems), pow(_HASH_BASE, -1, 1 << 64), np.uint64))
        self._prefix_sums = np.zeros(len(stems) + 1, np.uint64)
        np.cumsum(np.multiply(powers, stems, out=powers), out=self._prefix_sums[1:])

    def hash_spans(self, first: np.ndarray, end: np.ndarray) -> np.ndarray:
        return (self._prefix_sums[end] - self._prefix_sums[first]) * self._inverse_powers[first]

    def hash_ngrams(self, length: int) -> np.ndarray:
        """Return the hash of the span of `length` tokens that starts at each token."""
        hashes = self._prefix_sums[length:] - self._prefix_sums[:-length]
        return np.multiply(hashes, self._inverse_powers[: len(hashes)], out=hashes)


def hash_phrases(phrases: Sequence[str]) -> np.ndarray:
    """Return the hash that `SpanHasher` gives to any occurrence of each phrase."""
    tokens = tokenise_fields(phrases)
    return SpanHasher(tokens.stems).hash_spans(tokens.field_offsets[:-1], tokens.field_offsets[1:])
