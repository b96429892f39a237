"""Annif's corpus formats that have no field names: short-text TSV, and text files with subject files.

Its CSV and JSON formats are field layouts in `schemas.normalisation`.
"""

import re
from pathlib import Path

from schemas.errors import InvalidPaperError
from schemas.formats.source import InputFile, RawRecords, open_input
from schemas.normalisation.options import ReadOptions

_URI = re.compile(r"<([^\s<>]+)>")


def read_short_texts(source: InputFile) -> RawRecords:
    """Read lines of a text, a tab, and subject URIs separated by spaces."""
    source.layout = "catalogue"
    for line_number, line in enumerate(source.iter_lines(), 1):
        text, tab, uris = line.rpartition("\t")
        if tab:
            yield line_number, {"abstract": text, "subjects": [uri.strip('<>"') for uri in uris.split()]}
        elif line.strip():
            yield line_number, InvalidPaperError("undecodable", "no tab separates the text from its subjects")


def read_subject_file(path: Path, options: ReadOptions) -> list[str]:
    """Return the URI, or else the label, on each line of a `.tsv` or `.key` file."""
    with open_input(path, options) as (source, _):
        lines = filter(None, map(str.strip, source.iter_lines()))
        return [uri[1] if (uri := _URI.match(line)) else line.partition("\t")[0] for line in lines]
