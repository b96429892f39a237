"""Which input offsets the index has read an output record for.

An uncovered offset below the workers' committed offset is a dead letter, a transaction marker, or a record
whose event was compacted away before the index read it. The reconciler reads those from the input.
"""

import sqlite3

import numpy as np

BLOCK_OFFSETS = 16_384


def mark_covered(connection: sqlite3.Connection, partitions: np.ndarray, offsets: np.ndarray) -> None:
    """Set the bit of each `(partitions[i], offsets[i])`."""
    blocks, bit_indices = np.divmod(offsets, BLOCK_OFFSETS)
    order = np.lexsort((blocks, partitions))
    is_boundary = (np.diff(partitions[order]) != 0) | (np.diff(blocks[order]) != 0)
    for indices in np.split(order, np.flatnonzero(is_boundary) + 1):
        partition, block = int(partitions[indices[0]]), int(blocks[indices[0]])
        bits = _load_block(connection, partition, block)
        bits[bit_indices[indices]] = 1
        connection.execute(
            "REPLACE INTO coverage VALUES (?, ?, ?)", (partition, block, np.packbits(bits).data)
        )


def find_uncovered(connection: sqlite3.Connection, partition: int, start: int, end: int) -> list[int]:
    """Return the uncovered offsets in `range(start, end)`, which must lie within one block."""
    block, first_bit = divmod(start, BLOCK_OFFSETS)
    bits = _load_block(connection, partition, block)[first_bit : first_bit + end - start]
    return (np.flatnonzero(bits == 0) + start).tolist()


def get_verified_offset(connection: sqlite3.Connection, partition: int) -> int:
    row = connection.execute(
        "SELECT offset FROM verified_offsets WHERE partition = ?", (partition,)
    ).fetchone()
    return row[0] if row else 0


def set_verified_offset(connection: sqlite3.Connection, partition: int, offset: int) -> None:
    """Record that `partition` is verified below `offset`, and delete the bitmaps below it."""
    connection.execute("REPLACE INTO verified_offsets VALUES (?, ?)", (partition, offset))
    query = "DELETE FROM coverage WHERE partition = ? AND block < ?"
    connection.execute(query, (partition, offset // BLOCK_OFFSETS))


def _load_block(connection: sqlite3.Connection, partition: int, block: int) -> np.ndarray:
    query = "SELECT bitmap FROM coverage WHERE partition = ? AND block = ?"
    row = connection.execute(query, (partition, block)).fetchone()
    return np.unpackbits(np.frombuffer(row[0], np.uint8)) if row else np.zeros(BLOCK_OFFSETS, np.uint8)
