"""Selection of the (term, output) pairs that get a direct weight."""

import numpy as np
from scipy import sparse

from classifier.jit import jit
from classifier.linear.associative.shortlist import MAX_OUTPUTS
from classifier.linear.associative.training.corpus import TrainingCorpus
from classifier.linear.features import Vectors

_MAX_TERMS_PER_OUTPUT = 20_000
_MAX_SAMPLED_TEXTS = 20_000
_IDF_EXPONENT = 0.25  # a term's score is divided by its document frequency to this power


def select_connections(
    corpus: TrainingCorpus,
    examples: sparse.csr_matrix,
    text_indexes: np.ndarray,
    max_count: int,
    max_per_term: int = MAX_OUTPUTS,
) -> sparse.csr_matrix:
    """Return a (term, output) matrix that marks up to `max_count` pairs, and `max_per_term` in a row.

    `examples` marks the (text, output) pairs to learn from. Each output gets the terms that are most
    over-represented in its texts, in a number proportional to the square root of its text count.
    """
    term_count, by_output = len(corpus.features.idf), examples.tocsc()
    sample = corpus.select_vectors(text_indexes[:: 1 + len(text_indexes) // _MAX_SAMPLED_TEXTS])
    means = np.bincount(sample.rows, sample.values, term_count) / max(len(sample.indptr) - 1, 1)
    specificities = np.exp(_IDF_EXPONENT * corpus.features.idf)
    shares = np.sqrt(np.diff(by_output.indptr))
    quotas = np.minimum(max_count * shares / max(shares.sum(), 1), _MAX_TERMS_PER_OUTPUT).astype(int)
    sums = np.zeros(term_count, np.float32)
    columns, strengths = [], []
    for output, quota in enumerate(quotas):
        texts = by_output.indices[by_output.indptr[output] : by_output.indptr[output + 1]].astype(np.int64)
        terms = _sum_vectors(corpus.vectors, texts, sums)
        scores = (sums[terms] - len(texts) * means[terms]) * specificities[terms]
        sums[terms] = 0
        best = np.argpartition(-scores, quota)[:quota] if len(terms) > quota else np.arange(len(terms))
        columns.append(terms[best])
        strengths.append(scores[best] / np.sqrt(max(len(texts), 1)))
    terms, outputs = np.concatenate(columns), np.repeat(np.arange(len(columns)), list(map(len, columns)))
    if max_per_term < len(columns):
        order = np.lexsort((-np.concatenate(strengths), terms))
        ranks = np.arange(len(order)) - np.searchsorted(terms[order], terms[order])
        terms, outputs = (column[order[ranks < max_per_term]] for column in (terms, outputs))
    return sparse.csr_matrix((np.ones(len(terms), np.float32), (terms, outputs)), (term_count, len(columns)))


@jit
def _sum_vectors(vectors: Vectors, texts: np.ndarray, sums: np.ndarray) -> np.ndarray:
    """Add the vectors of `texts` to the zeroed array `sums`, and return the terms that occur."""
    values, rows, indptr = vectors
    terms, count = np.empty(len(sums) + 1, np.int32), 0
    for text in texts:
        for index in range(indptr[text], indptr[text + 1]):
            terms[count] = rows[index]
            count += (sums[rows[index]] == 0) & (values[index] > 0)
            sums[rows[index]] += values[index]
    return terms[:count]
