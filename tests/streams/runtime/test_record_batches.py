"""The batch reader and writer, checked against aiokafka's independent implementation of the format."""

import gzip
import struct
import tracemalloc
from compression import zstd

import cramjam
import pytest
from aiokafka import codec
from aiokafka.partitioner import murmur2
from aiokafka.record.default_records import DefaultRecordBatch, DefaultRecordBatchBuilder
from aiokafka.record.legacy_records import LegacyRecordBatchBuilder
from crc32c import crc32c
from hypothesis import given, settings
from hypothesis import strategies as st

from streams.runtime.batch_reader import (
    MAX_RECORD_BYTES,
    TRUNCATED_RECORD_BYTES,
    CorruptBatchError,
    iterate_segments,
    parse_segments,
)
from streams.runtime.batch_writer import BatchWriter, ProducerState
from streams.runtime.compression import CODEC_IDS
from streams.runtime.partitions import compute_partitions
from streams.runtime.records import Records

LOG_APPEND_TIME, TRANSACTIONAL, CONTROL = 0x08, 0x10, 0x20
HEADER_BYTES = 61

FIELDS = st.none() | st.binary(max_size=200)
HEADERS = st.lists(st.tuples(st.sampled_from(["a", "b3", "é", ""]), FIELDS), max_size=3)
ITEMS = st.lists(st.tuples(FIELDS, FIELDS, HEADERS), min_size=1, max_size=8)
COMPRESSIONS = st.sampled_from(list(CODEC_IDS))
no_deadline = settings(deadline=None)  # the first example compiles the kernels


def build_batch(items, compression="none", timestamps=None):
    builder = DefaultRecordBatchBuilder(2, CODEC_IDS[compression], False, -1, -1, -1, 1 << 30)
    for offset, (key, value, headers) in enumerate(items):
        builder.append(offset, timestamps[offset] if timestamps else 0, key, value, headers)
    return bytes(builder.build())


def encode_records(*values):
    return build_batch([(None, value, []) for value in values])[HEADER_BYTES:]


def frame_batch(base_offset, payload, record_count, attributes=0, producer_id=-1, offset_count=None):
    """Return a batch with a valid CRC around any `payload`. Its base timestamp is 5 and its maximum 9."""
    last_offset_delta = (offset_count or record_count) - 1
    body = (
        struct.pack(">hiqqqhii", attributes, last_offset_delta, 5, 9, producer_id, 0, 0, record_count)
        + payload
    )
    return struct.pack(">qiibI", base_offset, len(body) + 9, 0, 2, crc32c(body)) + body


def frame_marker(base_offset, producer_id, marker_type):
    payload = build_batch([(struct.pack(">hh", 0, marker_type), bytes(6), [])])[HEADER_BYTES:]
    return frame_batch(base_offset, payload, 1, TRANSACTIONAL | CONTROL, producer_id)


def parse_batches(data, fetch_offset=0, aborted_transactions=()):
    """Return the records, and the position after them."""
    segments = list(iterate_segments(7, fetch_offset, data, aborted_transactions))
    return parse_segments(segments), segments[-1][0].next_offset


@no_deadline
@given(ITEMS, COMPRESSIONS, st.lists(st.integers(0, 2**50), min_size=8, max_size=8), st.integers(0, 8))
def test_the_reader_returns_what_aiokafka_wrote(items, compression, timestamps, fetch_offset):
    records, position = parse_batches(build_batch(items, compression, timestamps), fetch_offset)
    expected = items[fetch_offset:]
    assert position == len(items)
    assert records.table["offset"].tolist() == list(range(fetch_offset, len(items)))
    assert records.table["timestamp"].tolist() == timestamps[fetch_offset : len(items)]
    assert records.get_keys() == [key for key, _, _ in expected]
    assert records.get_values() == [value for _, value, _ in expected]
    assert records.select_headers(["a", "é"]) == [
        (row, header) for row, item in enumerate(expected) for header in item[2] if header[0] in ("a", "é")
    ]


@no_deadline
@given(ITEMS, COMPRESSIONS, st.integers(0, 1500))
def test_aiokafka_reads_what_the_writer_wrote(items, compression, max_bytes):
    writer = BatchWriter(Records.from_items(items), compression)
    encoded = writer.build_batch(list(range(len(items))), max_bytes, ProducerState(3, 1, 40))
    batch = DefaultRecordBatch(encoded.data)
    assert batch.validate_crc()
    assert (batch.producer_id, batch.producer_epoch, batch.base_sequence) == (3, 1, 40)
    assert [(record.key, record.value, record.headers) for record in batch] == items[: encoded.record_count]
    assert encoded.record_count >= 1
    assert encoded.record_count == 1 or encoded.uncompressed_bytes <= max_bytes


@no_deadline
@given(st.lists(st.binary(max_size=40), min_size=1), st.integers(1, 5000))
def test_partitions_match_aiokafkas_partitioner(keys, partition_count):
    records = Records.from_items([(key, None, []) for key in keys])
    expected = [(murmur2(key) & 0x7FFFFFFF) % partition_count for key in keys]
    assert compute_partitions(records, partition_count) == expected


@no_deadline
@given(ITEMS, st.integers(0, 10_000), st.binary(min_size=1, max_size=12))
def test_a_damaged_payload_is_rejected_or_stays_within_bounds(items, index, damage):
    payload = bytearray(build_batch(items)[HEADER_BYTES:])
    payload[index % len(payload) : index % len(payload) + len(damage)] = damage
    try:
        records, _ = parse_batches(frame_batch(0, bytes(payload), len(items)))
    except CorruptBatchError:
        return
    for field in ("key", "value", "headers"):
        assert (records.table[f"{field}_start"] + records.table[f"{field}_length"] <= len(records.data)).all()


