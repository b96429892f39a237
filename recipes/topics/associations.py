"""Training the shipped associative model.

Broad fields are learnt from arXiv's categories, and narrow subjects from people's keywords. Those keywords
cover few areas, so each arXiv paper is also labelled with the subjects that its names alone make likely.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from classifier.linear.associative.training.corpus import build_corpus, select_features
from classifier.linear.associative.training.fit import (
    AssociativeSettings,
    TrainingLabels,
    fit_folds,
    fit_model,
)
from classifier.linear.training import tokenise_batches
from classifier.split import get_fold
from classifier.topics.associations import Associations
from classifier.topics.training.builder import ModelBuilder
from classifier.topics.training.corpus import Corpus
from classifier.topics.training.fitting import TreeSettings, fit_prior, fit_trees, predict_probabilities
from classifier.topics.training.usage import collect_candidates, iter_candidates
from classifier.topics.vocabulary import Vocabulary
from recipes.topics.corpora import Corpora, get_categories, strip_abstracts
from recipes.topics.labels import build_label_matrix, get_subject_matrix
from recipes.topics.tables import read_table, split_cell
from schemas.paper import Paper

ASSOCIATION_COUNT, MIN_RANKED_LOGIT = 24, -5.5
_SETTINGS = AssociativeSettings(
    epochs=5, embedding_rate=0.06, max_direct_weights=900_000, max_weights_per_term=24, min_direct_weight=0.15
)
_MIN_PSEUDO_LABEL = 0.12
_MIN_OUTPUT_WEIGHT = 4  # the sum of an output's targets
_PSEUDO_LABELLED_WEIGHT = 0.6


class OutOfFoldAssociations(NamedTuple):
    """The associations of `papers`, each from a model that did not see it."""

    papers: list[Paper]
    associations: Associations

    def select_papers(self, indices: np.ndarray) -> OutOfFoldAssociations:
        columns = (column[indices] for column in self.associations)
        return OutOfFoldAssociations([self.papers[index] for index in indices], Associations(*columns))


def get_field_rows(vocabulary: Vocabulary) -> dict[str, int]:
    """Return the concept row of each arXiv category in `fields.csv`."""
    return {
        category: vocabulary.labels.index(row["label"])
        for row in read_table("fields")
        for category in split_cell(row["categories"])
    }


def train_associations(
    builder: ModelBuilder, corpora: Corpora, ranker_papers: Sequence[Paper]
) -> OutOfFoldAssociations:
    """Store the model in `builder`, and return what it would give `ranker_papers` had it not seen them."""
    vocabulary, indexed = Vocabulary(builder), corpora.recent_indexed + corpora.older_indexed
    computing = corpora.arxiv_cs + corpora.arxiv_computing
    outside = corpora.arxiv_other + corpora.arxiv_rest[::5] + corpora.medical
    field_rows, concept_count = get_field_rows(vocabulary), len(vocabulary.labels)
    is_field = np.isin(np.arange(concept_count), list(field_rows.values()))
    fields = [{field_rows[c] for c in get_categories(paper) if c in field_rows} for paper in computing]
    subjects = get_subject_matrix(vocabulary, indexed)
    pseudo_labels = _predict_named_subjects(builder, indexed, subjects, computing).multiply(~is_field)
    blocks = (
        subjects,
        pseudo_labels + build_label_matrix(fields, concept_count),
        (len(outside), concept_count),
    )
    targets = sparse.vstack(list(map(sparse.csr_matrix, blocks)), "csr")
    targets.eliminate_zeros()
    sources = np.repeat([0, 1], [len(indexed), len(computing) + len(outside)])

    # Every eighth paper is repeated without its abstract, since users classify bare titles too.
    papers = indexed + computing + outside
    rows = np.concatenate([np.arange(len(papers)), np.arange(0, len(papers), 8)])
    papers += strip_abstracts(papers[::8])
    output_concepts = np.flatnonzero(np.asarray(targets.sum(axis=0)).ravel() >= _MIN_OUTPUT_WEIGHT)
    # Each subject's name is one more text, from which a rare subject learns its own words.
    papers += [Paper(title=vocabulary.names[row]) for row in output_concepts]
    sources = np.append(sources[rows], np.zeros(len(output_concepts), int))
    labels = TrainingLabels(
        sparse.vstack([targets[rows][:, output_concepts], sparse.eye(len(output_concepts))], "csr"),
        text_weights=np.where(sources, _PSEUDO_LABELLED_WEIGHT, 1),
        sources=sources,
        source_masks=np.vstack([~is_field, np.ones_like(is_field)])[:, output_concepts],
    )
    features = select_features(tokenise_batches(papers[::2]), min_texts=3)
    corpus = build_corpus(features, tokenise_batches(papers))

    ranker_ids = {paper.id for paper in ranker_papers}
    folds = np.array([get_fold(paper.id) % 2 if paper.id in ranker_ids else -1 for paper in papers])
    ranker_corpus = build_corpus(features, tokenise_batches(ranker_papers))
    ranker_folds = np.array([get_fold(paper.id) % 2 for paper in ranker_papers])
    shape = len(ranker_papers), ASSOCIATION_COUNT
    associations = Associations(np.empty(shape, np.int32), np.empty(shape, np.float32))
    for fold, (_, model) in enumerate(fit_folds(corpus, labels, folds, _SETTINGS)):
        indices = np.flatnonzero(ranker_folds == fold)
        ranking = model.rank_outputs(
            model.encode_vectors(ranker_corpus.select_vectors(indices)), shape[1], min_logit=MIN_RANKED_LOGIT
        )
        associations.concepts[indices] = np.append(output_concepts, -1)[ranking.outputs]
        associations.logits[indices] = ranking.logits

    arrays, strings = fit_model(corpus, labels, _SETTINGS).to_arrays()
    builder.strings |= strings
    builder.parameters |= {"association_count": ASSOCIATION_COUNT, "min_ranked_logit": MIN_RANKED_LOGIT}
    builder.set_arrays(
        **arrays,
        association_concepts=output_concepts.astype(np.int32),
        concept_fields=find_concept_fields(vocabulary),
    )
    return OutOfFoldAssociations(list(ranker_papers), associations)


def find_concept_fields(vocabulary: Vocabulary) -> np.ndarray:
    """Return each concept's nearest field among itself and its ancestors, or -1."""
    field_rows, fields = set(get_field_rows(vocabulary).values()), []
    for row in range(len(vocabulary.labels)):
        level = [row]
        while level and field_rows.isdisjoint(level):
            level = [parent for child in level for parent in vocabulary.get_parents(child)]
        fields.append(next((concept for concept in level if concept in field_rows), -1))
    return np.array(fields, np.int32)


def _predict_named_subjects(
    builder: ModelBuilder, indexed: Sequence[Paper], subjects: sparse.csr_matrix, papers: Sequence[Paper]
) -> sparse.csr_matrix:
    """Return the probability that an author would list each concept that `papers` name."""
    rows = collect_candidates(builder, Corpus(indexed))
    rows = rows.select_rows(rows.features["mentions"] > 0)
    targets = np.asarray(subjects[rows.papers, rows.concepts]).ravel()
    settings = TreeSettings(ignored_features=("domain_cosine", "novelty"))
    trees = fit_trees(fit_prior(builder, "subject_prior", rows, targets, settings), targets, None, settings)
    entries = []
    for rows, _ in iter_candidates(builder, Corpus(papers), "Labelling papers"):
        rows = rows.select_rows(rows.features["mentions"] > 0)
        probabilities = predict_probabilities(trees, rows.feature_matrix)
        is_likely = probabilities >= _MIN_PSEUDO_LABEL
        entries.append((probabilities[is_likely], rows.papers[is_likely], rows.concepts[is_likely]))
    values, *coordinates = map(np.concatenate, zip(*entries, strict=True))
    return sparse.csr_matrix((values, tuple(coordinates)), (len(papers), subjects.shape[1]))
