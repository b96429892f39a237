"""Author2Vec: skip-gram vectors with negative sampling, where an author's context is their co-authors."""

import numpy as np
from gensim.models import Word2Vec

from classifier.authors.training.corpus import AuthorCorpus

DIMENSIONS = 100
EPOCHS = 20
_WINDOW = 10  # keeps the cost linear in a paper's author count


def train_vectors(corpus: AuthorCorpus) -> np.ndarray:
    """Return a unit vector per author, or zeros for an author with no co-author."""
    random = np.random.default_rng(0)
    by_paper = corpus.authorship.tocsc()
    teams = [team for team in np.split(by_paper.indices, by_paper.indptr[1:-1]) if len(team) > 1]
    sentences = [[str(row) for row in random.permutation(teams[i])] for i in random.permutation(len(teams))]
    vectors = np.zeros((len(corpus.names), DIMENSIONS), np.float32)
    if sentences:
        keyed_vectors = Word2Vec(
            sentences,
            vector_size=DIMENSIONS,
            sg=1,
            negative=3,
            ns_exponent=0,
            window=_WINDOW,
            shrink_windows=False,
            min_count=1,
            sample=0,  # most authors occur once or twice, which needs a high rate and no down-sampling
            alpha=0.2,
            epochs=EPOCHS,
            workers=1,  # for a deterministic result
            seed=0,
        ).wv
        vectors[list(map(int, keyed_vectors.index_to_key))] = keyed_vectors.get_normed_vectors()
    return vectors


def compute_vector_scores(vectors: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Predict `targets` from `vectors` by ridge regression, cross-fitted on the even and the odd rows."""
    scores = np.zeros_like(targets)
    for parity in (0, 1):
        training_rows = slice(1 - parity, None, 2)
        is_labelled = targets[training_rows].any(axis=1)
        x, y = vectors[training_rows][is_labelled], targets[training_rows][is_labelled]
        scores[parity::2] = vectors[parity::2] @ np.linalg.solve(x.T @ x + np.eye(DIMENSIONS), x.T @ y)
    return scores
