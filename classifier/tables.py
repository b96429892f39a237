"""The table of metrics that an evaluation returns for the terminal or an HTML report."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class Table(NamedTuple):
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    note: str = ""


def format_cell(value: object) -> str:
    """Format a float with three decimals, an integer with thousands separators, and None as a dash."""
    if isinstance(value, float | np.floating):
        return f"{value:.3f}"
    return "–" if value is None else f"{value:,}" if isinstance(value, int) else str(value)
