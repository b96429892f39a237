"""Rows of CSV and TSV files and workbooks, with detection of the delimiter and the header row."""

import csv
import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

from schemas.errors import InvalidFileError, InvalidPaperError, PaperwireError
from schemas.formats import workbooks
from schemas.formats.source import InputFile, open_input
from schemas.limits import MAX_BYTES
from schemas.normalisation.options import ReadOptions

NumberedRow = tuple[int, list[str] | InvalidPaperError]
HeaderScorer = Callable[[list[str]], int]
"""Scores a row as a candidate header. 0 means that it cannot be the header."""

_DELIMITERS = ",;\t|"
_DELIMITER_DECLARATION = re.compile(r'"?sep=(.)"?\n', re.IGNORECASE)  # Excel's optional first line
_MAX_PREAMBLE_ROWS = 50

csv.field_size_limit(MAX_BYTES)


def read_table(
    path: str | Path, is_header: Callable[[list[str]], bool] | None = None
) -> Iterator[tuple[int, list[str]]]:
    """Yield the number and cells of each non-empty row, starting at the header if `is_header` finds one."""
    score_header: HeaderScorer = (lambda cells: int(is_header(cells))) if is_header else lambda cells: 0
    try:
        with open_input(Path(path), ReadOptions()) as (source, _):
            tables = (chain([header], rows) for header, rows in iter_tables(source, score_header))
            for number, cells in next(tables, ()):
                if isinstance(cells, InvalidPaperError):
                    raise PaperwireError(f"{path}, row {number}: {cells}.")
                if re.search("[\ud800-\udfff]", "".join(cells)):
                    raise PaperwireError(
                        f"{path}, row {number}: the text is not valid {source.encoding}. Save it as UTF-8."
                    )
                yield number, cells
    except InvalidFileError as error:
        raise PaperwireError(f"{path}: {error}.") from None


def iter_tables(
    source: InputFile, score_header: HeaderScorer
) -> Iterator[tuple[NumberedRow, Iterator[NumberedRow]]]:
    """Yield each sheet's header and the rows below it. Sheets without one come last, from row 1."""
    sheets: Iterator[Iterator[NumberedRow]]
    if source.head.startswith(workbooks.MAGIC):
        sheets = workbooks.iter_sheets(source)
    else:
        sheets = iter([_parse_rows(source.iter_lines(), detect_delimiter(source, score_header)[0])])
    headerless_tables = []
    for rows in sheets:
        first_rows = list(islice(rows, _MAX_PREAMBLE_ROWS))
        scores = [score_header(cells) if isinstance(cells, list) else 0 for _, cells in first_rows]
        if any(scores):
            header_index = scores.index(max(scores))
            yield first_rows[header_index], chain(first_rows[header_index + 1 :], rows)
        elif first_rows:
            headerless_tables.append((first_rows[0], chain(first_rows[1:], rows)))
    yield from headerless_tables


def detect_delimiter(source: InputFile, score_header: HeaderScorer) -> tuple[str, list[list[str]]]:
    """Return the delimiter that gives the best header, or else the most equally wide rows, and those rows."""
    lines = source.head_text.splitlines(keepends=True)[: 4 * _MAX_PREAMBLE_ROWS]
    declaration = _DELIMITER_DECLARATION.match(source.head_text)
    scores, rows_by_delimiter = {}, {}
    for delimiter in declaration[1] if declaration and declaration[1] not in '" ' else _DELIMITERS:
        parsed_rows = islice(_parse_rows(lines, delimiter), _MAX_PREAMBLE_ROWS)
        rows = rows_by_delimiter[delimiter] = [cells for _, cells in parsed_rows if isinstance(cells, list)]
        width_counts = Counter(len(cells) for cells in rows if len(cells) > 1)
        scores[delimiter] = max(map(score_header, rows), default=0), max(width_counts.values(), default=0)
    best_delimiter = max(scores, key=scores.__getitem__)
    return best_delimiter, rows_by_delimiter[best_delimiter]


def _parse_rows(lines: Iterable[str], delimiter: str) -> Iterator[NumberedRow]:
    """Parse CSV. A row with unbalanced quotes is parsed as one line, so that later rows are unaffected."""
    pending_lines: deque[str] = deque()
    row_lines: list[str] = []
    unread_lines = iter(lines)
    reparse_budget = 1000  # lines that may be parsed again; one more per line read keeps the time linear

    def iter_input_lines() -> Iterator[str]:
        nonlocal reparse_budget
        row_size = 0
        while line := pending_lines.popleft() if pending_lines else next(unread_lines, ""):
            row_size = row_size + len(line) if row_lines else len(line)
            reparse_budget += not pending_lines
            row_lines.append(line)
            if row_size > MAX_BYTES:
                return
            yield line

    number = 0
    while True:
        with suppress(csv.Error):
            for cells in csv.reader(
                iter_input_lines(), delimiter=delimiter, strict=True, skipinitialspace=True
            ):
                number += 1
                cells = list(map(str.strip, cells))
                if any(cells) and not (number == 1 and _DELIMITER_DECLARATION.fullmatch(row_lines[0])):
                    yield number, cells
                row_lines.clear()
        if not row_lines:
            return
        number += 1
        reparse_budget -= len(row_lines)
        if reparse_budget < 0:
            raise InvalidFileError(
                "too many rows have unbalanced quotation marks", "damaged_file", f"row {number}"
            )
        pending_lines.extendleft(reversed(row_lines[1:]))
        yield number, _parse_malformed_line(row_lines[0], delimiter)
        row_lines.clear()


def _parse_malformed_line(line: str, delimiter: str) -> list[str] | InvalidPaperError:
    if delimiter == "\t":  # tab-separated files, such as Web of Science's, often do not quote at all
        return [cell.strip() for cell in line.split(delimiter)]
    # A quoted cell ends at the first quote before a delimiter. IEEE Xplore does not double inner quotes.
    escaped = re.escape(delimiter)
    cell_pattern = re.compile(
        rf' *"((?:""|[^"]|"(?! *(?:{escaped}|$)))*+)" *(?:{escaped}|$)|(?! *")([^{escaped}]*){escaped}?'
    )
    cells, offset, line = [], 0, line.rstrip()
    while offset < len(line):
        if not (match := cell_pattern.match(line, offset)):
            return InvalidPaperError("undecodable", "a quotation mark is never closed")
        cells.append((match[2] if match[1] is None else match[1].replace('""', '"')).strip())
        offset = match.end()
    return cells
