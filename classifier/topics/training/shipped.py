"""What a user's model takes from the shipped topics model."""

from collections.abc import Sequence

import numpy as np

from classifier.bundles.bundle import Bundle
from classifier.text.hash_table import find_rows
from classifier.topics.features import CONCEPT_FEATURES
from classifier.topics.ranker import Trees
from classifier.topics.vocabulary import Vocabulary

GENERAL_TREES_PREFIX = "general_"
"""Prefixes the arrays of a second ranker, fitted without the features that only the shipped model has."""


class ShippedModel:
    def __init__(self) -> None:
        self.bundle = Bundle("topics")

    def get_pos_tags(self, words: Sequence[int]) -> dict[int, int]:
        """Return the part of speech of each word hash in `words` that the English table has."""
        rows = find_rows(self.bundle.array("word_table"), np.array(words, np.uint64)).tolist()
        classes = self.bundle.array("word_classes").tolist()
        return {word: classes[row] for word, row in zip(words, rows, strict=True) if row >= 0}

    def get_label_ratings(self, uris: Sequence[str]) -> np.ndarray:
        """Return the `label_rating` of each URI, or 0 if it is not in the shipped ontology."""
        vocabulary = Vocabulary(self.bundle)
        ratings = self.bundle.array("concept_features")[:, CONCEPT_FEATURES.index("label_rating")].tolist()
        rating_by_uri = dict(zip(vocabulary.uris[: vocabulary.size], ratings, strict=False))
        return np.array([rating_by_uri.get(uri, 0) for uri in uris])

    def get_general_trees(self) -> Trees:
        return Trees(*(self.bundle.array(GENERAL_TREES_PREFIX + name) for name in Trees._fields))
