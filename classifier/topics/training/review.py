"""The table in which an editor accepts, rejects and corrects emerging topics."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from classifier.topics.training.vocabularies.columns import join_values, parse_boolean, read_rows
from schemas.files import replace_atomically
from schemas.formats.spreadsheet import BOM, encode_csv_rows

_KEEP_CELLS = {None: "", True: "yes", False: "no"}


@dataclass
class Phrase:
    """One row of the review table."""

    label: str
    synonyms: list[str] = field(default_factory=list)
    near: list[str] = field(default_factory=list)
    """The labels of the parent concepts."""
    keep: bool | None = None
    """None until an editor has decided."""
    paper_count: int = 0


def read_review(path: Path) -> list[Phrase]:
    """Return the rows whose `keep` cell is not empty."""
    return [
        Phrase(row["label"][0], row["synonyms"], row["parents"], keep)
        for row_number, row in read_rows(path)
        if (keep := parse_boolean(path, row_number, row, "keep")) is not None
    ]


def write_review(path: Path, phrases: Iterable[Phrase]) -> None:
    rows = [
        [
            phrase.label,
            _KEEP_CELLS[phrase.keep],
            join_values(phrase.synonyms),
            join_values(phrase.near),
            str(phrase.paper_count),
        ]
        for phrase in phrases
    ]
    with replace_atomically(path) as file:
        file.write(BOM + encode_csv_rows([["label", "keep", "synonyms", "near", "papers"], *rows]))
