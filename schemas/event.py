"""The event: what paperwire says about one paper."""

from typing import Any, Literal

import msgspec
from msgspec import UNSET, UnsetType

from schemas.paper import Paper

SCHEMA = 1

Via = Literal["syntactic", "semantic", "hierarchy"]


class Model(msgspec.Struct, frozen=True, gc=False):
    """A model that contributed to the event."""

    kind: str
    version: str


class Topic(msgspec.Struct, kw_only=True, gc=False):
    """A topic of the vocabulary. Its identity is the URI; two topics may share a label."""

    label: str
    name: str | UnsetType = UNSET
    uri: str
    score: float
    via: tuple[Via, ...]
    evidence: list[str] | UnsetType = UNSET


class Broader(msgspec.Struct, kw_only=True, gc=False):
    """A parent or ancestor of the paper's topics, with the best score among those below it."""

    label: str
    name: str | UnsetType = UNSET
    uri: str
    score: float


class Emerging(msgspec.Struct, kw_only=True, gc=False):
    """A research topic that the vocabulary lacks, with the vocabulary's nearest topics."""

    label: str
    name: str | UnsetType = UNSET
    uri: str | UnsetType = UNSET
    score: float
    near: tuple[str, ...]
    evidence: list[str] | UnsetType = UNSET


class Category(msgspec.Struct, gc=False):
    """An arXiv category, with the calibrated probability that the paper is listed in it."""

    id: str
    label: str
    group: str
    score: float


class DeweyCandidate(msgspec.Struct, gc=False):
    """A three-digit Dewey section. It has a caption only when the user supplied captions."""

    notation: str
    score: float
    caption: str | UnsetType = UNSET


class Dewey(msgspec.Struct, gc=False):
    """`class` is the deepest notation that is likely enough, or null."""

    class_: str | None = msgspec.field(name="class")
    candidates: list[DeweyCandidate]
    caption: str | UnsetType = UNSET


class Impact(msgspec.Struct, gc=False):
    """The probability of being among the most cited tenth, and the paper's rank by it."""

    probability: float
    percentile: int


class ResearchField(msgspec.Struct, gc=False):
    """A research field."""

    label: str
    score: float


class AuthorFields(msgspec.Struct, gc=False):
    """The fields an author is likely to work in next."""

    author: str
    fields: list[ResearchField]


class Event(msgspec.Struct, gc=False):
    """One enriched paper. A key from `emerging` down appears only when a loaded model provides it."""

    schema: int
    id: str
    paper: Paper | UnsetType = UNSET
    models: tuple[Model, ...] = ()
    topics: list[Topic] = []
    broader: list[Broader] = []
    emerging: list[Emerging] | UnsetType = UNSET
    categories: list[Category] | UnsetType = UNSET
    dewey: Dewey | UnsetType = UNSET
    impact: Impact | UnsetType = UNSET
    author_fields: list[AuthorFields] | UnsetType = UNSET

    def to_dict(self) -> dict[str, Any]:
        """The event as it reads in JSON."""
        return msgspec.json.decode(msgspec.json.encode(self))
