"""Evaluating an authors model against baselines."""

import zlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import f1_score

from classifier.authors.author_store import read_authors
from classifier.authors.model import FIELD_COLUMN, FORECAST_SIZE, SCORE_COLUMN, AuthorModel
from classifier.authors.training.corpus import HORIZON_YEARS, AuthorCorpus, AuthorDataError, parse_year
from classifier.authors.training.features import AuthorFeatures, sum_coauthor_votes
from classifier.authors.training.learners import (
    SVM_FACTORIES,
    Ensemble,
    LabelledAuthors,
    compute_margins,
    fit_svm,
)
from classifier.authors.training.titles import compute_signals
from classifier.authors.training.train import MIN_EXAMPLES, Backtest
from classifier.bundles.bundle import Bundle
from schemas.paper import Paper

MODEL_METHOD, HISTORY_METHOD = "paperwire", "own past field"
MASKED_PERCENT = 15
_NO_FIELD, _FIELD_NOT_IN_MODEL = -1, -2


class TaskResult(NamedTuple):
    """The test cases of one evaluation task."""

    targets: np.ndarray
    predictions: dict[str, np.ndarray]
    """By method, the top `FORECAST_SIZE` fields of each case."""
    confidence: np.ndarray
    """The model's probability for its first prediction."""

    def compute_metrics(self) -> dict[str, Any]:
        methods = {}
        for method, predictions in self.predictions.items() if len(self.targets) else ():
            is_correct = predictions == self.targets[:, None]
            macro_f1 = f1_score(
                self.targets, predictions[:, 0], labels=np.unique(self.targets), average="macro"
            )
            values = {
                "top1": is_correct[:, 0].mean(),
                "top3": is_correct.any(axis=1).mean(),
                "macro_f1": macro_f1,
            }
            methods[method] = {name: round(float(value), 3) for name, value in values.items()}
        return {"cases": len(self.targets), "methods": methods}


class AuthorEvaluation(NamedTuple):
    fields: list[str]
    trained_on: str
    measured_on: str
    tasks: dict[str, TaskResult]

    def compute_metrics(self) -> dict[str, Any]:
        periods = {"trained_on": self.trained_on, "measured_on": self.measured_on}
        return periods | {name: task.compute_metrics() for name, task in self.tasks.items()}


def evaluate_backtest(backtest: Backtest) -> AuthorEvaluation:
    """Evaluate the backtest's model and the untrained baselines on the held-out period."""
    past, authors = backtest.past, backtest.test_examples.authors
    is_recent = past.years > past.years[-1] - HORIZON_YEARS
    recent_counts = past.authorship @ (past.encode_one_hot(past.labels) * is_recent[:, None])
    scores_by_method = {
        HISTORY_METHOD: past.field_scores[authors],
        "own recent field": recent_counts[authors] * (past.field_scores.max() + 1)
        + past.field_scores[authors],
    }
    baselines = {method: _rank_fields(scores, threshold=0) for method, scores in scores_by_method.items()}
    baselines |= _predict_by_vote(past, past.main_fields, authors)
    tasks = _evaluate_model(backtest.model, backtest.future, baselines)
    return AuthorEvaluation(past.fields, past.description, backtest.future.description, tasks)


def compare_methods(backtest: Backtest) -> AuthorEvaluation:
    """As `evaluate_backtest`, with the SVM baselines and the hidden-field task added."""
    evaluation, features = evaluate_backtest(backtest), backtest.past_features
    authors = backtest.test_examples.authors
    predictions = evaluation.tasks["next_field"].predictions
    predictions |= _predict_with_svms(backtest.early_features, backtest.training_examples, features, authors)
    predictions |= _predict_with_author2vec(features, backtest.past.main_fields, authors)
    is_masked = np.array([zlib.crc32(key) % 100 < MASKED_PERCENT for key in backtest.past.name_keys])
    evaluation.tasks["hidden_field"] = _evaluate_hidden_fields(backtest.past, features.vectors, is_masked)
    return evaluation


def _evaluate_hidden_fields(corpus: AuthorCorpus, vectors: np.ndarray, is_masked: np.ndarray) -> TaskResult:
    """Predict the masked authors' main fields from their titles, the graph and the other authors' fields."""
    labels = np.where(is_masked, _NO_FIELD, corpus.main_fields)
    examples, test_authors = _select_labelled(labels), np.flatnonzero(is_masked & (corpus.main_fields >= 0))
    if len(examples.authors) < MIN_EXAMPLES or len(np.unique(examples.targets)) < 2 or not len(test_authors):
        return TaskResult(np.empty(0, int), {}, np.empty(0))
    features = AuthorFeatures(corpus, vectors, labels)
    probabilities = Ensemble(features, examples).predict_probabilities(features, test_authors)
    predictions = {MODEL_METHOD: _rank_fields(probabilities)} | _predict_by_vote(corpus, labels, test_authors)
    predictions |= _predict_with_svms(features, examples, features, test_authors)
    predictions |= _predict_with_author2vec(features, labels, test_authors)
    return TaskResult(corpus.main_fields[test_authors], predictions, probabilities.max(axis=1))


