"""Reading of the files named on the command line, with a progress bar and a report of rejected records."""

import sys
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from paperwire.cli.console import print_status
from paperwire.output.text import format_count
from schemas.errors import OptionError, PaperwireError
from schemas.normalisation.options import ReadOptions

if TYPE_CHECKING:
    from schemas.formats import Inputs
    from schemas.paper import Paper, Rejected

Files = Annotated[list[Path], typer.Argument(help="Export files or directories; - is standard input.")]


class ReadStats:
    """Counts of what was read. `reject` also prints the cause."""

    def __init__(self) -> None:
        self.paper_count = self.withdrawal_count = self.rejected_count = self.failed_file_count = 0
        self.is_truncated = False
        """Whether a file could not be read to its end, so that an unknown number of papers is missing."""

    def reject(self, record: Rejected) -> None:
        self.is_truncated |= record.reason == "damaged_file"
        if record.reason in ("damaged_file", "unknown_format"):
            self.failed_file_count += 1
        else:
            self.rejected_count += 1
        id_suffix = f" ({record.id})" if record.id else ""
        print_status(f"{record.place}{id_suffix}: {record.detail}.")

    def require_papers(self) -> None:
        """Raise PaperwireError if every record failed. Call it before committing an output."""
        if not self.paper_count and not self.withdrawal_count:
            self.raise_for_failures()

    def raise_for_failures(self) -> None:
        """Raise PaperwireError if any record or file failed."""
        counts = {"record": self.rejected_count, "file": self.failed_file_count}
        if failures := " and ".join(format_count(count, noun) for noun, count in counts.items() if count):
            raise PaperwireError(f"{format_count(self.paper_count, 'paper')} read; {failures} could not be.")


def open_inputs(files: list[Path], options: ReadOptions, output: Path | None = None) -> Inputs:
    """List the input files. `output` is an error if it is in `files`, and is skipped inside a directory."""
    from schemas.formats import Inputs

    inputs = Inputs(files, options)
    if output and output.is_file():
        if output.resolve() in map(Path.resolve, files):
            raise OptionError(f"{output} is an input, and -o would replace it. Choose another name.")
        inputs.files = [path for path in inputs.files if path.resolve() != output.resolve()]
    return inputs


@contextmanager
def show_progress(inputs: Inputs, stats: ReadStats, enabled: bool = True) -> Iterator[None]:
    """Show a progress bar during the block, if `enabled` and standard error is a terminal."""
    if not enabled or not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn

    class PollingProgress(Progress):
        def get_renderables(self) -> Iterable[Any]:
            for task in self.task_ids:
                self.update(
                    task, completed=inputs.bytes_read, description=format_count(stats.paper_count, "paper")
                )
            return super().get_renderables()

    columns = ("{task.description}", BarColumn(), TaskProgressColumn(), TimeRemainingColumn())
    with PollingProgress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False, refresh_per_second=4
    ) as progress:
        progress.add_task("", total=inputs.size)
        yield


@contextmanager
def read_inputs(
    files: list[Path],
    options: ReadOptions,
    *,
    withdrawals: bool = False,
    bar: bool = True,
    output: Path | None = None,
) -> Iterator[Iterator[Paper]]:
    """Yield an iterator over the papers of `files`, and over their `Withdrawal`s if `withdrawals` is set.

    Rejected records are printed as they are read, and raise PaperwireError when the block ends.
    """
    from schemas.paper import Paper, Rejected

    inputs, stats = open_inputs(files, options, output), ReadStats()

    def iter_records() -> Generator[Any]:
        with show_progress(inputs, stats, enabled=bar):
            for record in chain.from_iterable(inputs.iter_batches()):
                if type(record) is Paper:
                    stats.paper_count += 1
                    yield record
                elif isinstance(record, Rejected):
                    stats.reject(record)
                elif withdrawals:
                    stats.withdrawal_count += 1
                    yield record
        stats.require_papers()

    with closing(iter_records()) as records:
        yield records
    stats.raise_for_failures()