def test_aborted_transactions_and_control_batches_only_advance_the_position():
    data = b"".join(
        [
            frame_batch(0, encode_records(b"aborted"), 1, TRANSACTIONAL, producer_id=1),
            frame_batch(1, encode_records(b"other producer"), 1, TRANSACTIONAL, producer_id=2),
            frame_marker(2, producer_id=1, marker_type=0),
            frame_batch(3, encode_records(b"committed"), 1, TRANSACTIONAL, producer_id=1),
            frame_marker(4, producer_id=1, marker_type=1),
            frame_marker(5, producer_id=2, marker_type=99),  # a type of a later Kafka version
            frame_batch(6, b"", 0, TRANSACTIONAL | CONTROL, producer_id=1, offset_count=1),  # emptied marker
            frame_batch(7, b"", 0, CODEC_IDS["gzip"], offset_count=5),  # emptied data batch
        ]
    )
    records, position = parse_batches(data, aborted_transactions=[(1, 0)])
    assert records.get_values() == [b"other producer", b"committed"]
    assert position == 12


def test_a_header_name_need_not_be_utf8():
    payload = build_batch([(None, b"v", [("cafe", b"x"), ("b3", b"y")])])[HEADER_BYTES:]
    records, _ = parse_batches(frame_batch(0, payload.replace(b"cafe", b"caf\xe9"), 1))
    assert records.select_headers(["b3"]) == [(0, ("b3", b"y"))]


def test_log_append_time_replaces_the_record_timestamps():
    records, _ = parse_batches(frame_batch(0, encode_records(b"a", b"b"), 2, LOG_APPEND_TIME))
    assert records.table["timestamp"].tolist() == [9, 9]


def test_a_partial_last_batch_is_left_for_the_next_fetch():
    first, second = frame_batch(0, encode_records(b"a"), 1), frame_batch(1, encode_records(b"b"), 1)
    assert {parse_batches(first + second[:length])[1] for length in range(len(second))} == {1}


def test_a_crc_mismatch_is_an_error():
    with pytest.raises(CorruptBatchError, match="offset 4 fails its CRC"):
        parse_batches(frame_batch(4, encode_records(b"abc"), 1).replace(b"abc", b"abd"))


@pytest.mark.parametrize(
    ("compression", "compress"),
    [
        ("gzip", lambda payload: gzip.compress(payload) + b"trailing bytes"),
        ("gzip", lambda payload: gzip.compress(payload[:9]) + gzip.compress(payload[9:])),
        ("zstd", lambda payload: zstd.compress(payload[:9]) + zstd.compress(payload[9:])),
        ("snappy", lambda payload: bytes(cramjam.snappy.compress_raw(payload))),
        ("snappy", lambda payload: codec.snappy_encode(payload[:9]) + codec.snappy_encode(payload[9:])),
    ],
    ids=["gzip-trailer", "gzip-members", "zstd-frames", "snappy-raw", "snappy-streams"],
)
def test_every_framing_that_java_reads_is_read(compression, compress):
    batch = frame_batch(
        0, compress(encode_records(b"first value", b"second value")), 2, CODEC_IDS[compression]
    )
    assert parse_batches(batch)[0].get_values() == [b"first value", b"second value"]


@pytest.mark.parametrize("magic", [0, 1])
@pytest.mark.parametrize("compression", ["none", "gzip"])
def test_message_sets_of_formats_0_and_1_are_read(magic, compression):
    builder = LegacyRecordBatchBuilder(magic, CODEC_IDS[compression], 1 << 20)
    builder.append(0, 11, b"key", b"value")
    builder.append(1, 12, None, None)
    data = builder.build()
    if compression != "none":
        struct.pack_into(">q", data, 0, 1)  # the broker gives the wrapper the last offset
    records, position = parse_batches(bytes(data))
    assert (records.get_keys(), records.get_values(), position) == ([b"key", None], [b"value", None], 2)
    assert records.table["timestamp"].tolist() == ([11, 12] if magic else [-1, -1])


@pytest.mark.parametrize("compression", ["none", "gzip", "snappy", "lz4", "zstd"])
def test_an_oversized_record_is_truncated_while_it_is_decompressed(compression):
    value = bytes(MAX_RECORD_BYTES + 1)
    batch = build_batch([(b"a", b"1", []), (b"large", value, [("b3", b"x")]), (b"c", b"3", [])], compression)
    parse_batches(build_batch([(b"a", b"1", [])], "gzip"))  # loads the kernels before memory is traced
    tracemalloc.start()
    records, position = parse_batches(batch)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (records.get_keys(), position) == ([b"a", b"large", b"c"], 3)
    assert records.table["original_size"].tolist() == [0, len(b"large") + len(value), 0]
    assert TRUNCATED_RECORD_BYTES - 30 < len(records.get_values()[1]) < TRUNCATED_RECORD_BYTES
    assert records.select_headers(["b3"]) == []
    assert peak_bytes < MAX_RECORD_BYTES / 2


@no_deadline
@given(st.lists(FIELDS, max_size=20), st.integers(1, 8), st.integers(1, 500))
def test_splitting_keeps_every_record_within_the_limits(values, max_records, max_bytes):
    parts = Records.from_items([(None, value, []) for value in values]).split_by_size(max_records, max_bytes)
    assert [value for part in parts for value in part.get_values()] == values
    assert all(1 <= len(part) <= max_records for part in parts)
    assert all(sum(len(value or b"") for value in part.get_values()[:-1]) < max_bytes for part in parts)
