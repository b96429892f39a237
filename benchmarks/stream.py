"""Benchmark the worker on Apache Kafka: python -m benchmarks.stream PAPERS [MEASURE...]

PAPERS is any file that paperwire reads; its texts are reused under new ids. Without --broker, a Kafka node
is started. CPU time and memory are the worker's, from Linux's /proc. The measures are speed, latency,
limits, failover, backlog and flood, and growth, which takes minutes and runs only when named.
With --baseline, speed and latency also run the paperwire of another Python environment.
--scale multiplies the number of papers in speed, backlog, flood and growth.
"""

import argparse
import json
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import batched
from pathlib import Path
from typing import Any

import msgpack
import msgspec

from benchmarks.streaming import Bench, Papers, get_cpu_seconds, get_memory_mb, open_bench, read_papers
from classifier.pipeline import Pipeline
from schemas.codec import MAX_VALUE_COUNT
from schemas.limits import MAX_BYTES
from schemas.normalisation.options import ReadOptions
from schemas.normalisation.record_decoder import RecordDecoder
from streams.kafka.dead_letter_store import list_dead_letters
from streams.kafka.group import describe_group
from streams.kafka.headers import SOURCE_TIMESTAMP
from streams.kafka.read import Reader
from tests.support.kafka import KafkaNode, wait_until
from tests.support.topics import delete_records, drain, send, set_topic_config
from tests.support.workers import Worker

WARM_UP_SECONDS = 5
IDLE_SECONDS = 10  # the longest interval of a worker's periodic tasks


def measure_throughput(
    broker: str,
    papers: Papers,
    count: int,
    encoding: str = "json",
    plain: bool = False,
    python: str | None = None,
) -> dict[str, float]:
    """A worker, or the plain agent, processes a backlog. Start-up ends with the first events."""
    with open_bench(broker, papers) as bench:
        bench.publish(count, encoding)
        if plain:
            options = ["--datadir", bench.directory, "-l", "info", "worker", "--without-web"]
            worker = bench.start_worker(program=["-m", "benchmarks.plain_agent", *options])
        else:
            worker = bench.start_worker("--encoding", encoding, python=python)
        early_count = bench.wait_for_events(1)
        start_up_seconds, start_time = get_cpu_seconds(worker), time.monotonic()
        bench.wait_for_events(count)
        total_seconds, wall_seconds = get_cpu_seconds(worker), time.monotonic() - start_time
        return {
            "papers_per_cpu_second": (count - early_count) / (total_seconds - start_up_seconds),
            "with_start_up": count / total_seconds,
            "papers_per_wall_second": (count - early_count) / wall_seconds,
            "start_up_cpu_seconds": start_up_seconds,
            "peak_mb": get_memory_mb(worker),
        }


def measure_pipeline_microseconds(papers: Papers) -> float:
    """Return the CPU time per paper of decoding, classifying and encoding, without Kafka."""
    pipeline, decoder = Pipeline(), RecordDecoder(ReadOptions())
    values = list(map(msgspec.json.encode, papers))
    start_seconds = time.process_time()
    for batch in batched(values, 128, strict=False):
        pipeline.encode_events([decoder.normalise_record(None, value) for value in batch])
    return 1e6 * (time.process_time() - start_seconds) / len(values)


