"""The state of the stream, read from Kafka alone, for `status` and the dashboard."""

import math
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

from streams.kafka import stream_warnings
from streams.kafka.cluster import Cluster
from streams.kafka.dead_letter_store import DeadLetterCounter
from streams.kafka.errors import BrokerAccessError
from streams.kafka.group import Group, PartitionOffsets, describe_group, get_index_lag, get_partition_offsets
from streams.kafka.lag import Diagnosis, LagMonitor
from streams.kafka.stream_warnings import StreamWarning
from streams.kafka.topics import find_unsafe_settings

_AUDIT_INTERVAL_SECONDS = 60
_POLL_INTERVAL_SECONDS = 0.5
_MIN_OBSERVATION_SECONDS = 2.0  # several commit intervals, so that a rate is meaningful


@dataclass(frozen=True)
class Status:
    diagnosis: Diagnosis
    lag: int
    positions: list[PartitionOffsets]
    group: Group | None
    dead_letters: dict[str, int]
    """The number of unresolved dead letters by reason, most common first."""
    warnings: list[StreamWarning]


class StatusMonitor:
    """Keeps the offset history and the dead letters between polls, so that each poll reads only changes."""

    def __init__(self, stall_timeout: float) -> None:
        self.lag_monitor = LagMonitor(stall_timeout)
        self._store = DeadLetterCounter()
        self._unsafe_settings: list[str] = []
        self._next_audit_time = -math.inf

    def poll(self, cluster: Cluster) -> Status:
        settings = cluster.settings
        group = describe_group(cluster)
        high_watermarks = cluster.get_high_watermarks(settings.input_topic)
        positions = get_partition_offsets(cluster)
        self.lag_monitor.add_sample(time.monotonic(), positions)
        topic_ids = {topic: cluster.get_topic_id(topic) for topic in settings.topics}
        self._store.refresh(cluster)
        if time.monotonic() >= self._next_audit_time:
            self._unsafe_settings = find_unsafe_settings(cluster)
            self._next_audit_time = time.monotonic() + _AUDIT_INTERVAL_SECONDS

        dead_letters = self._store.dead_letters.values()
        warnings = [
            *stream_warnings.check_topics(settings, topic_ids, positions),
            *stream_warnings.check_expired_input(settings, positions, dead_letters),
            *stream_warnings.check_dead_letters(positions, dead_letters),
            *stream_warnings.check_foreign_records(settings, self._store.foreign_records.values()),
            *stream_warnings.check_open_transactions(positions, high_watermarks),
            *(StreamWarning("unsafe_setting", message) for message in self._unsafe_settings),
        ]
        diagnosis = self.lag_monitor.diagnose(group)
        index_lag, is_index_running = _get_index_state(cluster)
        if index_lag and is_index_running and diagnosis.state == "caught_up":
            diagnosis = Diagnosis(
                "keeping_up", f"No paper is waiting. The index lags by {index_lag:,} events."
            )
        elif index_lag and not is_index_running and group and group.members:
            warnings.append(stream_warnings.create_index_warning(index_lag))
        for warning in warnings:
            if warning.kind == "output_lost":
                diagnosis = Diagnosis(warning.kind, str(warning))
        return Status(
            diagnosis=diagnosis,
            lag=sum(offsets.lag for offsets in positions),
            positions=positions,
            group=group,
            dead_letters=dict(Counter(dead_letter.reason for dead_letter in dead_letters).most_common()),
            warnings=warnings,
        )


def _get_index_state(cluster: Cluster) -> tuple[int, bool]:
    """Return the paper index's lag, and whether it is running. Without an ACL on its group the lag is 0."""
    with suppress(BrokerAccessError):
        if lag := get_index_lag(cluster):
            group = describe_group(cluster, cluster.settings.index_group)
            return lag, group is None or bool(group.members)
    return 0, False


def get_status(cluster: Cluster, timeout: float = 6.0) -> Status:
    """Poll until the diagnosis is conclusive. A worker with lag and no commit for `timeout` is stalled."""
    monitor = StatusMonitor(stall_timeout=timeout)
    status = monitor.poll(cluster)
    start_time = time.monotonic()
    while status.diagnosis.state in ("catching_up", "keeping_up", "falling_behind"):
        time.sleep(_POLL_INTERVAL_SECONDS)
        elapsed = time.monotonic() - start_time
        status = monitor.poll(cluster)
        if elapsed >= timeout or (
            status.diagnosis.state == "keeping_up" and elapsed >= _MIN_OBSERVATION_SECONDS
        ):
            break
    return status
