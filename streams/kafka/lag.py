"""The diagnosis of lag and stalls that `status`, the dashboard and the worker's health check share."""

import math
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from streams.kafka.group import Group, PartitionOffsets

MAX_HEALTHY_DELAY_SECONDS = 5.0
"""The group keeps up if every record is committed within this time of its arrival."""
RATE_WINDOW_SECONDS = 20.0
# Under a backlog a worker may commit one partition for a long time while its other partitions wait.
_BACKLOG_TIMEOUT_FACTOR = 10
_TREND_SECONDS = 1.5  # three commit intervals: over a shorter time, lag rises and falls with each commit

type HealthState = Literal["healthy", "catching_up", "behind", "stalled"]

HEALTH_BY_STATE: dict[str, HealthState] = {
    "caught_up": "healthy",
    "keeping_up": "healthy",
    "catching_up": "catching_up",
    "rebalancing": "catching_up",
    "falling_behind": "behind",
    "stalled": "stalled",
    "unassigned": "stalled",
    "no_workers": "stalled",
    "output_lost": "stalled",
}
"""Maps each state that `status` shows to the state that the HTTP API shows."""


@dataclass(frozen=True)
class Diagnosis:
    state: str
    cause: str

    @property
    def health(self) -> HealthState:
        return HEALTH_BY_STATE[self.state]


class _OffsetSample(NamedTuple):
    time: float
    offsets: dict[int, PartitionOffsets]

    def sum_end_offsets(self) -> int:
        return sum(offsets.end for offsets in self.offsets.values())

    def sum_lag(self, partition: int | None = None) -> int:
        return sum(offsets.lag for offsets in self.offsets.values() if partition in (None, offsets.partition))


