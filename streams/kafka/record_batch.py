"""A record batch parser for kafka-python's consumer that accepts whatever Kafka's Java client accepts.

The library's parser fails, on every retry, at a header name that is not UTF-8 and at a transaction marker
that compaction has emptied. The format is described at https://kafka.apache.org/documentation/#recordbatch
"""

from collections.abc import Iterator

import msgspec
from kafka.errors import CorruptRecordError
from kafka.record import memory_records
from kafka.record.default_records import DefaultRecordBatch
from kafka.record.util import calc_crc32c, decode_varint

from streams.kafka.headers import Header

_CODEC_NAMES = {1: "gzip", 2: "snappy", 3: "lz4", 4: "zstd"}
_ABORT_MARKER_TYPE = b"\x00\x00"


class BatchRecord(msgspec.Struct, gc=False):
    """The attributes that kafka-python's fetcher reads from a record."""

    size_in_bytes: int
    offset: int
    timestamp: int
    timestamp_type: int
    key: bytes | None
    value: bytes | None
    headers: list[Header]
    checksum: None = None

    def validate_crc(self) -> bool:
        """Only the batch has a checksum."""
        return True

    @property
    def abort(self) -> bool:
        """Whether this is an abort marker. A control record's key is a 16-bit version and a 16-bit type."""
        return (self.key or b"")[2:4] == _ABORT_MARKER_TYPE


class TolerantRecordBatch(DefaultRecordBatch):
    def __init__(self, buffer: memoryview) -> None:
        super().__init__(buffer[: self.HEADER_STRUCT.size])  # the base class copies its argument
        self._checked_data = buffer[self.ATTRIBUTES_OFFSET :]
        self._payload = buffer[self.HEADER_STRUCT.size :]

    def validate_crc(self) -> bool:
        return calc_crc32c(self._checked_data) == self.crc

    def __next__(self) -> BatchRecord | None:
        """Return the first record, or None. The fetcher calls this once, to inspect a control batch."""
        return next(iter(self), None)

    def __iter__(self) -> Iterator[BatchRecord]:
        payload = bytes(self._payload)
        if self.compression_type:
            from aiokafka import codec  # the workers' codecs; kafka-python's need three more packages

            payload = bytes(getattr(codec, f"{_CODEC_NAMES[self.compression_type]}_decode")(payload))
        try:
            yield from self._parse_records(payload)
        except (IndexError, ValueError) as error:
            raise CorruptRecordError(
                f"the batch at offset {self.base_offset} is malformed: {error}"
            ) from None

    def _parse_records(self, payload: bytes) -> Iterator[BatchRecord]:
        base_offset, first_timestamp, timestamp_type = (
            self.base_offset,
            self.first_timestamp,
            self.timestamp_type,
        )
        append_time = self.max_timestamp if timestamp_type == self.LOG_APPEND_TIME else None
        position = 0
        for _ in range(self.records_count):
            size, position = decode_varint(payload, position)
            timestamp_delta, position = decode_varint(payload, position + 1)  # skips the attributes byte
            offset_delta, position = decode_varint(payload, position)
            key, position = _read_bytes(payload, position)
            value, position = _read_bytes(payload, position)
            header_count, position = decode_varint(payload, position)
            headers = []
            for _ in range(header_count):
                name, position = _read_bytes(payload, position)
                header_value, position = _read_bytes(payload, position)
                headers.append(((name or b"").decode("utf-8", "replace"), header_value))
            timestamp = append_time or first_timestamp + timestamp_delta
            yield BatchRecord(
                size, base_offset + offset_delta, timestamp, timestamp_type, key, value, headers
            )


def _read_bytes(payload: bytes, position: int) -> tuple[bytes | None, int]:
    """Return the nullable, length-prefixed field at `position`, and the position after it."""
    length, position = decode_varint(payload, position)
    return (None, position) if length < 0 else (payload[position : position + length], position + length)


def install_tolerant_parser() -> None:
    memory_records.DefaultRecordBatch = TolerantRecordBatch
