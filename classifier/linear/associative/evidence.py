"""Attribution of an output's logit to the words and word pairs of a text."""

from typing import NamedTuple

import numpy as np

from classifier.array_types import Array, Matrix, Tensor
from classifier.jit import jit_inline, prefetch, select_value
from classifier.jit_typed import jit_typed
from classifier.linear.associative.model import (
    HIDDEN_LANES,
    OUTPUT_MASK,
    AssociativeModel,
    AssociativeWeights,
    EncodedTexts,
    multiply_rows,
    unpack_weight,
)
from classifier.linear.terms import BIGRAMS, UNIGRAMS, Texts, compute_salt
from classifier.simd import load_partial, reduce_lanes, select_lanes
from classifier.text.hash_table import get_fingerprint
from classifier.text.hashing import extend_hash
from classifier.text.tokens import PUNCTUATION

_MIN_RELATIVE_VALUE = np.float32(0.75)
"""A term is too generic to be evidence below this share of the root mean square of a unit vector's values."""
_MIN_SHARE = np.float32(0.3)  # of the largest contribution, below which a term is not evidence
_LANES = 32


class _TermSource(NamedTuple):
    """What is needed to find a term's first occurrence in a text."""

    fingerprints: Array[np.uint64]
    stems: Array[np.uint64]
    boundary_types: Array[np.uint8]
    ranges: Matrix[np.int32]


class _EvidenceBuffers(NamedTuple):
    rows: Array[np.uint32]
    """The terms of one text that may be evidence."""
    contributions: Array[np.float32]
    """What each of `rows` adds to the logit."""
    active_weights: Matrix[np.int16]
    """One output's weights, with zeros for the hidden units that are off."""


def find_evidence(
    model: AssociativeModel,
    texts: Texts,
    encoded: EncodedTexts,
    pair_texts: np.ndarray,
    pair_outputs: np.ndarray,
    span_count: int = 3,
) -> np.ndarray:
    """Return the token spans that most raise the logit of each `(pair_texts[i], pair_outputs[i])`.

    `spans[i, j]` is a `(start, end)` range of indexes into `texts.tokens`, strongest first and padded
    with -1. Overlapping terms are merged. Only words and word pairs of space 0 are reported.
    """
    spans = np.empty((len(pair_texts), span_count, 2), np.int32)
    source = _TermSource(
        model.term_fingerprints, texts.tokens.stems, texts.tokens.boundary_types, texts.ranges
    )
    pairs = np.ascontiguousarray(pair_texts, np.int32), np.ascontiguousarray(pair_outputs, np.int32)
    size = len(encoded.vectors.rows) + 1
    buffers = _EvidenceBuffers(
        np.empty(size, np.uint32),
        np.empty(size, np.float32),
        np.empty((1, encoded.hidden.shape[1]), np.int16),
    )
    _find_evidence(model.weights, encoded, source, *pairs, spans, buffers)
    return spans


@jit_inline
def _get_direct_weight(weights: AssociativeWeights, row: int, output: int) -> np.float32:
    position, end = np.int64(weights.direct_indptr[row]), np.int64(weights.direct_indptr[np.uint64(row + 1)])
    size = end - position
    while size > _LANES:  # entries are sorted by output
        half = size // 2
        is_later = weights.direct_weights[np.uint64(position + half)] & OUTPUT_MASK <= output
        position, size = select_value(is_later, position + half, position), size - half
    entries = load_partial(weights.direct_weights, position, size, _LANES)
    return unpack_weight(reduce_lanes(select_lanes(entries & OUTPUT_MASK == output, entries, 0), "or"))


@jit_inline
def _locate_term(source: _TermSource, text: int, row: int) -> tuple[int, int]:
    """Return the token range of the first occurrence of term `row`, or (-1, -1)."""
    word_salt, pair_salt = compute_salt(0, UNIGRAMS), compute_salt(0, BIGRAMS)
    first, end = source.ranges[text, 0], source.ranges[text, source.ranges.shape[1] - 1]
    stems, boundary_types, fingerprint = (
        source.stems[first:end],
        source.boundary_types[first:end],
        source.fingerprints[row],
    )
    for token in range(len(stems)):
        if get_fingerprint(stems[token] ^ word_salt) == fingerprint:
            return first + token, first + token + 1
    for token in range(len(stems) - 1):
        pair_key = extend_hash(stems[token], stems[token + 1]) ^ pair_salt
        if get_fingerprint(pair_key) == fingerprint and boundary_types[token + 1] < PUNCTUATION:
            return first + token, first + token + 2
    return -1, -1


