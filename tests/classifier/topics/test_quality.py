"""Floors for the shipped model's quality on the held-out fifth of the evaluation sets."""

from statistics import fmean, harmonic_mean

import pytest
from msgspec.structs import replace

import paperwire
from classifier.split import is_held_out
from classifier.topics.filters import TopicFilter
from classifier.topics.training.evaluate import evaluate_topics
from recipes.topics.tables import read_table, split_cell


def read_held_out(path):
    return [replace(paper, keywords=[]) for paper in paperwire.read(path) if is_held_out(paper.id)]


@pytest.mark.parametrize("name, min_recall", [("openreview", 0.63), ("subjects", 0.49)])
def test_recall_of_peoples_keywords(pipeline, data, name, min_recall):
    metrics = evaluate_topics(pipeline.topics, read_held_out(data / f"{name}.jsonl.gz"))
    assert metrics["recall_at_5"] >= min_recall


def test_fields_agree_with_arxiv_categories(pipeline, data):
    events, scores = pipeline.enrich(read_held_out(data / "arxiv_cs.jsonl.gz")), []
    for row in read_table("fields"):
        is_about, categories = (
            TopicFilter(pipeline.vocabulary, [row["label"]]),
            set(split_cell(row["categories"])),
        )
        actual = {event.id for event in events if is_about(event)}
        expected = {event.id for event in events if categories.intersection(event.paper.extra["categories"])}
        scores.append(harmonic_mean([len(actual & expected) / len(ids) for ids in (actual, expected)]))
    assert fmean(scores) >= 0.6


def test_papers_from_other_fields_get_few_topics(pipeline, data):
    events = pipeline.enrich(read_held_out(data / "arxiv_other.jsonl.gz"))
    assert fmean(len(event.topics) for event in events) <= 1.2
