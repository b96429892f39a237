"""Write records to Kafka in order, retrying until the broker has acknowledged them."""

import asyncio
import logging
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import NamedTuple

from aiokafka import errors
from aiokafka.client import AIOKafkaClient
from aiokafka.errors import KafkaError
from aiokafka.protocol.produce import ProduceRequest
from aiokafka.protocol.transaction import InitProducerIdRequest
from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type, wait_exponential

from streams.kafka.settings import Settings
from streams.runtime import metrics
from streams.runtime.batch_writer import BatchWriter, ProducerState, RecordBatchBytes
from streams.runtime.clients import (
    REQUEST_TIMEOUT_MS,
    connect_client,
    describe_error,
    get_error_code,
    get_leader,
)
from streams.runtime.fence import Fence
from streams.runtime.lease import Lease
from streams.runtime.options import WorkerOptions
from streams.runtime.partitions import compute_partitions
from streams.runtime.records import Records

log = logging.getLogger(__name__)

MAX_REQUEST_BYTES = 1_000_000
"""Below Kafka's default max.message.bytes (1,048,588) and the request limit of Event Hubs (1,046,528)."""
MIN_REQUEST_BYTES = 32 << 10
"""A disconnection during a smaller request is never attributed to its size."""
MAX_DISCONNECTS = 3
"""A broker closes the connection on a request over its socket.request.max.bytes, with no error code."""

_ALL_REPLICAS = -1
_REPLICATION_TIMEOUT_MS = REQUEST_TIMEOUT_MS * 2 // 3  # the broker responds before the client times out
_SEQUENCE_MODULUS = 1 << 31
_TOO_LARGE_ERRORS = (errors.MessageSizeTooLargeError, errors.RecordListTooLargeError)
_PRODUCER_STATE_ERRORS = (
    errors.OutOfOrderSequenceNumber,
    errors.InvalidProducerEpoch,
    errors.UnknownProducerId,
)
_FIRST_RETRY_SECONDS = 0.1
_REMEDIES = {
    "NOT_ENOUGH_REPLICAS": " Fewer replicas than min.insync.replicas are in sync.",
    "TOPIC_AUTHORIZATION_FAILED": " See docs/operations.md for the required ACLs.",
    "UNKNOWN_TOPIC_OR_PARTITION": " The topic does not exist.",
}


@dataclass
class _Transfer:
    """The state of one call of `Producer.send`."""

    topic: str
    records: Records
    writer: BatchWriter
    lease: Lease
    pending_rows: dict[int, list[int]]
    """By partition, the rows that Kafka has not acknowledged."""
    partition_count: int = 0
    batches: dict[int, RecordBatchBytes] = field(default_factory=dict)
    """A retry sends the same bytes, so that the broker recognises a batch that it has already stored."""
    oversized_rows: list[int] = field(default_factory=list)
    disconnect_count: int = 0

    def assign_partitions(self, partition_count: int) -> None:
        partitions, rows_by_partition = compute_partitions(self.records, partition_count), defaultdict(list)
        for row in sorted(chain.from_iterable(self.pending_rows.values())):
            rows_by_partition[partitions[row]].append(row)
        self.pending_rows, self.partition_count = rows_by_partition, partition_count

    def remove_batch(self, partition: int) -> list[int]:
        """Remove the rows of the partition's current batch from `pending_rows`, and return them."""
        rows, record_count = self.pending_rows.pop(partition), self.batches.pop(partition).record_count
        if len(rows) > record_count:
            self.pending_rows[partition] = rows[record_count:]
        return rows[:record_count]


class _Request(NamedTuple):
    node_id: int
    batches: dict[int, RecordBatchBytes]

    def get_size(self) -> int:
        return sum([len(batch.data) for batch in self.batches.values()])


