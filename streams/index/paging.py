"""Keyset pagination of selected papers, newest first."""

import re

import numpy as np

from streams.index.errors import InvalidCursorError
from streams.index.responses import PaperPage, TimeBasis
from streams.index.segments import ROW_DTYPE
from streams.index.snapshot import IndexSnapshot, Selection, count_papers

_CURSOR = re.compile(r"(-?[0-9]{1,18})\.([0-9a-f]{1,14})")


def get_page(
    snapshot: IndexSnapshot, selection: Selection, basis: TimeBasis, after: str, limit: int
) -> PaperPage:
    """Return up to `limit` papers that follow the cursor `after`.

    A cursor is the last paper's time or date and the hash of its id. It stays valid when papers change,
    and on another machine's copy of the index.
    """
    field, total = "time" if basis == "classified" else "date", count_papers(selection)
    if after:
        key, id_hash = _parse_cursor(after)
        selection = snapshot.filter_by_rows(
            selection, lambda rows: (rows[field] < key) | ((rows[field] == key) & (rows["id_hash"] < id_hash))
        )
    candidates = [np.empty(0, ROW_DTYPE)]
    for segment, mask in snapshot.iterate_segments(selection):
        indices = np.flatnonzero(mask)
        candidates.append(segment.rows[_find_largest(segment.rows, indices, field, limit)])
    rows = np.concatenate(candidates)
    rows = rows[np.lexsort((rows["id_hash"], rows[field]))[::-1][:limit]]
    cursor = f"{rows[field][-1]}.{rows['id_hash'][-1]:x}" if count_papers(selection) > limit else None
    return PaperPage(snapshot.load_summaries(rows["sequence"].tolist()), total, cursor)


def _parse_cursor(cursor: str) -> tuple[int, int]:
    if not (match := _CURSOR.fullmatch(cursor)):
        raise InvalidCursorError(
            f"after={cursor!r} is not a cursor. Pass the `next` value of the previous page."
        )
    return int(match[1]), int(match[2], 16)


def _find_largest(rows: np.ndarray, indices: np.ndarray, field: str, limit: int) -> np.ndarray:
    """Return the `limit` of `indices` whose rows have the largest `(field, id_hash)`, in any order."""
    if len(indices) <= limit:
        return indices
    keys = rows[field][indices]
    threshold = np.partition(keys, -limit)[-limit]
    above, tied = indices[keys > threshold], indices[keys == threshold]
    tied_count = limit - len(above)
    return np.concatenate([above, tied[np.argpartition(rows["id_hash"][tied], -tied_count)[-tied_count:]]])
