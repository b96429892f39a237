"""`paperwire train dewey` and `paperwire eval dewey`."""

from collections.abc import Iterable
from pathlib import Path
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
from schemas.errors import OptionError
from schemas.normalisation.options import ReadOptions

if TYPE_CHECKING:
    from classifier.dewey.training.labels import DeweyRecord
    from schemas.paper import Paper

ArxivCategories = Annotated[
    bool, typer.Option("--arxiv-categories", help="Label papers that have no number by their arXiv category.")
]


def train_dewey_command(
    files: Files,
    output: Output,
    read: ReadOptions,
    learner: Annotated[
        Literal["ensemble", "svm", "nb"] | None,
        typer.Option(help="Naive Bayes (nb) is less accurate, but can be updated. Default: ensemble."),
    ] = None,
    update: Annotated[
        str | None, typer.Option(help="Add the records to this naive Bayes model.", metavar="DIR")
    ] = None,
    captions: Annotated[
        Path | None,
        typer.Option(help="Store a table of notations and captions in the model.", metavar="FILE"),
    ] = None,
    arxiv_categories: ArxivCategories = False,
) -> None:
    """Learn Dewey classes from catalogue records: MARC field 082, or a ddc column."""
    from classifier.bundles.bundle import Bundle
    from classifier.bundles.write import check_target, describe_source_file
    from classifier.dewey.captions import read_captions
    from classifier.dewey.training.train import check_updatable, train_dewey
    from paperwire.reports.dewey import build_tables

    if update and learner not in (None, "nb"):
        raise OptionError(f"--update extends a naive Bayes model, so it excludes --learner {learner}.")
    check_target(output)
    base = Bundle(update) if update else None
    if base:
        check_updatable(base)
    caption_table = read_captions(captions) if captions else None
    with read_inputs(files, read) as papers:
        manifest = train_dewey(
            _label_papers(papers, arxiv_categories),
            output,
            learner=learner or "ensemble",
            base=base,
            captions=caption_table,
            sources=[describe_source_file(path) for path in files],
            log=print_status,
        ).manifest
        print_training_result(manifest, build_tables, output)


def eval_dewey_command(
    files: Files,
    read: ReadOptions,
    model: Annotated[str, typer.Option(help="The model to measure.", metavar="NAME|DIR")] = "dewey",
    report: ReportFile = None,
    arxiv_categories: ArxivCategories = False,
) -> None:
    """Measure a Dewey model against catalogue records."""
    from classifier.dewey.model import DeweyModel
    from classifier.dewey.training.evaluate import evaluate_dewey
    from paperwire.reports import dewey as dewey_reports

    bundle = open_evaluation_model(model, "dewey", files)
    with read_inputs(files, read) as papers:
        evaluation = evaluate_dewey(DeweyModel.load(bundle), _label_papers(papers, arxiv_categories))
        print_evaluation(dewey_reports, bundle, evaluation, report)


def _label_papers(stream: Iterable[Paper], use_arxiv_categories: bool) -> list[DeweyRecord]:
    from classifier.dewey.training.labels import label_papers

    papers = list(stream)
    records = label_papers(papers, use_arxiv_categories)
    if skipped_count := len(papers) - len(records):
        print_status(f"Records skipped for having no Dewey number: {skipped_count:,}.")
    return records
