"""Parse the record batches of a fetch response into `Records`, as Kafka's Java consumer reads them.

Python walks the batches of a partition and yields segments, which are runs of encoded records. One kernel
call then parses the segments of all partitions.
"""

import struct
from collections.abc import Buffer, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from aiokafka.record.default_records import DefaultRecordBatchBuilder
from aiokafka.record.legacy_records import LegacyRecordBatch
from crc32c import crc32c

from classifier.jit import jit_kernel, jit_phase
from schemas.limits import MAX_BYTES
from streams.runtime.compression import CHUNK_BYTES, CODEC_MASK, DECOMPRESSION_ERRORS, iterate_chunks
from streams.runtime.records import ROW, Records
from streams.runtime.wire import read_header, read_varint

MAX_RECORD_BYTES = 2 * MAX_BYTES
"""Longer records are truncated while they are decompressed. An event of the largest valid paper fits."""
TRUNCATED_RECORD_BYTES = 32 << 10

_PREFIX = struct.Struct(">qi4xb")  # base offset, length and magic: the same in every format version
_LENGTH_END = 12  # the length counts the bytes from here
_HEADER = struct.Struct(">17xIhiqqq6xi")
_CRC_START = 21
_LOG_APPEND_TIME, _TRANSACTIONAL, _CONTROL = 0x08, 0x10, 0x20
_ABORT_MARKER = b"\x00\x00"  # bytes 2 and 3 of a control record's key


class CorruptBatchError(Exception):
    """A record batch fails its checksum, or does not follow the record format."""


class SegmentInfo(NamedTuple):
    partition: int
    min_offset: int
    """Records below this offset are dropped: a fetch returns the whole batch that holds its offset."""
    next_offset: int
    """The offset after the batch if this is its last segment, and otherwise 0."""
    base_offset: int = 0
    base_timestamp: int = 0
    has_timestamp_deltas: bool = True
    record_count: int = 0
    byte_count: int = 0


Segment = tuple[SegmentInfo, Buffer]
_SEGMENT_INFO = np.dtype([(name, np.int64) for name in SegmentInfo._fields])


def iterate_segments(
    partition: int, fetch_offset: int, data: bytes, aborted_transactions: Iterable[tuple[int, int]] = ()
) -> Iterator[Segment]:
    """Yield the committed records in one partition's `data`, or raise `CorruptBatchError`.

    `aborted_transactions` holds `(producer_id, first_offset)` pairs. A control batch, an aborted batch and
    a batch that compaction has emptied each give an empty segment, which only advances the position.
    """
    pending_aborts = sorted(aborted_transactions, key=lambda transaction: -transaction[1])
    aborted_producers: set[int] = set()
    for base_offset, magic, batch in _split_batches(data):
        if magic < 2:
            yield from _convert_legacy_batch(partition, fetch_offset, magic, batch)
            continue
        if len(batch) < _HEADER.size or (header := _HEADER.unpack_from(batch))[0] != crc32c(
            batch[_CRC_START:]
        ):
            raise CorruptBatchError(f"CORRUPT_MESSAGE: the batch at offset {base_offset} fails its CRC check")
        _, attributes, last_offset_delta, base_timestamp, max_timestamp, producer_id, record_count = header
        next_offset, payload = base_offset + last_offset_delta + 1, batch[_HEADER.size :]
        while pending_aborts and pending_aborts[-1][1] < next_offset:
            aborted_producers.add(pending_aborts.pop()[0])
        if attributes & _CONTROL and record_count and _is_abort_marker(payload):
            aborted_producers.discard(producer_id)
        is_aborted = attributes & _TRANSACTIONAL and producer_id in aborted_producers
        if attributes & _CONTROL or is_aborted or not record_count:
            yield SegmentInfo(partition, fetch_offset, next_offset), b""
            continue
        has_deltas = not attributes & _LOG_APPEND_TIME
        batch_fields = base_offset, base_timestamp if has_deltas else max_timestamp, has_deltas
        runs: Iterable[tuple[int, bytes | memoryview]] = [(record_count, payload)]
        if attributes & CODEC_MASK or len(payload) > CHUNK_BYTES:
            runs = _split_records(iterate_chunks(attributes & CODEC_MASK, payload), record_count)
        try:
            for run_count, run in runs:
                record_count -= run_count
                end_offset = 0 if record_count > 0 else next_offset
                yield (
                    SegmentInfo(partition, fetch_offset, end_offset, *batch_fields, run_count, len(run)),
                    run,
                )
        except DECOMPRESSION_ERRORS as error:
            raise CorruptBatchError(f"cannot decompress the batch at offset {base_offset}: {error}") from None


def parse_segments(segments: Sequence[Segment]) -> Records:
    """Return the records of `segments`, in order."""
    infos = np.array([info for info, _ in segments], _SEGMENT_INFO)
    data = b"".join([payload for _, payload in segments])
    table = np.zeros(sum([info.record_count for info, _ in segments]), ROW)
    row_count = _parse_records(np.frombuffer(data, np.uint8), infos, table)
    if row_count < 0:
        info = segments[-row_count - 1][0]
        raise CorruptBatchError(f"malformed record in partition {info.partition}, batch {info.base_offset}")
    return Records(data, table[:row_count])


def compile_kernels() -> None:
    """Compile the kernels of this module, so that the first fetch does not wait for them."""
    _scan_records(np.frombuffer(bytearray(), np.uint8))
    parse_segments([])


