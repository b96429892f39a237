import json

import msgpack
import pytest

from streams.kafka.cluster import Cluster
from streams.kafka.publish import Publisher
from tests.support.commands import parse_json_lines, run_paperwire, to_json_lines
from tests.support.kafka import run_kafka_tool
from tests.support.topics import create_unique_settings, read, set_topic_config


def test_papers_and_withdrawals_are_keyed_by_id_and_keep_their_order(broker):
    versions = [{"id": f"p{n % 7}", "title": "Graphs", "version": n} for n in range(700)]
    process = run_paperwire(
        broker, "publish", "-", stdin=to_json_lines([*versions, {"id": "p0", "withdrawn": True}])
    )
    assert json.loads(process.stdout) == {"published": 701, "refused": 0, "shared_ids": 0}
    values = [record.value for record in read(broker, broker.input_topic) if record.key == b"p0"]
    assert values.pop() is None
    assert [json.loads(value)["extra"]["version"] for value in values] == list(range(0, 700, 7))


def test_papers_can_be_encoded_as_msgpack(embedded):
    run_paperwire(embedded, "publish", "-", "--encoding", "msgpack", stdin='{"id": "a", "title": "Graphs"}')
    [record] = read(embedded, embedded.input_topic)
    assert msgpack.unpackb(record.value) == {"id": "a", "title": "Graphs"}


def test_different_papers_that_share_an_id_are_reported(embedded):
    titles = [("a", "Graphs"), ("b", "Trees"), ("b", "Trees"), ("a", "Robots")]
    process = run_paperwire(
        embedded, "publish", "-", stdin=to_json_lines({"id": id, "title": title} for id, title in titles)
    )
    assert process.stderr.startswith("a: 2 different papers share this id, from 'Graphs' to 'Robots'.")
    assert json.loads(process.stdout) == {"published": 4, "refused": 0, "shared_ids": 1}


def test_a_broken_record_fails_the_command_but_not_its_neighbours(embedded):
    process = run_paperwire(
        embedded, "publish", "-", stdin=to_json_lines([{"title": "A"}, {"id": "x"}, {"title": "B"}]), status=1
    )
    assert "line 2" in process.stderr
    assert len(read(embedded, embedded.input_topic)) == 2


@pytest.mark.kafka
def test_a_paper_that_kafka_refuses_is_named_and_the_rest_arrive(kafka_address):
    settings = create_unique_settings(kafka_address, partitions=1)
    papers = [{"id": str(n), "title": "word " * (300_000 if n == 50 else 100)} for n in range(100)]
    process = run_paperwire(settings, "publish", "-", stdin=to_json_lines(papers), status=1)
    assert process.stderr.startswith("50: its 1,500,0")
    assert "max.message.bytes" in process.stderr
    assert [int(record.key) for record in read(settings, settings.input_topic)] == [
        *range(50),
        *range(51, 100),
    ]


@pytest.mark.kafka
def test_keys_are_partitioned_as_by_the_java_producer(kafka_address):
    settings = create_unique_settings(kafka_address, partitions=7)
    ids = [f"{prefix}{n * 7919}" for n in range(50) for prefix in ("", "10.1145/", "naïve-", "論文")]
    run_paperwire(settings, "publish", "-", stdin=to_json_lines({"id": id, "title": "Graphs"} for id in ids))
    flags = [
        "--bootstrap-server",
        kafka_address,
        "--topic",
        settings.input_topic,
        "--property",
        "parse.key=true",
    ]
    run_kafka_tool("console-producer", *flags, stdin="".join(f"{id}\tjava\n" for id in ids))
    records = read(settings, settings.input_topic)
    java_partitions, paperwire_partitions = (
        {record.key.decode(): record.partition for record in records if (record.value == b"java") == is_java}
        for is_java in (True, False)
    )
    assert len(paperwire_partitions) == len(ids)
    assert paperwire_partitions == java_partitions


def test_streamed_events_equal_those_of_classify(broker, start_worker):
    start_worker(broker)
    samples = "streams/demo/samples.jsonl"
    run_paperwire(broker, "publish", samples)
    streamed = run_paperwire(broker, "tail", "--from-start", "--limit", 40).stdout
    assert sorted(streamed.splitlines()) == sorted(
        run_paperwire(None, "classify", samples).stdout.splitlines()
    )
    assert len({event["id"] for event in parse_json_lines(streamed)}) == 40


@pytest.mark.kafka
@pytest.mark.parametrize("max_message_bytes", [131_072, 4_096])
def test_a_batch_over_the_size_limit_does_not_refuse_its_small_papers(kafka, max_message_bytes):
    records = [(b"%d" % index, b"x" * (140_000 if index % 200 == 50 else 1_000)) for index in range(500)]
    with (
        set_topic_config(kafka, kafka.input_topic, max_message_bytes=max_message_bytes),
        Publisher(Cluster(kafka)) as publisher,
    ):
        for key, value in records:
            publisher.send(key, value, partition=0)
    assert [rejected.id for rejected in publisher.refused] == ["50", "250", "450"]
    expected_keys = [key for key, value in records if len(value) == 1_000]
    assert [record.key for record in read(kafka, kafka.input_topic)] == expected_keys
