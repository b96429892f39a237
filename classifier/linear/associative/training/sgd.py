"""One epoch of stochastic gradient descent on the cross-entropy loss, with hard negatives."""

from typing import NamedTuple

import numba
import numpy as np

from classifier.jit import jit, jit_inline, prefetch
from classifier.linear.associative.shortlist import ShortlistBuffers, fill_shortlist
from classifier.linear.features import Vectors

_RANDOM_NEGATIVES = 16
_MIN_GRADIENT = np.float32(0.002)  # smaller gradients are applied at random, with the same expectation
_MAX_LOGIT = np.float32(60)
_FLOATS_PER_LINE = 16
_ZERO, _ONE = np.float32(0), np.float32(1)


class TrainableWeights(NamedTuple):
    """The float32 counterpart of `AssociativeWeights`, with one AdaGrad accumulator for each row."""

    embeddings: np.ndarray
    embedding_squares: np.ndarray
    hidden_bias: np.ndarray
    output_weights: np.ndarray
    output_squares: np.ndarray
    output_bias: np.ndarray
    direct_indptr: np.ndarray
    direct_outputs: np.ndarray
    direct_weights: np.ndarray
    common_outputs: np.ndarray


class LabelArrays(NamedTuple):
    """`TrainingLabels` as plain arrays."""

    indptr: np.ndarray
    outputs: np.ndarray
    targets: np.ndarray
    text_weights: np.ndarray
    sources: np.ndarray
    source_masks: np.ndarray


class EpochSchedule(NamedTuple):
    """Learning rates are multiplied by a factor that falls linearly from `first_decay` to `last_decay`."""

    embedding_rate: np.float32
    output_rate: np.float32
    direct_rate: np.float32
    dropout: np.float32
    first_decay: np.float32
    last_decay: np.float32
    seed: int


class _Workspace(NamedTuple):
    """The state of one text's forward and backward pass."""

    rows: np.ndarray
    values: np.ndarray
    hidden: np.ndarray
    hidden_gradient: np.ndarray
    direct_scores: np.ndarray
    gradients: np.ndarray
    targets: np.ndarray
    """For each output: its target, or -1 if it is not among `candidates`."""
    candidates: np.ndarray
    lanes: np.ndarray


@numba.njit(fastmath=True, forceinline=True)
def _multiply_row(matrix: np.ndarray, row: np.uint64, vector: np.ndarray) -> np.float32:
    total = _ZERO
    for column in range(len(vector)):
        total += matrix[row, column] * vector[column]
    return total


@numba.njit(fastmath=True, forceinline=True)
def _sum_squares(vector: np.ndarray) -> np.float32:
    total = _ZERO
    for column in range(len(vector)):
        total += vector[column] * vector[column]
    return total


@jit_inline
def _sample_terms(
    weights: TrainableWeights, vectors: Vectors, text: int, dropout: float, work: _Workspace
) -> int:
    """Copy the terms of `text` that survive dropout to `work`, and return their count."""
    values, rows, indptr = vectors
    hidden_size, count = len(work.hidden), 0
    for index in range(indptr[text], indptr[text + 1]):
        work.rows[count], work.values[count] = rows[index], values[index] / (_ONE - dropout)
        count += np.random.random() >= dropout
    for index in range(count):
        row = np.int64(work.rows[index])
        prefetch(weights.direct_indptr, row)
        if row < len(weights.embeddings):
            prefetch(weights.embedding_squares, row)
            for offset in range(0, hidden_size, _FLOATS_PER_LINE):
                prefetch(weights.embeddings, row * hidden_size + offset)
    return count


@jit_inline
def _run_forward(weights: TrainableWeights, term_count: int, work: _Workspace) -> None:
    hidden = work.hidden
    for unit in range(len(hidden)):
        hidden[unit] = weights.hidden_bias[unit]
    for output in range(len(work.direct_scores)):
        work.direct_scores[output] = 0
    for index in range(term_count):
        row, value = work.rows[index], work.values[index]
        prefetch(weights.direct_outputs, weights.direct_indptr[row])
        prefetch(weights.direct_weights, weights.direct_indptr[row])
        if row < len(weights.embeddings):
            for unit in range(len(hidden)):
                hidden[unit] += value * weights.embeddings[row, unit]
    for unit in range(len(hidden)):
        hidden[unit] = max(hidden[unit], _ZERO)
    for index in range(term_count):
        row, value = work.rows[index], work.values[index]
        for position in range(
            np.uint64(weights.direct_indptr[row]), np.uint64(weights.direct_indptr[row + 1])
        ):
            work.direct_scores[weights.direct_outputs[position]] += value * weights.direct_weights[position]


@jit_inline
def _select_candidates(weights: TrainableWeights, labels: LabelArrays, text: int, work: _Workspace) -> int:
    """Fill `work.candidates` with the labelled outputs and the negatives of `text`; return their count."""
    count, output_count = 0, len(weights.output_bias)
    for index in range(labels.indptr[text], labels.indptr[text + 1]):
        work.candidates[count] = labels.outputs[index]
        work.targets[labels.outputs[index]] = labels.targets[index]
        count += 1
    end = start = count
    for index in range(len(weights.common_outputs)):
        work.candidates[end] = weights.common_outputs[index]
        work.gradients[weights.common_outputs[index]] = work.direct_scores[weights.common_outputs[index]]
        work.direct_scores[weights.common_outputs[index]] = 0  # as in serving, they take no shortlist slot
        end += 1
    if len(weights.common_outputs) < output_count:
        end = fill_shortlist(work.direct_scores, work.lanes, work.candidates, end)
        for _ in range(_RANDOM_NEGATIVES):
            work.candidates[end] = int(np.random.random() * output_count)
            end += 1
    for index in range(len(weights.common_outputs)):
        work.direct_scores[weights.common_outputs[index]] = work.gradients[weights.common_outputs[index]]
        work.gradients[weights.common_outputs[index]] = 0
    for index in range(start, end):
        output = work.candidates[index]
        if work.targets[output] < 0 and labels.source_masks[labels.sources[text], output]:
            work.candidates[count], work.targets[output] = output, 0
            count += 1
    return count


