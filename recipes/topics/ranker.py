"""The shipped ranker: one small set of trees, distilled from a blend of the three teachers."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from classifier.topics.features import ASSOCIATION_FEATURES
from classifier.topics.ranker import Trees
from classifier.topics.training.builder import ModelBuilder
from classifier.topics.training.corpus import Corpus
from classifier.topics.training.fitting import TreeSettings, fit_trees
from classifier.topics.training.usage import CandidateRows, collect_candidates
from classifier.topics.vocabulary import Vocabulary
from recipes.topics.labels import get_judgement_matrices
from recipes.topics.teachers import TeacherLogits, Teachers, look_up_labels
from schemas.paper import Paper

PARAMETERS = {
    "min_score": 0.5,
    "min_emerging": 0.5,
    "top": 20,
    "top_emerging": 8,
    "max_unknown": 0.45,
    "min_association_logit": -5.0,
    "min_semantic_score": 0.5,
    # Beside the associative model, word2vec neighbours changed no measure by more than its noise.
    "ranks_neighbours": False,
    "common_word_count": 4000,
}

_SHIPPED_ONLY_FEATURES = (
    *ASSOCIATION_FEATURES,
    *("label_similarity", "domain_cosine", "novelty", "recency", "subject_prior", "judgement_prior"),
)


def fit_ranker(
    builder: ModelBuilder, teachers: Teachers, rows: CandidateRows, gold_indices: Sequence[int]
) -> Trees:
    """Distil the teachers on `rows`. The experts' model sees only the gold papers at `gold_indices`."""
    logits = teachers.predict_logits(rows.feature_matrix, gold_indices)
    is_field = builder.array("concept_fields")[rows.concepts] == rows.concepts
    targets = expit(_blend_logits(rows.features, logits, is_field))
    is_sampled = np.random.default_rng(0).random(len(targets)) < np.maximum(5 * targets, 0.25)
    settings = TreeSettings(400, 0.35, monotonic_features=())
    return fit_trees(rows.feature_matrix[is_sampled], targets[is_sampled], None, settings)


def _blend_logits(features: np.ndarray, logits: TeacherLogits, is_field: np.ndarray) -> np.ndarray:
    """Return the logit to distil. The constants were tuned on training papers, with out-of-fold associations.

    People list few of a paper's correct topics, so the indexer's logit always gets an offset.
    """
    judge, indexer, experts = logits
    # A topic files its paper under its field too, so it is penalised where that field is improbable,
    # unless the title names it.
    field_logit = np.where(
        features["heading_mentions"] >= 1, np.maximum(features["field_logit"], -1), features["field_logit"]
    )
    general = 0.5 * judge + 0.5 * indexer + 1.75 + 1.3 * np.clip(field_logit + 0.3, -3.5, 0)
    general += 1.5 * np.minimum(features["label_rating"], 0) - 0.35 * (features["mentions"] == 0)
    field_margin = 2 * (features["association_logit"] + 0.3)
    accepted_field = np.maximum(general, np.minimum(field_margin, 0.8))
    rejected_field = np.minimum(general, field_margin).clip(-4)
    general = np.where(is_field, np.where(field_margin > 0, accepted_field, rejected_field), general)

    # The experts saw only abstracts of the ontology's own time and domain, so they count only for those.
    established = np.maximum(0.1 * judge + 0.3 * indexer + 0.6 * experts + 1.85, indexer + 3.8)
    established += 0.8 * np.clip(field_logit + 1.7, -3, 0)
    order = np.maximum(0.85 * indexer + 0.15 * judge + 3, 0.4)
    established += np.clip(1.5 * established, 0, 1) * (order - established)
    weight = (
        np.interp(features["domain_cosine"], (-0.2, -0.08), (0, 1))
        * np.interp(features["novelty"], (0.02, 0.08), (1, 0))
        * np.interp(features["token_count"], (20, 60), (0, 1))
        * (1 - features["is_emerging"])
    )
    domain_penalty = np.interp(features["domain_cosine"], (-0.3, -0.15), (-0.6, 0))
    # The associative model knows computing alone, so its guesses about other papers are unfounded.
    domain_penalty += (features["mentions"] == 0) * np.interp(
        features["domain_cosine"], (-0.2, -0.05), (-2.5, 0)
    )
    return weight * established + (1 - weight) * general + domain_penalty


def fit_general_ranker(builder: ModelBuilder, judged: Sequence[Paper]) -> Trees:
    """Return the ranker for vocabularies without indexed records. It reads only features that they have."""
    rows = collect_candidates(builder, Corpus(judged))
    is_correct, is_judged = (
        look_up_labels(m, rows) for m in get_judgement_matrices(Vocabulary(builder), judged)
    )
    # Only plausible candidates were judged, so an unjudged word2vec neighbour counts as wrong.
    is_used = (is_judged > 0) | (rows.features["mentions"] == 0)
    is_used &= rows.features["domain_cosine"] > -0.15
    settings = TreeSettings(80, 0.2, ignored_features=_SHIPPED_ONLY_FEATURES)
    return fit_trees(rows.feature_matrix[is_used], is_correct[is_used], None, settings)
