"""`paperwire tail`."""

import re
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any

import typer

from paperwire.cli.console import InterruptHandler, print_status
from paperwire.cli.inputs import ReadStats
from paperwire.cli.outputs import Long, Output
from paperwire.output.filters import EventFilter, FilterOptions
from paperwire.output.text import format_count
from paperwire.output.writer import get_output_format, open_event_writer
from schemas.errors import OptionError, PaperwireError
from schemas.options import option
from streams.kafka.settings import Settings

if TYPE_CHECKING:
    from kafka.consumer.fetcher import ConsumerRecord

    from streams.kafka.reading_list import Selection

_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_DURATION_PART = r"(\d{1,9}(?:\.\d+)?) ?([smhdw]) ?"


@dataclass(frozen=True)
class TailTopicOptions:
    HEADING = FilterOptions.HEADING

    min_score: float | None = option(
        None, "Remove topics with a lower score, before --about and --about-all are applied.", metavar="SCORE"
    )
    exclude: tuple[str, ...] = option(
        (), "Remove a topic, or those in a file with one per line. Can be repeated.", metavar="TOPIC|FILE"
    )
    model: tuple[str, ...] = option(
        (), "The workers' own topics model, for --about and --exclude.", metavar="DIR"
    )


def tail_command(
    settings: Settings,
    filters: FilterOptions,
    topic_options: TailTopicOptions,
    from_start: Annotated[bool, typer.Option("--from-start", help="Begin with the oldest event.")] = False,
    since: Annotated[
        str | None,
        typer.Option(
            metavar="DATE|DURATION",
            help="Begin with the events written since then: 2026-03-01, 2026-03-01T09:00Z, 90m, 12h or 7d.",
        ),
    ] = None,
    follow: Annotated[
        bool, typer.Option(help="Wait for new events, or export the latest event of each paper and exit.")
    ] = True,
    limit: Annotated[int | None, typer.Option(min=1, metavar="N", help="Stop after this many.")] = None,
    output: Output = None,
    long: Long = False,
) -> None:
    """Print events and withdrawals as they arrive. It joins no group and commits nothing."""
    from streams.kafka.cluster import Cluster
    from streams.kafka.reading_list import select_changes, select_latest_events
    from streams.kafka.tail import follow_output, scan_output

    since_ms = parse_since(since, time.time()) if since else 0 if from_start or not follow else None
    output_format = get_output_format(output, long)
    needs_events = output_format not in ("jsonl", "json")
    selector = _EventSelector(settings, filters, topic_options)
    cluster = Cluster(settings)
    if follow:
        if output_format == "table" and since_ms is None:
            print_status(
                f"Waiting for new events on {settings.output_topic}; --from-start shows earlier ones."
            )
        record_batches = follow_output(cluster, since_ms, print_status)
        batches = select_changes(selector.select_events(record_batches, needs_events), selector.is_filtered)
    else:
        record_batches = scan_output(cluster, since_ms or 0)
        batches = select_latest_events(selector.select_events(record_batches, parse=False), needs_events)
    # An interrupt is the normal end of following. An interrupted export must fail, since it is incomplete.
    is_interrupted = InterruptHandler() if follow else False
    written_count = 0
    with closing(record_batches), open_event_writer(output, long) as writer:
        for batch in batches:
            results = batch[: limit and limit - written_count]
            writer.write(results)
            written_count += len(results)
            if written_count == limit or is_interrupted:
                break
    if rejected_count := selector.stats.rejected_count:
        raise PaperwireError(
            f"{format_count(rejected_count, 'record')} of {settings.output_topic} could not be read."
        )


def parse_since(text: str, now: float) -> int:
    """Return the Unix time in milliseconds of an ISO 8601 date or time, or of a duration before `now`.

    A date or time without a UTC offset is local.
    """
    text = text.strip()
    if re.fullmatch(f"(?:{_DURATION_PART})+", text):
        seconds = sum(
            float(number) * _UNIT_SECONDS[unit] for number, unit in re.findall(_DURATION_PART, text)
        )
        return max(0, int((now - seconds) * 1000))
    with suppress(ValueError, OverflowError, OSError):
        return max(0, int(datetime.fromisoformat(text).timestamp() * 1000))
    raise OptionError(
        f"--since takes a date (2026-03-01), a time (2026-03-01T09:00Z) or a duration in s, m, h, d or w "
        f"(90m, 7d), not {text!r}."
    )


class _EventSelector:
    """Decodes records, and applies `--exclude` and the filters."""

    def __init__(self, settings: Settings, filters: FilterOptions, topic_options: TailTopicOptions) -> None:
        from streams.kafka.schema_registry import create_value_decoder

        self._value_decoder = create_value_decoder(settings)
        self.stats = ReadStats()
        self.is_filtered = filters != FilterOptions()
        """Whether a paper can fail to match."""
        self._options = topic_options
        self._filter = EventFilter(filters, lambda: self._pipeline.vocabulary, topic_options.min_score)
        self._exclude_topics = self._create_excluder() if topic_options.exclude else None

    def select_events(self, batches: Iterable[list[ConsumerRecord]], parse: bool) -> Iterator[Selection]:
        """Unless `parse` is set or an option needs them decoded, JSON events stay `msgspec.Raw`."""
        from schemas.paper import Rejected
        from streams.kafka.tail import decode_result

        parse = parse or self._filter.is_active or bool(self._exclude_topics)
        has_warned = False
        for records in batches:
            selection: Selection = []
            for record in records:
                if record.value is None:
                    selection.append((record, None))
                elif isinstance(event := decode_result(record, parse, self._value_decoder), Rejected):
                    self.stats.reject(event)
                else:
                    matches = self._filter([self._exclude_topics(event) if self._exclude_topics else event])
                    selection.append((record, matches[0] if matches else None))
            if self._filter.unscored_count and not has_warned:
                has_warned = True
                print_status(
                    "--min-impact skips events without an impact. Start the workers with --model impact."
                )
            yield selection

    @cached_property
    def _pipeline(self) -> Any:
        from classifier.pipeline import Pipeline

        return Pipeline(model=self._options.model, exclude=self._options.exclude)

    def _create_excluder(self) -> Callable[[Any], Any]:
        from classifier.topics.filters import TopicExcluder

        return TopicExcluder(self._pipeline.vocabulary, self._pipeline.topics.is_excluded)