@jit_inline
def _compute_gradients(weights: TrainableWeights, candidate_count: int, work: _Workspace) -> None:
    """Set `work.gradients` to the derivative of the loss with respect to each candidate's logit."""
    for index in range(candidate_count):
        output = np.uint64(work.candidates[index])
        logit = _multiply_row(weights.output_weights, output, work.hidden)
        logit += weights.output_bias[output] + work.direct_scores[output]
        odds = np.exp(min(logit, _MAX_LOGIT))
        work.gradients[output] = odds / (_ONE + odds) - work.targets[output]


@jit_inline
def _update_outputs(
    weights: TrainableWeights, candidate_count: int, text_weight: float, rate: float, work: _Workspace
) -> None:
    """Thin out `work.gradients`, compute `work.hidden_gradient`, and update the output layer."""
    hidden, hidden_gradient = work.hidden, work.hidden_gradient
    mean_square = _sum_squares(hidden) / np.float32(len(hidden))
    for unit in range(len(hidden)):
        hidden_gradient[unit] = 0
    threshold = _MIN_GRADIENT * np.float32(np.random.random())
    for index in range(candidate_count):
        output = np.uint64(work.candidates[index])
        gradient, work.gradients[output] = work.gradients[output], 0
        if abs(gradient) <= threshold:
            continue
        gradient = np.copysign(max(abs(gradient), _MIN_GRADIENT), gradient) * text_weight
        work.gradients[output] = gradient
        weights.output_squares[output] += gradient * gradient * mean_square
        step = rate * gradient / np.sqrt(weights.output_squares[output])
        weights.output_bias[output] -= step
        for unit in range(len(hidden)):
            hidden_gradient[unit] += gradient * weights.output_weights[output, unit]
            weights.output_weights[output, unit] -= step * hidden[unit]
    for unit in range(len(hidden)):
        hidden_gradient[unit] *= np.float32(hidden[unit] > 0)


@jit_inline
def _update_embeddings(weights: TrainableWeights, term_count: int, rate: float, work: _Workspace) -> None:
    gradient = work.hidden_gradient
    mean_square = _sum_squares(gradient) / np.float32(len(gradient))
    for index in range(term_count):
        row, value = work.rows[index], work.values[index]
        if row < len(weights.embeddings):
            weights.embedding_squares[row] += value * value * mean_square
            step = rate * value / np.sqrt(weights.embedding_squares[row])
            for unit in range(len(gradient)):
                weights.embeddings[row, unit] -= step * gradient[unit]


@jit_inline
def _update_direct_weights(weights: TrainableWeights, term_count: int, rate: float, work: _Workspace) -> None:
    for index in range(term_count):
        row, step = work.rows[index], rate * work.values[index]
        for position in range(
            np.uint64(weights.direct_indptr[row]), np.uint64(weights.direct_indptr[row + 1])
        ):
            weights.direct_weights[position] -= step * work.gradients[weights.direct_outputs[position]]


def run_epoch(
    weights: TrainableWeights,
    vectors: Vectors,
    labels: LabelArrays,
    order: np.ndarray,
    schedule: EpochSchedule,
) -> None:
    """Update `weights` in place with each text in `order`."""
    output_count, hidden_size = weights.output_weights.shape
    max_terms = np.diff(vectors.indptr).max(initial=0) + 1
    buffers = ShortlistBuffers.allocate(output_count, 2 * output_count + _RANDOM_NEGATIVES)
    work = _Workspace(
        rows=np.empty(max_terms, np.uint32),
        values=np.empty(max_terms, np.float32),
        hidden=np.empty(hidden_size, np.float32),
        hidden_gradient=np.empty(hidden_size, np.float32),
        direct_scores=buffers.direct_scores,
        gradients=np.zeros(output_count, np.float32),
        targets=np.full(output_count, -1, np.float32),
        candidates=buffers.shortlist,
        lanes=buffers.lanes,
    )
    _train_texts(weights, vectors, labels, order, schedule, work)


@jit
def _train_texts(
    weights: TrainableWeights,
    vectors: Vectors,
    labels: LabelArrays,
    order: np.ndarray,
    schedule: EpochSchedule,
    work: _Workspace,
) -> None:
    np.random.seed(schedule.seed)
    decay_step = (schedule.last_decay - schedule.first_decay) / len(order)
    for step in range(len(order)):
        text, decay = order[step], np.float32(schedule.first_decay + step * decay_step)
        term_count = _sample_terms(weights, vectors, text, schedule.dropout, work)
        _run_forward(weights, term_count, work)
        candidate_count = _select_candidates(weights, labels, text, work)
        _compute_gradients(weights, candidate_count, work)
        _update_outputs(
            weights, candidate_count, labels.text_weights[text], decay * schedule.output_rate, work
        )
        if schedule.embedding_rate:
            _update_embeddings(weights, term_count, decay * schedule.embedding_rate, work)
        _update_direct_weights(weights, term_count, decay * schedule.direct_rate, work)
        for index in range(candidate_count):
            work.gradients[work.candidates[index]], work.targets[work.candidates[index]] = 0, -1
