"""The state of the whole group. A background task polls Kafka, and requests return its last result."""

import asyncio
import logging
import os
import socket
import time
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Literal, NamedTuple, NoReturn

from aiohttp import web
from msgspec import Struct
from msgspec.structs import replace

from schemas.errors import PaperwireError
from schemas.event import Model
from streams.kafka.cluster import Cluster
from streams.kafka.lag import LagMonitor
from streams.kafka.schema_registry import RegistryConfigError, RegistryUnavailableError
from streams.kafka.settings import Settings
from streams.kafka.status import Status, StatusMonitor
from streams.kafka.stream_warnings import StreamWarning
from streams.web.event_sampler import EventSampler
from streams.web.group_changes import ChangeHistory, GroupChange, WorkerStatus, describe_member
from streams.web.lazy_cluster import LazyCluster
from streams.web.routes import Route

log = logging.getLogger(__name__)

STALL_TIMEOUT_SECONDS = 6.0
_ACTIVE_INTERVAL_SECONDS = 2.0  # between polls while requests arrive
_IDLE_INTERVAL_SECONDS = 10.0
_PROBE_DELAY_SECONDS = 1.0
_PROBE_TIMEOUT_SECONDS = 3.0
_MAX_POLL_SECONDS = 15.0  # a longer poll marks the last result as stale even if a broker responds
_MIN_PAUSE_SECONDS = 4.0  # a timer that fires this late shows that the process was not running
_JOIN_TIMEOUT_SECONDS = 120.0  # after start-up, an empty group is not reported as stalled for this long
_HISTORY_MS = 900_000


class GroupHealth(Struct):
    """`behind`: lag is growing. `catching_up`: it is not. `warning`: there is no lag, but see `warnings`."""

    state: Literal["healthy", "warning", "catching_up", "behind", "stalled"]
    why: str


_JOINING_HEALTH = GroupHealth("catching_up", "This worker is starting, and has not joined the group yet.")


class HistoryPoint(Struct):
    """Events per second since the previous point, their sampled latency in ms, and lag. Null in an outage."""

    time: int
    rate: float | None = None
    p50: int | None = None
    p99: int | None = None
    lag: int | None = None


class PartitionLag(Struct):
    """An input partition. `catch_up` is in seconds, and null while its lag is not falling."""

    partition: int
    committed: int | None
    end: int
    lag: int
    catch_up: float | None


class Operations(Struct):
    """The group as of `time`, which `stale` marks as out of date because Kafka does not respond.

    `untopiced` is the share of `sampled` recent events that have no topic. `changes` are newest first.
    """

    group: str
    input_topic: str
    output_topic: str
    health: GroupHealth | None = None
    warnings: list[StreamWarning] = []
    time: int = 0
    stale: bool = False
    published: int = 0
    lag: int = 0
    catch_up: float | None = None
    dead_letters: int = 0
    untopiced: float | None = None
    sampled: int = 0
    history: list[HistoryPoint] = []
    partitions: list[PartitionLag] = []
    workers: list[WorkerStatus] = []
    changes: list[GroupChange] = []


class _PollResult(NamedTuple):
    status: Status
    monotonic_time: float
    event_count: int
    latencies: list[int]


