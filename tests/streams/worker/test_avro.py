"""Avro input and output, through a Schema Registry."""

import base64
import io
import json
from dataclasses import replace
from datetime import date
from functools import cache
from pathlib import Path

import fastavro
import msgspec
import pytest
from confluent_kafka.schema_registry import Schema, SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from hypothesis import given, settings
from hypothesis import strategies as st

from classifier.pipeline import Pipeline
from schemas.avro.event_schema import build_event_schema
from schemas.avro.reader import AvroReader
from schemas.errors import InvalidPaperError, OptionError
from schemas.event import Event, Topic
from schemas.paper import Paper
from streams.kafka.cluster import Cluster
from streams.kafka.dead_letter_store import list_dead_letters
from streams.kafka.schema_registry import RegistryConfigError, RegistryUnavailableError, ValueDecoder
from streams.kafka.settings import Settings
from streams.worker.avro_encoder import AvroEncoder
from tests.support.commands import parse_json_lines, run_paperwire
from tests.support.kafka import ROOT, find_free_port, wait_until
from tests.support.registries import StubRegistry, run_apicurio
from tests.support.topics import drain, read, send

TITLE = "De-anonymizing social networks"
ARTICLE_SCHEMA = {
    "type": "record",
    "name": "Article",
    "fields": [
        {"name": "id", "type": "string"},
        {"name": "headline", "type": "string"},
        {"name": "abstract", "type": ["null", "string"]},
        {"name": "published", "type": {"type": "int", "logicalType": "date"}},
    ],
}
ARTICLE = {"id": "a", "headline": TITLE, "abstract": None, "published": date(2009, 5, 17)}
JSON_DATA = st.recursive(
    st.none() | st.integers(-(2**63), 2**63 - 1) | st.text(),
    lambda children: st.lists(children, max_size=2) | st.dictionaries(st.text(), children, max_size=2),
    max_leaves=4,
)


@pytest.fixture
def registry():
    with StubRegistry() as stub:
        yield stub


def encode_avro(schema, value):
    fastavro.schemaless_writer(stream := io.BytesIO(), schema, value)
    return stream.getvalue()


@cache
def create_transcoders():
    return AvroEncoder(build_event_schema(), b""), AvroReader(json.dumps(build_event_schema()))


def round_trip_events(json_events):
    encoder, reader = create_transcoders()
    return list(map(reader.transcode_to_json, encoder.transcode_events(json_events)))


def test_the_events_of_every_shipped_model_round_trip_exactly():
    papers = parse_json_lines((ROOT / "streams/demo/samples.jsonl").read_text())
    models = [
        path.name for path in (ROOT / "classifier/models").iterdir() if (path / "manifest.json").exists()
    ]
    pipeline = Pipeline(
        model=[name for name in models if name in ("categories", "dewey", "impact", "authors")]
    )
    events = list(map(msgspec.json.encode, pipeline.enrich(papers)))
    assert all(b'"dewey":' in event for event in events)
    assert round_trip_events(events) == events


@settings(deadline=None)
@given(
    st.text(),
    st.dictionaries(st.text(), JSON_DATA, max_size=2),
    st.none() | st.integers(-(10**17), 10**17),
    st.builds(
        lambda digits, exponent: float(f"{digits}e{exponent}"), st.integers(-9999, 9999), st.integers(-18, 12)
    ),
)
def test_any_text_and_number_round_trips(text, extra, citations, score):
    paper = Paper(title=text, keywords=[text, ""], citations=citations, extra=extra)
    topic = Topic(label=text, uri="", score=score, via=("semantic",))
    events = [
        msgspec.json.encode(event) for event in (Event(1, text, paper, topics=[topic] * 2), Event(1, ""))
    ]
    assert round_trip_events(events) == events


def test_a_number_that_avro_cannot_hold_is_an_error():
    with pytest.raises(ValueError, match="citations"):
        round_trip_events([msgspec.json.encode(Event(1, "a", Paper(citations=2**64 - 1)))])


def test_framed_json_references_and_keys_are_decoded(registry):
    decoder = ValueDecoder(Settings(schema_registry=registry.url))
    assert (
        decoder.unframe(registry.add_schema({}, schemaType="JSON") + b'{"title": "t"}') == b'{"title": "t"}'
    )
    registry.add_schema(ARTICLE_SCHEMA, subject="article")
    envelope = {"type": "record", "name": "Envelope", "fields": [{"name": "after", "type": "Article"}]}
    prefix = registry.add_schema(
        envelope, references=[{"name": "Article", "subject": "article", "version": 1}]
    )
    decoded = json.loads(decoder.unframe(prefix + encode_avro(ARTICLE_SCHEMA, ARTICLE)))
    assert decoded == {"after": ARTICLE | {"published": "2009-05-17"}}
    assert decoder.unframe_key(registry.add_schema("string") + encode_avro("string", "id-1")) == b"id-1"
    assert decoder.unframe_key((7).to_bytes(8)) == (7).to_bytes(8)


