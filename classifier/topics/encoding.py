"""Writing selected topics as JSON straight from their arrays, with no Python object for a topic.

msgspec encodes every constant part once, as a fragment: each concept's label, name and URI, each score, each
value of `via` and each escaped character. A kernel copies fragments and the evidence into one buffer.
"""

from collections.abc import Sequence
from typing import Annotated, NamedTuple

import msgspec
import numpy as np

from classifier.array_types import Array, Matrix
from classifier.jit import count_trailing_zeros, jit_inline
from classifier.jit_typed import jit_typed
from classifier.simd import convert_vector, load_partial, load_vector, pack_mask, store_vector
from classifier.text import tokens as tk
from classifier.topics.candidates import CANDIDATE
from classifier.topics.selection import SCORES, Choices, Selection
from classifier.topics.vocabulary import Vocabulary

_VIA_NAMES = ("syntactic", "semantic", "hierarchy")
_PUNCTUATION = (b"[", b"]", b",", b"}", b',"evidence":[', b'"')

# The index of the first fragment of each kind. Fragments 0 to 127 are the ASCII characters, escaped.
_OPEN_LIST, _CLOSE_LIST, _COMMA, _CLOSE_OBJECT, _OPEN_EVIDENCE, _QUOTE, _FIRST_VIA = range(128, 135)
_FIRST_SCORE = _FIRST_VIA + 2 ** len(_VIA_NAMES)
_FIRST_CONCEPT = _FIRST_SCORE + len(SCORES)
_CLOSING_PARENTHESIS, _QUOTE_CHARACTER, _BACKSLASH, _SPACE = map(ord, ')"\\ ')
_USUAL_BYTES = 4096  # an initial capacity for each paper
_COPY_BYTES, _TEXT_LANES = 64, 32  # the fragments and the output end with `_COPY_BYTES` of padding


class _ConceptHead(msgspec.Struct, gc=False):
    label: str
    name: str
    uri: str


class _Fragments(NamedTuple):
    """Fragment i is the line `content[offsets[i] : offsets[i + 1] - 1]`."""

    content: Array[np.uint8]
    offsets: Array[np.int64]
    first_emerging: int
    """The first emerging concept. The `near` fragments of those follow the concepts' own."""
    concept_count: int
    via_mask: int
    has_evidence: bool


class EncodedLists(NamedTuple):
    """A JSON array with an item for each field of `Selection`, which holds an array for each paper.

    Field f of paper p is `content[offsets[f, p] : offsets[f, p + 1] - 1]`.
    """

    content: memoryview
    offsets: np.ndarray


class TopicEncoder:
    def __init__(
        self, vocabulary: Vocabulary, is_excluded: np.ndarray, via_mask: int, has_evidence: bool
    ) -> None:
        encode, labels, size = msgspec.json.encode, vocabulary.labels, vocabulary.size
        vias = [[name for bit, name in enumerate(_VIA_NAMES) if via >> bit & 1] for via in range(8)]
        excluded_rows = set(np.flatnonzero(is_excluded).tolist())
        near_labels = [
            [labels[row] for row in rows if row not in excluded_rows] for rows in vocabulary.near_rows
        ]
        constants = [encode(chr(code_point))[1:-1] for code_point in range(128)]
        constants += [*_PUNCTUATION, *(b',"via":' + encode(via) for via in vias), *map(encode, SCORES)]
        lines = [
            b"\n".join([*constants, b""]),
            _encode_lines(
                list(map(_ConceptHead, labels, vocabulary.names, vocabulary.uris, strict=True))
            ).replace(b"}\n", b',"score":\n'),
            (b"\n" + _encode_lines(near_labels)).replace(b"\n[", b'\n,"near":[')[1:],
        ]
        content = np.frombuffer(b"".join([b"\n", *lines, bytes(_COPY_BYTES)]), np.uint8)
        offsets = np.flatnonzero(content == ord("\n"))
        self._fragments = _Fragments(content[1:], offsets, size, len(labels), via_mask, has_evidence)

    def encode(self, selection: Selection, candidates: np.ndarray, tokens: tk.Tokens) -> EncodedLists:
        """Encode `selection`, whose rows refer to the `CANDIDATE` records in `candidates`."""
        offsets = np.empty((len(selection), tokens.paper_count + 1), np.int64)
        capacity = _USUAL_BYTES * offsets.shape[1]
        while True:
            output = np.empty(capacity + _COPY_BYTES, np.uint8)
            size = _write_selection(selection, candidates, tokens, self._fragments, output, offsets)
            if size <= capacity:
                return EncodedLists(output.data[:size], offsets)
            capacity = size


def _encode_lines(items: Sequence[object]) -> bytes:
    return msgspec.json.Encoder().encode_lines(items)


@jit_inline
def _write_fragment(fragments: _Fragments, index: int, output: np.ndarray, position: int) -> int:
    """Copy a fragment if it fits, and return the position after it either way."""
    start = fragments.offsets[index]
    size = fragments.offsets[index + 1] - start - 1
    if position + size + _COPY_BYTES <= len(output):
        for offset in range(0, size, _COPY_BYTES):
            store_vector(
                output, position + offset, load_vector(fragments.content, start + offset, _COPY_BYTES)
            )
    return position + size


