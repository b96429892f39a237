"""CPU time and memory of the index process beside a worker: python -m benchmarks.index_process PAPERS

PAPERS is any file that paperwire reads; its texts are reused under new ids. Linux only.
"""

import argparse
import tempfile
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from benchmarks.streaming import get_cpu_seconds, get_memory_mb, open_bench, read_papers
from streams.index.location import get_index_path
from streams.index.lock import get_lock_path
from tests.support.index import is_reconciled
from tests.support.kafka import KafkaNode, wait_until

STEP_COUNT = 5
WARM_UP_PAPERS = 5_000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("file", type=Path, metavar="PAPERS")
    parser.add_argument("--papers", type=int, default=1_000_000)
    parser.add_argument("--broker", help="default: start an Apache Kafka node")
    arguments = parser.parse_args()

    with ExitStack() as stack:
        directory = stack.enter_context(tempfile.TemporaryDirectory())
        broker = arguments.broker or stack.enter_context(KafkaNode(directory)).address
        bench = stack.enter_context(open_bench(broker, read_papers(arguments.file, 20_000)))
        worker = bench.start_worker("--index-directory", directory, index=True)
        bench.publish(WARM_UP_PAPERS)
        wait_until(lambda: is_reconciled(bench.cluster))
        index_pid = int(get_lock_path(get_index_path(bench.settings, directory)).read_text())
        index: Any = SimpleNamespace(process=SimpleNamespace(pid=index_pid))

        print(
            "| Papers | Worker, µs per paper | Index, µs per paper | Ratio | Index RSS, MB | Its peak, MB |"
        )
        print("|--:|--:|--:|--:|--:|--:|")
        step_papers = arguments.papers // STEP_COUNT
        for step in range(1, STEP_COUNT + 1):
            worker_start, index_start = get_cpu_seconds(worker), get_cpu_seconds(index)
            bench.publish(step_papers)
            wait_until(lambda: is_reconciled(bench.cluster), 600)
            worker_cost = 1e6 * (get_cpu_seconds(worker) - worker_start) / step_papers
            index_cost = 1e6 * (get_cpu_seconds(index) - index_start) / step_papers
            print(
                f"| {step * step_papers:,} | {worker_cost:.0f} | {index_cost:.0f} "
                f"| {index_cost / worker_cost:.2f} | {get_memory_mb(index, 'VmRSS'):.0f} "
                f"| {get_memory_mb(index):.0f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
