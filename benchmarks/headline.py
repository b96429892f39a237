"""paperwire against cso-classifier: python -m benchmarks.headline PAPERS --peer PYTHON [--chart OUT.svg]

PAPERS is a file of distinct papers with abstracts, and PYTHON an interpreter with cso-classifier 4.0.1.
cso-classifier is timed on an even sample before, between and after the other measures, and its best rate
counts. Without --broker, a Kafka node is started.
"""

import argparse
import json
import random
import statistics
import string
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import classifier.classifier as cso
from benchmarks.stream import measure_throughput
from benchmarks.streaming import Papers, read_papers
from benchmarks.timing import time_command
from paperwire import Pipeline
from tests.support.kafka import KafkaNode

_PEER_SAMPLE, _ROUNDS = 300, 3
_CYRILLIC = str.maketrans(string.ascii_lowercase, "абцдефгхийклмнопщрстувшжыз")


def measure_peer_rate(python: str, papers: Papers, directory: Path) -> float:
    sample = [
        {
            "title": p.get("title", ""),
            "abstract": p.get("abstract", ""),
            "keywords": ", ".join(p.get("keywords", ())),
        }
        for p in papers[:: max(1, len(papers) // _PEER_SAMPLE)]
    ]
    (directory / "peer.json").write_text(json.dumps(sample))
    command = [python, "-P", Path(__file__).with_name("peer.py"), directory / "peer.json"]
    return float(subprocess.run(command, capture_output=True, check=True).stdout)


def measure_rate(count: int, work: Callable[[], Any]) -> float:
    """Return papers per CPU-second, as the median of `_ROUNDS` rounds."""
    seconds = []
    for _ in range(_ROUNDS):
        start_time = time.process_time()
        work()
        seconds.append(time.process_time() - start_time)
    return count / statistics.median(seconds)


def call_each(call: Callable[[Any], Any], items: Iterable[Any]) -> None:
    for item in items:
        call(item)


def measure_python_interfaces(pipeline: Pipeline, papers: Papers) -> dict[str, float]:
    sample, batch = papers[:: max(1, len(papers) // 3000)], dict(enumerate(papers[::3]))
    return {
        "Pipeline, a batch": measure_rate(len(batch), lambda: pipeline.enrich(batch.values())),
        "Pipeline, one paper a call": measure_rate(
            len(sample), lambda: call_each(pipeline.enrich, ([p] for p in sample))
        ),
        "run_cso_classifier_batch_mode": measure_rate(
            len(batch), lambda: cso.run_cso_classifier_batch_mode(batch)
        ),
        "run_cso_classifier": measure_rate(len(sample), lambda: call_each(cso.run_cso_classifier, sample)),
    }


def measure_text_kinds(pipeline: Pipeline, papers: Papers) -> dict[str, dict[str, float]]:
    generator, abstracts = random.Random(0), [paper.get("abstract", "") for paper in papers]
    sample = abstracts[-5000:]
    kinds = {
        "abstracts": sample,
        "titles alone": [paper.get("title", "") for paper in papers[-20_000:]],
        "100 KB texts": ["\n\n".join(generator.choices(abstracts, k=120))[:100_000] for _ in range(60)],
        "the most LaTeX": sorted(abstracts, key=lambda text: text.count("\\") + text.count("$"))[-1000:],
        "Cyrillic": [text.lower().translate(_CYRILLIC) for text in sample],
        "unseen words": [
            " ".join("".join(generator.choices(string.ascii_lowercase, k=len(word))) for word in text.split())
            for text in sample[:2000]
        ],
    }
    results = {}
    for kind, texts in kinds.items():
        records = [{"id": str(number), "abstract": text} for number, text in enumerate(texts)]
        rate = measure_rate(len(texts), lambda records=records: pipeline.enrich(records))
        results[kind] = {
            "papers": round(rate),
            "million_characters": round(rate * statistics.fmean(map(len, texts)) / 1e6, 1),
        }
    return results


def measure_start_up(directory: Path) -> dict[str, float]:
    one = "classify", "--text", "Intrusion detection in wireless sensor networks"
    return {
        "very first run": time_command(
            *one, variables={"NUMBA_CACHE_DIR": str(directory / "empty")}
        ).wall_seconds,
        "first result": statistics.median(time_command(*one).wall_seconds for _ in range(5)),
        "--help": statistics.median(time_command("--help").wall_seconds for _ in range(5)),
    }


def plot_ratios(ratios: dict[str, int], path: Path) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "chart"}):
        figure = Figure((7.5, 0.9 + 0.32 * len(ratios)), layout="constrained")
        axes = figure.add_subplot(xlabel="Papers per CPU-second, as a multiple of cso-classifier 4.0.1's")
        axes.bar_label(
            axes.barh(list(ratios), list(ratios.values()), color="#0072b2"), fmt="{:,.0f}×", padding=3
        )
        axes.invert_yaxis()
        axes.margins(x=0.1)
        axes.spines[["top", "right"]].set_visible(False)
        figure.savefig(path, metadata={"Date": None, "Creator": None})


def measure_all(file: Path, python: str, broker: str, directory: Path) -> dict[str, Any]:
    papers, pipeline = read_papers(file), Pipeline()
    pipeline.enrich(papers[:10])
    peer, start_up_seconds = [measure_peer_rate(python, papers, directory)], measure_start_up(directory)
    runs = [
        time_command("classify", file, "-o", directory / "events.jsonl").cpu_seconds for _ in range(_ROUNDS)
    ]
    rates = {
        "classify, file to file": len(papers) / statistics.median(runs),
        **measure_python_interfaces(pipeline, papers),
    }
    peer.append(measure_peer_rate(python, papers, directory))
    for name, encoding in (("JSON", "json"), ("MessagePack", "msgpack")):
        rates[f"worker, {name}"] = measure_throughput(broker, papers, 300_000, encoding)[
            "papers_per_cpu_second"
        ]
    rates["a plain Faust agent"] = measure_throughput(broker, papers, 60_000, plain=True)[
        "papers_per_cpu_second"
    ]
    peer.append(measure_peer_rate(python, papers, directory))
    return {
        "peer": [round(figure, 1) for figure in peer],
        "papers_per_cpu_second": {name: round(figure) for name, figure in rates.items()},
        "times_the_peer": {name: round(figure / max(peer)) for name, figure in rates.items()},
        "start_up_seconds": start_up_seconds,
        "per_cpu_second_by_kind_of_text": measure_text_kinds(pipeline, papers),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("papers", type=Path, metavar="PAPERS")
    parser.add_argument("--peer", required=True, metavar="PYTHON")
    parser.add_argument("--broker", metavar="HOST:PORT")
    parser.add_argument("--chart", type=Path, metavar="OUT.svg")
    arguments = parser.parse_args()
    with ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        broker = arguments.broker or stack.enter_context(KafkaNode(directory / "kafka")).address
        results = measure_all(arguments.papers, arguments.peer, broker, directory)
    print(json.dumps(results, indent=2))
    if arguments.chart:
        plot_ratios(results["times_the_peer"], arguments.chart)


if __name__ == "__main__":
    main()
