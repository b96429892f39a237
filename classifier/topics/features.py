"""The ranker's features. Stored trees refer to a feature by its column, so new features go at the end."""

import numpy as np

MENTION_FEATURES = (
    "mentions",  # scaled down in a text that is longer than an abstract
    "standalone_mentions",  # those not inside a longer name or a hyphenated word
    "head_noun_mentions",  # standalone mentions that no noun follows
    "spelled_out_mentions",  # mentions that are not acronyms
    "heading_mentions",  # mentions in the title or keywords; one inside a longer name counts 0.4
    "first_mention_position",  # from 1 at the start of the abstract to 0 at its end
    "mention_words",  # in the longest mention
    "mention_similarity",  # between the closest mention and its name
    "label_similarity",  # between the best name that matched and the concept's label
)
SEMANTIC_FEATURES = (
    "semantic_score",  # as a share of the paper's highest
    "gram_count",  # distinct n-grams that have the concept among their word2vec neighbours
    "gram_closeness",  # the best such cosine, as a percentage
    "gram_in_heading",  # whether such an n-gram is in the title or keywords
)
CONTEXT_FEATURES = (
    "cosine",  # of the paper's and the concept's vectors, as a z-score among mentions
    "cosine_margin",  # `cosine` minus the paper's highest
    "common_subject_rank",  # see common_subjects.py
    "common_subject_score",
    "child_support",  # the summed support of the candidates below, above and beside it
    "parent_support",
    "sibling_support",
    "token_count",  # of the paper, up to ABSTRACT_TOKENS
    "support_density",  # the support of all the paper's candidates, per 100 tokens
    "domain_cosine",  # of the paper's vector and the vocabulary's domain
    "novelty",  # the share of the paper's support that comes from recent emerging topics
)
CONCEPT_FEATURES = (
    "is_emerging",
    "label_words",
    "log_child_count",
    "inverse_document_frequency",
    "title_rate",  # the share of papers naming it that do so in their title or keywords
    "mean_cosine",  # the mean `cosine` of papers naming it
    "subject_prior",  # log-odds by which people assigned it more often than its evidence predicts
    "judgement_prior",  # the same for being judged correct
    "label_rating",  # -1 for a label that is too vague to be a topic, 1 for a broad field
    "recency",  # from 0 to 1: how far an emerging topic is absent from older papers
    "log_subject_count",  # of the training records that have it as a subject
    "assignment_rate",  # the share of training records naming it that have it as a subject
)
"""These describe the concept alone, and are the columns of the bundle's `concept_features`."""
ASSOCIATION_FEATURES = (
    "association_logit",  # by the associative model
    "association_rank",  # counted from the last of the paper's associations; 0 if it is not among them
    "association_margin",  # `association_logit` minus the paper's highest
    "field_logit",  # the `association_logit` of the broad field that it belongs to
)
OVERLAP_FEATURES = (
    "heading_overlap",  # the IDF-weighted share of the label's words that occur in the title or keywords
    "text_overlap",  # the same for the whole paper
    "overlap_frequency",  # the IDF-weighted mean of log(1 + occurrences) over the label's words
)
"""These are 0 unless the bundle has `LabelWords`."""

FEATURE_NAMES = (
    MENTION_FEATURES
    + SEMANTIC_FEATURES
    + CONTEXT_FEATURES
    + CONCEPT_FEATURES
    + ASSOCIATION_FEATURES
    + OVERLAP_FEATURES
)
FEATURES = np.dtype([(name, np.float32) for name in FEATURE_NAMES])
FIRST_CONCEPT_COLUMN = FEATURE_NAMES.index(CONCEPT_FEATURES[0])

ABSTRACT_TOKENS = 300
"""The length of a long abstract."""


def get_columns(*names: str) -> list[int]:
    """Return the column of each feature in a feature matrix."""
    return [FEATURE_NAMES.index(name) for name in names]


def to_records(matrix: np.ndarray) -> np.ndarray:
    """Return a view of a C-contiguous feature matrix as `FEATURES` records."""
    return np.ndarray(len(matrix), FEATURES, matrix)
