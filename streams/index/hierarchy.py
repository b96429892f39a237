"""Navigation and search in the vocabulary, for the dashboard's queries."""

from functools import cache, cached_property

import numpy as np

from classifier.topics.vocabulary import Vocabulary
from streams.index.errors import UnknownTopicError
from streams.index.responses import TopicCount, TopicReference


class TopicHierarchy:
    """Topics are identified by their vocabulary row."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self.get_branch = cache(self._compute_branch)
        """Return a row and all rows below it."""

    @cached_property
    def roots(self) -> list[int]:
        return [row for row in range(len(self.vocabulary.labels)) if not self.vocabulary.get_parents(row)]

    def resolve_topic(self, topic: str) -> int:
        """Return the row of a URI, label or synonym."""
        if rows := self.vocabulary.find_rows(topic):
            return rows[0]
        raise UnknownTopicError(f"The model has no topic with the URI or label {topic!r}.")

    def search_topics(self, query: str) -> list[int]:
        """Return the rows whose label or display name contains every word of `query`."""
        rows = list(range(len(self._search_texts)))
        for word in set(query.casefold().split()):
            rows = [row for row in rows if word in self._search_texts[row]]
        return rows

    def get_siblings(self, row: int) -> list[int]:
        parents = self.vocabulary.get_parents(row)
        return sorted({child for parent in parents for child in self.vocabulary.get_children(parent)} - {row})

    def get_path(self, row: int) -> list[TopicReference]:
        """Return the ancestors of `row` from a root down, following each topic's first parent."""
        path = [row]
        while (parents := self.vocabulary.get_parents(path[-1])) and parents[0] not in path:
            path.append(parents[0])
        return [self.get_reference(ancestor) for ancestor in reversed(path[1:])]

    def get_reference(self, row: int) -> TopicReference:
        vocabulary = self.vocabulary
        return TopicReference(vocabulary.labels[row], vocabulary.uris[row], vocabulary.names[row])

    def create_count(self, row: int, count: int, total: int) -> TopicCount:
        topic, is_emerging = self.get_reference(row), bool(row >= self.vocabulary.size)
        return TopicCount(topic.label, topic.uri, topic.name, is_emerging, int(count), int(total))

    @cached_property
    def _search_texts(self) -> list[str]:
        pairs = zip(self.vocabulary.labels, self.vocabulary.names, strict=True)
        return [f"{label}\n{name}".casefold() for label, name in pairs]

    def _compute_branch(self, row: int) -> np.ndarray:
        return np.fromiter({row, *self.vocabulary.get_descendants([row])}, np.int32)
