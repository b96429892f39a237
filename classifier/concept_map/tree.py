"""The schema of the map's JSON. Field names are stored keys."""

import msgspec

FORMAT = 1

PolarityCounts = tuple[int, int, int]
"""The numbers of negative, neutral and positive sentences."""


class ExampleSentence(msgspec.Struct):
    text: tuple[str, str, str]
    """The text before the mention, the mention, and the text after it."""
    sentiment: int
    source: int
    """An index into `ConceptMap.sources`."""


class MapNode(msgspec.Struct):
    label: str
    size: int
    """The number of documents that mention a concept; for a community, the sum over its children."""
    sentiment: float
    """From -1 to 1: the fraction of positive sentences minus the fraction of negative ones."""
    tally: PolarityCounts


class ConceptNode(MapNode):
    id: int
    variants: list[str]
    examples: list[ExampleSentence]
    papers: list[int]
    """The documents that mention the concept most, as indices into `ConceptMap.sources`."""


class CommunityNode(MapNode):
    children: list[CommunityNode | ConceptNode]


class MappedDocument(msgspec.Struct, omit_defaults=True):
    id: str
    community: int | None
    """An index into the root's children, or null if the document shares no term with the others."""
    local_id: str = ""
    """The identifier in the input file, such as a citation key or a file name."""


class CitedDocument(msgspec.Struct, omit_defaults=True):
    id: str
    title: str
    local_id: str = ""
    url: str = ""


class ConceptMap(CommunityNode):
    format: int
    count: int
    """The number of documents."""
    links: list[tuple[int, int, float, int, int, int]]
    """Two concept ids, their association from 0 to 1, and the polarity counts of their shared sentences."""
    sources: list[CitedDocument]
    documents: list[MappedDocument]
