"""The Prometheus rules, the Grafana dashboard and their documentation."""

import inspect
import json
import re
import subprocess
from contextlib import suppress
from urllib.parse import urlencode
from urllib.request import urlopen

import yaml

from streams.runtime import metrics
from tests.support.commands import require_program
from tests.support.kafka import ROOT, find_free_port, wait_until
from tests.support.topics import drain, send

PROMETHEUS_DIRECTORY = ROOT / "deploy/prometheus"
RULES = yaml.safe_load((PROMETHEUS_DIRECTORY / "alerts.yml").read_text())["groups"][0]["rules"]
PANELS = json.loads((ROOT / "deploy/grafana/paperwire.json").read_text())["panels"]


def test_the_configuration_is_valid_and_alerts_fire_when_they_should():
    subprocess.run(
        [require_program("promtool"), "check", "config", PROMETHEUS_DIRECTORY / "prometheus.yml"], check=True
    )
    subprocess.run(
        [require_program("promtool"), "test", "rules", ROOT / "tests/deploy/alerts.test.yml"], check=True
    )


def test_every_alert_has_its_runbook_entry():
    for rule in RULES:
        page, anchor = rule["annotations"]["runbook"].split("#")
        assert anchor == rule["alert"].lower()
        assert f"\n## {rule['alert']}\n" in (ROOT / page).read_text()


def test_the_monitoring_page_lists_exactly_the_defined_metrics():
    defined_names = set(re.findall(r'"(paperwire_\w+)"', inspect.getsource(metrics)))
    assert set(re.findall(r"`(paperwire_\w+)", (ROOT / "docs/monitoring.md").read_text())) == defined_names


def test_prometheus_scrapes_a_worker_and_every_panel_and_alert_finds_its_series(
    embedded, start_worker, tmp_path
):
    prometheus, address = require_program("prometheus"), f"127.0.0.1:{find_free_port()}"
    worker = start_worker(embedded).wait_until_ready()
    send(embedded, [{"id": "a", "title": "Neural networks"}, (b"b", b"{")])
    drain(embedded)
    job = {"job_name": "paperwire", "static_configs": [{"targets": [f"127.0.0.1:{worker.port}"]}]}
    config = {"global": {"scrape_interval": "1s"}, "scrape_configs": [job]}
    (tmp_path / "prometheus.yml").write_text(yaml.safe_dump(config))

    def query_series(query):
        query = query.replace("$job", ".*").replace("$__rate_interval", "1m")
        with (
            suppress(OSError),
            urlopen(f"http://{address}/api/v1/query?{urlencode({'query': query})}") as response,
        ):
            return json.load(response)["data"]["result"]

    queries = [target["expr"] for panel in PANELS for target in panel["targets"]]
    queries += {name for rule in RULES for name in re.findall(r"paperwire_\w+", rule["expr"])}
    flags = [f"--config.file={tmp_path}/prometheus.yml", f"--storage.tsdb.path={tmp_path}/data"]
    with subprocess.Popen([prometheus, *flags, f"--web.listen-address={address}"]) as server:
        try:
            for query in queries:
                wait_until(lambda query=query: query_series(query), 60, query)
            assert query_series("paperwire_events_total")[0]["value"][1] == "1"
        finally:
            server.kill()
