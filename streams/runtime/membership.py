"""The consumer group thread. Heartbeats, rebalances and commits continue here while the agent computes."""

import asyncio
import logging
import time
from collections.abc import Coroutine, Mapping
from typing import Any

from aiokafka import TopicPartition
from aiokafka.coordinator.assignors.roundrobin import RoundRobinPartitionAssignor
from aiokafka.coordinator.protocol import ConsumerProtocolMemberAssignment
from aiokafka.errors import (
    GroupAuthorizationFailedError,
    InvalidSessionTimeoutError,
    KafkaConnectionError,
    KafkaError,
    TopicAuthorizationFailedError,
)
from aiokafka.protocol.group import HeartbeatRequest
from tenacity import AsyncRetrying, retry_if_exception_type, wait_fixed

from schemas.errors import OptionError
from streams.runtime import metrics
from streams.runtime.clients import create_access_error, describe_error
from streams.runtime.lease import Lease, block_alarm_signal
from streams.runtime.patches import MembershipThreadBase
from streams.runtime.shutdown import exit_on_error

log = logging.getLogger(__name__)

LEASE_FRACTION = 0.8
"""Of the session timeout. The remainder lets a last request reach the broker."""
_COMMIT_TIMEOUT_SECONDS = 3
_ERROR_POLL_SECONDS = 0.5


class BroadcastAssignor(RoundRobinPartitionAssignor):
    """Assigns every partition to every member, for apps whose instances each need the whole topic."""

    name = "broadcast"

    @classmethod
    def assign(cls, cluster: Any, members: Mapping[str, Any]) -> dict[str, Any]:
        return {
            member_id: ConsumerProtocolMemberAssignment(
                cls.version,
                [(topic, sorted(cluster.partitions_for_topic(topic) or ())) for topic in member.subscription],
                b"",
            )
            for member_id, member in members.items()
        }


class MembershipThread(MembershipThreadBase):
    consumer: Any
    lease: Lease | None = None

    async def run_coroutine[T](self, coroutine: Coroutine[Any, Any, T]) -> T:
        """Run `coroutine` in this thread, and await it from the main thread."""
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(coroutine, self.thread_loop))

    async def on_start(self) -> None:
        block_alarm_signal()
        self.thread_loop.set_exception_handler(_ignore_kafka_errors)
        self.assignor = BroadcastAssignor if self.consumer.config.broadcast else None
        await AsyncRetrying(retry=retry_if_exception_type(KafkaConnectionError), wait=wait_fixed(1))(
            self._start_consumer
        )
        self.wrap_coordinator_requests(self._renew_lease_on_heartbeat)
        self._error_task = asyncio.create_task(self._poll_coordinator_errors())

    async def on_thread_stop(self) -> None:
        self._error_task.cancel()
        await super().on_thread_stop()

    async def on_partitions_assigned(self, assigned: Any, generation_id: int = 0) -> None:
        consumer = self.get_consumer()
        partitions = [tp for tp in consumer.assignment() if tp.topic == self.consumer.config.topic]
        consumer.pause(*partitions)  # `BatchFetcher` reads them instead of aiokafka's fetcher
        self.lease = Lease(frozenset(tp.partition for tp in partitions))
        metrics.REBALANCES.inc()
        log.info("Partitions assigned.", extra={"partitions": sorted(self.lease.partitions)})
        await super().on_partitions_assigned(assigned, generation_id)
        await self.send_heartbeat()  # the lease becomes valid with its first heartbeat

    async def on_partitions_revoked(self, revoked: Any) -> None:
        if self.lease:
            self.lease.closing = True
        await super().on_partitions_revoked(revoked)
        if self.lease:
            await self.lease.drain_batches()  # Faust skips `wait_empty` while it is stopping
            self.lease.ended = True

    async def commit_offsets(self, lease: Lease, offsets: dict[int, tuple[int, str]]) -> None:
        """Commit once. After a failure, `offsets` are committed later or their records are read again."""
        if lease.ended:
            return
        topic = self.consumer.config.topic
        try:
            async with asyncio.timeout(_COMMIT_TIMEOUT_SECONDS):
                await self.get_consumer().commit(
                    {TopicPartition(topic, partition): commit for partition, commit in offsets.items()}
                )
        except (KafkaError, TimeoutError) as error:
            log.warning("Could not commit offsets.", extra={"cause": describe_error(error)})
        else:
            lease.committed.update(offsets)
            metrics.LAST_COMMIT.set_to_current_time()

    async def _start_consumer(self) -> None:
        try:
            await super().on_start()
        except KafkaConnectionError:
            await self.get_consumer().stop()
            raise

    async def _renew_lease_on_heartbeat(self, send: Any, request: Any) -> Any:
        lease, send_time = self.lease, time.monotonic()
        response = await send(request)
        if lease and isinstance(request, HeartbeatRequest) and not response.error_code:
            lease.renew(send_time + LEASE_FRACTION * self.app.conf.broker_session_timeout)
        return response

    async def _poll_coordinator_errors(self) -> None:
        with exit_on_error():
            while not self.app.should_stop:
                self._handle_coordinator_error()
                await asyncio.sleep(_ERROR_POLL_SECONDS)

    def _handle_coordinator_error(self) -> None:
        try:
            self.raise_coordinator_error()
        except (GroupAuthorizationFailedError, TopicAuthorizationFailedError) as error:
            config = self.consumer.config
            action = f"read {config.topic} in the group {config.group}"
            raise create_access_error(config.settings, action, error) from None
        except InvalidSessionTimeoutError:
            raise OptionError(
                f"INVALID_SESSION_TIMEOUT: --session-timeout {self.app.conf.broker_session_timeout:g} is "
                "outside the broker's group.min.session.timeout.ms and group.max.session.timeout.ms."
            ) from None
        except KafkaError as error:
            if not self.is_coordinator_running():
                raise
            log.warning("The group coordinator returned an error.", extra={"cause": describe_error(error)})


def _ignore_kafka_errors(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """A commit that timed out has been logged already, and its shielded task may still fail afterwards."""
    if not isinstance(context.get("exception"), KafkaError):
        loop.default_exception_handler(context)
