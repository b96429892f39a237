import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.svm import LinearSVC

from classifier.bundles.bundle import Bundle
from classifier.dewey.model import NOTATIONS
from classifier.dewey.selection import select_classes
from classifier.dewey.training.labels import label_papers, rank_sections
from classifier.dewey.training.svm import fit_svm
from classifier.pipeline import Pipeline
from schemas.errors import PaperwireError
from schemas.normalisation.normaliser import to_paper
from schemas.paper import Paper
from tests.classifier.dewey.records import SUBJECTS, generate_records, to_marcxml
from tests.classifier.linear.cli import run_command, write_records


def train_model(directory, records, *options, name="model"):
    path = write_records(directory / f"{name}.jsonl", records)
    return directory / name, run_command("train", "dewey", path, "-o", directory / name, *options)[0][0]


def predict_classes(model, *titles):
    return [event.dewey for event in Pipeline(model=[model]).enrich([{"title": title} for title in titles])]


def test_class_depth_follows_confidence(dewey_model):
    titles = ("firewall cipher", "Роман и поэзия", "theorem proof", "gardening")
    results = predict_classes(dewey_model, *titles)
    assert [dewey.class_ for dewey in results] == ["005", "891", "51", None]
    assert all(len(dewey.candidates) == 3 for dewey in results)
    assert {candidate.notation for candidate in results[2].candidates[:2]} == {"512", "516"}


def test_scores_are_calibrated(dewey_model):
    records = list(generate_records(1000, seed=1))
    best = [event.dewey.candidates[0] for event in Pipeline(model=[dewey_model]).enrich(records)]
    scores = np.array([candidate.score for candidate in best])
    is_correct = np.array([r["ddc"][0].startswith(c.notation) for r, c in zip(records, best, strict=True)])
    for group in (scores < 0.8, scores >= 0.8):
        assert is_correct[group].mean() == pytest.approx(scores[group].mean(), abs=0.1)


def test_a_class_does_not_depend_on_the_batch_or_on_the_label(dewey_model):
    records, pipeline = list(generate_records(30, seed=2)), Pipeline(model=[dewey_model])
    expected = [pipeline.enrich([record | {"ddc": ["999"]}])[0].dewey for record in records]
    assert [event.dewey for event in pipeline.enrich(records)] == expected


@pytest.mark.parametrize("learner", ["ensemble", "svm", "nb"])
def test_each_learner_beats_the_majority_class(tmp_path, learner):
    model, quality = train_model(tmp_path, generate_records(600), "--learner", learner)
    assert Bundle(model).manifest.quality == quality
    assert quality["records"] == 60
    assert quality["accuracy"]["3"] > 0.75
    assert quality["commonest_class"]["3"] < 0.3


def test_random_labels_give_no_class(tmp_path):
    numbers = ["004", "150", "330", "530", "610", "830"]
    _, quality = train_model(
        tmp_path, [r | {"ddc": [numbers[n % 6]]} for n, r in enumerate(generate_records(900))]
    )
    assert quality["accuracy"]["3"] < 0.3
    assert quality["class"]["given"] < 0.05


def test_updating_naive_bayes_equals_training_on_everything(tmp_path):
    old, new = list(generate_records(300, numbers=tuple(SUBJECTS)[:4])), list(generate_records(200, seed=1))
    first, _ = train_model(tmp_path, old, "--learner", "nb", name="first")
    updated, _ = train_model(tmp_path, new, "--update", first, name="updated")
    whole, _ = train_model(tmp_path, old + new, "--learner", "nb", name="whole")
    assert (Bundle(updated).array("text_weights") == Bundle(whole).array("text_weights")).all()
    assert predict_classes(updated, "quantum relativity")[0].candidates[0].notation == "530"
    with pytest.raises(PaperwireError, match="already counted"):
        train_model(tmp_path, new, "--update", updated, name="again")


def test_a_few_records_update_a_model_in_place(tmp_path):
    model, _ = train_model(tmp_path, generate_records(300), "--learner", "nb")
    few = write_records(
        tmp_path / "few.jsonl", [{"title": f"Beekeeping and honey {n}", "ddc": "638.1"} for n in range(5)]
    )
    assert (
        "earlier calibration and metrics are kept"
        in run_command("train", "dewey", few, "--update", model, "-o", model)[1]
    )
    assert predict_classes(model, "Honey and beekeeping")[0].candidates[0].notation == "638"


def test_only_naive_bayes_can_be_updated(tmp_path, dewey_model):
    with pytest.raises(PaperwireError, match="--learner nb"):
        train_model(tmp_path, generate_records(50, seed=1), "--update", dewey_model)


def test_update_of_the_shipped_model_names_the_cause(tmp_path):
    with pytest.raises(PaperwireError, match=r"cannot extend the model dewey-ensemble\+.*--learner nb"):
        train_model(tmp_path, generate_records(50), "--update", "dewey")


def test_marcxml_is_labelled_by_field_082(tmp_path):
    path = tmp_path / "catalogue.xml"
    path.write_text(to_marcxml(generate_records(200, numbers=("005.8", "530.1"))))
    run_command("train", "dewey", path, "-o", tmp_path / "model")
    [dewey] = predict_classes(tmp_path / "model", "quantum energy")
    assert [candidate.notation for candidate in dewey.candidates] == ["530", "005"]


