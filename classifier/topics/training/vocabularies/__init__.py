"""Reading and writing vocabulary files: CSO releases, SKOS in any RDF syntax, and tables."""

from collections.abc import Sequence
from pathlib import Path

from classifier.topics.training.concepts import Concept
from classifier.topics.training.vocabularies.rdf import read_triples
from classifier.topics.training.vocabularies.skos import build_concepts, encode_turtle
from classifier.topics.training.vocabularies.table import encode_concept_table, read_concept_table
from schemas.errors import OptionError, PaperwireError
from schemas.files import replace_atomically


def read_vocabulary(path: Path, language: str = "en") -> list[Concept]:
    """Return the concepts in `path`, with labels in `language`.

    A concept without a label in `language` takes a label in any other language.
    """
    triples = read_triples(path)
    concepts = read_concept_table(path, language) if triples is None else build_concepts(triples, language)
    if not concepts:
        raise PaperwireError(
            f"{path} contains no concepts. Expected a CSO release, SKOS, or a table with a label column."
        )
    return concepts


def write_vocabulary(path: Path, concepts: Sequence[Concept], language: str) -> None:
    """Write `concepts` as CSV or SKOS, by the extension of `path`."""
    suffix = path.suffix.lower()
    if suffix not in (".csv", ".ttl"):
        raise OptionError(f"--output {path}: the name must end in .csv (a table) or .ttl (SKOS).")
    with replace_atomically(path) as file:
        file.write(encode_turtle(concepts, language) if suffix == ".ttl" else encode_concept_table(concepts))
