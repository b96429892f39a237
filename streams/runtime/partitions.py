"""The partition of a key, as Kafka's Java producer computes it: 32-bit MurmurHash2."""

import numpy as np

from classifier.jit import jit_kernel
from streams.runtime.records import Records

_SEED, _MULTIPLIER, _MASK_32 = 0x9747B28C, 0x5BD1E995, 0xFFFFFFFF


def compute_partitions(records: Records, partition_count: int) -> list[int]:
    """Return the partition of each record's key. A null key counts as an empty one."""
    partitions = np.empty(len(records), np.int64)
    _hash_keys(records.get_array(), records.table, partition_count, partitions)
    return partitions.tolist()


@jit_kernel
def _hash_keys(data: np.ndarray, table: np.ndarray, partition_count: int, partitions: np.ndarray) -> None:
    for row in range(len(table)):
        position, length = table[row].key_start, max(table[row].key_length, 0)
        end, state = position + length, np.int64(_SEED ^ length)
        while position + 4 <= end:
            word = np.int64(0)
            for byte_index in range(4):
                word |= np.int64(data[position + byte_index]) << (8 * byte_index)
            word = word * _MULTIPLIER & _MASK_32
            state = (state * _MULTIPLIER ^ (word ^ word >> 24) * _MULTIPLIER) & _MASK_32
            position += 4
        if position < end:
            for byte_index in range(end - position):
                state ^= np.int64(data[position + byte_index]) << (8 * byte_index)
            state = state * _MULTIPLIER & _MASK_32
        state = (state ^ state >> 13) * _MULTIPLIER & _MASK_32
        partitions[row] = ((state ^ state >> 15) & 0x7FFFFFFF) % partition_count
