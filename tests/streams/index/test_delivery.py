"""The delivery promise and the index process, with a worker on Apache Kafka under default settings."""

import json
from dataclasses import replace

import pytest

from streams.index.database import delete_database
from streams.index.location import get_index_path
from streams.index.lock import get_lock_path, read_heartbeat
from streams.kafka.replay import rewind_group
from streams.kafka.topics import TopicSpec, create_topics
from tests.support.deployment import Deployment
from tests.support.kafka import ROOT, wait_until
from tests.support.registries import StubRegistry
from tests.support.topics import (
    add_partitions,
    commit_offsets,
    create_producer,
    delete_records,
    delete_topics,
    drain,
    read,
    set_topic_config,
)

pytestmark = pytest.mark.kafka

PAPER_COUNT = 200


def create_ids(prefix):
    return [f"{prefix}-{number}" for number in range(PAPER_COUNT)]


@pytest.fixture
def deployment(kafka_address, tmp_path):
    with Deployment(kafka_address, tmp_path) as deployment:
        yield deployment


@pytest.fixture(scope="module")
def running(kafka_address, tmp_path_factory):
    """A deployment with one worker. Tests share it, and use their own ids."""
    with Deployment(kafka_address, tmp_path_factory.mktemp("running")) as deployment:
        deployment.start_worker().wait_until_ready()
        yield deployment


def test_ordered_traffic_is_written_once(running):
    ids = create_ids("keyed")
    for title in ("First", "Second"):
        running.publish(ids, title)
    running.wait_for_reconciliation()
    assert sum(record.key.decode() in ids for record in read(running.settings)) == 2 * PAPER_COUNT


@pytest.mark.parametrize("newest_title", ["Newest", None])
def test_an_older_unkeyed_version_that_arrives_last_is_overwritten(running, newest_title):
    ids = create_ids(f"overtaken-{newest_title}")
    running.publish(ids, newest_title, keyed=newest_title is None, partition=0)
    drain(running.settings)
    running.publish(ids, "Older", keyed=False, partition=1, age=5)
    running.wait_for_reconciliation()
    assert running.read_titles(ids) == {newest_title}


def test_an_invalid_newer_version_leaves_the_newest_valid_one(running):
    ids = create_ids("invalid")
    running.publish(ids, "Valid", partition=0)
    running.publish(ids, "", partition=1)
    drain(running.settings)
    running.publish(ids, "Older", partition=2, age=5)
    running.wait_for_reconciliation()
    assert running.read_titles(ids) == {"Valid"}
    assert len(read(running.settings, running.settings.dead_topic)) == PAPER_COUNT


def test_a_second_group_that_stops_midway_leaves_nothing_stale(running):
    ids, settings = create_ids("second-group"), running.settings
    second_settings = replace(settings, group=f"{settings.group}-second")
    offsets = running.cluster.get_end_offsets(settings.input_topic)
    running.publish(ids, "Older", partition=0)
    running.publish(ids, "Newest", partition=1)
    running.wait_for_reconciliation()
    # The second group's offsets make it process the older versions only.
    commit_offsets(second_settings, offsets | {1: offsets[1] + PAPER_COUNT})
    second_worker = running.start_worker(index=False, settings=second_settings)
    drain(second_settings)
    second_worker.stop()
    running.wait_for_reconciliation()
    assert running.read_titles(ids) == {"Newest"}


def test_a_newer_version_that_has_expired_is_reported_and_does_not_block(running):
    ids, settings = create_ids("expired"), running.settings
    running.publish(ids, "Newest", partition=3)
    running.wait_for_reconciliation()
    delete_records(
        settings, settings.input_topic, {3: running.cluster.get_end_offsets(settings.input_topic)[3]}
    )
    running.publish(ids, "Older", partition=0, age=5)
    running.wait_for_reconciliation()
    assert "Publish them again" in running.workers[0].log.read_text()


def test_a_database_deleted_under_the_running_index_is_rebuilt(running):
    running.publish(create_ids("deleted"), "Title")
    running.wait_for_reconciliation()
    paper_count = running.open_index().list_papers().total
    delete_database(get_index_path(running.settings, str(running.directory / "first")))
    running.wait_for_paper_count(paper_count)


def test_the_running_index_writes_heartbeats(running):
    running.wait_for_reconciliation()
    path = get_index_path(running.settings, str(running.directory / "first"))
    pid = int(get_lock_path(path).read_text())
    first_heartbeat = read_heartbeat(path, pid)
    assert wait_until(lambda: read_heartbeat(path, pid) > first_heartbeat)


def test_a_recreated_input_supersedes_the_higher_offsets_of_the_deleted_one(running):
    ids, settings = create_ids("recreated"), running.settings
    for _ in range(2):
        running.publish(ids, "From the deleted topic", partition=0)
    running.wait_for_reconciliation()
    delete_topics(settings, settings.input_topic)
    create_topics(running.cluster)
    running.publish(ids, "From the new topic", partition=0)
    running.wait_for_reconciliation()
    running.publish(ids, "Older", partition=1, age=5)
    running.wait_for_reconciliation()
    assert running.read_titles(ids) == {"From the new topic"}


