import json
import os
import pwd
import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from urllib.request import Request, urlopen

import pytest

from tests.support.commands import require_program, to_json_lines
from tests.support.kafka import ROOT, find_free_port, wait_until

TEMPLATE = json.loads((ROOT / "deploy/opensearch/template.json").read_text())
SINK = json.loads((ROOT / "deploy/opensearch/connect-sink.json").read_text())["config"]


@pytest.fixture
def opensearch():
    """A function that sends a request to a new node."""
    executable, port = Path(require_program("opensearch")).resolve(), find_free_port()

    def send_request(method, path, body=""):
        text = body if isinstance(body, str) else json.dumps(body)
        headers = {"content-type": "application/json"}
        with urlopen(
            Request(f"http://127.0.0.1:{port}/{path}", text.encode() or None, headers, method=method)
        ) as response:
            return json.load(response)

    def get_health():
        assert node.poll() is None, Path(directory, "log").read_text()
        with suppress(OSError):
            return send_request("GET", "_cluster/health?wait_for_status=yellow")

    with tempfile.TemporaryDirectory() as directory, Path(directory, "log").open("w") as log:
        config = Path(shutil.copytree(executable.parents[1] / "config", Path(directory, "config")))
        (config / "jvm.options").write_text(
            "".join(
                line for line in (config / "jvm.options").open() if "logs/" not in line and "-Xm" not in line
            )
        )
        user = (
            pwd.getpwnam("nobody").pw_uid if os.geteuid() == 0 else None
        )  # OpenSearch refuses to run as root
        for path in [directory, *Path(directory).rglob("*")] if user else []:
            os.chown(path, user, -1)
        settings = {
            "discovery.type": "single-node",
            "network.host": "127.0.0.1",
            "http.port": port,
            "transport.port": find_free_port(),
            "path.data": f"{directory}/data",
            "path.logs": f"{directory}/logs",
            "cluster.routing.allocation.disk.threshold_enabled": "false",
        }
        variables = {"OPENSEARCH_PATH_CONF": str(config), "OPENSEARCH_TMPDIR": directory, "TMPDIR": directory}
        variables["OPENSEARCH_JAVA_OPTS"] = "-Xmx512m -XX:TieredStopAtLevel=1"
        command = [executable, *(f"-E{name}={value}" for name, value in settings.items())]
        with subprocess.Popen(
            command, env=os.environ | variables, user=user, stdout=log, stderr=log, cwd=directory
        ) as node:
            try:
                wait_until(get_health, 240, "OpenSearch to start")
                yield send_request
            finally:
                node.kill()


def test_the_sink_names_the_class_of_connector_4():
    assert SINK["connector.class"] == "io.aiven.kafka.connect.opensearch.OpenSearchSinkConnector"


def test_real_events_load_and_give_facets_with_extra_unindexed(opensearch, events):
    index = SINK["topics"]  # the connector names the index after the topic
    opensearch("PUT", "_index_template/paperwire", TEMPLATE)
    bulk = to_json_lines(line for event in events for line in ({"index": {"_id": event["id"]}}, event))
    assert not opensearch("POST", f"{index}/_bulk?refresh=true", bulk)["errors"]

    def find_ids(query):
        hits = opensearch("POST", f"{index}/_search", {"query": query, "size": 100})["hits"]["hits"]
        return {hit["_id"] for hit in hits}

    facets = {"aggs": {"topics": {"terms": {"field": "topics.label"}}}}
    top = opensearch("POST", f"{index}/_search", facets)["aggregations"]["topics"]["buckets"][0]
    expected_ids = {
        event["id"] for event in events if any(topic["label"] == top["key"] for topic in event["topics"])
    }
    assert top["doc_count"] == len(expected_ids)
    assert find_ids({"term": {"topics.label": top["key"]}}) == expected_ids
    for key in ("topics", "emerging", "broader"):
        event = next(event for event in events if event.get(key))
        assert event["id"] in find_ids({"term": {"all_topics.uri": event[key][0]["uri"]}})
        assert event["id"] in find_ids({"term": {"all_topics.name": event[key][0]["name"]}})
    categorised_event = {
        "id": "c",
        "categories": [{"id": "cs.CR", "group": "Computer Science", "score": 0.9}],
    }
    opensearch("PUT", f"{index}/_doc/c?refresh=true", categorised_event)
    assert find_ids({"term": {"categories.id": "cs.CR"}}) >= {"c"}
    assert find_ids({"range": {"paper.published": {"gte": "2020-01-01"}}}) == {"full"}
    assert find_ids({"match": {"paper.extra.note": "example"}}) == set()
    assert opensearch("GET", f"{index}/_source/full")["paper"]["extra"] == {"size": 1}
