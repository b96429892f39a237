"""Each input record has exactly one outcome, whatever it holds."""

import json
import random
from collections import Counter
from functools import cache

import msgpack
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from classifier.pipeline import Pipeline
from schemas.codec import MAX_VALUE_COUNT
from schemas.normalisation.options import ReadOptions
from streams.kafka.headers import ORIGIN, TRACE_CONTEXT
from streams.runtime.options import WorkerOptions
from streams.runtime.records import Records
from streams.worker.event_headers import MAX_HEADER_COUNT
from streams.worker.processor import BatchProcessor

INT64 = st.integers(-(2**63), 2**63 - 1)
DATA = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**64 - 1) | st.floats() | st.text() | st.binary(),
    lambda children: (
        st.lists(children, max_size=3) | st.dictionaries(st.text(max_size=3), children, max_size=3)
    ),
    max_leaves=6,
)
FIELD_NAMES = st.sampled_from(
    ["id", "title", "abstract", "keywords", "authors", "published", "extra", "other"]
)
VALUES = st.none() | st.binary() | st.dictionaries(FIELD_NAMES, DATA).map(msgpack.packb)


class FailingPipeline(Pipeline):
    def encode_events(self, papers):
        if any("poison" in paper.title for paper in papers):
            raise IndexError("injected failure")
        return super().encode_events(papers)


@cache
def create_processor(encoding="json", pipeline_class=Pipeline):
    processor = BatchProcessor("papers", pipeline_class(), WorkerOptions(encoding=encoding), ReadOptions())
    processor.prepare()
    return processor


def create_records(values, headers=()):
    return Records.from_items([(None, value, headers) for value in values])


def test_bisection_isolates_each_paper_that_makes_the_pipeline_raise():
    poisoned = sorted(random.Random(1).sample(range(300), 7))
    papers = [{"id": f"p{row}", "title": "poison" if row in poisoned else "compilers"} for row in range(300)]
    records = create_records([json.dumps(paper).encode() for paper in papers])
    output = create_processor(pipeline_class=FailingPipeline).process_records(records)
    assert output.records.get_keys() == [b"p%d" % row for row in range(300) if row not in poisoned]
    assert [dead_letter.origin for dead_letter in output.dead_letters] == [
        f"papers:0:{row}" for row in poisoned
    ]
    assert {(dead_letter.reason, dead_letter.detail) for dead_letter in output.dead_letters} == {
        ("pipeline_error", "classifying it raised IndexError('injected failure')")
    }


@pytest.mark.parametrize(
    ("encoding", "value"),
    [
        ("msgpack", b'{"title": "t", "count": 123456789012345678901234567890}'),
        ("json", msgpack.packb({"title": "t", "raw": msgpack.ExtType(5, b"x")})),
    ],
)
def test_a_value_that_the_encoding_cannot_hold_is_a_dead_letter(encoding, value):
    output = create_processor(encoding).process_records(create_records([value, b'{"title": "valid"}']))
    [dead_letter] = output.dead_letters
    assert len(output.records) == 1
    assert dead_letter.value == value
    assert dead_letter.reason != "pipeline_error"


@pytest.mark.parametrize(
    "encode",
    [
        lambda count: msgpack.packb({"title": "t", "x": [{}] * count}),
        lambda count: msgpack.packb({"title": "t", "x": [[{}] * 999] * (count // 1000)}),
        lambda count: json.dumps({"title": "t", "x": [{}] * count}).encode(),
        lambda count: json.dumps({"title": "t", "x": ['"a,'] * count}).encode(),
    ],
    ids=["msgpack", "msgpack-nested", "json", "json-strings"],
)
def test_a_record_with_too_many_values_is_rejected(encode):
    values = [encode(MAX_VALUE_COUNT - 1000), encode(MAX_VALUE_COUNT + 1000)]
    [dead_letter] = create_processor().process_records(create_records(values)).dead_letters
    assert (dead_letter.source, dead_letter.reason) == ("papers:0:1", "too_large")
    assert "500,000 values" in dead_letter.detail


def test_an_event_over_the_record_limit_is_a_dead_letter():
    values = [b'{"title": "valid"}', msgpack.packb({"title": "t", "notes": "\x01" * 3_000_000})]
    output = create_processor().process_records(create_records(values))
    assert len(output.records) == 1
    assert [dead_letter.reason for dead_letter in output.dead_letters] == ["event_too_large"]


def test_punctuation_inside_a_string_does_not_count_as_values():
    value = json.dumps({"title": "t", "notes": '[{,"\\' * MAX_VALUE_COUNT}).encode()
    assert create_processor().process_records(create_records([value])).dead_letters == []


def test_events_without_topics_are_counted():
    records = create_records([b'{"title": "Neural networks", "notes": {"topics": []}}', b'{"title": "zzzz"}'])
    assert [
        create_processor(name).process_records(records).no_topics_count for name in ("json", "msgpack")
    ] == [1, 1]


@settings(deadline=None)
@given(st.sampled_from(["json", "msgpack"]), st.lists(VALUES, max_size=6), st.none() | st.binary())
def test_every_record_has_exactly_one_outcome(encoding, values, origin):
    output = create_processor(encoding).process_records(create_records(values, [(ORIGIN, origin)]))
    offsets = output.records.get_integer_headers("source-offset").tolist()
    offsets += [int(dead_letter.source.rpartition(":")[2]) for dead_letter in output.dead_letters]
    assert Counter(offsets) == Counter(range(len(values)))
    assert "pipeline_error" not in [dead_letter.reason for dead_letter in output.dead_letters]


@settings(deadline=None)
@given(
    INT64,
    st.lists(st.tuples(st.sampled_from(["b3", "baggage", "other"]), st.none() | st.binary()), max_size=99),
)
def test_headers_hold_the_source_position_and_the_trace_context(timestamp, headers):
    records = Records.from_items([(b"withdrawn", None, headers)])
    records.table["timestamp"] = timestamp
    output = create_processor().process_records(records).records
    expected_trace = [(0, header) for header in headers if header[0] != "other"][: MAX_HEADER_COUNT - 4]
    assert output.select_headers(["source-timestamp"]) == [(0, ("source-timestamp", b"%d" % timestamp))]
    assert output.get_integer_headers("source-timestamp").tolist() == [timestamp]
    assert output.select_headers([*TRACE_CONTEXT, "other"]) == expected_trace
