"""The column headings and multi-valued cells of vocabulary tables and review tables."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from schemas.errors import PaperwireError
from schemas.formats.rows import read_table
from schemas.normalisation.plan import fold_field_name

TableRow = dict[str, list[str]]
"""The values of a row by column name. `levels` has one entry for each level column, empty or not."""

# Where several headings name a single-valued column, the one listed first has priority.
_HEADINGS = {
    "label": "label, preflabel, preferred label, preferred term, term, descriptor, heading, subject heading, "
    "subject, topic, concept, name",
    "name": "display name",
    "uri": "uri, url, iri, id, identifier, code, notation",
    "synonyms": "synonyms, synonym, altlabel, altlabels, alternative labels, aliases, used for",
    "mined": "mined names",
    "parents": "parents, parent, parent id, parent uri, broader, broader term, broader terms, near",
    "emerging": "emerging",
    "keep": "keep",
}
_COLUMN_BY_HEADING = {
    fold_field_name(heading): column for column, text in _HEADINGS.items() for heading in text.split(",")
}
_PRIORITY_BY_HEADING = {heading: priority for priority, heading in enumerate(_COLUMN_BY_HEADING)}
_MULTI_VALUED = {"synonyms", "mined", "parents"}
_LEVEL_HEADING = re.compile(r"(?:level|tier|l|ebene|niveau|nivel)\d+")
_LANGUAGE_SUFFIX = re.compile(r"(.+?)[_@. (\[-]+([a-z]{2})(?:[-_][a-z]{2})?[)\]]?", re.IGNORECASE)
_ANNIF_URI = re.compile(r"<[^\s<>]+>")
_CELL_VALUE = re.compile(r"(?:\\[|;\\]|[^|;\n])+")
_FORMULA_GUARD = re.compile(r"(^|;[ \"]*)'(?=[=+\-@＝＋－＠])")
_BOOLEANS = dict.fromkeys(("yes", "y", "true", "1", "x", "keep"), True) | dict.fromkeys(
    ("no", "n", "false", "0", "drop"), False
)


def read_rows(path: Path, language: str = "en") -> Iterator[tuple[int, TableRow]]:
    """Yield the number and values of each data row, taking labels from the columns for `language`."""
    rows = read_table(path, _is_header)
    first_row = next(rows, (0, []))
    header = first_row[1]
    if len(header) > 1 and _ANNIF_URI.fullmatch(header[0]):  # Annif's TSV has no header
        header, rows = ["uri", "label", "notation"], chain([first_row], rows)
    columns = _select_columns(header, language)
    if not any(column in ("label", "levels") for column, _ in columns):
        raise PaperwireError(
            f"{path} needs a column headed label, or one for each level (level 1, level 2, ...), and may "
            f"have synonyms, parents and uri. Its first row is: {', '.join(header)[:200]}"
        )
    for row_number, cells in rows:
        # Skip Markdown rules and code fences, and the repeated header of concatenated files.
        if cells == header or not any(map(str.isalnum, "".join(cells))):
            continue
        values: TableRow = defaultdict(list)
        for column, index in columns:
            values[column] += _parse_cell(cells[index] if index < len(cells) else "", column)
        if not values["label"] and not any(values["levels"]):
            raise PaperwireError(f"{path}, row {row_number}: the label is empty.")
        yield row_number, values


def parse_boolean(path: Path, row_number: int, row: TableRow, column: str) -> bool | None:
    """Return the value of a yes/no column, or None if its cell is empty."""
    if not row[column]:
        return None
    if (text := row[column][0]).casefold() not in _BOOLEANS:
        raise PaperwireError(f"{path}, row {row_number}: {column} must be yes, no or empty, not {text!r}.")
    return _BOOLEANS[text.casefold()]


def join_values(values: Iterable[str]) -> str:
    """Format a multi-valued cell, escaping the separators inside each value with a backslash."""
    return " | ".join(re.sub(r"[|;\\]", r"\\\g<0>", value) for value in values)


def _parse_cell(cell: str, column: str) -> list[str]:
    text = _FORMULA_GUARD.sub(r"\1", unicodedata.normalize("NFC", cell))
    if column in _MULTI_VALUED:
        parts = [re.sub(r"\\([|;\\])", r"\1", part) for part in _CELL_VALUE.findall(text)]
    else:
        parts = [text]
    values = [" ".join(part.split()) for part in parts]
    if column in ("uri", "parents"):
        values = [value[1:-1] if _ANNIF_URI.fullmatch(value) else value for value in values]
    return values if column == "levels" else list(filter(None, values))


def _parse_heading(cell: str) -> tuple[str, str, int]:
    """Return the column name, language and priority of a heading such as `label_en`."""
    heading, language = fold_field_name(cell), ""
    if _LEVEL_HEADING.fullmatch(heading):
        return "levels", "", 0
    match = _LANGUAGE_SUFFIX.fullmatch(cell.strip())
    if match and (heading not in _COLUMN_BY_HEADING or cell.endswith("]")) and match[2].lower() != "id":
        heading, language = fold_field_name(match[1]), match[2].lower()
    heading = heading.removeprefix("skos")
    return _COLUMN_BY_HEADING.get(heading, ""), language, _PRIORITY_BY_HEADING.get(heading, 0)


def _is_header(cells: list[str]) -> bool:
    if _ANNIF_URI.fullmatch(cells[0]):
        return len(cells) > 1 and "\t" not in cells[0]
    return any(_parse_heading(cell)[0] in ("label", "levels") for cell in cells if len(cell) < 100)


def _select_columns(header: list[str], language: str) -> list[tuple[str, int]]:
    """Return `(column name, cell index)` pairs, in order of priority."""
    headings = [(*_parse_heading(cell), index) for index, cell in enumerate(header)]
    label_languages = [tag for column, tag, _, _ in headings if column == "label"]
    if label_languages and not {language, ""}.intersection(label_languages):
        language = "en" if "en" in label_languages else label_languages[0]
    headings.sort(key=lambda heading: (heading[1] not in (language, ""), heading[2]))
    return [
        (column, index)
        for column, tag, _, index in headings
        if column == "label" or (column and tag in (language, ""))
    ]
