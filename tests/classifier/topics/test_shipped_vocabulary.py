"""The shipped model's hierarchy, synonyms and display names."""

import csv
from graphlib import TopologicalSorter

import pytest

from classifier.topics.filters import TopicFilter
from paperwire import CSOClassifier, Pipeline
from tests.conftest import ROOT


@pytest.fixture(scope="module")
def vocabulary(pipeline):
    return pipeline.vocabulary


def get_ancestor_labels(vocabulary, term):
    return {vocabulary.labels[row] for row in vocabulary.get_ancestors(vocabulary.require_rows(term))}


def test_the_hierarchy_is_acyclic_with_a_small_top_level(vocabulary):
    parents = {row: vocabulary.get_parents(row) for row in range(len(vocabulary.labels))}
    TopologicalSorter(parents).prepare()
    (computer_science,) = vocabulary.require_rows("computer science")
    assert sum(not rows for rows in parents.values()) <= 25
    assert len(vocabulary.get_children(computer_science)) <= 40


@pytest.mark.parametrize(
    "term, ancestor, is_expected",
    [
        ("language model", "speech recognition", False),
        ("cyber security", "computer crime", False),
        ("intrusion detection", "computer security", True),
        ("gaussian splatting", "computer graphics", True),
        ("supply chain", "computer security", False),
    ],
)
def test_ancestors(vocabulary, term, ancestor, is_expected):
    assert (ancestor in get_ancestor_labels(vocabulary, term)) == is_expected


@pytest.mark.parametrize(
    "terms, name",
    [
        (["gpu", "graphics processing unit"], "GPU"),
        (["multi-agent", "multiagent system"], "multi-agent systems"),
        (["denial of service", "dos attacks", "denial of service attacks"], "denial-of-service attacks"),
        (["differential privacies"], "differential privacy"),
        (["iot", "internet of things"], "Internet of Things"),
    ],
)
def test_synonyms_are_one_topic_with_a_display_name(vocabulary, terms, name):
    assert [
        vocabulary.names[row] for row in {row for term in terms for row in vocabulary.require_rows(term)}
    ] == [name]


def test_uris_are_unique(vocabulary):
    assert len(set(vocabulary.uris)) == len(vocabulary.labels)


def test_former_labels_and_uris_resolve(vocabulary):
    with (ROOT / "recipes/topics/data/former_topics.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    for row in rows:
        vocabulary.require_rows(row["label"])
        if row["uri"]:
            uris = [vocabulary.uris[concept] for concept in vocabulary.require_rows(row["uri"])]
            assert uris == ([row["replacement_uri"]] if row["replacement"] else [])


def test_about_selects_exactly_the_papers_whose_full_event_has_the_topic(pipeline, vocabulary, samples):
    events = pipeline.enrich(samples)
    uris_by_id = {
        event.id: {topic.uri for topic in (*event.topics, *event.emerging, *event.broader)}
        for event in Pipeline(enhancement="all").enrich(samples)
    }
    for uri in sorted(set().union(*uris_by_id.values()))[::8]:
        is_about = TopicFilter(vocabulary, [uri])
        assert {event.id for event in events if is_about(event)} == {
            key for key, uris in uris_by_id.items() if uri in uris
        }


def test_about_a_category_loads_the_categories_model(samples):
    events = Pipeline(about="cs.CR").enrich(samples)
    assert 0 < len(events) < len(samples)
    assert all("cs.CR" in {category.id for category in event.categories} for event in events)


def test_the_semantic_module_knows_concepts_that_are_new_in_cso_3_5():
    result = CSOClassifier(modules="semantic", delete_outliers=False).run(
        "We evaluate large language models."
    )
    assert "large language models" in result["semantic"]


@pytest.mark.parametrize(
    "paper",
    [
        {
            "title": "Operant conditioning of heart rate",
            "abstract": "Subjects were given reinforcement for increases and decreases in heart rate. "
            "Learning curves show that feedback training produced reliable control in both groups.",
        },
        {
            "title": "Hexenprozesse und Verbrechen in der frühen Neuzeit",
            "abstract": "Die Arbeit untersucht die Hexenverfolgung im Herzogtum anhand von Gerichtsakten.",
        },
    ],
)
def test_a_paper_from_another_field_is_not_about_computer_science(pipeline, vocabulary, paper):
    (event,) = pipeline.enrich([paper])
    assert not TopicFilter(vocabulary, ["computer science"])(event)
