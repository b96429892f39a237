"""`train topics` and `eval topics`, on a synthetic corpus of three fields."""

import csv
import json
import random
import sys

import numpy as np
import pytest
import spacy

from classifier.bundles.bundle import Bundle
from classifier.text.hash_table import find_rows
from classifier.text.tokens import hash_words
from classifier.topics.features import FEATURE_NAMES
from classifier.topics.lexicon import ADJECTIVE, NOUN, OTHER
from classifier.topics.training.corpus import Corpus
from classifier.topics.training.fitting import TreeSettings, fit_trees, predict_probabilities
from classifier.topics.training.review import read_review
from classifier.topics.training.train import TopicTrainingSettings, train_topics
from classifier.topics.training.vocabularies import read_vocabulary
from paperwire import Paper, Pipeline
from tests.support.commands import run_paperwire, to_json_lines
from tests.support.training import get_labels, train_model, train_pipeline

VOCABULARY = """label,synonyms,parents,uri
astronomy,,white dwarfs,urn:astronomy
white dwarfs,degenerate stars,astronomy,urn:dwarfs
coral reefs,,,urn:reefs
inflation,,,urn:inflation
Mercury (planet),,astronomy,urn:planet
"""
# For each subject: a recurring phrase that the vocabulary lacks, and typical words.
FIELDS = {
    "white dwarfs": ("kilonova afterglows", "telescope orbit luminosity spectrum photon eclipse"),
    "coral reefs": ("ocean acidification", "fish algae lagoon plankton tide shark"),
    "inflation": ("price expectations", "bank wage currency tariff debt budget"),
}
UNNAMED_REEF_TITLE = "The fish and plankton of the lagoon in a tide of algae"


def generate_records(count):
    """Half of the records name their subject. All mention a random subject in passing."""
    rng = random.Random(0)
    for number in range(count):
        subject = rng.choice(list(FIELDS))
        phrase, words = FIELDS[subject][0], FIELDS[subject][1].split()
        sentences = [" of the ".join(rng.choices(words, k=6)).capitalize() + "." for _ in range(9)]
        theme = subject if number % 2 else rng.choice(words)
        title = f"On {phrase}" if number % 4 == 0 else f"The {rng.choice(words)} of {theme}"
        remark = f"Unlike {rng.choice(list(FIELDS))}, it needs extensive experiments."
        abstract = " ".join(
            [f"{title}. We study {theme}.", *sentences[: 1 + number % 9], remark, *sentences[:4]]
        )
        yield {"id": f"p{number}", "title": title, "abstract": abstract, "subjects": [subject.title()]}


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("training")
    (directory / "terms.csv").write_text(VOCABULARY)
    (directory / "corpus.jsonl").write_text(to_json_lines(generate_records(900)))
    return directory


def run_training(directory, name, *arguments):
    vocabulary = directory / "terms.csv"
    return run_paperwire(
        None, "train", "topics", "--vocabulary", vocabulary, "-o", directory / name, *arguments
    )


@pytest.fixture(scope="module")
def training(directory):
    return run_training(directory, "model", directory / "corpus.jsonl")


def test_names_are_matched_without_a_corpus_despite_a_cycle(tmp_path):
    train_pipeline(tmp_path, VOCABULARY)
    text = "We once saw a degenerate star near Mercury, and then went home to our coral reef."
    event = Pipeline(model=tmp_path / "model", enhancement="all").enrich([{"abstract": text}])[0]
    assert {topic.uri for topic in event.topics} >= {"urn:dwarfs", "urn:planet", "urn:reefs"}
    assert "urn:astronomy" in {topic.uri for topic in (*event.topics, *event.broader)}
    assert "emerging" not in event.to_dict()


def test_parents_without_a_row_are_reported(tmp_path):
    (tmp_path / "terms.csv").write_text("label,parents\nC++,C|Languages\nC#,Langauges\nLanguages,\n")
    messages = run_training(tmp_path, "model", "--language", "en").stderr
    assert "(2 in all): 'C', 'Langauges'" in messages
    assert "5 concepts" in messages


def test_training_prints_held_out_quality_beside_names_alone(training):
    quality = json.loads(training.stdout)
    assert quality["fitted"]["papers"] == quality["not fitted"]["papers"] == 900
    assert quality["fitted"]["f1"] > 0.95
    assert quality["not fitted"]["recall"] < 0.8


def test_unnamed_subject_is_proposed_with_evidence(directory, training):
    [topic] = Pipeline(model=directory / "model").enrich([{"title": UNNAMED_REEF_TITLE}])[0].topics
    assert (topic.label, topic.via) == ("coral reefs", ("semantic",))
    assert topic.evidence
    assert all(phrase in UNNAMED_REEF_TITLE for phrase in topic.evidence)


def test_word2vec_cache_is_built_if_gensim_is_installed(directory, training):
    assert len(Bundle(directory / "model").array("entries")) > 0


def test_without_gensim_training_reports_the_omission_and_mines_topics(directory, monkeypatch):
    monkeypatch.setitem(sys.modules, "gensim", None)
    corpus = Corpus(Paper(**record) for record in generate_records(900))
    trained = train_topics(read_vocabulary(directory / "terms.csv"), corpus, TopicTrainingSettings())
    assert "paperwire install gensim" in trained.notices[0]
    assert trained.quality["fitted"]["f1"] > 0.95
    assert "ocean acidification" in trained.builder.strings["labels"]


