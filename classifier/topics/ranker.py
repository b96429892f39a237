"""The ranker: boosted trees that give each candidate the probability of being a correct topic."""

from typing import Any, NamedTuple

import numpy as np

from classifier.array_types import Array, Matrix
from classifier.bundles.bundle import BundleError
from classifier.bundles.model_data import ModelData, load_arrays
from classifier.jit import jit_inline
from classifier.jit_typed import jit_typed
from classifier.simd import fill_vector, load_vector, select_lanes, store_vector
from classifier.topics.features import FEATURE_NAMES

DEPTH = 3
_BLOCK_ROWS = 32


class Trees(NamedTuple):
    """Complete trees of depth 3. Node n has children 2n + 1, for `value <= threshold`, and 2n + 2."""

    tree_features: Matrix[np.uint8]
    tree_thresholds: Matrix[np.float32]
    tree_leaves: Matrix[np.float32]


def load_trees(model: ModelData) -> Trees:
    """Return the model's trees, after checking that they were fitted on this release's feature columns."""
    for column, name in enumerate(model.parameters.get("feature_names", ())):
        if FEATURE_NAMES[column : column + 1] != (name,):
            raise BundleError(
                f"The ranker reads the feature {name!r} from column {column}, which this paperwire does not "
                "compute there. Upgrade paperwire, or train the model again."
            )
    return load_arrays(Trees, model)


def score_candidates(trees: Trees, feature_matrix: np.ndarray) -> np.ndarray:
    """Return each row's probability, in thousandths."""
    scores = np.empty(len(feature_matrix), np.int32)
    _evaluate_trees(
        trees, feature_matrix, np.zeros((feature_matrix.shape[1], _BLOCK_ROWS), np.float32), scores
    )
    return scores


@jit_inline
def _choose_child(trees: Trees, tree: int, node: int, block: np.ndarray, left: Any, right: Any) -> Any:
    """Return, for each row in `block`, `left` or `right` according to the test at `node`."""
    values = load_vector(block, np.int64(trees.tree_features[tree, node]) * _BLOCK_ROWS, _BLOCK_ROWS)
    return select_lanes(values <= trees.tree_thresholds[tree, node], left, right)


@jit_inline
def _choose_leaf(trees: Trees, tree: int, node: int, block: np.ndarray) -> Any:
    first_leaf = 2 * node + 2 - 2**DEPTH
    left = fill_vector(trees.tree_leaves[tree, np.uint64(first_leaf)], _BLOCK_ROWS)
    right = fill_vector(trees.tree_leaves[tree, np.uint64(first_leaf + 1)], _BLOCK_ROWS)
    return _choose_child(trees, tree, node, block, left, right)


@jit_inline
def _evaluate_subtree(trees: Trees, tree: int, node: int, block: np.ndarray) -> Any:
    left, right = (
        _choose_leaf(trees, tree, 2 * node + 1, block),
        _choose_leaf(trees, tree, 2 * node + 2, block),
    )
    return _choose_child(trees, tree, node, block, left, right)


@jit_typed
def _evaluate_trees(
    trees: Trees, matrix: Matrix[np.float32], block: Matrix[np.float32], scores: Array[np.int32]
) -> None:
    """Transpose a block of rows, then evaluate every node of each tree for all of them, without a branch."""
    for start in range(0, len(matrix), _BLOCK_ROWS):
        size = min(_BLOCK_ROWS, len(matrix) - start)
        for i in range(size):
            for column in range(matrix.shape[1]):
                block[column, i] = matrix[np.uint64(start + i), column]
        sums = fill_vector(np.float32(0), _BLOCK_ROWS)
        for tree in range(len(trees.tree_leaves)):
            left = _evaluate_subtree(trees, tree, np.int64(1), block)
            right = _evaluate_subtree(trees, tree, np.int64(2), block)
            sums = sums + _choose_child(trees, tree, np.int64(0), block, left, right)
        store_vector(block, 0, sums)
        for i in range(size):
            scores[start + i] = np.int32(1000 / (1 + np.exp(-np.float64(block[0, i]))) + 0.5)
