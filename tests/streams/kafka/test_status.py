"""`paperwire status` and `paperwire replay`."""

import json
import subprocess
import sys
from contextlib import closing, contextmanager

import pytest
from confluent_kafka import Consumer

from streams.kafka.cluster import Cluster
from streams.kafka.commit_metadata import CommitMetadata
from streams.kafka.dead_letter import TRUNCATED_KEY_BYTES, DeadLetter, create_expiry_letter
from streams.kafka.dead_letter_store import DeadLetterCounter, discard_dead_letters, list_dead_letters
from streams.kafka.group import get_partition_offsets
from streams.kafka.status import StatusMonitor, get_status
from streams.kafka.topics import create_topics
from tests.support.commands import build_environment, run_paperwire
from tests.support.kafka import wait_until
from tests.support.topics import (
    commit_offsets,
    create_producer,
    create_unique_settings,
    delete_records,
    delete_topics,
    drain,
    read,
    send,
)

pytestmark = pytest.mark.kafka

PAPERS = [{"id": str(index), "title": "Neural networks"} for index in range(20)]


def run_status(settings):
    return json.loads(run_paperwire(settings, "status").stdout)


def commit_input(cluster):
    """Commit the end of the input with the current topic ids, as a worker does."""
    settings = cluster.settings
    metadata = CommitMetadata(*map(cluster.get_topic_id, (settings.input_topic, settings.output_topic)))
    commit_offsets(settings, cluster.get_end_offsets(settings.input_topic), metadata.encode())


@contextmanager
def join_group(settings, group, topic):
    """Be a member of `group` that commits nothing."""
    config = {"bootstrap.servers": settings.bootstrap, "group.id": group, "enable.auto.commit": False}
    with closing(Consumer(config)) as consumer:
        consumer.subscribe([topic])
        wait_until(lambda: consumer.poll(0.1) or consumer.assignment())
        yield


def test_a_backlog_is_classified_and_then_replayed(kafka, start_worker):
    send(kafka, [*PAPERS, (b"bad", b"{")])
    status = run_status(kafka)
    assert (status["state"], status["lag"]) == ("no_workers", 21)

    worker = start_worker(kafka).wait_until_ready()
    drain(kafka)
    status = run_status(kafka)
    assert (status["state"], status["dead_letters"], status["warnings"]) == (
        "caught_up",
        {"undecodable": 1},
        [],
    )
    assert status["group"]["members"][0]["partitions"] == [0, 1, 2, 3]
    assert "Stop them all" in run_paperwire(kafka, "replay", status=1).stderr

    worker.stop()
    assert json.loads(run_paperwire(kafka, "replay").stdout)["records"] == 21
    start_worker(kafka, "--top", 1)
    drain(kafka)
    assert len(read(kafka)) == 40
    assert len(read(kafka, kafka.input_topic)) == 21


def test_status_imports_neither_faust_nor_librdkafka(kafka):
    command = [sys.executable, "-X", "importtime", "-m", "paperwire", "status"]
    process = subprocess.run(
        command, env=build_environment(kafka), capture_output=True, text=True, check=True
    )
    modules = {line.rpartition("|")[2].strip() for line in process.stderr.splitlines()}
    assert modules & {"kafka", "faust", "aiokafka", "confluent_kafka"} == {"kafka"}


def test_a_member_that_commits_nothing_is_a_stall(kafka):
    send(kafka, PAPERS)
    with join_group(kafka, kafka.group, kafka.input_topic):
        diagnosis = get_status(Cluster(kafka), timeout=0.5).diagnosis
    assert diagnosis.state == "stalled"
    assert "partitions 0, 1, 2, 3" in diagnosis.cause


def test_an_open_transaction_is_reported(kafka):
    cluster = Cluster(kafka)
    producer = create_producer(cluster, transactional_id=kafka.group)
    producer.init_transactions(60)
    producer.begin_transaction()
    producer.produce(kafka.input_topic, b"{}", partition=2)
    producer.flush(30)
    [warning] = get_status(cluster).warnings
    producer.abort_transaction(30)
    assert "open transaction blocks later records in partition 2" in warning.cause


def test_commands_that_only_read_create_no_topic(kafka_address):
    settings = create_unique_settings(kafka_address)
    assert f"The topic {settings.input_topic} does not exist" in run_status(settings)["warnings"][0]
    for command in ("tail --no-follow", "dead list"):
        assert "does not exist" in run_paperwire(settings, *command.split(), status=1).stderr
    assert not any(map(Cluster(settings).get_partitions, settings.topics))


