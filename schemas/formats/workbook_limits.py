"""Refusing a workbook that would exhaust memory, before it is loaded.

calamine allocates 32 bytes for every cell up to a sheet's last row and column, and copies a shared string
into every cell that refers to it. A failed allocation aborts the process, so both sizes are measured first.
"""

import io
import re
from array import array
from functools import lru_cache
from typing import IO, Any
from xml.parsers import expat
from zipfile import ZipFile

from schemas.errors import InvalidFileError

MAX_CELLS = 100_000_000
"""Maximum number of cells from A1 to a sheet's last non-empty row and column."""
MAX_SPARSE_CELLS = 4_000_000
"""The same, for a sheet in which fewer than one cell in `SPARSE_RATIO` is filled."""
SPARSE_RATIO = 50
MAX_EXPANSION_RATIO = 200
"""Maximum size of a workbook's XML, and of its cells' text, relative to the file's size."""
MIN_EXPANSION_LIMIT = 64 * 2**20
MAX_TEXT_LENGTH = 2**30
"""Maximum number of characters in all cells together."""

_WORKSHEET_ROOT = re.compile(rb"<(?:[\w.-]+:)?worksheet[\s>]")


def check_text_length(text_length: int, file_size: int) -> None:
    """Raise `InvalidFileError` if `text_length` characters are too many for a file of `file_size` bytes."""
    if text_length > MIN_EXPANSION_LIMIT and text_length > (
        limit := min(_get_expansion_limit(file_size), MAX_TEXT_LENGTH)
    ):
        raise InvalidFileError(
            f"the cells contain more than the limit of {limit:,} characters for a file of this size, "
            "as when one long text is repeated in many cells; save the sheet as CSV",
            "damaged_file",
        )


def _get_expansion_limit(file_size: int) -> int:
    return max(MIN_EXPANSION_LIMIT, MAX_EXPANSION_RATIO * file_size)


def check_archive(content: bytes) -> None:
    """Raise `InvalidFileError` if the xlsx or ods file in `content` exceeds a limit."""
    expansion_limit = _get_expansion_limit(len(content))
    with ZipFile(io.BytesIO(content)) as archive:
        names = archive.namelist()
        if "xl/workbook.bin" in names:
            raise InvalidFileError("this is a binary Excel workbook (xlsb); save it as xlsx or CSV")
        if sum(member.file_size for member in archive.infolist()) > expansion_limit:
            raise InvalidFileError(
                f"the archive decompresses to more than the limit of {expansion_limit >> 20:,} MiB "
                "for a file of its size; save the sheet as CSV",
                "damaged_file",
            )
        xlsx_scanner = _XlsxScanner(len(content))
        for name in sorted(names, key=lambda name: "sharedstrings" not in name.lower()):
            with archive.open(name) as part:
                if name == "content.xml":
                    _OdsScanner(len(content)).scan_part(part)
                elif re.search(r"(?i)(?:sharedstrings|worksheets/[^/]+)\.xml$", name) or _is_worksheet(part):
                    xlsx_scanner.scan_part(part)


def _is_worksheet(part: Any) -> bool:
    return _WORKSHEET_ROOT.search(part.peek(512)) is not None


