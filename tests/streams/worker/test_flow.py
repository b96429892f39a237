"""End-to-end tests of a worker, on the embedded broker and on Apache Kafka."""

import json

import msgpack
import pytest

from classifier.pipeline import Pipeline
from schemas.codec import ENCODERS
from streams.kafka.cluster import Cluster
from streams.kafka.dead_letter_store import list_dead_letters
from streams.kafka.topics import create_topics
from tests.support.commands import run_paperwire
from tests.support.kafka import run_kafka_tool
from tests.support.topics import add_partitions, create_producer, create_unique_settings, drain, read, send

PAPER = {"id": "a", "title": "De-anonymizing social networks", "abstract": "Data privacy in online graphs."}
TRACE_HEADER = ("traceparent", b"00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01")


def test_each_record_becomes_an_event_a_withdrawal_or_a_dead_letter(broker, start_worker):
    msgpack_paper = PAPER | {"id": "b"}
    records = [
        ("a", json.dumps(PAPER), [TRACE_HEADER, ("other", b"dropped")]),
        (None, msgpack.packb(msgpack_paper)),
        ("bad", b"{not json", [TRACE_HEADER]),
        ("withdrawn", None),
    ]
    send(broker, records)
    worker = start_worker(broker).wait_until_ready()
    drain(broker)

    output = {record.key: record for record in read(broker)}
    expected = [ENCODERS["json"](event) for event in Pipeline().enrich([PAPER, msgpack_paper])]
    values = {key: record.value for key, record in output.items()}
    assert values == {b"a": expected[0], b"b": expected[1], b"withdrawn": None}
    source = next(record for record in read(broker, broker.input_topic) if record.key == b"a")
    assert output[b"a"].headers == [
        ("content-type", b"application/json"),
        ("source-partition", b"%d" % source.partition),
        ("source-offset", b"%d" % source.offset),
        ("source-timestamp", b"%d" % source.timestamp),
        TRACE_HEADER,
    ]
    cluster = Cluster(broker)
    [dead_letter] = list_dead_letters(cluster)
    assert (dead_letter.reason, dead_letter.key, dead_letter.value) == ("undecodable", b"bad", b"{not json")
    assert dead_letter.trace == (TRACE_HEADER,)
    counts = [
        worker.get_metric(f"paperwire_{name}_total") for name in ("events", "withdrawals", "dead_letters")
    ]
    assert counts == [2, 1, 1]

    # A redriven record that fails again overwrites its dead letter, and one that succeeds deletes it.
    send(broker, [(dead_letter.key, b"{still not json", dead_letter.get_redrive_headers())])
    drain(broker)
    [overwritten] = list_dead_letters(cluster)
    assert (overwritten.origin, overwritten.value) == (dead_letter.origin, b"{still not json")
    assert overwritten.source != dead_letter.source
    send(broker, [(dead_letter.key, b'{"title": "corrected"}', dead_letter.get_redrive_headers())])
    drain(broker)
    assert list_dead_letters(cluster) == []

    assert worker.get("/healthz")[0] == 200
    assert {worker.get(path)[0] for path in ("/table/", "/router/", "/graph/")} == {404}
    assert worker.stop() == 0
    assert {json.loads(line)["level"] for line in worker.log.read_text().splitlines()} == {"info", "warning"}


def test_the_faust_command_runs_the_app_from_environment_variables(embedded, start_worker):
    send(embedded, [("a", json.dumps({"meta": {"name": PAPER["title"]}}))])
    variables = {
        "PAPERWIRE_ENCODING": "msgpack",
        "PAPERWIRE_FIELD": "title=meta.name",
        "PAPERWIRE_COMPRESSION": "gzip",
    }
    worker = start_worker(
        embedded, program=["-m", "faust", "-A", "streams.app", "worker"], environment=variables
    )
    worker.wait_until_ready()
    drain(embedded)
    [record] = read(embedded)
    assert msgpack.unpackb(record.value)["paper"]["title"] == PAPER["title"]
    assert dict(record.headers)["content-type"] == b"application/msgpack"
    assert worker.stop() == 0


