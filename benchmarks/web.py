"""The HTTP API and the dashboard: python -m benchmarks.web PAPERS [classify] [views] [--baseline PYTHON]

PAPERS is any file that paperwire reads. `classify` measures POST /api/classify, and with --baseline compares
it with the paperwire that another Python has installed. `views` streams --count papers through Apache Kafka
and times the requests of each view. CPU times are from Linux's /proc.
"""

import argparse
import http.client
import json
import statistics
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from itertools import batched, cycle, islice
from pathlib import Path
from typing import Any

import msgspec

from benchmarks.streaming import Papers, get_cpu_seconds, open_bench, read_papers
from tests.support.kafka import KafkaNode
from tests.support.site import send_request, wait_for_response
from tests.support.workers import Worker

ROUND_COUNT = 5
REQUESTS_PER_ROUND = 3_000
LIST_SIZE = 1_000


def send_bodies(worker: Worker, bodies: Sequence[bytes]) -> list[float]:
    """Send `bodies` to /api/classify in sequence on one connection. Return each latency in seconds."""
    latencies = []
    with closing(http.client.HTTPConnection("127.0.0.1", worker.port)) as connection:
        for body in bodies:
            start_time = time.perf_counter()
            connection.request("POST", "/api/classify", body)
            response = connection.getresponse()
            content = response.read()
            latencies.append(time.perf_counter() - start_time)
            assert response.status == 200, content
    return latencies


def measure_classify(broker: str, papers: Papers, baseline_python: str | None) -> dict[str, Any]:
    """Both workers get the same papers, in alternating rounds, so that machine load affects them equally."""
    pythons = {"current": None} | ({"baseline": baseline_python} if baseline_python else {})
    bodies = list(map(msgspec.json.encode, islice(cycle(papers), (ROUND_COUNT + 1) * REQUESTS_PER_ROUND)))
    warm_up, *rounds = batched(bodies, REQUESTS_PER_ROUND, strict=True)
    with ExitStack() as stack:
        workers = {
            name: stack.enter_context(open_bench(broker, papers))
            .start_worker(python=python)
            .wait_until_ready()
            for name, python in pythons.items()
        }
        cpu_seconds, latencies = dict.fromkeys(workers, 0.0), {name: [] for name in workers}
        for worker in workers.values():
            send_bodies(worker, warm_up[:500])
        for round_bodies in rounds:
            for name, worker in workers.items():
                start_cpu_seconds = get_cpu_seconds(worker)
                latencies[name] += send_bodies(worker, round_bodies)
                cpu_seconds[name] += get_cpu_seconds(worker) - start_cpu_seconds
        list_body = msgspec.json.encode(list(islice(cycle(papers), LIST_SIZE)))
        first_list_seconds, *list_seconds = send_bodies(workers["current"], [list_body] * 6)
    results: dict[str, Any] = {
        name: {
            "requests_per_cpu_second": round(len(latencies[name]) / cpu_seconds[name]),
            "p50_ms": round(1000 * statistics.median(latencies[name]), 2),
            "p99_ms": round(1000 * statistics.quantiles(latencies[name], n=100)[-1], 2),
        }
        for name in workers
    }
    if baseline_python:
        results["speedup"] = round(cpu_seconds["baseline"] / cpu_seconds["current"], 2)
    return results | {
        "first_list_of_1000_ms": round(1000 * first_list_seconds),
        "list_of_1000_ms": round(1000 * statistics.median(list_seconds)),
    }


def time_request(worker: Worker, path: str, query: dict[str, Any]) -> int:
    """Return the median milliseconds of five requests."""
    durations = []
    for _ in range(5):
        start_time = time.perf_counter()
        response = send_request(worker, path, **query)
        durations.append(time.perf_counter() - start_time)
        assert response.status == 200, response.body
    return round(1000 * statistics.median(durations))


def measure_views(broker: str, papers: Papers, paper_count: int) -> dict[str, int]:
    with open_bench(broker, papers) as bench:
        bench.publish(paper_count)
        worker = bench.start_worker(index=True).wait_until_ready()
        bench.wait_for_events(paper_count)
        overview = wait_for_response(worker, "/api/topics", lambda body: body["total"] == paper_count, 1800)
        root = send_request(worker, "/api/hierarchy").body["topics"][0]
        page = {"next": ""}
        for _ in range(max(1, root["total"] // 2_000)):
            page = send_request(
                worker, "/api/papers", topic=root["uri"], after=page["next"], limit=1_000
            ).body
        broad_topic = {"topic": root["uri"]}
        requests = {
            "operations": ("/api/operations", {}),
            "latest papers": ("/api/feed", {}),
            "topics": ("/api/topics", {}),
            "topics by publication": ("/api/topics", {"basis": "published"}),
            "hierarchy, broadest branch": ("/api/hierarchy", {"parent": root["uri"]}),
            "hierarchy, search": ("/api/hierarchy", {"search": "network"}),
            "most frequent topic": ("/api/topic", {"topic": overview["top"][0]["uri"]}),
            "broadest topic": ("/api/topic", broad_topic),
            "broadest topic by publication": ("/api/topic", broad_topic | {"basis": "published"}),
            "its first page": ("/api/papers", broad_topic),
            "its middle page": ("/api/papers", broad_topic | {"after": page["next"] or ""}),
            "its Atom feed": ("/api/papers.atom", broad_topic),
            "one paper": ("/api/paper", {"id": page["papers"][0]["id"]}),
            "dead letters": ("/api/dead", {}),
        }
        return {f"{name}, ms": time_request(worker, *request) for name, request in requests.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("papers", type=Path)
    parser.add_argument("measures", nargs="*", choices=["classify", "views"])
    parser.add_argument("--baseline", metavar="PYTHON", help="the Python of another checkout's environment")
    parser.add_argument("--broker", metavar="HOST:PORT", help="default: start Apache Kafka")
    parser.add_argument("--count", type=int, default=1_000_000, help="the number of papers for `views`")
    arguments = parser.parse_args()
    papers = read_papers(arguments.papers, (ROUND_COUNT + 1) * REQUESTS_PER_ROUND)
    with ExitStack() as stack:
        broker = arguments.broker
        if not broker:
            broker = stack.enter_context(
                KafkaNode(stack.enter_context(tempfile.TemporaryDirectory()))
            ).address
        measures = {
            "classify": lambda: measure_classify(broker, papers, arguments.baseline),
            "views": lambda: measure_views(broker, papers, arguments.count),
        }
        for name in arguments.measures or measures:
            print(json.dumps({name: measures[name]()}, indent=2), flush=True)


if __name__ == "__main__":
    main()