def _split_batches(data: bytes) -> Iterator[tuple[int, int, memoryview]]:
    """Yield `(base_offset, magic, batch)`. The broker may cut the last batch short; it is fetched again."""
    view, start = memoryview(data), 0
    while start + _PREFIX.size <= len(view):
        base_offset, length, magic = _PREFIX.unpack_from(view, start)
        end = start + _LENGTH_END + length
        if end < start + _PREFIX.size:
            raise CorruptBatchError(f"CORRUPT_MESSAGE: the batch at offset {base_offset} has length {length}")
        if end > len(view):
            return
        yield base_offset, magic, view[start:end]
        start = end


def _is_abort_marker(payload: memoryview) -> bool:
    [key] = parse_segments(
        [(SegmentInfo(0, 0, 0, record_count=1, byte_count=len(payload)), payload)]
    ).get_keys()
    return key is not None and key[2:4] == _ABORT_MARKER


def _convert_legacy_batch(
    partition: int, fetch_offset: int, magic: int, batch: memoryview
) -> Iterator[Segment]:
    """Re-encode a message set of format 0 or 1, which a log written before Kafka 0.11 may still hold."""
    legacy_batch = LegacyRecordBatch(bytes(batch), magic)
    if not legacy_batch.validate_crc():
        raise CorruptBatchError("CORRUPT_MESSAGE: a message set fails its CRC check")
    for record in legacy_batch:
        builder = DefaultRecordBatchBuilder(2, 0, False, -1, -1, -1, batch_size=0)
        builder.append(0, 0, record.key, record.value, [])
        payload = memoryview(builder.build())[_HEADER.size :]
        timestamp = -1 if record.timestamp is None else record.timestamp
        fields = record.offset + 1, record.offset, timestamp, False, 1, len(payload)
        yield SegmentInfo(partition, fetch_offset, *fields), payload


def _split_records(chunks: Iterable[Buffer], record_count: int) -> Iterator[tuple[int, bytes]]:
    """Regroup `chunks` at record boundaries, and yield `(record_count, payload)` pairs.

    A record over `MAX_RECORD_BYTES` is yielded alone and truncated, and the rest of it is discarded.
    """
    buffer, discard_count = bytearray(), 0
    for chunk in (memoryview(chunk) for chunk in chunks):
        buffer += chunk[discard_count:]
        discard_count = max(0, discard_count - len(chunk))
        while record_count > 0:
            run_count, run_bytes, next_record_bytes = _scan_records(np.frombuffer(buffer, np.uint8))
            if run_count:
                run = bytes(memoryview(buffer)[:run_bytes])
            elif next_record_bytes > MAX_RECORD_BYTES and len(buffer) >= TRUNCATED_RECORD_BYTES:
                run_count, run_bytes = 1, next_record_bytes
                discard_count = max(0, run_bytes - len(buffer))
                run = bytes(buffer[:TRUNCATED_RECORD_BYTES])
            else:
                break
            del buffer[:run_bytes]  # before yielding, so that a large record is not held twice
            record_count -= run_count
            yield run_count, run
        else:
            return
    raise EOFError(f"{record_count} records are missing")


@jit_kernel
def _scan_records(data: np.ndarray) -> tuple[int, int, int]:
    """Return the count and total size of the whole records that start `data`, and the next one's size."""
    record_count = position = 0
    while True:
        length, body_start = read_varint(data, position, len(data))
        size = body_start - position + length
        if not 0 < length <= MAX_RECORD_BYTES or size > MAX_RECORD_BYTES or position + size > len(data):
            return record_count, position, size
        record_count += 1
        position += size


@jit_kernel
def _parse_records(data: np.ndarray, infos: np.ndarray, table: np.ndarray) -> int:
    """Fill the zeroed `table` and return its row count, or `-1 - index` if that segment is malformed."""
    row_count = segment_end = 0
    for index in range(len(infos)):
        info = infos[index]
        position, segment_end = segment_end, segment_end + info.byte_count
        for _ in range(info.record_count):
            length, body_start = read_varint(data, position, segment_end)
            is_truncated = (
                body_start + length > segment_end and body_start - position + length > MAX_RECORD_BYTES
            )
            end = segment_end if is_truncated else body_start + length
            if not 0 < length < 1 << 31 or end > segment_end:
                return -1 - index
            row = table[row_count]
            timestamp_delta, position = read_varint(data, body_start + 1, end)  # after the unused attributes
            offset_delta, position = read_varint(data, position, end)
            row.partition, row.offset = info.partition, info.base_offset + offset_delta
            row.timestamp = info.base_timestamp + timestamp_delta * info.has_timestamp_deltas
            row.key_length, row.key_start = read_varint(data, position, end)
            row.value_length, row.value_start = read_varint(data, row.key_start + max(row.key_length, 0), end)
            row.headers_start = row.value_start + max(row.value_length, 0)
            if is_truncated:
                field_bytes = max(row.key_length, 0) + max(row.value_length, 0)
                row.original_size = field_bytes if field_bytes > MAX_BYTES else length
                row.key_length = min(row.key_length, end - row.key_start)
                row.value_length = min(row.value_length, max(end - row.value_start, 0))
                row.headers_start = row.headers_length = 0
            elif _skip_headers(data, row.headers_start, end) == end:
                row.original_size, row.headers_length = 0, end - row.headers_start
            else:
                return -1 - index
            row_count += row.offset >= info.min_offset
            position = end
    return row_count


@jit_phase
def _skip_headers(data: np.ndarray, position: int, end: int) -> int:
    """Return the position after a record's headers, which is past `end` if they do not fit."""
    header_count, position = read_varint(data, position, end)
    for _ in range(header_count):
        _, _, value_start, value_length = read_header(data, position, end)
        if not -1 <= value_length <= end - value_start or value_start > end:
            return end + 1
        position = value_start + max(value_length, 0)
    return position
