"""Open-addressing hash tables as plain arrays, which map word and phrase hashes to a bundle's rows.

A slot holds a key's top 40 bits above its row plus one; 0 is an empty slot. About 20 more bits of the key
choose its initial slot, so the false-positive rate is below one in a trillion look-ups.
"""

import numpy as np

from classifier.jit import count_trailing_zeros, jit, jit_inline, jit_kernel, jit_phase, prefetch
from classifier.simd import load_vector, pack_mask

_MULTIPLIER = np.uint64(0xD6E8FEB86659FD93)
_ROW_MASK = np.uint64((1 << 24) - 1)
_PROBE_LANES = 8
_PROBE_WINDOW = np.uint64(_PROBE_LANES)
_PREFETCH_DISTANCE = 48  # keys
MAX_ROWS = int(_ROW_MASK) - 1


@jit_inline
def _mix_key(key: np.uint64) -> np.uint64:
    return (key ^ (key >> np.uint64(31))) * _MULTIPLIER


@jit_inline
def get_fingerprint(key: np.uint64) -> np.uint64:
    """Return the 40 bits that a slot stores for `key`."""
    return _mix_key(key) & ~_ROW_MASK


def list_fingerprints(table: np.ndarray, row_count: int) -> np.ndarray:
    """Return the fingerprint that `table` stores for each row."""
    fingerprints = np.zeros(row_count + 1, np.uint64)
    fingerprints[table & _ROW_MASK] = table & ~_ROW_MASK
    return fingerprints[1:]


@jit_inline
def _get_initial_slot(table: np.ndarray, key: np.uint64) -> np.uint64:
    return ((_mix_key(key) * _MULTIPLIER) >> np.uint64(32)) * np.uint64(len(table)) >> np.uint64(32)


@jit_inline
def _probe_slots(table: np.ndarray, slot: np.uint64, fingerprint: np.uint64) -> np.uint64:
    """Return the first slot from `slot` on that holds `fingerprint` or is empty."""
    while True:
        if slot + _PROBE_WINDOW > np.uint64(len(table)):  # near the end, probe slot by slot
            if not table[slot] or (table[slot] ^ fingerprint) <= _ROW_MASK:
                return slot
            slot += np.uint64(1)
        else:
            window = load_vector(table, slot, _PROBE_LANES)
            stops = pack_mask((window == 0) | ((window ^ fingerprint) <= _ROW_MASK))
            if stops:
                return slot + np.uint64(count_trailing_zeros(stops))
            slot += _PROBE_WINDOW
        if slot == np.uint64(len(table)):
            slot = np.uint64(0)


@jit_inline
def _read_row(table: np.ndarray, slot: np.uint64, key: np.uint64) -> int:
    return int(np.int64(table[_probe_slots(table, slot, get_fingerprint(key))] & _ROW_MASK)) - 1


@jit_inline
def find_row(table: np.ndarray, key: np.uint64) -> int:
    """Return the row index stored for `key` in `table`, or -1. Callable only from numba code."""
    return _read_row(table, _get_initial_slot(table, key), key)


@jit_phase
def store_rows(table: np.ndarray, keys: np.ndarray, rows: np.ndarray) -> None:
    """Set `rows[i]` to `find_row(table, keys[i])`, prefetching slots. Callable only from numba code."""
    for i in range(len(keys)):
        rows[i] = _get_initial_slot(table, keys[i])
    for i in range(-_PREFETCH_DISTANCE, len(keys)):
        if i + _PREFETCH_DISTANCE < len(keys):
            upcoming = rows[np.uint64(i + _PREFETCH_DISTANCE)]
            prefetch(table, upcoming)
            prefetch(table, upcoming + _PROBE_LANES - 1)
        if i >= 0:
            rows[np.uint64(i)] = _read_row(
                table, np.uint64(np.uint32(rows[np.uint64(i)])), keys[np.uint64(i)]
            )


@jit
def find_rows(table: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Return the row index stored for each of `keys`, or -1."""
    rows = np.empty(len(keys), np.int32)
    store_rows(table, keys, rows)
    return rows


@jit_kernel
def _insert_keys(table: np.ndarray, keys: np.ndarray) -> None:
    for row in range(len(keys)):
        fingerprint = get_fingerprint(keys[row])
        slot = _probe_slots(table, _get_initial_slot(table, keys[row]), fingerprint)
        if not table[slot]:
            table[slot] = fingerprint | np.uint64(row + 1)


def make_table(keys: np.ndarray, slots_per_key: float = 1.75) -> np.ndarray:
    """Return a table that maps each key to its first index in `keys`.

    A larger `slots_per_key` gives fewer collisions and faster look-ups.
    """
    if len(keys) > MAX_ROWS:
        raise ValueError(f"a hash table holds at most {MAX_ROWS:,} keys, not {len(keys):,}")
    table = np.zeros(int(len(keys) * slots_per_key) + 2, np.uint64)
    _insert_keys(table, np.ascontiguousarray(keys, np.uint64))
    table.flags.writeable = False  # like a mapped table, so that numba compiles one specialisation
    return table