class GroupMonitor:
    """`get_own_partitions` describes this worker when the broker cannot describe groups."""

    def __init__(
        self,
        settings: Settings,
        models: Iterable[Model],
        get_own_partitions: Callable[[], list[int]],
        stall_timeout: float,
    ) -> None:
        self.sampler = EventSampler()
        self._cluster = LazyCluster(settings, thread_count=2)
        self._models, self._get_own_partitions = list(models), get_own_partitions
        self._name = f"{socket.gethostname()}/{os.getpid()}"
        self._stall_timeout = min(stall_timeout, STALL_TIMEOUT_SECONDS)
        self._status_monitor = StatusMonitor(self._stall_timeout)
        self._is_joining = True
        self._join_deadline = time.monotonic() + _JOIN_TIMEOUT_SECONDS
        self._operations = Operations(settings.group, settings.input_topic, settings.output_topic)
        self._history: deque[HistoryPoint] = deque()
        self._changes = ChangeHistory()
        self._previous_result: _PollResult | None = None
        self._poll_requested = asyncio.Event()

    def get_routes(self) -> list[Route]:
        return [Route("GET", "/api/operations", self.get_operations, Operations)]

    async def get_operations(self, _: web.Request) -> Operations:
        """Health, warnings, throughput, latency, lag and workers of the whole group.

        `health` is null until the first poll of Kafka completes.
        """
        self.request_poll()
        return replace(self._operations, history=list(self._history), changes=list(self._changes.changes))

    def request_poll(self) -> None:
        """Shorten the interval before the next poll."""
        self._poll_requested.set()

    async def run(self) -> NoReturn:
        while True:
            poll = asyncio.create_task(self._cluster.call(self._poll_kafka))
            await self._wait_for_poll(poll)
            try:
                self._record_result(poll.result())
            except Exception as error:
                if not isinstance(error, PaperwireError):
                    log.exception("The dashboard cannot read the state of the group.")
                self._record_outage(str(error))
            await self._wait_for_task(
                asyncio.create_task(asyncio.sleep(_ACTIVE_INTERVAL_SECONDS)), _ACTIVE_INTERVAL_SECONDS
            )
            request = asyncio.create_task(self._poll_requested.wait())
            await self._wait_for_task(request, _IDLE_INTERVAL_SECONDS - _ACTIVE_INTERVAL_SECONDS)
            request.cancel()
            self._poll_requested.clear()

    async def _wait_for_poll(self, poll: asyncio.Task[_PollResult]) -> None:
        """A poll makes many requests, which a busy worker delays. One probe tells that from an outage."""
        deadline, probe = time.monotonic() + _MAX_POLL_SECONDS, None
        while not await self._wait_for_task(poll, _PROBE_DELAY_SECONDS):
            if probe is None or probe.done():
                probe = asyncio.create_task(self._probe_kafka())
            is_reachable = await self._wait_for_task(probe, _PROBE_TIMEOUT_SECONDS) and probe.result()
            if not poll.done() and not (is_reachable and time.monotonic() < deadline):
                self._record_outage()

    async def _probe_kafka(self) -> bool:
        try:
            return bool(
                await self._cluster.call(lambda cluster: cluster.get_partitions(cluster.settings.input_topic))
            )
        except PaperwireError:
            return False

    async def _wait_for_task(self, task: asyncio.Task[object], timeout: float) -> bool:
        """Return whether `task` is done. If this process was paused meanwhile, record that and wait again."""
        deadline = time.monotonic() + timeout
        await asyncio.wait([task], timeout=timeout)
        if (delay := time.monotonic() - deadline) < _MIN_PAUSE_SECONDS:
            return task.done()
        self._changes.add_change("worker_paused", f"Worker {self._name} was unresponsive for {delay:,.0f} s.")
        self._add_gap()
        return await self._wait_for_task(task, timeout)

    def _poll_kafka(self, cluster: Cluster) -> _PollResult:
        if self._is_joining:  # time without a worker does not count towards this worker's stall timeout
            self._status_monitor.lag_monitor = LagMonitor(self._stall_timeout)
        status = self._status_monitor.poll(cluster)
        end_offsets, monotonic_time = cluster.get_end_offsets(cluster.settings.output_topic), time.monotonic()
        latencies = []
        with suppress(RegistryConfigError, RegistryUnavailableError):  # health does not depend on the sample
            latencies = self.sampler.sample_events(cluster, end_offsets)
        return _PollResult(status, monotonic_time, sum(end_offsets.values()), latencies)

    def _record_outage(self, error_message: str = "") -> None:
        """Mark the last result as stale. Without `error_message`, an earlier cause is kept."""
        cause = error_message or f"Kafka at {self._cluster.settings.bootstrap} is not responding."
        if not self._operations.stale:
            self._changes.add_change("broker_unreachable", cause)
        if error_message or not self._operations.stale:
            self._operations = replace(self._operations, health=GroupHealth("stalled", cause), stale=True)
        self._add_gap()

    def _add_gap(self) -> None:
        self._previous_result = None
        self._add_point(HistoryPoint(time.time_ns() // 1_000_000))

    def _add_point(self, point: HistoryPoint) -> None:
        self._history.append(point)
        while point.time - self._history[0].time > _HISTORY_MS:
            self._history.popleft()

    def _record_result(self, result: _PollResult) -> None:
        status, lag_monitor = result.status, self._status_monitor.lag_monitor
        point = _create_point(result, self._previous_result)
        self._previous_result = result
        self._add_point(point)
        if self._operations.stale:
            self._changes.add_change("broker_reachable", "Kafka is responding again.")
        workers = self._describe_workers(status)
        self._changes.record_workers(workers)
        self._is_joining &= status.diagnosis.state == "no_workers" and time.monotonic() < self._join_deadline
        is_untopiced = self.sampler.is_untopiced
        self._operations = replace(
            self._operations,
            health=_JOINING_HEALTH if self._is_joining else _get_health(status),
            warnings=status.warnings,
            time=point.time,
            stale=False,
            published=sum(offsets.end for offsets in status.positions),
            lag=status.lag,
            catch_up=lag_monitor.estimate_catch_up_seconds(),
            dead_letters=sum(status.dead_letters.values()),
            untopiced=sum(is_untopiced) / len(is_untopiced) if is_untopiced else None,
            sampled=len(is_untopiced),
            partitions=[
                PartitionLag(
                    partition=offsets.partition,
                    committed=offsets.committed,
                    end=offsets.end,
                    lag=offsets.lag,
                    catch_up=lag_monitor.estimate_catch_up_seconds(offsets.partition),
                )
                for offsets in status.positions
            ],
            workers=workers,
        )

    def _describe_workers(self, status: Status) -> list[WorkerStatus]:
        stalled = self._status_monitor.lag_monitor.find_stalled_partitions(status.group)
        if status.group is None:
            return [WorkerStatus(self._name, self._get_own_partitions(), self._models, True, bool(stalled))]
        workers = [describe_member(member, self._name, stalled) for member in status.group.members]
        return sorted(workers, key=lambda worker: worker.name)


def _create_point(result: _PollResult, previous: _PollResult | None) -> HistoryPoint:
    point = HistoryPoint(time.time_ns() // 1_000_000, lag=result.status.lag)
    if previous:
        event_count = max(0, result.event_count - previous.event_count)
        point.rate = round(event_count / (result.monotonic_time - previous.monotonic_time), 2)
    if latencies := result.latencies:
        point.p50, point.p99 = (latencies[len(latencies) * percentile // 100] for percentile in (50, 99))
    return point


def _get_health(status: Status) -> GroupHealth:
    # A transactional producer nearly always has a transaction open, so that warning does not affect health.
    warnings = [warning for warning in status.warnings if warning.kind != "open_transaction"]
    if status.diagnosis.health == "healthy" and warnings:
        return GroupHealth("warning", warnings[0].cause)
    return GroupHealth(status.diagnosis.health, status.diagnosis.cause)
