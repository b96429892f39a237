"""Unique topics on a broker, and helpers that write, read and alter them."""

import json
import uuid
from contextlib import contextmanager

from confluent_kafka import Producer
from kafka import OffsetAndMetadata, TopicPartition
from kafka.admin import ConfigResource, ConfigResourceType

from streams.kafka.cluster import Cluster
from streams.kafka.group import get_partition_offsets
from streams.kafka.read import scan_topic
from streams.kafka.settings import Settings
from tests.support.kafka import TIMEOUT_SECONDS, wait_until


def create_unique_settings(address, **overrides):
    """Return settings with topic and group names that no other test uses."""
    name = f"test-{uuid.uuid4().hex[:10]}"
    names = {"input_topic": f"{name}.new", "output_topic": f"{name}.topics", "dead_topic": f"{name}.dead"}
    return Settings(**{"broker": (address,), "group": name, "partitions": 4} | names | overrides)


def create_producer(cluster, **config):
    """Return a librdkafka producer, as an independent client, for a plaintext listener.

    It partitions as Java's does. In the names of `config`, `_` stands for `.`.
    """
    defaults = {
        "bootstrap.servers": cluster.settings.bootstrap,
        "allow.auto.create.topics": False,
        "enable.idempotence": True,
        "log_level": 0,
        "message.max.bytes": 100_000_000,
        "partitioner": "murmur2_random",
    }
    return Producer(defaults | {name.replace("_", "."): value for name, value in config.items()})


def send(settings, records, topic=None, **config):
    """Write papers, keyed by id, or `(key, value[, headers])` tuples to `topic` (default: the input)."""
    producer, errors = create_producer(Cluster(settings), **config), []
    for record in records:
        key, value, *headers = (record.get("id"), json.dumps(record)) if isinstance(record, dict) else record
        producer.produce(
            topic or settings.input_topic,
            value,
            key,
            headers=headers[0] if headers else None,
            on_delivery=lambda error, _: error and errors.append(error),
        )
    assert not producer.flush(60)
    assert not errors, errors[:1]


def read(settings, topic=None):
    """Return every record of `topic` (default: the output)."""
    cluster, topic = Cluster(settings), topic or settings.output_topic
    batches = scan_topic(cluster, topic, cluster.get_start_offsets(topic), cluster.get_end_offsets(topic))
    return [record for batch in batches for record in batch]


def drain(settings, seconds=TIMEOUT_SECONDS):
    """Wait until the workers have committed every input record."""
    cluster = Cluster(settings)
    wait_until(
        lambda: not any(offsets.lag for offsets in get_partition_offsets(cluster)),
        seconds,
        "the lag to reach zero",
    )


def commit_offsets(settings, offsets, metadata="", topic=None, group=None):
    """Commit `{partition: offset}` for a group without members (default: the workers', on the input)."""
    commits = {
        TopicPartition(topic or settings.input_topic, partition): OffsetAndMetadata(offset, metadata)
        for partition, offset in offsets.items()
    }

    def send_commits(admin):
        for error_class in admin.alter_group_offsets(group or settings.group, commits).values():
            if error_class.errno:
                raise error_class

    Cluster(settings).call_admin("commit offsets", send_commits)


def delete_topics(settings, *topics):
    cluster = Cluster(settings)
    topic_ids = {topic: cluster.get_topic_id(topic) for topic in topics}
    cluster.call_admin("delete topics", lambda admin: admin.delete_topics(topics))
    wait_until(lambda: all(cluster.get_topic_id(topic) != topic_ids[topic] for topic in topics))


def add_partitions(settings, topic, partition_count):
    """Grow `topic` to `partition_count` partitions."""
    cluster = Cluster(settings)
    cluster.call_admin("add partitions", lambda admin: admin.create_partitions({topic: partition_count}))
    wait_until(lambda: len(cluster.get_end_offsets(topic)) == partition_count)


def delete_records(settings, topic, offsets):
    """Delete the records before `{partition: offset}`."""
    request = {TopicPartition(topic, partition): offset for partition, offset in offsets.items()}
    Cluster(settings).call_admin("delete records", lambda admin: admin.delete_records(request))


@contextmanager
def set_topic_config(settings, topic, **config):
    """Change a topic's settings for the duration of the block. In their names, `_` stands for `.`."""
    cluster = Cluster(settings)
    new_values = {name.replace("_", "."): str(value) for name, value in config.items()}

    def get_values():
        topic_config = cluster.get_topic_config(topic)
        return {name: topic_config.get(name) for name in new_values}

    def set_values(values):
        resource = ConfigResource(ConfigResourceType.TOPIC, topic, dict(values))
        cluster.call_admin("alter the topic", lambda admin: admin.alter_configs([resource]))
        wait_until(lambda: get_values() == values)

    old_values = get_values()
    set_values(new_values)
    yield
    set_values(old_values)
