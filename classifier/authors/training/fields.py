"""Deriving fields from the topic hierarchy, for papers that have no `field`."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy import sparse

from classifier.topics.vocabulary import Vocabulary
from schemas.event import Topic

_MAX_FIELDS = 24
_MAX_SHARE, _MIN_SHARE = 0.2, 0.005  # of the papers, in one field
_LEVEL_DECAY = 0.7  # the factor on a topic's score for each level up the hierarchy


class TopicFields:
    """The support that each paper's topics give to themselves and to their ancestors."""

    def __init__(self, paper_topics: Iterable[Sequence[Topic]], vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        row_by_uri = {uri: row for row, uri in enumerate(vocabulary.uris)}
        size = len(row_by_uri)
        scores = _build_sparse_matrix(
            ([(row_by_uri[topic.uri], topic.score) for topic in topics] for topics in paper_topics), size
        )
        ancestry = _build_sparse_matrix((self._weight_ancestors(row).items() for row in range(size)), size)
        self._support = (scores @ ancestry).tocsc()

    def choose_fields(self) -> list[str]:
        """From the roots down, replace each field with over `_MAX_SHARE` of the papers by its children."""
        vocabulary, paper_count = self._vocabulary, self._support.shape[0]
        rows = {row for row in range(vocabulary.size) if not vocabulary.get_parents(row)}
        expanded_rows: set[int] = set()
        while True:
            counts = self._count_papers(rows)
            oversized = [
                row for row in counts if counts[row] > _MAX_SHARE * paper_count and self._get_children(row)
            ]
            if not oversized:
                break
            expanded_rows.add(oversized[0])
            rows = (rows | self._get_children(oversized[0])) - expanded_rows
        return [
            vocabulary.labels[row]
            for row in list(counts)[:_MAX_FIELDS]
            if counts[row] > _MIN_SHARE * paper_count
        ]

    def assign_fields(self, fields: Sequence[str]) -> list[str]:
        """Return the best-supported of `fields` for each paper, or an empty string."""
        labels, field_set = self._vocabulary.labels, set(fields)
        rows = [row for row in range(self._vocabulary.size) if labels[row] in field_set]
        return [labels[row] if row >= 0 else "" for row in self._find_best_rows(rows).tolist()]

    def _find_best_rows(self, rows: Sequence[int]) -> np.ndarray:
        if not rows:
            return np.full(self._support.shape[0], -1)
        support = self._support[:, rows].tocsr()
        return np.where(np.diff(support.indptr) > 0, np.array(rows)[support.argmax(axis=1)], -1)

    def _count_papers(self, rows: set[int]) -> dict[int, int]:
        """Return the number of papers that each of `rows` would be assigned, largest first."""
        best_rows = self._find_best_rows(sorted(rows))
        assigned_rows, counts = np.unique(best_rows[best_rows >= 0], return_counts=True)
        return dict(
            sorted(zip(assigned_rows.tolist(), counts.tolist(), strict=True), key=lambda pair: -pair[1])
        )

    def _get_children(self, row: int) -> set[int]:
        """Emerging topics are excluded, because `Event.topics` never lists them."""
        return {child for child in self._vocabulary.get_children(row) if child < self._vocabulary.size}

    def _weight_ancestors(self, row: int) -> dict[int, float]:
        weights, level, weight = {row: 1.0}, {row}, 1.0
        while level:
            level = {
                parent for child in level for parent in self._vocabulary.get_parents(child)
            } - weights.keys()
            weight *= _LEVEL_DECAY
            weights |= dict.fromkeys(level, weight)
        return weights


def _build_sparse_matrix(rows: Iterable[Iterable[tuple[int, float]]], column_count: int) -> sparse.csr_array:
    columns, values, indptr = [], [], [0]
    for row in rows:
        for column, value in row:
            columns.append(column)
            values.append(value)
        indptr.append(len(columns))
    return sparse.csr_array((np.array(values, np.float32), columns, indptr), (len(indptr) - 1, column_count))
