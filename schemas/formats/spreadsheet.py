"""CSV encoding for spreadsheet programs, with formula injection prevented."""

import codecs
import re
from collections.abc import Iterable
from typing import Any

BOM = codecs.BOM_UTF8
"""Excel reads a file as UTF-8 only if it starts with this."""

_MAX_CELL_LENGTH = 32_000  # Excel spills a cell of over 32,767 characters into the next row
_FORMULA_START = frozenset("=+-@＝＋－＠\t\r\n")
# Where the list separator is a semicolon, a spreadsheet starts a cell at each one, quoted or not.
_INNER_FORMULA = re.compile(r'([;\t\r\n][ "]{0,8})(?=[=+\-@])')


def encode_csv_rows(rows: Iterable[Iterable[Any]], separator: str = ",") -> bytes:
    """Encode `rows` as UTF-8, with None as an empty cell. The caller writes `BOM` before the first row."""
    return "".join([separator.join(map(_encode_cell, row)) + "\r\n" for row in rows]).encode()


def _encode_cell(value: Any) -> str:
    if type(value) is not str:
        return "" if value is None else str(value)
    text = value[:_MAX_CELL_LENGTH]
    if text[:1] in _FORMULA_START or text.lstrip()[:1] in _FORMULA_START:
        text = "'" + text
    if "=" in text or "+" in text or "@" in text or "-" in text:
        text = _INNER_FORMULA.sub(r"\1'", text)
    return '"' + text.replace('"', '""') + '"' if text else ""