def test_a_missing_or_unsupported_schema_rejects_the_record(registry):
    decoder = ValueDecoder(Settings(schema_registry=registry.url))
    with pytest.raises(InvalidPaperError, match="no schema with id 9"):
        decoder.unframe(b"\0\0\0\0\x09value")
    with pytest.raises(InvalidPaperError, match="PROTOBUF"):
        decoder.unframe(registry.add_schema("", schemaType="PROTOBUF") + b"value")


def test_a_registry_fault_never_rejects_the_record(registry):
    value = registry.add_schema("string") + encode_avro("string", "text")
    with pytest.raises(RegistryUnavailableError):
        ValueDecoder(Settings(schema_registry=f"http://127.0.0.1:{find_free_port()}")).unframe(value)
    with pytest.raises(RegistryConfigError, match="404"):
        ValueDecoder(Settings(schema_registry=f"{registry.url}/wrong/path")).unframe(value)
    registry.authorization = "Basic required"
    with pytest.raises(RegistryConfigError, match="401"):
        ValueDecoder(Settings(schema_registry=registry.url)).unframe(value)


def test_credentials_come_from_files_and_tokens_are_read_again(registry, tmp_path):
    values = [registry.add_schema("string") + encode_avro("string", "text") for _ in range(2)]
    (secret_file := tmp_path / "secret").write_text("first\n")
    base = Settings(schema_registry=registry.url)
    registry.authorization = f"Basic {base64.b64encode(b'user:first').decode()}"
    basic = replace(base, schema_registry_username="user", schema_registry_password_file=str(secret_file))
    assert ValueDecoder(basic).unframe(values[0]) == b'"text"'
    decoder = ValueDecoder(replace(base, schema_registry_token_file=str(secret_file)))
    for token, value in zip(["first", "second"], values, strict=True):
        secret_file.write_text(token)
        registry.authorization = f"Bearer {token}"
        assert decoder.unframe(value) == b'"text"'
    with pytest.raises(OptionError) as raised:
        ValueDecoder(Settings(schema_registry="http://user:hunter2@127.0.0.1"))
    assert "hunter2" not in str(raised.value)


def test_a_worker_waits_for_an_unavailable_registry(embedded, registry, start_worker):
    stream = replace(embedded, schema_registry=registry.url)
    send(stream, [("a", registry.add_schema(ARTICLE_SCHEMA) + encode_avro(ARTICLE_SCHEMA, ARTICLE))])
    registry.failure_status = 503
    worker = start_worker(stream, "--field", "title=headline")
    wait_until(lambda: worker.get_metric("paperwire_schema_registry_waiting"))
    assert worker.get("/healthz")[0] == 200
    registry.failure_status = None
    drain(stream)
    assert [json.loads(record.value)["paper"]["title"] for record in read(stream)] == [TITLE]
    assert read(stream, stream.dead_topic) == []


@pytest.mark.kafka
def test_confluents_serialisers_interoperate_through_apicurio(kafka, start_worker, tmp_path):
    with run_apicurio(tmp_path) as url:
        stream, client = replace(kafka, schema_registry=url), SchemaRegistryClient({"url": url})
        subject = f"{stream.output_topic}-value"
        earlier_schema = (Path(ROOT) / "tests/schemas/avro_schemas/event-1.avsc").read_text()
        client.register_schema(subject, Schema(earlier_schema, "AVRO"))
        client.set_compatibility(subject, "BACKWARD")
        serialise = AvroSerializer(
            client, json.dumps(ARTICLE_SCHEMA), conf={"subject.name.strategy.type": "TOPIC"}
        )
        context = SerializationContext(stream.input_topic, MessageField.VALUE)
        values = [serialise(ARTICLE, context), serialise(ARTICLE | {"id": "b", "headline": ""}, context)]
        send(stream, [("a", values[0]), ("b", values[1]), ("c", b"\0\0\0\x10\0value")])
        start_worker(stream, "--encoding", "avro", "--field", "title=headline").wait_until_ready()
        drain(stream)

        [record] = read(stream)
        deserialise = AvroDeserializer(client, conf={"subject.name.strategy.type": "TOPIC"})
        event = deserialise(record.value, SerializationContext(stream.output_topic, MessageField.VALUE))
        [expected] = Pipeline().enrich([{"id": "a", "title": TITLE, "published": "2009-05-17"}])
        assert (event["paper"]["title"], event["paper"]["published"]) == (TITLE, "2009-05-17")
        assert [(topic["uri"], topic["score"]) for topic in event["topics"]] == [
            (topic.uri, topic.score) for topic in expected.topics
        ]
        assert client.get_versions(subject) == [1, 2]
        reasons = {dead_letter.key: dead_letter.reason for dead_letter in list_dead_letters(Cluster(stream))}
        assert reasons == {b"b": "no_text", b"c": "unknown_schema"}
        assert parse_json_lines(run_paperwire(stream, "tail", "--no-follow").stdout) == [expected.to_dict()]
