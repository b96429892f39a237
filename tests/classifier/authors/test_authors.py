import json
import subprocess
import sys

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from classifier.authors.model import encode_forecasts
from classifier.authors.training.corpus import AuthorCorpus
from classifier.authors.training.features import AuthorFeatures
from classifier.authors.training.vectors import train_vectors
from classifier.pipeline import Pipeline
from paperwire.cli.main import create_cli
from schemas.errors import PaperwireError
from schemas.normalisation.normaliser import to_paper
from tests.classifier.authors.community import FIELDS, get_member_name, make_community

ROBOTICIST = get_member_name("robotics", 0, 0)


def run(*arguments):
    result = CliRunner().invoke(create_cli(arguments[0]), list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return [json.loads(line) for line in result.stdout.splitlines()]


def write_papers(directory, papers):
    path = directory / "papers.jsonl"
    path.write_text("".join(json.dumps(paper) + "\n" for paper in papers))
    return path


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    directory = tmp_path_factory.mktemp("authors")
    papers = make_community()
    for paper in papers[-200:]:
        if paper["field"] != "robotics":
            paper["authors"].append("Wei Wang 0001" if paper["field"] == "security" else "Wei Wang 0002")
    papers.append({"title": "Motion planning", "authors": ["Zoë Nofield", ROBOTICIST], "year": 2019})
    papers.append({"title": "Malware", "authors": ["Sol Alone"], "year": 2019, "field": "Security"})
    run("train", "authors", write_papers(directory, papers), "-o", directory / "model")
    return directory / "model"


@pytest.fixture(scope="module")
def pipeline(model):
    return Pipeline(model=[model])


def predict_top_fields(pipeline, title, *authors):
    (event,) = pipeline.enrich([{"title": title, "authors": list(authors)}])
    return [author.fields[0].label if author.fields else None for author in event.author_fields]


def test_known_authors_keep_their_fields_on_any_paper(pipeline):
    names = ROBOTICIST, "ROBOTICSX, Ánna", "Wang, Wei 0001", "Wei Wang 0002"
    assert predict_top_fields(pipeline, "Encryption", *names) == [
        "robotics",
        "robotics",
        "security",
        "databases",
    ]


def test_an_author_whose_papers_have_no_field_gets_one(pipeline):
    assert predict_top_fields(pipeline, "Zzz", "Zoe Nofield") == ["robotics"]


def test_unknown_authors_are_inferred_from_the_paper_or_from_coauthors(pipeline):
    assert (
        predict_top_fields(pipeline, "Malware and access control", "New One", "New Two") == ["security"] * 2
    )
    assert predict_top_fields(pipeline, "Zzz", "New One", ROBOTICIST) == ["robotics"] * 2
    assert predict_top_fields(pipeline, "Zzz", "New One") == [None]
    assert predict_top_fields(pipeline, "Malware") == []


def test_an_event_does_not_depend_on_its_batch(pipeline):
    papers = [*make_community([2020], seed=1), {"title": "Sql"}, {"title": "Sql", "authors": ["?", "N. N."]}]
    batch_events = pipeline.enrich(papers)
    assert batch_events == [pipeline.enrich([paper])[0] for paper in papers]
    for paper, event in zip(papers[:60], batch_events, strict=False):
        assert [author.author for author in event.author_fields] == paper["authors"]


@given(st.lists(st.integers(0, 5), min_size=2, max_size=8).filter(any))
def test_forecasts_are_sorted_by_score_then_label(weights):
    scores = [int(1000 * weight / sum(weights) + 0.5) for weight in weights]
    expected = sorted(([field, s] for field, s in enumerate(scores) if s), key=lambda pair: -pair[1])[:3]
    assert [pair for pair in encode_forecasts(np.array([weights], float))[0].tolist() if pair[1]] == expected


def test_lookup_returns_the_profile(model, pipeline):
    (profile,) = run("authors", "Roboticsx,", "Anna", "--model", model, "--nearest", 3)
    assert profile["author"] == ROBOTICIST
    assert [field["label"] for field in profile["history"]] == ["robotics"]
    (event,) = pipeline.enrich([{"title": "Any", "authors": [ROBOTICIST]}])
    assert profile["fields"] == msgspec.to_builtins(event.author_fields[0].fields)
    assert len(profile["nearest"]) == 3
    assert all(other["fields"][0]["label"] == "robotics" for other in profile["nearest"])
    assert ROBOTICIST not in [other["author"] for other in profile["nearest"]]
    assert run("authors", "Sol Alone", "--model", model)[0]["nearest"] == []


def test_lookup_includes_numbered_namesakes(model):
    assert [p["author"] for p in run("authors", "wei wang", "--model", model)] == [
        "Wei Wang 0001",
        "Wei Wang 0002",
    ]
    assert len(run("authors", "Wei Wang 0002", "--model", model)) == 1


def test_a_failed_lookup_suggests_a_remedy(model):
    with pytest.raises(PaperwireError, match=f"Similar names: {ROBOTICIST}"):
        run("authors", "Anna Robotiksx", "--model", model)
    with pytest.raises(PaperwireError, match="paperwire train authors"):
        run("authors", ROBOTICIST)


def test_the_manifest_holds_quality_beside_a_baseline(model):
    manifest = json.loads((model / "manifest.json").read_text())
    assert manifest["quality"]["measured_on"].endswith("(2018–2019)")
    methods = manifest["quality"]["next_field"]["methods"]
    assert methods["paperwire"]["top1"] > 0.9 > 0.5 > methods["commonest field"]["top1"]
    assert manifest["sources"][0]["name"] == "papers.jsonl"


def test_the_test_period_does_not_leak_into_training(tmp_path):
    papers = make_community()
    for paper in papers:
        if paper["year"] >= 2018:
            paper["field"] = FIELDS[FIELDS.index(paper["field"]) - 1]
    (metrics,) = run("train", "authors", write_papers(tmp_path, papers), "-o", tmp_path / "model")
    assert metrics["next_field"]["methods"]["paperwire"]["top1"] == 0


def test_a_masked_authors_fields_do_not_leak_into_features():
    papers = [to_paper(paper) for paper in make_community()]
    corpus = AuthorCorpus.from_papers(papers)
    vectors, hidden = train_vectors(corpus), corpus.names.index(ROBOTICIST)
    labels = np.where(np.arange(len(vectors)) == hidden, -1, corpus.main_fields)
    before = AuthorFeatures(corpus, vectors, labels).build_tensor(np.arange(len(labels)))
    for paper in papers:
        if ROBOTICIST in paper.authors:
            paper.field = "security"
    assert np.array_equal(
        before,
        AuthorFeatures(AuthorCorpus.from_papers(papers), vectors, labels).build_tensor(
            np.arange(len(labels))
        ),
    )


def test_eval_compares_methods_and_draws_a_report(tmp_path):
    papers = [paper | {"field": f"<b>{paper['field']}"} for paper in make_community()]
    (metrics,) = run("eval", "authors", write_papers(tmp_path, papers), "--report", tmp_path / "report.html")
    for task in ("next_field", "hidden_field"):
        methods = metrics[task]["methods"]
        for method in (
            "paperwire",
            "SVM, one-vs-rest",
            "SVM, one-vs-one",
            "SVM, Crammer-Singer",
            "co-authors' vote",
        ):
            assert methods[method]["top1"] > 0.9
    page = (tmp_path / "report.html").read_text()
    assert page.count("<img") == 4
    assert "&lt;b&gt;robotics" in page
    assert "<b>" not in page


def test_eval_measures_a_model_on_later_papers_only(model, tmp_path):
    (metrics,) = run(
        "eval", "authors", write_papers(tmp_path, make_community([2019, 2020], seed=1)), "--model", model
    )
    assert metrics["measured_on"] == "60 papers (2020)"
    assert metrics["next_field"]["methods"]["own past field"]["top1"] == 1
    assert metrics["new_authors"]["methods"]["paperwire"]["top1"] > 0.9
    with pytest.raises(PaperwireError, match="dated after"):
        run("eval", "authors", write_papers(tmp_path, make_community()), "--model", model)


def test_two_fields_and_no_dates_are_enough_and_training_repeats_exactly(tmp_path):
    papers = [paper | {"year": None} for paper in make_community() if paper["field"] != "databases"]
    for name in "ab":
        run("train", "authors", write_papers(tmp_path, papers), "-o", tmp_path / name)
    assert (tmp_path / "a/manifest.json").read_text() == (tmp_path / "b/manifest.json").read_text()
    assert predict_top_fields(Pipeline(model=[tmp_path / "a"]), "Malware", ROBOTICIST) == ["robotics"]


def test_without_a_column_fields_come_from_topics(tmp_path):
    papers = [paper | {"field": None} for paper in make_community()]
    run("train", "authors", write_papers(tmp_path, papers), "-o", tmp_path / "model")
    pipeline = Pipeline(model=[tmp_path / "model"])
    top_fields = predict_top_fields(pipeline, "Zzz", *(get_member_name(field, 0, 0) for field in FIELDS))
    assert len(set(top_fields)) == 3
    assert set(top_fields) <= set(pipeline.vocabulary.labels) - {"computer science"}
    later = [paper | {"field": None} for paper in make_community([2020], seed=1)]
    (metrics,) = run("eval", "authors", write_papers(tmp_path, later), "--model", tmp_path / "model")
    assert metrics["next_field"]["cases"] > 20


@pytest.mark.parametrize(
    ("papers", "message"),
    [
        (make_community()[:12], "Too little data"),
        (make_community()[:2], "Too little data|at least two"),
        ([paper | {"authors": None} for paper in make_community()], "--field authors=COLUMN"),
        ([paper | {"field": "computing"} for paper in make_community()], "only the field 'computing'"),
        ([paper | {"authors": [f"A {paper['id']}"]} for paper in make_community()], "0 authors"),
    ],
)
def test_unusable_data_gets_a_clear_message(tmp_path, papers, message):
    with pytest.raises(PaperwireError, match=message):
        run("train", "authors", write_papers(tmp_path, papers), "-o", tmp_path / "model")
    assert not (tmp_path / "model").exists()


def test_a_misspelt_column_is_not_replaced_by_topics(tmp_path):
    papers = write_papers(
        tmp_path, [paper | {"field": None, "area": paper["field"]} for paper in make_community()]
    )
    with pytest.raises(PaperwireError, match="'aera'"):
        run("train", "authors", papers, "--field", "field=aera", "-o", tmp_path / "model")


def test_serving_imports_no_training_library(model):
    script = (
        "import sys, classifier.authors.profiles; from classifier.pipeline import Pipeline;"
        "Pipeline(model=sys.argv[1:]).enrich([{'title': 'Sql', 'authors': ['A B']}]);"
        "print(*{'sklearn', 'gensim', 'matplotlib'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, model], text=True).strip() == ""
