"""The word2vec cache of CSO Classifier 2.1, read as data from its wheel and extended to new concepts."""

import hashlib
import zipfile
from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np

from classifier.bundles.bundle import DataSource
from classifier.topics.training.concepts import Concept
from classifier.topics.training.spelling import spell_texts
from recipes.topics.teacher import SentenceEncoder
from schemas.errors import PaperwireError

CACHE_SOURCE = DataSource(
    name="token-to-cso-combined.json",
    sha256="9a85414129c950c80a0652c1dd18d7da756de48bb3359258e7cf734adb2b6b89",
    licence="Apache-2.0",
    credit="CSO Classifier 2.1, by Salatino, Osborne, Thanapalasingam and Motta",
)
_NEIGHBOUR_COUNT, _MIN_COSINE = 10, 0.75

type NeighbourLists = dict[str, list[tuple[str, float]]]


class _CacheEntry(msgspec.Struct):
    topic: str
    sim_w: float


def read_neighbour_cache(wheel: Path) -> NeighbourLists:
    """Return the keys that are plain words. Chunks end at hyphens, so no n-gram could match the others."""
    with zipfile.ZipFile(wheel) as archive:
        content = archive.read(f"classifier/models/{CACHE_SOURCE.name}")
    if hashlib.sha256(content).hexdigest() != CACHE_SOURCE.sha256:
        raise PaperwireError(f"{CACHE_SOURCE.name} in {wheel} differs from that of cso-classifier 2.1.")
    entries_by_key = msgspec.json.decode(content, type=dict[str, list[_CacheEntry]])
    topics = list({entry.topic for entries in entries_by_key.values() for entry in entries})
    names = dict(zip(topics, spell_texts([topic.replace("_", " ") for topic in topics]), strict=True))
    return {
        key.replace("_", " "): [(names[entry.topic], entry.sim_w) for entry in entries]
        for key, entries in entries_by_key.items()
        if key.isascii() and all(word.isalnum() for word in key.split("_"))
    }


def extend_neighbour_cache(
    cache: NeighbourLists, concepts: Sequence[Concept], keys: Sequence[str], encoder: SentenceEncoder
) -> None:
    """Add each concept that `cache` lacks under its own names and under its nearest `keys`."""
    cached_names = {name for entries in cache.values() for name, _ in entries}
    new_names = [
        names
        for concept in concepts
        if not concept.is_emerging
        and cached_names.isdisjoint(names := spell_texts([concept.label, *concept.synonyms]))
    ]
    key_vectors = encoder.encode(keys)
    for names, vector in zip(new_names, encoder.encode([names[0] for names in new_names]), strict=True):
        for name in filter(None, names):
            cache.setdefault(name, []).append((name, 1.0))
        cosines = key_vectors @ vector
        for index in np.argpartition(-cosines, _NEIGHBOUR_COUNT)[:_NEIGHBOUR_COUNT]:
            if cosines[index] >= _MIN_COSINE and keys[index] not in names:
                cache.setdefault(keys[index], []).append((names[0], min(float(cosines[index]), 0.99)))
