import numpy as np
import pytest

from classifier.bundles.bundle import Bundle
from classifier.categories.training.labels import get_categories
from classifier.pipeline import Pipeline
from schemas.errors import PaperwireError
from schemas.paper import Paper
from tests.classifier.categories.papers import generate_off_domain_papers, generate_papers
from tests.classifier.linear.cli import run_command, write_records


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    directory = tmp_path_factory.mktemp("categories")
    papers = write_records(directory / "papers.jsonl", generate_papers(1000))
    poems = write_records(directory / "poems.jsonl", generate_off_domain_papers(100))
    run_command("train", "categories", papers, "--off-domain", poems, "-o", directory / "model")
    return directory / "model"


def predict_categories(model, **paper):
    return Pipeline(model=[model]).enrich([paper])[0].categories


def test_manifest_stores_held_out_quality(model):
    quality = Bundle(model).manifest.quality
    assert quality["papers"] == 100
    assert quality["first_is_primary"] > 0.9


def test_arxiv_ids_get_their_label_and_group(model):
    [category] = predict_categories(model, title="galaxy halo redshift")
    assert (category.id, category.label, category.group) == (
        "astro-ph.GA",
        "Astrophysics of Galaxies",
        "Physics",
    )


def test_custom_category_is_labelled_with_its_id(model):
    [category] = predict_categories(model, title="parish charter village")
    assert (category.id, category.label, category.group) == ("Local history", "Local history", "")


def test_primary_category_precedes_cross_listing(model):
    categories = predict_categories(model, title="cipher malware", abstract="neural training")
    assert [category.id for category in categories] == ["cs.CR", "cs.LG"]


@pytest.mark.parametrize("title", ["sonnet rhyme word3", "Unbekannte Wörter", "?"])
def test_off_domain_or_unknown_text_gets_no_category(model, title):
    assert predict_categories(model, title=title) == []


def test_eval_metrics_agree_with_events(model, tmp_path):
    papers = list(generate_papers(200, seed=1))
    for paper in papers[:40]:
        paper["categories"] = ["math.NT"]  # which the model does not know
    path = write_records(tmp_path / "new.jsonl", [*papers, {"title": "Unlabelled"}])
    [metrics], stderr = run_command(
        "eval", "categories", path, "--model", model, "--report", tmp_path / "r.html"
    )
    pairs = zip(Pipeline(model=[model]).enrich(papers), papers, strict=True)
    expected = np.mean([event.categories[0].id == paper["categories"][0] for event, paper in pairs])
    assert metrics["first_is_primary"] == pytest.approx(expected)
    assert metrics["confusions"][0]["primary"] == "math.NT"
    assert "no category: 1" in stderr
    assert '<img alt="Calibration"' in (tmp_path / "r.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("count", "overrides", "message"),
    [
        (20, {}, "Too few papers have a category: 20"),
        (200, {"categories": []}, "None of the 200 papers has a category"),
        (200, {"categories": "cs.CR"}, "Every paper is in the category 'cs.CR'"),
        (200, {"categories": [f"Subject {number}" for number in range(1001)]}, "1,001 distinct categories"),
    ],
)
def test_unusable_data_raises_and_writes_no_model(tmp_path, count, overrides, message):
    path = write_records(tmp_path / "in.jsonl", [paper | overrides for paper in generate_papers(count)])
    with pytest.raises(PaperwireError, match=message):
        run_command("train", "categories", path, "-o", tmp_path / "model")
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (["cs.CR", "cs.LG"], ["cs.CR", "cs.LG"]),
        ("hep-th math.AG", ["hep-th", "math.AG"]),
        ("math.IT, cs.IT; cs.SY", ["cs.IT", "eess.SY"]),
        ("cs.AI, 68T05 68T20, I.2.7", ["cs.AI"]),
        ("Local history; maritime law", ["Local history", "maritime law"]),
        ("", []),
    ],
)
def test_category_fields_are_parsed(value, expected):
    assert get_categories(Paper(extra={"categories": value})) == expected
