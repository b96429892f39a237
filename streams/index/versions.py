"""The order of a paper's versions, as the delivery promise defines it."""

import numpy as np

from streams.kafka.headers import SOURCE_OFFSET, SOURCE_PARTITION, SOURCE_TIMESTAMP
from streams.runtime.records import INVALID_INTEGER, Records

SOURCE_HEADERS = (SOURCE_PARTITION, SOURCE_OFFSET, SOURCE_TIMESTAMP)
_SOURCE_DTYPE = np.dtype([(name, np.int64) for name in ("partition", "offset", "timestamp")])

SourcePosition = tuple[int, int, int]
"""The partition, offset and timestamp of an input record."""


def parse_sources(outputs: Records) -> tuple[np.ndarray, np.ndarray]:
    """Return the source position in each record's headers, and a mask of those that are valid."""
    sources = np.empty(len(outputs), _SOURCE_DTYPE)
    sources["partition"], sources["offset"], sources["timestamp"] = map(
        outputs.get_integer_headers, SOURCE_HEADERS
    )
    is_valid = (sources["partition"] | sources["offset"] >= 0) & (sources["timestamp"] != INVALID_INTEGER)
    return sources, is_valid


def is_newer(source: SourcePosition, other: SourcePosition) -> bool:
    """Compare by offset within a partition, and by timestamp between partitions.

    Equal timestamps are ordered by partition number, so that every process reaches the same result.
    """
    if source[0] == other[0]:
        return source[1] > other[1]
    return (source[2], source[0]) > (other[2], other[0])
