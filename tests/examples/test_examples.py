import json
import runpy
import sqlite3
import subprocess
import sys
from contextlib import closing
from itertools import islice

import pytest

from streams.demo import SAMPLES
from tests.support.kafka import ROOT
from tests.support.topics import drain, send


def build_command(example, *arguments):
    return [sys.executable, ROOT / "examples" / example, *arguments]


def run_example(*arguments):
    return subprocess.run(
        build_command(*arguments), check=True, stdout=subprocess.PIPE, text=True, timeout=120
    ).stdout


@pytest.mark.kafka
def test_publish_subscribe_and_index(kafka, start_worker, tmp_path):
    start_worker(kafka, "--encoding", "msgpack")
    assert run_example("publish.py", kafka.bootstrap, kafka.input_topic, SAMPLES) == "Published 40 papers.\n"

    command = build_command("subscribe.py", kafka.bootstrap, kafka.output_topic)
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as subscriber:
        try:
            topics = dict(line.split(": ") for line in islice(subscriber.stdout, 40))
        finally:
            subscriber.kill()
    assert len(topics) == 40
    assert "social network" in topics["sample-01"]

    def update_index():
        drain(kafka)
        return run_example("index.py", tmp_path / "papers.db", "update", kafka.bootstrap, kafka.output_topic)

    def search_index(*arguments):
        return json.loads(run_example("index.py", tmp_path / "papers.db", "search", *arguments))

    assert "holds 40 papers" in update_index()
    assert set(search_index("blockchain")["papers"]) == {"sample-05", "sample-29"}
    assert set(search_index("network", "--topic", "wireless sensor networks")["papers"]) == {"sample-06"}
    assert search_index('blockchain" OR ("graph')["papers"] == {}, (
        "the query text must not be parsed as FTS5 syntax"
    )

    send(kafka, [(b"sample-05", None), {"id": "sample-29", "title": "Ontology matching for zebras"}])
    assert "holds 39 papers" in update_index()
    assert search_index("blockchain") == {"papers": {}, "topics": {}}
    assert search_index("zebra")["topics"]["ontology matching"] == 1


def test_index_has_facets_for_every_list_and_accepts_events_without_names(capsys):
    index = runpy.run_path(ROOT / "examples" / "index.py")
    event = {
        "paper": {"title": "Zebras"},
        "topics": [{"label": "gpus", "name": "GPU"}],
        "emerging": [{"label": "rag", "name": "RAG"}],
        "broader": [{"label": "hardware", "name": "hardware"}],
        "categories": [{"id": "cs.GR", "label": "Graphics"}],
    }
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript(index["TABLES"])
        index["apply_event"](database, "new", event)
        index["apply_event"](
            database, "old", {"paper": event["paper"], "topics": [{"label": "gpus"}], "broader": []}
        )
        index["search_index"](database, "zebra", "GPU")
    assert json.loads(capsys.readouterr().out)["topics"] == {
        "GPU": 2,
        "RAG": 1,
        "hardware": 1,
        "Graphics (cs.GR)": 1,
    }
