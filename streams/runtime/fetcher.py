"""Fetch the partitions of a lease, and cut the responses into batches."""

import asyncio
import logging
import time
from collections import defaultdict, deque
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from aiokafka.client import AIOKafkaClient
from aiokafka.errors import (
    KafkaError,
    LeaderNotAvailableError,
    OffsetOutOfRangeError,
    TopicAuthorizationFailedError,
    for_code,
)
from aiokafka.protocol.fetch import FetchRequest

from streams.kafka.commit_metadata import CommitMetadata
from streams.kafka.errors import BrokerAccessError, BrokerError
from streams.runtime import metrics
from streams.runtime.batch_reader import CorruptBatchError, Segment, iterate_segments, parse_segments
from streams.runtime.clients import (
    connect_client,
    create_access_error,
    describe_error,
    get_error_code,
    get_leader,
)
from streams.runtime.lease import Batch, Lease
from streams.runtime.positions import ConsumerConfig, PositionResolver
from streams.runtime.records import Records

log = logging.getLogger(__name__)

FETCH_BYTES = 4 << 20
"""Requested from all brokers together. A broker returns its first batch even if that is larger."""
PARTITION_FETCH_BYTES = 1 << 20
PARSE_BYTES = 4 << 20
"""Decompressed and parsed at a time."""
BATCH_BYTES = 2 << 20  # keeps a batch of full texts near 50 ms

_STRAGGLER_SECONDS = 0.002  # the wait for other brokers' responses once one has arrived
_TOPIC_ID_POLL_SECONDS = 3
_BACKOFF_SECONDS = 0.25
_READ_COMMITTED = 1


class _PendingFetch(NamedTuple):
    partitions: list[int]
    task: asyncio.Task[Any]


