"""Kafka records in columnar form: one byte buffer and a table of spans, with no object per record."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from aiokafka.record.util import encode_varint

from classifier.jit import jit_kernel
from streams.kafka.headers import Header
from streams.runtime.wire import is_listed, read_header, read_varint

ROW = np.dtype(
    [
        (name, np.int64)
        for name in (
            "partition",
            "offset",
            "timestamp",
            "key_start",
            "key_length",  # -1 for a null key
            "value_start",
            "value_length",  # -1 for a null value
            "headers_start",  # the header count and the headers, in wire format
            "headers_length",  # 0 if the record was truncated
            "original_size",  # bytes of the key and value before truncation, or 0 if the record is whole
        )
    ]
)
_HEADER_SPAN = np.dtype(
    [(name, np.int64) for name in ("row", "name_start", "name_length", "value_start", "value_length")]
)
MAX_SELECTED_HEADERS = 100
"""Per record. Further headers with the requested names are ignored."""
INVALID_INTEGER = -(1 << 63)
_MAX_INT64_DIGITS = 19


@dataclass(frozen=True, slots=True)
class Records:
    """Each row of `table` (dtype `ROW`) locates one record in `data`.

    The rows of a partition are in offset order.
    """

    data: bytes
    table: np.ndarray

    @classmethod
    def from_columns(
        cls,
        keys: Sequence[bytes | None],
        values: Sequence[bytes | None],
        header_data: bytes | memoryview,
        header_lengths: Sequence[int] | np.ndarray,
    ) -> Self:
        """Build records whose headers are consecutive blocks of `header_data`, as from `encode_headers`."""
        fields = [*keys, *values]
        lengths = np.empty((3, len(keys)), np.int64)
        lengths[:2].flat = [-1 if field is None else len(field) for field in fields]
        lengths[2] = header_lengths
        sizes = np.maximum(lengths, 0)
        table = np.zeros(len(keys), ROW)
        table["key_length"], table["value_length"], table["headers_length"] = lengths
        starts = sizes.cumsum().reshape(sizes.shape) - sizes
        table["key_start"], table["value_start"], table["headers_start"] = starts
        return cls(b"".join([*filter(None, fields), header_data]), table)

    @classmethod
    def from_items(cls, items: Sequence[tuple[bytes | None, bytes | None, Sequence[Header]]]) -> Self:
        """Build records from `(key, value, headers)` tuples, with offsets from 0 in partition 0."""
        blocks = [encode_headers(headers) for _, _, headers in items]
        keys, values = [item[0] for item in items], [item[1] for item in items]
        records = cls.from_columns(keys, values, b"".join(blocks), list(map(len, blocks)))
        records.table["offset"] = np.arange(len(items))
        return records

    @classmethod
    def from_consumer_records(cls, consumer_records: Sequence[Any]) -> Self:
        """Convert the records that `streams.kafka.read` returns."""
        records = cls.from_items([(record.key, record.value, record.headers) for record in consumer_records])
        for column in ("partition", "offset", "timestamp"):
            records.table[column] = [getattr(record, column) for record in consumer_records]
        return records

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, rows: slice | Sequence[int] | np.ndarray) -> Records:
        """Select rows. The result shares `data`."""
        return Records(self.data, self.table[rows])

    def get_array(self) -> np.ndarray:
        """Return `data` as a read-only array for kernels."""
        return np.frombuffer(self.data, np.uint8)

    def get_keys(self) -> list[bytes | None]:
        return self._slice_data(self.table["key_start"], self.table["key_length"])

    def get_values(self) -> list[bytes | None]:
        return self._slice_data(self.table["value_start"], self.table["value_length"])

    def get_integer_headers(self, name: str) -> np.ndarray:
        """Parse each record's last header called `name` as decimal text, or give `INVALID_INTEGER`."""
        numbers = np.full(len(self), INVALID_INTEGER)
        _parse_integers(self.get_array(), self._find_headers([name]), numbers)
        return numbers

    def select_headers(self, names: Iterable[str]) -> list[tuple[int, Header]]:
        """Return `(row, header)` for each header with one of `names`. No other name is decoded."""
        spans = self._find_headers(names)
        if not len(spans):
            return []
        header_names = self._slice_data(spans["name_start"], spans["name_length"])
        header_values = self._slice_data(spans["value_start"], spans["value_length"])
        headers = zip([(name or b"").decode() for name in header_names], header_values, strict=True)
        return list(zip(spans["row"].tolist(), headers, strict=True))

    def split_by_size(self, max_records: int, max_bytes: int) -> list[Records]:
        """Split into consecutive parts. A part ends with the record whose value reaches `max_bytes`."""
        if len(self) <= max_records and len(self.data) <= max_bytes:
            return [self] if len(self) else []
        cumulative_bytes = np.maximum(self.table["value_length"], 0).cumsum()
        parts, start = [], 0
        while start < len(self):
            byte_limit = max_bytes + (cumulative_bytes[start - 1] if start else 0)
            end = min(start + max_records, int(cumulative_bytes.searchsorted(byte_limit)) + 1)
            parts.append(self[start:end])
            start = end
        return parts

    def _find_headers(self, names: Iterable[str]) -> np.ndarray:
        data, packed_names, capacity = self.get_array(), pack_names(names), len(self)
        while True:
            spans = np.empty(capacity, _HEADER_SPAN)
            span_count = _find_header_spans(data, self.table, packed_names, spans)
            if span_count <= capacity:
                return spans[:span_count]
            capacity = span_count

    def _slice_data(self, starts: np.ndarray, lengths: np.ndarray) -> list[bytes | None]:
        data = self.data
        return [
            None if length < 0 else data[start : start + length]
            for start, length in zip(starts.tolist(), lengths.tolist(), strict=True)
        ]


