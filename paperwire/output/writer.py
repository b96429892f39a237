"""Selection of the output format, and writing of events to a file, a pipe or a terminal."""

import errno
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from schemas.errors import OptionError
from schemas.files import COMPRESSION_SUFFIXES, create_write_error, replace_atomically

if TYPE_CHECKING:
    from paperwire.output.formats import EventFormatter, Result


RECORD_FORMAT_BY_SUFFIX = {
    "bib": "bibtex",
    "bibtex": "bibtex",
    "ris": "ris",
    "mrc": "marc",
    "marc": "marc",
    "xml": "xml",
    "marcxml": "xml",
}
RECORD_FORMATS = frozenset(RECORD_FORMAT_BY_SUFFIX.values())
"""The formats in which `classify` writes its input back with subjects added, instead of events."""

_EVENT_FORMATS = ("jsonl", "json", "csv", "tsv", "parquet")
_UNSUPPORTED_SUFFIXES = ("xlsx", "xls", "ods", "html", "nbib", "enw", "mrk", "zip", "pdf", "docx")


def get_output_format(output: Path | None, is_long: bool = False, allows_records: bool = False) -> str:
    """Return the format for `-o output`: jsonl, json, csv, tsv, parquet, table or one of `RECORD_FORMATS`."""
    if output is None and not is_long and sys.stdout.isatty():
        return "table"
    name = Path(output.name.lower() if output else "")
    is_compressed = name.suffix in COMPRESSION_SUFFIXES
    suffix = (Path(name.stem) if is_compressed else name).suffix[1:]
    if suffix in _UNSUPPORTED_SUFFIXES or (suffix in RECORD_FORMAT_BY_SUFFIX and not allows_records):
        raise OptionError(
            f"-o writes .jsonl, .json, .csv, .tsv or .parquet, not .{suffix}. Spreadsheets open .csv, "
            "and classify adds subjects to a .bib, .ris, .mrc or MARCXML file."
        )
    if suffix == "parquet" and is_compressed:
        raise OptionError(f"Parquet is compressed internally. Remove {name.suffix} from -o {output}.")
    default_format = "csv" if is_long else "jsonl"
    output_format = (
        suffix if suffix in _EVENT_FORMATS else RECORD_FORMAT_BY_SUFFIX.get(suffix, default_format)
    )
    if is_long and output_format not in ("csv", "tsv"):
        raise OptionError("--long applies to CSV, so it needs -o with a name that ends in .csv or .tsv.")
    return output_format


def create_formatter(output_format: str, is_long: bool = False) -> EventFormatter:
    from paperwire.output import formats

    if output_format == "table":
        from paperwire.output.table import TableFormatter

        return TableFormatter()
    if output_format == "parquet":
        from paperwire.output.parquet import ArrowFormatter

        return ArrowFormatter()
    if output_format in ("csv", "tsv"):
        return formats.CsvFormatter("," if output_format == "csv" else "\t", is_long)
    return formats.JsonArrayFormatter() if output_format == "json" else formats.JsonLinesFormatter()


class EventWriter:
    """Writes batches to `file`, and flushes after each so that a downstream reader does not wait."""

    def __init__(self, file: BinaryIO, formatter: EventFormatter) -> None:
        self._file, self._formatter = file, formatter
        self._has_written = False

    def write(self, results: Sequence[Result]) -> None:
        batch = self._formatter.encode(results)
        self.write_encoded(batch, self._formatter.header)

    def write_encoded(self, batch: bytes, header: bytes) -> None:
        """Write a `batch` that another formatter encoded. Its `header` precedes the first batch."""
        if batch:
            self._write_parts(self._formatter.separator if self._has_written else header, batch)
            self._has_written = True

    def finish(self) -> None:
        self._write_parts(b"" if self._has_written else self._formatter.header, self._formatter.footer)

    def _write_parts(self, *parts: bytes) -> None:
        try:
            for part in filter(None, parts):
                self._file.write(part)
            self._file.flush()
        except OSError as error:
            if self._file is not sys.stdout.buffer:
                raise
            # Otherwise the interpreter flushes standard output again at exit, and prints that failure.
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._file.fileno())
            if error.errno in (errno.EPIPE, errno.EINVAL):  # Windows reports a closed pipe as EINVAL
                sys.exit(0)
            raise create_write_error("standard output", error) from None


@contextmanager
def _open_output(output: Path | None) -> Iterator[BinaryIO]:
    """Yield standard output for None or `-`, or else a file that becomes `output` if the block succeeds."""
    if output is None or str(output) == "-":
        yield sys.stdout.buffer
        return
    with ExitStack() as stack:
        file: Any = stack.enter_context(replace_atomically(output))
        if output.suffix.lower() in COMPRESSION_SUFFIXES:
            from xopen import xopen

            file = stack.enter_context(xopen(file, "wb", threads=0, format=output.suffix.lower()[1:]))
        yield file


def open_event_writer(
    output: Path | None = None, is_long: bool = False
) -> AbstractContextManager[EventWriter]:
    """Open a writer of events in the format that the name of `output` implies."""
    return open_writer(output, get_output_format(output, is_long), is_long)


@contextmanager
def open_writer(output: Path | None, output_format: str, is_long: bool = False) -> Iterator[EventWriter]:
    """Yield a writer to `_open_output(output)`. If the reader of a pipe closes it, exit with status 0."""
    formatter = create_formatter(output_format, is_long)
    with ExitStack() as stack:
        file: Any = stack.enter_context(_open_output(output))
        if output_format == "parquet":
            from paperwire.output.parquet import ParquetSink

            file = stack.enter_context(closing(ParquetSink(file)))
        writer = EventWriter(file, formatter)
        yield writer
        writer.finish()