def test_backlog_and_replay_after_partitions_are_added(deployment):
    unkeyed_ids, withdrawn_ids, keyed_ids = map(create_ids, ("unkeyed", "withdrawn", "keyed"))
    deployment.publish(keyed_ids, "Older")
    deployment.publish(withdrawn_ids, "Older", keyed=False, partition=3)
    add_partitions(deployment.settings, deployment.settings.input_topic, 7)
    deployment.publish(keyed_ids, "Newest")
    deployment.publish(withdrawn_ids, None)
    for partition, title in ((2, "Oldest"), (1, "Older"), (0, "Newest")):
        deployment.publish(unkeyed_ids, title, keyed=False, partition=partition)
    with StubRegistry() as registry:
        for encoding in ("avro", "json"):
            worker = deployment.start_worker("--encoding", encoding, "--schema-registry", registry.url)
            deployment.wait_for_reconciliation()
            titles = [paper.title for paper in deployment.open_index().list_papers(limit=1000).papers]
            assert titles == ["Newest"] * (2 * PAPER_COUNT)
            assert worker.stop() == 0
            rewind_group(deployment.cluster)
    assert deployment.read_titles(unkeyed_ids + keyed_ids) == {"Newest"}
    assert deployment.read_titles(withdrawn_ids) == {None}


def test_a_newer_event_that_compaction_removed_before_the_index_read_it_is_restored(deployment):
    ids, settings = create_ids("compacted"), deployment.settings
    worker = deployment.start_worker(index=False)
    deployment.publish(ids[::2], "Newest", keyed=False, partition=0)
    deployment.publish(ids[1::2], None, partition=0)
    drain(settings)
    deployment.publish(ids, "Older", keyed=False, partition=1, age=5)
    drain(settings)

    def has_compacted():
        deployment.publish(create_ids("filler")[:20], "Filler")  # rolls the active segments
        return sum(record.key.decode() in ids for record in read(settings)) == PAPER_COUNT

    with set_topic_config(settings, settings.output_topic, segment_ms=100, min_cleanable_dirty_ratio=0.0):
        wait_until(has_compacted)
    assert deployment.read_titles(ids) == {"Older"}
    worker.stop()
    deployment.start_worker()
    deployment.wait_for_reconciliation()
    assert deployment.read_titles(ids[::2]) == {"Newest"}
    assert deployment.read_titles(ids[1::2]) == {None}


def test_each_machine_indexes_all_papers_and_follows_a_recreated_output(deployment):
    settings, machines = deployment.settings, ("first", "second")
    for machine in machines:
        deployment.start_worker(machine=machine)
    deployment.publish(create_ids("expired"), "Title", partition=0)
    deployment.publish(create_ids("retained"), "Title", partition=1)
    for machine in machines:
        deployment.wait_for_paper_count(2 * PAPER_COUNT, machine)
    delete_records(settings, settings.input_topic, {0: PAPER_COUNT})
    delete_topics(settings, settings.output_topic)
    for machine in machines:
        deployment.wait_for_paper_count(PAPER_COUNT, machine)
    assert deployment.read_titles(create_ids("retained")) == {"Title"}


def test_topics_written_by_release_0_1_are_indexed_and_repaired(deployment):
    """kafka-records.jsonl holds the input and output of a release 0.1 worker. Two papers ended stale."""
    settings, producer = deployment.settings, create_producer(deployment.cluster)
    changelog_topic = f"{settings.group}-counts-changelog"
    create_topics(deployment.cluster, [TopicSpec(changelog_topic, 1, compacted=True)])
    for line in (ROOT / "tests/golden/release-0.1/kafka-records.jsonl").read_text().splitlines():
        record = json.loads(line)
        topic = getattr(settings, f"{record.pop('topic')}_topic")
        del record[
            "partition" if topic == settings.output_topic else "headers"
        ]  # this output has 4 partitions
        producer.produce(topic, **record)
    assert not producer.flush(60)
    commit_offsets(settings, deployment.cluster.get_end_offsets(settings.input_topic))

    worker = deployment.start_worker()
    deployment.wait_for_reconciliation()
    papers = {paper.id: paper for paper in deployment.open_index().list_papers().papers}
    assert papers.keys() == {"plain", "emerging", "updated", "overtaken"}
    assert papers["overtaken"].title == "Motion planning for mobile robots"
    assert "time series forecasting" in [topic.label for topic in papers["emerging"].topics]
    assert len(read(settings)) == 8 + 2
    assert changelog_topic in worker.log.read_text()
    assert deployment.cluster.get_partitions(changelog_topic) == [0]
