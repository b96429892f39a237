"""Word vectors for a user's model: from word2vec, or by latent semantic analysis without gensim."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from classifier.text.hash_table import find_rows
from classifier.topics.lexicon import STOP
from classifier.topics.training.builder import ModelBuilder
from classifier.topics.training.corpus import Corpus
from classifier.topics.training.index import index_neighbours
from classifier.topics.training.vectors import (
    embed_texts,
    normalise_rows,
    set_concept_vectors,
    set_word_vectors,
    smooth_over_hierarchy,
)
from classifier.topics.training.words import WordCounts

_MAX_PAPERS = 30_000  # word2vec takes some CPU-minutes for this many abstracts
_LSA_DIMENSIONS = 64
_FREQUENCY_DAMPING = 2000


def train_vectors(
    builder: ModelBuilder, corpus: Corpus, word_counts: WordCounts, words: Sequence[int], use_word2vec: bool
) -> None:
    """Set the vectors of `words` and of the concepts, and with `use_word2vec` the cache of neighbours."""
    corpus = corpus.sample_papers(_MAX_PAPERS)
    if use_word2vec:
        from classifier.topics.training import embedding

        key_vectors = embedding.train_word2vec(builder, corpus, word_counts)
        index_neighbours(builder, embedding.find_neighbours(builder, key_vectors, corpus.on_progress))
        vectors = embedding.compute_word_vectors(builder, key_vectors)
    else:
        vectors = _compute_lsa_vectors(builder, corpus)
    frequencies = np.array([word_counts.counts[word] for word in words]) / word_counts.counts.total()
    set_word_vectors(builder, normalise_rows(vectors) / (1 + _FREQUENCY_DAMPING * frequencies)[:, None])
    label_vectors = embed_texts(builder, builder.strings["labels"])
    set_concept_vectors(builder, smooth_over_hierarchy(builder, label_vectors))


def _compute_lsa_vectors(builder: ModelBuilder, corpus: Corpus) -> np.ndarray:
    """Return a centred vector for each row of the word table, from the SVD of the TF-IDF matrix."""
    word_classes, blocks = builder.array("word_classes"), []
    for papers, tokens in corpus.iter_batches("Computing word vectors", builder):
        rows = find_rows(builder.array("word_table"), tokens.hashes)
        positions = np.flatnonzero((rows >= 0) & (word_classes[rows] != STOP))
        entries = np.ones(len(positions), np.float32), (tokens.get_paper_indices(positions), rows[positions])
        blocks.append(sparse.csr_array(entries, (len(papers), len(word_classes))).log1p())
    matrix = sparse.vstack(blocks, "csr")
    paper_counts = np.bincount(matrix.indices, minlength=len(word_classes))
    matrix.data *= np.log1p(corpus.size / paper_counts[matrix.indices])
    _, singular_values, components = randomized_svd(matrix, _LSA_DIMENSIONS, n_iter=3, random_state=0)
    vectors = normalise_rows(components.T * np.sqrt(singular_values))
    is_seen = paper_counts[:, None] > 0
    return (vectors - np.average(vectors, 0, paper_counts + 1e-9)) * is_seen
