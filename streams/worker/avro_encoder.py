"""Transcode the JSON of events to Avro's binary encoding, without a Python object per topic.

The Avro schema is compiled to a list of instructions, which one kernel runs over each event. The kernel
expects JSON as msgspec writes it: no whitespace, and keys in the order of the schema's fields.
"""

import io
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import fastavro
import numpy as np

from classifier.jit import jit_kernel, jit_phase
from schemas.avro.event_schema import JSON_TEXT_PROPERTY
from streams.runtime.wire import copy_bytes, write_varint

_PUNCTUATION, _FIELD, _UNION, _ARRAY_ITEM, _JUMP, _STRING, _JSON_TEXT, _LONG, _DOUBLE = range(9)
_SCALAR_OPCODES = {"string": _STRING, "long": _LONG, "double": _DOUBLE}
_QUOTE, _BACKSLASH, _COMMA, _MINUS, _PLUS, _POINT, _ZERO, _NINE = b'"\\,-+.09'
_CLOSE_BRACKET, _OPEN_BRACE, _CLOSE_BRACE, _LETTER_E, _LETTER_N, _LETTER_U = b"]{}enu"
_UNESCAPED = np.frombuffer(bytes.maketrans(b"bfnrt", b"\b\f\n\r\t"), np.uint8)
_POWERS_OF_TEN = np.array([float(10**exponent) for exponent in range(309)])
_MAX_DIGITS = 18  # fit in an int64
_ERROR = -1


class _Instruction(NamedTuple):
    opcode: int
    target: int = 0
    """The instruction to continue at if the field is absent, the union is null or the array has ended."""
    text_start: int = 0
    """With `text_length`, the span in the constants of the JSON text to match."""
    text_length: int = 0
    default_length: int = _ERROR
    """The length of the field's encoded default, which follows the text in the constants."""


class AvroEncoder:
    def __init__(self, schema: dict[str, Any], prefix: bytes) -> None:
        """`prefix` is written before each event: the magic byte and the schema id."""
        self._instructions: list[_Instruction] = []
        self._constant_bytes = bytearray()
        self._compile_type(schema)
        self._program = np.array(self._instructions, [(name, np.int64) for name in _Instruction._fields])
        self._constants = np.frombuffer(bytes(self._constant_bytes), np.uint8)
        self._prefix = prefix

    def transcode_events(self, json_events: Sequence[bytes]) -> list[bytes]:
        """Return each event in Avro, or raise `ValueError` if one does not fit the schema."""
        data = np.frombuffer(b"".join([*json_events, b"\0"]), np.uint8)
        # A record's defaults are shorter than the keys of its required fields, except in `paper`.
        buffer = np.empty(2 * len(data) + len(self._constants) * len(json_events), np.uint8)
        end_positions = np.empty(len(json_events), np.int64)
        if (position := _transcode(self._program, self._constants, data, buffer, end_positions)) != _ERROR:
            context = data[max(position - 20, 0) : position + 30].tobytes().decode(errors="replace")
            raise ValueError(f"the Avro schema has no encoding for the value in {context!r}")
        view = buffer.data
        return [self._prefix + view[start:end] for start, end in pairwise([0, *end_positions.tolist()])]

    def _compile_type(self, schema: Any) -> None:
        match schema:
            case str():
                self._add_instruction(_SCALAR_OPCODES[schema])
            case {"type": "string"} if schema.get(JSON_TEXT_PROPERTY):
                self._add_instruction(_JSON_TEXT)
            case ["null", branch]:
                index = self._add_instruction(_UNION)
                self._compile_type(branch)
                self._set_target(index)
            case {"type": "array", "items": items}:
                self._add_instruction(_PUNCTUATION, b"[")
                index = self._add_instruction(_ARRAY_ITEM)
                self._compile_type(items)
                self._instructions.append(_Instruction(_JUMP, index))
                self._set_target(index)
            case {"type": "record", "fields": fields}:
                self._add_instruction(_PUNCTUATION, b"{")
                for field in fields:
                    self._compile_field(field)
                self._add_instruction(_PUNCTUATION, b"}")
            case _:
                raise TypeError(f"AvroEncoder does not support the Avro type {schema!r}")

    def _compile_field(self, field: dict[str, Any]) -> None:
        default = None
        if "default" in field:
            fastavro.schemaless_writer(stream := io.BytesIO(), field["type"], field["default"])
            default = stream.getvalue()
        index = self._add_instruction(_FIELD, f'"{field["name"]}":'.encode(), default)
        self._compile_type(field["type"])
        self._set_target(index)

    def _add_instruction(self, opcode: int, text: bytes = b"", default: bytes | None = None) -> int:
        default_length = _ERROR if default is None else len(default)
        self._instructions.append(
            _Instruction(opcode, 0, len(self._constant_bytes), len(text), default_length)
        )
        self._constant_bytes += text + (default or b"")
        return len(self._instructions) - 1

    def _set_target(self, index: int) -> None:
        """Point instruction `index` at the next instruction to be added."""
        self._instructions[index] = self._instructions[index]._replace(target=len(self._instructions))


