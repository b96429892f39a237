"""Prevent a producer from writing after its lease has expired.

Checking the lease before a request is not enough. A process can be suspended with half a request written,
and would write the rest on resuming, over newer events. So SIGALRM is scheduled for the lease's expiry. The
kernel keeps it pending for a suspended process, which then closes its connections before it runs other code.
"""

import signal
import socket
import struct
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from aiokafka.client import AIOKafkaClient
from aiokafka.errors import NodeNotReadyError
from aiokafka.protocol.produce import ProduceRequest

from streams.runtime.lease import Lease
from streams.runtime.patches import iterate_sockets

_DISCARD_UNSENT = struct.pack("ii", 1, 0)  # SO_LINGER with a timeout of 0


class Fence:
    """Sends the produce requests of `client`. A process can have only one, since it handles SIGALRM."""

    def __init__(self, client: AIOKafkaClient, on_write: Callable[[], None]) -> None:
        self._client, self._on_write = client, on_write
        self._leases: list[Lease] = []
        """The lease of each request in flight."""
        signal.signal(signal.SIGALRM, self._enforce_leases)

    async def send_request(self, node_id: int, request: ProduceRequest, lease: Lease) -> Any:
        """Return the response. If `lease` expires first, the connection is closed and `KafkaError` raised."""
        await lease.wait_until_valid()
        if not await self._client.ready(node_id):
            raise NodeNotReadyError(f"cannot connect to broker {node_id}")
        self._leases.append(lease)
        try:
            self._enforce_leases()  # the lease may have expired while connecting
            self._on_write()
            return await self._client.send(node_id, request)
        finally:
            self._leases.remove(lease)

    def _enforce_leases(self, *_: object) -> None:
        if not self._leases:
            return
        if remaining_seconds := min(map(Lease.get_remaining_seconds, self._leases)):
            signal.setitimer(signal.ITIMER_REAL, remaining_seconds)
        # Check again: a suspension just before setitimer would have scheduled the signal too late.
        if not all(map(Lease.get_remaining_seconds, self._leases)):
            self._abort_connections()

    def _abort_connections(self) -> None:
        for connection_socket in iterate_sockets(self._client):
            with suppress(OSError):
                connection_socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _DISCARD_UNSENT)
                connection_socket.shutdown(socket.SHUT_RDWR)
