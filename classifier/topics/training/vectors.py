"""Storing and deriving the vectors of words and concepts."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from classifier.text.tokens import tokenise
from classifier.topics.features import CONCEPT_FEATURES
from classifier.topics.lexicon import UNIT, Lexicon
from classifier.topics.training.builder import ModelBuilder
from schemas.paper import Paper


def normalise_rows(vectors: np.ndarray) -> np.ndarray:
    """Scale each vector to length 1. A zero vector stays zero."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)


def quantise_rows(vectors: np.ndarray) -> np.ndarray:
    """Return int8 vectors of length `UNIT`."""
    return np.rint(normalise_rows(vectors) * UNIT).astype(np.int8)


def set_word_vectors(builder: ModelBuilder, vectors: np.ndarray) -> None:
    """Store one vector for each row of the word table, and reset `field_vector`.

    A paper's vector is the sum of its words' vectors, so a vector's length is the word's weight.
    """
    scale = UNIT / max(float(np.quantile(np.abs(vectors), 0.9999)), 1e-9)
    builder.set_arrays(
        word_vectors=np.clip(np.rint(vectors * scale), -UNIT, UNIT).astype(np.int8),
        field_vector=np.zeros(vectors.shape[1], np.int8),
    )


def set_concept_vectors(builder: ModelBuilder, vectors: np.ndarray) -> None:
    """Store one vector for each concept, and reset the concept features to zero."""
    builder.set_arrays(
        concept_vectors=quantise_rows(vectors),
        concept_features=np.zeros((len(vectors), len(CONCEPT_FEATURES)), np.float32),
        usual_cosine=np.array([0, 1], np.float32),
        common_rows=np.empty(0, np.int32),
        common_vectors=np.empty((vectors.shape[1] + 1, 0), np.int16),
    )


def embed_texts(builder: ModelBuilder, texts: Sequence[str]) -> np.ndarray:
    """Return the unit vectors of papers that have `texts` as their titles."""
    tokens = builder.lemmatise(tokenise([Paper(title=text) for text in texts]))
    return normalise_rows(Lexicon(builder).read(tokens).vectors.astype(np.float32))


def smooth_over_hierarchy(builder: ModelBuilder, vectors: np.ndarray) -> np.ndarray:
    """Move each concept's vector towards those of its parents and children, which disambiguate it."""
    parent_rows = builder.array("parent_rows")
    links = np.ones(len(parent_rows), np.float32), parent_rows, builder.array("parent_starts")
    graph = sparse.csr_array(links, (len(vectors), len(vectors)))
    neighbourhoods = normalise_rows(normalise_rows(graph @ vectors) + normalise_rows(graph.T @ vectors))
    return normalise_rows(vectors + 0.5 * neighbourhoods)
