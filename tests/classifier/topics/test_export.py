"""`paperwire vocabulary`, and training from what it writes."""

import random
from dataclasses import replace
from pathlib import Path

import pytest

from classifier.bundles.bundle import Bundle
from classifier.topics.training.concepts import Concept, load_concepts
from classifier.topics.training.vocabularies import read_vocabulary, write_vocabulary
from paperwire import PaperwireError, Pipeline
from tests.support.commands import run_paperwire
from tests.support.training import train_model, train_pipeline

RELEASE_0_1_MODEL = Path(__file__).parents[2] / "golden" / "release-0.1" / "topics"
TABLE = """uri,label,display name,synonyms,mined names,parents,emerging
T1,graphics processing units,GPU,gpu,,T2,
T2,hardware,,,,,
,gpu clusters,GPU clusters,,GPU farms,T1,yes
"""


def normalise_concepts(concepts):
    """RDF has no order of concepts or of names."""
    return {c.uri: replace(c, synonyms=sorted(c.synonyms), mined=sorted(c.mined)) for c in concepts}


@pytest.mark.parametrize("name", ["export.csv", "export.ttl"])
def test_a_model_trained_from_an_export_has_the_same_vocabulary(tmp_path, name):
    train_pipeline(tmp_path, TABLE)
    run_paperwire(None, "vocabulary", "--model", tmp_path / "model", "-o", tmp_path / name)
    train_model(tmp_path / "copy", tmp_path / name)
    concepts = load_concepts(Bundle(tmp_path / "copy"))
    assert concepts == load_concepts(Bundle(tmp_path / "model"))
    assert concepts[0] == Concept("graphics processing units", "T1", ["GPU"], ["T2"], name="GPU")
    event = Pipeline(model=tmp_path / "copy").enrich([{"title": "Cooling GPU farms"}])[0]
    assert [(topic.name, topic.uri) for topic in event.emerging] == [
        ("GPU clusters", "urn:paperwire:topic:gpu_clusters")
    ]
    assert [topic.uri for topic in event.broader] == ["T1"]


@pytest.mark.parametrize("name", ["export.csv", "export.ttl"])
@pytest.mark.parametrize("model", ["topics", RELEASE_0_1_MODEL])
def test_stored_vocabularies_survive_a_round_trip(tmp_path, model, name):
    concepts = load_concepts(Bundle(model))
    write_vocabulary(tmp_path / name, concepts, "en")
    assert normalise_concepts(read_vocabulary(tmp_path / name)) == normalise_concepts(concepts)


@pytest.mark.parametrize("name", ["export.csv", "export.ttl"])
def test_separators_quotes_and_formulas_survive_a_round_trip(tmp_path, name):
    rng = random.Random(0)

    def generate_text():
        return (
            "".join(rng.choices(["=", "-", ";", "|", "\\", '"', ",", "<", "é", "a b", "@", "+"], k=4)) + "x"
        )

    concepts = [Concept("root", "id;0")]
    for number in range(1, 200):
        label, parents = generate_text() + "y", [rng.choice(concepts).uri]
        concepts.append(
            Concept(label, f"id;{number}", [generate_text()], parents, [generate_text()], generate_text())
        )
    write_vocabulary(tmp_path / name, concepts, "en")
    assert normalise_concepts(read_vocabulary(tmp_path / name)) == normalise_concepts(concepts)


def test_an_unknown_extension_is_refused(tmp_path):
    with pytest.raises(PaperwireError, match=r"must end in \.csv"):
        write_vocabulary(tmp_path / "export.xlsx", [], "en")
