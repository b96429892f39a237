"""Primitives of Kafka's record format, callable only from numba code.

A varint is a zigzag-encoded integer of 1 to 10 bytes. See https://kafka.apache.org/documentation/#record.
"""

import numpy as np

from classifier.jit import jit_phase

MAX_VARINT_BYTES = 10


@jit_phase
def read_varint(data: np.ndarray, position: int, end: int) -> tuple[int, int]:
    """Return the varint at `position` and the position after it, or `(0, end + 1)` if it is out of bounds."""
    if position < 0:  # a corrupt length has overflowed
        return 0, end + 1
    bits = np.uint64(0)
    for index in range(min(end - position, MAX_VARINT_BYTES)):
        byte = data[position + index]
        bits |= np.uint64(byte & 0x7F) << np.uint64(7 * index)
        if byte < 0x80:
            return np.int64(bits >> np.uint64(1)) ^ -np.int64(bits & np.uint64(1)), position + index + 1  # type: ignore[return-value]
    return 0, end + 1


@jit_phase
def write_varint(buffer: np.ndarray, position: int, value: int) -> int:
    """Write `value` at `position` and return the position after it."""
    bits = np.uint64((value << 1) ^ (value >> 63))
    while bits >= np.uint64(0x80):
        buffer[position] = (bits & np.uint64(0x7F)) | np.uint64(0x80)
        bits >>= np.uint64(7)
        position += 1
    buffer[position] = bits
    return position + 1


@jit_phase
def get_varint_size(value: int) -> int:
    """Return the encoded size of `value`, which must be from -1 to 2**34 - 1."""
    return 1 + (value >= 1 << 6) + (value >= 1 << 13) + (value >= 1 << 20) + (value >= 1 << 27)


@jit_phase
def copy_bytes(buffer: np.ndarray, position: int, data: np.ndarray, start: int, length: int) -> int:
    """Copy `length` bytes of `data` to `position` and return the position after them. -1 copies nothing."""
    for index in range(length):
        # Unsigned indices need no check for negative values, so LLVM vectorises the loop.
        buffer[np.uint64(position + index)] = data[np.uint64(start + index)]
    return position + max(length, 0)


@jit_phase
def read_header(data: np.ndarray, position: int, end: int) -> tuple[int, int, int, int]:
    """Return `(name_start, name_length, value_start, value_length)` of the header at `position`."""
    name_length, name_start = read_varint(data, position, end)
    value_length, value_start = read_varint(data, name_start + max(name_length, 0), end)
    return name_start, name_length, value_start, value_length


@jit_phase
def is_listed(data: np.ndarray, start: int, length: int, names: np.ndarray) -> bool:
    """Return whether `length` bytes of `data` equal one of `names`, as packed by `records.pack_names`."""
    position = 0
    while position < len(names):
        name_length = names[position]
        if name_length == length:
            index = 0
            while index < length and data[start + index] == names[position + 1 + index]:
                index += 1
            if index == length:
                return True
        position += 1 + name_length
    return False
