"""An ordered, bounded `map` over a process pool."""

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import contextmanager

from schemas.errors import PaperwireError

_MAX_PENDING_PER_WORKER = 4


@contextmanager
def map_in_processes[T, R](
    function: Callable[[T], R], items: Iterable[T], worker_count: int
) -> Iterator[Iterator[R]]:
    """Yield an iterator over `function(item)` for each item, in order, computed by `worker_count` processes.

    On Linux the workers are forked on entry, so they inherit loaded models. Enter before starting a thread.
    """
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    executor = ProcessPoolExecutor(worker_count, context, _initialize_worker)
    try:
        executor.submit(os.getpid).result()  # the first task starts the workers
        yield _iter_results(executor, function, items, worker_count * _MAX_PENDING_PER_WORKER)
    except BrokenExecutor:
        raise PaperwireError(
            f"A worker process was killed, possibly for lack of memory (--workers {worker_count})."
        ) from None
    finally:
        # Waiting could block forever if the same signal killed a worker while it was sending a result.
        executor.shutdown(wait=not isinstance(sys.exception(), KeyboardInterrupt), cancel_futures=True)


def _iter_results[T, R](
    executor: ProcessPoolExecutor, function: Callable[[T], R], items: Iterable[T], max_pending: int
) -> Iterator[R]:
    pending: deque[tuple[T, Future[R]]] = deque()

    def pop_result() -> R:
        item, future = pending.popleft()
        try:
            return future.result()
        except RecursionError:  # `item` is nested too deeply to be sent to another process
            return function(item)

    for item in items:
        pending.append((item, executor.submit(function, item)))
        while pending and (len(pending) > max_pending or pending[0][1].done()):
            yield pop_result()
    while pending:
        yield pop_result()


def _initialize_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C and shuts the pool down
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name) and callable(signal.getsignal(getattr(signal, name))):
            signal.signal(getattr(signal, name), signal.SIG_DFL)  # replaces the parent's handler
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
