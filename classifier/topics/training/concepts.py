"""The concepts of a vocabulary, as training reads and writes them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import msgspec

from classifier.bundles.model_data import ModelData
from classifier.topics import names as nm
from classifier.topics.vocabulary import Vocabulary


@dataclass
class Concept:
    label: str
    uri: str
    """Its identity. A bundle derives an emerging topic's URI from its label, by `make_emerging_uri`."""
    synonyms: list[str] = field(default_factory=list)
    parents: list[str] = field(default_factory=list)
    """The URIs of the broader concepts or, for a mined emerging topic, of the nearest ones."""
    mined: list[str] = field(default_factory=list)
    """Further names, found in a corpus. They are never matched as misspellings."""
    name: str = ""
    """The display name, if it differs from `label`."""
    is_emerging: bool = False
    is_implied: bool = False
    """Whether a table names it as a parent without giving it a row, which can indicate a misspelling."""


def sort_concepts(concepts: Iterable[Concept]) -> list[Concept]:
    """Return `concepts` in a bundle's row order: the ontology, then emerging topics, each by label."""
    return sorted(concepts, key=lambda concept: (concept.is_emerging, concept.label, concept.uri))


def list_names(concepts: Sequence[Concept]) -> list[str]:
    return [name for concept in concepts for name in (concept.label, *concept.synonyms, *concept.mined)]


def load_concepts(model: ModelData) -> list[Concept]:
    """Return the concepts of a bundle in row order, such that indexing them gives the same names again."""
    vocabulary = Vocabulary(model)
    concepts = [
        Concept(
            label,
            vocabulary.uris[row],
            parents=[vocabulary.uris[parent] for parent in vocabulary.get_parents(row)],
            name=vocabulary.names[row] if vocabulary.names[row] != label else "",
            is_emerging=row >= vocabulary.size,
        )
        for row, label in enumerate(vocabulary.labels)
    ]
    if model.strings.get("has_written_names"):
        written_names = msgspec.msgpack.decode(model.array("written_names").data)
        for concept, (synonyms, mined) in zip(concepts, written_names, strict=True):
            concept.synonyms, concept.mined = synonyms, mined
        return concepts
    rows, flags = model.array("name_concepts").tolist(), model.array("name_flags").tolist()
    for spelling, row, flag in zip(model.strings["names"], rows, flags, strict=True):
        concept, name = concepts[row], spelling.upper() if flag & nm.ACRONYM else spelling
        if name not in (concept.label, concept.label.lower()):
            (concept.mined if flag & nm.MINED else concept.synonyms).append(name)
    return concepts
