"""Training an authors model: fit on one period's features and the next period's fields, then forecast."""

import tempfile
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from scipy import optimize, special

from classifier.array_types import freeze_array
from classifier.authors.author_store import STORE_FILE, AuthorRecord, write_authors
from classifier.authors.model import AuthorModel, SignalWeights, encode_forecasts
from classifier.authors.names import hash_name_keys
from classifier.authors.training.corpus import HORIZON_YEARS, AuthorCorpus, AuthorDataError
from classifier.authors.training.features import AuthorFeatures
from classifier.authors.training.learners import Ensemble, LabelledAuthors
from classifier.authors.training.titles import compute_signals
from classifier.authors.training.vectors import DIMENSIONS, EPOCHS, train_vectors
from classifier.bundles.bundle import Bundle, DataSource
from classifier.bundles.write import write_bundle
from classifier.text.hash_table import make_table

MIN_EXAMPLES = 20
_PRIOR_WEIGHTS = SignalWeights(3.5, 3.5)  # they prevail where few papers have an unknown author


class Backtest:
    """A `model` trained on the `past` part of a corpus only, so that it can be evaluated on the `future`."""

    def __init__(self, corpus: AuthorCorpus, report_progress: Callable[[str], None] = lambda _: None) -> None:
        self.corpus, self._report_progress = corpus, report_progress
        self.past, self.future = corpus.split_by_date()
        early, middle = self.past.split_by_date()
        self.training_examples = _find_returning_authors(early, middle)
        self.test_examples = _find_returning_authors(self.past, self.future)
        self.early_features, self.past_features = self._build_features(early), self._build_features(self.past)
        ensemble = Ensemble(self.early_features, self.training_examples)
        returning_authors = np.flatnonzero(early.paper_counts * middle.paper_counts)
        early_model = _build_model(self.early_features, ensemble, returning_authors)
        model = _build_model(self.past_features, ensemble, np.flatnonzero(self.past.paper_counts))
        self.model = model._replace(weights=_fit_signal_weights(early_model, middle))

    @cached_property
    def final_features(self) -> AuthorFeatures:
        return self._build_features(self.corpus)

    def train_final_model(self) -> AuthorModel:
        """Repeat the training one period later, so that it uses every paper."""
        ensemble = Ensemble(self.past_features, self.test_examples)
        model = _build_model(self.final_features, ensemble, np.arange(len(self.corpus.names)))
        return model._replace(weights=_fit_signal_weights(self.model, self.future))

    def _build_features(self, corpus: AuthorCorpus) -> AuthorFeatures:
        self._report_progress(f"Training on {corpus.description}")
        return AuthorFeatures(corpus, train_vectors(corpus))


def _find_returning_authors(earlier: AuthorCorpus, later: AuthorCorpus) -> LabelledAuthors:
    """Return the authors who have papers in both periods, labelled with their main field in `later`."""
    authors = np.flatnonzero((earlier.paper_counts > 0) & (later.main_fields >= 0))
    targets = later.main_fields[authors]
    field_count = len(np.unique(targets))
    if len(authors) < MIN_EXAMPLES or field_count < 2:
        raise AuthorDataError(
            f"Too little data: {len(authors)} authors of the first {len(earlier.papers):,} papers publish "
            f"again in the next {len(later.papers):,}, in {field_count} fields. Training needs at least "
            f"{MIN_EXAMPLES} such authors, in 2 fields. Add more papers by the same authors."
        )
    return LabelledAuthors(authors, targets)


def _build_model(features: AuthorFeatures, ensemble: Ensemble, authors: np.ndarray) -> AuthorModel:
    corpus = features.corpus
    table = make_table(hash_name_keys(corpus.name_keys[author] for author in authors))
    forecasts = freeze_array(encode_forecasts(ensemble.predict_probabilities(features, authors)), np.uint16)
    return AuthorModel(corpus.fields, table, forecasts, features.text_model, _PRIOR_WEIGHTS)


def _fit_signal_weights(model: AuthorModel, later: AuthorCorpus) -> SignalWeights:
    """Fit the weights to the fields of the papers in `later` that have an author unknown to `model`."""
    signals = compute_signals(model, later.papers)
    is_example = (signals.find_unknown_authors() >= 0) & (later.labels >= 0)
    inputs = np.stack(
        [signals.text_scores[is_example], signals.coauthor_scores[is_example]], axis=2, dtype=np.float64
    )
    targets = later.encode_one_hot(later.labels[is_example])

    def compute_loss(weights: np.ndarray) -> float:
        cross_entropy = -(special.log_softmax(inputs @ weights, axis=1) * targets).sum()
        return float(cross_entropy + np.square(weights - _PRIOR_WEIGHTS).sum() / 2)

    result = optimize.minimize(compute_loss, _PRIOR_WEIGHTS, bounds=[(0, 10)] * 2)
    return SignalWeights(*result.x.round(3).tolist())


def write_model(
    output_directory: Path,
    backtest: Backtest,
    quality: Mapping[str, Any],
    sources: Sequence[DataSource],
    fields_from: str,
) -> Bundle:
    """Train the final model and write its bundle. `fields_from` is "column" or "topics"."""
    corpus = backtest.corpus
    arrays, strings = backtest.train_final_model().to_arrays()
    parameters = {
        "fields_from": fields_from,
        "papers": len(corpus.papers),
        "authors": len(corpus.names),
        "period": corpus.period,
        "until": float(corpus.years[-1]),
        "years_ahead": HORIZON_YEARS,
        "dimensions": DIMENSIONS,
        "epochs": EPOCHS,
    }
    with tempfile.TemporaryDirectory() as temporary_directory:
        store_path = Path(temporary_directory, STORE_FILE)
        write_authors(store_path, _build_records(corpus, backtest.final_features.vectors))
        return write_bundle(
            output_directory,
            kind="authors",
            name="authors",
            arrays=arrays,
            strings=strings,
            sources=sources,
            parameters=parameters,
            quality=quality,
            files={STORE_FILE: store_path},
        )


def _build_records(corpus: AuthorCorpus, vectors: np.ndarray) -> dict[bytes, AuthorRecord]:
    scales = np.maximum(np.abs(vectors).max(axis=1, keepdims=True), 1e-9)
    quantised = np.rint(vectors / scales * 127).astype(np.int8)
    records = [
        AuthorRecord(name, row, int(corpus.paper_counts[row]), [], quantised[row].tobytes())
        for row, name in enumerate(corpus.names)
    ]
    rows, fields = corpus.field_counts.nonzero()
    for i in np.argsort(-corpus.field_scores[rows, fields], kind="stable"):
        records[rows[i]].history.append((int(fields[i]), int(corpus.field_counts[rows[i], fields[i]])))
    return dict(zip(corpus.name_keys, records, strict=True))
