"""Reading events back from the output topic."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import msgspec

from schemas.errors import InvalidPaperError
from schemas.event import Event
from streams.kafka.cluster import Cluster
from streams.kafka.headers import SOURCE_TIMESTAMP
from streams.kafka.read import scan_topic
from streams.kafka.schema_registry import ValueDecoder, create_value_decoder

_UNDECODABLE = object()


class OutputRecord[T](NamedTuple):
    """`event` is None for a withdrawal. `source_time` is the input record's timestamp, if known."""

    id: str
    event: T | None
    partition: int
    time: int
    source_time: int | None


def read_output_records[T = Event](
    cluster: Cluster,
    start_offsets: Mapping[int, int],
    end_offsets: Mapping[int, int],
    decode_event: Callable[[ValueDecoder, bytes], T] = ValueDecoder.decode_event,
) -> Iterator[OutputRecord[T]]:
    """Yield the events and withdrawals in the offset ranges. Records of any other kind are skipped.

    Each value is released as soon as `decode_event` has returned.
    """
    decoder = create_value_decoder(cluster.settings)

    def convert_value(value: bytes) -> object:
        try:
            return decode_event(decoder, value)
        except InvalidPaperError, msgspec.DecodeError, UnicodeDecodeError, RecursionError:
            return _UNDECODABLE

    topic = cluster.settings.output_topic
    for records in scan_topic(cluster, topic, start_offsets, end_offsets, convert_value):
        for record in records:
            if record.value is not _UNDECODABLE:
                header = dict(record.headers).get(SOURCE_TIMESTAMP) or b""
                yield OutputRecord(
                    id=(record.key or b"").decode(errors="replace"),
                    event=record.value,
                    partition=record.partition,
                    time=record.timestamp,
                    source_time=int(header) if header.isdigit() else None,
                )
