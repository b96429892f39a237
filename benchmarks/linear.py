"""Dewey and impact beside the published methods: python -m benchmarks.linear PART FILE… [OPTIONS]

dewey CATALOGUE      train on four fifths and measure on the last
papers FILE…         `class` on equally many held-out papers from each file, by the shipped model
impact CITATIONS     train on four fifths and measure on the last, at random and from 2021 on
speed CATALOGUE CITATIONS PAPERS    predictions per CPU-second, beside the published methods
overhead PAPERS      the CPU time that categories, dewey and impact add to `classify`

--published also trains the published method, on all records.
--label and --names are those of `train impact`.
--model is the Dewey model for `papers`, and an additional model for `overhead`.
"""

import argparse
import json
import tempfile
import time
from collections.abc import Callable, Sequence
from datetime import date
from functools import partial
from itertools import islice
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import SGDClassifier
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC

from benchmarks.timing import time_command
from classifier.bundles.bundle import Bundle
from classifier.dewey.model import DeweyModel
from classifier.dewey.training.evaluate import evaluate_dewey
from classifier.dewey.training.labels import DeweyRecord, label_papers
from classifier.dewey.training.train import train_dewey
from classifier.impact.training.evaluate import evaluate_impact
from classifier.impact.training.labels import CitationDataset, rank_papers
from classifier.impact.training.train import train_impact
from classifier.linear.training import get_shuffled_order
from classifier.pipeline import Enricher, Pipeline, split_batches
from classifier.split import is_held_out
from classifier.text.tokens import Tokens, tokenise
from schemas.formats import read_papers
from schemas.paper import Paper

_FIRST_TEST_YEAR = 2021
_SAMPLE_SIZE = 5000
_ROUND_COUNT = 3

type Predictor = Callable[[Sequence[Paper]], np.ndarray]


def fit_published_dewey(records: Sequence[DeweyRecord]) -> Predictor:
    """Golub, Hagelbäck and Ardö: unigrams and bigrams of the title and keywords, and a linear SVM."""

    def join_headings(papers: Sequence[Paper]) -> list[str]:
        return [" ".join([paper.title, *paper.keywords]) for paper in papers]

    model = make_pipeline(TfidfVectorizer(ngram_range=(1, 2), min_df=2), LinearSVC(tol=0.01, random_state=0))
    model.fit(join_headings([record.paper for record in records]), [record.sections[0] for record in records])
    return lambda papers: model.predict(join_headings(papers))


def fit_published_impact(dataset: CitationDataset) -> Predictor:
    """The published method: unigrams and bigrams of the abstract and of the title, and logistic SGD."""

    def create_vectoriser(field: str, max_df: float) -> TfidfVectorizer:
        return TfidfVectorizer(
            preprocessor=lambda paper: attrgetter(field)(paper).lower(),
            stop_words=sorted(TfidfVectorizer(stop_words="english").get_stop_words()),
            token_pattern=r"\b[a-z]{2,}\b",
            ngram_range=(1, 2),
            max_df=max_df,
        )

    learner = SGDClassifier("log_loss", alpha=1e-5, class_weight="balanced", random_state=0)
    model = make_pipeline(
        make_union(create_vectoriser("abstract", 1.0), create_vectoriser("title", 0.25)), learner
    )
    return model.fit(dataset.papers, dataset.is_top).decision_function


def measure_dewey(catalogue: str, *, directory: Path, published: bool, **_: Any) -> None:
    records = label_papers(list(read_papers(catalogue)))
    training = [record for record in records if not is_held_out(record.paper.id)]
    holdout = [record for record in records if is_held_out(record.paper.id)]
    print_result(
        "paperwire",
        evaluate_dewey(DeweyModel.load(train_dewey(training, directory / "dewey")), holdout).metrics,
    )
    if published:
        predict, labels = fit_published_dewey(training), [record.sections[0] for record in holdout]
        variants = {
            "accuracy": [record.paper for record in holdout],
            "keywords_hidden": [Paper(title=record.paper.title) for record in holdout],
        }
        print_result(
            "published", {key: np.mean(predict(papers) == labels) for key, papers in variants.items()}
        )


def measure_papers(*files: str, model: str | None, **_: Any) -> None:
    holdouts = {
        Path(file).name: [paper for paper in read_papers(file) if is_held_out(paper.id)] for file in files
    }
    size = min(map(len, holdouts.values()))
    samples = {
        name: label_papers([papers[index] for index in get_shuffled_order(papers)[:size]], True)
        for name, papers in holdouts.items()
    }
    samples["together"] = [record for records in samples.values() for record in records]
    dewey_model = DeweyModel.load(Bundle(model or "dewey"))
    for name, records in samples.items():
        metrics = evaluate_dewey(dewey_model, records).metrics
        print_result(name, {key: metrics[key] for key in ("records", "accuracy", "class")})


