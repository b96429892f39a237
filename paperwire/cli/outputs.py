"""The output flags of the commands that write events."""

from pathlib import Path
from typing import Annotated

import typer

Output = Annotated[
    Path | None,
    typer.Option(
        "--output",
        "-o",
        metavar="OUT",
        help="Write to a .jsonl, .json, .csv, .tsv or .parquet file. Add .gz to compress it.",
    ),
]
Long = Annotated[bool, typer.Option("--long", help="Write CSV with a row for each topic.")]
