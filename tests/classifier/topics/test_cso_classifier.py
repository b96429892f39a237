"""The interfaces of cso-classifier."""

import gzip
import json
from statistics import fmean

import pytest

import classifier.classifier as cso
from paperwire import CSOClassifier

PAPER = {
    "title": "Protecting privacy in online social networks",
    "abstract": "We apply data mining to graphs. The learning curve of the component is steep.",
    "keywords": ["graph theory", "anonymization"],
}
LISTS = ["syntactic", "semantic", "union", "enhanced"]


def test_the_four_lists():
    result = cso.run_cso_classifier(PAPER)
    assert list(result) == LISTS
    assert {"data mining", "graph theory", "online social networks"} <= set(result["syntactic"])
    assert result["union"] == sorted({*result["syntactic"], *result["semantic"]})
    assert result["enhanced"]
    assert set(result["enhanced"]).isdisjoint(result["union"])


def test_modules_and_enhancement():
    both = cso.run_cso_classifier(PAPER)
    syntactic = cso.run_cso_classifier(PAPER, modules="syntactic", enhancement="no")
    assert syntactic == {
        "syntactic": both["syntactic"],
        "semantic": [],
        "union": both["syntactic"],
        "enhanced": [],
    }
    assert cso.run_cso_classifier(PAPER, modules="semantic")["union"] == sorted(both["semantic"])
    assert set(both["enhanced"]) < set(cso.run_cso_classifier(PAPER, enhancement="all")["enhanced"])
    with pytest.raises(ValueError, match="modules"):
        cso.run_cso_classifier(PAPER, modules="neither")


@pytest.mark.parametrize("paper", ["", {}, {"title": None}, "数据挖掘", {"venue": "Data mining"}])
def test_nothing_to_classify_gives_empty_lists(paper):
    assert cso.run_cso_classifier(paper) == {name: [] for name in LISTS}


def test_a_batch_agrees_with_single_papers_and_survives_a_bad_one():
    papers = {1: PAPER, "text": PAPER | {"keywords": "graph theory, anonymization"}, "bad": 7}
    results = cso.run_cso_classifier_batch_mode(papers, workers=2)
    assert results[1] == results["text"] == cso.run_cso_classifier(PAPER)
    assert results["bad"]["union"] == []
    assert results["bad"]["error"]


def test_the_class_drops_outliers_unless_told_not_to():
    unfiltered = CSOClassifier(delete_outliers=False).run(PAPER)
    assert unfiltered == cso.run_cso_classifier(PAPER)
    assert {"online social networks"} < set(CSOClassifier().run(PAPER)["union"]) < set(unfiltered["union"])


def test_explanations_weights_and_filters():
    classifier = CSOClassifier(
        explanation=True, get_weights=True, filter_by=["data mining"], delete_outliers=False
    )
    result = classifier.batch_run({"a": PAPER})["a"]
    assert set(result["explanation"]) == {*result["union"], *result["enhanced"]}
    assert "data mining" in result["explanation"]["data mining"]
    assert result["syntactic_weights"]["data mining"] == max(result["semantic_weights"].values()) == 1
    assert "data mining" in result["filtered_union"]
    assert "privacy" not in result["filtered_union"]
    with pytest.raises(ValueError, match="no topic"):
        CSOClassifier(filter_by=["basket weaving"])


def test_an_empty_filter_gives_empty_filtered_lists():
    result = CSOClassifier(filter_by=[], workers=2).run(PAPER)
    assert result["union"]
    assert [result[f"filtered_{name}"] for name in LISTS] == [[]] * 4


def test_setup_update_and_version_report_the_installed_model(pipeline, capsys):
    for method in (CSOClassifier.setup, CSOClassifier.update, CSOClassifier().version):
        method()
        assert pipeline.models[0].version in capsys.readouterr().out


def test_agreement_with_version_2_1(data, pipeline):
    """Version 2.1's labels are mapped to the present vocabulary, without those that it has retired."""
    vocabulary = pipeline.vocabulary

    def map_labels(labels):
        return {vocabulary.labels[row] for label in labels for row in vocabulary.find_rows(label)}

    with gzip.open(data / "reference_2.1.jsonl.gz") as lines:
        reference = {paper["id"]: paper for paper in map(json.loads, lines)}
    results = cso.run_cso_classifier_batch_mode(reference)
    for name, min_f1 in (("syntactic", 0.81), ("union", 0.80)):
        pairs = [(set(results[key][name]), map_labels(paper[name])) for key, paper in reference.items()]
        f1 = fmean(2 * len(a & b) / (len(a) + len(b)) for a, b in pairs if a or b)
        assert f1 >= min_f1
    sample = reference["readme-sample"]
    assert results["readme-sample"] == cso.run_cso_classifier(sample)
    assert map_labels(sample["syntactic"]) <= set(results["readme-sample"]["syntactic"])
