"""The concept map against gensim's LDA, and how its cost grows with the corpus size.

    python -m benchmarks.concepts PAPERS.jsonl.gz [--papers 20000] [--sizes 6000 20000 60000]

Each record needs an `id`, a `title`, an `abstract` and `categories`, the primary one first.
The map is timed as a whole command, start-up and reading included; the LDA from texts already in memory.
"""

import argparse
import json
import os
import random
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from benchmarks.timing import time_command
from classifier.split import get_fold
from schemas.formats import read_papers
from schemas.paper import Paper

TUNING_FOLDS = (1, 2)  # the folds on which the map's constants were chosen


def measure_agreement(
    papers: Sequence[Paper], count: int = 20_000, passes: Sequence[int] = (1, 5)
) -> dict[str, Any]:
    """Score the map's communities, and as many LDA topics, against the categories of held-out papers."""
    from sklearn.metrics import normalized_mutual_info_score as nmi

    sample = _draw_sample([paper for paper in papers if get_fold(paper.id) not in TUNING_FOLDS], count)
    categories = [paper.extra["categories"][0] for paper in sample]
    cost, output = run_map(sample, ".json")
    tree = json.loads(output)
    topics = len(tree["children"])

    def compute_scores(groups: list[int]) -> dict[str, float]:
        largest = max(Counter(groups).values()) / len(groups)
        return {"nmi": round(nmi(categories, groups), 3), "largest_share": round(largest, 3)}

    communities = [
        -1 if document["community"] is None else document["community"] for document in tree["documents"]
    ]
    baselines = []
    for pass_count in passes:
        start = time.process_time()
        groups = fit_lda(sample, topics, pass_count)
        seconds = time.process_time() - start
        times = {"cpu_seconds": round(seconds, 1), "times_the_map": round(seconds / cost["cpu_seconds"], 1)}
        baselines.append({"passes": pass_count, **compute_scores(groups), **times})
    return {
        "communities": topics,
        "map": compute_scores(communities) | cost | {"unplaced": communities.count(-1)},
        "lda": baselines,
    }


def measure_scaling(
    papers: Sequence[Paper], sizes: Sequence[int] = (6_000, 20_000, 60_000)
) -> list[dict[str, Any]]:
    """Return the time and memory to build the page, for each of `sizes`."""
    return [run_map(_draw_sample(papers, size), ".html")[0] for size in sizes]


def fit_lda(papers: Sequence[Paper], topics: int, passes: int) -> list[int]:
    """Return each paper's most probable LDA topic."""
    from gensim.corpora import Dictionary
    from gensim.models import LdaModel
    from gensim.parsing.preprocessing import STOPWORDS
    from gensim.utils import simple_preprocess

    texts = [simple_preprocess(f"{paper.title} {paper.abstract}") for paper in papers]
    texts = [[word for word in text if word not in STOPWORDS] for text in texts]
    words = Dictionary(texts)
    words.filter_extremes(no_below=5, no_above=0.3)
    bags = list(map(words.doc2bow, texts))
    model = LdaModel(bags, topics, words, passes=passes, random_state=0, eval_every=None)
    return model.inference(bags)[0].argmax(axis=1).tolist()


def run_map(papers: Sequence[Paper], suffix: str) -> tuple[dict[str, Any], bytes]:
    """Run `paperwire map` on `papers`, without their categories. Return its cost and its output."""
    with tempfile.TemporaryDirectory() as directory:
        source, output = Path(directory, "papers.jsonl"), Path(directory, "map" + suffix)
        unlabelled_papers = [
            Paper(id=paper.id, title=paper.title, abstract=paper.abstract) for paper in papers
        ]
        source.write_bytes(msgspec.json.Encoder().encode_lines(unlabelled_papers))
        cost = time_command("map", source, "-o", output)._asdict()
        return {"papers": len(papers), **cost, "output_mb": output.stat().st_size / 1e6}, output.read_bytes()


def _draw_sample(papers: Sequence[Paper], count: int) -> list[Paper]:
    return random.Random(0).sample(list(papers), min(count, len(papers)))


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("--papers", type=int, default=20_000, help="how many to compare on")
    parser.add_argument("--passes", type=int, nargs="*", default=[1, 5], help="of the LDA")
    parser.add_argument("--sizes", type=int, nargs="*", default=[6_000, 20_000, 60_000])
    arguments = parser.parse_args()
    papers = list(read_papers(arguments.file))
    run_map(_draw_sample(papers, 200), ".json")  # so that no figure includes compiling
    scaling = measure_scaling(
        papers, arguments.sizes
    )  # first: Linux counts this process's memory in a child's peak
    print(
        json.dumps(
            {"scaling": scaling, "agreement": measure_agreement(papers, arguments.papers, arguments.passes)},
            indent=2,
        )
    )


if __name__ == "__main__":
    main()