def evaluate_bundle(bundle: Bundle, papers: Sequence[Paper]) -> AuthorEvaluation:
    """Evaluate a trained model on those `papers` that are dated after its training data."""
    model, parameters = AuthorModel.load(bundle), bundle.parameters
    later_papers = [
        paper for paper in papers if parse_year(paper) > parameters["until"] or not parameters["until"]
    ]
    if not later_papers:
        raise AuthorDataError(
            f"None of the {len(papers):,} papers is dated after the model's training data "
            f"({parameters['period']}). Give later papers, or omit --model to hold out the last period."
        )
    future, record_by_key = AuthorCorpus.from_papers(later_papers), read_authors(bundle.path)
    if not {field.casefold() for field in future.fields} & {field.casefold() for field in model.fields}:
        raise AuthorDataError(
            f"The papers' fields, such as {future.fields[0]!r}, are not the model's, such as "
            f"{model.fields[0]!r}. Name the correct column with --field field=COLUMN."
        )
    records = [
        record_by_key[key]
        for key, main_field in zip(future.name_keys, future.main_fields, strict=True)
        if main_field >= 0 and key in record_by_key
    ]
    padding = [_NO_FIELD] * FORECAST_SIZE
    past_fields = [([field for field, _ in record.history] + padding)[:FORECAST_SIZE] for record in records]
    tasks = _evaluate_model(
        model, future, {HISTORY_METHOD: np.array(past_fields, int).reshape(-1, FORECAST_SIZE)}
    )
    trained_on = f"{parameters['papers']:,} papers ({parameters['period']})"
    return AuthorEvaluation(model.fields, trained_on, future.description, tasks)


def _evaluate_model(
    model: AuthorModel, future: AuthorCorpus, baselines: Mapping[str, np.ndarray]
) -> dict[str, TaskResult]:
    """Evaluate the served forecasts for the known authors of `future`, and for its unknown authors."""
    label_by_field = {field.casefold(): label for label, field in enumerate(model.fields)}
    model_labels = np.array(
        [label_by_field.get(field.casefold(), _FIELD_NOT_IN_MODEL) for field in future.fields]
    )
    rows = model.find_rows(future.name_keys)
    is_known = (rows >= 0) & (future.main_fields >= 0)
    next_field = _build_result(
        model.forecasts[rows[is_known]], model_labels[future.main_fields[is_known]], baselines
    )

    signals = compute_signals(model, future.papers)
    forecasts, forecast_indices = model.predict(signals)
    unknown_authors = signals.find_unknown_authors()
    is_case = (unknown_authors >= 0) & (future.labels >= 0)
    ablations = {
        "its words alone": _rank_fields(signals.text_scores[is_case]),
        "its co-authors alone": _rank_fields(signals.coauthor_scores[is_case], threshold=0),
    }
    inferred_forecasts = forecasts[forecast_indices[unknown_authors[is_case]]]
    new_authors = _build_result(inferred_forecasts, model_labels[future.labels[is_case]], ablations)
    return {"next_field": next_field, "new_authors": new_authors}


def _build_result(
    forecasts: np.ndarray, targets: np.ndarray, baselines: Mapping[str, np.ndarray]
) -> TaskResult:
    fields, scores = forecasts[:, :, FIELD_COLUMN].astype(int), forecasts[:, :, SCORE_COLUMN]
    predictions = {MODEL_METHOD: np.where(scores > 0, fields, _NO_FIELD), **baselines}
    return TaskResult(targets, predictions, scores[:, 0] / 1000)


def _predict_by_vote(corpus: AuthorCorpus, labels: np.ndarray, authors: np.ndarray) -> dict[str, np.ndarray]:
    """Count one vote per joint paper and co-author. Without votes, fall back to the most frequent field."""
    profiles = corpus.encode_one_hot(labels)
    field_sizes = np.tile(profiles.sum(axis=0), (len(authors), 1))
    votes = sum_coauthor_votes(corpus, profiles, np.ones(len(corpus.papers)))[authors]
    votes = np.where(votes.any(axis=1, keepdims=True), votes, field_sizes)
    return {
        "co-authors' vote": _rank_fields(votes, threshold=0),
        "commonest field": _rank_fields(field_sizes),
    }


def _predict_with_svms(
    training_features: AuthorFeatures,
    examples: LabelledAuthors,
    features: AuthorFeatures,
    authors: np.ndarray,
) -> dict[str, np.ndarray]:
    """Fit each kind of multi-class SVM to the same features as the model, and predict for `authors`."""
    field_count = len(features.corpus.fields)
    examples = examples.draw_sample(field_count)
    training_tensor, tensor = training_features.build_tensor(examples.authors), features.build_tensor(authors)
    predictions = {}
    for name, create_svm in SVM_FACTORIES.items():
        svm = fit_svm(create_svm(), training_tensor, examples.targets)
        predictions[f"SVM, {name}"] = _rank_fields(compute_margins(svm, tensor, field_count))
    return predictions


def _predict_with_author2vec(
    features: AuthorFeatures, labels: np.ndarray, authors: np.ndarray
) -> dict[str, np.ndarray]:
    """Apply the published Author2Vec method: an SVM on the vectors alone."""
    field_count = len(features.corpus.fields)
    examples = _select_labelled(labels).draw_sample(field_count)
    if len(np.unique(examples.targets)) < 2:
        return {}
    svm = SVM_FACTORIES["one-vs-rest"]().set_params(C=1)
    fit_svm(svm, features.vectors[examples.authors], examples.targets)
    return {"SVM, vectors alone": _rank_fields(compute_margins(svm, features.vectors[authors], field_count))}


def _select_labelled(labels: np.ndarray) -> LabelledAuthors:
    return LabelledAuthors(np.flatnonzero(labels >= 0), labels[labels >= 0])


def _rank_fields(scores: np.ndarray, threshold: float = -np.inf) -> np.ndarray:
    """Return each row's top `FORECAST_SIZE` columns, with `_NO_FIELD` for a score not above `threshold`."""
    columns = np.argsort(-scores, axis=1, kind="stable")[:, :FORECAST_SIZE]
    return np.where(np.take_along_axis(scores, columns, axis=1) > threshold, columns, _NO_FIELD)
