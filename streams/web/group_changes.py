"""The workers of the group, and a short history of changes to them and to the broker."""

import time
from collections import deque
from collections.abc import Collection, Sequence
from typing import Literal

from msgspec import Struct

from schemas.event import Model
from streams.kafka.group import Member
from streams.kafka.lag import format_partitions

_MAX_CHANGES = 50

ChangeKind = Literal[
    "worker_joined",
    "worker_left",
    "worker_stalled",
    "worker_resumed",
    "worker_paused",
    "partitions_moved",
    "broker_unreachable",
    "broker_reachable",
]


class WorkerStatus(Struct):
    """A member of the group. `serving` marks the worker that sent this response."""

    name: str
    partitions: list[int]
    models: list[Model]
    serving: bool
    stalled: bool


class GroupChange(Struct):
    """A change that the serving worker observed at `time`."""

    time: int
    kind: ChangeKind
    message: str


def describe_member(member: Member, serving_name: str, stalled_partitions: Collection[int]) -> WorkerStatus:
    """A worker's client id is `paperwire/HOST/PID/KIND=VERSION,...`. Any other id is shown unparsed."""
    match member.client.split("/", 3):
        case ["paperwire", host, pid, versions]:
            name = f"{host}/{pid}"
            models = [Model(*pair.split("=", 1)) for pair in versions.split(",") if "=" in pair]
        case _:
            name, models = f"{member.client} at {member.host}", []
    is_stalled = any(partition in stalled_partitions for partition in member.partitions)
    return WorkerStatus(name, list(member.partitions), models, name == serving_name, is_stalled)


class ChangeHistory:
    def __init__(self) -> None:
        self.changes: deque[GroupChange] = deque(maxlen=_MAX_CHANGES)
        """Newest first."""
        self._workers: dict[str, WorkerStatus] | None = None
        self._owners: dict[int, str] = {}

    def add_change(self, kind: ChangeKind, message: str) -> None:
        self.changes.appendleft(GroupChange(time.time_ns() // 1_000_000, kind, message))

    def record_workers(self, workers: Sequence[WorkerStatus]) -> None:
        """Add the differences from the previous call's `workers`. The first call sets the baseline."""
        current = {worker.name: worker for worker in workers}
        previous, self._workers = current if self._workers is None else self._workers, current
        for name in sorted(previous.keys() - current.keys()):
            self.add_change("worker_left", f"Worker {name} left the group.")
        for name, worker in current.items():
            if name not in previous:
                self.add_change("worker_joined", f"Worker {name} joined the group.")
            elif worker.stalled and not previous[name].stalled:
                self.add_change("worker_stalled", f"Worker {name} stalled: it has lag and commits nothing.")
            elif previous[name].stalled and not worker.stalled:
                if worker.partitions:
                    self.add_change("worker_resumed", f"Worker {name} is committing again.")
                else:  # a rebalance hides all assignments, so the worker's state is unknown
                    worker.stalled = True
        for name, worker in current.items():
            if moved := [
                partition for partition in worker.partitions if self._owners.get(partition, name) != name
            ]:
                self.add_change("partitions_moved", f"Worker {name} took over {format_partitions(moved)}.")
            self._owners |= dict.fromkeys(worker.partitions, name)
