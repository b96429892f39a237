"""Creating missing topics with safe settings, and auditing the settings of existing topics."""

import logging
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from kafka import KafkaAdminClient
from kafka import errors as kafka_errors

from streams.kafka.cluster import Cluster
from streams.kafka.connection import TIMEOUT_SECONDS
from streams.kafka.errors import BrokerAccessError, BrokerError, BrokerUnreachableError, MissingTopicError
from streams.kafka.settings import Settings

log = logging.getLogger(__name__)

REPLICATION_FACTOR = 3
DAY_MS = 86_400_000
TOMBSTONE_RETENTION_MS = 30 * DAY_MS
_CREATE_TIMEOUT_SECONDS = 3 * TIMEOUT_SECONDS
_CONFIG_ERROR_CODES = {
    kafka_errors.PolicyViolationError.message,
    kafka_errors.InvalidConfigurationError.message,
    kafka_errors.InvalidRequestError.message,
}


@dataclass(frozen=True)
class TopicSpec:
    name: str
    partitions: int
    compacted: bool
    config: Mapping[str, str] = field(default_factory=dict)
    """Topic settings that override or extend the safe defaults."""


def get_topic_specs(settings: Settings) -> list[TopicSpec]:
    """Return the specs of the input, output and dead-letter topics.

    The input is not compacted: compaction rejects records without a key, and could replace the last valid
    version of a paper with an invalid one.
    """
    return [
        TopicSpec(settings.input_topic, settings.partitions, compacted=False),
        TopicSpec(settings.output_topic, settings.partitions, compacted=True),
        TopicSpec(settings.dead_topic, 1, compacted=True),
    ]


def require_topic(cluster: Cluster, topic: str) -> None:
    if not cluster.get_partitions(topic):
        raise MissingTopicError(cluster.settings, topic)


def create_topics(cluster: Cluster, specs: Sequence[TopicSpec] = ()) -> list[str]:
    """Create the missing topics of `specs` (default: `get_topic_specs`), and return their names.

    Existing topics are never altered. The embedded broker's topics are created when it starts.
    """
    settings = cluster.settings
    if settings.embedded:
        return []
    missing = [spec for spec in specs or get_topic_specs(settings) if not cluster.get_partitions(spec.name)]
    return [spec.name for spec in missing if _create_topic(cluster, spec)]


def create_topic_for_writer(cluster: Cluster, topic: str) -> None:
    """Create `topic` if it is one of the three and is missing.

    A missing input means a new installation, so the other two are then created too, if the ACLs allow it.
    """
    specs = {spec.name: spec for spec in get_topic_specs(cluster.settings)}
    if topic not in specs:
        return
    if create_topics(cluster, [specs[topic]]) and topic == cluster.settings.input_topic:
        with suppress(BrokerAccessError):
            create_topics(cluster)


def _create_topic(cluster: Cluster, spec: TopicSpec) -> bool:
    """Return False if another process created the topic first.

    The replication factor starts at 3 and is lowered only if the controller rejects it, because a KRaft
    controller also assigns replicas to registered brokers that are down.
    """
    is_created = True
    for replication_factor in range(REPLICATION_FACTOR, 0, -1):
        try:
            _create_with_accepted_config(cluster, spec, replication_factor)
            break
        except BrokerError as error:
            if error.code == kafka_errors.TopicAlreadyExistsError.message:
                is_created = False
                break
            if error.code != kafka_errors.InvalidReplicationFactorError.message or replication_factor == 1:
                raise
            if _count_known_brokers(cluster) >= replication_factor:
                raise BrokerUnreachableError(f"{error} Retry when all brokers are up.", error.code) from None
    _wait_for_leaders(cluster, spec.name)
    return is_created


