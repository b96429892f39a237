"""Serving of the associative model.

An output's logit is the sum of two paths from a text's TF-IDF vector. The hidden path (int8 term
embeddings, one rectified layer, int8 output weights) generalises across outputs. The direct path
(sparse term-to-output weights) fits rare outputs and selects which outputs are scored at all, so the
cost of a text barely depends on the output count. Each text is computed alone, in a fixed order.
"""

import threading
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from classifier.array_types import Array, Matrix, convert_fields, freeze_array
from classifier.bundles.model_data import ModelData
from classifier.jit import count_bits, jit_inline, prefetch, select_value
from classifier.jit_typed import jit_typed, jit_typed_lazily
from classifier.linear.associative.shortlist import SHORTLIST_SIZE, ShortlistBuffers, fill_shortlist
from classifier.linear.features import Features, Vectors
from classifier.linear.sparse import SparseMatrix, add_products, allocate_products
from classifier.linear.terms import Texts
from classifier.simd import (
    convert_vector,
    fill_vector,
    load_vector,
    pack_mask,
    pad_columns,
    reduce_lanes,
    store_vector,
)
from classifier.text.hash_table import list_fingerprints

OUTPUT_MASK = 0xFFFF
MIN_LOGIT = np.float32(-30)
"""The default logit of padding in `Ranking.logits`, and the logit of a requested output of -1."""

_HIDDEN_LEVELS = np.float32(4095)
HIDDEN_LANES = 64
"""Hidden units are padded to a multiple of this, which is also one cache line of weights."""
_WEIGHT_MASK = 0xFFFFFFFF - OUTPUT_MASK
_PREFETCH_DISTANCE = 32
_RANK_LANES = 32
_NO_PAIRS = freeze_array(np.empty(0), np.int32)


class AssociativeWeights(NamedTuple):
    """The arrays of a model. Field names are stored in bundles."""

    embeddings: Matrix[np.int8]
    """int8, one row for each of the first terms; row `t` is scaled by `embedding_scales[t]`."""
    embedding_scales: Array[np.float32]
    hidden_bias: Array[np.float32]
    output_weights: Matrix[np.int8]
    """int8, one row for each output; row `o` is scaled by `output_scales[o]`."""
    output_scales: Array[np.float32]
    output_bias: Array[np.float32]
    direct_indptr: Array[np.uint32]
    direct_weights: Array[np.uint32]
    """uint32: a bfloat16 weight above a 16-bit output index, grouped by term and sorted by output."""
    common_outputs: Array[np.int32]
    """The outputs that are scored for every text."""


class EncodedTexts(NamedTuple):
    """A batch after the hidden layer. Text `t` has the activations `hidden[t] * hidden_scales[t]`."""

    vectors: Vectors
    hidden: Matrix[np.int16]
    hidden_scales: Array[np.float32]


class Ranking(NamedTuple):
    """`outputs[t]` holds the best outputs of text `t`, best first and padded with -1."""

    outputs: Matrix[np.int32]
    logits: Matrix[np.float32]
    pair_logits: Array[np.float32]
    """The logit of each requested (text, output) pair."""


class _RankingBuffers(NamedTuple):
    shortlist: ShortlistBuffers
    products: Matrix[np.uint32]
    logits: Array[np.float32]
    """The logit of each entry of the shortlist."""
    order: Array[np.int32]
    """Indices into `logits`, best first."""


