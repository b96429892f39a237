"""Reading a file as chunks of segments, to write it back with subjects added."""

import codecs
from collections.abc import Iterator, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any, Protocol

import msgspec

from schemas.errors import InvalidFileError, InvalidPaperError, PaperwireError
from schemas.formats.chunks import CHUNK_BYTES, CHUNK_RECORDS, Chunk, ChunkReader, ReadResult
from schemas.formats.inputs import Inputs
from schemas.formats.registry import detect_format
from schemas.formats.segments import Segment, Subject
from schemas.formats.source import InputFile, get_display_name, open_input
from schemas.normalisation.options import ReadOptions
from schemas.paper import Rejected

# The formats that have a writer, by their names in `registry.READERS`, and the module of each.
WRITERS = {"bibtex": "bibtex", "marc": "marc", "ris": "tagged", "xml": "marcxml"}
_FORMAT_TITLES = {"bibtex": "BibTeX", "marc": "binary MARC", "ris": "RIS", "xml": "XML"}


class RecordWriter(Protocol):
    """The functions of each module in `WRITERS`."""

    def iter_segments(self, source: InputFile) -> Iterator[Segment[Any]]: ...

    def add_subjects(self, segment: Segment[Any], subjects: Sequence[Subject], encoding: str) -> Any: ...


class SegmentChunk(msgspec.Struct, gc=False):
    """Consecutive segments of one file. `unit` and `layout` come from its `InputFile`."""

    file: str
    unit: str
    layout: str
    encoding: str
    segments: list[Segment[Any]]

    def read_records(self, reader: ChunkReader) -> list[ReadResult | None]:
        """Return the result of each segment, or None for one that is not a record."""
        readable = [segment for segment in self.segments if isinstance(segment.record, dict)]
        positions, records = (
            [segment.position for segment in readable],
            [segment.record for segment in readable],
        )
        chunk = Chunk(self.file, self.unit, self.layout, reader.options.date_order, positions, records)
        results = iter(reader.read_records(chunk))
        return [
            self.create_rejection(segment, segment.record)
            if isinstance(segment.record, InvalidPaperError)
            else None
            if segment.record is None
            else next(results)
            for segment in self.segments
        ]

    def create_rejection(self, segment: Segment[Any], error: InvalidPaperError) -> Rejected:
        return Rejected(error.reason, error.detail, place=f"{self.file}, {self.unit} {segment.position}")

    def encode_contents(self, contents: list[Any]) -> bytes:
        """Return the concatenated `contents` of segments in the file's encoding."""
        if contents and isinstance(contents[0], str):
            return "".join(contents).encode(self.encoding, "surrogateescape")
        return b"".join(contents)


class SegmentedInput(Inputs):
    """One input file that must have the format `format_name`, a key of `WRITERS`."""

    def __init__(self, path: Path, options: ReadOptions, format_name: str) -> None:
        super().__init__(path, options)
        self._format_name = format_name

    def iter_segment_chunks(self) -> Iterator[SegmentChunk]:
        """Yield the whole file, or raise `PaperwireError`, since a partial copy would lose records."""
        path = self.files[0]
        name = get_display_name(path)
        try:
            with open_input(path, self.options) as (source, self._current_file):
                if (actual_format := detect_format(source)) != self._format_name:
                    raise InvalidFileError(
                        f"its format is {_FORMAT_TITLES.get(actual_format, actual_format)}, not "
                        f"{_FORMAT_TITLES[self._format_name]}. Subjects are added in the input's own format, "
                        "which must be BibTeX (.bib), RIS (.ris), MARCXML (.xml) or binary MARC (.mrc)"
                    )
                if self._format_name != "marc":
                    source.encoding = _get_lossless_encoding(source)
                yield from _group_segments(name, source, self._format_name)
        except InvalidFileError as error:
            raise PaperwireError(f"{name}: {error}. The output was not written.") from None


def load_record_writer(format_name: str) -> RecordWriter:
    return import_module(f"schemas.formats.{WRITERS[format_name]}")


def _get_lossless_encoding(source: InputFile) -> str:
    """Return a codec that keeps the byte order mark as a character, and the byte order as it is."""
    encoding = codecs.lookup(source.encoding).name.removesuffix("-sig")
    if encoding in ("utf-16", "utf-32"):
        return f"{encoding}-be" if source.head.startswith((b"\xfe\xff", b"\0")) else f"{encoding}-le"
    return encoding


def _group_segments(name: str, source: InputFile, format_name: str) -> Iterator[SegmentChunk]:
    encoding = "" if format_name == "marc" else source.encoding
    segments: list[Segment[Any]] = []
    length = 0
    for segment in load_record_writer(format_name).iter_segments(source):
        segments.append(segment)
        length += len(segment.content)
        if len(segments) == CHUNK_RECORDS or length > CHUNK_BYTES:
            yield SegmentChunk(name, source.unit, source.layout, encoding, segments)
            segments, length = [], 0
    yield SegmentChunk(name, source.unit, source.layout, encoding, segments)
