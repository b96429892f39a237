"""Rewinding the workers' group, so that they classify the whole input again."""

from kafka import KafkaAdminClient, OffsetAndMetadata, TopicPartition
from kafka.errors import NoError, UnknownMemberIdError

from schemas.errors import PaperwireError
from streams.kafka.cluster import Cluster
from streams.kafka.group import describe_group, get_partition_offsets


def rewind_group(cluster: Cluster, accept_expired: bool = False) -> int:
    """Commit the start offset of every input partition, and return the resulting lag."""
    settings = cluster.settings
    workers_running_error = PaperwireError(
        f"Workers of the group {settings.group} are running, so it cannot be rewound. Stop them all, run "
        "replay again, and start them with the new model. To replay without downtime, start other workers "
        "with a new --group and --output-topic instead."
    )
    if (group := describe_group(cluster)) and group.members:
        raise workers_running_error
    partition_offsets = get_partition_offsets(cluster)
    if (expired_count := sum(offsets.start for offsets in partition_offsets)) and not accept_expired:
        raise PaperwireError(
            f"The first {expired_count:,} records of {settings.input_topic} have expired, so their papers "
            "would keep the old model's events. Publish those papers again from their source, and run replay "
            "with --accept-expired to rewind to the oldest retained record."
        )
    commits = {
        TopicPartition(settings.input_topic, offsets.partition): OffsetAndMetadata(offsets.start)
        for offsets in partition_offsets
    }

    def commit_offsets(admin: KafkaAdminClient) -> None:
        for error_class in admin.alter_group_offsets(settings.group, commits).values():
            if error_class is not NoError:
                raise workers_running_error if error_class is UnknownMemberIdError else error_class()

    cluster.call_admin(f"rewind the group {settings.group}", commit_offsets)
    return sum(offsets.end - offsets.start for offsets in partition_offsets)
