"""Parquet input: one record a row, with the field names of JSON or of a table."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

from schemas.errors import InvalidFileError, InvalidPaperError
from schemas.formats.source import STDIN, InputFile, RawRecords

MAGIC = b"PAR1"

_BATCH_ROWS = 64
_READ_BUFFER_BYTES = 2**20


def read_parquet(source: InputFile) -> RawRecords:
    try:
        import pyarrow
        import pyarrow.parquet
    except ModuleNotFoundError:
        raise InvalidFileError(
            'Parquet needs the parquet extra. In a checkout of paperwire, run: pip install ".[parquet]"'
        ) from None

    source.unit = "row"
    with _open_seekable(source) as file:
        try:
            table = pyarrow.parquet.ParquetFile(file, buffer_size=_READ_BUFFER_BYTES, pre_buffer=False)
            # Binary columns, such as PDFs, have no JSON form. pandas adds its index as a column.
            binary_types = (pyarrow.binary(), pyarrow.large_binary())
            names = [
                field.name
                for field in table.schema_arrow
                if field.type not in binary_types and not field.name.startswith("__index_level_")
            ]
            batches = table.iter_batches(_BATCH_ROWS, columns=names, use_threads=False)
            yield from enumerate((row for batch in batches for row in _convert_rows(batch)), 1)
        except pyarrow.ArrowException as error:
            raise InvalidFileError(
                f"the Parquet file is unreadable: {str(error)[:200]}", "damaged_file"
            ) from None


@contextmanager
def _open_seekable(source: InputFile) -> Iterator[BinaryIO]:
    """Parquet's metadata is at the end, so a pipe or a compressed file is copied to a temporary file."""
    if source.path != STDIN and source.path.is_file():
        with source.path.open("rb") as file:
            if file.read(len(MAGIC)) == MAGIC:
                yield file
                return
    with tempfile.TemporaryFile() as copy:
        shutil.copyfileobj(source.open_binary(), copy)
        yield copy


def _convert_rows(batch: Any) -> list[dict[str, Any] | InvalidPaperError]:
    try:
        return batch.to_pylist(maps_as_pydicts="lossy")
    except (ValueError, OverflowError) as error:  # invalid UTF-8, or a date outside Python's range
        if len(batch) == 1:
            return [InvalidPaperError("undecodable", f"the row has an invalid value: {str(error)[:200]}")]
        return [row for index in range(len(batch)) for row in _convert_rows(batch.slice(index, 1))]
