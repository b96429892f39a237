"""`publish`, `tail` and `dead` on values in the Schema Registry's wire format."""

import io
import json
from contextlib import closing
from dataclasses import replace

import fastavro
import pytest

from streams.kafka.cluster import Cluster
from streams.kafka.dead_letter import DeadLetter
from streams.kafka.redrive import redrive
from streams.kafka.schema_registry import create_value_decoder
from streams.kafka.tail import decode_result, follow_output
from tests.support.commands import run_paperwire, to_json_lines
from tests.support.kafka import wait_until
from tests.support.registries import StubRegistry
from tests.support.topics import commit_offsets, read, send

PAPER_SCHEMA = {
    "type": "record",
    "name": "Paper",
    "fields": [{"name": "id", "type": "string"}, {"name": "title", "type": "string"}],
}


@pytest.fixture
def registry():
    with StubRegistry() as stub:
        yield stub


def encode_paper(prefix, paper_id, title):
    fastavro.schemaless_writer(stream := io.BytesIO(), PAPER_SCHEMA, {"id": paper_id, "title": title})
    return prefix + stream.getvalue()


@pytest.mark.kafka
def test_an_avro_dead_letter_is_listed_as_json_and_superseded_by_a_newer_version(kafka, registry):
    settings, prefix = replace(kafka, schema_registry=registry.url), registry.add_schema(PAPER_SCHEMA)
    send(settings, [(None, encode_paper(prefix, "a", ""))])
    [record] = read(settings, settings.input_topic)
    origin = f"{record.topic}:{record.partition}:{record.offset}"
    send(
        settings,
        [DeadLetter(origin, origin, "no_text", "", None, record.value).to_record()],
        settings.dead_topic,
    )
    listed = json.loads(run_paperwire(settings, "dead", "list").stdout)
    assert json.loads(listed["value"]) == {"id": "a", "title": ""}

    send(settings, [(None, encode_paper(prefix, "a", "Graphs"))])
    cluster = Cluster(settings)
    commit_offsets(settings, cluster.get_end_offsets(settings.input_topic))
    assert redrive(cluster).superseded == [origin]


def test_following_waits_for_an_unavailable_registry(embedded, registry):
    settings, notices = replace(embedded, schema_registry=registry.url), []
    event_json = b'{"schema":1,"id":"a"}'
    send(settings, [(b"a", registry.add_schema({}, schemaType="JSON") + event_json)], settings.output_topic)
    registry.failure_status = 503
    with closing(follow_output(Cluster(settings), 0, notices.append)) as batches:
        while not notices:
            assert next(batches) == []
        registry.failure_status = None
        [record] = wait_until(lambda: next(batches))
    assert bytes(decode_result(record, False, create_value_decoder(settings))) == event_json


def test_tail_names_the_option_that_avro_events_need(embedded):
    send(embedded, [(b"a", b"\0\0\0\0\1", [("content-type", b"application/avro")])], embedded.output_topic)
    assert "Set --schema-registry" in run_paperwire(embedded, "tail", "--no-follow", status=1).stderr


def test_papers_published_as_avro_decode_to_the_json_of_the_same_papers(embedded, registry):
    settings = replace(embedded, schema_registry=registry.url)
    paper = {
        "id": "a",
        "title": "Gráficos",
        "authors": ["A. Writer"],
        "citations": 0,
        "notes": {"x": [1, None]},
    }
    lines = to_json_lines([paper, {"id": "a", "title": "Trees"}, {"id": "a", "withdrawn": True}])
    for encoding in ("json", "avro"):
        run_paperwire(settings, "publish", "-", "--encoding", encoding, stdin=lines)
    values = [record.value for record in read(settings, settings.input_topic)]
    assert values[3].startswith(b"\0")
    assert [value and create_value_decoder(settings).unframe(value) for value in values[3:]] == values[:3]


def test_publishing_avro_names_the_option_that_it_needs(embedded):
    process = run_paperwire(
        embedded, "publish", "-", "--encoding", "avro", stdin='{"title": "Graphs"}', status=1
    )
    assert "requires --schema-registry" in process.stderr
