"""Build Kafka record batches (format 2) from `Records`."""

import struct
import time
from typing import NamedTuple

import numpy as np
from crc32c import crc32c

from classifier.jit import jit_kernel
from streams.runtime.compression import CODEC_IDS, COMPRESSORS
from streams.runtime.records import Records
from streams.runtime.wire import copy_bytes, get_varint_size, write_varint

_PREFIX = struct.Struct(">qiibI")  # base offset, length, leader epoch, magic and CRC
_CHECKED_HEADER = struct.Struct(">hiqqqhii")  # the header fields that the CRC covers
_LENGTH_END = 12  # the length counts the bytes from here
_HEADER_BYTES = _PREFIX.size + _CHECKED_HEADER.size
_MAX_RECORD_OVERHEAD = 22  # four varints, the attributes and a zero timestamp delta


class ProducerState(NamedTuple):
    """The fields by which the broker detects a repeated or reordered batch."""

    producer_id: int
    epoch: int
    sequence: int


class RecordBatchBytes(NamedTuple):
    data: bytes
    record_count: int
    uncompressed_bytes: int


class BatchWriter:
    """Encodes selected rows of `records`, with the current time as their timestamp."""

    def __init__(self, records: Records, compression: str) -> None:
        self._data, self._table, self._compression = records.get_array(), records.table, compression
        self._buffer = np.empty(len(records.data) + _MAX_RECORD_OVERHEAD * len(records), np.uint8)

    def build_batch(self, rows: list[int], max_bytes: int, state: ProducerState) -> RecordBatchBytes:
        """Encode as many of `rows` as fit in `max_bytes` before compression, and at least one."""
        record_count, size = _write_records(
            self._data, self._table, np.array(rows, np.int64), max_bytes - _HEADER_BYTES, self._buffer
        )
        payload = COMPRESSORS[self._compression](self._buffer.data[:size])
        timestamp = time.time_ns() // 1_000_000
        header = _CHECKED_HEADER.pack(
            CODEC_IDS[self._compression], record_count - 1, timestamp, timestamp, *state, record_count
        )
        length = _HEADER_BYTES - _LENGTH_END + len(payload)
        prefix = _PREFIX.pack(0, length, -1, 2, crc32c(payload, crc32c(header)))
        return RecordBatchBytes(b"".join([prefix, header, payload]), record_count, _HEADER_BYTES + size)


@jit_kernel
def _write_records(
    data: np.ndarray, table: np.ndarray, rows: np.ndarray, max_bytes: int, buffer: np.ndarray
) -> tuple[int, int]:
    """Write `rows` to `buffer` until `max_bytes` is reached. Return the record count and the byte count."""
    position = np.int64(0)
    for offset_delta in range(len(rows)):
        row = table[rows[offset_delta]]
        length = 2 + get_varint_size(offset_delta) + row.headers_length
        length += get_varint_size(row.key_length) + max(row.key_length, 0)
        length += get_varint_size(row.value_length) + max(row.value_length, 0)
        if offset_delta and position + get_varint_size(length) + length > max_bytes:
            return offset_delta, position  # type: ignore[return-value]
        position = write_varint(buffer, position, length)
        buffer[position] = buffer[position + 1] = 0  # the attributes and the timestamp delta
        position = write_varint(buffer, position + 2, offset_delta)
        position = write_varint(buffer, position, row.key_length)
        position = copy_bytes(buffer, position, data, row.key_start, row.key_length)
        position = write_varint(buffer, position, row.value_length)
        position = copy_bytes(buffer, position, data, row.value_start, row.value_length)
        position = copy_bytes(buffer, position, data, row.headers_start, row.headers_length)
    return len(rows), position  # type: ignore[return-value]
