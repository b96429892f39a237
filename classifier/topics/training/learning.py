"""Learning from indexed records: the associative model, the ranker, and their held-out quality."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from classifier.options import PipelineOptions
from classifier.topics.candidates import CANDIDATE, SEMANTIC, Candidates
from classifier.topics.enricher import TopicEnricher
from classifier.topics.selection import Selector
from classifier.topics.training import ranking
from classifier.topics.training.association import fit_associations
from classifier.topics.training.builder import ModelBuilder
from classifier.topics.training.concepts import Concept
from classifier.topics.training.corpus import Corpus
from classifier.topics.training.evaluate import TopicMetrics, evaluate_topics, merge_topic_lists
from classifier.topics.training.fitting import predict_probabilities, set_trees
from classifier.topics.training.index import flatten_lists
from classifier.topics.training.subjects import SubjectResolver
from classifier.topics.training.usage import CandidateRows, collect_candidates
from classifier.topics.training.words import WordCounts
from classifier.topics.vocabulary import Vocabulary

MIN_INDEXED_PAPERS = 100
_MAX_RANKER_PAPERS = 20_000
_MIN_HELD_OUT_PAPERS = 2000
_FOLD_COUNT = 5
_MIN_COMMON_WORD_OCCURRENCES = 20
_MAX_TOPICS = 20


def fit_subjects(
    builder: ModelBuilder, concepts: Sequence[Concept], corpus: Corpus, word_counts: WordCounts
) -> dict[str, Any]:
    """Fit `builder` to the papers that have a subject in its vocabulary, and return the held-out quality.

    Return an empty dict, and leave `builder` unchanged, if there are fewer than `MIN_INDEXED_PAPERS`.
    The quality is cross-validated, so the papers that it is measured on can still be learnt from.
    """
    resolver = SubjectResolver(Vocabulary(builder))
    indptr, subject_rows = flatten_lists(
        sorted(set().union(*resolver.resolve_all(paper.subjects))) for paper in corpus
    )
    indexed_papers = np.flatnonzero(np.diff(indptr))
    if len(indexed_papers) < MIN_INDEXED_PAPERS:
        return {}
    entries = np.ones(len(subject_rows), np.float32), subject_rows, indptr
    targets = sparse.csr_matrix(entries, (corpus.size, len(concepts)))[indexed_papers]
    corpus, folds = corpus.select_papers(indexed_papers), _assign_folds(len(indexed_papers))
    sample, sample_targets = corpus.select_papers(np.flatnonzero(folds >= 0)), targets[folds >= 0]
    ranker_folds = _assign_ranker_folds(sample.size)
    held_out = sample.select_papers(np.flatnonzero(ranker_folds >= 0))
    baseline = evaluate_topics(TopicEnricher(builder, PipelineOptions(modules="syntactic")), held_out)

    # The associative model learns frequent spelling variants, so only rare words can be misspellings.
    frequent_count = sum(count >= _MIN_COMMON_WORD_OCCURRENCES for count in word_counts.counts.values())
    builder.parameters["common_word_count"] = frequent_count
    ranking.set_label_words(builder, word_counts)
    rows = collect_candidates(builder, sample, fit_associations(builder, concepts, corpus, targets, folds))
    is_assignable = rows.concepts < resolver.assignable_count
    mined_rows, rows = rows.select_rows(~is_assignable), rows.select_rows(is_assignable)
    is_subject = np.asarray(sample_targets[rows.papers, rows.concepts]).ravel() > 0
    examples = ranking.RankerExamples(rows, is_subject, np.diff(sample_targets.indptr))
    ranking.set_subject_features(builder, examples, targets, folds)

    corpus.on_progress("Fitting the ranker", 0, 2)
    probabilities = ranking.cross_validate_ranker(examples, ranker_folds)
    corpus.on_progress("Fitting the ranker", 1, 2)
    trees = ranking.fit_ranker(examples, np.ones(len(is_subject), np.bool_))
    corpus.on_progress("Fitting the ranker", 2, 2)
    set_trees(builder, trees)
    builder.parameters |= ranking.choose_cut_offs(examples, probabilities)
    builder.parameters |= {
        "top": max(_MAX_TOPICS, int(np.quantile(examples.subject_counts, 0.95))),
        "min_emerging": builder.parameters["fallback_score"],
        "max_unknown": 1.0,
        "has_ambiguity_rules": False,
    }
    # No record has a mined topic as a subject, so those score low. Keep half of the ones that titles name.
    titled_rows = mined_rows.select_rows(mined_rows.features["heading_mentions"] >= 1)
    if len(titled_rows.papers):
        titled_rows.features["assignment_rate"] = builder.get_concept_feature("assignment_rate")[
            titled_rows.concepts
        ]
        median_score = np.median(predict_probabilities(trees, titled_rows.feature_matrix))
        builder.parameters["min_emerging"] = max(float(median_score), 0.001)

    metrics = TopicMetrics(builder.strings["labels"])
    predictions = _select_topics(builder, rows, probabilities, sample.size)
    for paper, topics, fold in zip(sample, predictions, ranker_folds, strict=True):
        if fold >= 0:
            metrics.add_paper(topics, resolver.resolve_all(paper.subjects))
    return {"fitted": metrics.to_dict(), "not fitted": baseline}


def _assign_folds(paper_count: int) -> np.ndarray:
    """Return each paper's fold for the associative model, or -1 if the ranker does not learn from it.

    No fold exceeds a fifth of the papers, so a large corpus needs only one.
    """
    sample_size = min(paper_count, _MAX_RANKER_PAPERS)
    positions = np.random.default_rng(0).permutation(paper_count)
    return np.where(
        positions < sample_size, positions % math.ceil(_FOLD_COUNT * sample_size / paper_count), -1
    )


def _assign_ranker_folds(paper_count: int) -> np.ndarray:
    """Return each paper's fold for measuring the ranker, or -1 beyond the folds that measuring needs."""
    folds = np.random.default_rng(1).permutation(paper_count) % _FOLD_COUNT
    return np.where(folds < _FOLD_COUNT * _MIN_HELD_OUT_PAPERS / paper_count, folds, -1)


def _select_topics(
    builder: ModelBuilder, rows: CandidateRows, probabilities: np.ndarray, paper_count: int
) -> list[list[int]]:
    """Apply the model's default selection to cross-validated scores."""
    records, vocabulary = np.zeros(len(probabilities), CANDIDATE), Vocabulary(builder)
    records["paper"], records["concept"], records["via"] = rows.papers, rows.concepts, SEMANTIC
    paper_offsets = np.searchsorted(rows.papers, np.arange(paper_count + 1)).astype(np.int32)
    candidates = Candidates(records, rows.features, rows.feature_matrix, paper_offsets)
    is_excluded = np.zeros(len(vocabulary.labels), np.bool_)
    selector = Selector(vocabulary, builder.parameters, PipelineOptions(enhancement="no"), is_excluded)
    scores = np.rint(1000 * np.nan_to_num(probabilities)).astype(np.int32)
    return merge_topic_lists(selector.select(candidates, scores, np.zeros(paper_count, np.bool_)))
