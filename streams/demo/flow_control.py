"""Passing papers through the embedded broker, which retains only the last 5 MB of each partition.

The bytes in flight are limited so that no unread record is dropped, and every paper is matched to its output.
"""

import sqlite3
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from kafka.consumer.fetcher import ConsumerRecord

from schemas.codec import ENCODERS
from schemas.errors import PaperwireError
from schemas.paper import Paper, Rejected, Withdrawal
from streams.index.database import get_output_offsets, open_for_reading
from streams.kafka.cluster import Cluster
from streams.kafka.dead_letter import DeadLetter
from streams.kafka.headers import SOURCE_OFFSET, SOURCE_PARTITION
from streams.kafka.publish import Publisher
from streams.kafka.read import Reader

# The sum of these three is about the retention limit, even if all records go to one partition.
_MAX_IN_FLIGHT_BYTES = 3_000_000  # published, and not yet read back
_MAX_UNINDEXED_BYTES = 1_200_000  # read back, and not yet indexed, per partition
_MAX_PAPER_BYTES = 1_000_000  # as on Kafka; the broker does not serve the oldest batch that it retains
_EVENT_OVERHEAD_BYTES = 2_000  # approximately what classification adds to a paper
_TIMEOUT_SECONDS = 90


class _IndexBacklog:
    """The output records that the paper index at `path` has not stored yet."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._offsets_and_sizes: dict[int, deque[tuple[int, int]]] = defaultdict(deque)
        self._byte_counts: dict[int, int] = defaultdict(int)

    def add_records(self, records: Iterable[ConsumerRecord]) -> None:
        for record in records:
            size = len(record.value or b"")
            self._offsets_and_sizes[record.partition].append((record.offset, size))
            self._byte_counts[record.partition] += size

    def is_full(self) -> bool:
        if max(self._byte_counts.values(), default=0) < _MAX_UNINDEXED_BYTES:
            return False
        # The database does not exist until the index process has started.
        with suppress(sqlite3.DatabaseError), closing(open_for_reading(self._path)) as connection:
            for partition, next_offset in get_output_offsets(connection).items():
                records = self._offsets_and_sizes[partition]
                while records and records[0][0] < next_offset:
                    self._byte_counts[partition] -= records.popleft()[1]
        return max(self._byte_counts.values()) >= _MAX_UNINDEXED_BYTES


@dataclass(slots=True)
class _PendingRecord:
    size: int
    is_done: bool = False
    output: ConsumerRecord | None = None
    """The event or withdrawal. It stays None for a dead letter."""


class FlowController:
    """`check_worker` raises if the worker has failed. With `index_path`, it also waits for the index."""

    def __init__(
        self, cluster: Cluster, check_worker: Callable[[], None], index_path: Path | None = None
    ) -> None:
        self.delivered_count = 0
        self.rejected: list[Rejected] = []
        self._cluster, self._check_worker = cluster, check_worker
        self._backlog = _IndexBacklog(index_path) if index_path else None
        self._pending: deque[_PendingRecord] = deque()
        self._pending_by_key: dict[bytes | None, deque[_PendingRecord]] = defaultdict(deque)
        self._in_flight_bytes = 0
        self._last_source_offsets: dict[bytes | None, int] = {}
        self._dead_letter_origins: set[str] = set()

    def stream_papers(self, papers: Iterable[Paper | Withdrawal]) -> Iterator[list[ConsumerRecord]]:
        """Yield batches of output records in input order: one for each paper that is not in `rejected`."""
        cluster, records = self._cluster, self._encode_papers(papers)
        output_topic, dead_topic = cluster.settings.output_topic, cluster.settings.dead_topic
        with (
            Publisher(cluster) as publisher,
            Reader(cluster, output_topic, cluster.get_end_offsets(output_topic)) as output_reader,
            Reader(cluster, dead_topic, cluster.get_end_offsets(dead_topic)) as dead_letter_reader,
        ):
            record, progress_time = next(records, None), time.monotonic()
            while record or self._pending:
                if not (self._backlog and self._backlog.is_full()):
                    while record and self._try_reserve(*record):
                        publisher.send(*record)
                        record, progress_time = next(records, None), time.monotonic()
                self._poll_output(output_reader)
                self._poll_dead_letters(dead_letter_reader)
                if outputs := self._pop_completed():
                    yield outputs
                    progress_time = time.monotonic()
                self._check_worker()
                if time.monotonic() > progress_time + _TIMEOUT_SECONDS:
                    raise self._create_timeout_error()

    def _encode_papers(self, papers: Iterable[Paper | Withdrawal]) -> Iterator[tuple[bytes, bytes | None]]:
        for paper in papers:
            value = ENCODERS["json"](paper) if isinstance(paper, Paper) else None
            if value is None or len(value) <= _MAX_PAPER_BYTES:
                yield paper.id.encode(), value
            else:
                detail = f"its {len(value):,} bytes exceed the demo's limit of 1 MB; classify accepts it"
                self.rejected.append(Rejected("too_large", detail, paper.id))

    def _try_reserve(self, key: bytes, value: bytes | None) -> bool:
        """Add the record to the pending ones, unless that would exceed `_MAX_IN_FLIGHT_BYTES`."""
        size = len(value or b"") + _EVENT_OVERHEAD_BYTES
        if self._in_flight_bytes + size > _MAX_IN_FLIGHT_BYTES:
            return False
        self._pending.append(pending := _PendingRecord(size))
        self._pending_by_key[key].append(pending)
        self._in_flight_bytes += size
        return True

    def _poll_output(self, reader: Reader) -> None:
        records = reader.poll(0.02)
        if self._backlog:
            self._backlog.add_records(records)
        for record in records:
            headers = dict(record.headers)
            partition, offset = headers.get(SOURCE_PARTITION), int(headers.get(SOURCE_OFFSET) or 0)
            if offset > self._last_source_offsets.get(
                partition, -1
            ):  # a restarted worker repeats some events
                self._last_source_offsets[partition] = offset
                self._mark_done(record.key, record)

    def _poll_dead_letters(self, reader: Reader) -> None:
        for record in reader.poll(0):
            if record.value is not None:
                letter = DeadLetter.from_record(record.key, record.value, record.headers)
                if letter.origin not in self._dead_letter_origins and self._mark_done(letter.key, None):
                    self.rejected.append(Rejected(letter.reason, letter.detail, (letter.key or b"").decode()))
                self._dead_letter_origins.add(letter.origin)

    def _mark_done(self, key: bytes | None, output: ConsumerRecord | None) -> bool:
        """Complete the oldest pending record with `key`. Return False if another producer published it."""
        if not (queue := self._pending_by_key.get(key)):
            return False
        pending = queue.popleft()
        pending.is_done, pending.output = True, output
        if not queue:
            del self._pending_by_key[key]
        return True

    def _pop_completed(self) -> list[ConsumerRecord]:
        """Return the outputs of the completed records that precede the first incomplete one."""
        outputs = []
        while self._pending and self._pending[0].is_done:
            pending = self._pending.popleft()
            self._in_flight_bytes -= pending.size
            if pending.output is not None:
                outputs.append(pending.output)
        self.delivered_count += len(outputs)
        return outputs

    def _create_timeout_error(self) -> PaperwireError:
        missing_count = sum(map(len, self._pending_by_key.values()))
        cause = (
            f"{missing_count:,} papers had no event" if missing_count else "The paper index made no progress"
        )
        return PaperwireError(f"{cause} within {_TIMEOUT_SECONDS} s, after {self.delivered_count:,} events.")
