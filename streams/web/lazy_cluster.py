"""Blocking calls to Kafka from request handlers."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from streams.kafka.cluster import Cluster
from streams.kafka.settings import Settings
from streams.runtime.lease import block_alarm_signal


class LazyCluster:
    """Connects on first use. Its threads are its own, so an outage cannot exhaust the worker's executor."""

    def __init__(self, settings: Settings, thread_count: int) -> None:
        self.settings = settings
        self._cluster: Cluster | None = None
        self._executor = ThreadPoolExecutor(thread_count, "web-kafka", block_alarm_signal)

    async def call[Result](self, function: Callable[[Cluster], Result]) -> Result:
        """Return `function(cluster)`, run in a thread. Raise `BrokerError` if Kafka is unreachable."""
        return await asyncio.get_running_loop().run_in_executor(
            self._executor, self._connect_and_call, function
        )

    def _connect_and_call[Result](self, function: Callable[[Cluster], Result]) -> Result:
        self._cluster = self._cluster or Cluster(self.settings)
        return function(self._cluster)
