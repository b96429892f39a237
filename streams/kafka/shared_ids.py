"""Detecting different papers that share an id, of which compaction would keep only the last."""

import sqlite3
from collections.abc import Iterator
from typing import NamedTuple

from schemas.paper import Paper

_INSERT_BATCH_SIZE = 2000
_MAX_TITLE_LENGTH = 60


class SharedId(NamedTuple):
    id: str
    text_count: int
    first_title: str
    last_title: str


class SharedIdDetector:
    """Stores a hash of each paper's text in a temporary database, so that memory use is constant."""

    def __init__(self) -> None:
        self._pending_rows: list[tuple[str, int, str]] = []
        self._database = sqlite3.connect("")
        self._database.execute("CREATE TABLE papers (id TEXT, text_hash INTEGER, title TEXT)")

    def add_paper(self, paper: Paper) -> None:
        text_hash = hash((paper.title, paper.abstract or tuple(paper.keywords)))
        self._pending_rows.append((paper.id, text_hash, paper.title[:_MAX_TITLE_LENGTH]))
        if len(self._pending_rows) == _INSERT_BATCH_SIZE:
            self._insert_rows()

    def find_shared_ids(self) -> Iterator[SharedId]:
        """Yield each id that was added with more than one text. Exact duplicates are not reported."""
        self._insert_rows()
        query = """
            SELECT id, text_count,
                   (SELECT title FROM papers WHERE rowid = first_row),
                   (SELECT title FROM papers WHERE rowid = last_row)
            FROM (SELECT id, count(DISTINCT text_hash) AS text_count,
                         min(rowid) AS first_row, max(rowid) AS last_row
                  FROM papers GROUP BY id HAVING text_count > 1)
            ORDER BY first_row
        """
        return map(SharedId._make, self._database.execute(query))

    def close(self) -> None:
        self._database.close()

    def _insert_rows(self) -> None:
        self._database.executemany("INSERT INTO papers VALUES (?, ?, ?)", self._pending_rows)
        self._pending_rows.clear()
