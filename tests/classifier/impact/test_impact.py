import random
from datetime import date

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from classifier.bundles.bundle import Bundle
from classifier.impact.training.labels import rank_papers
from classifier.pipeline import Pipeline
from schemas.errors import PaperwireError
from schemas.paper import Paper
from tests.classifier.impact.papers import generate_papers, to_openalex_json, to_scopus_csv
from tests.classifier.linear.cli import run_command, write_records

TODAY = date(2025, 6, 1)


def train_model(directory, papers, *options):
    [quality], stderr = run_command(
        "train", "impact", write_records(directory / "in.jsonl", papers), "-o", directory / "m", *options
    )
    return directory / "m", quality, stderr


def predict_impacts(model, *papers):
    return [event.impact for event in Pipeline(model=[model]).enrich(papers)]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    return train_model(tmp_path_factory.mktemp("impact"), generate_papers(1500))


def test_training_measures_at_random_and_on_later_years(trained):
    model, quality, _ = trained
    assert Bundle(model).manifest.quality == quality
    assert quality["later"]["from"] == 2020
    for metrics in (quality["random"], quality["later"]):
        assert metrics["base_rate"] == pytest.approx(0.1, abs=0.01)
        assert metrics["auc"]["model"] > 0.75
        assert metrics["lift"]["model"] > 3
        assert metrics["auc"]["venue_and_year"] < 0.6


def test_random_counts_are_not_predicted(tmp_path):
    rng = random.Random(1)
    _, quality, _ = train_model(
        tmp_path, [p | {"citations": rng.randrange(500)} for p in generate_papers(1000)]
    )
    assert quality["random"]["auc"]["model"] == pytest.approx(0.5, abs=0.08)


def test_global_label_depends_on_the_venue(tmp_path, trained):
    model, quality, _ = train_model(tmp_path, generate_papers(600), "--label", "global")
    assert quality["random"]["auc"]["venue_and_year"] > 0.8
    variants = [{"title": "Review of word1", "venue": venue} for venue in ("BIG  journal", "Small Journal")]
    big, small = predict_impacts(model, *variants)
    assert big.probability > small.probability + 0.3
    big, small = predict_impacts(trained[0], *variants)
    assert big.probability == pytest.approx(small.probability, abs=0.15)


def test_authors_are_used_only_with_the_names_flag(tmp_path, trained):
    names = ("Ada Famous", "Famous, Ada", "Bo Other1")
    variants = [{"title": "Note on word1", "abstract": "word2 word3", "authors": [name]} for name in names]
    famous, _, other = predict_impacts(trained[0], *variants)
    assert famous == other
    famous, inverted, other = predict_impacts(
        train_model(tmp_path, generate_papers(600), "--names")[0], *variants
    )
    assert famous == inverted
    assert famous.percentile > other.percentile + 10


@pytest.mark.parametrize("overrides", [{}, {"venue": ""}, {"published": "2024"}])
def test_probabilities_and_percentiles_are_calibrated(trained, overrides):
    results = predict_impacts(trained[0], *(paper | overrides for paper in generate_papers(1000, seed=1)))
    assert np.mean([impact.probability for impact in results]) == pytest.approx(0.1, abs=0.03)
    assert np.mean([impact.percentile >= 90 for impact in results]) == pytest.approx(0.1, abs=0.05)
    assert {impact.percentile for impact in results} <= set(range(100))


def test_an_impact_does_not_depend_on_the_batch_or_on_the_count(trained):
    papers = list(generate_papers(30, seed=2, years=range(1990, 2030)))
    pipeline = Pipeline(model=[trained[0]])
    expected = [pipeline.enrich([paper | {"citations": 0}])[0].impact for paper in papers]
    assert [event.impact for event in pipeline.enrich(papers)] == expected


def test_eval_draws_three_curves_and_states_the_base_rate(trained, tmp_path):
    papers = write_records(tmp_path / "new.jsonl", generate_papers(500, seed=3))
    [metrics], stderr = run_command(
        "eval", "impact", papers, "--model", trained[0], "--report", tmp_path / "r.html"
    )
    assert metrics["measured"]["auc"]["model"] > 0.75
    assert "optimistic" not in stderr
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert all(f'<img alt="{title}"' in page for title in ("ROC curve", "Lift", "Calibration"))
    assert f"Base rate: {metrics['measured']['base_rate']:.1%}" in page
    assert (
        "optimistic"
        in run_command("eval", "impact", trained[0].with_name("in.jsonl"), "--model", trained[0])[1]
    )