def test_subjects_are_the_vocabulary_if_none_is_given(tmp_path):
    trained = train_model(tmp_path, records=generate_records(200))
    assert trained.builder.strings["labels"] == ["Coral Reefs", "Inflation", "White Dwarfs"]
    assert get_labels(Pipeline(model=tmp_path), UNNAMED_REEF_TITLE) == {"Coral Reefs"}


def test_subjects_outside_the_vocabulary_are_reported(directory, tmp_path):
    records = [record | {"subjects": ["Botany"]} for record in generate_records(120)]
    notices = " ".join(train_model(tmp_path, directory / "terms.csv", records).notices)
    assert "Ignored 120 of 120 subjects, which are not in the vocabulary, such as 'Botany'" in notices
    assert "Nothing was learnt" in notices


def test_uncertain_topics_below_the_cut_off_fill_the_first_five(tmp_path):
    rng, tags = random.Random(0), [f"tag{number}" for number in range(8)]
    records = [
        record | {"subjects": [*record["subjects"], rng.choice(tags)]} for record in generate_records(200)
    ]
    min_score = train_model(tmp_path, records=records).builder.parameters["min_score"]
    paper = next(generate_records(1))
    assert len(Pipeline(model=tmp_path).enrich([paper])[0].topics) == 5
    assert len(Pipeline(model=tmp_path, min_score=min_score).enrich([paper])[0].topics) < 5


def test_emerging_topics_are_mined_with_their_nearest_concepts(directory, training):
    with (directory / "model-emerging.csv").open(encoding="utf-8-sig") as file:
        rows = {row["label"]: row for row in csv.DictReader(file)}
    assert rows["ocean acidification"]["near"].startswith("coral reefs")
    assert "extensive experiments" not in rows


def test_review_overrides_mining(directory, tmp_path):
    (tmp_path / "review.csv").write_text(
        "Label;Keep;Near\nOcean acidification;No;\nshark tides;yes;coral reefs\n"
    )
    records = [record | {"subjects": []} for record in generate_records(900)]
    trained = train_model(
        tmp_path / "m", directory / "terms.csv", records, review=read_review(tmp_path / "review.csv")
    )
    labels = trained.builder.strings["labels"]
    assert {"kilonova afterglows", "shark tides"} <= set(labels)
    assert "ocean acidification" not in labels


def test_tagger_option_takes_parts_of_speech_from_a_spacy_pipeline(tmp_path):
    tagger = spacy.blank("en")
    ruler = tagger.add_pipe("attribute_ruler")
    ruler.add([[{"LOWER": "lagoon"}]], {"TAG": "JJ"})
    ruler.add([[{"LOWER": "shark"}]], {"TAG": "VBZ"})
    tagger.to_disk(tmp_path / "tagger")
    (tmp_path / "terms.csv").write_text(VOCABULARY)
    (tmp_path / "corpus.jsonl").write_text(to_json_lines(generate_records(20)))
    run_training(tmp_path, "model", tmp_path / "corpus.jsonl", "--tagger", tmp_path / "tagger")
    bundle = Bundle(tmp_path / "model")
    rows = find_rows(bundle.array("word_table"), hash_words(["lagoon", "shark", "plankton"]))
    assert bundle.array("word_classes")[rows].tolist() == [ADJECTIVE, OTHER, NOUN]


def test_exported_trees_reproduce_the_targets():
    matrix = np.random.default_rng(0).integers(0, 10, (4000, len(FEATURE_NAMES))).astype(np.float32)
    targets = np.where((matrix[:, 0] > 5) & (matrix[:, 4] > 3), 0.9, 0.2)
    trees = fit_trees(matrix, targets, settings=TreeSettings(monotonic_features=()))
    errors = np.abs(predict_probabilities(trees, matrix) - targets)
    assert errors.max() < 0.01


def test_eval_counts_correct_wrong_and_missed_topics(tmp_path):
    train_pipeline(tmp_path, VOCABULARY)
    papers = [
        {"title": "Coral reefs and inflation", "tags": ["coral reefs", "not in the vocabulary"]},
        {"title": "Coral reefs", "tags": ["Coral Reef", "degenerate stars"]},
    ]
    arguments = "eval", "topics", "-", "--model", tmp_path / "model"
    failure = run_paperwire(None, *arguments, stdin=to_json_lines([{"title": "Reefs"}]), status=1)
    assert "--field subjects=" in failure.stderr
    result = run_paperwire(None, *arguments, "--field", "subjects=tags", stdin=to_json_lines(papers))
    metrics = json.loads(result.stdout)
    assert (metrics["precision"], metrics["recall"], metrics["f1"]) == (0.75, 0.75, 0.75)
    assert metrics["wrong"] == [{"label": "inflation", "papers": 1}]
    assert metrics["missed"] == [{"label": "white dwarfs", "papers": 1}]


def test_corpus_over_the_sample_limits_is_learnt(directory, tmp_path, monkeypatch):
    monkeypatch.setattr("classifier.topics.training.train._MAX_UNSUPERVISED_PAPERS", 500)
    monkeypatch.setattr("classifier.topics.training.learning._MAX_RANKER_PAPERS", 150)
    monkeypatch.setattr("classifier.topics.training.association._LARGE_CORPUS", 1000)
    trained = train_model(tmp_path / "model", directory / "terms.csv", generate_records(3000))
    assert trained.quality["fitted"]["papers"] == 150
    assert get_labels(Pipeline(model=tmp_path / "model"), UNNAMED_REEF_TITLE) == {"coral reefs"}
