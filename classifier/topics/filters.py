"""`--about` and `--exclude` for events that already exist."""

from collections.abc import Iterable
from functools import cache

import numpy as np
from msgspec.structs import replace

from classifier.categories.taxonomy import find_category_ids, load_taxonomy
from classifier.topics.vocabulary import Vocabulary, make_emerging_uri
from schemas.event import Emerging, Event, Topic


def get_uri(topic: Topic | Emerging) -> str:
    """Return a topic's URI. Stored events of release 0.1 have none on their emerging topics."""
    return topic.uri or make_emerging_uri(topic.label)


class TopicFilter:
    """True for an event that has any of `terms` in `topics`, `emerging`, their ancestors or `categories`."""

    def __init__(self, vocabulary: Vocabulary, terms: Iterable[str]) -> None:
        self.needs_categories = False
        """Whether a term names a category and no topic."""
        self._category_ids: set[str] = set()
        taxonomy, term_rows = load_taxonomy(), []
        for term in terms:
            category_ids = find_category_ids(taxonomy, term)
            self._category_ids |= category_ids
            if category_ids and not vocabulary.find_rows(term):
                self.needs_categories = True
            else:
                term_rows += vocabulary.require_rows(term)
        rows = vocabulary.get_descendants(term_rows)
        self._is_match = cache(lambda uri: not rows.isdisjoint(vocabulary.find_rows(uri)))

    def __call__(self, event: Event) -> bool:
        if any(category.id in self._category_ids for category in event.categories or ()):
            return True
        return any(self._is_match(get_uri(topic)) for topic in (*event.topics, *(event.emerging or ())))


class TopicExcluder:
    """Removes the excluded concepts from an event, and the broader topics that only they supported."""

    def __init__(self, vocabulary: Vocabulary, is_excluded: np.ndarray) -> None:
        rows = set(np.flatnonzero(is_excluded).tolist())
        self._labels = {vocabulary.labels[row] for row in rows}
        self._is_excluded = cache(lambda uri: not rows.isdisjoint(vocabulary.find_rows(uri)))
        self._get_ancestor_uris = cache(
            lambda uri: {vocabulary.uris[row] for row in vocabulary.get_ancestors(vocabulary.find_rows(uri))}
        )

    def __call__(self, event: Event) -> Event:
        topics = [topic for topic in event.topics if not self._is_excluded(topic.uri)]
        emerging = event.emerging and [
            replace(topic, near=tuple(label for label in topic.near if label not in self._labels))
            for topic in event.emerging
            if not self._is_excluded(get_uri(topic))
        ]
        broader = [topic for topic in event.broader if not self._is_excluded(topic.uri)]
        remaining: list[Topic | Emerging] = [*topics, *(emerging or ())]
        if len(remaining) < len(event.topics) + len(event.emerging or ()):
            broader = [
                replace(ancestor, score=min(ancestor.score, max(scores)))
                for ancestor in broader
                if (
                    scores := [
                        t.score for t in remaining if ancestor.uri in self._get_ancestor_uris(get_uri(t))
                    ]
                )
            ]
            broader.sort(key=lambda topic: (-topic.score, topic.label))
        return replace(event, topics=topics, broader=broader, emerging=emerging)
