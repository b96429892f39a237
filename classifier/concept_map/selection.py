"""Selecting the terms that become concepts, by document frequency and by keyness (subject specificity)."""

import numpy as np
from scipy import sparse

from classifier.concept_map.arrays import count_pairs, is_member
from classifier.concept_map.corpus import MapCorpus
from classifier.concept_map.spans import TermSpans, hash_phrases
from classifier.concept_map.token_tags import AFTER_HYPHEN, OF
from classifier.concept_map.wordlists import GENERAL

_MAX_CONCEPTS = 4000
_BLOCK_SIZE = 1000
_LONG_DOCUMENT_TERMS = 1000
_MAX_DOCUMENT_SHARE = 0.4
_SUFFICIENT_KEYNESS = 2.0  # a term with this keyness is selected even if it is below the median
_SIMILARITY_WEIGHT, _REPETITION_WEIGHT = 3.0, 1.5
_PHRASE_PRIOR, _TOPIC_PRIOR, _GENERAL_WORDS_PRIOR = 0.3, 0.5, -0.7


def select_concepts(
    corpus: MapCorpus, mentions: TermSpans, term_count: int, min_documents: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the terms in the upper half by keyness, most important first, and their keyness."""
    documents, shape = corpus.get_documents(mentions.first), (len(corpus.papers), term_count)
    counts = count_pairs(documents, mentions.terms, shape)
    frequencies = np.bincount(counts.indices, minlength=term_count)
    max_documents = max(_MAX_DOCUMENT_SHARE * len(corpus.papers), min_documents + 1)
    candidates = np.flatnonzero((frequencies > 0) & (frequencies <= max_documents))
    if not len(candidates):
        return candidates, candidates

    is_in_title = corpus.is_in_title(mentions.first)
    weighted_counts = counts + count_pairs(documents[is_in_title], mentions.terms[is_in_title], shape)
    repetition = np.bincount(weighted_counts.indices, weighted_counts.data > 1, term_count) / (
        frequencies + 1
    )
    keyness = np.log(np.maximum(compute_coherence(counts), 1)) * frequencies / (frequencies + 4)
    keyness += _REPETITION_WEIGHT * repetition
    keyness += _SIMILARITY_WEIGHT * _compute_embedding_similarity(counts, corpus.vectors)
    keyness = keyness[candidates] + _compute_priors(corpus, mentions, term_count)[candidates]
    importance = np.sqrt(frequencies[candidates]) * keyness
    selected = np.flatnonzero((keyness >= min(np.median(keyness), _SUFFICIENT_KEYNESS)) & (keyness > 0))
    selected = selected[np.argsort(-importance[selected], kind="stable")[:_MAX_CONCEPTS]]
    return candidates[selected], keyness[selected]


def _compute_priors(corpus: MapCorpus, mentions: TermSpans, term_count: int) -> np.ndarray:
    """Return the keyness that each term gets from its wording alone, averaged over its mentions."""
    first, end, terms = mentions
    hasher, topics = corpus.hasher, corpus.topic_mentions
    is_specific = ~is_member(hasher.hash_ngrams(1), hash_phrases(GENERAL)) & (corpus.tags != OF)
    specific_counts = np.concatenate([[0], np.cumsum(is_specific, dtype=np.int32)])
    is_general = specific_counts[end] == specific_counts[first]
    is_phrase = (end - first > 1) & (corpus.flags[end - 1] & AFTER_HYPHEN == 0)
    is_topic = is_member(hasher.hash_spans(first, end), hasher.hash_spans(topics.first, topics.end))
    priors = _PHRASE_PRIOR * is_phrase + np.where(is_topic, _TOPIC_PRIOR, _GENERAL_WORDS_PRIOR * is_general)
    return np.bincount(terms, priors, term_count) / np.maximum(np.bincount(terms, minlength=term_count), 1)


def _compute_embedding_similarity(counts: sparse.csr_array, vectors: np.ndarray) -> np.ndarray:
    """Return, for each term, the mean cosine between the embeddings of the documents that contain it."""
    postings = counts.sign().T.tocsr()
    frequencies, self_products = np.diff(postings.indptr), postings @ (vectors**2).sum(axis=1)
    pair_counts = np.maximum(frequencies * (frequencies - 1), 1)
    return (((postings @ vectors) ** 2).sum(axis=1) - self_products) / pair_counts


def compute_coherence(counts: sparse.csr_array) -> np.ndarray:
    """Return, for each term, the mean TF-IDF cosine between its documents, relative to any two documents.

    `counts` is by document and term. The term's own column is excluded, so a term that is independent of the
    subject scores about 1, however rare it is.
    """
    vectors, postings = counts.log1p(), counts.sign().T.tocsr()
    document_count, frequencies = np.count_nonzero(np.diff(counts.indptr)), np.diff(postings.indptr)
    vectors.data *= np.log((document_count + 1) / frequencies[counts.indices]).astype(np.float32)
    vectors.data /= np.repeat(np.sqrt(vectors.power(2).sum(axis=1)), np.diff(vectors.indptr))
    column_products = vectors.sum(axis=0).astype(np.float64) ** 2 - vectors.power(2).sum(axis=0)
    if document_count < 2 or column_products.sum() <= 0:  # no two documents share a term
        return np.ones(len(frequencies))
    mean_cosine = column_products.sum() / (document_count * (document_count - 1))
    # The squared norm of a sum of unit vectors, minus their number, is the sum of their pairwise cosines.
    cosine_sums = compute_squared_norms(postings, vectors) - frequencies - column_products
    return cosine_sums / np.maximum(frequencies * (frequencies - 1), 1) / mean_cosine


def compute_squared_norms(postings: sparse.csr_array, vectors: sparse.csr_array) -> np.ndarray:
    """Return the squared norm of each row of `postings @ vectors`.

    That product is quadratic in a document's term count. Long documents are therefore left out of it, and
    added through their dot products with all documents: |s + l|² = |s|² + (2s + l)·l.
    """
    is_long = np.diff(vectors.indptr) > max(_LONG_DOCUMENT_TERMS, vectors.shape[0])
    short_rows, long_rows = np.flatnonzero(~is_long), np.flatnonzero(is_long)
    short_vectors = vectors[short_rows]
    dot_products = (vectors @ vectors[long_rows].T).toarray() * np.where(is_long, 1, 2)[:, None]
    norms = []
    for start in range(0, postings.shape[0], _BLOCK_SIZE):
        block = postings[start : start + _BLOCK_SIZE]
        short_norms = (block[:, short_rows] @ short_vectors).power(2).sum(axis=1)
        norms.append(short_norms + (block[:, long_rows].toarray() * (block @ dot_products)).sum(axis=1))
    return np.concatenate(norms)