class BatchFetcher:
    """Keeps at most one fetch per broker in flight or in memory, so that a backlog stays in Kafka."""

    def __init__(self, config: ConsumerConfig) -> None:
        self._config, self._resolver = config, PositionResolver(config)
        self._client: AIOKafkaClient | None = None
        self._fetches: dict[int, _PendingFetch] = {}
        self._positions: dict[int, int] = {}
        """The next offset of each partition, least recently served first."""
        self._out_of_range: set[int] = set()
        self._next_fetch_time = 0.0

    async def iterate_batches(self, lease: Lease) -> AsyncGenerator[Batch]:
        """Yield batches until `lease` closes. The first has no records, and holds the initial positions."""
        metadata: CommitMetadata | None = None
        metadata_poll = asyncio.create_task(self._poll_metadata())
        try:
            while not lease.closing:
                try:
                    if metadata is None or self._out_of_range or metadata_poll.done():
                        current = await self._get_current_metadata(metadata_poll, metadata)
                        metadata_poll.cancel()
                        metadata_poll = asyncio.create_task(self._poll_metadata())
                        if batch := await self._resolve_positions(lease, metadata, current):
                            metadata = current
                            yield batch
                    assert metadata is not None
                    async for records, end_offsets in self._fetch_records():
                        yield Batch(records, end_offsets, lease, metadata)
                except BrokerAccessError:
                    raise
                except (BrokerError, KafkaError) as error:
                    self._report_error(error)
                    await asyncio.sleep(_BACKOFF_SECONDS)
        finally:
            metadata_poll.cancel()
            self._cancel_fetches()

    async def _poll_metadata(self) -> CommitMetadata | None:
        await asyncio.sleep(_TOPIC_ID_POLL_SECONDS)
        with suppress(BrokerError):  # fetches report an outage, and the health service a missing topic
            return await asyncio.to_thread(self._resolver.fetch_metadata)
        return None

    async def _get_current_metadata(
        self, poll: asyncio.Task[CommitMetadata | None], known: CommitMetadata | None
    ) -> CommitMetadata:
        if known is None or self._out_of_range:
            return await asyncio.to_thread(self._resolver.fetch_metadata)
        return poll.result() or known

    async def _resolve_positions(
        self, lease: Lease, known: CommitMetadata | None, current: CommitMetadata
    ) -> Batch | None:
        """Set the positions that are unknown or invalid, and return an empty batch that commits them."""
        resolver, expired_ranges = self._resolver, []
        if known is None or resolver.report_recreated_topics(known, current):
            positions = await asyncio.to_thread(resolver.fetch_positions, lease.partitions, current)
            self._cancel_fetches()
            self._positions = {}
        elif self._out_of_range:
            positions = await asyncio.to_thread(resolver.fetch_start_offsets, self._out_of_range)
            for partition, start_offset in positions.items():
                expired_ranges += resolver.report_reset(partition, self._positions[partition], start_offset)
        else:
            return None
        self._positions.update(positions)
        self._out_of_range.clear()
        return Batch(Records.from_items([]), positions, lease, current, expired_ranges)

    async def _fetch_records(self) -> AsyncIterator[tuple[Records, dict[int, int]]]:
        """Wait for the next responses, and yield their records with the end offsets, a batch at a time."""
        if (delay := self._next_fetch_time - time.monotonic()) > 0:
            await asyncio.sleep(delay)
        await self._start_fetches()
        if not (tasks := [fetch.task for fetch in self._fetches.values()]):
            await asyncio.sleep(_BACKOFF_SECONDS)
            return
        _, pending = await asyncio.wait(tasks, timeout=1, return_when=asyncio.FIRST_COMPLETED)
        if pending:
            await asyncio.wait(pending, timeout=_STRAGGLER_SECONDS)
        response_time = time.monotonic()
        readers, stable_offsets = self._collect_responses()
        while readers:
            for part in self._parse_segments(self._take_segments(readers)):
                yield part
        if stable_offsets and all(
            self._positions[partition] >= end for partition, end in stable_offsets.items()
        ):
            self._next_fetch_time = max(self._next_fetch_time, response_time + self._config.fetch_interval)

    async def _start_fetches(self) -> None:
        topic = self._config.topic
        if not self._client:
            self._client = await connect_client(self._config.settings)
            await self._client.add_topic(topic)
        in_flight = {partition for fetch in self._fetches.values() for partition in fetch.partitions}
        partitions_by_node = defaultdict(list)
        for partition in self._positions:
            if partition not in in_flight:
                partitions_by_node[get_leader(self._client, topic, partition)].append(partition)
        if partitions_by_node.pop(None, None):
            self._report_error(LeaderNotAvailableError())
        # Kafka answers a fetch as soon as it has data, while the embedded broker waits for the whole time.
        max_wait_ms = 20 if self._config.settings.embedded else 500
        max_bytes = FETCH_BYTES // max(1, len(partitions_by_node.keys() | self._fetches.keys()))
        for node_id, partitions in partitions_by_node.items():
            if node_id is not None and node_id not in self._fetches:
                # The broker fills its response in request order, so the least recently served come first.
                offsets = [
                    (partition, self._positions[partition], PARTITION_FETCH_BYTES) for partition in partitions
                ]
                request = FetchRequest(max_wait_ms, 1, max_bytes, _READ_COMMITTED, [(topic, offsets)])
                task = asyncio.create_task(self._send_fetch(self._client, node_id, request), eager_start=True)
                self._fetches[node_id] = _PendingFetch(partitions, task)

    async def _send_fetch(self, client: AIOKafkaClient, node_id: int, request: FetchRequest) -> list[Any]:
        """Return the response's partition entries. After an error, delay only this broker's next fetch."""
        try:
            response = await client.send(node_id, request)
            if error_code := getattr(response, "error_code", 0):
                raise for_code(error_code)()
        except KafkaError as error:
            self._report_error(error)
            await asyncio.sleep(_BACKOFF_SECONDS)
            return []
        return [entry for _, entries in response.topics for entry in entries]

    def _collect_responses(self) -> tuple[deque[Iterator[Segment]], dict[int, int]]:
        """Return a segment iterator and the last stable offset for each partition that has new data."""
        readers: deque[Iterator[Segment]] = deque()
        stable_offsets = {}
        for node_id in [node_id for node_id, fetch in self._fetches.items() if fetch.task.done()]:
            for partition, error_code, _, stable_offset, *fields, data in self._fetches.pop(
                node_id
            ).task.result():
                if error_code:
                    self._handle_partition_error(partition, for_code(error_code)())
                elif data:
                    # The position of aborted_transactions depends on the version. It is the only array.
                    aborted = next((field for field in fields if isinstance(field, list)), ())
                    readers.append(iterate_segments(partition, self._positions[partition], data, aborted))
                    stable_offsets[partition] = stable_offset
        return readers, stable_offsets

    def _handle_partition_error(self, partition: int, error: KafkaError) -> None:
        if isinstance(error, OffsetOutOfRangeError):
            self._out_of_range.add(partition)
        elif isinstance(error, TopicAuthorizationFailedError):
            raise create_access_error(self._config.settings, f"read {self._config.topic}", error)
        else:
            self._report_error(error)
            self._next_fetch_time = time.monotonic() + _BACKOFF_SECONDS

    def _take_segments(self, readers: deque[Iterator[Segment]]) -> list[Segment]:
        """Take segments from the partitions in turn, up to `PARSE_BYTES`. Remove exhausted readers."""
        segments, byte_count = [], 0
        while readers and byte_count < PARSE_BYTES:
            reader = readers.popleft()
            try:
                if segment := next(reader, None):
                    segments.append(segment)
                    byte_count += segment[0].byte_count
                    readers.append(reader)
            except CorruptBatchError as error:
                self._report_error(error)
                self._next_fetch_time = time.monotonic() + _BACKOFF_SECONDS
        return segments

    def _parse_segments(self, segments: list[Segment]) -> Iterator[tuple[Records, dict[int, int]]]:
        """Advance the positions past `segments`, and yield their records in parts of at most one batch."""
        if not segments:
            return
        records = parse_segments(segments)
        end_offsets = _get_end_offsets(records)
        for info, _ in segments:
            end_offset = max(
                end_offsets.get(info.partition, self._positions[info.partition]), info.next_offset
            )
            end_offsets[info.partition] = end_offset
        if len(records) > self._config.batch_size or len(records.data) > BATCH_BYTES:
            # Interleave the partitions, so that a batch's results spread over many output partitions.
            positions = np.zeros(max(end_offsets) + 1, np.int64)
            positions[list(end_offsets)] = [self._positions[partition] for partition in end_offsets]
            ranks = records.table["offset"] - positions[records.table["partition"]]
            records = records[ranks.argsort(kind="stable")]
        for partition, end_offset in end_offsets.items():
            del self._positions[partition]  # moves it to the end of the next request
            self._positions[partition] = end_offset
        *parts, last_part = records.split_by_size(self._config.batch_size, BATCH_BYTES) or [records]
        for part in parts:
            yield part, _get_end_offsets(part)
        yield last_part, end_offsets

    def _cancel_fetches(self) -> None:
        while self._fetches:
            self._fetches.popitem()[1].task.cancel()

    def _report_error(self, error: Exception) -> None:
        code = getattr(error, "code", None) or get_error_code(error)
        metrics.FETCH_FAILURES.labels(code).inc()
        log.warning(
            f"Cannot read {self._config.topic}: {code}. Retrying.", extra={"cause": describe_error(error)}
        )
        if self._client:
            self._client.force_metadata_update()


def _get_end_offsets(records: Records) -> dict[int, int]:
    """Return the offset after each partition's last record."""
    return dict(zip(records.table["partition"].tolist(), (records.table["offset"] + 1).tolist(), strict=True))
