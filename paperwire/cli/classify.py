"""`paperwire classify`."""

import re
import sys
import time
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from classifier.options import PipelineOptions
from paperwire.cli.console import print_status
from paperwire.cli.inputs import ReadStats, open_inputs, show_progress
from paperwire.cli.outputs import Long
from paperwire.output.filters import FilterOptions
from paperwire.output.text import format_count
from paperwire.output.writer import RECORD_FORMATS, get_output_format
from schemas.errors import OptionError, PaperwireError
from schemas.normalisation.options import ReadOptions

if TYPE_CHECKING:
    from paperwire.output.chunks import ClassifyConfig
    from schemas.formats import Inputs

_MAX_TITLE_LENGTH = 200


_OUTPUT_HELP = (
    "Write events to a .jsonl, .json, .csv, .tsv or .parquet file, or a .bib, .ris, .mrc or MARCXML input "
    "back with subjects added. Add .gz to compress it."
)


def classify_command(
    pipeline_options: PipelineOptions,
    read_options: ReadOptions,
    filters: FilterOptions,
    files: Annotated[
        list[Path] | None,
        typer.Argument(help="Export files or directories. With none, or -, standard input."),
    ] = None,
    text: Annotated[str | None, typer.Option(help="Classify this text instead of files.")] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", metavar="OUT", help=_OUTPUT_HELP)] = None,
    long: Long = False,
    subject_source: Annotated[
        str, typer.Option(metavar="CODE", help="For MARC output, the $2 of topics that are not in CSO.")
    ] = "local",
    workers: Annotated[int, typer.Option(min=1, max=256, help="The number of processes that classify.")] = 1,
) -> None:
    """Classify papers from files, with no broker."""
    from paperwire.output.chunks import ClassifyConfig
    from paperwire.output.classification import classify_chunks

    if files and text is not None:
        raise OptionError("Give files or --text, not both.")
    if not files and text is None and sys.stdin.isatty():
        raise OptionError('Name a file or directory, pipe papers in, or try --text "Deep learning for spam".')
    if not re.fullmatch("[!-~]{1,40}", subject_source):
        raise OptionError(f"--subject-source takes a code such as mesh or stw, not {subject_source!r}.")
    start_time = time.monotonic()
    output_format = get_output_format(output, long, allows_records=text is None)
    config = ClassifyConfig(pipeline_options, read_options, filters, output_format, long, subject_source)
    inputs, chunks = _open_chunks(config, files or [Path("-")], text, output)
    stats, matched_count, changed_count = ReadStats(), 0, 0
    writes_to_terminal = output is None and sys.stdout.isatty()

    with classify_chunks(config, chunks, output, workers) as results:
        with show_progress(inputs, stats, enabled=not writes_to_terminal):
            for result in results:
                stats.paper_count += result.paper_count
                stats.withdrawal_count += result.withdrawal_count
                matched_count += result.matched_count
                changed_count += result.changed_count
                for record in result.rejected:
                    stats.reject(record)
        if output_format not in RECORD_FORMATS:
            _check_output_is_usable(stats, output)

    writes_records = output_format in RECORD_FORMATS
    if text is None and (
        sys.stderr.isatty() or not stats.paper_count or (writes_records and stats.rejected_count)
    ):
        summary = (
            f"Classified {format_count(stats.paper_count, 'paper')} in {time.monotonic() - start_time:.1f} s"
        )
        if filters != FilterOptions():
            summary += f", of which {matched_count:,} matched"
        if writes_records:
            summary += f"; added subjects to {format_count(changed_count, 'record')}"
        elif stats.withdrawal_count:
            summary += f"; skipped {format_count(stats.withdrawal_count, 'deleted record')}"
        print_status(summary + (f". Wrote {output}." if output else "."))
    stats.raise_for_failures()


def _open_chunks(
    config: ClassifyConfig, files: list[Path], text: str | None, output: Path | None
) -> tuple[Inputs, Iterable[Any]]:
    """Return the inputs, for the progress bar, and their chunks."""
    if text is not None:
        from schemas.formats.chunks import Chunk

        field = "title" if len(text) <= _MAX_TITLE_LENGTH and ". " not in text else "abstract"
        return open_inputs([], config.read), [Chunk("--text", records=[{field: text}])]
    if output is None or config.output_format not in RECORD_FORMATS:
        inputs = open_inputs(files, config.read, output)
        return inputs, inputs.iter_chunks()

    from schemas.formats.rewriting import SegmentedInput

    paths = open_inputs(files, config.read).files
    if len(paths) != 1:
        raise OptionError(f"-o {output} is one input file with subjects added, but there are {len(paths)}.")
    if config.filters != FilterOptions() and output.resolve() == paths[0].resolve():
        raise OptionError(f"A filter would delete records from {output}. Write to another file.")
    segmented_input = SegmentedInput(paths[0], config.read, config.output_format)
    return segmented_input, segmented_input.iter_segment_chunks()


def _check_output_is_usable(stats: ReadStats, output: Path | None) -> None:
    stats.require_papers()
    if stats.is_truncated and output and output.is_file():
        raise PaperwireError(
            f"An input is truncated after {format_count(stats.paper_count, 'paper')}, "
            f"so {output} is left as it was. To keep those papers, write to a new file."
        )
