"""`paperwire train impact` and `paperwire eval impact`."""

from collections.abc import Iterable
from datetime import date, datetime
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from paperwire.cli.console import print_status
from paperwire.cli.inputs import Files, read_inputs
from paperwire.cli.metrics import (
    Output,
    ReportFile,
    open_evaluation_model,
    print_evaluation,
    print_training_result,
)
from schemas.normalisation.options import ReadOptions

if TYPE_CHECKING:
    from classifier.impact.training.labels import CitationDataset
    from schemas.paper import Paper

CountedOn = Annotated[
    datetime | None,
    typer.Option(
        formats=["%Y-%m-%d"],
        help="The date of the citation counts, for papers with no counted_on. Default: today.",
        metavar="YYYY-MM-DD",
    ),
]


def train_impact_command(
    files: Files,
    output: Output,
    read: ReadOptions,
    label: Annotated[
        Literal["cohort", "global"],
        typer.Option(help="The top tenth of each venue and year (cohort), or of all the papers (global)."),
    ] = "cohort",
    names: Annotated[
        bool, typer.Option("--names", help="Also learn from authors' names, which favours known authors.")
    ] = False,
    counted_on: CountedOn = None,
) -> None:
    """Learn which papers get cited most, from an export with citation counts."""
    from classifier.bundles.write import check_target, describe_source_file
    from classifier.impact.training.train import train_impact
    from paperwire.reports.impact import build_tables

    check_target(output)
    with read_inputs(files, read) as papers:
        dataset = _rank_papers(papers, label, counted_on)
        sources = [describe_source_file(path) for path in files]
        manifest = train_impact(
            dataset, output, use_authors=names, sources=sources, log=print_status
        ).manifest
        print_training_result(manifest, build_tables, output)


def eval_impact_command(
    files: Files,
    read: ReadOptions,
    model: Annotated[str, typer.Option(help="The model to measure.", metavar="NAME|DIR")] = "impact",
    report: ReportFile = None,
    counted_on: CountedOn = None,
) -> None:
    """Measure an impact model against citation counts."""
    from classifier.impact.training.evaluate import evaluate_impact
    from paperwire.reports import impact as impact_reports

    bundle = open_evaluation_model(model, "impact", files)
    if scope := bundle.manifest.parameters.get("knows"):
        print_status(f"This model was trained on {scope}.")
    with read_inputs(files, read) as papers:
        evaluation = evaluate_impact(
            bundle, _rank_papers(papers, bundle.manifest.parameters["label"], counted_on)
        )
        print_evaluation(impact_reports, bundle, evaluation, report)


def _rank_papers(stream: Iterable[Paper], label: str, counted_on: datetime | None) -> CitationDataset:
    from classifier.impact.training.labels import rank_papers

    papers = list(stream)
    dataset = rank_papers(papers, label, counted_on.date() if counted_on else date.today())
    if skipped_count := len(papers) - len(dataset.papers):
        print_status(
            f"Papers skipped as duplicates, or for having no citation count or no date: {skipped_count:,}."
        )
    return dataset
