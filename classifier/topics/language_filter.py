"""Recognising papers that are not in a language of the model."""

from collections.abc import Sequence

import numpy as np

from classifier.array_types import Array
from classifier.bundles.model_data import ModelData
from classifier.jit_typed import jit_typed
from classifier.text.hash_table import find_row
from classifier.text.languages import parse_languages
from classifier.text.tokens import FIELDS, Tokens
from schemas.paper import Paper

DECISIVE_WEIGHT = 3
"""A paper is foreign if the weights of its marker words sum to minus this or less."""
_CONCLUSIVE_WEIGHT = 8 * DECISIVE_WEIGHT  # the rest of the paper is not read


class LanguageFilter:
    """Uses a record's `language` where it has one, and otherwise the language of its function words."""

    def __init__(self, model: ModelData) -> None:
        self._languages = frozenset(model.parameters["languages"])
        self._marker_table = model.array("language_marker_table")
        # Positive for a word of the model's languages, negative for one of another. Row -1 gets the 0.
        self._marker_weights = np.append(model.array("language_marker_weights"), np.int8(0))

    @classmethod
    def load(cls, model: ModelData) -> LanguageFilter | None:
        return cls(model) if "languages" in model.parameters else None

    def find_foreign(self, papers: Sequence[Paper], tokens: Tokens) -> np.ndarray:
        """Return whether each paper is in another language. `papers` may be empty."""
        is_foreign = np.empty(tokens.paper_count, np.bool_)
        _weigh_markers(
            tokens.hashes, tokens.field_offsets, self._marker_table, self._marker_weights, is_foreign
        )
        for index, paper in enumerate(papers):
            if paper.language and (languages := parse_languages(paper.language)):
                is_foreign[index] = languages.isdisjoint(self._languages)
        return is_foreign


@jit_typed
def _weigh_markers(
    hashes: Array[np.uint64],
    field_offsets: Array[np.int32],
    table: Array[np.uint64],
    weights: Array[np.int8],
    is_foreign: Array[np.bool_],
) -> None:
    for paper in range(len(is_foreign)):
        total = 0
        for token in range(
            np.uint64(field_offsets[FIELDS * paper]), np.uint64(field_offsets[FIELDS * (paper + 1)])
        ):
            total += weights[find_row(table, hashes[token])]
            if abs(total) >= _CONCLUSIVE_WEIGHT:
                break
        is_foreign[paper] = total <= -DECISIVE_WEIGHT
