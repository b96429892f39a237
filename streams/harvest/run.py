"""Constructing a harvester from its options."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from msgspec.structs import replace
from platformdirs import user_state_path

from streams.harvest.endpoint import Endpoint
from streams.harvest.harvester import Harvester
from streams.harvest.options import HarvestError, HarvestOptions
from streams.harvest.sinks import FileSink, HarvestSink, KafkaSink, get_kafka_checkpoint_file
from streams.harvest.throttle import Clock, HostThrottle
from streams.kafka.settings import Settings


@contextmanager
def open_harvester(
    source: str, options: HarvestOptions, target: Settings | Path, clock: Clock = time
) -> Iterator[Harvester]:
    """Yield a harvester at its saved checkpoint, which stays locked until the block ends."""
    query, legacy_query = options.create_query(source), options.create_legacy_query(source)
    state_directory = Path(options.state or user_state_path("paperwire", appauthor=False) / "harvest")
    sink: HarvestSink
    try:
        state_directory.mkdir(parents=True, exist_ok=True)
        if isinstance(target, Path):
            sink = FileSink(target)
            legacy_file = sink.checkpoint_file
        else:
            sink = KafkaSink(target, get_kafka_checkpoint_file(target, query, state_directory))
            legacy_file = get_kafka_checkpoint_file(target, legacy_query, state_directory)
        throttle = HostThrottle(query.url, options.get_request_delay(query.url), state_directory, clock)
        with (
            sink.checkpoint_file.acquire_lock(),
            closing(Endpoint(query.url, throttle, options.contact)) as endpoint,
        ):
            saved = None if options.start_over else sink.checkpoint_file.load() or legacy_file.load()
            # The saved resumption token finishes its pass in the old format. Later passes use the new one.
            if saved and saved.query == legacy_query:
                saved = replace(saved, query=query)
            yield Harvester(endpoint, sink, sink.restore_checkpoint(query, saved))
    except OSError as error:
        raise HarvestError(
            f"Cannot write {error.filename or 'the harvest'}: {error.strerror}. Check -o and --state."
        ) from None
