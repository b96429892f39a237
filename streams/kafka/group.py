"""The members and offsets of the workers' consumer group."""

import re
from dataclasses import dataclass
from typing import Any

from kafka import KafkaAdminClient
from kafka import errors as kafka_errors

from streams.kafka.cluster import Cluster
from streams.kafka.commit_metadata import CommitMetadata, is_recreated
from streams.kafka.errors import BrokerUnreachableError

_STATE_NAMES = {
    "PreparingRebalance": "preparing_rebalancing",
    "CompletingRebalance": "completing_rebalancing",
}


@dataclass(frozen=True)
class PartitionOffsets:
    """The offsets of one input partition. `output_topic_id` is from the metadata of the last commit."""

    partition: int
    start: int
    end: int
    committed: int | None
    output_topic_id: str = ""

    @property
    def lag(self) -> int:
        return max(0, self.end - max(self.start, self.committed or 0))

    @property
    def expired(self) -> int:
        """The number of offsets after the commit that Kafka has already deleted."""
        return 0 if self.committed is None else max(0, self.start - self.committed)


@dataclass(frozen=True)
class Member:
    id: str
    client: str
    host: str
    partitions: tuple[int, ...]


@dataclass(frozen=True)
class Group:
    state: str
    """One of stable, empty, dead, preparing_rebalancing and completing_rebalancing."""
    members: tuple[Member, ...]

    @property
    def is_rebalancing(self) -> bool:
        return self.state in _STATE_NAMES.values()


def get_partition_offsets(cluster: Cluster) -> list[PartitionOffsets]:
    """Return the offsets of each input partition. Commits made before the topic was recreated are ignored."""
    topic = cluster.settings.input_topic
    topic_id, start_offsets = cluster.get_topic_id(topic), cluster.get_start_offsets(topic)
    commits = cluster.get_commits(start_offsets)
    end_offsets = cluster.get_end_offsets(topic)  # read last, so that no commit exceeds them
    partition_offsets = []
    for partition, start in start_offsets.items():
        end, commit = end_offsets.get(partition, start), commits.get(partition)
        metadata = CommitMetadata.decode(commit.metadata if commit else None)
        if commit is None or is_recreated(metadata.input_topic_id, topic_id):
            partition_offsets.append(PartitionOffsets(partition, start, end, None))
        else:
            partition_offsets.append(
                PartitionOffsets(partition, start, end, commit.offset, metadata.output_topic_id)
            )
    return partition_offsets


def get_index_lag(cluster: Cluster) -> int:
    """Return the number of output records that the paper index has yet to process, or 0 if it never ran."""
    topic = cluster.settings.output_topic
    committed = cluster.get_committed_offsets(
        cluster.get_partitions(topic), topic, cluster.settings.index_group
    )
    end_offsets = cluster.get_end_offsets(topic) if committed else {}
    return sum(max(0, end - committed.get(partition, 0)) for partition, end in end_offsets.items())


def describe_group(cluster: Cluster, group_id: str = "") -> Group | None:
    """Describe `group_id` (default: the workers'). Return None on the embedded broker, which cannot."""
    settings = cluster.settings
    group_id = group_id or settings.group
    if settings.embedded:
        return None

    def fetch_group(admin: KafkaAdminClient) -> Group:
        description = admin.describe_groups([group_id])[group_id]
        # kafka-python returns the error as text that starts with "[Error CODE]".
        if match := re.match(r"\[Error (-?\d+)]", description["error"] or ""):
            if (error_class := kafka_errors.for_code(int(match[1]))) is kafka_errors.GroupIdNotFoundError:
                return Group("dead", ())
            raise error_class
        state = description["group_state"]
        members = tuple(_create_member(member, settings.input_topic) for member in description["members"])
        return Group(_STATE_NAMES.get(state, state.lower()), members)

    try:
        return cluster.call_admin(f"describe the group {group_id}", fetch_group)
    except BrokerUnreachableError as error:  # the embedded broker closes the connection on this request
        message = f"{error} If this is the broker of `paperwire demo`, add --embedded."
        raise BrokerUnreachableError(message, error.code) from None


def _create_member(description: dict[str, Any], topic: str) -> Member:
    assignment = description["member_assignment"]
    rows = assignment["assigned_partitions"] if isinstance(assignment, dict) else []
    partitions = sorted(partition for row in rows if row["topic"] == topic for partition in row["partitions"])
    host = description["client_host"].lstrip("/")
    return Member(description["member_id"], description["client_id"], host, tuple(partitions))
