"""Faults. Each takes a `FaultHarness` with running workers, and publishes about `record_count` records."""

import os
import signal
import time
import uuid

from kafka import TopicPartition

from streams.index.database import delete_database
from streams.index.lock import get_lock_path
from streams.kafka.replay import rewind_group
from tests.support.kafka import wait_until
from tests.support.topics import add_partitions, set_topic_config

CODECS = ("gzip", "snappy", "lz4", "zstd")
_SEND_FAILURES = "paperwire_send_failures_total"


def kill_worker(harness, record_count):
    harness.start_load(record_count // 2)
    harness.choose_worker().kill()
    harness.traffic.publish(record_count // 2)


def freeze_worker(harness, record_count):
    """The worker resumes after others have written newer versions of the papers in its batch."""
    worker = harness.choose_worker()
    harness.start_load(record_count // 2)
    worker.process.send_signal(signal.SIGSTOP)
    harness.traffic.publish(record_count // 2)
    harness.traffic.flush()
    time.sleep(harness.session_timeout)
    harness.wait_for_workers()
    worker.process.send_signal(signal.SIGCONT)
    harness.wait_for_balance()


def replace_worker(harness, record_count):
    """A worker joins under traffic, and then one gets SIGTERM during a batch."""
    new_worker, remaining_count = harness.start_worker(), record_count // 2
    while new_worker.get("/readyz")[0] != 200:
        assert new_worker in harness.get_running_workers()
        harness.traffic.publish(count := min(remaining_count, max(10, remaining_count // 30)))
        remaining_count -= count
        time.sleep(0.05)
    harness.start_load(remaining_count + record_count // 2)
    assert harness.choose_worker().stop() == 0


def kill_all_brokers(harness, record_count):
    """The workers lose the cluster during a batch, and another worker starts during the outage."""
    harness.start_load(record_count // 2)
    harness.kafka.kill()
    harness.traffic.publish(record_count // 2)
    new_worker = harness.start_worker()
    wait_until(lambda: "Cannot reach Kafka" in new_worker.log.read_text())
    for worker in harness.get_running_workers():
        wait_until(lambda worker=worker: worker.get("/readyz")[0] == 503)
        assert worker.get("/healthz")[0] == 200
    harness.kafka.start()
    harness.wait_for_full_replication()
    harness.wait_for_balance()


def restart_brokers(harness, record_count):
    """A rolling restart under load: two brokers shut down in a controlled way, and one is killed."""
    for node in harness.kafka.nodes:
        harness.start_load(record_count // 6)
        if node is harness.kafka.nodes[1]:
            node.kill()
        else:
            node.stop()
        harness.traffic.publish(record_count // 6)
        node.start()
        harness.wait_for_full_replication()


def change_leaders(harness, record_count):
    """Every input and output partition gets another leader, under load."""
    harness.wait_for_full_replication()
    assignments = {}
    for topic, partition in harness.describe_partitions():
        followers = [node_id for node_id in partition["replica_nodes"] if node_id != partition["leader_id"]]
        assignments[TopicPartition(topic, partition["partition_index"])] = [
            *followers,
            partition["leader_id"],
        ]
    harness.cluster.call_admin(
        "reorder replicas", lambda admin: admin.alter_partition_reassignments(assignments)
    )
    harness.start_load(record_count // 2)

    def elect_preferred_leaders():
        harness.cluster.call_admin("elect leaders", lambda admin: admin.elect_leaders(0, raise_errors=False))
        return all(
            partition["leader_id"] == assignments[topic, partition["partition_index"]][0]
            for topic, partition in harness.describe_partitions()
        )

    harness.wait_for_cluster(elect_preferred_leaders)
    harness.traffic.publish(record_count // 2)


def lose_in_sync_replica(harness, record_count):
    """The output needs three in-sync replicas while a broker is down, so sends get NOT_ENOUGH_REPLICAS."""
    node = harness.rng.choice(harness.kafka.nodes)
    with set_topic_config(harness.settings, harness.settings.output_topic, min_insync_replicas=3):
        harness.start_load(record_count // 2)
        node.stop()
        _publish_until_sends_fail(harness, record_count // 2)
        node.start()
        harness.wait_for_full_replication()


def reject_output(harness, record_count):
    """One worker is killed while it holds rejected events, and the other outlasts the fault."""
    with reject_sends(harness.settings):
        _publish_until_sends_fail(harness, record_count)
        time.sleep(1)  # two commit intervals, in which a faulty worker would commit
        harness.choose_worker().kill()


def reject_sends(settings):
    """Make the output topic reject any record that is a millisecond old, with INVALID_TIMESTAMP."""
    return set_topic_config(settings, settings.output_topic, message_timestamp_before_max_ms=0)


def kill_index(harness, record_count):
    harness.start_load(record_count // 2)
    os.kill(_get_index_pid(harness), signal.SIGKILL)
    harness.traffic.publish(record_count // 2)


def delete_index(harness, record_count):
    """The database is deleted under load, with whatever repairs were pending, and its process is killed."""
    harness.start_load(record_count // 2)
    pid = _get_index_pid(harness)
    os.kill(pid, signal.SIGSTOP)
    delete_database(harness.index_path)
    os.kill(pid, signal.SIGKILL)
    harness.traffic.publish(record_count // 2)


def compact_input(harness, record_count):
    """Kafka removes superseded versions before the workers read them, which leaves gaps in the offsets.

    Compaction also removes the earlier unkeyed records, so no replay may follow this fault.
    """
    harness.stop_workers()
    harness.traffic.keys_required = True
    compaction = {"cleanup_policy": "compact", "segment_ms": 200, "min_cleanable_dirty_ratio": 0.0}
    with set_topic_config(harness.settings, harness.settings.input_topic, **compaction):
        harness.traffic.publish(record_count)

        def count_compacted_records():
            harness.traffic.publish(50)  # rolls the active segments, which are never compacted
            harness.traffic.flush()
            return harness.traffic.discard_compacted()

        wait_until(count_compacted_records)
        harness.start_worker()
        harness.wait_for_workers()
        harness.traffic.discard_compacted()


def abort_transactions(harness, record_count):
    """Committed and aborted transactions alternate. The lag reaches zero only by skipping the last one."""
    producer = harness.traffic.create_producer(transactional_id=uuid.uuid4().hex)
    producer.init_transactions(60)
    for _ in range(3):
        producer.begin_transaction()
        harness.traffic.publish(record_count // 3, producer)
        producer.commit_transaction(60)
        producer.begin_transaction()
        harness.traffic.publish_aborted(record_count // 10, producer)
        harness.traffic.flush(producer)
        producer.abort_transaction(60)
    cluster, topic = harness.cluster, harness.settings.input_topic
    harness.wait_for_cluster(lambda: cluster.get_end_offsets(topic) == cluster.get_high_watermarks(topic))


def compress_input(harness, record_count):
    for codec in CODECS:
        producer = harness.traffic.create_producer(compression_type=codec)
        harness.traffic.publish(record_count // len(CODECS), producer)
        harness.traffic.flush(producer)


def add_input_partitions(harness, record_count):
    """Most keys hash to another partition afterwards, where new versions can overtake old ones."""
    traffic = harness.traffic
    harness.start_load(record_count // 2)
    add_partitions(harness.settings, harness.settings.input_topic, traffic.partition_count + 2)
    traffic.flush()
    traffic.partition_count += 2

    def connect_producer():
        traffic.producer = traffic.create_producer()
        [topic] = traffic.producer.list_topics(harness.settings.input_topic, 30).topics.values()
        return len(topic.partitions) == traffic.partition_count

    wait_until(connect_producer)
    traffic.publish(record_count // 2)


def replay_input(harness, record_count):
    harness.stop_workers()
    harness.traffic.publish(record_count)
    harness.traffic.flush()
    assert rewind_group(harness.cluster) > 0
    for _ in range(2):
        harness.start_worker()


def _publish_until_sends_fail(harness, record_count):
    failure_counts = {worker: worker.get_metric(_SEND_FAILURES) for worker in harness.get_running_workers()}
    harness.traffic.publish(record_count)
    wait_until(
        lambda: all(worker.get_metric(_SEND_FAILURES) > count for worker, count in failure_counts.items())
    )


def _get_index_pid(harness):
    """Return the id of the index process, which must belong to a running worker's process group."""

    def read_pid():
        try:
            pid = int(get_lock_path(harness.index_path).read_text())
            return os.getpgid(pid) in {worker.process.pid for worker in harness.get_running_workers()} and pid
        except OSError, ValueError:
            return False

    return wait_until(read_pid)


FAULTS = (
    compress_input,
    abort_transactions,
    add_input_partitions,
    change_leaders,
    replace_worker,
    kill_index,
    delete_index,
    freeze_worker,
    restart_brokers,
    lose_in_sync_replica,
    reject_output,
    kill_all_brokers,
    kill_worker,
)
"""The faults that may run in any order, and before `replay_input`."""
