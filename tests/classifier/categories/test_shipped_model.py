import itertools

import pytest

from classifier.bundles.bundle import Bundle
from classifier.categories.taxonomy import find_category_ids, load_taxonomy
from classifier.pipeline import Pipeline
from classifier.split import is_held_out
from schemas.formats import read_papers
from streams.demo import SAMPLES


@pytest.fixture(scope="module")
def pipeline():
    return Pipeline(model=["categories"])


def test_bundle_has_149_categories_in_at_most_12_mb():
    bundle = Bundle("categories")
    assert len(load_taxonomy(bundle)) == 149
    assert sum(path.stat().st_size for path in bundle.path.iterdir()) <= 12_000_000


@pytest.mark.parametrize(
    ("title", "expected"),
    [
        ("Dark matter halos of dwarf galaxies", "astro-ph.GA"),
        ("Elliptic curves and modular forms", "math.NT"),
        ("Detecting ransomware attacks in encrypted network traffic", "cs.CR"),
        ("Quantum error correction with superconducting qubits", "quant-ph"),
        ("Holography in de Sitter space", "hep-th"),
    ],
)
def test_title_gets_its_category_first(pipeline, title, expected):
    assert pipeline.enrich([{"title": title}])[0].categories[0].id == expected


@pytest.mark.parametrize(
    "title",
    [
        "The theology of grace in the medieval church",
        "Women and marriage in the Victorian novel",
        "Witch trials in early modern Germany",
        "Neuronale Netze zur Erkennung von Bildern",
        "Apprentissage profond pour la reconnaissance de la parole",
        "Redes neuronales para la clasificación de imágenes",
        "Нейронные сети для распознавания изображений",
        "基于深度学习的图像识别方法",
    ],
)
def test_humanities_and_other_languages_get_no_category(pipeline, title):
    assert pipeline.enrich([{"title": title}])[0].categories == []


def test_scores_are_descending_probabilities(pipeline):
    for event in pipeline.enrich(read_papers(SAMPLES)):
        scores = [category.score for category in event.categories]
        assert [1, *scores, 0] == sorted([1, *scores, 0], reverse=True)


def test_categories_are_independent_of_the_batch(pipeline):
    papers = list(read_papers(SAMPLES))
    expected = [pipeline.enrich([paper])[0].categories for paper in papers]
    assert [event.categories for event in pipeline.enrich(papers)] == expected


def test_most_humanities_records_get_no_category(pipeline, data):
    records = [
        record
        for record in itertools.islice(read_papers(data / "ddc.jsonl.gz"), 20_000)
        if is_held_out(record.id) and record.ddc[0][0] in "2789"
    ]
    assert sum(not event.categories for event in pipeline.enrich(records)) >= 0.9 * len(records)


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ("cs.cr", {"cs.CR"}),
        ("Cryptography  and security", {"cs.CR"}),
        ("math.IT", {"cs.IT"}),
        ("Machine Learning", {"cs.LG", "stat.ML"}),
        ("econ", {"econ.EM", "econ.GN", "econ.TH"}),
        ("Economics", {"econ.EM", "econ.GN", "econ.TH"}),
        ("gardening", set()),
        ("", set()),
    ],
)
def test_terms_resolve_to_category_ids(term, expected):
    assert find_category_ids(load_taxonomy(), term) == expected


def test_group_includes_all_of_its_archives():
    assert find_category_ids(load_taxonomy(), "physics") >= {"physics.optics", "hep-th", "astro-ph.GA"}
