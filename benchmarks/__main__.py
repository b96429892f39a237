"""Every benchmark, one after another: python -m benchmarks PAPERS --peer PYTHON [OPTIONS]

PAPERS is a large file of papers with abstracts and arXiv `categories`. Each labelled file that is given adds
the benchmarks that need it. Run it on Linux with nothing else running; it takes about an hour. Each
benchmark also runs alone, as printed before its figures. The soak is not among them.
"""

import argparse
import subprocess
import sys
import tempfile

from tests.support.kafka import KafkaNode

LABELLED = ("dewey", "impact", "authors", "sentiment")


def plan_runs(arguments: argparse.Namespace, broker: str) -> list[list[str]]:
    papers, kafka = arguments.papers, ["--broker", broker]
    labelled = {kind: file for kind in LABELLED if kind != "authors" and (file := getattr(arguments, kind))}
    runs = [
        ["headline", papers, "--peer", arguments.peer, *kafka],
        ["readers", papers, "workers"],
        ["readers", papers, "formats"],
        ["writers", papers],
        ["index", papers],
        ["linear", "overhead", papers],
        ["clients", papers, broker],
        ["stream", papers, "speed", "latency", "limits", "failover", "backlog", "flood", "growth", *kafka],
        ["web", papers, *kafka],
        ["concepts", papers],
        *(["training", kind, file] for kind, file in {"topics": papers, **labelled}.items()),
    ]
    if arguments.dewey and arguments.impact:
        runs.append(["linear", "speed", arguments.dewey, arguments.impact, papers, "--published"])
    if arguments.authors:
        runs.append(["authors", arguments.authors, papers])
    return runs


def main() -> None:
    parser = argparse.ArgumentParser(
        "python -m benchmarks", description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("papers", metavar="PAPERS")
    parser.add_argument("--peer", required=True, metavar="PYTHON", help="an interpreter with cso-classifier")
    for kind in LABELLED:
        parser.add_argument(f"--{kind}", metavar="FILE", help=f"what `paperwire train {kind}` takes")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="such as headline, or training")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory, KafkaNode(directory) as kafka:
        for name, *run_arguments in plan_runs(arguments, kafka.address):
            if name in (arguments.only or [name]):
                print(f"\n$ python -m benchmarks.{name}", *run_arguments, flush=True)
                subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *run_arguments], check=True)


if __name__ == "__main__":
    main()
