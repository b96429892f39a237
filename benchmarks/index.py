"""The paper index's write cost, size and query times: python -m benchmarks.index PAPERS [--papers N]

PAPERS is any file that paperwire reads. Its events are indexed repeatedly under new ids, without a broker.
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable
from itertools import batched, cycle, islice
from pathlib import Path

import paperwire
from classifier.pipeline import Pipeline
from streams.index.database import open_for_writing
from streams.index.ingest import OutputBuffer
from streams.index.queries import PaperIndex
from streams.index.versions import SOURCE_HEADERS
from streams.kafka.schema_registry import ValueDecoder
from streams.runtime.records import Records

BATCH_SIZE = 1_000
PARTITION_COUNT = 24
SAMPLE_SIZE = 20_000


class IndexLoader:
    """Indexes a sample's events under new ids, and classifies between batches to compare their CPU time."""

    def __init__(self, path: Path, buffer: OutputBuffer) -> None:
        self.pipeline, self._buffer = Pipeline(), buffer
        papers = list(islice(paperwire.read(path), SAMPLE_SIZE))
        self._events = self.pipeline.encode_events(papers)
        self._paper_batches = cycle(batched(papers, 128, strict=False))

    def index_events(self, numbers: range, version: int) -> tuple[float, float]:
        """Index one event for each paper number. Return the CPU seconds to index and to classify a paper."""
        index_seconds, classify_seconds, classified_count = 0.0, 0.0, 0
        first_time = time.time_ns() // 1_000_000 - len(numbers)
        for start in range(0, len(numbers), BATCH_SIZE):
            records = self._create_records(numbers[start : start + BATCH_SIZE], version, first_time + start)
            start_seconds = time.process_time()
            self._buffer.add_records(records, {0: start})
            if start + BATCH_SIZE >= len(numbers):
                self._buffer.flush()
            index_seconds += time.process_time() - start_seconds
            if not start % (10 * BATCH_SIZE):
                start_seconds = time.process_time()
                for papers in islice(self._paper_batches, 8):
                    classified_count += len(self.pipeline.encode_events(papers))
                classify_seconds += time.process_time() - start_seconds
        return index_seconds / len(numbers), classify_seconds / classified_count

    def _create_records(self, numbers: range, version: int, first_time: int) -> Records:
        items = []
        for timestamp, number in enumerate(numbers, first_time):
            source = number % PARTITION_COUNT, number // PARTITION_COUNT + version * 10**7, timestamp
            # Multiplying by an odd constant scatters the ids, which is the worst case for the B-tree.
            paper_id = b"10.1000/%08x" % (number * 2_654_435_761 % 2**32)
            headers = [(name, b"%d" % field) for name, field in zip(SOURCE_HEADERS, source, strict=True)]
            items.append((paper_id, self._events[(number + version) % len(self._events)], headers))
        records = Records.from_items(items)
        records.table["offset"] = numbers
        records.table["timestamp"] = range(first_time, first_time + len(numbers))
        return records


def measure_query(query: Callable[[], object]) -> float:
    """Return the median CPU milliseconds of five calls."""
    durations = []
    for _ in range(5):
        started = time.process_time()
        query()
        durations.append(time.process_time() - started)
    return 1000 * statistics.median(durations)


def print_query_times(index: PaperIndex) -> None:
    root = index.get_hierarchy().topics[0]
    topic = index.get_overview().top[0]
    deep_cursor = index.list_papers(root.uri, limit=root.total // 2).next or ""
    queries: dict[str, Callable[[], object]] = {
        "Overview": index.get_overview,
        "Overview, last minute": lambda: index.get_overview("minute"),
        "Overview by publication date": lambda: index.get_overview(basis="published"),
        "Hierarchy roots": index.get_hierarchy,
        f"Children of {root.label}": lambda: index.get_hierarchy(root.uri),
        "Hierarchy search": lambda: index.get_hierarchy(search="network"),
        f"Topic {root.label} ({root.total:,} papers)": lambda: index.get_topic(root.uri),
        f"Topic {topic.label} ({topic.total:,} papers)": lambda: index.get_topic(
            topic.uri, basis="published"
        ),
        "First page": lambda: index.list_papers(root.uri),
        "Middle page": lambda: index.list_papers(root.uri, after=deep_cursor),
        "First page by publication date": lambda: index.list_papers(root.uri, basis="published"),
    }
    print("\n| Query | ms |\n|---|--:|")
    for name, query in queries.items():
        print(f"| {name} | {measure_query(query):.0f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("file", type=Path, metavar="PAPERS")
    parser.add_argument("--papers", type=int, default=1_000_000)
    arguments = parser.parse_args()

    paper_count, half = arguments.papers, arguments.papers // 2
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "index.sqlite3")
        connection = open_for_writing(path)
        loader = IndexLoader(arguments.file, OutputBuffer(connection, ValueDecoder(None)))
        loader.index_events(range(1), 0)  # compiles the kernels
        print("| Papers | Indexing, µs | Classifying, µs | Ratio |\n|---|--:|--:|--:|")
        for name, numbers, version in (
            ("First half", range(half), 0),
            ("Second half", range(half, paper_count), 0),
            ("A tenth repeated", range(0, paper_count, 10), 0),
            ("A tenth updated", range(0, paper_count, 10), 1),
        ):
            index_seconds, classify_seconds = loader.index_events(numbers, version)
            print(
                f"| {name} | {1e6 * index_seconds:.1f} | {1e6 * classify_seconds:.0f} "
                f"| {index_seconds / classify_seconds:.2f} |"
            )
        connection.close()
        print(f"\nDisk: {path.stat().st_size / paper_count:.0f} bytes per paper")
        print_query_times(PaperIndex(path, loader.pipeline.vocabulary))


if __name__ == "__main__":
    main()