def test_a_deleted_output_is_reported_until_the_input_is_processed_again(kafka):
    cluster = Cluster(kafka)
    send(kafka, PAPERS)
    commit_input(cluster)
    delete_topics(kafka, kafka.output_topic)
    status = run_status(kafka)
    assert status["state"] == "output_lost"
    assert "does not exist, so the events of 20 processed records are missing" in status["cause"]

    assert create_topics(cluster) == [kafka.output_topic]
    assert "was deleted and created again" in get_status(cluster).diagnosis.cause
    commit_input(cluster)
    assert get_status(cluster).warnings == []


def test_commits_on_a_recreated_input_do_not_count(kafka):
    cluster = Cluster(kafka)
    send(kafka, PAPERS)
    old_metadata = CommitMetadata(input_topic_id="the id of a deleted topic").encode()
    commit_offsets(kafka, cluster.get_end_offsets(kafka.input_topic), old_metadata)
    assert get_status(cluster).lag == 20


def test_a_flood_of_dead_letters_is_reported_until_they_are_resolved(kafka):
    cluster, monitor = Cluster(kafka), StatusMonitor(stall_timeout=20)
    send(kafka, PAPERS)
    commit_input(cluster)
    origins = [f"{kafka.input_topic}:0:{offset}" for offset in range(20)]
    records = [
        DeadLetter(origin, origin, "no_text", "no title", None, b"{}").to_record() for origin in origins
    ]
    send(kafka, records[:2], kafka.dead_topic)
    assert monitor.poll(cluster).warnings == []

    send(kafka, records[2:], kafka.dead_topic)
    [warning] = monitor.poll(cluster).warnings
    assert "20 have the reason no_text (no title)" in warning.cause
    assert "paperwire dead redrive" in warning.remedy
    discard_dead_letters(cluster, list_dead_letters(cluster))
    assert monitor.poll(cluster).warnings == []


def test_the_monitor_keeps_one_truncated_example_for_each_reason(kafka):
    origins = [f"{kafka.input_topic}:0:{offset}" for offset in range(3)]
    dead_letters = [
        DeadLetter(origin, origin, "too_large", "", bytes(100_000), bytes(100_000)) for origin in origins
    ]
    send(kafka, map(DeadLetter.to_record, dead_letters), kafka.dead_topic)
    (counter := DeadLetterCounter()).refresh(Cluster(kafka))
    examples = [
        (example.origin, len(example.key), example.value) for example in counter.dead_letters.values()
    ]
    assert examples == [(origins[0], TRUNCATED_KEY_BYTES, b"")] * 3


def test_expired_input_is_reported_until_it_is_discarded(kafka_address):
    settings = create_unique_settings(kafka_address, partitions=1)
    run_paperwire(settings, "replay")  # creates the topics, and commits offset 0
    send(settings, PAPERS)
    cluster = Cluster(settings)
    delete_records(settings, settings.input_topic, {0: 5})
    assert "deleted 5 records" in get_status(cluster).warnings[0].cause
    assert "--accept-expired" in run_paperwire(settings, "replay", status=1).stderr
    assert get_partition_offsets(cluster)[0].committed == 0

    send(settings, [create_expiry_letter(settings.input_topic, 0, 0, 5).to_record()], settings.dead_topic)
    assert json.loads(run_paperwire(settings, "replay", "--accept-expired").stdout)["records"] == 15
    assert "deleted 5 records" in get_status(cluster).warnings[0].cause
    run_paperwire(settings, "dead", "discard", "--reason", "expired")
    assert get_status(cluster).warnings == []


def test_the_lag_of_the_paper_index_is_reported(kafka):
    cluster = Cluster(kafka)
    send(kafka, PAPERS, kafka.output_topic)
    commit_offsets(kafka, {0: 0}, topic=kafka.output_topic, group=kafka.index_group)
    with join_group(kafka, kafka.group, kafka.input_topic):
        assert [warning.kind for warning in get_status(cluster).warnings] == ["index_stopped"]
        with join_group(kafka, kafka.index_group, kafka.output_topic):
            status = StatusMonitor(stall_timeout=20).poll(cluster)
    assert (status.diagnosis.state, status.warnings) == ("keeping_up", [])
