"""Quality and speed of a categories model: python -m benchmarks.categories MODEL PAPERS [--catalogue FILE]

Only the held-out fifth of each file is measured, so MODEL should come from `recipes.categories --hold-out`.
Records marked `top_up` are skipped, since they over-represent rare categories.
"""

import argparse
from functools import partial

import numpy as np
from msgspec.structs import replace

from benchmarks.linear import enrich_raw_papers, measure_cpu_seconds, print_result
from classifier.bundles.bundle import Bundle
from classifier.categories.enricher import CategoriesEnricher
from classifier.categories.model import CategoryModel
from classifier.categories.training.evaluate import evaluate_categories
from classifier.linear.training import tokenise_batches
from classifier.options import PipelineOptions
from classifier.split import is_held_out
from classifier.text.languages import parse_languages
from schemas.formats import read_papers
from schemas.paper import Paper

_SPEED_SAMPLE_SIZE = 10_000
_SCORE_BOUNDS = (0.4, 0.6, 0.8, 0.9)


def read_holdout(path: str) -> list[Paper]:
    return [paper for paper in read_papers(path) if is_held_out(paper.id) and not paper.extra.get("top_up")]


def measure_quality(model: CategoryModel, papers: list[Paper]) -> None:
    metrics, scores, is_listed = evaluate_categories(model, papers)
    print_result("quality", metrics | {"confusions": metrics["confusions"][:3]})
    buckets = np.digitize(scores, _SCORE_BOUNDS)
    means = {
        f"{scores[buckets == bucket].mean():.2f}": is_listed[buckets == bucket].mean()
        for bucket in np.unique(buckets)
    }
    print_result("share listed, by mean score", means)
    titles = [replace(paper, abstract="") for paper in papers]
    print_result("titles only", evaluate_categories(model, titles).metrics | {"confusions": []})


def measure_off_domain(model: CategoryModel, records: list[Paper]) -> None:
    english = [record for record in records if "en" in parse_languages(record.language)]
    groups = {
        "classes 200, 700, 800 and 900": [record for record in records if record.ddc[0][0] in "2789"],
        "the same in English": [record for record in english if record.ddc[0][0] in "2789"],
        "all in German": [record for record in records if "de" in parse_languages(record.language)],
        "510 to 539 in English": [record for record in english if "51" <= record.ddc[0] < "54"],
    }
    for name, group in groups.items():
        counts = np.concatenate(
            [np.diff(model.select_categories(texts).indptr) for texts in tokenise_batches(group)]
        )
        print_result(name, {"records": len(group), "no_category": np.mean(counts == 0)})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("papers")
    parser.add_argument("--catalogue", help="records with ddc and language, to measure the off-domain gate")
    arguments = parser.parse_args()
    enricher = CategoriesEnricher(Bundle(arguments.model), PipelineOptions())
    papers = read_holdout(arguments.papers)
    measure_quality(enricher.model, papers)
    if arguments.catalogue:
        measure_off_domain(enricher.model, read_holdout(arguments.catalogue))
    sample = papers[:: 1 + len(papers) // _SPEED_SAMPLE_SIZE]
    [seconds] = measure_cpu_seconds(partial(enrich_raw_papers, enricher, sample))
    print_result("from raw text", {"papers_per_cpu_second": round(len(sample) / seconds)})


if __name__ == "__main__":
    main()
