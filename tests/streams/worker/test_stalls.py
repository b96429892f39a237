"""When a process counts as stalled. One that is still compiling its kernels does not."""

import asyncio
import os
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from classifier.options import PipelineOptions
from schemas.normalisation.options import ReadOptions
from streams import supervisor
from streams.index.location import get_index_path
from streams.index.lock import acquire_lock, write_heartbeat
from streams.kafka.group import PartitionOffsets
from streams.kafka.settings import Settings
from streams.runtime.options import WorkerOptions
from streams.worker import health


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr(supervisor, "time", clock)
    monkeypatch.setattr(health, "time", clock)
    return clock


@pytest.mark.parametrize(
    ("successful_paths", "timeout"), [((), 300), (("/healthz",), 300), (("/healthz", "/readyz"), 30)]
)
def test_the_probe_timeout_is_longer_until_a_worker_is_ready(clock, monkeypatch, successful_paths, timeout):
    process = Mock(**{"poll.return_value": None})
    monkeypatch.setattr(supervisor.subprocess, "Popen", lambda *_, **__: process)
    parent = supervisor.Supervisor(Settings(), WorkerOptions(), PipelineOptions(), ReadOptions())
    monkeypatch.setattr(
        parent, "_probe_endpoint", lambda _, path: path in successful_paths and clock.now == 0
    )
    was_killed = []
    for clock.now in (0, 0, timeout - 1, timeout + 1):
        parent._poll_children(parent._workers, 0)
        was_killed.append(process.kill.called)
    assert was_killed == [False, False, False, True]


@pytest.mark.parametrize(("state", "is_killed"), [("running", False), ("standby", False), ("frozen", True)])
def test_the_index_is_killed_only_if_it_holds_the_lock_without_heartbeats(
    clock, monkeypatch, tmp_path, state, is_killed
):
    process = Mock(pid=os.getpid() + (state == "standby"), **{"poll.return_value": None})
    monkeypatch.setattr(supervisor.subprocess, "Popen", lambda *_, **__: process)
    options = WorkerOptions(index_directory=str(tmp_path))
    parent = supervisor.Supervisor(Settings(), options, PipelineOptions(), ReadOptions(), workers=0)
    with acquire_lock(get_index_path(Settings(), str(tmp_path))) as lock:
        os.utime(lock.fileno(), (0, 0))
        for clock.now in (0, 0, options.stall_timeout - 1):
            parent._poll_children(parent._children, 0)
        assert not process.kill.called
        if state == "running":
            write_heartbeat(lock)
        clock.now = options.stall_timeout + 1
        parent._poll_children(parent._children, 0)
    assert process.kill.called == is_killed


def test_lag_counts_towards_a_stall_only_once_the_worker_can_commit(clock):
    async def collect_statuses():
        app = SimpleNamespace(loop=asyncio.get_running_loop(), consumer=SimpleNamespace(lease=None))
        service, statuses = health.HealthService(app, Settings(), 60), []
        for clock.now, service.can_commit in ((0, False), (200, False), (201, True), (262, True)):
            service.update_stall_state([PartitionOffsets(0, 0, 99, 0)])
            statuses.append((await service.serve_liveness(None)).status)
        return statuses

    assert asyncio.run(collect_statuses()) == [200, 200, 200, 503]
