"""The versions of selected papers on the input topic, and their order."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from kafka.consumer.fetcher import ConsumerRecord

from schemas.codec import decode
from schemas.errors import InvalidPaperError
from schemas.normalisation.record_decoder import RecordDecoder
from streams.kafka.cluster import Cluster
from streams.kafka.headers import ORIGIN, Header, get_trace_headers, parse_record_id
from streams.kafka.read import scan_topic
from streams.kafka.schema_registry import ValueDecoder

Position = tuple[int, int]  # (partition, offset)


@dataclass(frozen=True)
class PaperVersion:
    """An input record. A redriven copy has the `origin`, and therefore the age, of the record it copies."""

    position: Position
    origin: Position
    key: bytes | None
    value: bytes | None
    trace: list[Header]

    @classmethod
    def from_record(cls, record: ConsumerRecord) -> PaperVersion:
        origin = position = (record.partition, record.offset)
        with suppress(ValueError):
            topic, partition, offset = parse_record_id((dict(record.headers).get(ORIGIN) or b"").decode())
            origin = (partition, offset) if topic == record.topic else position
        return cls(position, origin, record.key, record.value, get_trace_headers(record.headers))

    @property
    def is_copy(self) -> bool:
        return self.origin != self.position


@dataclass(frozen=True)
class PaperIdentifier:
    """Finds the id of the paper that an input record is a version of, even if the record is invalid."""

    decoder: RecordDecoder
    value_decoder: ValueDecoder

    def get_paper_id(self, key: bytes | None, value: bytes | None) -> str:
        """Return "" if neither `key` nor `value` has an id."""
        key, fields = self.value_decoder.unframe_key(key), None
        with suppress(InvalidPaperError):
            if value is None:
                return self.decoder.get_withdrawn_id(key)
            value = self.value_decoder.unframe(value)
            with suppress(InvalidPaperError):
                return self.decoder.normalise_record(key, value).id
            fields = decode(value)
        value_id = str(fields.get("id") or "") if isinstance(fields, dict) else ""
        key_id = (key or b"").decode(errors="replace")
        return (value_id or key_id) if self.decoder.id_from == "paper" else (key_id or value_id)


@dataclass
class VersionHistory:
    """Reads the input from `next_offsets`, and keeps the versions of the papers in `paper_ids`."""

    cluster: Cluster
    identifier: PaperIdentifier
    paper_ids: Collection[str]
    next_offsets: Mapping[int, int]
    versions: dict[str, list[PaperVersion]] = field(default_factory=lambda: defaultdict(list))
    timestamps: dict[Position, int] = field(default_factory=dict)
    copies: dict[Position, list[PaperVersion]] = field(default_factory=lambda: defaultdict(list))
    """The redriven copies of all papers, by origin."""

    def read_to_end(self) -> None:
        topic = self.cluster.settings.input_topic
        end_offsets = self.cluster.get_end_offsets(topic)
        start_offsets = {partition: self.next_offsets.get(partition, 0) for partition in end_offsets}
        for records in scan_topic(self.cluster, topic, start_offsets, end_offsets):
            for record in records:
                paper_id = self.identifier.get_paper_id(record.key, record.value)
                if paper_id not in self.paper_ids and ORIGIN not in dict(record.headers):
                    continue
                version = PaperVersion.from_record(record)
                if version.is_copy:
                    self.copies[version.origin].append(version)
                if paper_id in self.paper_ids:
                    self.versions[paper_id].append(version)
                    self.timestamps[version.position] = record.timestamp
        self.next_offsets = end_offsets

    def is_newer(self, position: Position, other: Position) -> bool:
        """Compare by offset within a partition, and by record timestamp between partitions."""
        if position[0] == other[0]:
            return position[1] > other[1]
        return (self.timestamps.get(position, 0), position) > (self.timestamps.get(other, 0), other)

    def get_newest_version(self, paper_id: str) -> PaperVersion:
        newest, *others = self.versions[paper_id]
        for version in others:
            if self.is_newer(version.origin, newest.origin):
                newest = version
        return newest
