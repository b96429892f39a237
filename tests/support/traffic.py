"""Seeded traffic of new, updated and withdrawn papers, and an audit of the output topic."""

import subprocess
import sys
import time
from collections import Counter
from contextlib import closing
from dataclasses import dataclass

import msgspec
from confluent_kafka import Consumer, TopicPartition
from xxhash import xxh3_64_intdigest

from streams.kafka.headers import SOURCE_OFFSET, SOURCE_PARTITION, SOURCE_TIMESTAMP
from streams.kafka.read import scan_topic
from tests.support.kafka import wait_until
from tests.support.topics import create_producer

UPDATE_SHARE, WITHDRAWAL_SHARE = 0.2, 0.02
# Updates and withdrawals target this many recent papers, so that a paper's versions are in flight together.
_RECENT_PAPERS = 3000
_PHRASES = [
    "neural networks",
    "query processing",
    "data privacy",
    "social networks",
    "image segmentation",
    "cryptography",
    "we propose",
    "results show",
    "compilers",
    "semantic web",
    "of the",
    "wireless sensor networks",
    "planning",
]


def generate_papers(rng, count):
    return [
        {"title": " ".join(rng.sample(_PHRASES, 3)), "abstract": ". ".join(rng.choices(_PHRASES, k=40))}
        for _ in range(count)
    ]


@dataclass
class Audit:
    records: int
    lost: int
    """Input records with no event or withdrawal."""
    stale: int
    """Papers whose last output is not from their newest version."""
    phantom: int
    """Outputs whose source is not a committed input record."""
    repeated: int
    """Outputs beyond the first for a source, from retries, repairs and replays."""

    @property
    def violation_count(self):
        return self.lost + self.stale + self.phantom