class Producer:
    """An idempotent producer with at most one batch in flight per partition. Await one `send` at a time."""

    def __init__(self, settings: Settings, options: WorkerOptions) -> None:
        self._settings, self._compression = settings, options.compression
        self._client: AIOKafkaClient | None = None
        self._identity: tuple[int, int] | None = None
        """The producer id and epoch."""
        self._sequences: Counter[tuple[str, int]] = Counter()
        self._max_batch_bytes: dict[str, int] = defaultdict(lambda: MAX_REQUEST_BYTES)
        self._max_request_bytes = MAX_REQUEST_BYTES
        self.request_written = asyncio.Event()
        """Set as each produce request is written to its socket."""

    def compile_kernels(self) -> None:
        records = Records.from_items([(b"", b"", [])])
        compute_partitions(records, 1)
        BatchWriter(records, "none").build_batch([0], MAX_REQUEST_BYTES, ProducerState(0, 0, 0))

    async def send(self, topic: str, records: Records, lease: Lease) -> list[int]:
        """Write `records` to the partitions of their keys, and return the rows that are too large for Kafka.

        Any other failure is logged and retried until `lease` ends, which raises `PartitionsRevokedError`.
        """
        if not len(records):
            return []
        writer = BatchWriter(records, self._compression)
        transfer = _Transfer(topic, records, writer, lease, pending_rows={0: list(range(len(records)))})
        try:
            try:
                await self._send_pending_rows(transfer)  # setting up retries costs as much as a small request
            except KafkaError as error:
                _report_failure(topic, error)
            if transfer.pending_rows:
                await self._retry_pending_rows(transfer)
        except BaseException:
            self._identity = None  # the broker may hold batches that the sequence numbers do not count
            raise
        return sorted(transfer.oversized_rows)

    async def close(self) -> None:
        client, self._client = self._client, None
        if client:
            await client.close()

    async def _retry_pending_rows(self, transfer: _Transfer) -> None:
        await asyncio.sleep(_FIRST_RETRY_SECONDS)
        # Not the call form: its state is a reference cycle that would keep `transfer` in memory.
        async for attempt in AsyncRetrying(
            retry=retry_if_exception_type(KafkaError),
            wait=wait_exponential(multiplier=2 * _FIRST_RETRY_SECONDS, max=2),
            before_sleep=partial(_report_attempt, transfer.topic),
        ):
            with attempt:
                await self._send_pending_rows(transfer)

    async def _send_pending_rows(self, transfer: _Transfer) -> None:
        while transfer.pending_rows:
            await transfer.lease.wait_until_valid()
            if not self._client:
                self._client = await connect_client(self._settings)
                self._fence = Fence(self._client, self.request_written.set)
            try:
                await self._send_round(self._client, transfer)
            except KafkaError:
                self._client.force_metadata_update()
                raise

    async def _send_round(self, client: AIOKafkaClient, transfer: _Transfer) -> None:
        """Send one batch to each partition that has pending rows, and raise the first error."""
        partition_count = await _fetch_partition_count(client, transfer.topic)
        if partition_count != transfer.partition_count:
            if transfer.batches:
                self._identity = None
            transfer.assign_partitions(partition_count)
        if not self._identity:
            self._identity = await _fetch_producer_identity(client)
            self._sequences.clear()
            transfer.batches.clear()
        requests = self._build_requests(client, transfer, self._identity)
        tasks = [
            asyncio.create_task(self._send_request(transfer, request), eager_start=True)
            for request in requests
        ]
        outcomes = await asyncio.gather(*tasks, return_exceptions=True)
        disconnected = [
            request
            for request, outcome in zip(requests, outcomes, strict=True)
            if isinstance(outcome, errors.KafkaConnectionError) and transfer.lease.get_remaining_seconds()
        ]
        # After a timeout it is the client that closes the connection, which fails its other requests too.
        has_timed_out = any(isinstance(outcome, errors.RequestTimedOutError) for outcome in outcomes)
        transfer.disconnect_count = transfer.disconnect_count + 1 if disconnected and not has_timed_out else 0
        if transfer.disconnect_count >= MAX_DISCONNECTS:
            self._reduce_request_size(transfer, max(disconnected, key=_Request.get_size))
        for outcome in outcomes:
            if outcome:
                raise outcome
        if not requests:
            raise errors.LeaderNotAvailableError(f"partitions {sorted(transfer.pending_rows)}")

    def _build_requests(
        self, client: AIOKafkaClient, transfer: _Transfer, identity: tuple[int, int]
    ) -> list[_Request]:
        """Pack the next batch of each partition that has a leader into requests of a bounded size."""
        topic, requests = transfer.topic, []
        max_batch_bytes = min(self._max_batch_bytes[topic], self._max_request_bytes)
        open_requests: dict[int, tuple[_Request, int]] = {}
        for partition, rows in transfer.pending_rows.items():
            if (node_id := get_leader(client, topic, partition)) is None:
                continue
            if partition not in transfer.batches:
                state = ProducerState(*identity, self._sequences[topic, partition] % _SEQUENCE_MODULUS)
                transfer.batches[partition] = transfer.writer.build_batch(rows, max_batch_bytes, state)
            batch = transfer.batches[partition]
            request, size = open_requests.get(node_id, (None, 0))
            if request is None or size + len(batch.data) > self._max_request_bytes:
                request, size = _Request(node_id, {}), 0
                requests.append(request)
            request.batches[partition] = batch
            open_requests[node_id] = request, size + len(batch.data) + 8  # its partition and length
        return requests

    async def _send_request(self, transfer: _Transfer, request: _Request) -> None:
        """Send `request`, remove its acknowledged batches from `transfer`, and raise a partition's error."""
        partition_data = [(partition, batch.data) for partition, batch in request.batches.items()]
        produce = ProduceRequest(
            None, _ALL_REPLICAS, _REPLICATION_TIMEOUT_MS, [(transfer.topic, partition_data)]
        )
        response = await self._fence.send_request(request.node_id, produce, transfer.lease)
        failure = None
        for partition, error_code, *_ in response.topics[0][1]:
            error_type, batch = errors.for_code(error_code), request.batches[partition]
            if error_type in (errors.NoError, errors.DuplicateSequenceNumber):
                self._sequences[transfer.topic, partition] += len(transfer.remove_batch(partition))
            elif error_type not in _TOO_LARGE_ERRORS:
                failure = error_type(f"partition {partition}")
            elif batch.record_count == 1:
                transfer.oversized_rows += transfer.remove_batch(partition)
            else:
                limit = min(self._max_batch_bytes[transfer.topic], batch.uncompressed_bytes // 2)
                self._max_batch_bytes[transfer.topic] = limit
            if error_type in _TOO_LARGE_ERRORS + _PRODUCER_STATE_ERRORS:
                self._identity = None  # different records must never reuse a sequence number
        if failure:
            raise failure

    def _reduce_request_size(self, transfer: _Transfer, request: _Request) -> None:
        """Handle repeated disconnections during `request` by a broker that accepts new connections."""
        size = request.get_size()
        if size <= MIN_REQUEST_BYTES:
            return
        log.warning(
            f"The broker closed the connection during {MAX_DISCONNECTS} requests in a row. "
            "Assuming that they exceed its socket.request.max.bytes.",
            extra={"request_bytes": size},
        )
        if sum([batch.record_count for batch in request.batches.values()]) == 1:
            transfer.oversized_rows += transfer.remove_batch(next(iter(request.batches)))
        else:
            self._max_request_bytes = max(min(size, self._max_request_bytes) // 2, MIN_REQUEST_BYTES)
        self._identity, transfer.disconnect_count = None, 0


async def _fetch_partition_count(client: AIOKafkaClient, topic: str) -> int:
    if not client.cluster.partitions_for_topic(topic):
        await client.add_topic(topic)
    if partitions := client.cluster.partitions_for_topic(topic):
        return len(partitions)
    if topic in client.cluster.unauthorized_topics:
        raise errors.TopicAuthorizationFailedError
    raise errors.UnknownTopicOrPartitionError


async def _fetch_producer_identity(client: AIOKafkaClient) -> tuple[int, int]:
    response = await client.send(client.get_random_node(), InitProducerIdRequest(None, REQUEST_TIMEOUT_MS))
    if response.error_code:
        raise errors.for_code(response.error_code)("InitProducerId")
    return response.producer_id, response.producer_epoch


def _report_attempt(topic: str, state: RetryCallState) -> None:
    if state.outcome and (error := state.outcome.exception()):
        _report_failure(topic, error)


def _report_failure(topic: str, error: BaseException) -> None:
    code = get_error_code(error)
    metrics.SEND_FAILURES.inc()
    log.error(
        f"Cannot write to {topic}: {code}.{_REMEDIES.get(code, '')} Retrying.",
        extra={"cause": describe_error(error)},
    )
