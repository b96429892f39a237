"""Conversion of texts to a matrix for any learner, and of learnt weights to a `LinearModel`."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from scipy import sparse

from classifier.linear.features import Features
from classifier.linear.model import OUTPUT_MASK, LinearModel
from classifier.linear.terms import FeatureGroup, Texts, build_group_table, extract_terms
from classifier.text.hash_table import make_table
from classifier.text.tokens import tokenise
from schemas.paper import Paper

_BATCH_SIZE = 2000


def split_papers(papers: Sequence[Paper]) -> Iterator[Sequence[Paper]]:
    """Yield the slices of `papers` that `tokenise_batches` tokenises."""
    return (papers[start : start + _BATCH_SIZE] for start in range(0, len(papers), _BATCH_SIZE))


def tokenise_batches(papers: Sequence[Paper]) -> Iterator[Texts]:
    """Tokenise `papers` lazily, since tokens take ten times the memory of their text."""
    return (Texts.from_papers(tokenise(batch)) for batch in split_papers(papers))


def select_texts(batches: Sequence[Texts], is_selected: np.ndarray) -> list[Texts]:
    """Return the texts that a mask over all `batches` selects. They share their tokens with `batches`."""
    masks = np.split(is_selected, np.cumsum([len(texts.ranges) for texts in batches])[:-1])
    pairs = zip(batches, masks, strict=True)
    return [Texts(texts.tokens, texts.ranges[mask]) for texts, mask in pairs if mask.any()]


def get_shuffled_order(papers: Sequence[Paper]) -> list[int]:
    """Return a pseudo-random permutation of the indexes of `papers` that depends only on their ids."""
    return sorted(range(len(papers)), key=lambda index: hashlib.sha256(papers[index].id.encode()).digest())


def fit_features(
    batches: Sequence[Texts],
    groups: Sequence[FeatureGroup],
    *,
    min_texts: int = 2,
    max_terms: int = 1_000_000,
) -> Features:
    """Return up to `max_terms` terms that occur in at least `min_texts` texts, most frequent first."""
    occurrences = np.concatenate([extract_distinct_terms(texts, groups)[0] for texts in batches])
    keys, counts = np.unique(occurrences, return_counts=True)
    selected = select_frequent_terms(counts, min_texts, max_terms)
    return build_features(
        groups, keys[selected], counts[selected], sum(len(texts.ranges) for texts in batches)
    )


def select_frequent_terms(counts: np.ndarray, min_count: int, max_terms: int) -> np.ndarray:
    """Return the indexes of up to `max_terms` of the `counts` that reach `min_count`, largest first."""
    return np.argsort(-counts, kind="stable")[: min(max_terms, np.count_nonzero(counts >= min_count))]


def build_features(
    groups: Sequence[FeatureGroup], keys: np.ndarray, counts: np.ndarray, text_count: int
) -> Features:
    """Return the vocabulary `keys`, of which term `i` occurs in `counts[i]` of `text_count` texts."""
    return Features(groups, make_table(keys), 1 + np.log((1 + text_count) / (1 + counts)))


def extract_distinct_terms(texts: Texts, groups: Sequence[FeatureGroup]) -> tuple[np.ndarray, np.ndarray]:
    """Return the concatenated distinct term keys of each text, and their number for each text."""
    keys, indptr = extract_terms(texts, build_group_table(groups))
    indptr = indptr[:: len(groups)]
    for start, end in zip(indptr[:-1].tolist(), indptr[1:].tolist(), strict=True):
        keys[start:end].sort()
    is_first = np.ones(len(keys) + 1, bool)
    is_first[1:-1] = keys[1:] != keys[:-1]
    is_first[indptr] = True
    return keys[is_first[:-1]], np.diff(np.cumsum(is_first)[indptr])


def build_matrix(features: Features, batches: Iterable[Texts]) -> sparse.csr_matrix:
    """Return a (text, term) matrix of the same vectors that serving computes."""
    blocks = []
    for texts in batches:
        values, rows, indptr = features.vectorise_texts(texts)
        block = sparse.csr_matrix((values, rows.view(np.int32), indptr), (len(indptr) - 1, len(features.idf)))
        block.sum_duplicates()
        blocks.append(block.copy())
    return sparse.vstack(blocks, format="csr")


def pack_model(features: Features, weights: np.ndarray | sparse.csr_matrix, bias: np.ndarray) -> LinearModel:
    """Return a model with the (term, output) matrix `weights`. Zeros are not stored."""
    matrix = sparse.csr_matrix(weights, dtype=np.float32)
    if matrix.shape[1] > OUTPUT_MASK + 1:
        raise ValueError(f"weights must have at most {OUTPUT_MASK + 1} columns, not {matrix.shape[1]}")
    entries = matrix.data.view(np.uint32) & ~np.uint32(OUTPUT_MASK) | matrix.indices.astype(np.uint32)
    return LinearModel(features, matrix.indptr, entries, np.atleast_1d(bias))
