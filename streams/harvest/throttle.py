"""A per-host rate limit that is shared between processes and survives restarts."""

import hashlib
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Protocol
from urllib.parse import urlsplit

from filelock import FileLock

log = logging.getLogger(__name__)

MAX_WAIT_SECONDS = 86_400
_LOGGED_WAIT_SECONDS = 60


class Clock(Protocol):
    """The `time` module, or a simulated clock in tests."""

    def time(self) -> float: ...

    def sleep(self, seconds: float, /) -> None: ...


class HostThrottle:
    """Allows one request at a time to the host of `url`, `delay` seconds after the previous response.

    The earliest time of the next request is stored in a file in `state_directory`.
    """

    def __init__(self, url: str, delay: float, state_directory: Path, clock: Clock) -> None:
        self.delay, self.clock = delay, clock
        self._path = (
            state_directory / f"host-{hashlib.sha256(urlsplit(url).netloc.encode()).hexdigest()[:16]}"
        )

    @contextmanager
    def acquire_slot(self) -> Iterator[None]:
        """Block until a request is allowed, and exclude other processes for the duration of the block."""
        with FileLock(self._path.with_suffix(".lock")):
            wait_seconds = min(self._read_next_request_time() - self.clock.time(), MAX_WAIT_SECONDS)
            if wait_seconds > max(_LOGGED_WAIT_SECONDS, self.delay):
                log.info("Waiting %.0f s before the next request.", wait_seconds)
            self.clock.sleep(max(wait_seconds, 0))
            self._path.write_text(str(self.clock.time() + self.delay))  # applies if this process is killed
            try:
                yield
            finally:
                self.defer_requests(self.delay)

    def defer_requests(self, seconds: float) -> None:
        """Allow no request for at least `seconds` from now."""
        next_request_time = self.clock.time() + min(seconds, MAX_WAIT_SECONDS)
        self._path.write_text(str(max(self._read_next_request_time(), next_request_time)))

    def _read_next_request_time(self) -> float:
        with suppress(FileNotFoundError, ValueError):
            return float(self._path.read_text())
        return 0.0
