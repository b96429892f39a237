"""Scoring sentences with a polarity lexicon, with rules for negation and contrast."""

import numpy as np

from classifier.jit import jit
from classifier.text.hash_table import find_row
from classifier.text.hashing import extend_hash
from classifier.text.tokens import PUNCTUATION, Tokens

# Entry kinds, as stored in bundles. A kind from -2 to 2 is a polarity weight. A NEGATOR inverts both
# polarities, a REMEDY ("avoids") only negative entries, and a WISH ("should be") only positive ones.
# CONTRAST ("but") discounts what precedes it. PREFIX marks a phrase that only starts longer entries.
NEUTRAL, NEGATOR, REMEDY, WISH, CONTRAST, PREFIX = 0, 3, 4, 5, 6, 7

_SHIFTER_WINDOW = 4  # tokens after a NEGATOR, REMEDY or WISH that it can invert
_DECISION_MARGIN = 1.5


def compute_lexicon_features(
    tokens: Tokens, offsets: np.ndarray, table: np.ndarray, kinds: np.ndarray
) -> np.ndarray:
    """Return four columns per token range: is negative, is positive, and log1p of each polarity's weight."""
    sums = _sum_polarity_weights(tokens, offsets.astype(np.int64), table, kinds)
    margins = sums - sums[:, ::-1]
    return np.hstack([margins >= _DECISION_MARGIN, np.log1p(sums)], dtype=np.float32)


@jit
def _sum_polarity_weights(
    tokens: Tokens, offsets: np.ndarray, table: np.ndarray, kinds: np.ndarray
) -> np.ndarray:
    """Return the negative and the positive weight of each token range. The longest entry matches."""
    stems, boundary_types = tokens.stems, tokens.boundary_types
    sums = np.zeros((len(offsets) - 1, 2), np.float32)
    for sentence in range(len(offsets) - 1):
        negative, positive = 0.0, 0.0
        shifter, shifter_end = NEUTRAL, 0
        index, end = offsets[sentence], offsets[sentence + 1]
        while index < end:
            if boundary_types[index] >= PUNCTUATION or index >= shifter_end:
                shifter = NEUTRAL
            kind, match_end, phrase_hash = NEUTRAL, index + 1, np.uint64(0)
            for last in range(index, end):
                phrase_hash = extend_hash(phrase_hash, stems[last])
                row = find_row(table, phrase_hash)
                if row < 0 or (last > index and boundary_types[last] >= PUNCTUATION):
                    break
                if kinds[row] != PREFIX:
                    kind, match_end = kinds[row], last + 1
            index = match_end
            if kind == CONTRAST:
                negative, positive, shifter = negative / 4, positive / 4, NEUTRAL
            elif kind >= NEGATOR:
                negative += kind == NEGATOR
                if shifter != NEGATOR:
                    shifter, shifter_end = kind, index + _SHIFTER_WINDOW
            elif kind > 0:
                if shifter == NEGATOR or shifter == WISH:  # noqa: SIM109
                    negative += 1
                else:
                    positive += kind
            elif kind < 0:
                if shifter == NEGATOR or shifter == REMEDY:  # noqa: SIM109
                    positive += 1
                else:
                    negative -= kind
        sums[sentence, 0], sums[sentence, 1] = negative, positive
    return sums
