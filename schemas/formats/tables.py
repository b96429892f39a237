"""Records from a table with recognisable column names."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import chain, compress, islice

from schemas.errors import InvalidFileError, InvalidPaperError
from schemas.formats.rows import NumberedRow, detect_delimiter, iter_tables
from schemas.formats.source import InputFile, RawRecords
from schemas.limits import MAX_BYTES, create_size_error
from schemas.normalisation.dates import detect_date_order, join_date_fields
from schemas.normalisation.layouts import BY_NAME, detect_table_layout
from schemas.normalisation.plan import FieldPlan, build_plan, fold_field_name, get_source_names
from schemas.normalisation.values import normalise_unicode

_DATE_LOOKAHEAD_ROWS = 2000  # rows searched for a date that shows whether the day or the month comes first
_ORIENTATION_LOOKAHEAD_ROWS = 40
# Year and month columns. Web of Science's "Publication Date" is MAR 24, which alone would mean March 2024.
_SPLIT_DATE_COLUMNS = (("py", "pd"), ("publication_year", "publication_date"), ("year", "month"))
_MISSING_VALUES = {"NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None", "\\N"}
_TOTAL_LABEL = re.compile(
    r"(?i)(?:(?:grand |sub-?)?totals?|sum|summe|gesamt(?:summe|ergebnis)?|totale|totaal|average"
    r"|итого|合计|总计)"
    r"(?: (?:papers|records|rows|citations))?[\W\d]*(?:papers|records|rows)?\)?"
)
_MARKUP_CELL = re.compile(r"(?:```|~~~)\w*|[-–—=_:]+")  # a Markdown fence, a rule or a placeholder
_NUMERIC_CELL = re.compile(r"[\W\d]*")


def is_table_of_papers(source: InputFile) -> bool:
    """Whether the text has a header above rows of similar width, unlike prose that lists field names."""
    rows = detect_delimiter(source, partial(_score_header, source))[1]
    return _has_fields_in_rows(source, rows) or any(
        _score_header(source, cells) > 1
        and all(len(cell) < 100 and cell.count(" ") < 8 for cell in cells)
        and any(len(row) >= len(cells) - 1 for row in rows[index + 1 : index + 6] or [cells])
        for index, cells in enumerate(rows)
    )


def read_table_records(source: InputFile) -> RawRecords:
    """Read every sheet that has a title or abstract column."""
    source.unit = "row"
    has_table = False
    for (number, header), rows in iter_tables(source, partial(_score_header, source)):
        if isinstance(header, list) and _score_header(source, header):
            has_table = True
            first_rows = [(number, header), *islice(rows, _ORIENTATION_LOOKAHEAD_ROWS)]
            if _has_fields_in_rows(source, [cells for _, cells in first_rows if isinstance(cells, list)]):
                yield from _read_field_rows(source, chain(first_rows, rows))
            else:
                yield from _read_record_rows(source, header, chain(first_rows[1:], rows))
        elif not has_table:
            first_row = ", ".join(cell[:30] for cell in header[:12]) if isinstance(header, list) else header
            raise InvalidFileError(
                f"no row of this table names a title or abstract column (the first holds: {first_row}). "
                "Add a header, or name the columns, as in --field title=COLUMN"
            )


def _normalise_column_name(cell: str) -> str:
    return re.sub(r"[^\w.\[\]]+", "_", normalise_unicode("NFKC", cell).lower()).strip("_")


def _normalise_header(header: list[str]) -> list[str]:
    """Return unique snake_case column names. A duplicate gains a suffix that `fold_field_name` removes."""
    counts: dict[str, int] = {}
    names = []
    for number, cell in enumerate(header, 1):
        name = _normalise_column_name(cell) or ("row" if number == 1 else f"column_{number}")
        counts[name] = counts.get(name, 0) + 1
        names.append(name if counts[name] == 1 else f"{name}[{counts[name]}]")
    return names


def _build_table_plan(source: InputFile, layout_name: str, names: list[str]) -> FieldPlan:
    return build_plan(names, BY_NAME[layout_name], source.options.parse_field_sources())


def _score_header(source: InputFile, cells: list[str]) -> int:
    """Return the number of fields that `cells` name, or 0 if they name neither title nor abstract."""
    names = [cell.lower() for cell in cells[:500] if 0 < len(cell) < 100]
    folded_names = set(map(fold_field_name, names))
    layout_name = detect_table_layout(folded_names)
    if not source.options.field and folded_names.isdisjoint(
        get_source_names(BY_NAME[layout_name], "title", "abstract")
    ):
        return 0
    fields = {step.field for step in _build_table_plan(source, layout_name, names).steps}
    return 0 if fields.isdisjoint(("title", "abstract")) else len(fields - {"local_id"})


def _has_fields_in_rows(source: InputFile, rows: list[list[str]]) -> bool:
    """Whether the first column names the fields, as in Embase's "fields by row" export."""
    labelled_rows = [cells for cells in rows if any(cells[1:])]
    column_score = _score_header(source, [cells[0] for cells in labelled_rows])
    return column_score > 1 and all(_score_header(source, cells) <= 1 for cells in labelled_rows)


