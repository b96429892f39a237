"""The model-labelled tables in `data/`. docs/topics.md describes their columns."""

import csv
from pathlib import Path

DATA_DIRECTORY = Path(__file__).with_name("data")


def read_table(name: str) -> list[dict[str, str]]:
    with (DATA_DIRECTORY / f"{name}.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def split_cell(cell: str) -> list[str]:
    return cell.split("|") if cell else []
