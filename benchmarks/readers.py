"""Times each reader on 10,000 and 100,000 records, the clean-up, and `classify --workers 2` against one.

python -m benchmarks.readers PAPERS [formats|workers] [--only NAME…] [--sizes N…]

PAPERS is a file of papers with abstracts. They are repeated with new ids to reach each size. Nothing is
cached per paper, so a repeat costs as much as the original.
"""

import argparse
import filecmp
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

from msgspec.structs import replace

from benchmarks.timing import time_command
from schemas.formats import read_papers
from schemas.paper import Paper


def _generate_papers(source: list[Paper], count: int) -> Iterator[Paper]:
    for number, paper in enumerate(islice(cycle(source), count)):
        yield replace(paper, id=str(number), doi=f"10.5555/{number}", venue="Journal of Examples")


def _strip_control_characters(text: str) -> str:
    return " ".join(re.sub("[\x00-\x1f]", " ", text).split())


def measure_reader(path: str) -> None:
    """Print the record count, CPU seconds and peak MB. Run it in a new process, to isolate the peak."""
    start = time.process_time()
    count = sum(1 for _ in read_papers(path))
    peak = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    print(count, time.process_time() - start, int(peak[1]) / 1024 if peak else 0)


def benchmark_formats(
    source: list[Paper], directory: Path, sizes: list[int], format_names: list[str]
) -> None:
    from benchmarks.exports import WRITERS
    from classifier.text.clean import clean

    start = time.process_time()
    for paper in source:
        clean(paper.title), clean(paper.abstract)
    print(f"clean-up: {(time.process_time() - start) / len(source) * 1e6:.1f} µs of CPU a paper")

    source = [
        replace(p, title=_strip_control_characters(p.title), abstract=_strip_control_characters(p.abstract))
        for p in source
    ]
    print(f"{'µs of CPU a record, peak MB':28}" + "".join(f"{size:>18,}" for size in sizes))
    for name in format_names or WRITERS:
        line = f"{name:28}"
        for size in sizes:
            WRITERS[name](directory / name, _generate_papers(source, size))
            code = "import sys, benchmarks.readers as readers; readers.measure_reader(sys.argv[1])"
            output = subprocess.check_output([sys.executable, "-c", code, directory / name])
            count, seconds, peak = map(float, output.split())
            if count != size:
                sys.exit(f"{name}: {count:,.0f} of {size:,} records were read")
            line += f"{seconds / size * 1e6:9.1f} µs{peak:6.0f}"
            (directory / name).unlink()
        print(line, flush=True)


def benchmark_workers(source: list[Paper], directory: Path, sizes: list[int]) -> None:
    from benchmarks.exports import WRITERS

    time_command("classify", "--text", "Warm the compile cache", "-o", os.devnull)
    for size in sizes:
        WRITERS["own.jsonl"](directory / "in.jsonl", _generate_papers(source, size))
        outputs = [directory / f"{size}-{count}.jsonl" for count in (1, 2)]
        for _ in range(3):
            one, two = (
                time_command("classify", directory / "in.jsonl", "-o", output, "--workers", str(count))
                for count, output in enumerate(outputs, 1)
            )
            if not filecmp.cmp(*outputs, shallow=False):
                sys.exit("two workers wrote different events from one worker")
            print(
                f"{size:,} papers, start-up included: one worker {one}, two {two}: "
                f"{one.wall_seconds / two.wall_seconds:.2f}×",
                flush=True,
            )
            for output in outputs:
                output.unlink()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("papers")
    parser.add_argument("part", nargs="?", choices=("formats", "workers"), default="formats")
    parser.add_argument("--only", nargs="+", default=[])
    parser.add_argument("--sizes", nargs="+", type=int)
    arguments = parser.parse_args()
    source = list(read_papers(arguments.papers))
    with tempfile.TemporaryDirectory() as directory:
        if arguments.part == "formats":
            benchmark_formats(source, Path(directory), arguments.sizes or [10_000, 100_000], arguments.only)
        else:
            benchmark_workers(source, Path(directory), arguments.sizes or [len(source), 500_000])


if __name__ == "__main__":
    main()
