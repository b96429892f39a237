"""Status messages, results and tables on the standard streams."""

import json
import signal
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from paperwire.cli.signals import list_termination_signals
from paperwire.output.text import strip_control_characters


def print_status(message: str) -> None:
    """Print `message` to standard error as one line. It may quote untrusted text."""
    print(strip_control_characters(message), file=sys.stderr)


def print_result(sentence: str, fields: Mapping[str, Any]) -> None:
    """Print `sentence` if standard output is a terminal, and otherwise `fields` as one line of JSON."""
    print(sentence if sys.stdout.isatty() else json.dumps(fields))


def print_table(header: Sequence[str], rows: Iterable[Sequence[str | int]]) -> None:
    """Print a table to standard output, with integers aligned right."""
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(*header, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in rows:
        table.add_row(
            *(strip_control_characters(cell) if isinstance(cell, str) else f"{cell:,}" for cell in row)
        )
        for column, cell in zip(table.columns, row, strict=True):
            column.justify, column.overflow = "left" if isinstance(cell, str) else "right", "fold"
    Console(markup=False, highlight=False, emoji=False).print(table)


class InterruptHandler:
    """Handles SIGINT, SIGTERM and SIGHUP by becoming true, so that a loop can stop between iterations."""

    def __init__(self) -> None:
        self._is_interrupted = False
        for signal_number in list_termination_signals():
            signal.signal(signal_number, self._handle_signal)

    def _handle_signal(self, *_: object) -> None:
        self._is_interrupted = True

    def __bool__(self) -> bool:
        return self._is_interrupted
