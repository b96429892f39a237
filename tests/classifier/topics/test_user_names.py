"""Matching the names of a user's vocabulary: variants, ambiguity, and other languages."""

import random
from pathlib import Path

import pytest

from paperwire import Pipeline
from tests.support.training import get_labels, train_model, train_pipeline

SAMPLES = Path(__file__).with_name("vocabularies")
GERMAN_LABELS = ["Kind", "Krankenhaus", "Haus", "Marketing", "Unternehmen", "Soziale Arbeit", "Wirt", "Teil"]


@pytest.mark.parametrize(
    "name, title, expected",
    [
        ("vocab-ampersand.ttl", "Shaping beams and pulses from lasers", {"Beams & pulses", "Lasers"}),
        ("vocab-ampersand.ttl", "Laser-driven beams & pulses", {"Beams & pulses", "Lasers"}),
        ("vocab-nested.ttl", "Training neural networks", {"Neural networks"}),
        ("vocab-nested.ttl", "Neural networks for routing in networks", {"Neural networks", "Networks"}),
        ("vocab-annif.csv", "Drainage of a peat bog", {"peat bog", "drainage"}),
        ("vocab-levels.csv", "A survey of flare stars", {"Flare stars"}),
    ],
)
def test_sample_vocabularies(tmp_path, name, title, expected):
    train_model(tmp_path, SAMPLES / name)
    assert get_labels(Pipeline(model=tmp_path), title) == expected


@pytest.mark.parametrize(
    "title, expected",
    [("Stem cells in biology", {"T1"}), ("Cells of batteries", {"T2"}), ("On cells", {"T1", "T2"})],
)
def test_the_hierarchy_decides_between_homonyms(tmp_path, title, expected):
    train_model(tmp_path, SAMPLES / "vocab-homonyms.csv")
    topics = Pipeline(model=tmp_path).enrich([{"title": title}])[0].topics
    assert {topic.uri for topic in topics if topic.label == "cells"} == expected


def test_inverted_and_conjoined_names_match_their_variants(tmp_path):
    pipeline = train_pipeline(tmp_path, 'label\n"Child, Preschool"\nResearch and development\n')
    assert get_labels(pipeline, "Research & development for the preschool child") == {
        "Child, Preschool",
        "Research and development",
    }


def test_an_english_vocabulary_ignores_single_words_of_other_languages(tmp_path):
    pipeline = train_pipeline(tmp_path, "label\nGift\nProteins\n")
    assert get_labels(pipeline, "Das Gift der Schlangen und die Wirkung") == set()
    assert get_labels(pipeline, "Gift", language="ger") == set()
    assert get_labels(pipeline, "De novo proteins") == {"Proteins"}


@pytest.fixture(scope="module")
def german(tmp_path_factory):
    return train_pipeline(tmp_path_factory.mktemp("german"), "\n".join(["label", *GERMAN_LABELS]), "de")


@pytest.mark.parametrize(
    "title, language, expected",
    [
        ("Soziale Arbeit mit Kindern in Krankenhäusern", "", {"Kind", "Krankenhaus", "Soziale Arbeit"}),
        ("Onlinemarketing in Familienunternehmen", "", {"Marketing", "Unternehmen"}),
        ("Methoden der sozialen Arbeit", "de-AT", {"Soziale Arbeit"}),
        ("Das Kinderkrankenhaus", "ger", {"Kind", "Krankenhaus"}),
        ("Der Vorteil der Wirtschaft", "", set()),
        ("A new kind of telescope", "", set()),
        ("Kind words", "en", set()),
    ],
)
def test_german_inflections_and_compounds(german, title, language, expected):
    assert get_labels(german, title, language=language) == expected


def test_evidence_quotes_the_whole_compound(german):
    topics = german.enrich([{"title": "Onlinemarketing in Familienunternehmen"}])[0].topics
    assert {topic.label: topic.evidence for topic in topics} == {
        "Marketing": ["Onlinemarketing"],
        "Unternehmen": ["Familienunternehmen"],
    }


def test_compound_splitting_does_not_depend_on_the_batch(german):
    rng, pieces = random.Random(0), [*GERMAN_LABELS, "s", "en", "familien", " ", " ", "-", "ß", "语", ". "]
    papers = [
        {
            "title": "x " + "".join(rng.choices(pieces, k=rng.randrange(30))),
            "abstract": rng.choice(["", "Kinder"]),
        }
        for _ in range(100)
    ]
    assert german.enrich(papers) == [german.enrich([paper])[0] for paper in papers]


def test_subjects_are_learnt_from_swedish_records(tmp_path):
    rng = random.Random(0)
    words_by_subject = {
        "sjukhus": ["läkare", "patienter", "vården", "operationer", "barnsjukhuset"],
        "skola": ["lärare", "elever", "betygen", "lektioner", "grundskolorna"],
    }
    records = [
        {
            "title": rng.choice(words),
            "abstract": " och ".join(rng.choices(words[:4], k=250)),
            "subjects": [subject],
        }
        for subject, words in list(words_by_subject.items()) * 110
    ]
    trained = train_model(tmp_path, records=[record | {"language": "swe"} for record in records])
    assert trained.builder.language == "sv"
    paper = {"title": "Grundskolorna", "abstract": "Lärare och elever"}
    [topic] = Pipeline(model=tmp_path).enrich([paper])[0].topics
    assert (topic.label, topic.evidence) == ("skola", ["Grundskolorna"])
    assert get_labels(
        Pipeline(model=tmp_path), "Elever", abstract="Lektioner och betygen för lärare och elever"
    ) == {"skola"}


@pytest.mark.parametrize(
    "language, labels, title",
    [
        ("", ["hôpital", "cheval", "réseau social"], "Les chevaux, l'hôpital et les réseaux sociaux"),
        ("es", ["niño", "lápiz", "red social"], "Los niños, sus lápices y las redes sociales"),
        ("sv", ["böcker", "sjukhus", "skola"], "Boken på barnsjukhuset och i grundskolorna"),
    ],
)
def test_inflections_in_french_spanish_and_swedish(tmp_path, language, labels, title):
    pipeline = train_pipeline(tmp_path, "\n".join(["label", *labels]), language)
    assert get_labels(pipeline, title) == set(labels)
