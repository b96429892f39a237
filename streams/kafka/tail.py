"""Reading and decoding the output topic."""

import time
from collections.abc import Callable, Generator, Iterable
from contextlib import suppress
from typing import Any

import msgspec
from kafka.consumer.fetcher import ConsumerRecord

from schemas.codec import CONTENT_TYPES, decode_event
from schemas.errors import InvalidPaperError, OptionError
from schemas.paper import Rejected, Withdrawal
from streams.kafka.cluster import Cluster
from streams.kafka.errors import BrokerUnreachableError
from streams.kafka.headers import CONTENT_TYPE, format_record_id
from streams.kafka.read import Reader, scan_topic
from streams.kafka.schema_registry import RegistryUnavailableError, ValueDecoder, create_value_decoder
from streams.kafka.topics import require_topic

_METADATA_INTERVAL_SECONDS = 5
_RETRY_INTERVAL_SECONDS = 0.5

type RecordBatches = Generator[list[ConsumerRecord]]


def scan_output(cluster: Cluster, since_ms: int = 0) -> RecordBatches:
    """Yield the records from the timestamp `since_ms` to the end of the output topic."""
    topic = cluster.settings.output_topic
    require_topic(cluster, topic)
    start_offsets = _get_start_offsets(cluster, since_ms)
    # Compaction may replace an unread record with one beyond the end offsets. The second scan reads those.
    for _ in range(2):
        end_offsets = cluster.get_end_offsets(topic)
        for records in scan_topic(cluster, topic, dict.fromkeys(end_offsets, 0) | start_offsets, end_offsets):
            yield _drop_earlier_records(records, since_ms)
        start_offsets = end_offsets


def follow_output(cluster: Cluster, since_ms: int | None, notify: Callable[[str], None]) -> RecordBatches:
    """Yield the records from the timestamp `since_ms`, or from the end if it is None, indefinitely.

    An empty batch is yielded whenever no record is available. Outages of the broker or the Schema
    Registry, and a missing or recreated topic, are reported through `notify`, and reading then continues.
    """
    topic = cluster.settings.output_topic
    topic_id, start_offsets = cluster.get_topic_id(topic), _get_start_offsets(cluster, since_ms)
    while True:
        if not start_offsets:
            notify(f"The topic {topic} does not exist. Waiting for a worker to create it.")
        while not start_offsets:
            yield []
            time.sleep(_RETRY_INTERVAL_SECONDS)
            with suppress(BrokerUnreachableError):
                topic_id, start_offsets = cluster.get_topic_id(topic), cluster.get_start_offsets(topic)
        with Reader(cluster, topic, start_offsets) as reader:
            for records in _poll_until_deleted(cluster, reader, topic_id, notify):
                yield from _wait_for_schemas(create_value_decoder(cluster.settings), records, notify)
                yield _drop_earlier_records(records, since_ms or 0)
        notify(f"The topic {topic} was deleted. Its replacement is read from the start.")
        topic_id, start_offsets = cluster.get_topic_id(topic), cluster.get_start_offsets(topic)


def _poll_until_deleted(
    cluster: Cluster, reader: Reader, topic_id: str | None, notify: Callable[[str], None]
) -> RecordBatches:
    is_reachable = True
    while True:
        refresh_time = time.monotonic() + _METADATA_INTERVAL_SECONDS
        while time.monotonic() < refresh_time:
            yield reader.poll()
        try:
            if cluster.get_topic_id(reader.topic) != topic_id:
                return
            reader.add_partitions(dict.fromkeys(cluster.get_partitions(reader.topic), 0))
            is_reachable = True
        except BrokerUnreachableError:
            if is_reachable:
                notify(f"Kafka at {cluster.settings.bootstrap} is not responding. Waiting for it.")
            is_reachable = False


def _wait_for_schemas(
    value_decoder: ValueDecoder, records: list[ConsumerRecord], notify: Callable[[str], None]
) -> RecordBatches:
    """Yield empty batches until the schemas of `records` are cached."""
    is_reported = False
    while schema_ids := value_decoder.find_uncached_schema_ids(record.value for record in records):
        try:
            value_decoder.fetch_schemas(schema_ids)
        except RegistryUnavailableError as error:
            if not is_reported:
                notify(f"{error} Waiting for it.")
            is_reported = True
            yield []
            time.sleep(_RETRY_INTERVAL_SECONDS)


def _get_start_offsets(cluster: Cluster, since_ms: int | None) -> dict[int, int]:
    topic = cluster.settings.output_topic
    if since_ms is None:
        return cluster.get_end_offsets(topic)
    if not since_ms or not cluster.get_topic_id(topic):  # the embedded broker has no ids and no time index
        return cluster.get_start_offsets(topic)
    return cluster.get_end_offsets(topic) | cluster.get_offsets_for_time(topic, since_ms)


def _drop_earlier_records(records: list[ConsumerRecord], since_ms: int) -> list[ConsumerRecord]:
    """Timestamps come from the workers' clocks, so they are not monotonic within a partition."""
    return [record for record in records if record.timestamp >= since_ms] if since_ms else records


def decode_result(
    record: ConsumerRecord, parse: bool = True, value_decoder: ValueDecoder | None = None
) -> Any:
    """Return an `Event`, a `Withdrawal`, or a `Rejected` if the record is neither.

    Unless `parse` is set, a JSON or Avro event is returned as JSON in a `msgspec.Raw`.
    """
    if record.value is None:
        return Withdrawal((record.key or b"").decode(errors="replace"))
    try:
        value = value_decoder.unframe(record.value) if value_decoder else record.value
        if not parse and value.startswith(b'{"schema":') and b"\n" not in value:
            return msgspec.Raw(value)
        return decode_event(value)
    except (InvalidPaperError, ValueError, msgspec.DecodeError, RecursionError) as error:
        is_avro = (CONTENT_TYPE, CONTENT_TYPES["avro"].encode()) in record.headers
        if is_avro and not (value_decoder and value_decoder.has_registry):
            raise OptionError(f"The events of {record.topic} are Avro. Set --schema-registry.") from None
        record_id = format_record_id(record.topic, record.partition, record.offset)
        return Rejected("undecodable", f"the record is not an event: {error}", place=record_id)


def decode_results(
    records: Iterable[ConsumerRecord], on_rejected: Callable[[Rejected], None], parse: bool = True
) -> list[Any]:
    """Apply `decode_result` to each record, and pass the rejected ones to `on_rejected`."""
    results = []
    for record in records:
        if isinstance(result := decode_result(record, parse), Rejected):
            on_rejected(result)
        else:
            results.append(result)
    return results
