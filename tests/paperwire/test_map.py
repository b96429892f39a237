"""`map`, `train sentiment` and `eval sentiment`, as a user runs them."""

import json
import subprocess
import sys

import msgspec
import pytest

from tests.classifier.concept_map.corpora import make_corpus

# As in an install without the train extra.
SERVING = """
import sys
from paperwire.cli.main import TRAIN_EXTRA, main
sys.modules.update(dict.fromkeys(TRAIN_EXTRA))
main()
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "papers.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(make_corpus()))

    def run_paperwire(line):
        program = ["-m", "paperwire"] if line.startswith("train") else ["-c", SERVING]
        return subprocess.run(
            [sys.executable, *program, *line.split()], cwd=tmp_path, capture_output=True, text=True
        )

    return run_paperwire


def test_papers_and_their_events_give_the_same_tree(run, tmp_path):
    assert run("classify papers.jsonl -o events.jsonl").returncode == 0
    with (tmp_path / "events.jsonl").open("a") as events:
        events.write('{"id": "gone", "title": "Coral reef"}\n{"id": "gone", "withdrawn": true}\n')
    assert "72 documents in 6 communities" in run("map papers.jsonl -o papers.json").stderr
    run("map events.jsonl -o events.json")
    assert (tmp_path / "events.json").read_bytes() == (tmp_path / "papers.json").read_bytes()

    tree = json.loads((tmp_path / "papers.json").read_bytes())
    community = tree["children"][tree["documents"][0]["community"]]
    assert tree["documents"][0]["id"] == "reef-0"
    assert "coral reef" in [concept["label"] for concept in community["children"]]
    assert all(
        {"label", "size", "sentiment"} <= node.keys() for node in (tree, community, *community["children"])
    )
    assert "children" not in community["children"][0]


def test_a_directory_of_readmes_gives_a_page_without_their_code(run, tmp_path):
    for number, paper in enumerate(make_corpus()):
        (tmp_path / "docs" / paper.id).mkdir(parents=True)
        code = f"```\n{paper.title} zebra {number} zebra\n```\n" * paper.id.startswith("reef")
        (tmp_path / "docs" / paper.id / "README.md").write_text(
            f"# {paper.title}\n\n{paper.abstract}\n\n{code}"
        )
    assert run("map docs -o map.html").returncode == 0
    page = (tmp_path / "map.html").read_text(encoding="utf-8")
    assert '"label":"coral reef"' in page
    assert "zebra" not in page


def test_a_failure_is_explained_and_keeps_the_earlier_map(run, tmp_path):
    (tmp_path / "one.jsonl").write_text('{"title": "Coral reefs"}\n')
    (tmp_path / "map.html").write_text("earlier")
    for line, message in [
        ("one.jsonl -o map.html", "at least 5"),
        ("papers.jsonl -o map.png", ".html for the page"),
    ]:
        result = run(f"map {line}")
        assert result.returncode == 1
        assert message in result.stderr
        assert "Traceback" not in result.stderr
    assert (tmp_path / "map.html").read_text() == "earlier"


def test_a_trained_sentiment_colours_the_map(run, tmp_path):
    rows = [
        f"Note {n} on the {term},{tone}"
        for n in range(20)
        for term, tone in [("lagoon", "pos"), ("cello", "neg")]
    ]
    (tmp_path / "labels.csv").write_text("\n".join(["text,tone", *rows]))
    assert run("train sentiment labels.csv --label tone -o model").returncode == 0
    measured = run("eval sentiment labels.csv --label tone --model model")
    assert json.loads(measured.stdout)["macro_f1"] == 1
    assert "was trained on labels.csv" in measured.stderr

    run("map papers.jsonl --model model -o map.json")
    communities = json.loads((tmp_path / "map.json").read_bytes())["children"]
    tones = {
        concept["label"]: concept["sentiment"]
        for community in communities
        for concept in community["children"]
    }
    assert (tones["lagoon"], tones["cello"]) == (1, -1)
