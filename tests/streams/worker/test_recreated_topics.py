"""A worker reads its input from the start when the input or the output has been deleted and recreated."""

import signal

import pytest

from streams.kafka.cluster import Cluster
from streams.kafka.topics import create_topics
from tests.support.kafka import wait_until
from tests.support.topics import commit_offsets, delete_topics, drain, read, send

pytestmark = pytest.mark.kafka


def send_papers(settings, prefix, count):
    """Publish `count` papers, and return their keys."""
    send(settings, [{"id": f"{prefix}{number}", "title": "Query optimisation"} for number in range(count)])
    return {f"{prefix}{number}".encode() for number in range(count)}


def wait_for_keys(settings, expected_keys):
    wait_until(lambda: expected_keys <= {record.key for record in read(settings)}, 90, "every event")


def test_an_input_recreated_and_refilled_during_a_pause_is_read_from_its_start(kafka, start_worker):
    worker = start_worker(kafka, "--session-timeout", 30).wait_until_ready()
    send_papers(kafka, "old", 200)
    drain(kafka)
    worker.process.send_signal(signal.SIGSTOP)
    delete_topics(kafka, kafka.input_topic)
    create_topics(Cluster(kafka))
    new_keys = send_papers(kafka, "new", 600)
    worker.process.send_signal(signal.SIGCONT)
    wait_for_keys(kafka, new_keys)


def test_a_deleted_output_is_created_again_and_refilled(kafka, start_worker):
    cluster = Cluster(kafka)
    worker = start_worker(kafka, "--stall-timeout", 4).wait_until_ready()
    keys = send_papers(kafka, "before", 100)
    drain(kafka)
    delete_topics(kafka, kafka.output_topic)
    keys |= send_papers(kafka, "after", 20)
    wait_until(lambda: cluster.get_partitions(kafka.output_topic), 90)
    wait_for_keys(kafka, keys)
    assert cluster.get_topic_config(kafka.output_topic)["cleanup.policy"] == "compact"
    assert any(
        f"{kafka.output_topic} was deleted and recreated" in text
        for text in worker.read_log_messages("error")
    )
    assert worker.get_metric("paperwire_last_rewind_timestamp_seconds") > 0


def test_committed_offsets_are_resumed_unless_the_output_was_recreated(kafka, start_worker):
    """Release 0.1 and Kafka's own tools commit offsets without topic ids."""
    cluster = Cluster(kafka)
    skipped_keys = send_papers(kafka, "skipped", 50)
    commit_offsets(kafka, cluster.get_end_offsets(kafka.input_topic))
    keys = send_papers(kafka, "new", 50)
    worker = start_worker(kafka).wait_until_ready()
    drain(kafka)
    assert worker.stop() == 0
    assert {record.key for record in read(kafka)} == keys

    delete_topics(kafka, kafka.output_topic)
    start_worker(kafka).wait_until_ready()
    wait_for_keys(kafka, skipped_keys | keys)