def _create_with_accepted_config(cluster: Cluster, spec: TopicSpec, replication_factor: int) -> None:
    """Create the topic without the settings that the cluster's policy rejects, and log each of those."""

    def send_request(config: Mapping[str, str], validate_only: bool = False) -> None:
        topic = {
            "num_partitions": spec.partitions,
            "replication_factor": replication_factor,
            "configs": config,
        }

        def create_topic(admin: KafkaAdminClient) -> None:
            response = admin.create_topics(
                {spec.name: topic}, validate_only=validate_only, raise_errors=False
            )
            [result] = response["topics"]
            if result["error_code"]:
                raise kafka_errors.for_code(result["error_code"])(result.get("error_message"))

        cluster.call_admin(f"create the missing topic {spec.name}", create_topic, _CREATE_TIMEOUT_SECONDS)

    requested_config = {
        "cleanup.policy": "compact" if spec.compacted else "delete",
        "retention.ms": "-1",
        "retention.bytes": "-1",
        "delete.retention.ms": str(TOMBSTONE_RETENTION_MS),
        "min.insync.replicas": str(max(1, replication_factor - 1)),
        "unclean.leader.election.enable": "false",
        **spec.config,
    }
    try:
        send_request(requested_config)
        return
    except BrokerError as error:
        if error.code not in _CONFIG_ERROR_CODES:
            raise
    accepted_config: dict[str, str] = {}
    rejected_settings = []
    for name, value in requested_config.items():
        try:
            send_request(accepted_config | {name: value}, validate_only=True)
            accepted_config[name] = value
        except BrokerError as error:
            if error.code not in _CONFIG_ERROR_CODES:
                raise
            rejected_settings.append(f"{name}={value} ({error.code})")
    send_request(accepted_config)
    if rejected_settings:
        log.warning(
            "Created the topic %s without %s, which the cluster rejects. The cluster's defaults apply.",
            spec.name,
            ", ".join(rejected_settings),
        )


def _count_known_brokers(cluster: Cluster) -> int:
    """Count the brokers that the cluster lists, and any others that hold a replica of a visible topic."""
    broker_ids = cluster.get_broker_ids()
    for topic in (*cluster.settings.topics, "__consumer_offsets"):
        with suppress(BrokerAccessError):
            broker_ids.update(*cluster.get_replicas(topic).values())
    return len(broker_ids)


def _wait_for_leaders(cluster: Cluster, topic: str) -> None:
    """Block until the metadata of a new topic has propagated and every partition has a leader."""
    deadline = time.monotonic() + _CREATE_TIMEOUT_SECONDS
    while time.monotonic() < deadline:
        with suppress(BrokerUnreachableError):
            if cluster.get_end_offsets(topic):
                return
        time.sleep(0.05)
    raise BrokerUnreachableError(
        f"The topic {topic} was created, but has no leaders after {_CREATE_TIMEOUT_SECONDS} s."
    )


def find_unsafe_settings(cluster: Cluster) -> list[str]:
    """Return a message for each setting of the three topics under which papers could be lost."""
    if cluster.settings.embedded:
        return []
    broker_count = _count_known_brokers(cluster)
    return [
        f"{spec.name}: {message}"
        for spec in get_topic_specs(cluster.settings)
        for message in _audit_topic(cluster, spec, broker_count)
    ]


def _audit_topic(cluster: Cluster, spec: TopicSpec, broker_count: int) -> list[str]:
    if not (replicas := cluster.get_replicas(spec.name)):
        return []
    if not (config := cluster.get_topic_config(spec.name)):
        return ["its settings cannot be checked. Grant DescribeConfigs on the topic."]
    policy = config.get("cleanup.policy", "")
    replication_factor = min(map(len, replicas.values()))
    tombstone_retention_ms = int(config.get("delete.retention.ms", TOMBSTONE_RETENTION_MS))
    messages = [
        f"{name}={config[name]} deletes the oldest records, read or not. Set it to -1."
        for name in ("retention.ms", "retention.bytes")
        if "delete" in policy and int(config.get(name, -1)) >= 0
    ]
    if spec.compacted and "compact" not in policy:
        messages.append(f"cleanup.policy={policy} keeps replaced and withdrawn records. Set it to compact.")
    if "compact" in policy and tombstone_retention_ms < TOMBSTONE_RETENTION_MS:
        messages.append(
            f"delete.retention.ms={tombstone_retention_ms} lets a lagging consumer miss withdrawals. "
            f"Set it to {TOMBSTONE_RETENTION_MS} (30 days)."
        )
    if replication_factor < min(REPLICATION_FACTOR, broker_count):
        messages.append(
            f"the replication factor is {replication_factor}, and the cluster has {broker_count} brokers. "
            f"Raise it to {min(REPLICATION_FACTOR, broker_count)}."
        )
    if replication_factor >= REPLICATION_FACTOR and config.get("min.insync.replicas") == "1":
        messages.append("min.insync.replicas=1 acknowledges records that only one broker holds. Set it to 2.")
    if config.get("unclean.leader.election.enable") == "true":
        messages.append("unclean.leader.election.enable=true can drop acknowledged records. Set it to false.")
    return messages
