"""A running worker turns invalid and oversized records into dead letters, and processes the others."""

import json
import textwrap
from contextlib import suppress

import msgpack
import pytest
from aiokafka.record.memory_records import MemoryRecords
from kafka import KafkaProducer

from streams.kafka.cluster import Cluster
from streams.kafka.dead_letter import TRUNCATED_VALUE_BYTES
from streams.kafka.dead_letter_store import list_dead_letters
from streams.kafka.topics import create_topics
from tests.support.kafka import KafkaNode, wait_until
from tests.support.topics import create_producer, create_unique_settings, drain, read, send, set_topic_config
from tests.support.workers import Worker

MAX_MESSAGE_BYTES = 1_048_588  # Kafka's default
EVENT_HUBS_REQUEST_BYTES = 1_046_528

INVALID_RECORDS = {
    b"bytes": (b"\x01\x02\x03", "undecodable"),
    b"empty": (b"", "undecodable"),
    b"list": (b"[1, 2]", "wrong_type"),
    b"type": (b'{"title": {"a": [1]}}', "wrong_type"),
    b"text": (b'{"year": 2020}', "no_text"),
    b"utf8": (b'{"title": "caf\xe9"}', "invalid_text"),
    b"surrogate": (b'{"title": "a \\ud800 b"}', "invalid_text"),
    b"deep": (b'{"title": "t", "x": ' + b"[" * 100_000 + b"]" * 100_000 + b"}", "too_deep"),
    b"key": (b'{"id": "other", "title": "t"}', "id_mismatch"),
    b"\xff\xfe": (b'{"title": "t"}', "invalid_key"),
    None: (None, "null_without_key"),
}


def create_paper(paper_id, padding_bytes=0):
    return {"id": paper_id, "title": "Routing in wireless sensor networks", "notes": "x" * padding_bytes}


def get_dead_letters(settings):
    return {dead_letter.key: dead_letter for dead_letter in list_dead_letters(Cluster(settings))}


def read_keys(settings):
    return {record.key for record in read(settings)}


def contains_empty_control_batch(segment_path):
    with suppress(FileNotFoundError):  # the cleaner replaces segments
        batches = MemoryRecords(segment_path.read_bytes())
        while batches.has_next():
            batch = batches.next_batch()
            if batch.is_control_batch and not list(batch):
                return True
    return False


@pytest.fixture(scope="module")
def limited_broker(java, tmp_path_factory):
    """The address of a node with the request limit of Event Hubs and a fast log cleaner."""
    properties = f"socket.request.max.bytes={EVENT_HUBS_REQUEST_BYTES}", "log.cleaner.backoff.ms=100"
    with KafkaNode(tmp_path_factory.mktemp("kafka"), *properties) as node:
        yield node.address


@pytest.fixture(scope="module")
def limited_stream(limited_broker, tmp_path_factory):
    """Settings on `limited_broker`, with a worker that several tests share."""
    settings = create_unique_settings(limited_broker)
    create_topics(Cluster(settings))
    with Worker(settings, tmp_path_factory.mktemp("worker")) as worker:
        worker.wait_until_ready()
        yield settings


def test_a_flood_of_invalid_records_does_not_block_valid_ones(broker, start_worker):
    records = []
    for number, (key, (value, _)) in enumerate(INVALID_RECORDS.items()):
        records += [(key, value), create_paper(f"valid-{number}")]
    records += [
        (f"flood-{number}", b"{") if number % 50 else create_paper(f"flood-{number}")
        for number in range(5000)
    ]
    send(broker, records)
    worker = start_worker(broker).wait_until_ready()
    drain(broker)

    expected_ids = sorted(record["id"] for record in records if isinstance(record, dict))
    assert sorted(record.key.decode() for record in read(broker)) == expected_ids
    dead_letters = get_dead_letters(broker)
    assert len(dead_letters) == len(INVALID_RECORDS) + 4900
    assert {
        key: (dead_letters[key].value, dead_letters[key].reason) for key in INVALID_RECORDS
    } == INVALID_RECORDS
    assert len(worker.log.read_text().splitlines()) < 10


@pytest.mark.kafka
def test_records_over_max_message_bytes_become_truncated_dead_letters(kafka, start_worker):
    near_limit = create_paper("event", MAX_MESSAGE_BYTES - 200)
    invalid = ("invalid", b"?" * (MAX_MESSAGE_BYTES - 100))
    send(kafka, [create_paper("a"), create_paper("fits", 900_000), near_limit, create_paper("b"), invalid])
    send(kafka, [("compressed", b"?" * 3_000_000), create_paper("c")], compression_type="gzip")
    worker = start_worker(kafka).wait_until_ready()
    drain(kafka)

    assert sorted(record.key for record in read(kafka)) == [b"a", b"b", b"c", b"fits"]
    dead_letters = get_dead_letters(kafka)
    assert dead_letters.keys() == {b"event", b"invalid", b"compressed"}
    assert dead_letters[b"event"].reason == "event_too_large"
    assert dead_letters[b"event"].value == json.dumps(near_limit).encode()[:TRUNCATED_VALUE_BYTES]
    assert dead_letters[b"compressed"].original_size == 3_000_010

    # Under a lower limit, batches are split until they fit, and versions stay in order.
    with set_topic_config(kafka, kafka.output_topic, max_message_bytes=5000):
        send(kafka, [create_paper("versions", 20_000 if size == 200 else size) for size in range(1, 400)])
        drain(kafka)
    events = [json.loads(record.value) for record in read(kafka) if record.key == b"versions"]
    assert [len(event["paper"]["extra"]["notes"]) for event in events] == [*range(1, 200), *range(201, 400)]
    assert worker.get_metric("paperwire_send_failures_total") == 0


