"""`paperwire worker`."""

import os
import signal
import sys
import time
from typing import Annotated

import typer

from classifier.options import PipelineOptions
from schemas.normalisation.options import ReadOptions
from streams.kafka.settings import Settings
from streams.runtime.options import WorkerOptions

OptionGroups = tuple[Settings, WorkerOptions, PipelineOptions, ReadOptions]


def worker_command(
    settings: Settings,
    options: WorkerOptions,
    pipeline: PipelineOptions,
    read: ReadOptions,
    workers: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Run N workers, one per core, and restart any that fails."),
    ] = None,
    index: Annotated[
        bool,
        typer.Option(
            "--index/--no-index",
            "--counts/--no-counts",
            envvar=["PAPERWIRE_INDEX", "PAPERWIRE_COUNTS"],
            help="Also run the paper index, which serves the dashboard's topics and repairs stale events.",
        ),
    ] = True,
    dry_run: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Print the next N results; write and commit nothing."),
    ] = None,
) -> None:
    """Classify the papers on a Kafka topic, until stopped."""
    option_groups = settings, options, pipeline, read
    if dry_run:
        _print_dry_run(option_groups, dry_run)
    elif workers:
        _supervise_workers(option_groups, workers, index)
    else:
        _run_worker(option_groups, index)


def _print_dry_run(option_groups: OptionGroups, max_records: int) -> None:
    from paperwire.output.writer import open_event_writer
    from streams.kafka.dead_letter import DeadLetter
    from streams.worker.dry_run import run_dry_run

    with open_event_writer() as writer:
        for result in run_dry_run(*option_groups, max_records):
            if isinstance(result, DeadLetter):
                print(
                    f"{result.source} would be a dead letter ({result.reason}): {result.detail}",
                    file=sys.stderr,
                )
            else:
                writer.write([result])


def _run_worker(option_groups: OptionGroups, index: bool) -> None:
    """Run the worker in this process, and the index in a child process."""
    from streams.app import create_app
    from streams.runtime.apps import run_app
    from streams.runtime.shutdown import exit_stack
    from streams.supervisor import Supervisor

    supervisor = Supervisor(*option_groups, workers=0, index=index)
    os.environ.update(supervisor.shared)
    app = create_app(*option_groups)
    exit_stack.enter_context(supervisor)
    run_app(app, option_groups[1])


def _supervise_workers(option_groups: OptionGroups, worker_count: int, index: bool) -> None:
    from streams.runtime.logs import start_logging
    from streams.supervisor import Supervisor, WorkerFailedError

    start_logging(option_groups[1].log_level)
    received_signals: list[int] = []
    for signal_number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(signal_number, lambda number, _: received_signals.append(number))
    try:
        with Supervisor(*option_groups, workers=worker_count, index=index) as supervisor:
            while not received_signals:
                supervisor.raise_if_failed()
                time.sleep(0.2)
    except WorkerFailedError as failure:
        raise typer.Exit(failure.status) from None
