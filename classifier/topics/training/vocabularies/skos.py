"""Converting between concepts and triples in the SKOS or CSO schema."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from urllib.parse import quote, unquote

import pyoxigraph as rdf

from classifier.topics.training.concepts import Concept
from classifier.topics.training.vocabularies.rdf import CSO_NAMESPACE, Triple, get_local_name

_SKOS = "http://www.w3.org/2004/02/skos/core#"
_RDF_TYPE = "http://www.w3.org/1999/02/22-rdf-syntax-ns#type"
_EXTENSIONS = "urn:paperwire:schema:"
_IDENTIFIER_PREFIX = "urn:paperwire:id:"
"""Wraps an identifier that is not an IRI, such as a table's `T1`."""

_PREDICATES_BY_ROLE = {
    "parent": "broader broaderGeneric broaderPartitive broaderInstantial broaderPreferred",
    "child": "narrower narrowerGeneric narrowerPartitive narrowerInstantial superTopicOf",
    "superclass": "subClassOf",
    "preferred_concept": "preferentialEquivalent primaryLabel",
    "equivalent_concept": "relatedEquivalent",
    "preferred_label": "prefLabel",
    "label": "label",
    "synonym": "altLabel hiddenLabel",
    "display_name": "displayName",
    "mined_name": "minedLabel",
    "literal_form": "literalForm",
    "type": "type",
    "deprecated": "deprecated",
    "replacement": "isReplacedBy",
}
_ROLE_BY_PREDICATE = {name: role for role, names in _PREDICATES_BY_ROLE.items() for name in names.split()}
_CONCEPT_TYPES = {"Concept", "Topic"}
_EMERGING_TYPE = "EmergingTopic"


class _TripleIndex:
    """The triples that describe concepts, by role and subject, in file order."""

    def __init__(self, triples: Iterable[Triple]) -> None:
        self.values: dict[str, dict[str, list[tuple[str, str]]]] = {
            role: defaultdict(list) for role in _PREDICATES_BY_ROLE
        }
        for subject, predicate, value, language in triples:
            if role := _ROLE_BY_PREDICATE.get(predicate):
                # Early CSO releases use broaderGeneric in the direction opposite to ISO 25964's.
                if predicate == "broaderGeneric" and subject.startswith(CSO_NAMESPACE):
                    role = "child"
                self.values[role][subject].append((value, language.lower().partition("-")[0]))

    def get_pairs(self, role: str) -> list[tuple[str, str]]:
        return [(subject, value) for subject, values in self.values[role].items() for value, _ in values]

    def get_literals(self, uri: str, role: str) -> list[tuple[str, str]]:
        """Return `(text, language)` pairs, resolving SKOS-XL label resources to their literal forms."""
        return sorted(
            (" ".join(unicodedata.normalize("NFC", text).split()), language)
            for value in self.values[role].get(uri, ())
            for text, language in self.values["literal_form"].get(value[0], [value])
            if text.strip()
        )

    def get_texts(self, uri: str, role: str, language: str) -> list[str]:
        return [text for text, tag in self.get_literals(uri, role) if tag in (language, "")]

    def find_instances(self, type_names: set[str]) -> set[str]:
        return {uri for uri, type_uri in self.get_pairs("type") if get_local_name(type_uri) in type_names}


def build_concepts(triples: Iterable[Triple], language: str) -> list[Concept]:
    """Return the concepts in URI order. Equivalent and replaced concepts become synonyms."""
    index = _TripleIndex(triples)
    links = index.get_pairs("parent") + [(child, parent) for parent, child in index.get_pairs("child")]
    uris = _find_concept_uris(index, links)
    if not uris:  # a plain OWL or RDFS ontology
        uris, links = index.find_instances({"Class"}), index.get_pairs("superclass")
        uris = {uri for uri in uris if ":" in uri}  # without blank nodes
    deprecated_uris = {uri for uri, value in index.get_pairs("deprecated") if value.lower() in ("true", "1")}
    preferred_uris = _find_preferred_uris(index, deprecated_uris)
    emerging_uris = index.find_instances({_EMERGING_TYPE})

    concepts: dict[str, Concept] = {}
    names: dict[str, set[str]] = defaultdict(set)
    for uri in sorted(uris):
        labels = (
            index.get_literals(uri, "preferred_label")
            or index.get_literals(uri, "label")
            or [(unquote(get_local_name(uri)).replace("_", " "), "")]
        )
        label = min(
            labels, key=lambda literal: (literal[1] != language, bool(literal[1]), literal[1] != "en")
        )
        label_language = label[1] or language
        preferred_uri = preferred_uris.get(uri, uri)
        names[preferred_uri].update(text for text, tag in labels if tag in (label_language, ""))
        names[preferred_uri].update(index.get_texts(uri, "synonym", label_language))
        if preferred_uri == uri and uri not in deprecated_uris:
            concepts[uri] = Concept(
                label[0],
                _decode_iri(uri),
                mined=index.get_texts(uri, "mined_name", label_language),
                name=next(iter(index.get_texts(uri, "display_name", label_language)), ""),
                is_emerging=uri in emerging_uris,
            )
    for uri, concept in concepts.items():
        concept.synonyms = sorted(names[uri] - {concept.label})
    for child, parent in dict.fromkeys(tuple(preferred_uris.get(uri, uri) for uri in link) for link in links):
        if child != parent and child in concepts and parent in concepts:
            concepts[child].parents.append(concepts[parent].uri)
    return list(concepts.values())


