"""Rebuilds the shipped impact model: `python -m recipes.impact CITATIONS`."""

import argparse
from datetime import date
from pathlib import Path

from classifier.bundles.bundle import SHIPPED, Bundle
from classifier.bundles.write import describe_source_file
from classifier.impact.training.labels import rank_papers
from classifier.impact.training.train import train_impact
from schemas.formats import read_papers

_LICENCE = "None stated. The model holds hashes of terms and their weights, and no text."
_CREDIT = (
    "Paper Copilot's lists of accepted papers (papercopilot/paperlists), with titles and abstracts from "
    "the conferences' proceedings and citation counts from Google Scholar."
)
_SCOPE = "only papers accepted at AI, vision, language and robotics conferences from 2010 to 2022"
_COUNTED_ON = date(2025, 6, 12)


def build_model(citations: Path, output_directory: Path) -> Bundle:
    dataset = rank_papers(list(read_papers(citations)), "cohort", _COUNTED_ON)
    sources = [describe_source_file(citations, _LICENCE, _CREDIT)]
    return train_impact(
        dataset, output_directory, name="ai-conferences-2022", scope=_SCOPE, sources=sources, log=print
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("citations", type=Path, help="conference papers with citation counts")
    parser.add_argument("-o", dest="output_directory", type=Path, default=SHIPPED / "impact")
    print(build_model(**vars(parser.parse_args())).manifest.version)
