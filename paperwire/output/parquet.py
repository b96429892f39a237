"""Parquet output: one row a paper, with every column of `COLUMNS`."""

from collections.abc import Sequence
from typing import BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from paperwire.output.columns import COLUMNS
from paperwire.output.formats import EventFormatter, Result
from schemas.event import Event

_ARROW_TYPES = {
    str: pa.string(),
    int: pa.int64(),
    float: pa.float64(),
    list[str]: pa.list_(pa.string()),
    list[float]: pa.list_(pa.float64()),
}
_SCHEMA = pa.schema({name: _ARROW_TYPES[column.value_type] for name, column in COLUMNS.items()})
_ROW_GROUP_BYTES = 2**24


class ArrowFormatter(EventFormatter):
    """Encodes each batch as an Arrow IPC message, the input of `ParquetSink`."""

    def encode(self, results: Sequence[Result]) -> bytes:
        events = [result for result in results if isinstance(result, Event)]
        if not events:
            return b""
        values = [list(map(column.read, events)) for column in COLUMNS.values()]
        return pa.record_batch(values, schema=_SCHEMA).serialize().to_pybytes()


class ParquetSink:
    """A file-like object that collects `ArrowFormatter`'s batches and writes them to `file` as row groups."""

    def __init__(self, file: BinaryIO) -> None:
        self._writer = pq.ParquetWriter(file, _SCHEMA, compression="zstd")
        self._batches: list[pa.RecordBatch] = []
        self._buffered_bytes = 0

    def write(self, message: bytes) -> None:
        self._batches.append(pa.ipc.read_record_batch(pa.py_buffer(message), _SCHEMA))
        self._buffered_bytes += len(message)

    def flush(self) -> None:
        """Write a row group if enough rows are buffered."""
        if self._buffered_bytes >= _ROW_GROUP_BYTES:
            self._write_row_group()

    def close(self) -> None:
        with self._writer:
            if self._batches:
                self._write_row_group()

    def _write_row_group(self) -> None:
        batches, self._batches, self._buffered_bytes = self._batches, [], 0
        self._writer.write_table(pa.Table.from_batches(batches))
