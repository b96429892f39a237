"""Cross-validation on the gold standard, which is too small to hold out a fifth of."""

from collections.abc import Sequence
from statistics import fmean, harmonic_mean

from classifier.options import PipelineOptions
from classifier.text.tokens import tokenise
from classifier.topics.enricher import TopicEnricher
from classifier.topics.training.builder import ModelBuilder
from classifier.topics.training.fitting import set_trees
from classifier.topics.training.usage import CandidateRows
from recipes.topics.ranker import fit_ranker
from recipes.topics.teachers import Teachers
from schemas.paper import Paper

_FOLD_COUNT = 5


def cross_validate(
    builder: ModelBuilder, teachers: Teachers, rows: CandidateRows, gold: Sequence[Paper]
) -> dict[str, float]:
    """Return the F1 of `topics`, each paper scored by a ranker distilled without its fold.

    Gold topics that the vocabulary has merged count as one.
    """
    precisions, recalls = [], []
    for fold in range(_FOLD_COUNT):
        training_indices = [index for index in range(len(gold)) if index % _FOLD_COUNT != fold]
        set_trees(builder, fit_ranker(builder, teachers, rows, training_indices))
        enricher, papers = TopicEnricher(builder, PipelineOptions()), gold[fold::_FOLD_COUNT]
        vocabulary = enricher.vocabulary
        for paper, topics in zip(papers, enricher.enrich(papers, tokenise(papers))["topics"], strict=True):
            expected = {
                next((vocabulary.labels[row] for row in vocabulary.find_rows(label)), label)
                for label in paper.extra["gold_topics"]
            }
            correct_count = len(expected.intersection(topic.label for topic in topics))
            precisions.append(correct_count / max(len(topics), 1))
            recalls.append(correct_count / len(expected))
    return {"f1_topics": round(harmonic_mean([fmean(precisions), fmean(recalls)]), 3)}