def _find_concept_uris(index: _TripleIndex, links: list[tuple[str, str]]) -> set[str]:
    """Return the resources that are typed as concepts, labelled but untyped, or linked within CSO."""
    values = index.values
    labelled = {*values["preferred_label"], *values["label"], *values["preferred_concept"]}
    untyped = labelled - values["type"].keys() - values["literal_form"].keys()
    linked = {uri for link in links + index.get_pairs("preferred_concept") for uri in link}
    return (
        index.find_instances(_CONCEPT_TYPES)
        | untyped
        | {uri for uri in linked if uri.startswith(CSO_NAMESPACE)}
    )


def _find_preferred_uris(index: _TripleIndex, deprecated_uris: set[str]) -> dict[str, str]:
    """Map each equivalent or replaced concept to the concept that absorbs it."""
    targets = dict(index.get_pairs("preferred_concept"))
    targets |= {
        uri: targets[other]
        for uri, other in index.get_pairs("equivalent_concept")
        if uri not in targets and other in targets
    }
    targets |= {uri: target for uri, target in index.get_pairs("replacement") if uri in deprecated_uris}
    preferred_uris = {}
    for uri in targets:
        chain = [uri]
        while chain[-1] in targets and targets[chain[-1]] not in chain:
            chain.append(targets[chain[-1]])
        cycle = chain[chain.index(targets[chain[-1]]) :] if chain[-1] in targets else chain[-1:]
        preferred_uris[uri] = min(cycle)
    return preferred_uris


def encode_turtle(concepts: Sequence[Concept], language: str) -> bytes:
    """Serialise `concepts` as SKOS that `build_concepts` reads back unchanged."""
    prefixes = {"skos": _SKOS, "paperwire": _EXTENSIONS}
    triples = (triple for concept in concepts for triple in _iter_concept_triples(concept, language))
    return rdf.serialize(triples, format=rdf.RdfFormat.TURTLE, prefixes=prefixes) or b""


def _iter_concept_triples(concept: Concept, language: str) -> Iterator[rdf.Triple]:
    subject = _encode_iri(concept.uri)
    types = [_SKOS + "Concept", *([_EXTENSIONS + _EMERGING_TYPE] if concept.is_emerging else [])]
    texts_by_predicate = {
        _SKOS + "prefLabel": [concept.label],
        _EXTENSIONS + "displayName": [concept.name] if concept.name else [],
        _SKOS + "altLabel": concept.synonyms,
        _EXTENSIONS + "minedLabel": concept.mined,
    }
    for type_uri in types:
        yield rdf.Triple(subject, rdf.NamedNode(_RDF_TYPE), rdf.NamedNode(type_uri))
    for predicate, texts in texts_by_predicate.items():
        for text in texts:
            yield rdf.Triple(subject, rdf.NamedNode(predicate), rdf.Literal(text, language=language))
    for parent in concept.parents:
        yield rdf.Triple(subject, rdf.NamedNode(_SKOS + "broader"), _encode_iri(parent))


def _encode_iri(identifier: str) -> rdf.NamedNode:
    try:
        return rdf.NamedNode(identifier)
    except ValueError:
        return rdf.NamedNode(_IDENTIFIER_PREFIX + quote(identifier, safe=""))


def _decode_iri(iri: str) -> str:
    return unquote(iri.removeprefix(_IDENTIFIER_PREFIX)) if iri.startswith(_IDENTIFIER_PREFIX) else iri
