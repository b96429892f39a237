"""Run workers and the paper index as child processes, and restart any that exits or stalls."""

import dataclasses
import http.client
import logging
import os
import subprocess
import sys
import threading
import time
from contextlib import closing, suppress
from typing import IO, Any, Self

from classifier.options import PipelineOptions
from schemas.errors import OptionError, PaperwireError
from schemas.normalisation.options import ReadOptions
from schemas.options import to_environment
from streams.index.location import INDEX_PATH_VARIABLE, get_index_path
from streams.index.lock import read_heartbeat
from streams.kafka.settings import Settings
from streams.runtime.lease import block_alarm_signal
from streams.runtime.options import WorkerOptions
from streams.runtime.shutdown import EXIT_CONFIG_ERROR, SUPERVISED_VARIABLE

log = logging.getLogger(__name__)

START_SECONDS = 300
"""How long a worker may fail its probes before it is first ready. The first start compiles kernels."""

_WORKER_MODULE, _INDEX_MODULE = "streams.app", "streams.index"
_STABLE_UPTIME_SECONDS = 60  # an exit after this long resets the count of consecutive failures
_MAX_CONSECUTIVE_FAILURES = 5
_PROBE_INTERVAL_SECONDS = 2
_MIN_TIMEOUT_SECONDS = 30
_LOOPBACK_BY_WILDCARD = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}


class WorkerFailedError(PaperwireError):
    """A worker failed in a way that a restart cannot fix. It has logged the cause."""

    def __init__(self, status: int) -> None:
        super().__init__(f"A worker exited with status {status}. See its log for the cause.")
        self.status = status


@dataclasses.dataclass
class _Child:
    module: str
    port: int | None
    """A worker's web port. The index has none."""
    process: subprocess.Popen[bytes] | None = None
    start_time: float = 0.0
    """When the process started or, while there is none, when to start it."""
    probe_deadline: float = 0.0
    """The process is killed unless /healthz succeeds, or the index's heartbeat changes, by this time."""
    heartbeat: int | None = None
    was_ready: bool = False
    failure_count: int = 0


