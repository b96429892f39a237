"""Metadata, offsets and administration of a Kafka cluster."""

import threading
import time
import weakref
from collections.abc import Callable, Iterable
from typing import Any

from kafka import IsolationLevel, KafkaAdminClient, OffsetAndMetadata, OffsetSpec, TopicPartition
from kafka import errors as kafka_errors
from kafka.admin import ConfigResource, ConfigResourceType

from streams.kafka.connection import TIMEOUT_SECONDS, create_client
from streams.kafka.errors import create_broker_error, is_retriable
from streams.kafka.settings import Settings

_RETRY_INTERVAL_SECONDS = 0.2
_WATCHDOG_SECONDS = 3 * TIMEOUT_SECONDS


class _AdminConnection:
    """An admin client that is closed when the last thread that uses it drops its reference."""

    def __init__(self, settings: Settings) -> None:
        self.client = create_client(KafkaAdminClient, settings, request_timeout_ms=TIMEOUT_SECONDS * 1000)
        # `close` joins the client's I/O thread, in which the garbage collector may run this finalizer.
        weakref.finalize(self, threading.Thread(target=self.client.close, daemon=True).start).atexit = False


class Cluster:
    """The constructor connects, or raises `BrokerError`. All methods block and are thread-safe."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._connection: _AdminConnection | None = _AdminConnection(settings)

    def call_admin[Result](
        self, action: str, request: Callable[[KafkaAdminClient], Result], timeout: float = TIMEOUT_SECONDS
    ) -> Result:
        """Return `request(admin_client)`, retrying retriable errors for up to `timeout` seconds.

        `action` completes the error message "Cannot ...".
        """
        deadline = time.monotonic() + timeout
        while True:
            connection = self._connection = self._connection or _AdminConnection(self.settings)
            # The client has no timeout for a TLS handshake, which never ends if the broker is frozen.
            watchdog = threading.Timer(_WATCHDOG_SECONDS, self._abort_connection, [connection])
            watchdog.daemon = True
            watchdog.start()
            try:
                return request(connection.client)
            except kafka_errors.KafkaError as error:
                # The client caches the group coordinators and the controller, and never invalidates them.
                if is_retriable(error):
                    self._connection = None
                if not is_retriable(error) or time.monotonic() > deadline:
                    raise create_broker_error(self.settings, action, error) from None
            finally:
                watchdog.cancel()
            time.sleep(_RETRY_INTERVAL_SECONDS)

    def get_broker_ids(self) -> set[int]:
        """Return the live brokers and, from Kafka 4.0 on, the registered brokers that are down."""
        description = self.call_admin("describe the cluster", lambda admin: admin.describe_cluster())
        return {broker["broker_id"] for broker in description["brokers"]}

    def get_topic_id(self, topic: str) -> str | None:
        """Return None if `topic` does not exist, and "" if the broker predates topic ids (Kafka 2.8)."""
        metadata = self._describe_topic(topic)
        return None if metadata is None else str(metadata.get("topic_id") or "")

    def get_replicas(self, topic: str) -> dict[int, list[int]]:
        """Return the broker ids of each partition's replicas, or {} if `topic` does not exist."""
        metadata = self._describe_topic(topic) or {"partitions": []}
        return {row["partition_index"]: row["replica_nodes"] for row in metadata["partitions"]}

    def get_partitions(self, topic: str) -> list[int]:
        """Return [] if `topic` does not exist."""
        return sorted(self.get_replicas(topic))

    def get_topic_config(self, topic: str) -> dict[str, str]:
        """Return the effective configuration of `topic`, or {} if the broker refuses to describe it."""
        resource = ConfigResource(ConfigResourceType.TOPIC, topic)
        response = self.call_admin(
            f"describe the configuration of {topic}",
            lambda admin: admin.describe_configs([resource], config_filter="all"),
        )
        return {name: entry["value"] for name, entry in response["topic"][topic].items() if entry["value"]}

    def get_start_offsets(self, topic: str) -> dict[int, int]:
        """Return the first retained offset of each partition."""
        return self._list_offsets(topic, OffsetSpec.EARLIEST)

    def get_end_offsets(self, topic: str) -> dict[int, int]:
        """Return the last stable offset of each partition: its end, or its first open transaction."""
        return self._list_offsets(topic, OffsetSpec.LATEST)

    def get_high_watermarks(self, topic: str) -> dict[int, int]:
        """Return the end of each partition, including open transactions."""
        return self._list_offsets(topic, OffsetSpec.LATEST, IsolationLevel.READ_UNCOMMITTED)

    def get_offsets_for_time(self, topic: str, timestamp_ms: int) -> dict[int, int]:
        """Return the first offset at or after `timestamp_ms`, for the partitions that have one."""
        return self._list_offsets(topic, timestamp_ms)

    def get_commits(
        self, partitions: Iterable[int], topic: str = "", group: str = ""
    ) -> dict[int, OffsetAndMetadata]:
        """Return the commits that `group` (default: the workers') made on `topic` (default: the input)."""
        topic, group = topic or self.settings.input_topic, group or self.settings.group
        if not (topic_partitions := [TopicPartition(topic, partition) for partition in partitions]):
            return {}
        commits = self.call_admin(
            f"read the offsets of the group {group}",
            lambda admin: admin.list_group_offsets({group: topic_partitions})[group],
        )
        return {key.partition: commit for key, commit in commits.items() if commit.offset >= 0}

    def get_committed_offsets(
        self, partitions: Iterable[int], topic: str = "", group: str = ""
    ) -> dict[int, int]:
        """Return the offsets of `get_commits`."""
        commits = self.get_commits(partitions, topic, group)
        return {partition: commit.offset for partition, commit in commits.items()}

    def _abort_connection(self, connection: _AdminConnection) -> None:
        """Make the requests in flight on `connection` fail with a retriable error."""
        self._connection = None
        connection.client.close()

    def _describe_topic(self, topic: str) -> dict[str, Any] | None:
        return self.call_admin(f"describe the topic {topic}", lambda admin: _fetch_metadata(admin, topic))

    def _list_offsets(
        self, topic: str, offset_spec: int, isolation_level: IsolationLevel = IsolationLevel.READ_COMMITTED
    ) -> dict[int, int]:
        def list_offsets(admin: KafkaAdminClient) -> dict[int, int]:
            metadata = _fetch_metadata(admin, topic) or {"partitions": []}
            if any(row["leader_id"] < 0 for row in metadata["partitions"]):
                raise kafka_errors.LeaderNotAvailableError
            specs = {
                TopicPartition(topic, row["partition_index"]): offset_spec for row in metadata["partitions"]
            }
            offsets = admin.list_partition_offsets(specs, isolation_level)
            return {key.partition: row.offset for key, row in sorted(offsets.items()) if row.offset >= 0}

        return self.call_admin(f"read the offsets of {topic}", list_offsets)


def _fetch_metadata(admin: KafkaAdminClient, topic: str) -> dict[str, Any] | None:
    """Return None if `topic` does not exist. The request never triggers automatic topic creation."""
    [metadata] = admin.describe_topics([topic])
    if metadata["error_code"] == kafka_errors.UnknownTopicOrPartitionError.errno:
        return None
    if metadata["error_code"]:
        raise kafka_errors.for_code(metadata["error_code"])
    return metadata
