"""Rebuilds the shipped categories model: `python -m recipes.categories PAPERS TAXONOMY CATALOGUE`."""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from classifier.bundles.bundle import SHIPPED, Bundle
from classifier.bundles.write import describe_source_file
from classifier.categories.taxonomy import CategoryEntry
from classifier.categories.training.labels import select_labelled_papers
from classifier.categories.training.train import DomainExamples, train_categories
from classifier.split import is_held_out
from classifier.text.languages import parse_languages
from recipes.dewey import CATALOGUE_CREDIT
from schemas.formats import read_papers
from schemas.paper import Paper

_PAPERS_CREDIT = ("CC0 1.0", "arXiv and the papers' authors. Authors and moderators chose the categories.")
_TAXONOMY_CREDIT = ("MIT", "arXiv's category taxonomy, from arXiv/arxiv-base.")
# Prefixes of Dewey numbers. Fields on the border, such as medicine and sociology, are in neither tuple.
_OUTSIDE_PREFIXES = ("17", "18", "19", "2", "32", "34", "35", "39", "64", "7", "8", "9")
_INSIDE_PREFIXES = ("003", "004", "005", "006", "332", "339", "51", "52", "53", "57", "621")


def build_model(
    papers: Path, taxonomy: Path, catalogue: Path, output_directory: Path, hold_out: bool = False
) -> Bundle:
    """Train on `papers`, or with `hold_out` on four fifths. A fifth of `catalogue` is always left out."""
    records = [
        record
        for record in read_papers(catalogue)
        if "en" in parse_languages(record.language) and not is_held_out(record.id)
    ]
    lines = taxonomy.read_text(encoding="utf-8").splitlines()
    return train_categories(
        select_labelled_papers(
            [paper for paper in read_papers(papers) if not (hold_out and is_held_out(paper.id))]
        ),
        output_directory,
        known_categories=[CategoryEntry(**json.loads(line)) for line in lines],
        domain=DomainExamples(
            _select_examples(records, _OUTSIDE_PREFIXES), _select_examples(records, _INSIDE_PREFIXES)
        ),
        name="arxiv-categories",
        sources=[
            describe_source_file(papers, *_PAPERS_CREDIT),
            describe_source_file(taxonomy, *_TAXONOMY_CREDIT),
            describe_source_file(catalogue, *CATALOGUE_CREDIT),
        ],
        log=print,
    )


def _select_examples(records: Sequence[Paper], prefixes: tuple[str, ...]) -> list[Paper]:
    """Return the records whose numbers all have one of `prefixes`, with and without their abstracts."""
    return [
        replace(record, abstract=abstract, keywords=[])  # many of the keywords are German
        for record in records
        if record.ddc and all(number.startswith(prefixes) for number in record.ddc)
        for abstract in dict.fromkeys((record.abstract, ""))
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("papers", type=Path, help="arXiv papers with categories")
    parser.add_argument("taxonomy", type=Path, help="JSON lines with id, label, archive and group")
    parser.add_argument("catalogue", type=Path, help="TIBKAT records with ddc and language")
    parser.add_argument("-o", dest="output_directory", type=Path, default=SHIPPED / "categories")
    parser.add_argument("--hold-out", action="store_true", help="leave a fifth of the papers for evaluation")
    print(build_model(**vars(parser.parse_args())).manifest.version)
