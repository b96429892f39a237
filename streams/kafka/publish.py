"""Writing records to Kafka in order, and waiting for their acknowledgement."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import Self

from kafka import KafkaProducer
from kafka.errors import KafkaError, KafkaTimeoutError, MessageSizeTooLargeError, RecordListTooLargeError
from kafka.producer.future import FutureRecordMetadata

from schemas.codec import ENCODERS, Encoding
from schemas.errors import OptionError
from schemas.paper import Paper, Rejected, Withdrawal
from streams.kafka.cluster import Cluster
from streams.kafka.connection import create_client
from streams.kafka.errors import create_broker_error, translate_errors
from streams.kafka.headers import Header
from streams.kafka.schema_registry import create_value_decoder
from streams.kafka.settings import Settings
from streams.kafka.topics import create_topic_for_writer

DELIVERY_TIMEOUT_SECONDS = 120  # longer than a broker restart
# Bounds memory use, and keeps each request below the 1,046,528 bytes that Azure Event Hubs accepts.
_MAX_PENDING_BYTES = 900_000
_RECORD_OVERHEAD_BYTES = 24
# The default partitioner hashes keys with murmur2, as Kafka's Java client does.
_PRODUCER_OPTIONS = {
    "allow_auto_create_topics": False,
    "batch_size": 64_000,
    "delivery_timeout_ms": DELIVERY_TIMEOUT_SECONDS * 1000,
    "enable_idempotence": True,
    "linger_ms": 5,
    "max_in_flight_requests_per_connection": 1,  # keeps the order when the producer splits a rejected batch
    "max_request_size": 64_000_000,  # the topic's max.message.bytes is the effective limit
    "metrics_enabled": False,
}
_SIZE_ERRORS = (MessageSizeTooLargeError, RecordListTooLargeError)


class Publisher:
    """Writes to `topic` (default: the input). `flush`, or the end of a `with` block, waits for Kafka.

    A record that exceeds the topic's size limit is appended to `refused`. Any other failure raises
    `BrokerError`. A batch that exceeds the limit is split by the producer. A single oversized record is
    fatal to an idempotent producer, so a record larger than all acknowledged ones is sent on its own.
    """

    def __init__(self, cluster: Cluster, topic: str = "", encoding: Encoding = "json") -> None:
        self.settings = cluster.settings
        self.topic = topic or self.settings.input_topic
        self.sent_count = 0
        """The number of calls to `send`, including refused records."""
        self.refused: list[Rejected] = []
        self._cluster = cluster
        self._action = f"write to {self.topic}"
        self._encode = ENCODERS.get(encoding) or _create_avro_encoder(self.settings, self.topic)
        self._producer: KafkaProducer | None = None
        self._pending: deque[tuple[FutureRecordMetadata, int]] = deque()
        self._pending_bytes = 0
        self._max_accepted_size = 0
        self._min_refused_size = math.inf
        create_topic_for_writer(cluster, self.topic)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, exception_type: type[BaseException] | None, *exception: object) -> None:
        try:
            if exception_type is None:
                self.flush()
        finally:
            self.close()

    def publish(self, papers: Iterable[Paper | Withdrawal]) -> None:
        """Queue papers and withdrawals, keyed by id."""
        for paper in papers:
            self.send(paper.id.encode(), self._encode(paper) if isinstance(paper, Paper) else None)

    def withdraw(self, ids: Iterable[str]) -> None:
        for paper_id in ids:
            self.send(paper_id.encode(), None)

    def send(
        self,
        key: bytes | None,
        value: bytes | None,
        headers: Sequence[Header] | None = None,
        partition: int | None = None,
        timestamp: int | None = None,
    ) -> None:
        """Queue one record, blocking while the queue is full. `timestamp` is in milliseconds."""
        self.sent_count += 1
        size = _RECORD_OVERHEAD_BYTES + len(key or b"") + len(value or b"")
        if headers:
            headers = [(name, header_value or b"") for name, header_value in headers]  # null is unsupported
            size += sum(len(name) + len(header_value or b"") + 4 for name, header_value in headers)
        if size >= self._min_refused_size or (size > _MAX_PENDING_BYTES and size > self._max_message_bytes):
            self._refuse_record(key, value)
            return
        is_largest = size > self._max_accepted_size
        if is_largest:
            self.flush()
        self._wait_for_pending(_MAX_PENDING_BYTES - size)
        self._producer = self._producer or create_client(KafkaProducer, self.settings, **_PRODUCER_OPTIONS)
        try:
            future = self._producer.send(self.topic, value, key, headers or None, partition, timestamp)
            if is_largest:
                future.get(2 * DELIVERY_TIMEOUT_SECONDS)
                self._max_accepted_size = size
            else:
                self._pending.append((future, size))
                self._pending_bytes += size
        except _SIZE_ERRORS:
            self.close()
            self._min_refused_size = size
            self._refuse_record(key, value)
        except KafkaError as error:
            raise create_broker_error(self.settings, self._action, error) from None

    def flush(self) -> None:
        """Block until Kafka has acknowledged every record that was sent and is not in `refused`."""
        self._wait_for_pending(0)

    def close(self) -> None:
        """Disconnect, and drop the unacknowledged records. A later `send` connects again."""
        producer, self._producer = self._producer, None
        self._pending.clear()
        self._pending_bytes = 0
        if producer:
            with suppress(KafkaTimeoutError):  # raised if records are still queued
                producer.close(timeout=0)

    @cached_property
    def _max_message_bytes(self) -> float:
        """A broker closes the connection on an oversized request, so very large records are checked here."""
        config = {} if self.settings.embedded else self._cluster.get_topic_config(self.topic)
        return float(config.get("max.message.bytes", math.inf))

    def _wait_for_pending(self, max_pending_bytes: int) -> None:
        while self._pending and self._pending_bytes > max_pending_bytes:
            future, size = self._pending.popleft()
            self._pending_bytes -= size
            if not future.succeeded():
                with translate_errors(self.settings, self._action):
                    future.get(2 * DELIVERY_TIMEOUT_SECONDS)

    def _refuse_record(self, key: bytes | None, value: bytes | None) -> None:
        detail = (
            f"its {len(value or b''):,} bytes exceed max.message.bytes of {self.topic} (MESSAGE_TOO_LARGE)"
        )
        self.refused.append(Rejected("too_large", detail, (key or b"").decode(errors="replace")))


def _create_avro_encoder(settings: Settings, topic: str) -> Callable[[Paper], bytes]:
    from schemas.avro.paper_writer import PAPER_SCHEMA, encode_paper  # imports fastavro

    if not settings.schema_registry:
        raise OptionError("--encoding avro requires --schema-registry URL.")
    return partial(encode_paper, create_value_decoder(settings).register_schema(topic, PAPER_SCHEMA))
