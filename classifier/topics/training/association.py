"""Fitting a vocabulary's associative model, with out-of-fold predictions for the ranker to learn from."""

from collections.abc import Iterator, Sequence
from itertools import batched

import numpy as np
from scipy import sparse

from classifier.linear.associative.model import MIN_LOGIT, AssociativeModel
from classifier.linear.associative.shortlist import MAX_OUTPUTS
from classifier.linear.associative.training.corpus import build_corpus, select_features
from classifier.linear.associative.training.fit import AssociativeSettings, TrainingLabels, fit_model
from classifier.linear.terms import Texts
from classifier.text.tokens import tokenise
from classifier.topics.associations import Associations
from classifier.topics.training.builder import ModelBuilder
from classifier.topics.training.concepts import Concept
from classifier.topics.training.corpus import Corpus
from schemas.paper import Paper

ASSOCIATION_COUNT = 80
"""The subjects for each paper whose logits the ranker reads."""
_PROPOSAL_COUNT = 25  # of those, how many become candidates in the median paper
_MAX_SYNONYMS = 8
_LARGE_CORPUS = 100_000
_MAX_OMITTED_SHARE = 0.05  # a second fit for so few more papers would double the time for little gain


def fit_associations(
    builder: ModelBuilder,
    concepts: Sequence[Concept],
    corpus: Corpus,
    targets: sparse.csr_matrix,
    folds: np.ndarray,
) -> Associations:
    """Store a model that is trained on `corpus`. `targets` marks each paper's concepts.

    Return the associations of the papers whose entry in `folds` is not negative, each by a model that
    was trained without that fold. If they are at most `_MAX_OMITTED_SHARE` of `corpus`, the stored model
    is the last of those models.
    """
    subject_counts = np.asarray(targets.sum(axis=0)).ravel()
    outputs = np.sort(np.argsort(-subject_counts, kind="stable")[:MAX_OUTPUTS])
    outputs = outputs[subject_counts[outputs] > 0]
    # Each subject's names are one more training text, from which a rare subject learns its own words.
    name_papers = [
        Paper(title=concepts[row].label, keywords=concepts[row].synonyms[:_MAX_SYNONYMS]) for row in outputs
    ]

    def iter_texts(step: str) -> Iterator[Texts]:
        yield from (Texts.from_papers(tokens) for _, tokens in corpus.iter_batches(step, builder))
        for batch in batched(name_papers, 2000, strict=False):
            yield Texts.from_papers(builder.lemmatise(tokenise(batch)))

    max_terms = 500_000 if corpus.size > _LARGE_CORPUS else 150_000
    features = select_features(iter_texts("Selecting terms"), max_terms=max_terms)
    vectors = build_corpus(features, iter_texts("Vectorising papers"))
    targets = targets[:, outputs]
    labels = TrainingLabels(sparse.csr_matrix(sparse.vstack([targets, sparse.eye(len(outputs))])))
    settings = _choose_settings(corpus.size)

    sample_folds, fold_count = folds[folds >= 0], folds.max() + 1
    shape = len(sample_folds), ASSOCIATION_COUNT
    associations = Associations(np.empty(shape, np.int32), np.empty(shape, np.float32))
    for fold in range(fold_count):
        corpus.on_progress("Learning subjects", fold, fold_count + 1)
        # The name text of a subject that only this fold has would reveal that the subject is in use.
        is_known = np.asarray(targets[folds != fold].sum(axis=0)).ravel() > 0
        model = fit_model(vectors, labels, settings, np.flatnonzero(np.append(folds != fold, is_known)))
        bias = np.where(is_known, model.weights.output_bias, 2 * MIN_LOGIT)
        model = AssociativeModel(features, model.weights._replace(output_bias=bias))
        encoded = model.encode_vectors(vectors.select_vectors(np.flatnonzero(folds == fold)))
        ranking = model.rank_outputs(encoded, ASSOCIATION_COUNT)
        associations.concepts[sample_folds == fold] = np.append(outputs, -1)[ranking.outputs]
        associations.logits[sample_folds == fold] = ranking.logits

    if len(sample_folds) > _MAX_OMITTED_SHARE * corpus.size:
        model = fit_model(vectors, labels, settings)
    arrays, strings = model.to_arrays()
    corpus.on_progress("Learning subjects", fold_count + 1, fold_count + 1)
    builder.strings |= strings
    builder.set_arrays(
        **arrays,
        association_concepts=outputs.astype(np.int32),
        concept_fields=np.full(len(concepts), -1, np.int32),
    )
    builder.parameters["association_count"] = ASSOCIATION_COUNT
    builder.parameters["min_association_logit"] = float(np.median(associations.logits[:, _PROPOSAL_COUNT]))
    return associations


def _choose_settings(paper_count: int) -> AssociativeSettings:
    if paper_count <= _LARGE_CORPUS:
        return AssociativeSettings(max_direct_weights=3_000_000)
    return AssociativeSettings(
        hidden_size=256,
        max_embeddings=80_000,
        max_direct_weights=8_000_000,
        epochs=int(np.clip(2_000_000 // paper_count, 3, 8)),
        embedding_rate=0.1,
    )
