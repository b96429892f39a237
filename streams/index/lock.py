"""The file lock that gives one process on a machine the right to write the database.

The holder updates the file's modification time as a heartbeat, by which its supervisor detects a freeze.
"""

import fcntl
import os
import select
import sys
from contextlib import suppress
from pathlib import Path
from typing import TextIO

from streams.runtime.shutdown import SUPERVISED_VARIABLE

_RETRY_INTERVAL_SECONDS = 0.5


def get_lock_path(index_path: Path) -> Path:
    """Return the path of the lock file, which contains its holder's process id."""
    return index_path.with_suffix(".lock")


def write_heartbeat(lock: TextIO) -> None:
    os.utime(lock.fileno())


def read_heartbeat(index_path: Path, pid: int) -> int | None:
    """Return the time of the last heartbeat in nanoseconds, or None unless `pid` holds the lock."""
    with suppress(OSError):
        if (path := get_lock_path(index_path)).read_bytes() == b"%d\n" % pid:
            return path.stat().st_mtime_ns
    return None


def acquire_lock(index_path: Path) -> TextIO:
    """Wait as a standby until the lock is free, and return the open file that holds it.

    Exit if the supervisor exits first.
    """
    supervisor_pipes = [sys.stdin] if os.environ.get(SUPERVISED_VARIABLE) else []
    while True:
        index_path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        file = get_lock_path(index_path).open("a")
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            file.close()
            if select.select(supervisor_pipes, [], [], _RETRY_INTERVAL_SECONDS)[0]:
                sys.exit()
        else:
            file.truncate(0)
            print(os.getpid(), file=file, flush=True)
            return file
