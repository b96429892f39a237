"""`paperwire authors`, `train authors` and `eval authors`."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from paperwire.cli.console import print_status
from paperwire.cli.inputs import Files, read_inputs
from paperwire.cli.metrics import Output, ReportFile, print_metrics
from paperwire.output.text import format_count, strip_control_characters
from schemas.errors import OptionError
from schemas.normalisation.options import ReadOptions

if TYPE_CHECKING:
    from classifier.authors.profiles import AuthorProfile
    from classifier.bundles.bundle import Bundle
    from classifier.tables import Table
    from schemas.paper import Paper


def authors_command(
    name: Annotated[
        list[str], typer.Argument(help='As in "Ada Lovelace" or "Lovelace, Ada".', metavar="NAME")
    ],
    model: Annotated[
        list[str] | None, typer.Option(help="The directory that `train authors` wrote.", metavar="DIR")
    ] = None,
    nearest: Annotated[int, typer.Option(min=0, help="How many nearest authors to show.")] = 10,
) -> None:
    """Show an author's fields and nearest authors."""
    import msgspec

    from classifier.authors.profiles import ProfileIndex

    if (bundle := _open_bundle("authors", model)) is None:
        raise OptionError(
            "This needs an authors model, and none ships. Build one from your papers with "
            "`paperwire train authors FILE -o DIR`, then add --model DIR."
        )
    for profile in ProfileIndex(bundle).find_profiles(" ".join(name), nearest):
        print_metrics(msgspec.to_builtins(profile), _build_profile_tables(profile))


def train_authors_command(
    files: Files,
    output: Output,
    read: ReadOptions,
    model: Annotated[
        list[str] | None, typer.Option(help="The topics model, for papers with no field.", metavar="NAME|DIR")
    ] = None,
) -> None:
    """Train a model that forecasts each author's fields, from papers with authors and dates."""
    from classifier.authors.training.corpus import AuthorCorpus
    from classifier.authors.training.evaluate import evaluate_backtest
    from classifier.authors.training.train import Backtest, write_model
    from classifier.bundles.write import check_target, describe_source_file
    from paperwire.reports.authors import build_tables

    check_target(output)
    with read_inputs(files, read) as stream:
        papers = list(stream)
        from_topics = _is_field_missing(papers, read)
        corpus = AuthorCorpus.from_papers(_assign_topic_fields(papers, model) if from_topics else papers)
        print_status(corpus.format_summary())
        backtest = Backtest(corpus, print_status)
        evaluation = evaluate_backtest(backtest)
        sources = [describe_source_file(path) for path in files]
        write_model(
            output, backtest, evaluation.compute_metrics(), sources, "topics" if from_topics else "column"
        )
        print_metrics(evaluation.compute_metrics(), build_tables(evaluation))
        print_status(f"Wrote {output}. Try: paperwire authors NAME --model {output}")


def eval_authors_command(
    files: Files,
    read: ReadOptions,
    model: Annotated[
        list[str] | None,
        typer.Option(
            help="Evaluate this model on later papers, instead of comparing methods.", metavar="DIR"
        ),
    ] = None,
    report: ReportFile = None,
) -> None:
    """Compare ways of predicting authors' fields, or evaluate a trained model on later papers."""
    from classifier.authors.training.corpus import AuthorCorpus
    from classifier.authors.training.evaluate import compare_methods, evaluate_bundle
    from classifier.authors.training.train import Backtest
    from paperwire.reports.authors import build_report, build_tables

    bundle = _open_bundle("authors", model)
    if model and not bundle and not _open_bundle("topics", model):
        raise OptionError(f"{model[-1]} is not an authors model. `paperwire train authors` builds one.")
    with read_inputs(files, read) as stream:
        papers = list(stream)
        if bundle is None:
            from_topics = _is_field_missing(papers, read)
            corpus = AuthorCorpus.from_papers(_assign_topic_fields(papers, model) if from_topics else papers)
            print_status(corpus.format_summary())
            evaluation = compare_methods(Backtest(corpus, print_status))
        elif bundle.manifest.parameters["fields_from"] == "topics":
            evaluation = evaluate_bundle(
                bundle, _assign_topic_fields(papers, model, bundle.strings["fields"])
            )
        else:
            evaluation = evaluate_bundle(bundle, papers)
        print_metrics(evaluation.compute_metrics(), build_tables(evaluation))
        if report:
            build_report(evaluation).write(report)
            print_status(f"Wrote {report}.")


def _open_bundle(kind: str, models: Iterable[str] | None) -> Bundle | None:
    """Return the last bundle of `kind` among the `--model` values, or None."""
    from classifier.bundles.bundle import Bundle

    return {bundle.manifest.kind: bundle for bundle in map(Bundle, models or ())}.get(kind)


def _is_field_missing(papers: Sequence[Paper], read: ReadOptions) -> bool:
    """Return whether no paper has a field. Raise `OptionError` if `--field` named a column for it."""
    is_missing = any(paper.authors for paper in papers) and not any(paper.field for paper in papers)
    if is_missing and (columns := read.parse_field_sources().get("field")):
        raise OptionError(
            f"No paper has a value in {columns[0]!r}. Check that name, or omit --field field= "
            "to take fields from the papers' topics."
        )
    return is_missing


def _assign_topic_fields(
    papers: list[Paper], models: list[str] | None, fields: Sequence[str] = ()
) -> list[Paper]:
    from classifier.authors.training.fields import TopicFields
    from classifier.pipeline import Pipeline, split_batches

    print_status(
        "Taking fields from the papers' topics."
        + ("" if fields else " To use a column: --field field=COLUMN")
    )
    topics_bundle = _open_bundle("topics", models)
    pipeline = Pipeline(
        model=[topics_bundle.path] if topics_bundle else [], enhancement="no", omit="paper,evidence"
    )
    batches = map(pipeline.build_events, split_batches(papers))
    topic_fields = TopicFields((event.topics for batch in batches for event in batch), pipeline.vocabulary)
    for paper, field in zip(
        papers, topic_fields.assign_fields(fields or topic_fields.choose_fields()), strict=True
    ):
        paper.field = field
    return papers


def _build_profile_tables(profile: AuthorProfile) -> Iterator[Table]:
    from classifier.tables import Table

    scores = {field.label: field.score for field in profile.fields}
    paper_counts = {field.label: field.papers for field in profile.history}
    yield Table(
        f"{strip_control_characters(profile.author)} ({format_count(profile.papers, 'paper')})",
        ["Field", "Likely next", "Papers so far"],
        [
            [strip_control_characters(label), scores.get(label), paper_counts.get(label, 0)]
            for label in scores | paper_counts
        ],
    )
    if profile.nearest:
        yield Table(
            "Nearest authors",
            ["Author", "Similarity", "Papers", "Likely next"],
            [
                [
                    strip_control_characters(other.author),
                    other.similarity,
                    other.papers,
                    strip_control_characters(other.fields[0].label),
                ]
                for other in profile.nearest
            ],
        )