class Supervisor:
    """Runs its processes for the duration of a `with` block. With `workers=0`, the caller is the only worker.

    The first worker starts alone, so that topics are created, kernels are compiled and a configuration error
    is reported only once.
    """

    def __init__(
        self,
        settings: Settings,
        options: WorkerOptions,
        pipeline_options: PipelineOptions,
        read_options: ReadOptions,
        *,
        workers: int = 1,
        index: bool = True,
        log: IO[Any] | None = None,
    ) -> None:
        if options.web_port + workers > 65_536:
            raise OptionError(
                f"--workers {workers} needs {workers} ports from --web-port {options.web_port} up."
            )
        self._options, self._log_file = options, log
        self._variables = to_environment(settings, options, pipeline_options, read_options)
        self._workers = [_Child(_WORKER_MODULE, options.web_port + number) for number in range(workers)]
        self._children = self._workers + ([_Child(_INDEX_MODULE, None)] if index else [])
        self._index_path = get_index_path(settings, options.index_directory)
        self.shared = {INDEX_PATH_VARIABLE: str(self._index_path)} if index else {}
        """The environment variables by which a worker's dashboard finds the index."""
        self._failure: WorkerFailedError | None = None
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._supervise_children, name="supervisor", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stopping.set()
        self._thread.join()
        processes = [child.process for child in self._children if child.process]
        for process in processes:
            process.terminate()
        deadline = time.monotonic() + self._options.session_timeout + 10
        for process in processes:
            with suppress(subprocess.TimeoutExpired):
                process.wait(max(0, deadline - time.monotonic()))
            _reap_process(process)

    def is_ready(self) -> bool:
        return all(child.process and self._probe_endpoint(child.port, "/readyz") for child in self._workers)

    def raise_if_failed(self) -> None:
        if self._failure:
            raise self._failure

    def _supervise_children(self) -> None:
        block_alarm_signal()
        while self._children and not self._probe_endpoint(self._options.web_port, "/readyz"):
            if not self._poll_children(self._workers[:1], 0.1):
                return
        while self._children and self._poll_children(self._children, _PROBE_INTERVAL_SECONDS):
            pass

    def _poll_children(self, children: list[_Child], sleep_seconds: float) -> bool:
        """Check each child once, start those that are due, then sleep. Return whether to continue."""
        for child in children:
            if child.process and child.process.poll() is not None:
                self._handle_exit(child, child.process)
            elif child.process and child.port:
                self._probe_worker(child, child.process)
            elif child.process:
                self._probe_index(child, child.process)
            if not child.process and not self._failure and time.monotonic() >= child.start_time:
                self._start_child(child)
        return not (self._failure or self._stopping.wait(sleep_seconds))

    def _start_child(self, child: _Child) -> None:
        port_variable = {"PAPERWIRE_WEB_PORT": str(child.port)} if child.port else {}
        child.start_time = time.monotonic()
        child.probe_deadline, child.was_ready = child.start_time + START_SECONDS, False
        child.process = subprocess.Popen(
            [sys.executable, "-P", "-m", child.module],
            stdin=subprocess.PIPE,  # closed when this process exits, even on SIGKILL
            stdout=self._log_file,
            stderr=self._log_file,
            env=os.environ | self._variables | self.shared | port_variable | {SUPERVISED_VARIABLE: "1"},
        )

    def _probe_worker(self, child: _Child, process: subprocess.Popen[bytes]) -> None:
        if self._probe_endpoint(child.port, "/healthz"):
            child.was_ready = child.was_ready or self._probe_endpoint(child.port, "/readyz")
            timeout = max(
                _MIN_TIMEOUT_SECONDS if child.was_ready else START_SECONDS, self._options.stall_timeout / 2
            )
            child.probe_deadline = time.monotonic() + timeout
        elif time.monotonic() > child.probe_deadline:
            log.error("Killing a worker whose /healthz keeps failing.", extra={"child": process.pid})
            process.kill()

    def _probe_index(self, child: _Child, process: subprocess.Popen[bytes]) -> None:
        """A standby has no heartbeat, and is never killed."""
        heartbeat = read_heartbeat(self._index_path, process.pid)
        if heartbeat is None or heartbeat != child.heartbeat:
            child.heartbeat = heartbeat
            child.probe_deadline = time.monotonic() + max(_MIN_TIMEOUT_SECONDS, self._options.stall_timeout)
        elif time.monotonic() > child.probe_deadline:
            log.error("Killing the index, whose heartbeat has stopped.", extra={"child": process.pid})
            process.kill()

    def _handle_exit(self, child: _Child, process: subprocess.Popen[bytes]) -> None:
        """Schedule a restart with exponential backoff. A failing index never stops the workers."""
        status, now = _reap_process(process), time.monotonic()
        child.failure_count = (
            1 if now - child.start_time > _STABLE_UPTIME_SECONDS else child.failure_count + 1
        )
        child.process, child.start_time = None, now + min(2 ** (child.failure_count - 1) - 1, 30)
        is_crash_loop = status > 0 and child.failure_count >= _MAX_CONSECUTIVE_FAILURES
        if child.port and (status == EXIT_CONFIG_ERROR or is_crash_loop):
            self._failure = WorkerFailedError(status)
        elif not self._stopping.is_set():
            fields = {"child": process.pid, "status": status}
            log.warning(
                f"{'A worker' if child.port else 'The index'} exited, and will be restarted.", extra=fields
            )

    def _probe_endpoint(self, port: int | None, path: str) -> bool:
        host = _LOOPBACK_BY_WILDCARD.get(self._options.web_host, self._options.web_host)
        try:
            with closing(
                http.client.HTTPConnection(host, port, timeout=_PROBE_INTERVAL_SECONDS)
            ) as connection:
                connection.request("GET", path)
                return connection.getresponse().status == 200
        except OSError, http.client.HTTPException:
            return False


def _reap_process(process: subprocess.Popen[bytes]) -> int:
    process.kill()
    process.communicate()
    return process.returncode
