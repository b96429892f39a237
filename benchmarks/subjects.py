"""Train a topics model on indexed records and measure it on others.

    python -m benchmarks.subjects TRAIN.jsonl TEST.jsonl [--word2vec] [--records N]

The vocabulary is the training records' distinct subjects, and only titles and abstracts are read. Recall
counts every subject of a test record, whether or not the vocabulary has it.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import fmean

import msgspec

import paperwire
from schemas.formats.spreadsheet import encode_csv_rows


def load_papers(path):
    return [
        paperwire.Paper(id=p.id, title=p.title, abstract=p.abstract, language=p.language, subjects=p.subjects)
        for p in paperwire.read(path)
        if p.subjects
    ]


def train_model(papers, directory, use_word2vec):
    """Run `paperwire train topics` and return its CPU seconds and peak memory."""
    labels = sorted({subject for paper in papers for subject in paper.subjects})
    rows = [["uri", "label"], *([f"urn:subject:{index}", label] for index, label in enumerate(labels))]
    (directory / "subjects.csv").write_bytes(encode_csv_rows(rows))
    (directory / "train.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(papers))
    command = [sys.executable, "-m", "paperwire", "train", "topics", directory / "train.jsonl"]
    options = ["--vocabulary", directory / "subjects.csv", "-o", directory / "model"]
    word2vec_flag = "--word2vec" if use_word2vec else "--no-word2vec"
    subprocess.run([*command, *options, word2vec_flag], check=True, stdout=subprocess.DEVNULL)
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return {
        "training_cpu_s": round(usage.ru_utime + usage.ru_stime),
        "training_peak_mb": usage.ru_maxrss >> 10,
    }


def compute_recall(papers, events, rank):
    recalls = (
        fmean(subject in [topic.label for topic in event.topics[:rank]] for subject in paper.subjects)
        for paper, event in zip(papers, events, strict=True)
    )
    return round(fmean(recalls), 3)


def measure_model(model, papers):
    pipeline = paperwire.Pipeline(model=model)
    pipeline.enrich(papers)  # loads the kernels and pages the model in
    start = time.process_time()
    events = pipeline.enrich(papers)
    papers_per_second = len(papers) / (time.process_time() - start)
    top_ten_events = paperwire.Pipeline(model=model, min_score=0, top=10).enrich(papers)
    return {
        "recall_at_5": compute_recall(papers, events, 5),
        "topics_per_paper": round(fmean(len(event.topics) for event in events), 1),
        "recall_at_5_without_cut_off": compute_recall(papers, top_ten_events, 5),
        "recall_at_10_without_cut_off": compute_recall(papers, top_ten_events, 10),
        "papers_per_cpu_s": round(papers_per_second),
        "model_mb": round(sum(path.stat().st_size for path in model.iterdir()) / 2**20, 1),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("train", type=Path)
    parser.add_argument("test", type=Path)
    parser.add_argument("--word2vec", action="store_true", help="also build the word2vec cache")
    parser.add_argument("--records", type=int, help="train on this many records, evenly spaced")
    arguments = parser.parse_args()
    papers = load_papers(arguments.train)
    if arguments.records:
        papers = papers[:: max(1, len(papers) // arguments.records)][: arguments.records]
    with tempfile.TemporaryDirectory() as directory:
        training = train_model(papers, Path(directory), arguments.word2vec)
        quality = measure_model(Path(directory, "model"), load_papers(arguments.test))
    print(json.dumps({"records": len(papers), **quality, **training}))


if __name__ == "__main__":
    main()
