"""The sentiment model: linear in the lexicon features and, if trained, in text features too."""

from dataclasses import dataclass

import numpy as np

from classifier.bundles.bundle import Bundle, BundleError
from classifier.linear.model import LinearModel
from classifier.linear.terms import Texts
from classifier.sentiment.lexicon import compute_lexicon_features
from classifier.text.tokens import Tokens

KIND = "sentiment"
LABELS = ("negative", "neutral", "positive")


@dataclass(frozen=True)
class SentimentModel:
    table: np.ndarray
    """The hash table from lexicon phrase to row of `kinds`."""
    kinds: np.ndarray
    weights: np.ndarray
    """A row per lexicon feature and a column per label."""
    bias: np.ndarray
    text: LinearModel | None = None

    @classmethod
    def load(cls, bundle: Bundle) -> SentimentModel:
        if bundle.manifest.kind != KIND:
            raise BundleError(f"{bundle.path} is a {bundle.manifest.kind} model, not a {KIND} model.")
        table, kinds, weights, bias = map(bundle.array, ("table", "kinds", "weights", "bias"))
        return cls(table, kinds, weights, bias, LinearModel.load(bundle) if bundle.strings else None)

    def to_arrays(self) -> tuple[dict[str, np.ndarray], dict[str, object]]:
        """Return the arrays and the strings to write to a bundle."""
        arrays, strings = self.text.to_arrays() if self.text else ({}, {})
        arrays |= {"table": self.table, "kinds": self.kinds, "weights": self.weights, "bias": self.bias}
        return arrays, strings

    def predict_polarities(self, tokens: Tokens, offsets: np.ndarray) -> np.ndarray:
        """Return -1, 0 or 1 for each token range `offsets[i] : offsets[i + 1]`."""
        scores = compute_lexicon_features(tokens, offsets, self.table, self.kinds) @ self.weights + self.bias
        if self.text:
            scores += self.text.score_texts(Texts.from_spans(tokens, offsets[:-1], offsets[1:]))
        return scores.argmax(axis=1).astype(np.int8) - 1
