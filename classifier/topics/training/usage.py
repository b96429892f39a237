"""Running the matcher over a corpus: its candidates, and statistics of how it uses each concept."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from classifier.topics.associations import Associations
from classifier.topics.features import FEATURE_NAMES, to_records
from classifier.topics.matcher import Matcher
from classifier.topics.training.builder import ModelBuilder
from classifier.topics.training.corpus import Corpus
from classifier.topics.training.vectors import normalise_rows


class CandidateRows(NamedTuple):
    """One row for each candidate. `papers` holds indexes into the corpus, in ascending order."""

    papers: np.ndarray
    concepts: np.ndarray
    feature_matrix: np.ndarray

    @property
    def features(self) -> np.ndarray:
        """A view of `feature_matrix` whose columns are addressed by name."""
        return to_records(self.feature_matrix)

    def select_rows(self, rows: np.ndarray) -> CandidateRows:
        return CandidateRows(*(column[rows] for column in self))


class ConceptUsage(NamedTuple):
    """For each concept, sums over the papers that name it."""

    paper_counts: np.ndarray
    head_noun_counts: np.ndarray
    """Papers in which it ends a noun phrase."""
    heading_counts: np.ndarray
    repeat_counts: np.ndarray
    cosine_sums: np.ndarray
    squared_cosine_sums: np.ndarray
    vector_sums: np.ndarray
    """The sum of the papers' unit vectors."""


def iter_candidates(
    builder: ModelBuilder, corpus: Corpus, step: str, associations: Associations | None = None
) -> Iterator[tuple[CandidateRows, np.ndarray]]:
    """Yield each batch's candidates, and the unit vectors of its papers.

    `associations` has a row for each paper of `corpus`.
    """
    matcher, start = Matcher(builder), 0
    for papers, tokens in corpus.iter_batches(step, builder):
        end = start + len(papers)
        batch_associations = associations and Associations(*(column[start:end] for column in associations))
        matches, candidates = matcher.match(tokens, batch_associations)
        records = candidates.records
        rows = CandidateRows(
            records["paper"] + start, records["concept"].copy(), candidates.feature_matrix.copy()
        )
        yield rows, normalise_rows(matches.lexical.vectors.astype(np.float32))
        start = end


def collect_candidates(
    builder: ModelBuilder, corpus: Corpus, associations: Associations | None = None
) -> CandidateRows:
    """Return the candidates of all papers. For fitting a ranker, `associations` must be out of fold."""
    no_rows = np.empty(0, np.int32), np.empty(0, np.int32), np.empty((0, len(FEATURE_NAMES)), np.float32)
    batches = [rows for rows, _ in iter_candidates(builder, corpus, "Finding candidates", associations)]
    return CandidateRows(*map(np.concatenate, zip(no_rows, *batches, strict=True)))


def measure_usage(builder: ModelBuilder, corpus: Corpus) -> ConceptUsage:
    concept_count, width = builder.array("concept_vectors").shape
    sums, vector_sums = np.zeros((concept_count, 6)), np.zeros((concept_count, width), np.float32)
    first_paper = 0
    for rows, paper_vectors in iter_candidates(builder, corpus, "Counting topics"):
        rows = rows.select_rows(rows.features["mentions"] > 0)
        features = rows.features
        terms = (
            np.ones(len(features)),
            features["head_noun_mentions"] > 0,
            features["heading_mentions"] > 0,
            features["mentions"] > 1.5,
            features["cosine"],
            features["cosine"] ** 2,
        )
        np.add.at(sums, rows.concepts, np.column_stack(terms))
        concepts, concept_indexes = np.unique(rows.concepts, return_inverse=True)
        entries = np.ones(len(features), np.float32), (concept_indexes, rows.papers - first_paper)
        mentions = sparse.csr_array(entries, (len(concepts), len(paper_vectors)))
        vector_sums[concepts] += mentions @ paper_vectors
        first_paper += len(paper_vectors)
    return ConceptUsage(*sums.T, vector_sums)  # type: ignore[call-arg]


def describe_concepts(builder: ModelBuilder, corpus: Corpus) -> ConceptUsage:
    """Set the concept features that follow from the vocabulary and the corpus, smoothed for rare concepts."""
    builder.set_arrays(usual_cosine=np.array([0, 1], np.float32))
    usage = measure_usage(builder, corpus)
    ontology_size, labels = len(builder.strings["uris"]), builder.strings["labels"]
    mention_count = max(usage.paper_counts[:ontology_size].sum(), 1)
    mean = usage.cosine_sums[:ontology_size].sum() / mention_count
    deviation = np.sqrt(max(usage.squared_cosine_sums[:ontology_size].sum() / mention_count - mean**2, 1e-4))
    ontology_parents = builder.array("parent_rows")[: builder.array("parent_starts")[ontology_size]]
    columns = {
        "is_emerging": np.arange(len(labels)) >= ontology_size,
        "label_words": np.array([len(label.replace("-", " ").split()) for label in labels]),
        "log_child_count": np.log1p(np.bincount(ontology_parents, minlength=len(labels))),
        "inverse_document_frequency": np.log((corpus.size + 500) / (usage.paper_counts + 0.5)),
        "title_rate": (usage.heading_counts + 1.5) / (usage.paper_counts + 10),
        "mean_cosine": (usage.cosine_sums - mean * usage.paper_counts) / deviation / (usage.paper_counts + 3),
    }
    builder.set_concept_features(columns)
    builder.set_arrays(usual_cosine=np.array([mean, deviation], np.float32))
    return usage
