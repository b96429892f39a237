"""Three models of what a correct topic is, which the shipped ranker is distilled from.

- The judge is fitted to `judgements.jsonl`: candidates that a language model marked as right or wrong.
- The indexer is fitted to the keywords that authors and indexers assigned.
- The experts' model is fitted to the gold standard, in which researchers accept many general topics.
"""

import random
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from scipy import sparse
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from classifier.topics.features import to_records
from classifier.topics.ranker import Trees
from classifier.topics.training.builder import ModelBuilder
from classifier.topics.training.corpus import Corpus
from classifier.topics.training.fitting import TreeSettings, fit_prior, fit_trees, predict_probabilities
from classifier.topics.training.usage import CandidateRows, collect_candidates
from classifier.topics.vocabulary import Vocabulary
from recipes.topics.associations import OutOfFoldAssociations
from recipes.topics.corpora import Corpora, strip_abstracts
from recipes.topics.labels import get_judgement_matrices, get_subject_matrix, get_term_matrix, read_judgements
from schemas.paper import Paper

_INDEXER = TreeSettings(250, 0.12, ignored_features=("judgement_prior",))
_JUDGE = TreeSettings(250, 0.08)


class TeacherPapers[T](NamedTuple):
    indexed: T
    judged: T
    gold: T
    unlabelled: T
    """The papers on which the ranker imitates the teachers."""


class TeacherLogits(NamedTuple):
    judge: np.ndarray
    indexer: np.ndarray
    experts: np.ndarray


def select_teacher_papers(corpora: Corpora) -> TeacherPapers[list[Paper]]:
    sample = random.Random(0).sample
    judged = [paper for papers in corpora[:-1] for paper in papers if paper.id in read_judgements()]
    older = sample(corpora.older_indexed, 3000)
    unlabelled = (
        sample(corpora.arxiv_cs, 8000) + sample(corpora.arxiv_other, 2000) + sample(corpora.medical, 1000)
    )
    unlabelled += sample(corpora.recent_indexed, 2500) + older
    unlabelled += [replace(paper, keywords=paper.subjects[:5]) for paper in older[::2]]
    return TeacherPapers(
        corpora.recent_indexed + corpora.older_indexed,
        judged + strip_abstracts(judged[::2]),  # a correct topic is also correct for the title alone
        corpora.gold,
        unlabelled + strip_abstracts(unlabelled[::5]),
    )


def look_up_labels(labels: sparse.csr_matrix, rows: CandidateRows) -> np.ndarray:
    return np.asarray(labels[rows.papers, rows.concepts]).ravel()


class Teachers:
    """Fitting them sets the builder's `subject_prior` and `judgement_prior`."""

    def __init__(self, builder: ModelBuilder, papers: TeacherPapers[OutOfFoldAssociations]) -> None:
        self._builder, self._vocabulary = builder, Vocabulary(builder)
        self._indexer = self._fit_indexer(papers.indexed)
        self.judge = self._fit_judge(papers.judged)
        self._gold_rows = self.collect_rows(papers.gold)
        topics = get_term_matrix(
            self._vocabulary, (paper.extra["gold_topics"] for paper in papers.gold.papers)
        )
        self._gold_targets = look_up_labels(topics, self._gold_rows)

    def collect_rows(self, papers: OutOfFoldAssociations) -> CandidateRows:
        return collect_candidates(self._builder, Corpus(papers.papers), papers.associations)

    def predict_logits(self, matrix: np.ndarray, gold_indices: Sequence[int]) -> TeacherLogits:
        """The experts' model is fitted to the gold papers at `gold_indices`."""
        rows = self._gold_rows
        is_used = np.isin(rows.papers, gold_indices) & (rows.features["is_emerging"] == 0)
        model = make_pipeline(StandardScaler(), LogisticRegression(alpha=10))
        model.fit(self._reduce_features(rows.feature_matrix[is_used]), self._gold_targets[is_used])
        reduced = self._reduce_features(matrix)
        return TeacherLogits(reduced[:, 0], reduced[:, 1], model.decision_function(reduced))

    def _fit_indexer(self, indexed: OutOfFoldAssociations) -> Trees:
        rows = self.collect_rows(indexed)
        targets = look_up_labels(get_subject_matrix(self._vocabulary, indexed.papers), rows)
        matrix = fit_prior(self._builder, "subject_prior", rows, targets, _INDEXER)
        return fit_trees(matrix, targets, None, _INDEXER)

    def _fit_judge(self, judged: OutOfFoldAssociations) -> Trees:
        is_correct, is_judged = get_judgement_matrices(self._vocabulary, judged.papers)
        rows = self.collect_rows(judged)
        # Where every plausible candidate was judged, or there is only a title, an unjudged guess is wrong.
        is_complete = np.array(
            ["complete" in read_judgements()[p.id] or not p.abstract for p in judged.papers]
        )
        is_guess = (
            is_complete[rows.papers] & (rows.features["mentions"] == 0) & (rows.features["label_rating"] < 1)
        )
        rows = rows.select_rows(is_guess | (look_up_labels(is_judged, rows) > 0))
        targets = look_up_labels(is_correct, rows)
        # A paper and its title must fall in the same fold of the prior.
        _, paper_numbers = np.unique([paper.id for paper in judged.papers], return_inverse=True)
        rows = rows._replace(papers=paper_numbers[rows.papers])
        return fit_trees(
            fit_prior(self._builder, "judgement_prior", rows, targets, _JUDGE), targets, None, _JUDGE
        )

    def _reduce_features(self, matrix: np.ndarray) -> np.ndarray:
        """Return as few features as 35 papers can fit, led by the judge's and the indexer's logits."""
        features = to_records(matrix)
        probabilities = [predict_probabilities(trees, matrix) for trees in (self.judge, self._indexer)]
        return np.column_stack(
            [
                *logit(0.003 + 0.994 * np.array(probabilities)),
                np.minimum(features["standalone_mentions"], 2),
                *(features[name] > 0 for name in ("mentions", "heading_mentions", "association_rank")),
                features["gram_closeness"] == 100,
                features["label_words"] > 1,
                *(np.log1p(features[name]) for name in ("gram_count", "child_support", "parent_support")),
                *(features[name] for name in ("semantic_score", "cosine", "log_child_count", "label_rating")),
                features["inverse_document_frequency"],
            ]
        )