class Traffic:
    """Publishes the texts of `papers` repeatedly, as new papers and as new versions.

    Every third paper has no key and goes to a random partition, unless `keys_required` is set. The others
    are partitioned by the hash of their key. The timestamps of a paper's versions increase strictly.
    """

    def __init__(self, cluster, papers, rng):
        self.cluster, self.papers, self.rng = cluster, papers, rng
        self.partition_count = cluster.settings.partitions
        self.keys_required = False
        self.updated_papers = set()
        self.newest_rows = []  # by paper number: the newest version's index in `papers`, or None if withdrawn
        self._newest_timestamps = []
        self._output_timestamps = {}  # by paper number: the source timestamp of the last output
        self._output_digests = {}
        self._committed_positions = set()
        self._unaudited_positions = set()
        self._unlocated_records = set()
        self._audited_offsets = Counter()
        self._delivery_errors = []
        self.producer = self.create_producer()

    def create_producer(self, **config):
        defaults = {
            "compression_type": "lz4",
            "reconnect_backoff_max_ms": 500,
            "queue_buffering_max_messages": 0,
        }
        return create_producer(self.cluster, **defaults | config)

    def publish(self, count, producer=None):
        """Queue `count` records, in JSON and MessagePack, without waiting for the broker."""
        producer = self.producer if producer is None else producer
        for _ in range(count):
            number, row = self._choose_version()
            encode = self.rng.choice([msgspec.json.encode, msgspec.msgpack.encode])
            timestamp = max(time.time_ns() // 1_000_000, self._newest_timestamps[number] + 1)
            self.newest_rows[number], self._newest_timestamps[number] = row, timestamp
            if row is None or number % 3 or self.keys_required:
                routing = {"key": f"paper-{number}"}
            else:
                routing = {"partition": self.rng.randrange(self.partition_count)}
            value = None if row is None else encode(self._create_paper(number, row))
            topic = self.cluster.settings.input_topic
            producer.produce(topic, value, timestamp=timestamp, on_delivery=self._record_delivery, **routing)
        producer.poll(0)

    def publish_aborted(self, count, producer):
        """Queue versions of recent papers in a transaction that the caller will abort."""
        for number in self.rng.choices(range(len(self.newest_rows))[-_RECENT_PAPERS:], k=count):
            producer.produce(self.cluster.settings.input_topic, b'{"title": "Aborted"}', f"paper-{number}")

    def flush(self, producer=None):
        assert not (self.producer if producer is None else producer).flush(240)
        assert not self._delivery_errors, self._delivery_errors[:1]
        if self._unlocated_records:
            self._locate_records()

    def discard_compacted(self):
        """Stop expecting output for the records that compaction removed, and return their number."""
        start_offsets = {}
        for partition, offset in self._unaudited_positions:
            start_offsets[partition] = min(offset, start_offsets.get(partition, offset))
        retained = {(record.partition, record.offset) for record in self._scan_input(start_offsets)}
        compacted = self._unaudited_positions - retained
        self._unaudited_positions -= compacted
        return len(compacted)

    def audit_output(self):
        """Compare the input and the output since the previous audit."""
        output_counts = Counter()
        for message in self._read_new_output():
            headers, number, value = dict(message.headers()), _parse_number(message.key()), message.value()
            output_counts[int(headers[SOURCE_PARTITION]), int(headers[SOURCE_OFFSET])] += 1
            self._output_timestamps[number] = int(headers[SOURCE_TIMESTAMP])
            self._output_digests[number] = value and xxh3_64_intdigest(value)
        positions, self._unaudited_positions = self._unaudited_positions, set()
        return Audit(
            records=len(positions),
            lost=len(positions - output_counts.keys()),
            stale=sum(
                self._output_timestamps.get(number) != timestamp
                for number, timestamp in enumerate(self._newest_timestamps)
            ),
            phantom=len(output_counts.keys() - self._committed_positions),
            repeated=output_counts.total() - len(positions & output_counts.keys()),
        )

    def find_differences_from_classify(self, directory, arguments=()):
        """Return the papers whose last audited output is not `classify`'s event for their newest version."""
        path = directory / "newest-versions.jsonl"
        with path.open("wb") as file:
            for number, row in enumerate(self.newest_rows):
                if row is not None:
                    file.write(msgspec.json.encode(self._create_paper(number, row)) + b"\n")
        expected_digests = dict.fromkeys(range(len(self.newest_rows)))
        command = [sys.executable, "-m", "paperwire", "classify", path, *arguments]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            for line in process.stdout:
                number = _parse_number(msgspec.json.decode(line, type=_EventId).id)
                expected_digests[number] = xxh3_64_intdigest(line.rstrip())
        assert process.returncode == 0
        return {number for number, _ in expected_digests.items() ^ self._output_digests.items()}

    def _scan_input(self, start_offsets):
        """Yield the input records of the partitions in `start_offsets`, from those offsets to the end."""
        topic = self.cluster.settings.input_topic
        for batch in scan_topic(self.cluster, topic, start_offsets, self.cluster.get_end_offsets(topic)):
            yield from batch

    def _read_new_output(self):
        """Yield the unaudited output records, read by librdkafka as an independent client."""
        settings, offsets = self.cluster.settings, self._audited_offsets
        end_offsets = self.cluster.get_end_offsets(settings.output_topic)
        config = {
            "group.id": "audit",
            "enable.auto.commit": False,
            "fetch.queue.backoff.ms": 10,
            "log_level": 0,
        }
        with closing(Consumer({"bootstrap.servers": settings.bootstrap, **config})) as consumer:
            consumer.assign(
                [
                    TopicPartition(settings.output_topic, partition, offsets[partition])
                    for partition in end_offsets
                ]
            )
            while any(offsets[partition] < end for partition, end in end_offsets.items()):
                for message in wait_until(lambda: consumer.consume(5000, 0.1), description="output records"):
                    assert not message.error(), message.error()
                    offsets[message.partition()] = message.offset() + 1
                    yield message

    def _create_paper(self, number, row):
        return {**self.papers[row], "id": f"paper-{number}"}

    def _choose_version(self):
        """Return a paper number, and an index in `papers` or None for a withdrawal."""
        draw, row = self.rng.random(), self.rng.randrange(len(self.papers))
        if draw < UPDATE_SHARE + WITHDRAWAL_SHARE and self.newest_rows:
            number = self.rng.choice(range(len(self.newest_rows))[-_RECENT_PAPERS:])
            if draw < WITHDRAWAL_SHARE:
                return number, None
            self.updated_papers.add(number)
            return number, row
        self.newest_rows.append(None)
        self._newest_timestamps.append(0)
        return len(self.newest_rows) - 1, row

    def _record_delivery(self, error, message):
        if error:
            self._delivery_errors.append(error)
        elif message.offset() is None:  # librdkafka knows only that an earlier attempt was stored
            self._unlocated_records.add((message.partition(), message.key(), message.value()))
        else:
            self._add_position(message.partition(), message.offset())

    def _add_position(self, partition, offset):
        self._unaudited_positions.add((partition, offset))
        self._committed_positions.add((partition, offset))

    def _locate_records(self):
        """Find in the input topic the records that were acknowledged without an offset."""
        expected_records, self._unlocated_records = self._unlocated_records, set()
        found_records = set()
        for record in self._scan_input({partition: 0 for partition, _, _ in expected_records}):
            content = record.partition, record.key, record.value
            if (
                content in expected_records
                and (record.partition, record.offset) not in self._committed_positions
            ):
                self._add_position(record.partition, record.offset)
                found_records.add(content)
        assert found_records == expected_records


class _EventId(msgspec.Struct):
    id: str


def _parse_number(paper_id):
    return int(paper_id[len("paper-") :])