class _SheetScanner:
    """Measures sheets with expat, which builds no tree. Subclasses handle the elements of one format."""

    def __init__(self, file_size: int) -> None:
        self._file_size = file_size
        self._text_length = 0
        self.cell_length = 0
        """Characters since the start of the current cell or shared string."""
        self._reset_sheet()

    def scan_part(self, part: IO[bytes]) -> None:
        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler = self.handle_start
        parser.EndElementHandler = self.handle_end
        parser.CharacterDataHandler = self.handle_text
        while block := part.read(2**16):
            parser.Parse(block)
        self.finish_sheet()

    def handle_start(self, tag: str, attributes: dict[str, str]) -> None:
        raise NotImplementedError

    def handle_end(self, tag: str) -> None:
        raise NotImplementedError

    def handle_text(self, text: str) -> None:
        self.cell_length += len(text)

    _last_row: int
    _last_column: int

    def add_cells(self, last_row: int, last_column: int, count: int, length: int) -> None:
        """Record `count` non-empty cells of `length` characters, which end at this row and column."""
        self._last_row = max(self._last_row, last_row)
        self._last_column = max(self._last_column, last_column)
        self._filled_count += 1
        self._text_length += count * length
        check_text_length(self._text_length, self._file_size)

    def finish_sheet(self) -> None:
        cell_count = self._last_row * self._last_column
        extent = f"a sheet reaches row {self._last_row:,} and column {self._last_column:,}"
        if cell_count > max(MAX_SPARSE_CELLS, SPARSE_RATIO * self._filled_count):
            raise InvalidFileError(
                f"{extent}, over the limit of {MAX_SPARSE_CELLS:,} cells for a nearly empty sheet. "
                "Clear the cells outside its table (Ctrl+End selects the last one)",
                "damaged_file",
            )
        if cell_count > MAX_CELLS:
            raise InvalidFileError(
                f"{extent}, over the limit of {MAX_CELLS:,} cells; save it as CSV", "damaged_file"
            )
        self._reset_sheet()

    def _reset_sheet(self) -> None:
        self.row = self.column = self._filled_count = 0
        self._last_row = self._last_column = 0


class _XlsxScanner(_SheetScanner):
    """Scan the shared strings first. `<dimension>` is ignored, since it includes empty formatted cells."""

    def __init__(self, file_size: int) -> None:
        super().__init__(file_size)
        self._shared_lengths = array("q")
        self._is_shared = False
        self._last_text = ""

    def handle_start(self, tag: str, attributes: dict[str, str]) -> None:
        name = _strip_prefix(tag)
        if name == "c":
            self.cell_length, self._last_text, self._is_shared = 0, "", attributes.get("t") == "s"
            if reference := attributes.get("r"):
                letters = reference.rstrip("0123456789")
                self.row, self.column = int(reference[len(letters) :]), _parse_column_letters(letters)
            else:
                self.column += 1
        elif name == "row":
            self.row, self.column = int(attributes.get("r", self.row + 1)), 0
        elif name == "si":
            self.cell_length = 0

    def handle_text(self, text: str) -> None:
        self.cell_length += len(text)
        if self._is_shared and self.cell_length < 1000:
            self._last_text += text

    def handle_end(self, tag: str) -> None:
        name = _strip_prefix(tag)
        if name == "c" and self.cell_length:
            length = self.cell_length
            if self._is_shared and (index := self._last_text.strip()):
                length = self._shared_lengths[int(index)]
            self._is_shared = False
            self.add_cells(self.row, self.column, 1, length)
        elif name == "si":
            self._shared_lengths.append(self.cell_length)


class _OdsScanner(_SheetScanner):
    """One element can stand for many repeated rows, cells or spaces."""

    _row_repeats = _column_repeats = 1
    _has_value = False

    def handle_start(self, tag: str, attributes: dict[str, str]) -> None:
        name = _strip_prefix(tag)
        if name in ("table-cell", "covered-table-cell"):
            self._column_repeats = int(attributes.get("table:number-columns-repeated", 1))
            self._has_value = any(key.startswith("office:") for key in attributes)
            self.column += self._column_repeats
            self.cell_length = len(attributes.get("office:string-value", ""))
        elif name == "table-row":
            self._row_repeats = int(attributes.get("table:number-rows-repeated", 1))
            self.row, self.column = self.row + self._row_repeats, 0
        elif name == "s":
            self.cell_length += max(0, int(attributes.get("text:c", 1)))

    def handle_end(self, tag: str) -> None:
        name = _strip_prefix(tag)
        if name in ("table-cell", "covered-table-cell") and self._has_value:
            self.add_cells(self.row, self.column, self._row_repeats * self._column_repeats, self.cell_length)
        elif name == "table":
            self.finish_sheet()


@lru_cache(256)
def _strip_prefix(tag: str) -> str:
    return tag.rpartition(":")[2]


@lru_cache(1024)
def _parse_column_letters(letters: str) -> int:
    """Convert A to 1, Z to 26 and AA to 27."""
    return sum((ord(letter) - 64) * 26**power for power, letter in enumerate(reversed(letters[:8].upper())))
