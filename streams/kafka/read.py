"""Reading a topic without a consumer group: nothing is committed, and no group ACL is required."""

import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Self

from kafka import KafkaConsumer, TopicPartition
from kafka.consumer.fetcher import ConsumerRecord
from kafka.errors import KafkaTimeoutError
from kafka.serializer import Deserializer

from streams.kafka.cluster import Cluster
from streams.kafka.connection import TIMEOUT_SECONDS, create_client
from streams.kafka.errors import create_broker_error, translate_errors
from streams.kafka.record_batch import install_tolerant_parser

_CONSUMER_OPTIONS = {
    "allow_auto_create_topics": False,
    "auto_offset_reset": "earliest",
    "enable_auto_commit": False,
    "fetch_max_bytes": 8_000_000,
    "isolation_level": "read_committed",
    "max_poll_records": 1000,
    "metrics_enabled": False,
}
_SCAN_TIMEOUT_SECONDS = 4 * TIMEOUT_SECONDS

install_tolerant_parser()


class _ValueConverter(Deserializer):
    def __init__(self, convert_value: Callable[[bytes], Any]) -> None:
        self._convert_value = convert_value

    def deserialize(self, topic: str, headers: Any, data: bytes | None) -> Any:
        return None if data is None else self._convert_value(data)


class Reader:
    """Reads the partitions in `start_offsets`, each from its offset. Not thread-safe.

    `convert_value` replaces each non-null value as it is parsed, so that a poll holds no large values.
    """

    def __init__(
        self,
        cluster: Cluster,
        topic: str,
        start_offsets: Mapping[int, int],
        convert_value: Callable[[bytes], Any] | None = None,
    ) -> None:
        self.settings = cluster.settings
        self.topic = topic
        # Kafka responds to a fetch as soon as it has data; the embedded broker waits for the full timeout.
        fetch_wait_ms = 5 if self.settings.embedded else 100
        self._consumer = create_client(
            KafkaConsumer,
            self.settings,
            fetch_max_wait_ms=fetch_wait_ms,
            value_deserializer=convert_value and _ValueConverter(convert_value),
            **_CONSUMER_OPTIONS,
        )
        self.add_partitions(start_offsets)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._consumer.close()

    def add_partitions(self, start_offsets: Mapping[int, int]) -> None:
        """Start reading the partitions in `start_offsets` that are not assigned yet."""
        positions = self.get_positions()
        if start_offsets.keys() - positions.keys():
            self._assign_partitions({**start_offsets, **positions})

    def poll(self, timeout: float = 0.1) -> list[ConsumerRecord]:
        """Return the next records, waiting up to `timeout` seconds if none has been fetched."""
        with translate_errors(self.settings, f"read {self.topic}"):
            batches = self._consumer.poll(timeout * 1000)
        return [record for batch in batches.values() for record in batch]

    def get_positions(self) -> dict[int, int]:
        """Return the next offset of each partition. It also advances past transaction markers and gaps."""
        with translate_errors(self.settings, f"read {self.topic}"):
            positions = {key: self._consumer.position(key, 0) for key in self._consumer.assignment()}
        return {key.partition: offset or 0 for key, offset in positions.items()}

    def scan(
        self, start_offsets: Mapping[int, int], end_offsets: Mapping[int, int]
    ) -> Iterator[list[ConsumerRecord]]:
        """Yield batches of the records from `start_offsets` up to, but excluding, `end_offsets`.

        This replaces the assignment. Repeated scans with one reader reuse its connections.
        """
        positions = _drop_empty_ranges(start_offsets, end_offsets)
        remaining = set(positions)
        self._assign_partitions(positions)
        deadline = time.monotonic() + _SCAN_TIMEOUT_SECONDS
        while remaining:
            if records := self.poll(0.02):
                yield [record for record in records if record.offset < end_offsets[record.partition]]
            previous_positions, positions = positions, self.get_positions()
            if positions != previous_positions:
                deadline = time.monotonic() + _SCAN_TIMEOUT_SECONDS
            elif time.monotonic() > deadline:
                error = KafkaTimeoutError(f"no record for {_SCAN_TIMEOUT_SECONDS:.0f} s")
                raise create_broker_error(self.settings, f"read {self.topic}", error)
            finished = {
                partition for partition in remaining if positions[partition] >= end_offsets[partition]
            }
            self._consumer.pause(*(TopicPartition(self.topic, partition) for partition in finished))
            remaining -= finished

    def _assign_partitions(self, offsets: Mapping[int, int]) -> None:
        if not offsets:
            return
        self._consumer.assign([TopicPartition(self.topic, partition) for partition in offsets])
        self._consumer.resume(*self._consumer.paused())
        for partition, offset in offsets.items():
            self._consumer.seek(TopicPartition(self.topic, partition), offset)


def scan_topic(
    cluster: Cluster,
    topic: str,
    start_offsets: Mapping[int, int],
    end_offsets: Mapping[int, int],
    convert_value: Callable[[bytes], Any] | None = None,
) -> Iterator[list[ConsumerRecord]]:
    """Run `Reader.scan` on a new reader. No connection is made if every range is empty."""
    if _drop_empty_ranges(start_offsets, end_offsets):
        with Reader(cluster, topic, {}, convert_value) as reader:
            yield from reader.scan(start_offsets, end_offsets)


def _drop_empty_ranges(start_offsets: Mapping[int, int], end_offsets: Mapping[int, int]) -> dict[int, int]:
    return {
        partition: start
        for partition, start in start_offsets.items()
        if start < end_offsets.get(partition, 0)
    }