@pytest.mark.kafka
def test_java_clients_interoperate_and_choose_the_same_partitions(kafka_address, start_worker):
    """The worker creates the topics, so the input and the output have the same partition count."""
    settings = create_unique_settings(kafka_address, partitions=23)
    start_worker(settings, "--compression", "zstd").wait_until_ready()
    prefixes = ("", "10.1145/", "arXiv:2101.0", "é", "论文")
    keys = [f"{prefix}{number}" for prefix in prefixes for number in range(1, 999, 17)]
    lines = "".join(f'{key}|{{"title": "Réseaux: social networks"}}\n' for key in keys)
    server = "--bootstrap-server", kafka_address
    key_options = "--property", "parse.key=true", "--property", "key.separator=|"
    run_kafka_tool("console-producer", *server, "--topic", settings.input_topic, *key_options, stdin=lines)
    drain(settings)

    input_partitions = {record.key: record.partition for record in read(settings, settings.input_topic)}
    assert len(input_partitions) == len(keys)
    assert len(set(input_partitions.values())) == 23
    assert {record.key: record.partition for record in read(settings)} == input_partitions
    range_options = "--from-beginning", "--max-messages", len(keys)
    output = run_kafka_tool("console-consumer", *server, "--topic", settings.output_topic, *range_options)
    events = [json.loads(line) for line in output.splitlines()]
    assert sorted(event["id"] for event in events) == sorted(keys)
    assert events[0]["paper"] == {"title": "Réseaux: social networks"}


@pytest.mark.kafka
def test_a_dry_run_prints_results_without_writing_or_committing(kafka, start_worker):
    records = [("k", json.dumps({"meta": {"name": f"Paper {number}"}})) for number in range(9)]
    send(kafka, [("k", b"<xml/>"), ("k", None), *records])
    worker = start_worker(kafka, "--dry-run", 4, "--field", "title=meta.name")
    assert worker.process.wait(120) == 0
    dead_letter, withdrawal, *events = worker.log.read_text().splitlines()
    assert "would be a dead letter (undecodable)" in dead_letter
    assert json.loads(withdrawal) == {"id": "k", "withdrawn": True}
    assert [json.loads(event)["paper"]["title"] for event in events] == ["Paper 0", "Paper 1"]
    assert read(kafka) == read(kafka, kafka.dead_topic) == []
    assert Cluster(kafka).get_committed_offsets(range(kafka.partitions)) == {}


@pytest.mark.kafka
def test_a_backlog_is_fetched_from_each_partition_in_turn(kafka_address, start_worker):
    """One output partition preserves the processing order, and each fetch returns one record."""
    settings, partition_count = create_unique_settings(kafka_address, partitions=1), 30
    cluster = Cluster(settings)
    create_topics(cluster)
    add_partitions(settings, settings.input_topic, partition_count)
    producer = create_producer(cluster, batch_num_messages=1)
    for number in range(4 * partition_count):
        producer.produce(
            settings.input_topic, b'{"title": "Compilers"}', str(number), number % partition_count
        )
    assert not producer.flush(60)
    program = (
        "from streams import app; from streams.runtime import fetcher; fetcher.FETCH_BYTES = 1; app.main()"
    )
    start_worker(settings, program=["-c", program]).wait_until_ready()
    drain(settings)
    source_partitions = [dict(record.headers)["source-partition"] for record in read(settings)]
    assert len(set(source_partitions[: 2 * partition_count])) == partition_count


@pytest.mark.kafka
def test_publish_worker_and_tail_give_the_events_of_classify(data, kafka, start_worker):
    papers = data / "arxiv_cs.jsonl.gz"
    run_paperwire(kafka, "publish", papers)
    start_worker(kafka).wait_until_ready()
    drain(kafka)
    events = set(run_paperwire(kafka, "tail", "--no-follow").stdout.split("\n")[:-1])
    assert len(events) == 62_392
    assert not events ^ set(run_paperwire(None, "classify", papers).stdout.split("\n")[:-1])
