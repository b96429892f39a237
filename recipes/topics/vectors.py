"""Distilling the sentence encoder into word vectors, so that a paper's vector is a plain sum."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from sklearn.decomposition import PCA

from classifier.text import tokens as tk
from classifier.text.hash_table import find_rows, make_table
from classifier.topics.lexicon import HEADING_WEIGHT
from classifier.topics.training.vectors import normalise_rows
from recipes.topics.teacher import SentenceEncoder
from schemas.paper import Paper

_WIDTH, _MAX_WORDS, _RIDGE_PENALTY, _ITERATION_COUNT = 128, 130, 0.5, 20


class VectorSpace:
    """The principal components of the encoder's vectors for `papers`."""

    def __init__(self, encoder: SentenceEncoder, papers: Sequence[Paper]) -> None:
        self._encoder = encoder
        self._papers = [
            Paper(title=p.title, abstract=" ".join(p.abstract.split()[: _MAX_WORDS - len(p.title.split())]))
            for p in papers
        ]
        encoded = encoder.encode([" ".join(f"{p.title}. {p.abstract}".split()[:_MAX_WORDS]) for p in papers])
        self._pca = PCA(_WIDTH, svd_solver="covariance_eigh").fit(encoded)
        self._targets = normalise_rows(self._pca.transform(encoded))

    def embed_labels(self, labels: Sequence[str]) -> np.ndarray:
        """Return unit vectors, centred on the labels' own mean, which encodes only that they are short."""
        encoded = self._encoder.encode(labels)
        return normalise_rows((encoded - encoded.mean(axis=0)) @ self._pca.components_.T)

    def fit_word_vectors(self, words: dict[int, str]) -> np.ndarray:
        """Start from each word's own vector, and fit by ridge regression until sums match the encoder."""
        counts = self._count_words(np.fromiter(words, np.uint64))
        idf = np.log(counts.shape[0] / (np.diff(counts.tocsc().indptr) + 5)).astype(np.float32)
        x = counts.multiply(idf).tocsr()
        x = x.multiply(1 / np.sqrt(x.multiply(x).sum(axis=1) + 1e-6)[:, None]).tocsr().astype(np.float32)
        vectors = self.embed_labels(list(words.values())).astype(np.float32)
        sums = x @ vectors
        vectors *= (sums * self._targets).sum() / (sums * sums).sum()

        residual = x.T @ (self._targets - x @ vectors)  # conjugate gradients, on all dimensions at once
        direction, squared_norm = residual.copy(), (residual**2).sum(axis=0)
        for _ in range(_ITERATION_COUNT):
            product = x.T @ (x @ direction) + _RIDGE_PENALTY * direction
            step = squared_norm / (direction * product).sum(axis=0)
            vectors += step * direction
            residual -= step * product
            squared_norm, previous_norm = (residual**2).sum(axis=0), squared_norm
            direction = residual + squared_norm / previous_norm * direction
        return vectors * idf[:, None]

    def _count_words(self, words: np.ndarray) -> sparse.csr_array:
        tokens = tk.tokenise(self._papers)
        columns = find_rows(make_table(words), tokens.hashes)
        fields = np.repeat(np.arange(len(tokens.field_offsets) - 1), np.diff(tokens.field_offsets))
        is_used = (columns >= 0) & ~np.isin(tokens.hashes, tk.hash_words(tk.STOP_WORDS))
        fields, columns = fields[is_used], columns[is_used]
        weights = np.where(fields % tk.FIELDS == tk.ABSTRACT, 1, HEADING_WEIGHT).astype(np.float32)
        return sparse.csr_array((weights, (fields // tk.FIELDS, columns)), (tokens.paper_count, len(words)))
