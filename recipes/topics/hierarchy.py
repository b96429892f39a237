"""The shipped vocabulary: CSO with the audit's decisions applied, and the emerging topics."""

from pathlib import Path
from typing import NamedTuple

from classifier.topics.training.concepts import Concept, sort_concepts
from classifier.topics.training.vocabularies import read_vocabulary
from classifier.topics.vocabulary import make_emerging_uri
from recipes.topics.tables import read_table, split_cell
from schemas.errors import PaperwireError

_CSO_PREFIX = "https://cso.kmi.open.ac.uk/topics/"


class AuditedVocabulary(NamedTuple):
    concepts: list[Concept]
    """In the order of the bundle's rows."""
    vague_labels: set[str]
    strings: dict[str, object]
    """The bundle's strings that resolve former labels and URIs."""


def build_vocabulary(ontology_path: Path) -> AuditedVocabulary:
    original = {concept.label: concept for concept in read_vocabulary(ontology_path)}
    decisions, emerging = read_table("concepts"), read_table("emerging")
    if unaudited := original.keys() - {row["label"] for row in decisions}:
        raise PaperwireError(f"concepts.csv has no row for {min(unaudited)!r} in {ontology_path}.")
    cso_synonyms = {synonym for concept in original.values() for synonym in concept.synonyms}

    def get_uri(label: str) -> str:
        """A synonym that the audit splits off keeps CSO's URI. A concept that CSO lacks gets ours."""
        if label in original:
            return original[label].uri
        return _CSO_PREFIX + label.replace(" ", "_") if label in cso_synonyms else make_emerging_uri(label)

    concepts = {
        row["label"]: Concept(
            row["label"], get_uri(row["label"]), name=row["name"], mined=split_cell(row["added_synonyms"])
        )
        for row in decisions
        if not row["merged_into"]
    }
    for row in emerging:
        label = row["label"]
        concepts[label] = Concept(
            label, make_emerging_uri(label), mined=split_cell(row["synonyms"]), is_emerging=True
        )
    for row in decisions + emerging:
        label, concept = row["label"], concepts[row.get("merged_into") or row["label"]]
        concept.parents += [concepts[parent].uri for parent in split_cell(row["parents"])]
        if label in original:
            names = {label, *original[label].synonyms} - {concept.label, *split_cell(row["removed_synonyms"])}
            concept.synonyms += sorted(names)

    ordered = sort_concepts(list(concepts.values()))
    merges = [
        {"label": row["label"], "uri": get_uri(row["label"]), "replacement": row["merged_into"]}
        for row in decisions
        if row["merged_into"]
    ]
    vague_labels = {row["label"] for row in decisions if row["vague"]}
    return AuditedVocabulary(ordered, vague_labels, _map_former_terms(ordered, merges))


def _map_former_terms(concepts: list[Concept], merges: list[dict[str, str]]) -> dict[str, object]:
    row_by_label = {concept.label: row for row, concept in enumerate(concepts)}
    former_topics = read_table("former_topics")
    replaced = [row for row in former_topics if row["replacement"]]
    return {
        "former_uris": {
            row["uri"]: row_by_label[row["replacement"]] for row in replaced + merges if row["uri"]
        },
        "former_labels": {row["label"]: row_by_label[row["replacement"]] for row in replaced},
        "retired_terms": [
            term
            for row in former_topics
            if not row["replacement"]
            for term in (row["label"], row["uri"])
            if term
        ],
    }
