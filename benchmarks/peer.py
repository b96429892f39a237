"""Time cso-classifier 4.0.1, in its own interpreter: PYTHON benchmarks/peer.py PAPERS.json

It prints papers per CPU-second in the best case: start-up is not counted, its data and spaCy's
model are loaded once, and it runs in fast mode without outlier removal.
"""

import contextlib
import json
import os
import shutil
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

STOP_WORDS = Path(__file__).parents[1] / "classifier" / "text" / "stopwords_en.txt"


def measure_rate(papers: list[dict[str, str]]) -> float:
    import spacy

    models, load = {}, spacy.load
    spacy.load = lambda name, **options: models.get(name) or models.setdefault(name, load(name, **options))
    from cso_classifier import classifier

    classifier.CSO, classifier.MODEL = cache(classifier.CSO), cache(classifier.MODEL)
    instance = classifier.CSOClassifier(delete_outliers=False, silent=True)
    classify_batch = instance._batch_run_single_worker  # `batch_run` would do this in a child process
    classify_batch({"first": papers[0]})
    start_time = time.process_time()
    results = classify_batch(dict(enumerate(papers[1:])))
    return len(results) / (time.process_time() - start_time)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory, contextlib.redirect_stdout(sys.stderr):
        stop_word_directory = Path(directory, "corpora", "stopwords")  # which NLTK would otherwise download
        stop_word_directory.mkdir(parents=True)
        shutil.copy(STOP_WORDS, stop_word_directory / "english")
        os.environ |= {"NLTK_DATA": directory, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        rate = measure_rate(json.loads(Path(sys.argv[1]).read_bytes()))
    print(rate)