def _read_field_rows(source: InputFile, rows: Iterator[NumberedRow]) -> RawRecords:
    """Read rows of a field name and its values. A record starts at each repeat of the first field name."""
    source.layout = "table"
    record: dict[str, str] = {}
    start_number = record_size = 0
    for number, cells in rows:
        if isinstance(cells, InvalidPaperError):
            yield number, cells
            continue
        if _is_decoration(cells):
            continue
        name, values = _normalise_column_name(cells[0]), list(filter(None, cells[1:]))
        if record and name == next(iter(record)):
            yield start_number, record if record_size <= MAX_BYTES else create_size_error()
            record, record_size = {}, 0
        if not record:
            start_number = number
            if len(values) > 1:
                raise InvalidFileError(
                    "this table has a column for each paper; transpose it to a row for each paper",
                    location=f"row {number}",
                )
        record_size += sum(map(len, cells))
        if record_size <= MAX_BYTES or not record:
            record[name] = "; ".join([record[name], *values] if name in record else values)
    if record:
        yield start_number, record if record_size <= MAX_BYTES else create_size_error()


def _read_record_rows(source: InputFile, header: list[str], rows: Iterator[NumberedRow]) -> RawRecords:
    names = _normalise_header(header)
    folded_names = set(map(fold_field_name, names))
    source.layout = detect_table_layout(folded_names)
    for field, columns in source.options.parse_field_sources().items():
        if folded_names.isdisjoint(map(fold_field_name, columns)):
            raise InvalidFileError(
                f"--field {field}={columns[0]} names no column; the columns are {', '.join(names)}"
            )
    if not source.date_order:
        steps = _build_table_plan(source, source.layout, names).steps
        date_indexes = [names.index(step.key) for step in steps if step.field in ("published", "counted_on")]
        first_rows = list(islice(rows, _DATE_LOOKAHEAD_ROWS if date_indexes else 0))
        source.date_order = detect_date_order(
            cells[index]
            for _, cells in first_rows
            for index in date_indexes
            if isinstance(cells, list) and index < len(cells)
        )
        rows = chain(first_rows, rows)

    date_columns = next((pair for pair in _SPLIT_DATE_COLUMNS if set(pair) <= set(names)), None)
    funding_indexes = [index for index, name in enumerate(names) if name.startswith("funding")]
    for number, cells in rows:
        if isinstance(cells, InvalidPaperError):
            yield number, cells
            continue
        if cells == header or _is_decoration(cells):  # concatenated files repeat the header
            continue
        if funding_indexes and ("eid" in names or "funding_text_1" in names):
            cells = _align_scopus_row(cells, names, funding_indexes)
        if any(cells[len(names) :]):
            detail = (
                f"the row has {len(cells)} cells under {len(names)} columns; check its delimiters and quotes"
            )
            yield number, InvalidPaperError("undecodable", detail)
            continue
        if not _MISSING_VALUES.isdisjoint(cells):
            cells = ["" if cell in _MISSING_VALUES else cell for cell in cells]
        record = dict(compress(zip(names, cells, strict=False), cells))
        yield number, join_date_fields(record, *date_columns) if date_columns else record


def _is_decoration(cells: list[str]) -> bool:
    """Whether a row is a total (a label, then only numbers) or a Markdown fence or rule."""
    values = filter(None, cells)
    label = next(values, "")
    if len(label) > 40:
        return False
    return bool(_TOTAL_LABEL.fullmatch(label) or _MARKUP_CELL.fullmatch(label)) and all(
        map(_NUMERIC_CELL.fullmatch, values)
    )


def _align_scopus_row(cells: list[str], names: list[str], funding_indexes: list[int]) -> list[str]:
    """Scopus writes a varying number of "Funding Text" cells per row, regardless of the header.

    The shift is measured at the EID column or, without one, at the end of the row.
    """
    last_funding = funding_indexes[-1]
    shift = len(cells) - len(names)
    if "eid" in names:
        eid_index = next((i for i in reversed(range(len(cells))) if cells[i][:7].lower() == "2-s2.0-"), None)
        shift = eid_index - names.index("eid") if eid_index and names.index("eid") > last_funding else 0
    end = last_funding + shift + 1
    if shift > 0:
        return [*cells[:last_funding], "\n\n".join(filter(None, cells[last_funding:end])), *cells[end:]]
    if -len(funding_indexes) <= shift < 0:
        return [*cells[:end], *[""] * -shift, *cells[end:]]
    return cells
