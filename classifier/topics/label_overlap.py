"""Ranker features that compare a candidate's label with a paper as bags of words.

They support a subject whose words occur apart or in another order, which name matching misses.
"""

from typing import NamedTuple

import numpy as np

from classifier.bundles.model_data import ModelData, load_arrays
from classifier.jit import jit
from classifier.text import tokens as tk
from classifier.text.hash_table import find_rows
from classifier.topics.candidates import Candidates


class LabelWords(NamedTuple):
    """Concept c has the entries `label_word_indptr[c] : label_word_indptr[c + 1]`."""

    label_word_table: np.ndarray
    """Keyed by the stem of each word that occurs in a label."""
    label_word_indptr: np.ndarray
    label_word_rows: np.ndarray
    label_word_weights: np.ndarray
    """Inverse document frequencies, scaled to sum to 1 within each label."""

    @classmethod
    def load(cls, model: ModelData) -> LabelWords | None:
        return load_arrays(cls, model) if model.parameters.get("has_label_words") else None


def set_overlap_features(label_words: LabelWords, tokens: tk.Tokens, candidates: Candidates) -> None:
    token_rows = find_rows(label_words.label_word_table, tokens.stems)
    _set_features(label_words, token_rows, tokens.field_offsets, candidates)


@jit
def _set_features(
    words: LabelWords, token_rows: np.ndarray, field_offsets: np.ndarray, candidates: Candidates
) -> None:
    # The table has more slots than rows, so the last entry is free to absorb the row -1.
    counts = np.zeros(len(words.label_word_table), np.int32)
    is_in_heading = np.zeros(len(counts), np.bool_)
    for paper in range(len(candidates.paper_offsets) - 1):
        offsets = field_offsets[tk.FIELDS * paper :]
        for token in range(offsets[tk.TITLE], offsets[tk.FIELDS]):
            counts[token_rows[token]] += 1
            is_in_heading[token_rows[token]] |= not offsets[tk.ABSTRACT] <= token < offsets[tk.KEYWORDS]
        for row in range(candidates.paper_offsets[paper], candidates.paper_offsets[paper + 1]):
            features, concept = candidates.features[row], candidates.records[row].concept
            for entry in range(words.label_word_indptr[concept], words.label_word_indptr[concept + 1]):
                word, weight = words.label_word_rows[entry], words.label_word_weights[entry]
                if counts[word]:
                    features.heading_overlap += weight * is_in_heading[word]
                    features.text_overlap += weight
                    features.overlap_frequency += weight * np.log1p(counts[word])
        for token in range(offsets[tk.TITLE], offsets[tk.FIELDS]):
            counts[token_rows[token]], is_in_heading[token_rows[token]] = 0, False
