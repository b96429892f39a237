"""`paperwire demo`."""

import os
import shlex
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from msgspec.structs import replace

from classifier.options import PipelineOptions
from paperwire.cli.console import InterruptHandler, print_status
from paperwire.cli.inputs import ReadStats, read_inputs
from paperwire.cli.outputs import Long, Output
from paperwire.output.text import format_count
from paperwire.output.writer import EventWriter, get_output_format, open_event_writer
from schemas.errors import PaperwireError
from schemas.event import Event
from schemas.normalisation.options import ReadOptions
from streams.runtime.options import WorkerOptions

if TYPE_CHECKING:
    from streams.demo.environment import DemoEnvironment

_MAX_FILE_ROWS, _MAX_SAMPLE_ROWS = 40, 6  # in the terminal's table
_MAX_TOPICS, _MAX_EMERGING, _MAX_BROADER = 5, 3, 2  # per row


def demo_command(
    options: PipelineOptions,
    worker: WorkerOptions,
    read: ReadOptions,
    files: Annotated[
        list[Path] | None, typer.Argument(help="Export files. Default: 40 sample papers.")
    ] = None,
    output: Output = None,
    long: Long = False,
    stay: Annotated[
        bool | None,
        typer.Option(help="Keep the dashboard up afterwards. Default: at a terminal.", show_default=False),
    ] = None,
) -> None:
    """Stream papers through an embedded broker and a worker. It needs no Kafka."""
    from streams.demo import SAMPLES
    from streams.demo.environment import start_environment

    stay = sys.stdout.isatty() if stay is None else stay
    output_format = get_output_format(output, long)
    inputs = read_inputs(files or [SAMPLES], read, withdrawals=True, bar=bool(files), output=output)
    with ExitStack() as stack, inputs as papers:
        first_paper = list(islice(papers, 1))  # an unreadable file fails before any process starts
        print_status("Starting a broker and a worker. The very first start compiles, and takes longer.")
        environment = stack.enter_context(start_environment(worker, options, run_index=stay))
        print_status(f"The dashboard is at {environment.url}" if stay else "The worker is ready.")
        with open_event_writer(output, long) as writer:
            max_rows = _MAX_FILE_ROWS if files else _MAX_SAMPLE_ROWS
            rejected_count = _stream_papers(
                environment, chain(first_paper, papers), writer, output_format, max_rows
            )
        if not files:
            print_status("The papers are model-written examples, not real ones.")
        _print_next_steps(environment if stay else None)
        if stay:
            is_interrupted = InterruptHandler()
            while not is_interrupted:
                environment.supervisor.raise_if_failed()
                time.sleep(0.1)
    if rejected_count:
        raise PaperwireError(f"{format_count(rejected_count, 'paper')} could not be classified.")


def _stream_papers(
    environment: DemoEnvironment,
    papers: Iterator[Any],
    writer: EventWriter,
    output_format: str,
    max_rows: int,
) -> int:
    """Write the events, or a table of the first `max_rows`. Return the number of rejected papers."""
    from streams.demo.flow_control import FlowController
    from streams.kafka.tail import decode_results

    flow = FlowController(environment.cluster, environment.supervisor.raise_if_failed, environment.index_path)
    start_time, on_rejected = time.monotonic(), ReadStats().reject
    table_rows: list[Any] = []
    for records in flow.stream_papers(papers):
        if output_format == "table":
            table_rows += decode_results(records[: max_rows - len(table_rows)], on_rejected)
        else:
            writer.write(decode_results(records, on_rejected, parse=output_format not in ("jsonl", "json")))
    seconds = time.monotonic() - start_time
    writer.write(list(map(_truncate_topics, table_rows)))  # after the progress bar, which would overwrite it
    for rejected in flow.rejected:
        print_status(f"{rejected.id}: {rejected.detail}.")
    sent = format_count(flow.delivered_count + len(flow.rejected), "paper")
    print_status("")
    print_status(f"{sent} went in and {flow.delivered_count:,} came out, in {seconds:.1f} s.")
    if table_rows:
        shown = f"the first {max_rows}" if flow.delivered_count > max_rows else "each"
        print_status(f"The table shows the best topics of {shown}. Add -o out.csv to keep them all.")
    return len(flow.rejected)


def _truncate_topics(result: Any) -> Any:
    if not isinstance(result, Event):
        return result
    return replace(
        result,
        topics=result.topics[:_MAX_TOPICS],
        broader=result.broader[:_MAX_BROADER],
        emerging=result.emerging and result.emerging[:_MAX_EMERGING],
    )


def _print_next_steps(environment: DemoEnvironment | None) -> None:
    """`environment` is None if the demo exits now."""
    # `make demo` runs .venv/bin/paperwire, which is not on PATH.
    is_off_path = Path(sys.argv[0]).name == "paperwire" and not shutil.which("paperwire")
    program = shlex.quote(os.path.relpath(sys.argv[0])) if is_off_path else "paperwire"
    steps = [
        ("Stream your own papers", f"{program} demo library.bib"),
        ("Add arXiv's categories", f"{program} demo --model categories"),
        ("Classify with no broker", f"{program} classify library.bib -o topics.csv"),
        ("Run on your own Kafka", f"{program} worker --broker HOST:PORT"),
    ]
    if environment:
        steps[:0] = [
            ("Open the dashboard", environment.url),
            (
                "Read the events",
                f"{program} tail --from-start --broker {environment.cluster.settings.bootstrap}",
            ),
        ]
    print_status("")
    for description, command in steps:
        print_status(f"  {description:<25}{command}")
    if environment:
        print_status("")
        print_status("Ctrl-C stops the demo and deletes its data.")
