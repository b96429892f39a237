"""Reading whatever a broker stores."""

import struct

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from kafka import IsolationLevel, TopicPartition
from kafka.consumer.fetcher import Fetcher
from kafka.record import MemoryRecords
from kafka.record.default_records import DefaultRecordBatch, DefaultRecordBatchBuilder
from kafka.record.util import calc_crc32c

from streams.kafka.cluster import Cluster
from streams.kafka.publish import Publisher
from streams.kafka.read import Reader
from tests.support.topics import create_producer, read, send


class Latin1Name(str):
    def encode(self, *arguments):
        return super().encode("latin-1")


def build_batch(records):
    builder = DefaultRecordBatchBuilder(2, 0, False, -1, -1, -1, 1 << 20)
    for offset, (timestamp, key, value, headers) in enumerate(records):
        builder.append(offset, timestamp, key, value, headers)
    return bytes(builder.build())


nullable_bytes = st.none() | st.binary(max_size=200)
header_lists = st.lists(st.tuples(st.text(max_size=5), nullable_bytes), max_size=3)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 2**42), nullable_bytes, nullable_bytes, header_lists), min_size=1))
def test_parsed_records_equal_those_written(records):
    [batch] = MemoryRecords(build_batch(records))
    assert [(record.timestamp, record.key, record.value, record.headers) for record in batch] == records


def test_a_transaction_marker_that_compaction_emptied_is_skipped():
    attributes = DefaultRecordBatch.TRANSACTIONAL_MASK | DefaultRecordBatch.CONTROL_MASK
    body = struct.pack(">hiqqqhii", attributes, 0, -1, 0, 7, 0, -1, 0)  # producer 7, no records
    empty_marker = struct.pack(">qiibI", 0, len(body) + 9, 0, 2, calc_crc32c(body)) + body
    next_batch = struct.pack(">q", 1) + build_batch([(0, b"key", b"value", [])])[8:]
    fetched = Fetcher.PartitionRecords(
        0,
        TopicPartition("topic", 0),
        MemoryRecords(empty_marker + next_batch),
        isolation_level=IsolationLevel.READ_COMMITTED,
    )
    assert [(record.offset, record.key) for record in fetched.take()] == [(1, b"key")]


@pytest.mark.kafka
def test_a_header_name_that_is_not_utf8_is_read(kafka):
    with Publisher(Cluster(kafka)) as publisher:
        publisher.send(b"a", b"1", [(Latin1Name("café"), b"x")])
    [record] = read(kafka, kafka.input_topic)
    assert record.headers == [("caf\N{REPLACEMENT CHARACTER}", b"x")]


@pytest.mark.kafka
def test_every_compression_codec_is_read(kafka):
    values = [codec.encode() * 50_000 for codec in ("gzip", "snappy", "lz4", "zstd")]
    for codec, value in zip(("gzip", "snappy", "lz4", "zstd"), values, strict=True):
        send(kafka, [(b"key", value)], compression_type=codec)
    assert [record.value for record in read(kafka, kafka.input_topic)] == values


@pytest.mark.kafka
def test_aborted_transactions_are_skipped(kafka):
    cluster = Cluster(kafka)
    producer = create_producer(cluster, transactional_id=kafka.group)
    producer.init_transactions(60)
    for value in (b"aborted", b"committed", b"aborted"):
        producer.begin_transaction()
        producer.produce(kafka.input_topic, value, partition=0)
        producer.flush(30)
        (producer.abort_transaction if value == b"aborted" else producer.commit_transaction)(30)
    assert [record.value for record in read(kafka, kafka.input_topic)] == [b"committed"]


def test_one_reader_scans_several_ranges(broker):
    cluster = Cluster(broker)
    with Publisher(cluster) as publisher:
        for index in range(20):
            publisher.send(None, b"%d" % index, partition=index % 2)
    with Reader(cluster, broker.input_topic, {}) as reader:
        for partition, start, end in [(0, 5, 7), (0, 1, 3), (1, 8, 10), (0, 1, 3)]:
            records = [
                record for batch in reader.scan({partition: start}, {partition: end}) for record in batch
            ]
            assert [int(record.value) for record in records] == [
                2 * offset + partition for offset in range(start, end)
            ]
