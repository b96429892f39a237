"""A child process for CPU-bound requests, which would otherwise block the worker's event loop."""

import asyncio
import dataclasses
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import cache
from typing import Any

from classifier.options import PipelineOptions
from classifier.pipeline import Pipeline
from streams.web.errors import ApiError

MAX_QUEUED_JOBS = 16
_IDLE_TIMEOUT_SECONDS = 120
_NICENESS = 5  # classifying the stream takes priority


class JobProcess:
    """Runs one job at a time. The process starts with the first job, and exits when it has been idle."""

    def __init__(self, options: PipelineOptions, **overrides: Any) -> None:
        self._options = dataclasses.replace(options, **overrides)
        self._executor: ProcessPoolExecutor | None = None
        self._idle_timer: asyncio.TimerHandle | None = None
        self._job_count = 0

    def check_capacity(self) -> None:
        if self._job_count >= MAX_QUEUED_JOBS:
            raise ApiError(429, f"{MAX_QUEUED_JOBS} requests are queued. Try again.", {"Retry-After": "1"})

    async def run[Result](self, job: Callable[..., Result], *arguments: Any) -> Result:
        """Return `job(pipeline, *arguments)`. `job` must be a module-level function."""
        self.check_capacity()
        loop = asyncio.get_running_loop()
        if self._idle_timer:
            self._idle_timer.cancel()
        executor = self._executor = self._executor or ProcessPoolExecutor(
            1, multiprocessing.get_context("spawn"), _initialize_child
        )
        self._job_count += 1
        try:
            return await loop.run_in_executor(executor, _run_job, self._options, job, arguments)
        except BrokenProcessPool:
            if executor is self._executor:
                self._release_executor()
            raise ApiError(500, "The process that ran this request was terminated. Try again.") from None
        finally:
            self._job_count -= 1
            if not self._job_count:
                self._idle_timer = loop.call_later(_IDLE_TIMEOUT_SECONDS, self._release_executor)

    async def stop(self) -> None:
        """Wait for the running job and for the process to exit, so that its semaphores are released."""
        if self._executor:
            await asyncio.to_thread(self._executor.shutdown, cancel_futures=True)

    def _release_executor(self) -> None:
        executor, self._executor = self._executor, None
        if executor:
            executor.shutdown(wait=False)


def _initialize_child() -> None:
    os.nice(_NICENESS)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole process group
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


_load_pipeline = cache(Pipeline)


def _run_job[Result](
    options: PipelineOptions, job: Callable[..., Result], arguments: tuple[Any, ...]
) -> Result:
    return job(_load_pipeline(options), *arguments)