@jit_inline
def _write_character(fragments: _Fragments, code_point: int, output: np.ndarray, position: int) -> int:
    """Write a code point inside a JSON string, as UTF-8."""
    if code_point < 0x80:
        return _write_fragment(fragments, code_point, output, position)
    size = 2 if code_point < 0x800 else 3 if code_point < 0x10000 else 4
    if position + size <= len(output):
        output[position] = 0xF00 >> size | code_point >> 6 * (size - 1)
        for k in range(1, size):
            output[position + k] = 0x80 | code_point >> 6 * (size - 1 - k) & 0x3F
    return position + size


@jit_inline
def _write_text(fragments: _Fragments, text: np.ndarray, output: np.ndarray, position: int) -> int:
    """Write the code points `text` inside a JSON string. Runs that need no escaping are copied whole."""
    index = 0
    while index < len(text):
        lanes = load_partial(text, index, len(text) - index, _TEXT_LANES)
        is_special = (lanes < _SPACE) | (lanes > 0x7E) | (lanes == _QUOTE_CHARACTER) | (lanes == _BACKSLASH)
        run_length = count_trailing_zeros(pack_mask(is_special) | 1 << _TEXT_LANES)
        if position + _TEXT_LANES <= len(output):
            store_vector(output, position, convert_vector(lanes, np.uint8))
        index, position = index + run_length, position + run_length
        if index < len(text):
            index, position = index + 1, _write_character(fragments, np.int64(text[index]), output, position)
    return position


@jit_inline
def _write_evidence(
    record: np.record, tokens: tk.Tokens, fragments: _Fragments, output: np.ndarray, position: int
) -> int:
    position = _write_fragment(fragments, np.int64(_OPEN_EVIDENCE), output, position)
    for k in range(record.evidence_count):
        first, last = record.evidence_firsts[k], record.evidence_ends[k] - 1
        end = np.int64(tokens.ends[last])
        if last > first and tokens.boundary_types[last] == tk.PUNCTUATION:
            end += tokens.code_points[end] == _CLOSING_PARENTHESIS
        if k:
            position = _write_fragment(fragments, np.int64(_COMMA), output, position)
        position = _write_fragment(fragments, np.int64(_QUOTE), output, position)
        position = _write_text(fragments, tokens.code_points[tokens.starts[first] : end], output, position)
        position = _write_fragment(fragments, np.int64(_QUOTE), output, position)
    return _write_fragment(fragments, np.int64(_CLOSE_LIST), output, position)


@jit_inline
def _write_lists(
    choices: Choices,
    candidates: np.ndarray,
    tokens: tk.Tokens,
    fragments: _Fragments,
    output: np.ndarray,
    position: int,
    offsets: np.ndarray,
) -> int:
    """Write a JSON array with an array for each paper."""
    paper_count = len(offsets) - 1
    for paper in range(paper_count):
        position = _write_fragment(fragments, np.int64(_COMMA if paper else _OPEN_LIST), output, position)
        offsets[paper] = position
        position = _write_fragment(fragments, np.int64(_OPEN_LIST), output, position)
        for index in range(choices.paper_offsets[paper], choices.paper_offsets[paper + 1]):
            choice = choices.records[index]
            if index > choices.paper_offsets[paper]:
                position = _write_fragment(fragments, np.int64(_COMMA), output, position)
            position = _write_fragment(fragments, _FIRST_CONCEPT + choice.concept, output, position)
            position = _write_fragment(fragments, _FIRST_SCORE + choice.score, output, position)
            if choice.row >= 0:
                detail = _FIRST_VIA + (candidates[choice.row].via & fragments.via_mask)
                if choice.concept >= fragments.first_emerging:
                    detail = (
                        _FIRST_CONCEPT + fragments.concept_count + choice.concept - fragments.first_emerging
                    )
                position = _write_fragment(fragments, detail, output, position)
                if fragments.has_evidence:
                    position = _write_evidence(candidates[choice.row], tokens, fragments, output, position)
            position = _write_fragment(fragments, np.int64(_CLOSE_OBJECT), output, position)
        position = _write_fragment(fragments, np.int64(_CLOSE_LIST), output, position)
    if not paper_count:
        position = _write_fragment(fragments, np.int64(_OPEN_LIST), output, position)
    offsets[paper_count] = position = _write_fragment(fragments, np.int64(_CLOSE_LIST), output, position)
    return position


@jit_typed
def _write_selection(
    selection: Selection,
    candidates: Annotated[np.ndarray, CANDIDATE],
    tokens: tk.Tokens,
    fragments: _Fragments,
    output: Array[np.uint8],
    offsets: Matrix[np.int64],
) -> int:
    """Write `EncodedLists.content`, and return its size. If that reaches the padding, it is incomplete."""
    position = np.int64(0)
    for field in range(len(offsets)):
        position = _write_fragment(fragments, np.int64(_COMMA if field else _OPEN_LIST), output, position)
        position = _write_lists(
            selection[field], candidates, tokens, fragments, output, position, offsets[field]
        )
    return _write_fragment(fragments, np.int64(_CLOSE_LIST), output, position)
