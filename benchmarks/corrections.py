"""Measure `train topics --update` on the shipped model, or on another.

    python -m benchmarks.corrections PAPERS.jsonl OTHER_PAPERS.jsonl [--model DIR]

The corrections come from the `subjects` of 100 records of PAPERS. Each record adds one subject that the
model missed and rejects the model's best topic that is not a subject. OTHER_PAPERS should be unrelated.
"""

import argparse
import json
from itertools import batched, islice

import paperwire
from classifier.bundles.bundle import Bundle
from classifier.options import PipelineOptions
from classifier.topics.enricher import TopicEnricher
from classifier.topics.training.evaluate import predict_topics
from classifier.topics.training.subjects import SubjectResolver
from classifier.topics.training.update import update_topics

CORRECTED_PAPER_COUNT, MAX_PAPERS = 100, 2000


def load_papers(path):
    papers = islice(paperwire.read(path), MAX_PAPERS)
    return [paperwire.Paper(title=p.title, abstract=p.abstract, subjects=p.subjects) for p in papers]


def predict_all(model, papers):
    enricher = TopicEnricher(model, PipelineOptions())
    return [rows for batch in batched(papers, 200, strict=False) for rows in predict_topics(enricher, batch)]


def iter_corrections(bundle, papers):
    vocabulary = TopicEnricher(bundle, PipelineOptions()).vocabulary
    resolver = SubjectResolver(vocabulary, include_emerging=True)
    for paper, rows in zip(papers, predict_all(bundle, papers), strict=True):
        subject_rows = set().union(*resolver.resolve_all(paper.subjects))
        missed, wrong = sorted(subject_rows - set(rows)), [row for row in rows if row not in subject_rows]
        if missed and wrong:
            yield paperwire.Paper(
                title=paper.title,
                abstract=paper.abstract,
                subjects=[vocabulary.uris[missed[0]]],
                extra={"rejected_subjects": [vocabulary.uris[wrong[0]]]},
            )


def compare_topics(base, updated, papers):
    pairs = list(
        zip(map(set, predict_all(base, papers)), map(set, predict_all(updated, papers)), strict=True)
    )
    return {
        "topics_unchanged": round(sum(len(a & b) for a, b in pairs) / sum(len(a | b) for a, b in pairs), 4),
        "papers_unchanged": round(sum(a == b for a, b in pairs) / len(pairs), 4),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("papers")
    parser.add_argument("other_papers")
    parser.add_argument("--model", default="topics")
    arguments = parser.parse_args()
    bundle, papers = Bundle(arguments.model), load_papers(arguments.papers)
    corrections = list(islice(iter_corrections(bundle, papers), CORRECTED_PAPER_COUNT))
    builder, counts, _ = update_topics(bundle, corrections)
    corrected_titles = {paper.title for paper in corrections}
    uncorrected = [paper for paper in papers if paper.title not in corrected_titles]
    comparisons = {
        "same_file": compare_topics(bundle, builder, uncorrected),
        "other_file": compare_topics(bundle, builder, load_papers(arguments.other_papers)),
    }
    print(json.dumps(counts | comparisons))


if __name__ == "__main__":
    main()