class AssociativeModel:
    """Scores are logits: the sigmoid of one estimates the probability that the output applies."""

    def __init__(self, features: Features, weights: AssociativeWeights) -> None:
        self.features = features
        padded_weights = weights._replace(
            embeddings=pad_columns(weights.embeddings, HIDDEN_LANES),
            hidden_bias=pad_columns(weights.hidden_bias, HIDDEN_LANES),
            output_weights=pad_columns(weights.output_weights, HIDDEN_LANES),
        )
        self.weights = convert_fields(padded_weights)
        self.output_count = len(weights.output_bias)
        self._thread_state = threading.local()

    @cached_property
    def term_fingerprints(self) -> np.ndarray:
        """The hash table's fingerprint of each term, by row."""
        return list_fingerprints(self.features.table, len(self.features.idf))

    def encode_texts(self, texts: Texts) -> EncodedTexts:
        """Compute the input of `rank_outputs` and `find_evidence`."""
        return self.encode_vectors(self.features.vectorise_texts(texts))

    def encode_vectors(self, vectors: Vectors) -> EncodedTexts:
        text_count = len(vectors.indptr) - 1
        hidden = np.empty((text_count, len(self.weights.hidden_bias)), np.int16)
        encoded = EncodedTexts(vectors, hidden, np.empty(text_count, np.float32))
        _compute_hidden(self.weights, encoded, np.empty(hidden.shape[1], np.float32))
        return encoded

    def rank_outputs(
        self,
        encoded: EncodedTexts,
        top_k: int,
        pair_texts: np.ndarray = _NO_PAIRS,
        pair_outputs: np.ndarray = _NO_PAIRS,
        min_logit: float = float(MIN_LOGIT),
    ) -> Ranking:
        """Return each text's `top_k` outputs above `min_logit`, and the logit of each requested pair.

        `pair_texts` must be sorted. An entry of `pair_outputs` that is out of range gets `MIN_LOGIT`.
        """
        shape = len(encoded.hidden), top_k
        ranking = Ranking(
            np.empty(shape, np.int32), np.empty(shape, np.float32), np.empty(len(pair_outputs), np.float32)
        )
        if pair_texts is not _NO_PAIRS:
            pair_texts, pair_outputs = (
                freeze_array(pair_texts, np.int32),
                freeze_array(pair_outputs, np.int32),
            )
        _rank_outputs(
            self.weights, encoded, pair_texts, pair_outputs, float(min_logit), ranking, self._get_buffers()
        )
        return ranking

    def _get_buffers(self) -> _RankingBuffers:
        if not hasattr(self._thread_state, "buffers"):
            common_count = len(self.weights.common_outputs)
            size = common_count + SHORTLIST_SIZE + _RANK_LANES
            self._thread_state.buffers = _RankingBuffers(
                ShortlistBuffers.allocate(self.output_count, common_count),
                allocate_products(),
                np.empty(size, np.float32),
                np.empty(size, np.int32),
            )
        return self._thread_state.buffers

    def score_outputs(self, encoded: EncodedTexts) -> np.ndarray:
        """Return the (text, output) matrix of all logits. For many outputs, `rank_outputs` is faster."""
        logits = np.empty((len(encoded.hidden), self.output_count), np.float32)
        _score_outputs(self.weights, encoded, allocate_products(), logits)
        return logits

    def to_arrays(self, name: str = "associative") -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        """Return the arrays and the strings for `write_bundle`, with keys prefixed by `name`."""
        arrays, strings = self.features.to_arrays(name)
        return arrays | {f"{name}_{key}": array for key, array in self.weights._asdict().items()}, strings

    @classmethod
    def load(cls, bundle: ModelData, name: str = "associative") -> AssociativeModel:
        arrays = (bundle.array(f"{name}_{key}") for key in AssociativeWeights._fields)
        return cls(Features.load(bundle, name), AssociativeWeights(*arrays))


@jit_inline
def unpack_weight(entry: np.uint32) -> np.float32:
    """Return the weight in an entry of `direct_weights`."""
    return np.uint32(entry & _WEIGHT_MASK).view(np.float32)


@jit_inline
def multiply_rows(left: np.ndarray, left_row: int, right: np.ndarray, right_row: int) -> np.float32:
    """Return the exact dot product of two integer rows."""
    total, width = np.int32(0), left.shape[1]
    for column in range(0, width, HIDDEN_LANES):
        left_lanes = convert_vector(load_vector(left, left_row * width + column, HIDDEN_LANES), np.int32)
        right_lanes = convert_vector(load_vector(right, right_row * width + column, HIDDEN_LANES), np.int32)
        total = np.int32(total + reduce_lanes(left_lanes * right_lanes, "add"))
    return np.float32(total)


@jit_inline
def _compute_hidden_logit(
    weights: AssociativeWeights, encoded: EncodedTexts, text: int, output: int
) -> float:
    product, index = multiply_rows(encoded.hidden, text, weights.output_weights, output), np.uint64(output)
    return product * encoded.hidden_scales[text] * weights.output_scales[index] + weights.output_bias[index]


@jit_inline
def _sum_embeddings(
    weights: AssociativeWeights, vectors: Vectors, text: int, first_unit: int, sums: np.ndarray
) -> None:
    """Set `HIDDEN_LANES` of `sums`, from `first_unit`, to the inputs of those hidden units."""
    values, rows, indptr = vectors
    embedding_count, hidden_size = weights.embeddings.shape
    total, last_index = load_vector(weights.hidden_bias, first_unit, HIDDEN_LANES), np.uint64(len(rows) - 1)
    for index in range(np.uint64(indptr[text]), np.uint64(indptr[text + 1] if embedding_count else 0)):
        upcoming = min(
            np.int64(rows[min(index + np.uint64(_PREFETCH_DISTANCE), last_index)]), embedding_count
        )
        prefetch(weights.embeddings, upcoming * hidden_size + first_unit)
        prefetch(weights.embedding_scales, upcoming)
        has_embedding = rows[index] < embedding_count
        row = select_value(has_embedding, rows[index], 0)
        factor = values[index] * weights.embedding_scales[row] * np.float32(has_embedding)
        embedding = load_vector(weights.embeddings, np.int64(row) * hidden_size + first_unit, HIDDEN_LANES)
        total = total + convert_vector(embedding, np.float32) * factor
    store_vector(sums, first_unit, total)


