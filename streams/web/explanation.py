"""An event together with the cleaned text that its evidence quotes."""

from msgspec import Struct

from classifier.text.clean import clean, clean_keywords
from classifier.topics.filters import get_uri
from schemas.event import Event
from schemas.paper import Paper


class Explanation(Struct):
    """An event, and the cleaned text that its evidence quotes."""

    event: Event
    title: str
    abstract: str
    keywords: str


def explain_event(event: Event, paper: Paper) -> Explanation:
    for topic in event.emerging or ():
        topic.uri = get_uri(topic)  # events of release 0.1 have none
    return Explanation(event, clean(paper.title), clean(paper.abstract), clean_keywords(paper.keywords))
