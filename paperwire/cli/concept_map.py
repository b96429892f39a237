"""`paperwire map`."""

from pathlib import Path
from typing import Annotated

import typer

from classifier.concept_map.options import MapOptions
from paperwire.cli.console import print_status
from paperwire.cli.inputs import Files, read_inputs
from schemas.errors import OptionError
from schemas.normalisation.options import ReadOptions

MapFile = Annotated[
    Path,
    typer.Option("--output", "-o", help="The page to write, or with .json its tree.", metavar="OUT.html"),
]


def map_command(files: Files, output: MapFile, options: MapOptions, read: ReadOptions) -> None:
    """Draw a zoomable map of the concepts in a collection of texts."""
    import msgspec

    from classifier.bundles.bundle import Bundle
    from classifier.concept_map.build import build_concept_map
    from classifier.pipeline import Pipeline
    from paperwire.reports.concept_map import render_page
    from schemas.files import replace_atomically
    from schemas.paper import Paper

    suffix = output.suffix.lower()
    if suffix not in (".html", ".htm", ".json"):
        raise OptionError(
            f"-o takes a name that ends in .html for the page or .json for its tree, not {output}."
        )
    bundles = {bundle.manifest.kind: bundle for bundle in map(Bundle, options.model)}
    if unsupported_kinds := bundles.keys() - {"topics", "sentiment"}:
        raise OptionError(
            f"--model takes a topics or a sentiment model, not a {min(unsupported_kinds)} model."
        )
    pipeline = Pipeline(model=[bundles["topics"].path] if "topics" in bundles else [])
    with read_inputs(files, read, withdrawals=True) as records:
        with replace_atomically(output) as file:
            latest_by_id = {record.id: record for record in records}  # events hold every version of a paper
            papers = [record for record in latest_by_id.values() if isinstance(record, Paper)]
            tree = build_concept_map(
                papers, pipeline, context=options.context, sentiment=bundles.get("sentiment")
            )
            file.write(msgspec.json.encode(tree) + b"\n" if suffix == ".json" else render_page(tree).encode())
        print_status(f"Wrote {output}: {tree.label} in {len(tree.children)} communities.")
