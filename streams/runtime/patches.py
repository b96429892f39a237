"""Every use of a private name of Faust or aiokafka, whose versions are pinned for that reason.

The rest of the package uses only the public names defined here. tests/streams/runtime/test_patches.py
checks that each private name exists, since overriding or assigning a renamed one raises nothing.
"""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from typing import Any, get_args

import aiokafka.client
import faust
from aiokafka import AIOKafkaConsumer
from aiokafka.client import AIOKafkaClient
from aiokafka.protocol.fetch import FetchRequestStruct
from aiokafka.protocol.metadata import MetadataRequest
from faust.tables.manager import TableManager
from faust.transport.drivers import aiokafka as driver
from faust.types import TP

from streams.runtime.logs import FAUST_LOGGER
from streams.runtime.packed_schema import pack_array_items
from streams.runtime.shutdown import exit_on_error

# aiokafka has no setting for this, and a topic that it created would get the broker's defaults.
aiokafka.client.MetadataRequest = partial(MetadataRequest, allow_auto_topic_creation=False)

for request_class in get_args(FetchRequestStruct):
    pack_array_items(request_class.SCHEMA)
    pack_array_items(request_class.RESPONSE_TYPE.SCHEMA)


class DisklessApp(faust.App):
    logger = FAUST_LOGGER

    def _create_directories(self) -> None:
        """Faust stores nothing on disk here."""


class FailFastAgent(faust.Agent):
    logger = FAUST_LOGGER

    async def _execute_actor(self, coro: Awaitable, aref: Any) -> None:
        """Exit on an exception. Faust would restart the agent and skip the batch that it was processing."""
        with exit_on_error():
            await coro


class ImmediateTableManager(TableManager):
    logger = FAUST_LOGGER

    async def on_start(self) -> None:
        """Start without Faust's one-second wait for tables that are declared late."""
        await self._update_channels()
        await self.recovery.start()


class MembershipThreadBase(driver.AIOKafkaConsumerThread):
    """Faust's consumer thread, with access to aiokafka's group coordinator."""

    logger = FAUST_LOGGER
    assignor: type | None = None
    """Replaces Faust's round-robin partition assignor."""

    def _create_worker_consumer(self, transport: Any) -> AIOKafkaConsumer:
        consumer = super()._create_worker_consumer(transport)
        consumer._consumer_timeout = 5.0  # seconds between wake-ups of the idle fetcher
        if self.assignor:
            consumer._partition_assignment_strategy = [self.assignor]
        return consumer

    def get_consumer(self) -> AIOKafkaConsumer:
        return self._ensure_consumer()

    def wrap_coordinator_requests(self, wrapper: Callable[[Any, Any], Awaitable[Any]]) -> None:
        """Route each request to the group coordinator through `wrapper(send, request)`."""
        coordinator = self.get_consumer()._coordinator
        coordinator._send_req = partial(wrapper, coordinator._send_req)

    async def send_heartbeat(self) -> None:
        await self.get_consumer()._coordinator._do_heartbeat()

    def raise_coordinator_error(self) -> None:
        """Raise the coordinator's pending error. aiokafka suspends group membership until it is collected."""
        self.get_consumer()._coordinator.check_errors()

    def is_coordinator_running(self) -> bool:
        return not self.get_consumer()._coordinator._coordination_task.done()


class BatchConsumerBase(driver.Consumer):
    """Faust's consumer with a custom thread, and without its own fetching of the batch topic."""

    logger = FAUST_LOGGER
    thread_class: type[MembershipThreadBase]

    def get_thread(self) -> Any:
        return self._thread

    def _new_consumer_thread(self) -> MembershipThreadBase:
        return self.thread_class(self, loop=self.loop, beacon=self.beacon)

    async def _getmany(self, active_partitions: set[TP] | None, timeout: float) -> Any:
        await asyncio.sleep(timeout)
        return {}


def iterate_sockets(client: AIOKafkaClient) -> Iterator[Any]:
    """Yield the socket of each open connection of `client`."""
    for connection in list(client._conns.values()):
        if connection._writer and (connection_socket := connection._writer.get_extra_info("socket")):
            yield connection_socket
