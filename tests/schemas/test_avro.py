"""The Avro schema of events, and the limits of the Avro reader."""

import io
import json
from pathlib import Path

import fastavro
import pytest
from fastavro.utils import generate_many
from hypothesis import given, settings
from hypothesis import strategies as st

from schemas.avro.event_schema import build_event_schema
from schemas.avro.reader import AvroReader
from schemas.errors import InvalidPaperError

# Add a file here whenever a release changes the event types.
EARLIER_SCHEMAS = sorted((Path(__file__).parent / "avro_schemas").glob("event-*.avsc"))

LINKED_LIST = {"type": "record", "name": "Node", "fields": [{"name": "next", "type": ["null", "Node"]}]}
FLAG = {"type": "record", "name": "Flag", "fields": [{"name": "is_set", "type": "boolean"}]}
EVERY_TYPE = {
    "type": "record",
    "name": "EveryType",
    "fields": [
        {"name": f"field_{index}", "type": field_type}
        for index, field_type in enumerate(
            [
                *["boolean", "int", "long", "float", "double", "bytes", "string", "null"],
                ["null", "EveryType"],
                {"type": "enum", "name": "Kind", "symbols": ["A", "B"]},
                {"type": "fixed", "name": "Digest", "size": 2},
                {"type": "map", "values": ["null", "Kind"]},
                {"type": "array", "items": {"type": "int", "logicalType": "date"}},
            ]
        )
    ],
}


def encode_avro(schema, value):
    fastavro.schemaless_writer(stream := io.BytesIO(), schema, value)
    return stream.getvalue()


def list_fields(schema):
    """Return `{(record name, field name): field}` for every record in `schema`."""
    named_types = {}
    fastavro.parse_schema(schema, named_types)
    return {
        (name, field["name"]): field for name, record in named_types.items() for field in record["fields"]
    }


@pytest.mark.parametrize("path", EARLIER_SCHEMAS, ids=lambda path: path.name)
def test_the_schema_is_backward_compatible(path):
    earlier_schema, schema = json.loads(path.read_text()), build_event_schema()
    earlier_fields, fields = list_fields(earlier_schema), list_fields(schema)
    earlier_records = {record for record, _ in earlier_fields}
    added_fields = [fields[key] for key in fields.keys() - earlier_fields.keys() if key[0] in earlier_records]
    assert [field["name"] for field in added_fields if "default" not in field] == []
    for event in generate_many(earlier_schema, 10):
        stream = io.BytesIO(encode_avro(earlier_schema, event))
        assert fastavro.schemaless_reader(stream, earlier_schema, schema)["id"] == event["id"]


def test_an_event_of_an_earlier_schema_is_decoded():
    schema_text = EARLIER_SCHEMAS[0].read_text()
    event = {"schema": 1, "id": "a", "models": [], "topics": [], "broader": []}
    event["emerging"] = [{"label": "prompting", "score": 0.5, "near": []}]
    assert (
        json.loads(AvroReader(schema_text).transcode_to_json(encode_avro(json.loads(schema_text), event)))
        == event
    )


@pytest.mark.parametrize(
    ("schema", "payload", "reason"),
    [
        ({"type": "array", "items": "null"}, encode_avro("long", 2**60) + b"\0", "too_large"),
        ({"type": "array", "items": FLAG}, encode_avro("long", 300_000) + bytes(300_001), "too_large"),
        (LINKED_LIST, b"\2" * 100_000 + b"\0", "too_deep"),
        ("string", encode_avro("long", 2**60), "undecodable"),
        ("string", b"\2a and more", "undecodable"),
        ("string", b"\2\xff", "undecodable"),
    ],
    ids=["nulls", "records", "recursion", "length", "trailing-bytes", "invalid-utf8"],
)
def test_a_value_past_a_limit_or_malformed_is_rejected(schema, payload, reason):
    with pytest.raises(InvalidPaperError) as raised:
        AvroReader(json.dumps(schema)).transcode_to_json(payload)
    assert raised.value.reason == reason


def test_every_type_is_converted_to_json():
    values = [True, 1, 2, 0.5, 0.25, b"hi", "é", None, None, "B", b"ab", {"k": "A"}, [19_000]]
    payload = encode_avro(EVERY_TYPE, {f"field_{index}": value for index, value in enumerate(values)})
    expected = [True, 1, 2, 0.5, 0.25, "aGk=", "é", None, None, "B", "YWI=", {"k": "A"}, ["2022-01-08"]]
    assert (
        list(json.loads(AvroReader(json.dumps(EVERY_TYPE)).transcode_to_json(payload)).values()) == expected
    )


@settings(deadline=None)
@given(st.sampled_from([EVERY_TYPE, build_event_schema()]), st.binary(max_size=60))
def test_arbitrary_bytes_are_decoded_or_rejected(schema, payload):
    try:
        assert isinstance(json.loads(AvroReader(json.dumps(schema)).transcode_to_json(payload)), dict)
    except InvalidPaperError as error:
        assert error.reason in ("undecodable", "too_large", "too_deep")
