"""Fitting the ranker's trees with LightGBM, and the concept priors that they read."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import lightgbm
import numpy as np

from classifier.topics.features import FEATURE_NAMES, get_columns
from classifier.topics.ranker import DEPTH, Trees, score_candidates
from classifier.topics.training.builder import ModelBuilder
from classifier.topics.training.usage import CandidateRows

MONOTONIC_FEATURES = frozenset(
    """mentions standalone_mentions head_noun_mentions spelled_out_mentions heading_mentions
    first_mention_position mention_similarity label_similarity semantic_score gram_count gram_closeness
    gram_in_heading cosine cosine_margin child_support parent_support sibling_support domain_cosine title_rate
    subject_prior judgement_prior label_rating assignment_rate association_logit association_rank
    association_margin field_logit heading_overlap text_overlap overlap_frequency""".split()  # noqa: SIM905
)
"""A higher value never lowers the score, which regularises the trees where examples are few."""

_PRIOR_FOLD_COUNT = 5
_SPLIT_COUNT = 2**DEPTH - 1


@dataclass(frozen=True)
class TreeSettings:
    tree_count: int = 120
    learning_rate: float = 0.12
    ignored_features: Collection[str] = ()
    monotonic_features: Collection[str] = MONOTONIC_FEATURES


def fit_trees(
    feature_matrix: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray | None = None,
    settings: TreeSettings | None = None,
) -> Trees:
    """Return trees that estimate `targets`, which are probabilities."""
    settings = settings or TreeSettings()
    names = [name for name in FEATURE_NAMES if name not in settings.ignored_features]
    # LightGBM breaks ties between splits by column order. On separable data, this feature generalises best.
    names.sort(key=lambda name: name != "association_logit")
    columns = get_columns(*names)
    parameters = {
        "objective": "cross_entropy",
        "learning_rate": settings.learning_rate,
        "max_depth": DEPTH,
        "num_leaves": 2**DEPTH,
        "min_data_in_leaf": 30,
        "lambda_l2": 3,
        "max_bin": 63,
        "monotone_constraints": [int(name in settings.monotonic_features) for name in names],
        "feature_pre_filter": False,
        "use_missing": False,
        "deterministic": True,
        "force_col_wise": True,
        "num_threads": 1,
        "verbosity": -1,
    }
    dataset = lightgbm.Dataset(feature_matrix[:, columns], targets, weight=weights)
    tree_dumps = lightgbm.train(parameters, dataset, settings.tree_count).dump_model()["tree_info"]
    return _convert_trees([tree["tree_structure"] for tree in tree_dumps], columns)


def set_trees(builder: ModelBuilder, trees: Trees) -> None:
    builder.set_arrays(**trees._asdict())
    builder.parameters["feature_names"] = list(FEATURE_NAMES)


def predict_probabilities(trees: Trees, feature_matrix: np.ndarray) -> np.ndarray:
    return score_candidates(trees, np.ascontiguousarray(feature_matrix)) / 1000


def fit_prior(
    builder: ModelBuilder,
    feature: str,
    rows: CandidateRows,
    targets: np.ndarray,
    settings: TreeSettings | None = None,
) -> np.ndarray:
    """Store as `feature` how far each concept's log-odds exceed what its other features predict.

    Return a copy of `rows.feature_matrix` whose column for `feature` is out of fold. Trees that were
    fitted on a prior computed from their own targets would overweight it.
    """
    settings = settings or TreeSettings()
    ignored_features = [feature, *settings.ignored_features]
    settings = replace(settings, tree_count=40, learning_rate=0.25, ignored_features=ignored_features)
    expected = predict_probabilities(
        fit_trees(rows.feature_matrix, targets, None, settings), rows.feature_matrix
    )
    cells = rows.papers % _PRIOR_FOLD_COUNT, rows.concepts
    gradients, hessians = np.zeros((2, _PRIOR_FOLD_COUNT, len(builder.strings["labels"])))
    np.add.at(gradients, cells, targets - expected)
    np.add.at(hessians, cells, expected * (1 - expected))
    builder.set_concept_features({feature: gradients.sum(0) / (hessians.sum(0) + 1)})
    out_of_fold = (gradients.sum(0) - gradients) / (hessians.sum(0) - hessians + 1)
    feature_matrix = rows.feature_matrix.copy()
    feature_matrix[:, FEATURE_NAMES.index(feature)] = out_of_fold[cells]
    return feature_matrix


def _convert_trees(roots: list[dict[str, Any]], columns: list[int]) -> Trees:
    """Convert LightGBM's dump to complete trees. A leaf above the last level is repeated below itself."""
    trees = Trees(
        np.zeros((len(roots), _SPLIT_COUNT), np.uint8),
        np.zeros((len(roots), _SPLIT_COUNT), np.float32),
        np.zeros((len(roots), _SPLIT_COUNT + 1), np.float32),
    )
    for tree, root in enumerate(roots):
        nodes = [root]
        for index in range(_SPLIT_COUNT):
            node = nodes[index]
            trees.tree_features[tree, index] = columns[node.get("split_feature", 0)]
            trees.tree_thresholds[tree, index] = node.get("threshold", 0)
            nodes += node.get("left_child", node), node.get("right_child", node)
        trees.tree_leaves[tree] = [node["leaf_value"] for node in nodes[_SPLIT_COUNT:]]
    for array in trees:
        array.flags.writeable = False
    return trees
