"""The stored terms, resolved against the loaded vocabulary.

The database stores topic URIs and no hierarchy, so it stays valid when the model changes.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from classifier.topics.vocabulary import Vocabulary
from streams.index.kernels import TermGroups


class CategoryTerm(NamedTuple):
    id: str
    label: str
    group: str


class TermTable:
    """Maps term ids to vocabulary rows and categories. `add_terms` extends it as the database grows."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self.topic_count = len(vocabulary.labels)
        self.rows = np.array([self.topic_count])
        """The vocabulary row of each term, or `topic_count` if it has none. Term ids start at 1."""
        self.categories: dict[int, CategoryTerm] = {}

    def add_terms(self, terms: Iterable[tuple[int, str, str | None, str]]) -> None:
        """Append rows of the `terms` table. Their ids must continue from `len(self.rows)`."""
        rows, categories = [], dict(self.categories)
        for term, key, label, group in terms:
            if label is not None:
                categories[term] = CategoryTerm(key, label, group)
            matches = self._vocabulary.find_rows(key) if label is None else []
            rows.append(matches[0] if matches else self.topic_count)
        self.rows, self.categories = np.append(self.rows, np.array(rows, np.int64)), categories

    def match_topics(self, rows: np.ndarray) -> np.ndarray:
        """Return which terms resolve to one of the vocabulary `rows`."""
        return np.isin(self.rows, rows, kind="table")

    def match_category(self, category_id: str) -> np.ndarray:
        is_match = np.zeros(len(self.rows), np.bool_)
        is_match[[term for term, category in self.categories.items() if category.id == category_id]] = True
        return is_match

    def group_by_topic(self) -> TermGroups:
        """Return one group per vocabulary row, one for unknown topics, and then one per category."""
        indices = self.rows.astype(np.uint32)
        indices[list(self.categories)] = self.topic_count + 1 + np.arange(len(self.categories))
        group_count = self.topic_count + 1 + len(self.categories)
        return TermGroups(np.arange(len(indices) + 1, dtype=np.uint32), indices, group_count)

    def group_by_row_sets(self, row_sets: Sequence[np.ndarray]) -> TermGroups:
        """Return one group for each set of vocabulary rows."""
        member_rows = np.concatenate(row_sets)
        order = np.argsort(member_rows, kind="stable")
        groups = np.repeat(np.arange(len(row_sets), dtype=np.uint32), list(map(len, row_sets)))[order]
        row_lengths = np.bincount(member_rows, minlength=self.topic_count + 1)
        lengths = row_lengths[self.rows]
        indptr = np.append(0, np.cumsum(lengths))
        shifts = np.cumsum(row_lengths)[self.rows] - indptr[1:]
        indices = groups[np.repeat(shifts, lengths) + np.arange(indptr[-1])]
        return TermGroups(indptr.astype(np.uint32), indices, len(row_sets))
