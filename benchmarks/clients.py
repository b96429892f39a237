"""Time `publish`, `tail` and `demo` as whole commands, against `classify` on the same file.

python -m benchmarks.clients PAPERS.jsonl.gz [HOST:PORT]

Without HOST:PORT, an Apache Kafka node is started.
"""

import json
import sys
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from benchmarks import timing
from schemas.options import to_environment
from streams.kafka.cluster import Cluster
from streams.kafka.publish import Publisher
from streams.kafka.settings import Settings
from streams.kafka.topics import create_topics
from tests.support.kafka import KafkaNode

Metrics = dict[str, dict[str, float]]


def time_command(paper_count: int, *arguments: object, settings: Settings | None = None) -> dict[str, float]:
    cost = timing.time_command(*arguments, variables=settings and to_environment(settings))
    return {"papers_per_cpu_second": round(paper_count / cost.cpu_seconds), **cost._asdict()}


@contextmanager
def create_temporary_topics(broker: str) -> Iterator[Cluster]:
    name = f"benchmark-{uuid.uuid4().hex[:8]}"
    cluster = Cluster(Settings((broker,), f"{name}.new", f"{name}.topics", f"{name}.dead", group=name))
    topics = create_topics(cluster)
    try:
        yield cluster
    finally:
        cluster.call_admin("delete the benchmark's topics", lambda admin: admin.delete_topics(topics))


def measure_commands(papers: Path, broker: str) -> Metrics:
    """Return the metrics of each command. Temporary topics are created on the Apache Kafka at `broker`."""
    with tempfile.TemporaryDirectory() as directory, create_temporary_topics(broker) as cluster:
        events, settings = Path(directory, "events.jsonl"), cluster.settings
        time_command(0, "classify", papers, "-o", events)
        with Publisher(cluster, settings.output_topic) as publisher, events.open("rb") as lines:
            for line in lines:
                publisher.send(json.loads(line)["id"].encode(), line.rstrip())
        commands: dict[str, list[object]] = {
            "classify": ["classify", papers],
            "publish": ["publish", papers],
            "publish, MessagePack": ["publish", papers, "--encoding", "msgpack"],
            "tail": ["tail", "--no-follow"],
            "tail to CSV": ["tail", "--no-follow", "-o", Path(directory, "events.csv")],
            "tail --about": ["tail", "--no-follow", "--about", "machine learning"],
            "demo": ["demo", papers],
        }
        metrics = {
            name: time_command(publisher.sent_count, *arguments, settings=settings)
            for name, arguments in commands.items()
        }
        metrics["tail, one event"] = time_command(1, "tail", "--from-start", "--limit", 1, settings=settings)
        metrics["demo, samples"] = time_command(40, "demo")
    return metrics


def main() -> None:
    with ExitStack() as stack:
        directory = stack.enter_context(tempfile.TemporaryDirectory(prefix="paperwire-kafka-"))
        broker = sys.argv[2] if len(sys.argv) > 2 else stack.enter_context(KafkaNode(directory)).address
        results = measure_commands(Path(sys.argv[1]), broker)
    for name, row in results.items():
        speed_ratio = row["papers_per_cpu_second"] / results["classify"]["papers_per_cpu_second"]
        print(json.dumps({"command": name, **row, "against_classify": round(speed_ratio, 2)}))


if __name__ == "__main__":
    main()