@jit_inline
def _add_span(spans: np.ndarray, pair: int, start: int, end: int) -> None:
    for slot in range(spans.shape[1]):
        slot_start, slot_end = spans[pair, slot, 0], spans[pair, slot, 1]
        if slot_start < 0:
            spans[pair, slot, 0], spans[pair, slot, 1] = start, end
            return
        if start < slot_end and end > slot_start:
            spans[pair, slot, 0], spans[pair, slot, 1] = min(start, slot_start), max(end, slot_end)
            return


@jit_inline
def _compute_contributions(
    weights: AssociativeWeights,
    encoded: EncodedTexts,
    text: int,
    output: int,
    min_value: float,
    buffers: _EvidenceBuffers,
) -> int:
    """Fill `buffers` for the terms of `text` with at least `min_value`, and return their count."""
    (values, text_rows, indptr), (rows, contributions, active_weights) = encoded.vectors, buffers
    (embedding_count, hidden_size), count = weights.embeddings.shape, np.uint64(0)
    for unit in range(hidden_size):
        active_weights[0, unit] = weights.output_weights[output, unit] * (encoded.hidden[text, unit] > 0)
    for index in range(np.uint64(indptr[text]), np.uint64(indptr[text + 1])):
        rows[count], contributions[count] = text_rows[index], values[index]
        prefetch(weights.direct_indptr, text_rows[index])
        count += np.uint64(values[index] >= min_value)
    for index in range(count):
        prefetch(weights.direct_weights, weights.direct_indptr[rows[index]])
        prefetch(weights.direct_weights, weights.direct_indptr[rows[index]] + _LANES // 2)
        for unit in range(0, hidden_size, HIDDEN_LANES):
            prefetch(weights.embeddings, min(np.int64(rows[index]), embedding_count) * hidden_size + unit)
    for index in range(count):
        weight, has_embedding = (
            _get_direct_weight(weights, rows[index], output),
            rows[index] < embedding_count,
        )
        if embedding_count:
            row = np.int64(select_value(has_embedding, rows[index], 0))
            scale = weights.embedding_scales[row] * weights.output_scales[output] * np.float32(has_embedding)
            weight += multiply_rows(active_weights, np.int64(0), weights.embeddings, row) * scale
        contributions[index] *= weight
    return np.int64(count)  # type: ignore[return-value]


@jit_inline
def _add_strongest_terms(
    source: _TermSource, text: int, buffers: _EvidenceBuffers, count: int, spans: np.ndarray, pair: int
) -> None:
    rows, contributions, threshold = buffers.rows, buffers.contributions, np.float32(0)
    for _slot in range(spans.shape[1]):
        best_row, best_contribution = np.uint32(0), threshold
        for index in range(count):
            is_better = contributions[index] > best_contribution
            best_row = select_value(is_better, rows[index], best_row)
            best_contribution = select_value(is_better, contributions[index], best_contribution)
        if best_contribution == threshold:
            break
        threshold = max(threshold, _MIN_SHARE * best_contribution)
        for index in range(count):  # a title term occurs in two feature groups
            contributions[index] *= np.float32(rows[index] != best_row)
        start, end = _locate_term(source, text, best_row)
        if start >= 0:
            _add_span(spans, pair, start, end)


@jit_typed
def _find_evidence(
    weights: AssociativeWeights,
    encoded: EncodedTexts,
    source: _TermSource,
    pair_texts: Array[np.int32],
    pair_outputs: Array[np.int32],
    spans: Tensor[np.int32],
    buffers: _EvidenceBuffers,
) -> None:
    indptr = encoded.vectors.indptr
    for pair in range(len(pair_texts)):
        text, output = np.int64(pair_texts[pair]), np.int64(pair_outputs[pair])
        for slot in range(spans.shape[1]):
            spans[pair, slot, 0] = spans[pair, slot, 1] = -1
        if not 0 <= output < len(weights.output_bias):
            continue
        specific_value = _MIN_RELATIVE_VALUE / np.sqrt(np.float32(indptr[text + 1] - indptr[text]))
        # Generic terms are evidence only if no specific term raises the logit.
        for min_value in (specific_value, np.float32(0)):
            if spans[pair, 0, 0] < 0:
                count = _compute_contributions(weights, encoded, text, output, min_value, buffers)
                _add_strongest_terms(source, text, buffers, count, spans, pair)
