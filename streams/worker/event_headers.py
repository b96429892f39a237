"""Encode the headers of events and withdrawals from their input records, for a whole batch at once."""

import numpy as np

from classifier.jit import jit_kernel, jit_phase
from streams.kafka.headers import (
    CONTENT_TYPE,
    SOURCE_OFFSET,
    SOURCE_PARTITION,
    SOURCE_TIMESTAMP,
    TRACE_CONTEXT,
)
from streams.runtime.records import Records, encode_headers, pack_names
from streams.runtime.wire import copy_bytes, is_listed, read_header, read_varint, write_varint

MAX_HEADER_COUNT = 63
"""Per event, so that the count is a one-byte varint. Further trace headers are dropped."""

_SOURCE_NAMES = pack_names([SOURCE_PARTITION, SOURCE_OFFSET, SOURCE_TIMESTAMP])
_TRACE_NAMES = pack_names(sorted(TRACE_CONTEXT))
_MAX_SOURCE_HEADER_BYTES = len(_SOURCE_NAMES) + 3 * 21  # each value is a length and up to 20 characters


class EventHeaderEncoder:
    def __init__(self, content_type: str) -> None:
        self._prefix = np.frombuffer(encode_headers([(CONTENT_TYPE, content_type.encode())]), np.uint8)

    def encode_headers(self, sources: Records) -> tuple[memoryview, np.ndarray]:
        """Return the concatenated header blocks and their lengths, as `Records.from_columns` takes them."""
        capacity = len(sources) * (len(self._prefix) + _MAX_SOURCE_HEADER_BYTES) + len(sources.data)
        buffer, lengths = np.empty(capacity, np.uint8), np.empty(len(sources), np.int64)
        size = _write_header_blocks(sources.get_array(), sources.table, self._prefix, buffer, lengths)
        return buffer.data[:size], lengths


@jit_kernel
def _write_header_blocks(
    data: np.ndarray, table: np.ndarray, prefix: np.ndarray, buffer: np.ndarray, lengths: np.ndarray
) -> int:
    """For each row write `prefix`, the three source headers and the row's trace headers. Return the size."""
    position = zero = np.int64(0)  # a literal 0 would compile each helper twice
    for row_index in range(len(table)):
        row, block_start, name_position = table[row_index], position, zero
        position = copy_bytes(buffer, position, prefix, zero, len(prefix))
        for number in (row.partition, row.offset, row.timestamp):
            name_length = np.int64(_SOURCE_NAMES[name_position])
            position = write_varint(buffer, position, name_length)
            position = copy_bytes(buffer, position, _SOURCE_NAMES, name_position + 1, name_length)
            position = _write_decimal(buffer, position, number)
            name_position += 1 + name_length
        header_count, end = 4, row.headers_start + row.headers_length
        source_count, header_start = read_varint(data, row.headers_start, end)
        for _ in range(source_count):
            name_start, name_length, value_start, value_length = read_header(data, header_start, end)
            header_end = value_start + max(value_length, 0)
            if header_count < MAX_HEADER_COUNT and is_listed(data, name_start, name_length, _TRACE_NAMES):
                position = copy_bytes(buffer, position, data, header_start, header_end - header_start)
                header_count += 1
            header_start = header_end
        write_varint(buffer, block_start, header_count)  # replaces the count in `prefix`
        lengths[row_index] = position - block_start
    return position  # type: ignore[return-value]


@jit_phase
def _write_decimal(buffer: np.ndarray, position: int, number: int) -> int:
    """Write `number` as length-prefixed decimal text, and return the position after it."""
    magnitude, ten = np.uint64(abs(number)), np.uint64(10)
    length, remainder = 1 + (number < 0), magnitude // ten
    while remainder:
        length, remainder = length + 1, remainder // ten
    position = write_varint(buffer, position, length)
    for index in range(length):
        buffer[position + length - 1 - index] = np.uint64(48) + magnitude % ten  # 48 is "0"
        magnitude //= ten
    if number < 0:
        buffer[position] = 45  # "-"
    return position + length
