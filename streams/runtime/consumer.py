"""A Faust consumer that passes whole batches to its agent, and commits only those marked as done.

Faust's own consumer acknowledges an event even if the agent raises or a rebalance skips the event, and it
creates several tasks per record.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import aclosing
from typing import Any, cast

import faust
from faust.types import TP, ConsumerMessage, StreamT
from mode import Service

from streams.runtime import batch_reader
from streams.runtime.fetcher import BatchFetcher
from streams.runtime.lease import Batch, Lease
from streams.runtime.membership import MembershipThread
from streams.runtime.patches import BatchConsumerBase
from streams.runtime.positions import ConsumerConfig
from streams.runtime.shutdown import exit_on_error


async def iterate_batches(stream: StreamT) -> AsyncIterator[Batch]:
    """Yield an agent's batches in order. The agent must call `mark_done` on each, in the same order."""
    async for batch in stream:
        batch.received.set()
        if not batch.lease.closing:
            batch.lease.pending_batches.append(batch)
            yield batch


def get_valid_lease(app: faust.App) -> Lease | None:
    """Return the app's lease, or None while it is outside its consumer group."""
    lease = cast(BatchConsumer, app.consumer).lease
    return lease if lease and lease.get_remaining_seconds() else None


def get_assigned_partitions(app: faust.App) -> list[int]:
    lease = get_valid_lease(app)
    return sorted(lease.partitions) if lease else []


class BatchConsumer(BatchConsumerBase):
    thread_class = MembershipThread
    config: ConsumerConfig

    _offered_batch: Batch | None = None

    @property
    def lease(self) -> Lease | None:
        return self.get_thread().lease

    @Service.task
    async def _feed_agent(self) -> None:
        fetcher = BatchFetcher(self.config)
        with exit_on_error():
            await asyncio.to_thread(batch_reader.compile_kernels)
            while not self.should_stop:
                lease = self.lease
                if not lease or lease.closing or not self.flow_active or self.app.rebalancing:
                    await asyncio.sleep(0.05)
                    continue
                async with aclosing(fetcher.iterate_batches(lease)) as batches:
                    async for batch in batches:
                        if lease.closing:
                            break
                        await self._offer_batch(batch)

    async def _offer_batch(self, batch: Batch) -> None:
        """Return once the agent has received `batch`, so that at most one batch waits in memory."""
        if not batch.end_offsets:
            return
        topic, (partition, end_offset) = self.config.topic, next(iter(batch.end_offsets.items()))
        message = ConsumerMessage(
            topic=topic,
            partition=partition,
            offset=end_offset - 1,
            timestamp=0.0,
            timestamp_type=0,
            headers=[],
            key=None,
            value=cast(bytes, batch),
            checksum=None,
            serialized_key_size=0,
            serialized_value_size=0,
            tp=TP(topic, partition),
            generation_id=self.app.consumer_generation_id,
        )
        self._offered_batch = batch
        await self.callback(message)
        await batch.received.wait()
        self._offered_batch = None

    async def perform_seek(self) -> None:
        """`BatchFetcher` resolves the start offsets of each assignment."""

    async def verify_all_partitions_active(self) -> None:
        """Faust's stall check expects one event per record. The health service checks the lag instead."""

    async def wait_empty(self) -> None:
        """Finish and commit the pending batches. Faust calls this before a rebalance and before stopping."""
        if self.lease:
            await self.lease.drain_batches()
            await self.commit()
        if self._offered_batch:
            self._offered_batch.received.set()  # Faust has dropped it from the agent's queue

    async def commit(self, topics: Any = None, start_new_transaction: bool = True) -> bool:
        lease, thread = self.lease, self.get_thread()
        offsets = dict(lease.committable.items() - lease.committed.items()) if lease else {}
        if offsets:
            await thread.run_coroutine(thread.commit_offsets(lease, offsets))
        return bool(offsets)
