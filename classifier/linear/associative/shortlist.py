"""Selection of the outputs that are scored for a text, shared by training and serving."""

from typing import NamedTuple

import numpy as np

from classifier.array_types import Array
from classifier.jit import jit_inline
from classifier.simd import fill_vector, get_maxima, get_minima, load_vector, store_vector, view_vector

MAX_OUTPUTS = 1 << 16
LANE_COUNT = 64
SHORTLIST_SIZE = 2 * LANE_COUNT
_BLOCK_MASK = MAX_OUTPUTS // LANE_COUNT - 1


class ShortlistBuffers(NamedTuple):
    """The array arguments of `fill_shortlist`."""

    direct_scores: Array[np.float32]
    lanes: Array[np.int32]
    shortlist: Array[np.int32]

    @classmethod
    def allocate(cls, output_count: int, extra_capacity: int = 0) -> ShortlistBuffers:
        """`extra_capacity` is the number of entries that the caller adds to `shortlist` itself."""
        return cls(
            np.empty(-(-output_count // LANE_COUNT) * LANE_COUNT, np.float32),
            np.empty(SHORTLIST_SIZE, np.int32),
            np.empty(SHORTLIST_SIZE + 1 + extra_capacity, np.int32),
        )


@jit_inline
def fill_shortlist(direct_scores: np.ndarray, lanes: np.ndarray, shortlist: np.ndarray, count: int) -> int:
    """Append the outputs with the highest positive `direct_scores` to `shortlist[:count]`; return the count.

    Output `o` belongs to lane `o % LANE_COUNT`, and each lane contributes its two best outputs. Unlike
    a heap, this has no branches, so it vectorises.
    """
    best = second = fill_vector(np.int32(0), LANE_COUNT)
    for block in range(len(direct_scores) // LANE_COUNT):
        # Positive floats order like their bit patterns. The low bits carry the block index.
        bits = view_vector(load_vector(direct_scores, block * LANE_COUNT, LANE_COUNT), np.int32)
        keys = bits & ~_BLOCK_MASK | block
        best, second = get_maxima(best, keys), get_maxima(second, get_minima(best, keys))
    store_vector(lanes, 0, best)
    store_vector(lanes, LANE_COUNT, second)
    for lane in range(SHORTLIST_SIZE):
        shortlist[count] = (lanes[lane] & _BLOCK_MASK) * LANE_COUNT + lane % LANE_COUNT
        count += lanes[lane] > _BLOCK_MASK
    return count