def measure_speed(broker: str, papers: Papers, baseline: str | None, count: int) -> dict[str, Any]:
    runs = {encoding: measure_throughput(broker, papers, count, encoding) for encoding in ("json", "avro")}
    pipeline_microseconds = measure_pipeline_microseconds(papers[:count])
    runs["msgpack"] = measure_throughput(broker, papers, count // 2, "msgpack")
    runs["plain_agent"] = measure_throughput(broker, papers, count // 4, plain=True)
    if baseline:
        runs["baseline"] = measure_throughput(broker, papers, count // 2, python=baseline)
    rates = {name: run["papers_per_cpu_second"] for name, run in runs.items()}
    return runs | {
        "speed_relative_to_json": {name: rate / rates["json"] for name, rate in rates.items()},
        "pipeline_microseconds": pipeline_microseconds,
        "stream_overhead_microseconds": 1e6 / rates["json"] - pipeline_microseconds,
    }


def measure_latency(broker: str, papers: Papers, baseline: str | None) -> dict[str, Any]:
    current = measure_steady_rate(broker, papers)
    if not baseline:
        return current
    earlier = measure_steady_rate(broker, papers, baseline)
    return current | {
        "baseline": earlier,
        "cpu_ratio": current["percent_of_a_core"] / earlier["percent_of_a_core"],
    }


def measure_steady_rate(
    broker: str, papers: Papers, python: str | None = None, seconds: int = 20, rate: int = 100
) -> dict[str, float]:
    """Latency runs from handing a paper to a producer until a subscriber has its event."""
    with open_bench(broker, papers, linger_ms=5) as bench:  # the default of Kafka's producers
        worker = bench.start_worker(python=python).wait_until_ready()
        topic = bench.settings.output_topic
        with Reader(bench.cluster, topic, bench.cluster.get_end_offsets(topic)) as reader:
            collect_latencies(bench, reader, WARM_UP_SECONDS * rate, rate)  # opens every connection
            start_cpu_seconds, start_time = get_cpu_seconds(worker), time.monotonic()
            latencies = collect_latencies(bench, reader, seconds * rate, rate)
            end_cpu_seconds, wall_seconds = get_cpu_seconds(worker), time.monotonic() - start_time
        time.sleep(IDLE_SECONDS)
        percentiles = statistics.quantiles(latencies, n=100)
        return {
            "p50_ms": percentiles[49],
            "p99_ms": percentiles[98],
            "max_ms": max(latencies),
            "percent_of_a_core": 100 * (end_cpu_seconds - start_cpu_seconds) / wall_seconds,
            "idle_percent_of_a_core": 100 * (get_cpu_seconds(worker) - end_cpu_seconds) / IDLE_SECONDS,
        }


def collect_latencies(bench: Bench, reader: Reader, count: int, rate: int) -> list[float]:
    """Publish `count` papers at `rate` a second from another thread, and return their latencies in ms."""

    def publish_papers() -> None:
        start_time = time.monotonic()
        for number in range(count):
            time.sleep(max(0, start_time + number / rate - time.monotonic()))
            bench.publish(1, flush=False)

    latencies: list[float] = []
    with ThreadPoolExecutor(1) as executor:
        publishing = executor.submit(publish_papers)
        while len(latencies) < count:
            if publishing.done():
                publishing.result()
            for event in reader.poll(1):
                latencies.append(time.time() * 1000 - int(dict(event.headers)[SOURCE_TIMESTAMP]))
    return latencies


def generate_extreme_inputs(papers: Papers) -> Iterator[tuple[str, list[tuple[Any, ...]]]]:
    """Yield named lists of records that are just within, or far past, the documented limits."""

    def encode_fields(**fields: Any) -> bytes:
        return msgspec.json.encode({"title": "Compilers"} | fields)

    size, count = MAX_BYTES - 1000, MAX_VALUE_COUNT - 100
    prose = " ".join(paper.get("abstract", "") for paper in papers[:20_000]).encode()[: size * 9 // 10]
    values = {
        "8 MB of abstracts": encode_fields(abstract=prose.decode(errors="ignore")),
        "8 MB of one-letter words": encode_fields(abstract="a " * (size // 2)),
        "8 MB of one topic": encode_fields(abstract="neural networks. " * (size // 17)),
        "8 MB of U+FDFA": encode_fields(abstract="\ufdfa" * (size // 3)),
        "8 MB of control characters": msgpack.packb({"title": "Compilers", "notes": "\x01" * size}),
        "500,000 keywords": encode_fields(keywords=[f"network {number}" for number in range(count - 60_000)]),
        "500,000 authors": encode_fields(authors=[f"Ada L{number}" for number in range(count)]),
        "500,000 empty maps": msgpack.packb({"title": "Compilers", "x": [{}] * count}),
        "8 MB of empty MessagePack maps": msgpack.packb({"title": "Compilers", "x": [{}] * size}),
        "8 MB of empty JSON arrays": encode_fields(x=[[]] * (size // 3)),
        "15 MB of zeros": bytes(15_000_000),
    }
    for name, value in values.items():
        yield f"3 records of {name}", [(f"{name} {number}", value) for number in range(3)]
    yield "1 record of 500 MB", [("zeros", bytes(500_000_000))]
    yield "1 record with 1,000,000 headers", [("headers", encode_fields(), [("b3", b"")] * 1_000_000)]
    yield "90,000 empty records", [(None, b"")] * 90_000


def measure_peak(bench: Bench, worker: Worker, records: list[tuple[Any, ...]]) -> dict[str, float]:
    Path(f"/proc/{worker.process.pid}/clear_refs").write_text("5")  # resets VmHWM
    start_seconds = get_cpu_seconds(worker)
    send(bench.settings, records, compression_type="zstd", message_max_bytes=1_000_000_000)
    drain(bench.settings, 600)
    return {
        "peak_mb": round(get_memory_mb(worker)),
        "cpu_seconds": round(get_cpu_seconds(worker) - start_seconds, 1),
    }


def measure_limits(broker: str, papers: Papers) -> dict[str, Any]:
    """One worker takes each extreme input in turn, on topics that accept records of 20 MB."""
    with open_bench(broker, papers) as bench, ExitStack() as stack:
        for topic in bench.settings.topics:
            stack.enter_context(set_topic_config(bench.settings, topic, max_message_bytes=20_000_000))
        worker = bench.start_worker().wait_until_ready()
        results: dict[str, Any] = {}
        for name, records in generate_extreme_inputs(papers):
            event_count = bench.count_events()
            results[name] = measure_peak(bench, worker, records) | {
                "events": bench.count_events() - event_count
            }
            print(name, results[name], file=sys.stderr)
        time.sleep(IDLE_SECONDS)  # the dashboard's monitor reads the last dead letters
        return results | {
            "afterwards_mb": round(get_memory_mb(worker)),
            "dead_letter_reasons": sorted({letter.reason for letter in list_dead_letters(bench.cluster)}),
        }


def measure_failover(broker: str, papers: Papers) -> dict[str, float]:
    """The time from SIGKILL of one of two workers until papers published afterwards all have events."""
    with open_bench(broker, papers) as bench:
        workers = [bench.start_worker().wait_until_ready() for _ in range(2)]
        wait_until(
            lambda: [len(member.partitions) for member in describe_group(bench.cluster).members] == [12, 12]
        )
        workers[0].kill()
        kill_time = time.monotonic()
        bench.publish(1000)
        bench.wait_for_events(1000)
        return {"seconds": time.monotonic() - kill_time}


def measure_backlog(broker: str, papers: Papers, count: int) -> dict[str, float]:
    results = {}
    for size in (count, 10 * count):
        with open_bench(broker, papers) as bench:
            bench.publish(size)
            worker = bench.start_worker()
            bench.wait_for_events(size)
            results[f"peak_mb_behind_{size}"] = get_memory_mb(worker)
    return results


def measure_flood(broker: str, papers: Papers, count: int, invalid_per_paper: int = 10) -> dict[str, float]:
    with open_bench(broker, papers) as bench:
        bench.publish(count, invalid_per_paper=invalid_per_paper)
        worker = bench.start_worker().wait_until_ready()
        start_time = time.monotonic()
        drain(bench.settings, 600)
        return {
            "events": bench.count_events(),
            "dead_letters": sum(bench.cluster.get_end_offsets(bench.settings.dead_topic).values()),
            "records_per_wall_second": count * (1 + invalid_per_paper) / (time.monotonic() - start_time),
            "log_lines": len(worker.log.read_text().splitlines()),
        }


def measure_growth(broker: str, papers: Papers, count: int, rounds: int = 20) -> dict[str, Any]:
    """Resident memory over many distinct papers. Processed records are deleted to save disk space."""
    with open_bench(broker, papers) as bench, ExitStack() as stack:
        settings = bench.settings
        topics = settings.input_topic, settings.output_topic
        for topic in topics:
            stack.enter_context(
                set_topic_config(settings, topic, cleanup_policy="delete", file_delete_delay_ms=0)
            )
        worker, sizes = bench.start_worker().wait_until_ready(), []
        for _ in range(rounds):
            bench.publish(count // rounds)
            drain(settings, 600)
            sizes.append(get_memory_mb(worker, "VmRSS"))
            print(f"{bench.published_count:,} papers: {sizes[-1]:.0f} MB", file=sys.stderr)
            for topic in topics:
                delete_records(settings, topic, bench.cluster.get_end_offsets(topic))
        return {
            "events": bench.count_events(),
            "median_mb_of_each_fifth": list(
                map(statistics.median, batched(sizes, rounds // 5, strict=False))
            ),
            "peak_mb": get_memory_mb(worker),
        }


MEASURES: dict[str, Any] = {
    "speed": measure_speed,
    "latency": measure_latency,
    "limits": measure_limits,
    "failover": measure_failover,
    "backlog": measure_backlog,
    "flood": measure_flood,
    "growth": measure_growth,
}
PAPER_COUNTS = {"speed": 120_000, "backlog": 30_000, "flood": 20_000, "growth": 5_000_000}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("file", type=Path, metavar="PAPERS")
    parser.add_argument("measures", nargs="*", metavar="MEASURE", default=list(MEASURES)[:-1])
    parser.add_argument("--broker", metavar="HOST:PORT")
    parser.add_argument("--baseline", metavar="PYTHON")
    parser.add_argument("--scale", type=float, default=1.0)
    arguments = parser.parse_args()
    if unknown_names := set(arguments.measures) - set(MEASURES):
        parser.error(f"unknown measure {min(unknown_names)!r}; choose from {', '.join(MEASURES)}")
    papers = read_papers(arguments.file)
    measure_pipeline_microseconds(papers[:1000])  # fills the kernel cache for the workers
    with ExitStack() as stack:
        directory = stack.enter_context(tempfile.TemporaryDirectory(prefix="paperwire-kafka-"))
        broker = arguments.broker or stack.enter_context(KafkaNode(directory)).address
        for name in arguments.measures:
            keywords = {"baseline": arguments.baseline} if name in ("speed", "latency") else {}
            if name in PAPER_COUNTS:
                keywords["count"] = round(arguments.scale * PAPER_COUNTS[name])
            print(json.dumps({name: MEASURES[name](broker, papers, **keywords)}, indent=2), flush=True)


if __name__ == "__main__":
    main()