class LagMonitor:
    """Diagnoses the group from successive samples of its offsets. Add a sample before any other call."""

    def __init__(self, stall_timeout: float) -> None:
        self._stall_timeout = stall_timeout
        self._samples: deque[_OffsetSample] = deque()
        self._commit_times: dict[int, float] = {}
        self._waiting_since: dict[int, float] = {}
        """For each partition with lag, when it was first seen with lag at its current committed offset."""

    def add_sample(self, time: float, partition_offsets: Iterable[PartitionOffsets]) -> None:
        """`time` is in seconds on a monotonic clock."""
        sample = _OffsetSample(time, {offsets.partition: offsets for offsets in partition_offsets})
        previous_offsets = self._samples[-1].offsets if self._samples else {}
        for partition, offsets in sample.offsets.items():
            if previous_offsets.get(partition, offsets).committed != offsets.committed:
                self._commit_times[partition] = time
                self._waiting_since.pop(partition, None)
        self._waiting_since = {
            partition: self._waiting_since.get(partition, time)
            for partition, offsets in sample.offsets.items()
            if offsets.lag
        }
        self._samples.append(sample)
        while len(self._samples) > 2 and time - self._samples[1].time >= RATE_WINDOW_SECONDS:
            self._samples.popleft()

    def find_stalled_partitions(self, group: Group | None = None) -> list[int]:
        """Return the partitions that have had lag and no commit for `stall_timeout`.

        The timeout is ten times longer while the partition's worker commits other partitions. Without
        `group`, all sampled partitions count as one worker's.
        """
        sample = self._samples[-1]
        assignments = [member.partitions for member in group.members] if group else [tuple(sample.offsets)]
        recent = {
            partition
            for partition, commit_time in self._commit_times.items()
            if sample.time - commit_time < self._stall_timeout
        }
        active = {partition for assigned in assignments if recent & set(assigned) for partition in assigned}
        return sorted(
            partition
            for partition, since in self._waiting_since.items()
            if sample.time - since
            >= self._stall_timeout * (_BACKLOG_TIMEOUT_FACTOR if partition in active else 1)
        )

    def estimate_catch_up_seconds(self, partition: int | None = None) -> float | None:
        """Extrapolate the fall in lag since its peak in the window. Return None if lag is not falling."""
        sample = self._samples[-1]
        if not (lag := sample.sum_lag(partition)):
            return 0
        peak = max(reversed(self._samples), key=lambda earlier: earlier.sum_lag(partition))
        decrease = peak.sum_lag(partition) - lag
        if not decrease or lag > self._find_earlier_sample(MAX_HEALTHY_DELAY_SECONDS, peak.time).sum_lag(
            partition
        ):
            return None
        return round(lag * (sample.time - peak.time) / decrease, 1)

    def diagnose(self, group: Group | None) -> Diagnosis:
        """`group` is None if the broker cannot describe groups."""
        return self._diagnose_fault(group) or self._diagnose_throughput()

    def _diagnose_fault(self, group: Group | None) -> Diagnosis | None:
        sample = self._samples[-1]
        waiting = _format_lag(sample.sum_lag())
        if group and not group.members:
            return Diagnosis(
                "no_workers", f"No worker is running, and {waiting}. Start one: paperwire worker"
            )
        if group and not group.is_rebalancing:
            assigned = {partition for member in group.members for partition in member.partitions}
            if unassigned := sorted(sample.offsets.keys() - assigned):
                return Diagnosis(
                    "unassigned",
                    f"No worker is assigned {format_partitions(unassigned)}. "
                    "Check that all workers of the group have the same --input-topic.",
                )
        if stalled := self.find_stalled_partitions(group):
            seconds = sample.time - min(self._waiting_since[partition] for partition in stalled)
            remedy = (
                "The group is rebalancing."
                if group and group.is_rebalancing
                else "See the log and /healthz of the assigned workers."
            )
            return Diagnosis(
                "stalled",
                f"{waiting}, and {format_partitions(stalled)} had no commit for {_format_duration(seconds)}. "
                f"{remedy}",
            )
        if group and group.is_rebalancing:
            return Diagnosis(
                "rebalancing", "Partitions are being reassigned, because a worker joined or left."
            )
        return None

    def _diagnose_throughput(self) -> Diagnosis:
        sample, reference = self._samples[-1], self._find_earlier_sample(MAX_HEALTHY_DELAY_SECONDS)
        lag, end = sample.sum_lag(), sample.sum_end_offsets()
        waiting = _format_lag(lag)
        if not lag:
            return Diagnosis(
                "caught_up", "No paper is waiting." if end else "No paper has been published yet."
            )
        if end - lag >= reference.sum_end_offsets():
            return Diagnosis("keeping_up", "Papers are processed as they arrive.")
        if (remaining_seconds := self.estimate_catch_up_seconds()) is not None:
            duration = _format_duration(remaining_seconds)
            return Diagnosis("catching_up", f"{waiting}, which will take about {duration}.")
        elapsed = sample.time - reference.time
        lag_growth = lag - reference.sum_lag()
        # A burst of input raises lag once. The group is behind only if lag grew before and after `recent`.
        recent = self._find_earlier_sample(_TREND_SECONDS)
        if elapsed < MAX_HEALTHY_DELAY_SECONDS or not reference.sum_lag() < recent.sum_lag() < lag:
            return Diagnosis("catching_up", f"{waiting}. There is no estimate of the remaining time yet.")
        arrival_rate = (end - reference.sum_end_offsets()) / elapsed
        commit_rate = max(0, arrival_rate - lag_growth / elapsed)
        return Diagnosis(
            "falling_behind",
            f"{waiting}: {arrival_rate:,.0f} arrive per second, and {commit_rate:,.0f} are processed. "
            f"Add workers, up to one per partition ({len(sample.offsets)}).",
        )

    def _find_earlier_sample(self, min_age: float, min_time: float = -math.inf) -> _OffsetSample:
        """Return the newest sample that is `min_age` seconds old, or else the oldest.

        Samples before `min_time` are ignored.
        """
        samples = [sample for sample in self._samples if sample.time >= min_time]
        max_time = samples[-1].time - min_age
        return next((sample for sample in reversed(samples) if sample.time <= max_time), samples[0])


def format_partitions(partitions: Sequence[int]) -> str:
    return f"partition{'s' * (len(partitions) > 1)} {', '.join(map(str, partitions))}"


def _format_lag(lag: int) -> str:
    return "1 paper is waiting" if lag == 1 else f"{lag:,} papers are waiting"


def _format_duration(seconds: float) -> str:
    if seconds < 120:
        return f"{max(1, seconds):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7_200 else f"{seconds / 3_600:,.0f} h"
