"""`paperwire train sentiment` and `paperwire eval sentiment`."""

from typing import Annotated

import typer

from paperwire.cli.console import print_status
from paperwire.cli.inputs import Files, read_inputs
from paperwire.cli.metrics import Output, open_evaluation_model, print_metrics
from schemas.normalisation.options import ReadOptions

LabelField = Annotated[
    str,
    typer.Option(help="The field that holds negative, neutral or positive (or -1, 0 or 1).", metavar="FIELD"),
]


def train_sentiment_command(
    files: Files, output: Output, read: ReadOptions, label: LabelField = "label"
) -> None:
    """Train the concept map's sentiment model on your own labelled sentences."""
    from classifier.bundles.write import check_target, describe_source_file
    from classifier.sentiment.training.sentences import read_labelled_sentences
    from classifier.sentiment.training.train import train_sentiment
    from paperwire.reports.sentiment import build_table

    check_target(output)
    with read_inputs(files, read) as papers:
        sentences = read_labelled_sentences(papers, label)
    quality = train_sentiment(
        sentences, output, [describe_source_file(path) for path in files]
    ).manifest.quality
    print_metrics(
        quality, [build_table(f"The {name} model, on the held-out fifth", quality[name]) for name in quality]
    )
    print_status(
        f"Trained on all {len(sentences):,} sentences. "
        f"Use it with: paperwire map FILE --model {output} -o map.html"
    )


def eval_sentiment_command(
    files: Files,
    read: ReadOptions,
    model: Annotated[str, typer.Option(help="The model to evaluate.", metavar="NAME|DIR")] = "sentiment",
    label: LabelField = "label",
) -> None:
    """Evaluate a sentiment model on labelled sentences."""
    from classifier.sentiment.model import KIND, SentimentModel
    from classifier.sentiment.training.evaluate import evaluate_model
    from classifier.sentiment.training.sentences import read_labelled_sentences
    from paperwire.reports.sentiment import build_table

    bundle = open_evaluation_model(model, KIND, files)
    with read_inputs(files, read) as papers:
        metrics = evaluate_model(SentimentModel.load(bundle), read_labelled_sentences(papers, label))
        print_metrics(metrics, [build_table(bundle.manifest.version, metrics)])
