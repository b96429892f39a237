"""Converting between concepts and tables with one row for each concept."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from classifier.topics.training.concepts import Concept
from classifier.topics.training.vocabularies.columns import join_values, parse_boolean, read_rows
from schemas.errors import PaperwireError
from schemas.formats.spreadsheet import BOM, encode_csv_rows


def read_concept_table(path: Path, language: str) -> list[Concept]:
    """Return the concepts of a table. Rows with one URI, or with one label and no URI, are merged."""
    concepts: dict[str, Concept] = {}
    level_paths = _LevelPaths(concepts)
    for row_number, row in read_rows(path, language):
        levels = level_paths.fill_path(row["levels"])
        label = (row["label"] or levels[-1:])[0]
        uri = (row["uri"] or [create_uri(label)])[0]
        concept = concepts.setdefault(uri, Concept(label, uri))
        concept.synonyms += [name for name in (label, *row["synonyms"]) if name != concept.label]
        concept.mined += row["mined"]
        concept.parents += row["parents"]
        if row["name"]:
            concept.name = row["name"][0]
        if parse_boolean(path, row_number, row, "emerging"):
            concept.is_emerging = True
        if levels:
            level_paths.add_concept(levels if levels[-1] == label else [*levels, label], concept)
    level_paths.link_concepts()
    _resolve_parents(path, concepts)
    return list(concepts.values())


def encode_concept_table(concepts: Sequence[Concept]) -> bytes:
    """Serialise `concepts` as CSV that `read_concept_table` reads back unchanged."""
    header = ["uri", "label", "display name", "synonyms", "mined names", "parents", "emerging"]
    rows = [
        [
            concept.uri,
            concept.label,
            concept.name,
            *map(join_values, (concept.synonyms, concept.mined, concept.parents)),
            "yes" if concept.is_emerging else "",
        ]
        for concept in concepts
    ]
    return BOM + encode_csv_rows([header, *rows])


def create_uri(label: str) -> str:
    """Return the URI of a concept that has only a label."""
    return "urn:paperwire:topic:" + quote(_normalise_label(label).replace(" ", "_"), safe="")


def _normalise_label(label: str) -> str:
    """Fold case, width and trailing punctuation. Other punctuation distinguishes C from C++."""
    return unicodedata.normalize("NFKC", label).casefold().rstrip(" .,")


class _LevelPaths:
    """The hierarchy of a table that has one column for each level."""

    def __init__(self, concepts: dict[str, Concept]) -> None:
        self._concepts = concepts
        self._concept_by_path: dict[tuple[str, ...], Concept] = {}
        self._previous_cells: list[str] = []

    def fill_path(self, cells: list[str]) -> list[str]:
        """Return the labels from the root down. Leading empty cells repeat those of the previous row."""
        if not any(cells):
            return []
        indent = next(index for index, cell in enumerate(cells) if cell)
        self._previous_cells = (self._previous_cells or cells)[:indent] + cells[indent:]
        return list(filter(None, self._previous_cells))

    def add_concept(self, labels: list[str], concept: Concept) -> None:
        self._concept_by_path[tuple(labels)] = concept

    def link_concepts(self) -> None:
        """Set the parents, creating each ancestor that has no row."""
        for labels in list(self._concept_by_path):
            for depth in range(1, len(labels)):
                self._get_concept(labels[: depth + 1]).parents.append(self._get_concept(labels[:depth]).uri)

    def _get_concept(self, labels: tuple[str, ...]) -> Concept:
        if labels not in self._concept_by_path:
            uri = create_uri(labels[-1])
            self._concept_by_path[labels] = self._concepts.setdefault(uri, Concept(labels[-1], uri))
        return self._concept_by_path[labels]


def _resolve_parents(path: Path, concepts: dict[str, Concept]) -> None:
    """Replace each parent label with a URI, creating the parents that have no row."""
    uris_by_label = defaultdict(list)
    for concept in concepts.values():
        uris_by_label[_normalise_label(concept.label)].append(concept.uri)
    for concept in list(concepts.values()):
        parent_uris = []
        for parent in concept.parents:
            uris = [parent] if parent in concepts else uris_by_label.get(_normalise_label(parent))
            if uris and len(uris) > 1:
                raise PaperwireError(
                    f"{path}: the parent {parent!r} of {concept.label!r} could be {' or '.join(uris)}. "
                    "Give its uri."
                )
            uri = uris[0] if uris else create_uri(parent)
            parent_uris.append(concepts.setdefault(uri, Concept(parent, uri, is_implied=True)).uri)
        concept.parents = list(dict.fromkeys(parent_uris))
        concept.synonyms = list(dict.fromkeys(concept.synonyms))
