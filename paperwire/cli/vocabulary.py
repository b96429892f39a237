"""`paperwire vocabulary`."""

from pathlib import Path
from typing import Annotated

import typer

from paperwire.cli.console import print_status
from paperwire.cli.metrics import open_evaluation_model
from paperwire.output.text import format_count

VocabularyOutput = Annotated[
    Path, typer.Option("--output", "-o", metavar="FILE", help="A .csv file for a table, or .ttl for SKOS.")
]
ModelName = Annotated[str, typer.Option(metavar="DIR", help="A topics model. `topics` is the shipped one.")]


def vocabulary_command(output: VocabularyOutput, model: ModelName = "topics") -> None:
    """Export a topics model's concepts, synonyms and parents."""
    from classifier.topics.training.concepts import load_concepts
    from classifier.topics.training.vocabularies import write_vocabulary

    bundle = open_evaluation_model(model, "topics", [])
    concepts = load_concepts(bundle)
    write_vocabulary(output, concepts, bundle.strings.get("language", "en"))
    emerging_count = sum(concept.is_emerging for concept in concepts)
    print_status(
        f"Wrote {format_count(len(concepts) - emerging_count, 'concept')} and "
        f"{format_count(emerging_count, 'emerging topic')} to {output}."
    )
