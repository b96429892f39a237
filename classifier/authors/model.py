"""The served model: a stored forecast for each known author, and inference for unknown authors."""

from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from classifier.authors.names import get_name_key, hash_name_keys
from classifier.bundles.bundle import Bundle
from classifier.jit import jit, jit_helper
from classifier.linear.model import LinearModel
from classifier.linear.terms import Texts
from classifier.text.hash_table import find_rows
from classifier.text.tokens import FIELDS, Tokens
from schemas.paper import Paper

FORECAST_SIZE = 3
"""A forecast is a uint16 array of this many (field index, probability in thousandths) pairs, best first."""
FIELD_COLUMN, SCORE_COLUMN = 0, 1

_MAX_TOKENS = 64


def select_leading_tokens(tokens: Tokens) -> Texts:
    """Return the first `_MAX_TOKENS` tokens of each paper's title, abstract and keywords."""
    starts, ends = tokens.field_offsets[:-1:FIELDS], tokens.field_offsets[FIELDS::FIELDS]
    return Texts.from_spans(tokens, starts, np.minimum(ends, starts + _MAX_TOKENS))


class AuthorSignals(NamedTuple):
    """The model's inputs for a batch. The authors of paper p are `rows[indptr[p] : indptr[p + 1]]`."""

    rows: np.ndarray
    """Each author's row in the model, or -1 for an unknown author."""
    indptr: np.ndarray
    text_scores: np.ndarray
    """The text model's score, by paper and field."""
    coauthor_scores: np.ndarray
    """The pooled forecasts of the known authors, by paper and field."""

    def find_unknown_authors(self) -> np.ndarray:
        """Return the index in `rows` of each paper's last unknown author, or -1."""
        unknown = np.flatnonzero(self.rows < 0)
        indices = np.full(len(self.text_scores), -1)
        indices[np.searchsorted(self.indptr, unknown, side="right") - 1] = unknown
        return indices


class SignalWeights(NamedTuple):
    """The weights of the two scores in an unknown author's log-odds."""

    text: float
    coauthors: float


class AuthorModel(NamedTuple):
    fields: list[str]
    """In alphabetical order. The lower index wins a tie."""
    table: np.ndarray
    """The hash table from name key to row of `forecasts`."""
    forecasts: np.ndarray
    text: LinearModel
    weights: SignalWeights

    def build_signals(self, papers: Sequence[Paper], text_scores: np.ndarray) -> AuthorSignals:
        rows = self.find_rows([get_name_key(name) for paper in papers for name in paper.authors])
        indptr = np.array([0, *accumulate([len(paper.authors) for paper in papers])])
        coauthor_scores = _pool_forecasts(rows, indptr, self.forecasts, len(self.fields))
        return AuthorSignals(rows, indptr, text_scores, coauthor_scores)

    def find_rows(self, name_keys: Iterable[bytes]) -> np.ndarray:
        return find_rows(self.table, hash_name_keys(name_keys))

    def predict(self, signals: AuthorSignals) -> tuple[np.ndarray, np.ndarray]:
        """Return forecasts and each author's index into them. A paper's unknown authors share a forecast."""
        return _predict_forecasts(signals, self.weights, self.text.weights.bias, self.forecasts)

    def to_arrays(self) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        """Return the arrays and the strings to write to a bundle."""
        arrays, strings = self.text.to_arrays()
        arrays |= {"authors": self.table, "forecasts": self.forecasts}
        return arrays, strings | {"fields": self.fields, "weights": list(self.weights)}

    @classmethod
    def load(cls, bundle: Bundle) -> AuthorModel:
        return cls(
            fields=bundle.strings["fields"],
            table=bundle.array("authors"),
            forecasts=bundle.array("forecasts"),
            text=LinearModel.load(bundle),
            weights=SignalWeights(*bundle.strings["weights"]),
        )


@jit
def _pool_forecasts(
    rows: np.ndarray, indptr: np.ndarray, forecasts: np.ndarray, field_count: int
) -> np.ndarray:
    """Co-authors are correlated, so their total weight grows as the square root of their number."""
    scores = np.zeros((len(indptr) - 1, field_count), np.float32)
    for paper in range(len(indptr) - 1):
        known_count = 0
        for i in range(indptr[paper], indptr[paper + 1]):
            known_count += rows[i] >= 0
        for i in range(indptr[paper], indptr[paper + 1]):
            if rows[i] >= 0:
                for rank in range(FORECAST_SIZE):
                    field = forecasts[rows[i], rank, FIELD_COLUMN]
                    thousandths = forecasts[rows[i], rank, SCORE_COLUMN]
                    scores[paper, field] += np.sqrt(thousandths / (1000 * known_count))
    return scores


@jit_helper
def _fill_forecast(weights: np.ndarray, forecast: np.ndarray) -> None:
    """Insertion-sort the largest normalised `weights` into `forecast`, which must be all zeros."""
    total = 0.0
    for weight in weights:
        total += weight
    for index in range(len(weights)):
        field, thousandths = index, int(1000 * weights[index] / total + 0.5)
        is_shifting = False
        for rank in range(FORECAST_SIZE):
            if is_shifting or thousandths > forecast[rank, SCORE_COLUMN]:
                field, forecast[rank, FIELD_COLUMN] = forecast[rank, FIELD_COLUMN], field
                thousandths, forecast[rank, SCORE_COLUMN] = forecast[rank, SCORE_COLUMN], thousandths
                is_shifting = True


@jit
def encode_forecasts(probabilities: np.ndarray) -> np.ndarray:
    """Return a forecast for each row of `probabilities`."""
    forecasts = np.zeros((len(probabilities), FORECAST_SIZE, 2), np.uint16)
    for row in range(len(probabilities)):
        _fill_forecast(probabilities[row], forecasts[row])
    return forecasts


@jit
def _predict_forecasts(
    signals: AuthorSignals, weights: SignalWeights, bias: np.ndarray, stored_forecasts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    rows, indptr = signals.rows, signals.indptr
    forecasts = np.zeros((len(rows), FORECAST_SIZE, 2), np.uint16)
    forecast_indices = np.empty(len(rows), np.int64)
    odds = np.empty(len(bias), np.float64)
    count = 0
    for paper in range(len(indptr) - 1):
        inferred_index = -1
        for i in range(indptr[paper], indptr[paper + 1]):
            if rows[i] < 0 and inferred_index >= 0:
                forecast_indices[i] = inferred_index
                continue
            if rows[i] >= 0:
                for rank in range(FORECAST_SIZE):
                    forecasts[count, rank, FIELD_COLUMN] = stored_forecasts[rows[i], rank, FIELD_COLUMN]
                    forecasts[count, rank, SCORE_COLUMN] = stored_forecasts[rows[i], rank, SCORE_COLUMN]
            else:
                inferred_index, has_signal = count, False
                for field in range(len(bias)):
                    text, coauthors = signals.text_scores[paper, field], signals.coauthor_scores[paper, field]
                    has_signal |= text != bias[field] or coauthors != 0
                    odds[field] = np.exp(min(weights.text * text + weights.coauthors * coauthors, 600.0))
                if has_signal:  # with no known word and no known co-author, the forecast stays empty
                    _fill_forecast(odds, forecasts[count])
            forecast_indices[i] = count
            count += 1
    return forecasts[:count], forecast_indices
