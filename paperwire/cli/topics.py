"""`paperwire train topics` and `paperwire eval topics`."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from classifier.options import PipelineOptions
from paperwire.cli.console import print_result, print_status
from paperwire.cli.inputs import Files, read_inputs
from paperwire.cli.metrics import HeldOut, Output, open_evaluation_model, print_metrics
from paperwire.output.text import format_count
from schemas.errors import OptionError
from schemas.normalisation.options import ReadOptions

if TYPE_CHECKING:
    from classifier.topics.training.train import TrainedTopics
    from schemas.paper import Paper

CorpusFiles = Annotated[list[Path] | None, typer.Argument(help="The corpus: export files or directories.")]
VocabularyOption = Annotated[
    Path | None,
    typer.Option(
        "--vocabulary",
        metavar="FILE",
        help="SKOS, a CSO release, a table of labels, or a topics model (the shipped one is `topics`). "
        "Default: the corpus's subjects, or else the shipped vocabulary.",
    ),
]
UpdateOption = Annotated[
    str,
    typer.Option(
        metavar="MODEL",
        help="Add the files' subjects and rejected_subjects to this model (the shipped one is `topics`).",
    ),
]
ReviewOption = Annotated[
    Path | None,
    typer.Option(metavar="FILE", exists=True, dir_okay=False, help="Your edited table of emerging topics."),
]
LanguageOption = Annotated[
    str, typer.Option(metavar="CODE", help="The language of the labels to use. Default: detected.")
]
TaggerOption = Annotated[
    str,
    typer.Option(metavar="NAME", help="A spaCy pipeline that tags the corpus. Default: the shipped table."),
]
Word2vecOption = Annotated[
    bool, typer.Option(help="Build the word2vec cache, the slowest step, if gensim is installed.")
]


def train_topics_command(
    output: Output,
    read: ReadOptions,
    files: CorpusFiles = None,
    vocabulary: VocabularyOption = None,
    update: UpdateOption = "",
    review: ReviewOption = None,
    language: LanguageOption = "",
    tagger: TaggerOption = "",
    word2vec: Word2vecOption = True,
) -> None:
    """Build a topics model from a vocabulary, indexed records or a corpus, or correct an existing one."""
    from classifier.bundles.write import check_target, describe_source_file, write_bundle
    from classifier.topics.training.corpus import Corpus
    from classifier.topics.training.review import read_review
    from classifier.topics.training.sources import VocabularySource
    from classifier.topics.training.train import TopicTrainingSettings, train_topics

    if update and (vocabulary or review or language or tagger or not files):
        raise OptionError(
            "--update needs files of corrected papers, and takes no --vocabulary, --review, --language "
            "or --tagger."
        )
    if not files and not vocabulary:
        raise OptionError("Give a corpus, a --vocabulary, or both.")
    check_target(output)
    if update:
        _update_model(update, files or [], read, output)
        return
    source = VocabularySource(vocabulary, language)
    settings = TopicTrainingSettings(review=read_review(review) if review else (), use_word2vec=word2vec)
    if tagger:
        from classifier.topics.training.tagging import load_tagger

        settings = replace(settings, tagger=load_tagger(tagger))
    with read_inputs(files, read) if files else nullcontext(()) as papers:
        corpus = Corpus(map(_drop_unused_fields, papers))
        with _report_steps() as corpus.on_progress:
            choice = source.choose_vocabulary(corpus)
            for notice in choice.notices:
                print_status(notice)
            settings = replace(
                settings, language=choice.language, accepted_languages=choice.accepted_languages
            )
            trained = train_topics(choice.concepts, corpus, settings)
        write_bundle(
            output,
            kind="topics",
            name=choice.name,
            arrays=trained.builder.arrays,
            strings=trained.builder.strings,
            parameters=trained.builder.parameters,
            quality=trained.quality,
            sources=[
                *choice.sources,
                *(describe_source_file(path) for path in (review, *(files or ())) if path),
            ],
        )
        _print_training_report(trained, output)


def eval_topics_command(
    files: Files, options: PipelineOptions, read: ReadOptions, held_out: HeldOut = False
) -> None:
    """Measure a topics model against the subjects that people assigned."""
    from classifier.split import is_held_out
    from classifier.topics.enricher import TopicEnricher
    from classifier.topics.training.evaluate import build_tables, evaluate_topics

    model = (options.model or ("topics",))[-1]
    bundle = open_evaluation_model(model, "topics", [])
    if not held_out or "language" in bundle.strings or "correction_count" in bundle.parameters:
        open_evaluation_model(model, "topics", files)  # such a model has learnt from the held-out fifth too
    with read_inputs(files, read) as papers:
        selected_papers = (paper for paper in papers if not held_out or is_held_out(paper.id))
        metrics = evaluate_topics(TopicEnricher(bundle, options), selected_papers)
        print_metrics(metrics, build_tables({bundle.manifest.version: metrics}))


def _update_model(model: str, files: list[Path], read: ReadOptions, output: Path) -> None:
    from classifier.bundles.write import describe_source_file, write_bundle
    from classifier.topics.training.update import update_topics

    base = open_evaluation_model(model, "topics", [])
    with read_inputs(files, read) as papers:
        builder, counts, unknown_subjects = update_topics(base, papers)
        write_bundle(
            output,
            kind="topics",
            name=base.manifest.version.partition("+")[0],
            arrays=builder.arrays,
            strings=builder.strings,
            parameters=builder.parameters,
            quality=base.manifest.quality | {"corrections": counts},
            sources=[*base.manifest.sources, *map(describe_source_file, files)],
        )
        if unknown_subjects:
            examples = ", ".join(repr(term) for term, _ in unknown_subjects.most_common(5))
            print_status(
                f"Ignored {unknown_subjects.total():,} subjects that the model lacks, such as {examples}."
            )
        print_result(
            f"The model applies {counts['applied']:,} of {format_count(counts['corrections'], 'correction')} "
            f"to {format_count(counts['papers'], 'paper')}.",
            counts,
        )
        print_status(f"Use it with: paperwire classify FILE --model {output}")


def _drop_unused_fields(paper: Paper) -> Paper:
    paper.authors, paper.extra = [], {}
    return paper


def _print_training_report(trained: TrainedTopics, output: Path) -> None:
    from classifier.topics.training.evaluate import build_tables
    from classifier.topics.training.review import write_review

    if quality := trained.quality:
        print_metrics(
            quality, build_tables({"Learnt": quality["fitted"], "Names alone": quality["not fitted"]})
        )
    for notice in trained.notices:
        print_status(notice)
    if trained.review_rows:
        write_review(review_path := _choose_review_path(output), trained.review_rows)
        print_status(f"To review the emerging topics, edit {review_path} and train again with --review.")
    concept_count = len(trained.builder.strings["uris"])
    emerging_count = len(trained.builder.strings["labels"]) - concept_count
    counts = format_count(concept_count, "concept"), format_count(emerging_count, "emerging topic")
    print_status(f"Wrote {' and '.join(counts)}.")
    print_status(f"Use them with: paperwire classify FILE --model {output}")


def _choose_review_path(model_directory: Path) -> Path:
    """Return an unused path beside the model, so that an edited table is never overwritten."""
    if model_directory.name in ("", ".."):
        model_directory = model_directory.resolve()
    suffixes = ("" if number == 1 else f"-{number}" for number in count(1))
    paths = (model_directory.with_name(f"{model_directory.name}-emerging{suffix}.csv") for suffix in suffixes)
    return next(path for path in paths if not path.exists())


@contextmanager
def _report_steps() -> Iterator[Callable[[str, int, int], None]]:
    """Yield a progress callback that draws a bar for each step at a terminal, and otherwise prints a line."""
    from rich.console import Console
    from rich.progress import Progress, TaskID

    task_by_step: dict[str, TaskID] = {}
    with Progress(
        console=Console(stderr=True), redirect_stdout=False, disable=not sys.stderr.isatty()
    ) as bars:

        def report_progress(step: str, completed: int, total: int) -> None:
            if step not in task_by_step:
                task_by_step[step] = bars.add_task(step)
                if bars.disable:
                    print_status(f"{step}…")
            bars.update(task_by_step[step], completed=completed, total=total)

        yield report_progress
