"""Shared by the benchmarks that run a worker: papers, temporary topics, and readings from Linux's /proc."""

import io
import os
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cached_property
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import fastavro
import msgspec
from tenacity import retry, retry_if_exception_type, stop_after_attempt

from schemas.codec import ENCODERS
from schemas.formats import read_records
from schemas.normalisation.options import ReadOptions
from schemas.paper import Paper
from streams.kafka.cluster import Cluster
from streams.kafka.errors import BrokerUnreachableError
from streams.kafka.topics import create_topics
from tests.support.registries import StubRegistry
from tests.support.topics import create_producer, create_unique_settings, delete_topics
from tests.support.workers import Worker

Papers = Sequence[dict[str, Any]]

_AVRO_PAPER_SCHEMA = {
    "type": "record",
    "name": "Paper",
    "fields": [
        *(
            {"name": name, "type": "string", "default": ""}
            for name in ("id", "title", "abstract", "published", "venue", "doi", "url")
        ),
        *(
            {"name": name, "type": {"type": "array", "items": "string"}, "default": []}
            for name in ("keywords", "authors", "subjects")
        ),
    ],
}


def read_papers(path: Path, max_count: int | None = None) -> list[dict[str, Any]]:
    papers = (record for record in read_records([path], ReadOptions()) if isinstance(record, Paper))
    return msgspec.to_builtins(list(islice(papers, max_count)))


class Bench:
    """Temporary topics of 24 partitions, with a producer and workers."""

    def __init__(self, broker: str, papers: Papers, stack: ExitStack, linger_ms: int) -> None:
        self.settings = create_unique_settings(broker, partitions=24)
        self.cluster = Cluster(self.settings)
        self.producer = create_producer(self.cluster, linger_ms=linger_ms, queue_buffering_max_messages=0)
        self.published_count = 0
        self.workers: list[Worker] = []
        self._papers, self._stack = cycle(papers), stack
        self.directory = stack.enter_context(tempfile.TemporaryDirectory(prefix="paperwire-"))
        create_topics(self.cluster)
        stack.callback(delete_topics, self.settings, *self.settings.topics)

    def start_worker(self, *arguments: str, **keywords: Any) -> Worker:
        worker = Worker(self.settings, self.directory, *arguments, **keywords)
        self.workers.append(self._stack.enter_context(worker))
        return worker

    def publish(
        self, count: int, encoding: str = "json", invalid_per_paper: int = 0, flush: bool = True
    ) -> None:
        """Each paper gets a new id, and a word in its title that no other paper has."""
        topic, encode = self.settings.input_topic, ENCODERS.get(encoding) or self._avro_encoder
        for paper in islice(self._papers, count):
            self.published_count += 1
            paper_id = f"paper-{self.published_count}"
            title = f"{paper.get('title', '')} w{self.published_count:x}"
            self.producer.produce(topic, encode(paper | {"id": paper_id, "title": title}), paper_id)
            for number in range(invalid_per_paper):
                self.producer.produce(topic, b'{"title": "trunca', f"{paper_id}-{number}")
            if not self.published_count % 50_000:
                self.producer.flush()
        if flush:
            self.producer.flush()

    @retry(retry=retry_if_exception_type(BrokerUnreachableError), stop=stop_after_attempt(5), reraise=True)
    def count_events(self) -> int:
        """Return the size of the output topic. A broker under full load can time out, so this retries."""
        return sum(self.cluster.get_end_offsets(self.settings.output_topic).values())

    def wait_for_events(self, min_count: int) -> int:
        while (event_count := self.count_events()) < min_count:
            time.sleep(0.1)
            assert self.workers[-1].process.poll() is None, self.workers[-1].log.read_text()
        return event_count

    @cached_property
    def _avro_encoder(self) -> Callable[[Any], bytes]:
        """Start a Schema Registry stub, which workers started from now on will use."""
        registry = self._stack.enter_context(StubRegistry())
        self.settings = replace(self.settings, schema_registry=registry.url)
        prefix, schema = registry.add_schema(_AVRO_PAPER_SCHEMA), fastavro.parse_schema(_AVRO_PAPER_SCHEMA)

        def encode_paper(paper: Any) -> bytes:
            fastavro.schemaless_writer(stream := io.BytesIO(), schema, paper)
            return prefix + stream.getvalue()

        return encode_paper


@contextmanager
def open_bench(broker: str, papers: Papers, linger_ms: int = 100) -> Iterator[Bench]:
    with ExitStack() as stack:
        yield Bench(broker, papers, stack, linger_ms)


def get_cpu_seconds(worker: Worker) -> float:
    fields = Path(f"/proc/{worker.process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def get_memory_mb(worker: Worker, field: str = "VmHWM") -> float:
    """Return the peak resident memory or, with `field="VmRSS"`, the current one."""
    status = Path(f"/proc/{worker.process.pid}/status").read_text()
    return int(status.split(f"{field}:")[1].split()[0]) * 1024 / 1e6