def measure_impact(
    citations: str, *, directory: Path, published: bool, label: str, names: bool, **_: Any
) -> None:
    """The top tenth is labelled among all papers, before they are split."""
    dataset = rank_papers(list(read_papers(citations)), label, date.today())
    is_holdout = np.array([is_held_out(paper.id) for paper in dataset.papers])
    is_later = dataset.years >= _FIRST_TEST_YEAR
    splits = {"later": (~is_holdout & ~is_later, is_holdout & is_later), "random": (~is_holdout, is_holdout)}
    for name, masks in splits.items():
        training, holdout = map(dataset.select_papers, masks)
        metrics = evaluate_impact(
            train_impact(training, directory / "impact", use_authors=names), holdout
        ).metrics["measured"]
        if published:
            metrics["auc"]["published"] = roc_auc_score(
                holdout.is_top, fit_published_impact(training)(holdout.papers)
            )
        print_result(name, metrics)


def measure_speed(catalogue: str, citations: str, papers: str, *, published: bool, **options: Any) -> None:
    """Without --published, the published models are trained on a sample, which makes them faster."""
    limit = None if published else _SAMPLE_SIZE
    records, cited_papers = (list(islice(read_papers(file), limit)) for file in (catalogue, citations))
    enrichers = Pipeline(model=["dewey", "impact"]).enrichers
    svm = fit_published_dewey(label_papers(records))
    comparisons = {
        "dewey": (records[:_SAMPLE_SIZE], svm),
        "dewey without the abstracts, which the published model ignores": (
            [replace(record, abstract="") for record in records[:_SAMPLE_SIZE]],
            svm,
        ),
        "impact": (
            cited_papers[:_SAMPLE_SIZE],
            fit_published_impact(rank_papers(cited_papers, "cohort", date.today())),
        ),
    }
    for name, (sample, predict) in comparisons.items():
        enricher = enrichers[name.split()[0]]
        seconds, published_seconds = measure_cpu_seconds(
            partial(enrich_raw_papers, enricher, sample), partial(predict, sample)
        )
        rates = {"paperwire": len(sample) / seconds, "published": len(sample) / published_seconds}
        print_result(
            f"{name}: predictions per CPU-second, from raw text",
            rates | {"ratio": published_seconds / seconds},
        )
    measure_overhead(papers, **options)


def measure_overhead(file: str, *, model: str | None, **_: Any) -> None:
    papers = list(islice(read_papers(file), _SAMPLE_SIZE))
    pipeline = Pipeline(model=["categories", "dewey", "impact", *filter(None, [model])])
    batches = [(batch, tokenise(batch)) for batch in split_batches(papers)]
    timings = measure_cpu_seconds(
        *(partial(_enrich_batches, enricher, batches) for enricher in pipeline.enrichers.values())
    )
    microseconds = [seconds / len(papers) * 1e6 for seconds in timings]
    print_result(
        "each enricher: microseconds per paper", dict(zip(pipeline.enrichers, microseconds, strict=True))
    )

    flags = [f"--model={bundle.path}" for bundle in pipeline.bundles.values()]
    time_command("classify", "--text", "Compile first", *flags)
    for name, arguments in {"one paper": ["--text", "Graph neural networks"], "the file": [file]}.items():
        topics_only, all_models = (
            time_command("classify", *arguments, *extra).cpu_seconds for extra in ([], flags)
        )
        result = {"topics": topics_only, "all": all_models, "speed_ratio": topics_only / all_models}
        print_result(f"classify, {name}: CPU-seconds", result)


def enrich_raw_papers(enricher: Enricher, papers: Sequence[Paper]) -> None:
    """Clean, tokenise and enrich `papers`."""
    for batch in split_batches(papers):
        enricher.enrich(batch, tokenise(batch))


def _enrich_batches(enricher: Enricher, batches: Sequence[tuple[Sequence[Paper], Tokens]]) -> None:
    for papers, tokens in batches:
        enricher.enrich(papers, tokens)


def measure_cpu_seconds(*functions: Callable[[], object]) -> list[float]:
    """Return each function's minimum CPU time. Rounds are interleaved, so that load affects all alike."""
    timings = np.empty((_ROUND_COUNT, len(functions)))
    for round_index, function_index in np.ndindex(timings.shape):
        start = time.process_time()
        functions[function_index]()
        timings[round_index, function_index] = time.process_time() - start
    return timings.min(axis=0).tolist()


def print_result(name: str, metrics: dict[str, Any]) -> None:
    rounded = json.loads(json.dumps(metrics), parse_float=lambda text: round(float(text), 4))
    print(f"{name}: {json.dumps(rounded)}", flush=True)


if __name__ == "__main__":
    parts: dict[str, Callable[..., None]] = {
        "dewey": measure_dewey,
        "papers": measure_papers,
        "impact": measure_impact,
        "speed": measure_speed,
        "overhead": measure_overhead,
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("files", nargs="+")
    parser.add_argument("--model")
    parser.add_argument("--published", action="store_true")
    parser.add_argument("--label", choices=("cohort", "global"), default="cohort")
    parser.add_argument("--names", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        parts[arguments.part](*arguments.files, directory=Path(directory), **vars(arguments))
