"""The CPU cost of the authors model: python -m benchmarks.authors LABELLED PAPERS [--model DIR]

LABELLED holds papers with authors, dates and fields; without --model, training on it is timed too.
PAPERS are the papers to enrich.
"""

import argparse
import json
import tempfile
import time
from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path

import msgspec
import numpy as np

from benchmarks.timing import time_command
from classifier.authors.author_store import read_authors
from classifier.authors.enricher import AuthorsEnricher
from classifier.authors.model import AuthorModel
from classifier.authors.names import get_name_key
from classifier.bundles.bundle import Bundle
from classifier.options import PipelineOptions
from classifier.text.tokens import tokenise
from schemas.formats import read_records
from schemas.paper import Paper


def measure_cpu_seconds(function: Callable[[], object], repeats: int = 5) -> float:
    """Return the minimum CPU time of `repeats` runs, after a warm-up run that compiles."""
    function()
    times = []
    for _ in range(repeats):
        start = time.process_time()
        function()
        times.append(time.process_time() - start)
    return min(times)


def measure_enrichment(model: Path, papers: Sequence[Paper]) -> dict[str, float]:
    """Return the enricher's CPU microseconds per paper, and the milliseconds to load it."""

    def load_enricher() -> AuthorsEnricher:
        return AuthorsEnricher(Bundle(model), PipelineOptions())

    enricher, encode = load_enricher(), msgspec.json.Encoder().encode

    def measure_microseconds(
        sample: Sequence[Paper], size: int, postprocess: Callable[[object], object] = id
    ) -> float:
        batches = [
            (batch := sample[start : start + size], tokenise(batch)) for start in range(0, len(sample), size)
        ]
        return (
            measure_cpu_seconds(lambda: [postprocess(enricher.enrich(*batch)) for batch in batches])
            / len(sample)
            * 1e6
        )

    return {
        "authors_a_paper": sum(len(paper.authors) for paper in papers) / len(papers),
        "batch_us": measure_microseconds(papers, 128),
        "batch_with_json_us": measure_microseconds(papers, 128, encode),
        "single_us": measure_microseconds(papers[:1000], 1),
        "open_ms": measure_cpu_seconds(load_enricher) * 1e3,
    }


def compare_with_author2vec(model: Path, count: int = 25_000) -> dict[str, float]:
    """Time the lookup of known authors' fields against gensim's vectors with a linear SVM."""
    from gensim.models import KeyedVectors
    from sklearn.preprocessing import normalize
    from sklearn.svm import LinearSVC

    author_model, records = AuthorModel.load_enricher(Bundle(model)), list(read_authors(model).values())
    vectors = np.array([np.frombuffer(record.vector, np.int8) for record in records], np.float32)
    keyed = KeyedVectors(vectors.shape[1])
    keyed.add_vectors([record.name for record in records], vectors)
    labels = np.arange(min(2000, len(records))) % len(
        author_model.fields
    )  # any weights take as long to apply
    svm = LinearSVC().fit(normalize(vectors[: len(labels)]), labels)
    names = [records[i].name for i in np.random.default_rng(0).permutation(len(records))[:count]]
    metrics = {}
    for title, size in (("all_at_once", len(names)), ("five_a_call", 5)):
        calls = [names[start : start + size] for start in range(0, len(names), size)][:500]
        baseline_seconds = measure_cpu_seconds(
            lambda calls=calls: [svm.predict(normalize(keyed[call])) for call in calls]
        )
        model_seconds = measure_cpu_seconds(
            lambda calls=calls: [
                author_model.forecasts[author_model.find_rows(map(get_name_key, c))] for c in calls
            ]
        )
        metrics[f"{title}_us"] = model_seconds / sum(map(len, calls)) * 1e6
        metrics[f"{title}_ratio"] = baseline_seconds / model_seconds
    return metrics


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labelled", type=Path)
    parser.add_argument("papers", type=Path)
    parser.add_argument("--model", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary_directory:
        model = arguments.model or Path(temporary_directory, "authors")
        metrics = (
            {}
            if arguments.model
            else {"training": time_command("train", "authors", arguments.labelled, "-o", model)._asdict()}
        )
        for title, path in (("enriching", arguments.papers), ("enriching_known_authors", arguments.labelled)):
            papers = [record for record in read_records([path]) if isinstance(record, Paper)]
            metrics[title] = measure_enrichment(model, list(islice(reversed(papers), 20_000)))
        metrics["against_author2vec"] = compare_with_author2vec(model)
    print(json.dumps({k: {n: round(v, 2) for n, v in part.items()} for k, part in metrics.items()}, indent=1))


if __name__ == "__main__":
    main()
