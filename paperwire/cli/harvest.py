"""`paperwire harvest`."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from paperwire.output.text import format_count, strip_control_characters
from streams.harvest.options import HarvestOptions
from streams.kafka.settings import Settings

if TYPE_CHECKING:
    from streams.harvest.harvester import HarvestStats


class _SanitizingFormatter(logging.Formatter):
    """Removes terminal control characters, because messages quote text from the repository."""

    def format(self, record: logging.LogRecord) -> str:
        return strip_control_characters(super().format(record))


def harvest_command(
    source: Annotated[str, typer.Argument(help="arxiv, or the base URL of an OAI-PMH endpoint.")],
    options: HarvestOptions,
    settings: Settings,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="Append to a file instead of Kafka.", metavar="OUT.jsonl"),
    ] = None,
) -> None:
    """Fetch papers from an OAI-PMH endpoint. Run it again to fetch the changes."""
    from streams.harvest.run import open_harvester

    handler = logging.StreamHandler()
    handler.setFormatter(_SanitizingFormatter())
    log = logging.getLogger("streams.harvest")
    log.addHandler(handler)
    log.setLevel(logging.INFO)

    def report_stats(stats: HarvestStats) -> None:
        counts = [format_count(stats.paper_count, "paper")]
        counts += [format_count(stats.withdrawal_count, "withdrawal")] if stats.withdrawal_count else []
        skipped = f" Skipped {format_count(stats.skipped_count, 'record')}." if stats.skipped_count else ""
        log.info("Harvested %s into %s.%s", " and ".join(counts), output or settings.input_topic, skipped)

    with open_harvester(source, options, output or settings) as harvester:
        if options.follow:
            harvester.harvest_forever(options.every, report_stats)
        stats = harvester.harvest_changes()
    report_stats(stats)
    if stats.skipped_count:
        raise typer.Exit(1)
