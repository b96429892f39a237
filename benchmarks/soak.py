"""The delivery promise under faults: python -m benchmarks.soak PAPERS [--papers N] [--rounds N] [--seed N]

PAPERS is any file that paperwire reads; its texts are reused under new ids. The soak starts three Apache
Kafka brokers, injects each fault once per round in a seeded order, and ends with a replay. It prints the
audits, and exits with 1 if a record was lost or stale or the final state differs from `paperwire classify`.
"""

import argparse
import shutil
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import astuple, fields
from pathlib import Path

from benchmarks.streaming import read_papers
from streams.index.queries import PaperIndex
from streams.runtime.options import WorkerOptions
from tests.support.faults import FAULTS, replay_input
from tests.support.harness import FaultHarness
from tests.support.index import load_vocabulary
from tests.support.traffic import UPDATE_SHARE, WITHDRAWAL_SHARE, Audit

MIN_RECORDS_PER_FAULT = 1_000


def inject_faults(harness: FaultHarness, paper_count: int, round_count: int) -> dict[str, list[Audit]]:
    """Publish at least `paper_count` papers during the faults, and return the audits by fault name."""
    faults = [fault for _ in range(round_count) for fault in harness.rng.sample(FAULTS, len(FAULTS))]
    audits: dict[str, list[Audit]] = {fault.__name__: [] for fault in (*FAULTS, replay_input)}
    for number, fault in enumerate([*faults, replay_input], 1):
        started = time.monotonic()
        new_count = 1.005 * paper_count * min(1, number / len(faults)) - len(harness.traffic.newest_rows)
        record_count = max(MIN_RECORDS_PER_FAULT, round(new_count / (1 - UPDATE_SHARE - WITHDRAWAL_SHARE)))
        audit = harness.inject_fault(fault, record_count)
        audits[fault.__name__].append(audit)
        print(f"{number:>3} {fault.__name__}: {audit} in {time.monotonic() - started:.0f} s", file=sys.stderr)
    return audits


def print_audits(audits: Mapping[str, Sequence[Audit]]) -> None:
    columns = [field.name.capitalize() for field in fields(Audit)]
    print(f"| Fault | Times | {' | '.join(columns)} |\n|---|{'--:|' * (1 + len(columns))}")
    all_audits = [audit for fault_audits in audits.values() for audit in fault_audits]
    for name, fault_audits in {**audits, "all": all_audits}.items():
        sums = [f"{sum(column):,}" for column in zip(*map(astuple, fault_audits), strict=True)]
        print(f"| {name.replace('_', ' ').capitalize()} | {len(fault_audits)} | {' | '.join(sums)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("file", type=Path, metavar="PAPERS")
    parser.add_argument("--papers", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--model", action="append", default=[])
    arguments = parser.parse_args()

    started, directory = time.monotonic(), Path(tempfile.mkdtemp(prefix="paperwire-soak-"))
    print(f"Logs are in {directory}, which is kept only if the soak fails.", file=sys.stderr)
    models, papers = [f"--model={model}" for model in arguments.model], read_papers(arguments.file, 20_000)
    # Compression keeps three replicas of a million events and their replay within a few gigabytes.
    worker_arguments = "--compression=zstd", *models
    session_timeout = WorkerOptions().session_timeout
    with FaultHarness(
        directory, papers, arguments.seed, *worker_arguments, partitions=12, session_timeout=session_timeout
    ) as harness:
        audits = inject_faults(harness, arguments.papers, arguments.rounds)
    rows = harness.traffic.newest_rows
    indexed_count = PaperIndex(harness.index_path, load_vocabulary()).list_papers().total
    differences = harness.traffic.find_differences_from_classify(directory, models)

    print_audits(audits)
    updated_count, withdrawn_count = len(harness.traffic.updated_papers), rows.count(None)
    print(f"\n{len(rows):,} papers: {updated_count:,} updated, {withdrawn_count:,} withdrawn.")
    print(f"{len(differences):,} differ from `paperwire classify` of their newest versions.")
    print(f"The index holds {indexed_count:,} standing papers.")
    print(f"The soak took {time.monotonic() - started:.0f} s.")
    has_violations = any(audit.violation_count for fault_audits in audits.values() for audit in fault_audits)
    if has_violations or differences or indexed_count != len(rows) - withdrawn_count:
        sys.exit(1)
    shutil.rmtree(directory)


if __name__ == "__main__":
    main()