def test_eval_measures_each_level_and_names_the_confusions(dewey_model, tmp_path):
    records = write_records(tmp_path / "new.jsonl", [*generate_records(400, seed=3), {"title": "No number"}])
    [metrics], stderr = run_command(
        "eval", "dewey", records, "--model", dewey_model, "--report", tmp_path / "r.html"
    )
    assert metrics["records"] == 400
    assert "no Dewey number: 1" in stderr
    assert 0.8 < metrics["accuracy"]["3"] < 0.95 < metrics["accuracy"]["2"] <= metrics["accuracy"]["1"]
    assert metrics["top_3"] > 0.99
    assert metrics["macro_f1"] == pytest.approx(metrics["accuracy"]["3"], abs=0.03)
    assert all(c["label"][:2] == c["taken_for"][:2] for c in metrics["confusions"][:2])
    assert (tmp_path / "r.html").read_text(encoding="utf-8").count("<img") == 4


@pytest.mark.parametrize(
    ("count", "overrides", "message"),
    [
        (10, {}, "Too few records .*: 10"),
        (50, {"ddc": []}, "--field ddc=COLUMN"),
        (50, {"ddc": ["[Fic]"]}, "None of the 50 records has a Dewey number"),
        (50, {"ddc": ["005"]}, "at least two sections"),
        (50, {"ddc": ["33", "37", "51", "53", "62"]}, "could mean 062 or 620"),
    ],
)
def test_unusable_data_raises_and_writes_no_model(tmp_path, count, overrides, message):
    with pytest.raises(PaperwireError, match=message):
        train_model(tmp_path, [record | overrides for record in generate_records(count)])
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize(
    ("numbers", "expected"),
    [
        (["j599/.7", "[Fic]"], (599,)),
        (["5.8"], (5,)),
        (["ddc:004", "005.133"], (5, 4)),
        (["004", "004.6", "005.133"], (4, 5)),
        (["2019"], ()),
    ],
)
def test_catalogue_numbers_are_parsed(numbers, expected):
    assert rank_sections(to_paper({"title": "A", "ddc": numbers}).ddc) == expected


@given(st.lists(st.text() | st.from_regex(r"[0-9]{3}(\.[0-9]{1,4})?", fullmatch=True), max_size=6))
def test_sections_are_independent_of_number_order(numbers):
    numbers = to_paper({"title": "A", "ddc": numbers}).ddc
    assert rank_sections(numbers) == rank_sections(numbers[::-1])
    assert all(0 <= section < 1000 for section in rank_sections(numbers))


def test_arxiv_categories_label_only_papers_without_a_number():
    papers = [
        Paper("a", extra={"categories": "math.NT cs.CR"}),
        Paper("b", extra={"categories": ["astro-ph.GA"]}),
        Paper("c", ddc=["150"], extra={"categories": ["cs.AI"]}),
    ]
    assert [record.sections[0] for record in label_papers(papers, use_arxiv_categories=True)] == [
        512,
        523,
        150,
    ]
    assert len(label_papers(papers)) == 1


@given(st.dictionaries(st.integers(0, 30) | st.integers(0, 999), st.integers(1, 99), min_size=3, max_size=8))
def test_selection_is_the_deepest_probable_notation(masses):
    row = np.zeros((1, 1000), np.float32)
    row[0, list(masses)] = np.array(list(masses.values())) ** 2 / (sum(m * m for m in masses.values()) + 0.37)
    [selected], [candidates], [scores] = select_classes(row)
    totals = {n: sum(row[0, s] for s in masses if NOTATIONS[s].startswith(n)) for n in NOTATIONS}
    likely = [n for n, total in totals.items() if (round(float(total), 3) if len(n) == 3 else total) >= 0.7]
    assert (NOTATIONS[selected] if selected >= 0 else None) == max(likely, key=len, default=None)
    assert scores == pytest.approx(np.sort(row[0])[:-4:-1], abs=0.00051)
    ranking = list(zip(-scores, candidates, strict=True))
    assert ranking == sorted(ranking)


def test_svm_matches_scikit_learn():
    random = np.random.default_rng(0)
    vectors = sparse.random(300, 40, 0.2, "csr", np.float32, random_state=0)
    labels = (vectors @ random.normal(size=(40, 3))).argmax(axis=1)
    weights, _ = fit_svm(vectors, np.where(labels[:, None] == range(3), 1, -1).astype(np.int8), 0.2, 50)
    expected = LinearSVC(C=0.2, intercept_scaling=0.5).fit(vectors, labels).coef_.T
    assert np.corrcoef(weights.ravel(), expected.ravel())[0, 1] > 0.99


def test_the_shipped_model_is_small_credited_and_without_captions():
    bundle = Bundle("dewey")
    assert sum(path.stat().st_size for path in bundle.path.iterdir()) <= 20_000_000
    assert bundle.manifest.sources[0].licence == "CC BY-SA 4.0"
    assert not bundle.strings["captions"]
    titles = {
        "Training deep neural networks for image recognition": "00",
        "Dark matter halos of dwarf galaxies": "52",
        "Einführung in das deutsche Strafrecht": "34",
        "Elliptic curves and modular forms": "51",
    }
    assert [dewey.class_[:2] for dewey in predict_classes("dewey", *titles)] == list(titles.values())


def test_serving_imports_no_training_library():
    program = (
        "import sys, paperwire\n"
        "import classifier.dewey.enricher, classifier.impact.enricher, classifier.categories.enricher\n"
        "print({'sklearn', 'gensim', 'matplotlib', 'scipy.optimize', 'scipy.stats'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"
