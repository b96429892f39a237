"""The lease on the partitions of one assignment, and the batches that are read under it."""

import asyncio
import signal
import time
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from streams.kafka.commit_metadata import CommitMetadata

if TYPE_CHECKING:  # the supervisor imports this module, and should not load numba
    from streams.runtime.records import Records


class PartitionsRevokedError(Exception):
    """The lease has ended. The partitions' next owner resumes from the last committed offsets."""


def block_alarm_signal() -> None:
    """Block SIGALRM in the calling thread, so that the kernel delivers it directly to the main thread.

    Every other thread must call this: one that received the signal could delay the fence's handler.
    """
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGALRM})


class Lease:
    """The exclusive right to write the results of `partitions`, valid until `expiry_time`.

    Kafka reassigns partitions no sooner than one session timeout after the last heartbeat that it accepted.
    The membership thread renews the lease at each heartbeat, and the main thread writes under it.
    """

    def __init__(self, partitions: frozenset[int]) -> None:
        self.partitions = partitions
        self.expiry_time = 0.0
        self.closing = False
        """A rebalance or shutdown has begun: no batch is started, and the lease is not renewed."""
        self.ended = False
        self.pending_batches: deque[Batch] = deque()
        self.committable: dict[int, tuple[int, str]] = {}
        """The `(offset, metadata)` to commit for each partition."""
        self.committed: dict[int, tuple[int, str]] = {}

    def renew(self, expiry_time: float) -> None:
        if not self.closing:
            self.expiry_time = expiry_time

    def get_remaining_seconds(self) -> float:
        return 0 if self.ended else max(0, self.expiry_time - time.monotonic())

    async def wait_until_valid(self) -> None:
        """Wait until writing is safe. An expired lease is renewed if Kafka has kept the assignment."""
        while not self.get_remaining_seconds():
            if self.ended or self.closing:
                raise PartitionsRevokedError
            await asyncio.sleep(0.02)

    async def drain_batches(self) -> None:
        """Close the lease, and wait until the pending batches are done or the lease has expired."""
        self.closing = True
        while self.pending_batches and self.get_remaining_seconds():
            await asyncio.sleep(0.005)


class ExpiredRange(NamedTuple):
    """Offsets that Kafka deleted before they were read. `end_offset` is exclusive."""

    partition: int
    start_offset: int
    end_offset: int


@dataclass(eq=False)
class Batch:
    records: Records
    end_offsets: dict[int, int]
    """The next offset of each partition that advanced, past transaction markers and aborted records."""
    lease: Lease
    metadata: CommitMetadata
    expired_ranges: list[ExpiredRange] = field(default_factory=list)
    received: asyncio.Event = field(default_factory=asyncio.Event)
    """Set when the agent has received the batch, or Faust has dropped it."""

    @property
    def topic_id(self) -> str:
        """The id of the consumed topic, which changes when the topic is recreated."""
        return self.metadata.input_topic_id

    def mark_done(self, *, commit: bool = True) -> None:
        """Record that the batch's results are durable. With `commit`, its `end_offsets` are committed."""
        if self.lease.pending_batches.popleft() is not self:
            raise RuntimeError("Batch.mark_done was called out of order, so a commit would skip a batch.")
        if commit:
            self.mark_committable(self.end_offsets)

    def mark_committable(self, offsets: Mapping[int, int]) -> None:
        """Include `offsets` in the next commit."""
        metadata = self.metadata.encode()
        self.lease.committable.update(
            {partition: (offset, metadata) for partition, offset in offsets.items()}
        )
