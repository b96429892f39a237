"""Rebuild the shipped topics model. It needs the recipes extra and spaCy's en_core_web_sm.

WHEEL is cso_classifier-2.1-py3-none-any.whl, of which one data file is read. DATA holds CSO.3.5.nt.zip and
the files named in recipes/topics/corpora.py. A fifth of each set of papers is left out, for measuring.
"""

import argparse
import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from classifier.bundles.bundle import SHIPPED
from classifier.bundles.write import describe_source_file, write_bundle
from classifier.topics.training.fitting import set_trees
from classifier.topics.training.shipped import GENERAL_TREES_PREFIX
from recipes.topics import sources, teacher
from recipes.topics.associations import train_associations
from recipes.topics.corpora import CREDITS, read_corpora
from recipes.topics.gold import cross_validate
from recipes.topics.hierarchy import build_vocabulary
from recipes.topics.matching import build_matching_model
from recipes.topics.ranker import PARAMETERS, fit_general_ranker, fit_ranker
from recipes.topics.tables import DATA_DIRECTORY
from recipes.topics.teachers import TeacherPapers, Teachers, select_teacher_papers

_ONTOLOGY_FILE = "CSO.3.5.nt.zip"
_ONTOLOGY_CREDIT = "The Computer Science Ontology, Knowledge Media Institute, The Open University"


def rebuild_model(
    wheel: Path, data_directory: Path, output_directory: Path, cache_directory: Path
) -> dict[str, Any]:
    corpora = read_corpora(data_directory)
    builder = build_matching_model(
        build_vocabulary(data_directory / _ONTOLOGY_FILE), corpora, wheel, cache_directory
    )
    groups = select_teacher_papers(corpora)
    general_trees = fit_general_ranker(builder, groups.judged)
    builder.set_arrays(
        **{GENERAL_TREES_PREFIX + name: array for name, array in general_trees._asdict().items()}
    )

    builder.parameters |= PARAMETERS
    associated = train_associations(builder, corpora, [paper for papers in groups for paper in papers])
    indices = np.split(np.arange(len(associated.papers)), np.cumsum(list(map(len, groups)))[:-1])
    papers = TeacherPapers(*map(associated.select_papers, indices))
    teachers = Teachers(builder, papers)
    rows = teachers.collect_rows(papers.unlabelled)
    quality = {"gold, cross-validated": cross_validate(builder, teachers, rows, corpora.gold)}
    set_trees(builder, fit_ranker(builder, teachers, rows, range(len(corpora.gold))))

    credits = [
        describe_source_file(data_directory / _ONTOLOGY_FILE, "CC-BY-4.0", _ONTOLOGY_CREDIT),
        sources.CACHE_SOURCE,
        teacher.SOURCE,
        *(describe_source_file(data_directory / name, *credit) for name, credit in CREDITS.items()),
        *(
            describe_source_file(path, "Apache-2.0", "model-labelled")
            for path in sorted(DATA_DIRECTORY.iterdir())
        ),
    ]
    write_bundle(
        output_directory,
        kind="topics",
        name="cso-3.5",
        arrays=builder.arrays,
        strings=builder.strings,
        sources=credits,
        parameters=builder.parameters,
        quality=quality,
    )
    return quality


def main() -> None:
    parser = argparse.ArgumentParser("python -m recipes.topics", description=__doc__)
    parser.add_argument("wheel", type=Path, metavar="WHEEL")
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("-o", dest="output", type=Path, default=SHIPPED / "topics", metavar="DIR")
    parser.add_argument(
        "--cache", type=Path, metavar="DIR", help="keeps sentence vectors and tags between builds"
    )
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary_directory:
        cache_directory = arguments.cache or Path(temporary_directory)
        cache_directory.mkdir(parents=True, exist_ok=True)
        quality = rebuild_model(arguments.wheel, arguments.data, arguments.output, cache_directory)
    print(json.dumps(quality, indent=2))


if __name__ == "__main__":
    main()
