"""Setting papers aside for measuring."""

import zlib


def get_fold(paper_id: str) -> int:
    """Which of five parts a paper belongs to. It follows from the id, so every run agrees."""
    return zlib.crc32(paper_id.encode()) % 5


def is_held_out(paper_id: str) -> bool:
    """Whether a paper is in the fifth that nothing is mined, fitted or tuned on."""
    return get_fold(paper_id) == 0
