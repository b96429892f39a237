"""Measure the CPU time and peak memory of `classify` for each output format, at several input sizes.

python -m benchmarks.writers PAPERS [--only OUTPUT…] [--sizes N…]

PAPERS is a file of papers with abstracts, which are repeated under new ids. Times include reading and
classification, but not start-up, which is measured on one paper and subtracted.
"""

import argparse
import tempfile
from itertools import cycle, islice
from pathlib import Path

from msgspec.structs import replace

from benchmarks.exports import WRITERS
from benchmarks.timing import time_command
from schemas.formats import read_papers
from schemas.paper import Paper

# The input of each output, as a key of `WRITERS`.
INPUT_BY_OUTPUT = {
    "out.jsonl": "own.jsonl",
    "out.csv": "own.jsonl",
    "out.parquet": "own.jsonl",
    "out.bib": "library.bib",
    "out.ris": "export.ris",
    "out.mrc": "marc.mrc",
    "out.xml": "marc.xml",
}


def measure_output(papers: list[Paper], output_name: str, record_count: int) -> tuple[float, float]:
    """Return the CPU seconds and peak megabytes of classifying `record_count` records into `output_name`."""
    records = (
        replace(paper, id=str(index), doi=f"10.5555/{index}")
        for index, paper in enumerate(islice(cycle(papers), record_count))
    )
    with tempfile.TemporaryDirectory() as directory:
        input_path = Path(directory, INPUT_BY_OUTPUT[output_name])
        WRITERS[input_path.name](input_path, records)
        cost = time_command("classify", input_path, "-o", Path(directory, output_name))
    return cost.cpu_seconds, cost.peak_mb


def _to_printable(text: str) -> str:
    return " ".join("".join(character if character.isprintable() else " " for character in text).split())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("papers")
    parser.add_argument("--only", nargs="+", choices=INPUT_BY_OUTPUT, default=list(INPUT_BY_OUTPUT))
    parser.add_argument("--sizes", nargs="+", type=int, default=[10_000, 100_000])
    arguments = parser.parse_args()
    papers = [
        replace(paper, title=_to_printable(paper.title), abstract=_to_printable(paper.abstract))
        for paper in islice(read_papers(arguments.papers), min(arguments.sizes))
    ]
    print(f"{'µs of CPU a record, peak MB':28}" + "".join(f"{size:>18,}" for size in arguments.sizes))
    for output_name in arguments.only:
        measure_output(papers, output_name, 1)  # fills the compile cache
        startup_seconds, _ = measure_output(papers, output_name, 1)
        line = f"{output_name:28}"
        for size in arguments.sizes:
            cpu_seconds, peak_mb = measure_output(papers, output_name, size)
            line += f"{(cpu_seconds - startup_seconds) / size * 1e6:9.0f} µs{peak_mb:6.0f}"
        print(line, flush=True)


if __name__ == "__main__":
    main()