@jit_typed
def _compute_hidden(weights: AssociativeWeights, encoded: EncodedTexts, sums: Array[np.float32]) -> None:
    for text in range(len(encoded.hidden)):
        for first_unit in range(0, len(sums), HIDDEN_LANES):
            _sum_embeddings(weights, encoded.vectors, text, first_unit, sums)
        peak = np.float32(1e-6)
        for unit in range(len(sums)):
            peak = select_value(sums[unit] > peak, sums[unit], peak)
        encoded.hidden_scales[text] = peak / _HIDDEN_LEVELS
        for unit in range(len(sums)):
            encoded.hidden[text, unit] = np.int16(max(sums[unit], np.float32(0)) * (_HIDDEN_LEVELS / peak))


@jit_inline
def _sum_direct_weights(
    weights: AssociativeWeights, vectors: Vectors, text: int, products: np.ndarray, scores: np.ndarray
) -> None:
    for output in range(len(scores)):
        scores[output] = 0
    matrix = SparseMatrix(
        weights.direct_indptr, weights.direct_weights, np.uint32(_WEIGHT_MASK), np.uint32(OUTPUT_MASK)
    )
    add_products(matrix, vectors, text, products, scores)


@jit_typed_lazily
def _score_outputs(
    weights: AssociativeWeights,
    encoded: EncodedTexts,
    products: Matrix[np.uint32],
    logits: Matrix[np.float32],
) -> None:
    for text in range(len(logits)):
        _sum_direct_weights(weights, encoded.vectors, text, products, logits[text])
        for output in range(logits.shape[1]):
            logits[text, output] += _compute_hidden_logit(weights, encoded, text, output)


@jit_inline
def _score_shortlist(
    weights: AssociativeWeights, encoded: EncodedTexts, text: int, min_logit: float, buffers: _RankingBuffers
) -> int:
    """Keep in the shortlist the outputs above `min_logit`, store their logits, and return their count."""
    (direct_scores, lanes, shortlist), logits = buffers.shortlist, buffers.logits
    common_count, hidden_size = len(weights.common_outputs), encoded.hidden.shape[1]
    for index in range(common_count):
        shortlist[index] = output = weights.common_outputs[index]
        logits[index], direct_scores[np.uint32(output)] = (
            direct_scores[np.uint32(output)],
            0,
        )  # not listed twice
    size, count = fill_shortlist(direct_scores, lanes, shortlist, common_count), np.uint64(0)
    for index in range(np.uint64(common_count), np.uint64(size)):
        logits[index] = direct_scores[np.uint32(shortlist[index])]
        for unit in range(0, hidden_size, HIDDEN_LANES):
            prefetch(weights.output_weights, shortlist[index] * hidden_size + unit)
    for index in range(np.uint64(size)):
        logit = _compute_hidden_logit(weights, encoded, text, np.int64(shortlist[index])) + logits[index]
        shortlist[count], logits[count] = shortlist[index], logit
        count += np.uint64(logit > np.float32(min_logit))
    return np.int64(count)  # type: ignore[return-value]


@jit_inline
def _sort_logits(logits: np.ndarray, count: int, order: np.ndarray) -> None:
    """Set `order[:count]` to a stable descending argsort of `logits[:count]`, by counting larger values."""
    store_vector(logits, count, fill_vector(np.float32(-np.inf), _RANK_LANES))
    for index in range(count):
        order[index] = -1
    for index in range(count):
        rank = 0
        for start in range(0, count, _RANK_LANES):
            rank += count_bits(pack_mask(load_vector(logits, start, _RANK_LANES) > logits[index]))
        while order[rank] >= 0:
            rank += 1
        order[rank] = index


@jit_typed
def _rank_outputs(
    weights: AssociativeWeights,
    encoded: EncodedTexts,
    pair_texts: Array[np.int32],
    pair_outputs: Array[np.int32],
    min_logit: float,
    ranking: Ranking,
    buffers: _RankingBuffers,
) -> None:
    (direct_scores, _, shortlist), top_k, pair = buffers.shortlist, ranking.outputs.shape[1], 0
    for index in range(len(pair_outputs)):
        ranking.pair_logits[index] = MIN_LOGIT
    for text in range(len(encoded.hidden)):
        _sum_direct_weights(weights, encoded.vectors, text, buffers.products, direct_scores)
        while pair < len(pair_texts) and pair_texts[pair] <= text:
            output = np.int64(pair_outputs[pair])
            if 0 <= output < len(weights.output_bias):
                logit = _compute_hidden_logit(weights, encoded, text, output) + direct_scores[output]
                ranking.pair_logits[pair] = logit
            pair += 1
        count = _score_shortlist(weights, encoded, text, min_logit, buffers) if top_k else 0
        _sort_logits(buffers.logits, count, buffers.order)
        for rank in range(top_k):
            is_ranked = rank < count
            index = buffers.order[rank] if is_ranked else 0
            ranking.outputs[text, rank] = shortlist[index] if is_ranked else -1
            ranking.logits[text, rank] = buffers.logits[index] if is_ranked else min_logit
