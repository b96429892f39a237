"""The columns of tabular output. CSV, Parquet, data frames and the terminal table all read them here."""

from collections.abc import Callable
from operator import attrgetter
from typing import Any, NamedTuple
from urllib.parse import quote

from schemas.event import Broader, Emerging, Event, Topic
from schemas.normalisation.ids import LOCAL_ID
from schemas.paper import Paper

_EMPTY_PAPER = Paper()
_MAX_EXCERPT_LENGTH = 100


class Column(NamedTuple):
    value_type: Any
    """One of `str`, `int`, `float`, `list[str]` and `list[float]`."""
    get_value: Callable[[Any], Any]
    event_key: str = ""
    """The optional key of the event that the column needs."""

    def read(self, event: Event) -> Any:
        """Return the column's value for `event`, or None if the event has no `event_key`."""
        return None if self.event_key and not has_key(event, self.event_key) else self.get_value(event)


def has_key(event: Event, key: str) -> bool:
    """Return whether a model set the optional `key` of `event`, if only to an empty list."""
    value = getattr(event, key)
    return bool(value) or value == []


def get_paper(event: Event) -> Paper:
    return event.paper or _EMPTY_PAPER


def get_local_id(event: Event) -> str:
    """Return the paper's id in the user's file, such as a citation key, or else the event's id."""
    return str(get_paper(event).extra.get(LOCAL_ID, event.id))


def get_title(event: Event) -> str:
    """Return the title on one line or, if it is empty, the start of the abstract or the keywords."""
    paper = get_paper(event)
    return " ".join(
        (paper.title or paper.abstract[:_MAX_EXCERPT_LENGTH] or "; ".join(paper.keywords)).split()
    )


def get_link(event: Event) -> str:
    """Return the paper's DOI as a URL, or else its own URL."""
    paper = get_paper(event)
    return f"https://doi.org/{quote(paper.doi, safe='/():')}" if paper.doi else paper.url


def get_display_name(topic: Topic | Emerging | Broader) -> str:
    """Return `name`, or `label` for an event of release 0.1, which has no names."""
    return topic.name or topic.label


def merge_topics(event: Event) -> list[Topic | Emerging]:
    """Return `topics` and `emerging` as one list, by descending score."""
    topics: list[Topic | Emerging] = [*event.topics, *(event.emerging or ())]
    return sorted(topics, key=attrgetter("score"), reverse=True)


def _create_list_column(item_type: type, key: str, field: str, *, optional: bool = False) -> Column:
    """Return the column that holds `field` of each item of the event's list `key`."""
    get_items, get_field = attrgetter(key), attrgetter(field)
    return Column(
        list[item_type],  # type: ignore[valid-type]
        lambda event: [get_field(item) or item_type() for item in get_items(event)],
        key if optional else "",
    )


def _format_dewey_candidates(event: Any) -> list[str]:
    return [f"{candidate.notation} ({candidate.score})" for candidate in event.dewey.candidates]


def _format_author_fields(event: Any) -> list[str]:
    return [
        f"{author.author}: {', '.join(field.label for field in author.fields)}"
        for author in event.author_fields
    ]


COLUMNS = {
    "id": Column(str, get_local_id),
    "paper_id": Column(str, attrgetter("id")),
    "title": Column(str, get_title),
    "abstract": Column(str, lambda event: get_paper(event).abstract),
    "keywords": Column(list[str], lambda event: get_paper(event).keywords),
    "authors": Column(list[str], lambda event: get_paper(event).authors),
    "published": Column(str, lambda event: get_paper(event).published),
    "venue": Column(str, lambda event: get_paper(event).venue),
    "doi": Column(str, lambda event: get_paper(event).doi),
    "link": Column(str, get_link),
    "all_topics": Column(list[str], lambda event: list(map(get_display_name, merge_topics(event)))),
    "all_topic_uris": Column(list[str], lambda event: [topic.uri or "" for topic in merge_topics(event)]),
    "all_topic_scores": Column(list[float], lambda event: [topic.score for topic in merge_topics(event)]),
    "topics": _create_list_column(str, "topics", "label"),
    "topic_uris": _create_list_column(str, "topics", "uri"),
    "emerging": _create_list_column(str, "emerging", "label", optional=True),
    "emerging_uris": _create_list_column(str, "emerging", "uri", optional=True),
    "broader": _create_list_column(str, "broader", "label"),
    "broader_names": Column(list[str], lambda event: list(map(get_display_name, event.broader))),
    "broader_uris": _create_list_column(str, "broader", "uri"),
    "categories": _create_list_column(str, "categories", "id", optional=True),
    "category_labels": _create_list_column(str, "categories", "label", optional=True),
    "category_scores": _create_list_column(float, "categories", "score", optional=True),
    "dewey": Column(str, attrgetter("dewey.class_"), "dewey"),
    "dewey_candidates": Column(list[str], _format_dewey_candidates, "dewey"),
    "impact_probability": Column(float, attrgetter("impact.probability"), "impact"),
    "impact_percentile": Column(int, attrgetter("impact.percentile"), "impact"),
    "author_fields": Column(list[str], _format_author_fields, "author_fields"),
}
