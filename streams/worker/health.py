"""Monitor Kafka and the worker's commits, and serve /healthz, /readyz and /metrics."""

import asyncio
import logging
import time

import faust
from aiohttp import web
from mode import Service
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from tenacity import AsyncRetrying, retry_if_exception, wait_fixed

from streams.kafka.cluster import Cluster
from streams.kafka.errors import BrokerAccessError, BrokerError
from streams.kafka.group import PartitionOffsets, get_partition_offsets
from streams.kafka.lag import LagMonitor
from streams.kafka.settings import Settings
from streams.kafka.topics import create_topics, find_unsafe_settings
from streams.runtime import metrics
from streams.runtime.consumer import get_assigned_partitions, get_valid_lease
from streams.runtime.logs import FAUST_LOGGER
from streams.runtime.shutdown import exit_on_error

log = logging.getLogger(__name__)


class HealthService(Service):
    """Uses its own Kafka client, so that a stuck consumer is not mistaken for an unreachable broker."""

    logger = FAUST_LOGGER

    def __init__(self, app: faust.App, settings: Settings, stall_timeout: float) -> None:
        super().__init__(loop=app.loop)
        self._app, self._settings, self._stall_timeout = app, settings, stall_timeout
        self.can_commit = False
        """False while the worker compiles or waits for the Schema Registry, when lag is not a stall."""
        self._is_broker_up: bool | None = None
        self._lag_monitor = LagMonitor(stall_timeout)
        self._stalled_partitions: list[int] = []
        self._missing_since: dict[str, float] = {}
        metrics.READY.set_function(lambda: bool(get_valid_lease(app)))
        metrics.STALLED.set_function(lambda: bool(self._stalled_partitions))
        metrics.PARTITIONS.set_function(lambda: len(get_assigned_partitions(app)))

    def get_routes(self) -> list[web.RouteDef]:
        return [
            web.get("/healthz", self.serve_liveness),
            web.get("/readyz", self.serve_readiness),
            web.get("/metrics", _serve_metrics),
        ]

    async def on_start(self) -> None:
        """Wait until Kafka responds and has the topics. An authentication or ACL failure ends the process."""
        host, port = self._app.conf.web_bind, self._app.conf.web_port
        log.info(f"The dashboard is at http://{f'[{host}]' if ':' in host else host}:{port}/")
        retry = AsyncRetrying(
            retry=retry_if_exception(_is_transient),
            wait=wait_fixed(1),
            before_sleep=lambda state: self._record_broker_state(
                state.outcome.exception() if state.outcome else None
            ),
        )
        with exit_on_error():
            self._cluster: Cluster = await retry(asyncio.to_thread, self._connect_cluster)
        self._record_broker_state(None)

    def update_stall_state(self, partition_offsets: list[PartitionOffsets]) -> None:
        """A worker outside the group checks every partition, since its absence may cause a stall."""
        lease = get_valid_lease(self._app)
        monitored = [
            offsets for offsets in partition_offsets if not lease or offsets.partition in lease.partitions
        ]
        self._lag_monitor.add_sample(time.monotonic(), monitored if self.can_commit else [])
        self._stalled_partitions = self._lag_monitor.find_stalled_partitions()
        if self._stalled_partitions:
            log.error("Commits have stopped.", extra={"partitions": self._stalled_partitions})
        metrics.LAG.clear()
        for offsets in monitored if lease else ():
            metrics.LAG.labels(offsets.partition).set(offsets.lag)

    async def serve_liveness(self, request: web.Request) -> web.Response:
        if self._stalled_partitions:
            return web.Response(
                status=503, text=f"Commits have stopped in partitions {self._stalled_partitions}.\n"
            )
        return web.Response(text="ok\n")

    async def serve_readiness(self, request: web.Request) -> web.Response:
        """The cause is only logged: it names brokers and users, and this endpoint needs no token."""
        if not get_valid_lease(self._app):
            return web.Response(status=503, text="Waiting for Kafka, or joining the consumer group.\n")
        return web.Response(text="ok\n")

    def _connect_cluster(self) -> Cluster:
        cluster = Cluster(self._settings)
        if created_topics := create_topics(cluster):
            log.info("Topics created.", extra={"topics": created_topics})
        for description in find_unsafe_settings(cluster):
            log.warning(f"Unsafe topic setting. {description}")
        return cluster

    @Service.task
    async def _poll_cluster(self) -> None:
        with exit_on_error():
            while True:
                await asyncio.sleep(min(5, self._stall_timeout / 4))
                try:
                    await asyncio.to_thread(self._restore_missing_topics)
                    partition_offsets = await asyncio.to_thread(get_partition_offsets, self._cluster)
                except BrokerError as error:
                    self._record_broker_state(error)
                    self.update_stall_state([])
                else:
                    self._record_broker_state(None)
                    self.update_stall_state(partition_offsets)

    def _restore_missing_topics(self) -> None:
        """Recreate a deleted topic, after a delay in which an operator can do so with other settings."""
        now, delay = time.monotonic(), self._stall_timeout / 2
        self._missing_since = {
            topic: self._missing_since.get(topic, now)
            for topic in self._settings.topics
            if not self._cluster.get_partitions(topic)
        }
        metrics.MISSING_TOPICS.set(len(self._missing_since))
        for topic in self._missing_since:
            log.error(
                f"UNKNOWN_TOPIC_OR_PARTITION: {topic} was deleted. Creating it again after {delay:g} s."
            )
        if self._missing_since and now - max(self._missing_since.values()) >= delay:
            log.warning("Topics created.", extra={"topics": create_topics(self._cluster)})

    def _record_broker_state(self, error: BaseException | None) -> None:
        """Log the start and the end of an outage, once each."""
        if error and self._is_broker_up is not False:
            log.error(f"{error} Retrying.")
        elif not error and not self._is_broker_up:
            log.info("Connected to Kafka.", extra={"broker": self._settings.bootstrap})
        self._is_broker_up = not error
        metrics.BROKER_UP.set(not error)


def _is_transient(error: BaseException) -> bool:
    return isinstance(error, BrokerError) and not isinstance(error, BrokerAccessError)


async def _serve_metrics(request: web.Request) -> web.Response:
    return web.Response(body=generate_latest(), headers={"Content-Type": CONTENT_TYPE_LATEST})