def test_min_impact_makes_a_reading_list(trained, tmp_path):
    papers = write_records(tmp_path / "new.jsonl", generate_papers(200, seed=4))
    events, _ = run_command("classify", papers, "--model", trained[0], "--min-impact", 90)
    assert 8 < len(events) < 40
    assert all(event["paper"]["title"].startswith("Review") for event in events)


def test_scopus_and_openalex_exports_train_in_one_command(tmp_path):
    for name, export in (("scopus.csv", to_scopus_csv), ("openalex.json", to_openalex_json)):
        (tmp_path / name).write_text(export(generate_papers(400)))
        [quality], _ = run_command("train", "impact", tmp_path / name, "-o", tmp_path / "m")
        assert quality["random"]["papers"] == 400
        assert quality["random"]["auc"]["model"] > 0.75
        assert set(Bundle(tmp_path / "m").strings["peers"][0]) == {"big journal", "small journal"}


def test_one_year_with_no_venues_trains_and_reports_the_missing_holdout(tmp_path):
    model, quality, stderr = train_model(
        tmp_path, [p | {"venue": ""} for p in generate_papers(300, years=[2020])]
    )
    assert "later" not in quality
    assert "too few years" in stderr
    assert 0 < predict_impacts(model, {"title": "Review of word1", "venue": "New"})[0].probability < 1


@pytest.mark.parametrize(
    ("count", "overrides", "message"),
    [
        (50, {}, "Too few papers .*: 50"),
        (300, {"citations": None}, "--field citations=COLUMN"),
        (300, {"published": ""}, "--field published=COLUMN"),
        (300, {"citations": 0}, "nearly all equal"),
    ],
)
def test_unusable_data_raises_and_writes_no_model(tmp_path, count, overrides, message):
    with pytest.raises(PaperwireError, match=message):
        train_model(tmp_path, [paper | overrides for paper in generate_papers(count)])
    assert not (tmp_path / "m").exists()


def test_the_label_is_citations_per_day():
    old = [Paper(str(n), "A", published="2005", citations=100 + n) for n in range(18)]
    young = [Paper(f"y{n}", "A", published="2024-06", citations=20 + n) for n in range(2)]
    assert np.flatnonzero(rank_papers(old + young + young, "global", TODAY).is_top).tolist() == [18, 19]


@given(st.lists(st.tuples(st.sampled_from("AB"), st.integers(2019, 2026), st.integers(0, 50)), min_size=1))
def test_top_papers_are_a_minority_and_have_citations(rows):
    papers = [
        Paper(str(n), "A", venue=v, published=str(y), citations=c) for n, (v, y, c) in enumerate(rows * 5)
    ]
    data = rank_papers(papers, "cohort", TODAY)
    assert data.is_top.mean() <= 0.2
    assert ((data.ranks > 0) & (data.ranks < 1)).all()
    assert all(paper.citations for paper in data.select_papers(data.is_top).papers)


def test_the_shipped_model_is_small_and_states_its_scope():
    bundle = Bundle("impact")
    assert sum(path.stat().st_size for path in bundle.path.iterdir()) <= 5_000_000
    assert "2022" in bundle.manifest.version
    assert "conferences" in bundle.manifest.parameters["knows"]
    assert not bundle.manifest.parameters["names"]
    broad, narrow = predict_impacts(
        "impact",
        {
            "title": "OpenSight: A Simple Baseline for Large-Scale Vision-Language Pre-training",
            "abstract": "We introduce a simple transformer and a new benchmark. It outperforms the state of "
            "the art by a large margin on many downstream tasks. Code and models are available.",
        },
        {
            "title": "On the tuning of a valve for a pipe inspection device",
            "abstract": "This paper describes the tuning of a valve. An experiment confirmed the procedure.",
        },
    )
    assert broad.percentile > 80
    assert narrow.percentile < 20
