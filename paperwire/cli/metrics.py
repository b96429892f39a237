"""The options and the terminal output that the `train` and `eval` commands share."""

import json
import sys
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Annotated, Any

import typer

from paperwire.cli.console import print_status

if TYPE_CHECKING:
    from classifier.bundles.bundle import Bundle, Manifest
    from classifier.tables import Table

Output = Annotated[
    Path, typer.Option("--output", "-o", help="The directory to write the model to.", metavar="DIR")
]
ReportFile = Annotated[Path | None, typer.Option(help="Also write a report with plots.", metavar="OUT.html")]
HeldOut = Annotated[
    bool,
    typer.Option("--held-out", help="Evaluate only on the papers that `train` holds out from these files."),
]


def print_metrics(metrics: Mapping[str, Any], tables: Iterable[Table]) -> None:
    """Print `tables` if stdout is a terminal, and otherwise `metrics` as one line of JSON."""
    if not sys.stdout.isatty():
        print(json.dumps(metrics))
        return
    from rich import box, console, table

    from classifier.tables import format_cell

    terminal = console.Console(markup=False, highlight=False, emoji=False)
    for title, header, rows, note in tables:
        grid = table.Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for index, name in enumerate(header):
            grid.add_column(name, justify="right" if index else "left")
        for row in rows:
            grid.add_row(*map(format_cell, row))
        terminal.print(title, style="bold")
        terminal.print(grid)
        terminal.print(f"{note}\n" if note else "")


def print_training_result(
    manifest: Manifest, build_tables: Callable[[Any], Iterable[Table]], output: Path
) -> None:
    """Print the held-out metrics of the model that was written to `output`, and how to use it."""
    print_metrics(manifest.quality, build_tables(manifest.quality))
    print_status(f"Wrote {manifest.version}. Use it with --model {output}")


def print_evaluation(reports: ModuleType, bundle: Bundle, evaluation: Any, report_path: Path | None) -> None:
    """Print the metrics of `evaluation`, and write its report if `report_path` is given.

    `reports` is the module of `paperwire.reports` for the kind of `bundle`.
    """
    print_metrics(evaluation.metrics, reports.build_tables(evaluation.metrics))
    if report_path:
        reports.build_report(bundle.manifest.version, evaluation).write(report_path)
        print_status(f"Wrote {report_path}")


def open_evaluation_model(model: str, kind: str, files: Iterable[Path]) -> Bundle:
    """Open a bundle of `kind`, and warn if any of `files` was part of its training data."""
    from classifier.bundles.bundle import Bundle, BundleError
    from classifier.bundles.write import describe_source_file

    bundle = Bundle(model)
    if bundle.manifest.kind != kind:
        raise BundleError(f"{model} is a model of the kind {bundle.manifest.kind}, not {kind}.")
    training_digests = {source.sha256 for source in bundle.manifest.sources if source.sha256}
    for path in files:
        if describe_source_file(path).sha256 in training_digests:
            print_status(
                f"The model was trained on {path}, so these metrics are optimistic. "
                "Its manifest has held-out metrics."
            )
    return bundle
