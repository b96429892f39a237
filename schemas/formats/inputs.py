"""Reading files and directories as a sequence of chunks, records or papers."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

from schemas.errors import InvalidFileError, InvalidPaperError, PaperwireError
from schemas.formats.chunks import (
    CHUNK_BYTES,
    CHUNK_RECORDS,
    Chunk,
    ChunkReader,
    ReadResult,
    create_rejection,
)
from schemas.formats.registry import choose_reader
from schemas.formats.source import STDIN, InputFile, RawRecords, get_display_name, list_files, open_input
from schemas.normalisation.options import ReadOptions
from schemas.paper import Paper, Rejected

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

_MAX_LISTED_REJECTIONS = 10


class Inputs:
    """Input files and directories, read in order."""

    def __init__(self, paths: Paths, options: ReadOptions | None = None) -> None:
        path_list = [paths] if isinstance(paths, str | os.PathLike) else paths
        self.files = list_files([Path(path) for path in path_list])
        self.options = options or ReadOptions()
        self._completed_bytes = 0
        self._current_file: BinaryIO | None = None

    @property
    def size(self) -> int | None:
        """The total size on disk in bytes, or None if an input is a pipe."""
        all_regular = all(path != STDIN and path.is_file() for path in self.files)
        return sum(path.stat().st_size for path in self.files) if all_regular else None

    @property
    def bytes_read(self) -> int:
        """Progress towards `size`."""
        with suppress(OSError, ValueError):
            return self._completed_bytes + (self._current_file.tell() if self._current_file else 0)
        return self._completed_bytes

    def iter_chunks(self) -> Iterator[Chunk]:
        """Yield raw records in chunks. A file that cannot be read gives a chunk with a `failure`."""
        for path in self.files:
            name = get_display_name(path)
            try:
                with open_input(path, self.options) as (source, self._current_file):
                    yield from _split_chunks(name, source, choose_reader(source)(source))
            except InvalidFileError as error:
                location = f"{name}, {error.location}" if error.location else name
                yield Chunk(name, failure=create_rejection(error.reason, str(error), location))
            self._current_file = None
            self._completed_bytes += path.stat().st_size if path.is_file() else 0

    def iter_batches(self) -> Iterator[list[ReadResult]]:
        """Yield the normalised records of each chunk."""
        return map(ChunkReader(self.options).read_records, self.iter_chunks())


def _split_chunks(file_name: str, source: InputFile, raw_records: RawRecords) -> Iterator[Chunk]:
    positions: list[int] = []
    records: list[Any] = []
    byte_limit = CHUNK_BYTES

    def flush_chunk(failure: Rejected | None = None) -> Chunk:
        nonlocal positions, records, byte_limit
        chunk = Chunk(file_name, source.unit, source.layout, source.date_order, positions, records, failure)
        positions, records, byte_limit = [], [], source.bytes_read + CHUNK_BYTES
        return chunk

    try:
        for position, record in raw_records:
            if type(record) is Chunk:  # the JSON Lines reader builds its own chunks
                record.file, record.date_order = file_name, source.date_order
                yield record
            elif isinstance(record, InvalidPaperError):
                location = f"{file_name}, {source.unit} {position}"
                yield flush_chunk(create_rejection(record.reason, record.detail, location))
            else:
                positions.append(position)
                records.append(record)
                if len(records) == CHUNK_RECORDS or source.bytes_read > byte_limit:
                    yield flush_chunk()
    except Exception:
        yield flush_chunk()  # the records before the error are valid
        raise
    yield flush_chunk()


def read_records(paths: Paths, options: ReadOptions | None = None) -> Iterator[ReadResult]:
    """Yield a `Paper`, `Withdrawal` or `Rejected` for every record in `paths`, in order."""
    return chain.from_iterable(Inputs(paths, options).iter_batches())


def read_papers(
    paths: Paths, options: ReadOptions | None = None, on_rejected: Callable[[Rejected], Any] | None = None
) -> Iterator[Paper]:
    """Yield the papers in `paths`.

    Invalid records are passed to `on_rejected`. Without it, they raise `PaperwireError` after the last paper.
    """
    return _select_papers(read_records(paths, options), on_rejected)


def _select_papers(
    records: Iterator[ReadResult], on_rejected: Callable[[Rejected], Any] | None
) -> Iterator[Paper]:
    messages, rejected_count = [], 0
    for record in records:
        if isinstance(record, Paper):
            yield record
        elif isinstance(record, Rejected) and on_rejected:
            on_rejected(record)
        elif isinstance(record, Rejected):
            rejected_count += 1
            if rejected_count <= _MAX_LISTED_REJECTIONS:
                messages.append(f"\n  {record.place}: {record.detail}")
    if rejected_count:
        raise PaperwireError(
            f"{rejected_count:,} could not be read (pass on_rejected to continue):{''.join(messages)}"
        )