def pack_names(names: Iterable[str]) -> np.ndarray:
    """Pack header names of up to 255 bytes for kernels: each is a length byte followed by its UTF-8."""
    return np.frombuffer(b"".join([bytes([len(name)]) + name for name in map(str.encode, names)]), np.uint8)


def encode_headers(headers: Sequence[Header]) -> bytes:
    """Return the wire format of a record's header count and headers."""
    block = bytearray()
    encode_varint(len(headers), block.append)
    for name, value in headers:
        for field in (name.encode(), value):
            encode_varint(-1 if field is None else len(field), block.append)
            block += field or b""
    return bytes(block)


@jit_kernel
def _find_header_spans(data: np.ndarray, table: np.ndarray, names: np.ndarray, spans: np.ndarray) -> int:
    """Fill `spans` with the headers that have one of `names`. The returned count may exceed `len(spans)`."""
    span_count = 0
    for row_index in range(len(table)):
        row = table[row_index]
        end, max_span_count = row.headers_start + row.headers_length, span_count + MAX_SELECTED_HEADERS
        header_count, position = read_varint(data, row.headers_start, end)
        for _ in range(header_count):
            name_start, name_length, value_start, value_length = read_header(data, position, end)
            position = value_start + max(value_length, 0)
            if span_count < max_span_count and is_listed(data, name_start, name_length, names):
                if span_count < len(spans):
                    span = spans[span_count]
                    span.row, span.name_start, span.name_length = row_index, name_start, name_length
                    span.value_start, span.value_length = value_start, value_length
                span_count += 1
    return span_count


@jit_kernel
def _parse_integers(data: np.ndarray, spans: np.ndarray, numbers: np.ndarray) -> None:
    """Set `numbers[span.row]` to each span's value, or to `INVALID_INTEGER` if that is not an int64."""
    for span_index in range(len(spans)):
        span = spans[span_index]
        is_negative = span.value_length > 0 and data[span.value_start] == 45  # "-"
        magnitude, is_valid = 0, 0 < span.value_length - is_negative <= _MAX_INT64_DIGITS
        for position in range(span.value_start + is_negative, span.value_start + span.value_length):
            digit = np.int64(data[position]) - 48  # "0"
            magnitude = 10 * magnitude + digit  # type: ignore[assignment]
            is_valid &= 0 <= digit <= 9 and magnitude >= 0  # 19 digits overflow only into the sign bit
        numbers[span.row] = (-magnitude if is_negative else magnitude) if is_valid else INVALID_INTEGER
