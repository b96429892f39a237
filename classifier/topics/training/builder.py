"""A topics model that is being trained. Serving code reads it as it reads a bundle."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from classifier.text.tokens import Tokens
from classifier.topics.features import CONCEPT_FEATURES
from classifier.topics.morphology import Morphology


class ModelBuilder:
    """Implements `ModelData`. Pass `arrays`, `strings` and `parameters` to `write_bundle`."""

    def __init__(self) -> None:
        self.arrays: dict[str, np.ndarray] = {}
        self.strings: dict[str, Any] = {}
        self.parameters: dict[str, Any] = {}

    @property
    def language(self) -> str:
        """The ISO 639-1 code of the vocabulary's language."""
        return self.strings.get("language", "en")

    def array(self, name: str) -> np.ndarray:
        return self.arrays[name]

    def set_arrays(self, **arrays: np.ndarray) -> None:
        """Store read-only copies, for which numba reuses the code that it compiled for mapped arrays."""
        for name, array in arrays.items():
            self.arrays[name] = np.array(array, order="C")
            self.arrays[name].flags.writeable = False

    def get_concept_feature(self, name: str) -> np.ndarray:
        return self.array("concept_features")[:, CONCEPT_FEATURES.index(name)]

    def set_concept_features(self, columns: Mapping[str, np.ndarray]) -> None:
        """Overwrite the named columns of `concept_features`."""
        matrix = self.array("concept_features").copy()
        for name, values in columns.items():
            matrix[:, CONCEPT_FEATURES.index(name)] = values
        self.set_arrays(concept_features=matrix)

    def lemmatise(self, tokens: Tokens) -> Tokens:
        """Return `tokens` as the model's matcher will see them."""
        morphology = Morphology.load(self)
        return morphology.lemmatise(tokens)[0] if morphology else tokens
