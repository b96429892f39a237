"""Opening an input file or standard input, and the contract that every reader implements.

A reader is a function `read_x(source: InputFile) -> RawRecords`. It sets `source.layout` and `source.unit`
if the defaults do not apply, reads the stream once, and raises `InvalidFileError` if it cannot continue.
"""

import io
import logging
import lzma
import select
import sys
from collections.abc import Iterator
from compression import zstd
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO, override

from schemas.errors import InvalidFileError, PaperwireError
from schemas.files import COMPRESSION_SUFFIXES
from schemas.limits import MAX_BYTES
from schemas.normalisation.options import ReadOptions

RawRecords = Iterator[tuple[int, Any]]
"""Each record's position (counted in `InputFile.unit`), with its raw fields or an `InvalidPaperError`.

A deleted record is `{"id": …, "withdrawn": True}`.
"""

STDIN = Path("-")
HEAD_BYTES = 2**20
"""Size of the prefix from which the character encoding is detected."""
HEAD_TEXT_BYTES = 2**17
"""Size of the prefix from which the format is detected."""

_PIPE_BYTES = 2**20
# The candidates for a format that, unlike XML and HTML, cannot declare its encoding. There is one legacy code
# page per alphabet: a few accented letters do not distinguish Windows-1252 from the other Latin ones.
_UNDECLARED_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-16-le", "utf-32", "utf-32-be", "utf-32-le"),
    *("cp1252", "cp1251", "cp1253", "cp1255", "cp1256", "cp874"),
    *("gb18030", "big5hkscs", "cp932", "cp949"),
)


class InputFile:
    """One decompressed input. Call one of `open_binary`, `open_text` and `iter_lines`, once, to read it.

    `pipe` is the file under `stream`, if reading it can block.
    """

    def __init__(self, path: Path, stream: Any, options: ReadOptions, pipe: BinaryIO | None = None) -> None:
        self.path = path
        self._pipe = pipe
        self.options = options
        name = Path(path.name.lower())
        self.suffix = Path(name.stem).suffix if name.suffix in COMPRESSION_SUFFIXES else name.suffix
        """The lower-case file extension, ignoring a compression suffix."""
        self.layout = ""
        """A key of `layouts.BY_NAME`, or empty to detect each record's layout from its field names."""
        self.unit = "line"
        """What record positions count: `line`, `row` or `record`."""
        self.date_order = options.date_order
        self.head = b""
        """The first `HEAD_BYTES` bytes or more, unless the input is shorter or is JSON Lines."""
        while len(self.head) < HEAD_BYTES and (block := stream.read1(HEAD_BYTES)):
            self.head += block
            if self.head.startswith(b"{") and b"}\n" in self.head:  # do not block on JSON Lines from a pipe
                break
        self._confidence = 1.0
        self._stream = _PrefixedStream(self.head, stream)

    @property
    def bytes_read(self) -> int:
        """The number of decompressed bytes that the reader has consumed."""
        return self._stream.bytes_read

    def is_readable_now(self) -> bool:
        """Whether more input, or its end, can be read without waiting for the writer of a pipe."""
        if self._pipe is None:
            return True
        return sys.platform != "win32" and bool(select.select([self._pipe], [], [], 0)[0])

    @cached_property
    def encoding(self) -> str:
        """The Python codec name: `--input-encoding`, or the encoding that chardet detects in `head`."""
        if self.options.input_encoding:
            return self.options.input_encoding
        import chardet

        result = chardet.detect(
            _replace_stray_bytes(self.head),
            max_bytes=HEAD_BYTES,
            compat_names=False,
            include_encodings=None if self.head.lstrip().startswith(b"<") else _UNDECLARED_ENCODINGS,
        )
        self._confidence = result["confidence"]
        return "utf-8" if result["encoding"] in ("ascii", None) else str(result["encoding"])

    @cached_property
    def head_text(self) -> str:
        """The first `HEAD_TEXT_BYTES` bytes as text with LF line endings, for format detection."""
        text = self.head[:HEAD_TEXT_BYTES].decode(self.encoding, "replace")
        return text.replace("\r\n", "\n").replace("\r", "\n").lstrip("\ufeff")

    def open_binary(self) -> BinaryIO:
        return io.BufferedReader(self._stream, 2**16)

    def open_text(self, newline: str | None = None) -> io.TextIOWrapper:
        """Decode the stream. An undecodable byte becomes a surrogate, so that only its record is rejected."""
        if not self.encoding.startswith("utf") and self._confidence < 0.9:
            logging.getLogger("paperwire").warning(
                "%r is not Unicode and is read as %s. If letters look wrong, set --input-encoding.",
                str(self.path),
                self.encoding,
            )
        return io.TextIOWrapper(self.open_binary(), self.encoding, "surrogateescape", newline)

    def iter_lines(self, verbatim: bool = False) -> Iterator[str]:
        """Yield lines that end in LF or, if `verbatim`, that keep their line endings and byte order marks."""
        text = self.open_text("" if verbatim else None)
        while line := text.readline(MAX_BYTES):
            if len(line) == MAX_BYTES:
                raise InvalidFileError(
                    f"a line is longer than the limit of {MAX_BYTES >> 20} MiB", "damaged_file"
                )
            yield line if verbatim else line.removeprefix("\ufeff")  # each concatenated file can have one


