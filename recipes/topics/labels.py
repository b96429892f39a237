"""The labels of the training papers as sparse (paper, concept) matrices.

A line of `judgements.jsonl` lists the candidates that a language model found `right` and `wrong`. Where it
was also asked about every field in `areas.txt`, the line has `areas`, and the other areas are wrong. A line
with `complete` covers every plausible candidate of the present vocabulary, unnamed subjects included.
"""

import json
from collections.abc import Collection, Iterable, Sequence
from functools import cache
from typing import Any

import numpy as np
from scipy import sparse

from classifier.topics.vocabulary import Vocabulary
from recipes.topics.tables import DATA_DIRECTORY
from schemas.paper import Paper


def build_label_matrix(rows_by_paper: Sequence[Collection[int]], concept_count: int) -> sparse.csr_matrix:
    indptr = np.cumsum([0, *map(len, rows_by_paper)])
    columns = [row for rows in rows_by_paper for row in rows]
    return sparse.csr_matrix(
        (np.ones(len(columns), np.float32), columns, indptr), (len(rows_by_paper), concept_count)
    )


def get_term_matrix(vocabulary: Vocabulary, terms_by_paper: Iterable[Iterable[str]]) -> sparse.csr_matrix:
    """Terms that the vocabulary lacks are ignored."""
    find_rows = cache(vocabulary.find_rows)
    rows_by_paper = [{row for term in terms for row in find_rows(term)} for terms in terms_by_paper]
    return build_label_matrix(rows_by_paper, len(vocabulary.labels))


def get_subject_matrix(vocabulary: Vocabulary, papers: Sequence[Paper]) -> sparse.csr_matrix:
    return get_term_matrix(vocabulary, (paper.subjects for paper in papers))


@cache
def read_judgements() -> dict[str, dict[str, Any]]:
    """Return the lines of `judgements.jsonl` by paper id."""
    lines = (DATA_DIRECTORY / "judgements.jsonl").read_text(encoding="utf-8").splitlines()
    return {line["id"]: line for line in map(json.loads, lines)}


def get_judgement_matrices(vocabulary: Vocabulary, papers: Sequence[Paper]) -> tuple[sparse.csr_matrix, ...]:
    """Return the concepts that were judged correct, and all that were judged."""
    areas = (DATA_DIRECTORY / "areas.txt").read_text(encoding="utf-8").splitlines()
    lines = [read_judgements()[paper.id] for paper in papers]
    correct = [line["right"] + line.get("areas", []) for line in lines]
    judged = [line["right"] + line["wrong"] + areas * ("areas" in line) for line in lines]
    return get_term_matrix(vocabulary, correct), get_term_matrix(vocabulary, judged)