@jit_kernel
def _transcode(
    program: np.ndarray,
    constants: np.ndarray,
    data: np.ndarray,
    buffer: np.ndarray,
    end_positions: np.ndarray,
) -> int:
    """Transcode the consecutive events in `data`, which ends with a NUL, into `buffer`.

    Return -1 on success, and otherwise the position in `data` of the text that does not fit the schema.
    """
    position = size = np.int64(0)
    for event_index in range(len(end_positions)):
        counter = 0
        while counter < len(program):
            instruction, start = program[counter], position
            opcode, counter = instruction.opcode, counter + 1
            if opcode in (_PUNCTUATION, _FIELD):
                text_position = position + (data[position] == _COMMA)
                if _match_text(
                    data, text_position, constants, instruction.text_start, instruction.text_length
                ):
                    position = text_position + instruction.text_length
                elif instruction.default_length == _ERROR:
                    position = np.int64(_ERROR)
                else:
                    default_start = instruction.text_start + instruction.text_length
                    size = copy_bytes(buffer, size, constants, default_start, instruction.default_length)
                    counter = instruction.target
            elif opcode in (_UNION, _ARRAY_ITEM):
                # Index 0 selects null and count 0 ends an array. Each item is written as a block of one.
                is_end = data[position] == (_LETTER_N if opcode == _UNION else _CLOSE_BRACKET)
                size = write_varint(buffer, size, np.int64(not is_end))
                if is_end:
                    position, counter = position + (4 if opcode == _UNION else 1), instruction.target
                else:
                    position += data[position] == _COMMA
            elif opcode == _JUMP:
                counter = instruction.target
            elif opcode == _STRING:
                position, size = _transcode_string(data, position, buffer, size)
            elif opcode == _JSON_TEXT:
                position = _find_object_end(data, position)
                size = write_varint(buffer, size, position - start)
                size = copy_bytes(buffer, size, data, start, position - start)
            else:
                position, size = _transcode_number(data, position, buffer, size, opcode == _DOUBLE)
            if position == _ERROR:
                return start  # type: ignore[return-value]
        end_positions[event_index] = size
    return _ERROR


@jit_phase
def _match_text(data: np.ndarray, position: int, constants: np.ndarray, start: int, length: int) -> bool:
    index = 0
    while index < length and data[position + index] == constants[start + index]:
        index += 1
    return index == length


@jit_phase
def _transcode_string(data: np.ndarray, position: int, buffer: np.ndarray, size: int) -> tuple[int, int]:
    """Return the new `position` and `size`. msgspec uses `\\u` escapes only for ASCII control characters."""
    if data[position] != _QUOTE:
        return _ERROR, size
    start = end = position + 1
    length = 0
    while data[np.uint64(end)] != _QUOTE:
        if data[np.uint64(end)] == _BACKSLASH:
            end += 5 if data[end + 1] == _LETTER_U else 1
        end, length = end + 1, length + 1
    size = write_varint(buffer, size, length)
    if length == end - start:
        return end + 1, copy_bytes(buffer, size, data, start, length)
    for index in range(length):
        byte = np.int64(data[start])
        if byte == _BACKSLASH and data[start + 1] == _LETTER_U:
            low_digit = np.int64(data[start + 5])
            byte, start = (
                16 * (data[start + 4] & 0xF) + (low_digit & 0xF) + 9 * (low_digit > _NINE),
                start + 5,
            )
        elif byte == _BACKSLASH:
            byte, start = np.int64(_UNESCAPED[data[start + 1]]), start + 1
        buffer[size + index] = byte
        start += 1
    return end + 1, size + length


@jit_phase
def _find_object_end(data: np.ndarray, position: int) -> int:
    """Return the position after the JSON object that starts at `position`."""
    depth, in_string = 0, False
    while data[position]:
        byte = data[position]
        position += 2 if byte == _BACKSLASH else 1
        if byte == _QUOTE:
            in_string = not in_string
        elif not in_string:
            depth += int(byte == _OPEN_BRACE) - int(byte == _CLOSE_BRACE)
            if depth == 0:
                return position
    return _ERROR


@jit_phase
def _transcode_number(
    data: np.ndarray, position: int, buffer: np.ndarray, size: int, is_double: bool
) -> tuple[int, int]:
    """Return the new `position` and `size`. A double is exact if it has at most 15 digits, as scores do."""
    sign = -1 if data[position] == _MINUS else 1
    position += sign < 0
    mantissa = digit_count = exponent = 0
    is_fraction = False
    while _ZERO <= data[position] <= _NINE or data[position] == _POINT:
        if data[position] == _POINT:
            is_fraction = True
        else:
            mantissa, exponent = 10 * mantissa + (data[position] & 0xF), exponent - is_fraction
            digit_count += mantissa != 0
        position += 1
    if digit_count > _MAX_DIGITS or not _ZERO <= data[position - 1] <= _NINE:
        return _ERROR, size
    if not is_double:
        return (_ERROR, size) if is_fraction else (position, write_varint(buffer, size, sign * mantissa))
    if data[position] == _LETTER_E:
        exponent_sign, written_exponent = -1 if data[position + 1] == _MINUS else 1, 0
        position += 1 + (data[position + 1] in (_MINUS, _PLUS))
        while _ZERO <= data[position] <= _NINE:
            written_exponent, position = 10 * written_exponent + (data[position] & 0xF), position + 1
        exponent += exponent_sign * written_exponent
    scale = _POWERS_OF_TEN[min(abs(exponent), len(_POWERS_OF_TEN) - 1)]
    bits = np.float64(sign * (mantissa * scale if exponent > 0 else mantissa / scale)).view(np.int64)
    for index in range(8):
        buffer[size + index] = (bits >> (8 * index)) & 0xFF
    return position, size + 8