def _replace_stray_bytes(data: bytes) -> bytes:
    """Return `data` as valid UTF-8 if at least half of its non-ASCII characters are, and otherwise unchanged.

    chardet rules out UTF-8 at the first invalid byte, so one damaged record would garble all the others.
    """
    text = data.decode(errors="replace")
    non_ascii_count = len(text) - len(text.encode("ascii", "ignore"))
    return text.encode() if 2 * text.count("\ufffd") <= non_ascii_count else data


class _PrefixedStream(io.RawIOBase):
    """A raw stream that returns `prefix`, then the remainder of `stream`."""

    def __init__(self, prefix: bytes, stream: Any) -> None:
        self._prefix = io.BytesIO(prefix)
        self._stream = stream
        self.bytes_read = 0

    @override
    def readable(self) -> bool:
        return True

    @override
    def readinto(self, buffer: Any) -> int:
        size = self._prefix.readinto(buffer) or self._stream.readinto1(buffer)
        self.bytes_read += size
        return size


@contextmanager
def open_input(path: Path, options: ReadOptions) -> Iterator[tuple[InputFile, BinaryIO]]:
    """Yield the decompressed input and the underlying file. Raise `InvalidFileError` if reading fails."""
    from isal import isal_zlib

    decompression_errors: tuple[Any, ...] = (EOFError, isal_zlib.error, lzma.LZMAError, zstd.ZstdError)
    try:
        with ExitStack() as stack:
            file: Any = sys.stdin.buffer
            if path != STDIN:
                file = stack.enter_context(path.open("rb"))
                # Without a name, xopen goes by content. Browsers decompress downloads but keep their `.gz`.
                file.raw.name = ""
            stream, pipe = file, None if file.seekable() else file
            if pipe:
                _enlarge_pipe(pipe)
            if not file.peek(1).startswith(b"{"):  # importing xopen would add 18 ms to a run on JSON Lines
                from xopen import xopen

                if (stream := xopen(file, "rb", threads=0)) is not file:
                    stack.enter_context(stream)
            yield InputFile(path, stream, options, pipe), file
    except (OSError, UnicodeError, *decompression_errors) as error:
        cause = (
            "it is truncated" if isinstance(error, EOFError) else getattr(error, "strerror", None) or error
        )
        raise InvalidFileError(f"the file cannot be read to its end: {cause}", "damaged_file") from None


def _enlarge_pipe(pipe: BinaryIO) -> None:
    """Let the writer queue a whole chunk of records. Linux's default of 64 KiB holds about 40 papers."""
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):  # a terminal or socket, or the user's quota of pipe buffers is exhausted
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)


def get_display_name(path: Path) -> str:
    """Return the name of an input for messages, without the surrogates of an undecodable file name."""
    return "standard input" if path == STDIN else str(path).encode(errors="replace").decode()


def list_files(paths: list[Path]) -> list[Path]:
    """Expand directories (recursively, sorted, without hidden files) and glob patterns in `paths`."""
    files = []
    for path in paths:
        if path != STDIN and path.is_dir():
            children = [
                file
                for file in sorted(path.rglob("*"))
                if file.is_file() and not _is_hidden(file.relative_to(path))
            ]
            if not children:
                raise PaperwireError(f"The directory {path} contains no files.")
            files += _drop_subject_files(children)
        elif path == STDIN or path.exists():
            files.append(path)
        elif not path.is_absolute() and (matches := sorted(Path().glob(str(path).replace("**", "*")))):
            files += list_files(matches)  # Windows shells do not expand patterns such as *.bib
        else:
            raise PaperwireError(f"There is no file or directory {path}.")
    return files


def find_subject_file(text_file: Path) -> Path | None:
    """Return the `.tsv` or `.key` file that lists the subjects of a `.txt` file in an Annif corpus."""
    if text_file.suffix != ".txt":
        return None
    if (tsv_file := text_file.with_suffix(".tsv")).is_file():
        with suppress(OSError), tsv_file.open("rb") as file:
            if file.read(16).lstrip(b"\xef\xbb\xbf \r\n")[:1] in (b"<", b""):  # else it is a table of papers
                return tsv_file
    return key_file if (key_file := text_file.with_suffix(".key")).is_file() else None


def _drop_subject_files(files: list[Path]) -> list[Path]:
    indexed_files = [file for file in files if find_subject_file(file)]
    subject_files = {*map(find_subject_file, indexed_files), *(f.with_suffix(".key") for f in indexed_files)}
    return [file for file in files if file not in subject_files]


def _is_hidden(path: Path) -> bool:
    return any(
        part.startswith((".", "~$", "__MACOSX")) or part in ("Thumbs.db", "desktop.ini")
        for part in path.parts
    )
