"""Timing a whole `paperwire` command."""

import json
import os
import resource
import subprocess
import sys
import time
from collections.abc import Mapping
from typing import NamedTuple


class CommandCost(NamedTuple):
    """Start-up and child processes are included. The peak is that of the largest process."""

    cpu_seconds: float
    wall_seconds: float
    peak_mb: float


def time_command(*arguments: object, variables: Mapping[str, str] | None = None) -> CommandCost:
    """Run `paperwire` from a small process, since Linux counts a parent's memory in its child's peak."""
    command = [sys.executable, "-P", __file__, *map(str, arguments)]
    result = subprocess.run(
        command, env={**os.environ, **(variables or {})}, stdin=subprocess.DEVNULL, capture_output=True
    )
    if result.returncode:
        raise RuntimeError(f"paperwire {arguments} failed: {result.stderr.decode()}")
    return CommandCost(*json.loads(result.stdout))


if __name__ == "__main__":
    start_time = time.monotonic()
    subprocess.run([sys.executable, "-m", "paperwire", *sys.argv[1:]], stdout=subprocess.DEVNULL, check=True)
    wall, usage = time.monotonic() - start_time, resource.getrusage(resource.RUSAGE_CHILDREN)
    print([round(usage.ru_utime + usage.ru_stime, 3), round(wall, 3), round(usage.ru_maxrss / 1000)])
