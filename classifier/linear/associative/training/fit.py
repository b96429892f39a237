"""Fitting an associative model to labelled texts, or updating an existing one."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from classifier.linear.associative.model import OUTPUT_MASK, AssociativeModel, AssociativeWeights
from classifier.linear.associative.shortlist import MAX_OUTPUTS
from classifier.linear.associative.training.connections import select_connections
from classifier.linear.associative.training.corpus import TrainingCorpus
from classifier.linear.associative.training.sgd import EpochSchedule, LabelArrays, TrainableWeights, run_epoch

_INT8_MAX = 127
_NEW_OUTPUT_BIAS = -7.0
_COMMON_OUTPUT_COUNT = 96
_EMBEDDING_DEVIATION, _OUTPUT_DEVIATION, _HIDDEN_BIAS = 0.005, 0.1, 0.1  # initial weights
_EMBEDDING_SQUARE, _OUTPUT_SQUARE = 1e-3, 0.1  # initial AdaGrad accumulators


class TrainingLabels(NamedTuple):
    """The labels of every text of a corpus."""

    targets: sparse.csr_matrix
    """(text, output) probabilities. A stored zero is a rejected output; an absent entry is a negative."""
    text_weights: np.ndarray | None = None
    """The weight of each text in the loss, at most about 1."""
    sources: np.ndarray | None = None
    """For each text, its row of `source_masks`."""
    source_masks: np.ndarray | None = None
    """Boolean (source, output). Where it is false, an absent entry is unknown instead of negative."""


@dataclass(frozen=True)
class AssociativeSettings:
    """A model takes `hidden_size` bytes for each embedding and output, and 4 for each direct weight."""

    hidden_size: int = 128
    max_embeddings: int = 40_000
    max_direct_weights: int = 1_000_000
    direct_weights_per_label: float = 8
    """Limits the direct weights of a small corpus, which would otherwise overfit."""
    max_weights_per_term: int = MAX_OUTPUTS
    """Bounds the serving time of the direct path, which frequent terms would dominate."""
    min_direct_weight: float = 0.05
    """Smaller direct weights are pruned after training."""
    max_dense_outputs: int = 320
    """Up to this output count there is no shortlist: every output is trained on and ranked for every text."""
    epochs: int = 8
    dropout: float = 0.4
    embedding_rate: float = 0.03
    output_rate: float = 0.1
    direct_rate: float = 3.0
    seed: int = 0

    def get_connection_count(self, label_count: int) -> int:
        return min(self.max_direct_weights, int(self.direct_weights_per_label * label_count))


def fit_model(
    corpus: TrainingCorpus,
    labels: TrainingLabels,
    settings: AssociativeSettings | None = None,
    text_indexes: np.ndarray | None = None,
) -> AssociativeModel:
    """Train on the texts in `text_indexes` (default: all). Each column of `targets` is an output."""
    settings = settings or AssociativeSettings()
    text_indexes = np.arange(corpus.text_count) if text_indexes is None else text_indexes
    label_arrays = _to_label_arrays(corpus, labels)
    is_selected = np.bincount(text_indexes, minlength=corpus.text_count).astype(np.float32)
    positives = sparse.csr_matrix(sparse.diags(is_selected) @ labels.targets)
    positives.eliminate_zeros()
    max_count = settings.get_connection_count(positives.nnz)
    connections = select_connections(
        corpus, positives, text_indexes, max_count, settings.max_weights_per_term
    )
    positive_counts = np.asarray(positives.sum(axis=0)).ravel()
    source_sizes = np.bincount(label_arrays.sources[text_indexes], minlength=len(label_arrays.source_masks))
    negative_counts = np.maximum(source_sizes @ label_arrays.source_masks - positive_counts, positive_counts)
    prior_logits = np.log((positive_counts + 0.01) / (negative_counts + 1))

    random, output_count = np.random.default_rng(settings.seed), len(positive_counts)
    embedding_count = min(settings.max_embeddings, len(corpus.features.idf))
    common_count = output_count if output_count <= settings.max_dense_outputs else _COMMON_OUTPUT_COUNT
    weights = TrainableWeights(
        embeddings=_EMBEDDING_DEVIATION
        * random.standard_normal((embedding_count, settings.hidden_size), np.float32),
        embedding_squares=np.full(embedding_count, _EMBEDDING_SQUARE, np.float32),
        hidden_bias=np.full(settings.hidden_size, _HIDDEN_BIAS, np.float32),
        output_weights=_OUTPUT_DEVIATION
        * random.standard_normal((output_count, settings.hidden_size), np.float32),
        output_squares=np.full(output_count, _OUTPUT_SQUARE, np.float32),
        output_bias=prior_logits.astype(np.float32),
        direct_indptr=connections.indptr.astype(np.uint32),
        direct_outputs=connections.indices.astype(np.uint16),
        direct_weights=np.zeros(connections.nnz, np.float32),
        common_outputs=np.argsort(-positive_counts, kind="stable")[:common_count].astype(np.int32),
    )
    _run_epochs(weights, corpus, label_arrays, text_indexes, settings)
    return AssociativeModel(corpus.features, _quantise_weights(weights, settings.min_direct_weight))


def fit_folds(
    corpus: TrainingCorpus,
    labels: TrainingLabels,
    folds: np.ndarray,
    settings: AssociativeSettings | None = None,
) -> Iterator[tuple[np.ndarray, AssociativeModel]]:
    """Yield the text indexes of each fold with a model trained on all other texts.

    `folds` gives each text's fold number. Texts with a negative number are always trained on.
    """
    for fold in np.unique(folds[folds >= 0]):
        yield (
            np.flatnonzero(folds == fold),
            fit_model(corpus, labels, settings, np.flatnonzero(folds != fold)),
        )


def update_model(
    base: AssociativeModel,
    corpus: TrainingCorpus,
    labels: TrainingLabels,
    settings: AssociativeSettings | None = None,
) -> AssociativeModel:
    """Return `base` with direct weights added and adjusted to fit `labels`; the hidden path is unchanged.

    `corpus` must be built with `base.features`. Extra columns of `labels.targets` become new outputs.
    """
    settings = replace(settings or AssociativeSettings(), embedding_rate=0, output_rate=0)
    text_indexes, label_arrays = np.arange(corpus.text_count), _to_label_arrays(corpus, labels)
    examples = labels.targets.copy()
    examples.data = np.ones_like(examples.data)
    connections = select_connections(
        corpus, examples, text_indexes, settings.get_connection_count(examples.nnz)
    )
    weights = _dequantise_weights(base.weights, connections)
    _run_epochs(weights, corpus, label_arrays, text_indexes, settings)
    return AssociativeModel(base.features, _quantise_weights(weights, float(np.finfo(np.float32).tiny)))


def _to_label_arrays(corpus: TrainingCorpus, labels: TrainingLabels) -> LabelArrays:
    targets = labels.targets.copy()
    text_count, output_count = targets.shape
    if text_count != corpus.text_count:
        raise ValueError(f"targets has {text_count:,} rows, but the corpus has {corpus.text_count:,} texts")
    if not 0 < output_count <= MAX_OUTPUTS:
        raise ValueError(f"targets must have 1 to {MAX_OUTPUTS:,} columns, not {output_count:,}")
    targets.sum_duplicates()
    return LabelArrays(
        targets.indptr.astype(np.int64),
        targets.indices.astype(np.int32),
        np.clip(targets.data, 0, 1).astype(np.float32),
        np.ones(text_count, np.float32)
        if labels.text_weights is None
        else labels.text_weights.astype(np.float32),
        np.zeros(text_count, np.int32) if labels.sources is None else labels.sources.astype(np.int32),
        np.ones((1, output_count), bool)
        if labels.source_masks is None
        else labels.source_masks.astype(bool, order="C"),
    )


def _run_epochs(
    weights: TrainableWeights,
    corpus: TrainingCorpus,
    labels: LabelArrays,
    text_indexes: np.ndarray,
    settings: AssociativeSettings,
) -> None:
    random = np.random.default_rng(settings.seed)
    for epoch in range(settings.epochs):
        schedule = EpochSchedule(
            embedding_rate=np.float32(settings.embedding_rate),
            output_rate=np.float32(settings.output_rate),
            direct_rate=np.float32(settings.direct_rate),
            dropout=np.float32(settings.dropout),
            first_decay=np.float32(1 - epoch / settings.epochs),
            last_decay=np.float32(1 - (epoch + 1) / settings.epochs),
            seed=int(random.integers(1 << 31)),
        )
        run_epoch(
            weights, corpus.vectors, labels, random.permutation(text_indexes).astype(np.int64), schedule
        )


def _quantise_rows(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    scales = np.maximum(np.abs(matrix).max(axis=1), np.float32(1e-9)) / np.float32(_INT8_MAX)
    return np.rint(matrix / scales[:, None]).astype(np.int8), scales


def _quantise_weights(weights: TrainableWeights, min_direct_weight: float) -> AssociativeWeights:
    is_retained = np.abs(weights.direct_weights) >= min_direct_weight
    rounded_bits = weights.direct_weights.view(np.uint32) + np.uint32(OUTPUT_MASK // 2)
    return AssociativeWeights(
        *_quantise_rows(weights.embeddings),
        weights.hidden_bias,
        *_quantise_rows(weights.output_weights),
        weights.output_bias,
        np.concatenate([[0], np.cumsum(is_retained)])[weights.direct_indptr].astype(np.uint32),
        (rounded_bits & ~np.uint32(OUTPUT_MASK) | weights.direct_outputs)[is_retained],
        weights.common_outputs,
    )


def _dequantise_weights(base: AssociativeWeights, connections: sparse.csr_matrix) -> TrainableWeights:
    """Return `base` with a zero weight for each new entry of `connections`, and with its extra outputs."""
    output_count = connections.shape[1]
    added_count = output_count - len(base.output_bias)
    if added_count < 0:
        raise ValueError(
            f"targets has {output_count:,} columns, but the model has {len(base.output_bias):,} outputs"
        )
    values = (base.direct_weights & ~np.uint32(OUTPUT_MASK)).view(np.float32)
    old = sparse.csr_matrix(
        (values, base.direct_weights & OUTPUT_MASK, base.direct_indptr), connections.shape
    ).tocoo()
    new = connections.tocoo()
    coordinates = np.concatenate([old.row, new.row]), np.concatenate([old.col, new.col])
    direct = sparse.csr_matrix((np.concatenate([old.data, 0 * new.data]), coordinates), connections.shape)
    return TrainableWeights(
        embeddings=base.embeddings * base.embedding_scales[:, None],
        embedding_squares=np.ones(len(base.embeddings), np.float32),
        hidden_bias=base.hidden_bias.copy(),
        output_weights=np.pad(base.output_weights * base.output_scales[:, None], ((0, added_count), (0, 0))),
        output_squares=np.ones(output_count, np.float32),
        output_bias=np.pad(base.output_bias, (0, added_count), constant_values=_NEW_OUTPUT_BIAS),
        direct_indptr=direct.indptr.astype(np.uint32),
        direct_outputs=direct.indices.astype(np.uint16),
        direct_weights=direct.data,
        common_outputs=base.common_outputs.copy(),
    )