@pytest.mark.kafka
def test_a_backlog_is_written_in_requests_within_the_brokers_limit(limited_stream):
    papers = [create_paper(f"backlog-{number}", 4000) for number in range(1500)]
    send(limited_stream, papers, compression_type="zstd", linger_ms=500)
    drain(limited_stream, 90)
    assert {paper["id"].encode() for paper in papers} <= read_keys(limited_stream)


@pytest.mark.kafka
def test_records_over_the_request_limit_become_dead_letters(limited_stream):
    records = [
        ("bomb", bytes(105_000_000)),
        ("maps", msgpack.packb({"title": "t", "x": [{}] * 8_000_000})),
        create_paper("large", 2_000_000),
        create_paper("after"),
    ]
    send(limited_stream, records, compression_type="zstd", message_max_bytes=200_000_000)
    drain(limited_stream, 90)
    dead_letters = get_dead_letters(limited_stream)
    reasons = [dead_letters[key].reason for key in (b"bomb", b"maps", b"large")]
    assert reasons == ["too_large", "too_large", "event_too_large"]
    assert dead_letters[b"bomb"].original_size == 105_000_004
    assert b"after" in read_keys(limited_stream)


@pytest.mark.kafka
def test_a_header_name_that_is_not_utf8_is_ignored(limited_stream):
    class Latin1Text(str):
        def encode(self, *arguments, **keywords):
            return str.encode(self, "latin-1")

    producer = KafkaProducer(bootstrap_servers=limited_stream.bootstrap)
    headers = [(Latin1Text("café"), b"x")]
    producer.send(limited_stream.input_topic, b'{"title": "Data mining"}', b"latin1", headers=headers).get(60)
    producer.close()
    drain(limited_stream, 90)
    assert b"latin1" in read_keys(limited_stream)


@pytest.mark.kafka
def test_a_transaction_marker_emptied_by_compaction_is_skipped(
    limited_broker, start_worker, tmp_path_factory
):
    settings = create_unique_settings(limited_broker, partitions=1)
    cluster, topic = Cluster(settings), settings.input_topic
    create_topics(cluster)
    compaction = {"segment_ms": 200, "delete_retention_ms": 100, "min_cleanable_dirty_ratio": 0.0}
    producer = create_producer(cluster)

    def has_empty_marker():
        """Roll the segment so that the cleaner runs, and look for an empty control batch on disk."""
        producer.produce(topic, b'{"title": "Compilers"}', b"a")
        producer.flush(60)
        paths = tmp_path_factory.getbasetemp().glob(f"kafka*/data/{topic}-0/*.log")
        return any(map(contains_empty_control_batch, paths))

    with set_topic_config(settings, topic, cleanup_policy="compact", **compaction):
        transactional = create_producer(cluster, transactional_id=topic)
        transactional.init_transactions(60)
        transactional.begin_transaction()
        transactional.produce(topic, b'{"title": "Neural networks"}', b"a")
        transactional.flush(60)
        # This writes a marker with a higher epoch, as every commit of a Java 4 producer does.
        create_producer(cluster, transactional_id=topic).init_transactions(60)
        wait_until(has_empty_marker)
    start_worker(settings).wait_until_ready()
    drain(settings, 60)
    assert json.loads(read(settings)[-1].value)["paper"]["title"] == "Compilers"


def test_a_worker_whose_pipeline_always_fails_exits_without_committing(embedded, start_worker):
    fail_after_warm_up = textwrap.dedent("""
        from classifier.pipeline import Pipeline
        from paperwire.cli.main import main

        encode_events = Pipeline.encode_events

        def encode_once(self, papers):
            Pipeline.encode_events = lambda *_: 1 / 0
            return encode_events(self, papers)

        Pipeline.encode_events = encode_once
        main()
    """)
    send(embedded, [create_paper("a"), create_paper("b")])
    worker = start_worker(embedded, program=["-c", fail_after_warm_up, "worker", "--no-index"])
    assert worker.process.wait(120) == 70
    assert "ZeroDivisionError" in json.loads(worker.log.read_text().splitlines()[-1])["traceback"]
    assert read(embedded) == read(embedded, embedded.dead_topic) == []
    assert not any(Cluster(embedded).get_committed_offsets(range(embedded.partitions)).values())
