"""Rebuilds the shipped Dewey model: `python -m recipes.dewey CATALOGUE PAPERS ARXIV...`."""

import argparse
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from classifier.bundles.bundle import SHIPPED, Bundle
from classifier.bundles.write import describe_source_file
from classifier.dewey.training.arxiv import get_primary_category
from classifier.dewey.training.labels import label_papers
from classifier.dewey.training.train import train_dewey
from classifier.linear.training import get_shuffled_order
from classifier.split import is_held_out
from schemas.formats import read_papers
from schemas.paper import Paper

CATALOGUE_CREDIT = (
    "CC BY-SA 4.0",
    "TIBKAT records of TIB, Leibniz Information Centre for Science and Technology, from the TIB-SID data set "
    "(D'Souza and others, arXiv:2603.10876). Changed: a sample, with abstracts cut short, made into term "
    "weights. This model is under the same licence: https://creativecommons.org/licenses/by-sa/4.0/",
)
_PAPERS_CREDIT = (
    "ODbL 1.0",
    "Contains information from the Bielefeld Academic Search Engine (BASE), selected by Christoph "
    "Broschinski, which is made available under the ODbL: https://opendatacommons.org/licenses/odbl/1-0/",
)
_ARXIV_CREDIT = (
    "CC0 1.0",
    "arXiv and the papers' authors. Their Dewey sections are model-labelled, by category.",
)
_MAX_PER_CATEGORY = 250  # more would bias every research paper towards computer science


def build_model(catalogue: Path, papers: Path, arxiv: Sequence[Path], output_directory: Path) -> Bundle:
    """Train on `catalogue` and on the papers of `papers` and `arxiv` that are not held out for evaluation."""
    records = label_papers([*read_papers(catalogue), *_read_training_papers([papers])])
    records += label_papers(_sample_by_category(_read_training_papers(arxiv)), use_arxiv_categories=True)
    sources = [
        describe_source_file(catalogue, *CATALOGUE_CREDIT),
        describe_source_file(papers, *_PAPERS_CREDIT),
    ]
    return train_dewey(
        records,
        output_directory,
        sources=sources + [describe_source_file(path, *_ARXIV_CREDIT) for path in arxiv],
        log=print,
    )


def _read_training_papers(paths: Sequence[Path]) -> list[Paper]:
    return [paper for paper in read_papers(paths) if not is_held_out(paper.id)]


def _sample_by_category(papers: Sequence[Paper]) -> list[Paper]:
    counts: Counter[str] = Counter()
    sample = []
    for paper in (papers[index] for index in get_shuffled_order(papers)):
        counts[category := get_primary_category(paper)] += 1
        if counts[category] <= _MAX_PER_CATEGORY:
            sample.append(paper)
    return sample


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("catalogue", type=Path, help="TIBKAT records with ddc")
    parser.add_argument("papers", type=Path, help="BASE records with ddc")
    parser.add_argument("arxiv", type=Path, nargs="+", help="arXiv papers with categories")
    parser.add_argument("-o", dest="output_directory", type=Path, default=SHIPPED / "dewey")
    print(build_model(**vars(parser.parse_args())).manifest.version)
