"""Rows of a workbook: xlsx, xls or ods."""

import io
from collections.abc import Iterable, Iterator
from datetime import date
from typing import Any

from schemas.errors import InvalidFileError
from schemas.formats.source import InputFile

MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
"""Signatures of ZIP archives (xlsx, ods) and OLE compound files (xls)."""

SheetValues = Iterable[list[Any]]

_DOCUMENT_TYPES = {".docx": "a Word document", ".doc": "a Word document", ".odt": "an OpenDocument text"}


def iter_sheets(source: InputFile) -> Iterator[Iterator[tuple[int, list[str]]]]:
    """Yield, for each visible sheet, the number and cells of each non-empty row."""
    if source.suffix in _DOCUMENT_TYPES:
        raise InvalidFileError(f"this is {_DOCUMENT_TYPES[source.suffix]}; save it as text")
    content = source.open_binary().read()
    return map(
        _format_rows, _load_zip_sheets(content) if content.startswith(b"PK") else _load_xls_sheets(content)
    )


def _load_zip_sheets(content: bytes) -> Iterator[SheetValues]:
    import zlib
    from xml.parsers.expat import ExpatError
    from zipfile import BadZipFile

    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    from schemas.formats.workbook_limits import check_archive

    try:
        check_archive(content)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
    except (
        CalamineError,
        BadZipFile,
        ExpatError,
        zlib.error,
        LookupError,
        ValueError,
        RuntimeError,
    ) as error:
        raise InvalidFileError(
            f"this is a ZIP archive but not a readable workbook ({error}); extract or export it"
        ) from None
    for metadata in workbook.sheets_metadata:
        if metadata.visible == SheetVisibleEnum.Visible and metadata.typ == SheetTypeEnum.WorkSheet:
            try:
                sheet = workbook.get_sheet_by_name(metadata.name, load_merged_cells=False)
            except CalamineError as error:
                raise InvalidFileError(
                    f"the sheet {metadata.name} cannot be read: {error}", "damaged_file"
                ) from None
            yield sheet.iter_rows() if sheet.height else ()


def _load_xls_sheets(content: bytes) -> list[SheetValues]:
    """xlrd, unlike calamine, stores a shared string once, so the text can be measured after loading."""
    import xlrd

    from schemas.formats.workbook_limits import check_text_length

    def get_value(cell: Any) -> Any:
        if cell.ctype == xlrd.XL_CELL_DATE and 0 <= cell.value < 2_900_000:
            return xlrd.xldate_as_datetime(cell.value, workbook.datemode)
        if cell.ctype == xlrd.XL_CELL_BOOLEAN:
            return bool(cell.value)
        return "" if cell.ctype == xlrd.XL_CELL_ERROR else cell.value

    try:
        workbook = xlrd.open_workbook(
            file_contents=content, logfile=io.StringIO(), ragged_rows=True, ignore_workbook_corruption=True
        )
    except Exception as error:  # xlrd raises many exception types on malformed input
        raise InvalidFileError(
            f"this is an Office file, perhaps encrypted, but not a readable workbook ({error}); export it"
        ) from None
    sheets = [
        [list(map(get_value, row)) for row in sheet.get_rows()]
        for sheet in workbook.sheets()
        if not sheet.visibility
    ]
    text_length = sum(len(value) for sheet in sheets for row in sheet for value in row if type(value) is str)
    check_text_length(text_length, len(content))
    return [*sheets]


def _format_rows(sheet: SheetValues) -> Iterator[tuple[int, list[str]]]:
    for number, values in enumerate(sheet, 1):
        if values.count("") < len(values) and any(cells := list(map(_format_cell, values))):
            yield number, cells


def _format_cell(value: Any) -> str:
    if type(value) is str:
        return (value.replace("\r\n", "\n").replace("\r", "\n") if "\r" in value else value).strip()
    if isinstance(value, date):
        return value.isoformat().removesuffix("T00:00:00")
    return f"{value:.15g}" if type(value) is float else str(value)
