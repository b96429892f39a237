"""`paperwire train categories` and `paperwire eval categories`."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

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
    from schemas.paper import Paper


def train_categories_command(
    files: Files,
    output: Output,
    read: ReadOptions,
    off_domain: Annotated[
        Path | None, typer.Option(help="Examples of papers that should get no category.", metavar="FILE")
    ] = None,
) -> None:
    """Learn categories from papers with a categories field, primary category first."""
    from classifier.bundles.write import check_target, describe_source_file
    from classifier.categories.taxonomy import load_taxonomy
    from classifier.categories.training.train import DomainExamples, train_categories
    from paperwire.reports.categories import build_tables

    check_target(output)
    off_domain_papers = []
    if off_domain:
        with read_inputs([off_domain], read) as papers:
            off_domain_papers = list(papers)
    with read_inputs(files, read) as papers:
        manifest = train_categories(
            _select_papers(papers),
            output,
            known_categories=load_taxonomy(),
            domain=DomainExamples(outside=off_domain_papers),
            sources=[describe_source_file(path) for path in (*files, off_domain) if path],
            log=print_status,
        ).manifest
        print_training_result(manifest, build_tables, output)


def eval_categories_command(
    files: Files,
    read: ReadOptions,
    model: Annotated[str, typer.Option(help="The model to measure.", metavar="NAME|DIR")] = "categories",
    report: ReportFile = None,
) -> None:
    """Measure a categories model against papers with a categories field."""
    from classifier.categories.model import CategoryModel
    from classifier.categories.training.evaluate import evaluate_categories
    from paperwire.reports import categories as categories_reports

    bundle = open_evaluation_model(model, "categories", files)
    with read_inputs(files, read) as papers:
        evaluation = evaluate_categories(CategoryModel.load(bundle), _select_papers(papers))
        print_evaluation(categories_reports, bundle, evaluation, report)


def _select_papers(stream: Iterable[Paper]) -> list[Paper]:
    from classifier.categories.training.labels import select_labelled_papers

    papers = list(stream)
    labelled = select_labelled_papers(papers)
    if skipped_count := len(papers) - len(labelled):
        print_status(f"Papers skipped as duplicates or for having no category: {skipped_count:,}.")
    return labelled
