"""Where reading starts in each partition: after an assignment, a recreated topic or an offset out of range.

These calls block, so the fetcher runs them in a thread.
"""

import logging
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import cached_property

from streams.kafka.cluster import Cluster
from streams.kafka.commit_metadata import CommitMetadata, is_recreated
from streams.kafka.errors import BrokerError
from streams.kafka.settings import Settings
from streams.runtime import metrics
from streams.runtime.lease import ExpiredRange

log = logging.getLogger(__name__)

DEFAULT_FETCH_INTERVAL_SECONDS = 0.03

GetStartOffsets = Callable[[str, frozenset[int]], Mapping[int, int]]


@dataclass(frozen=True)
class ConsumerConfig:
    settings: Settings
    group: str
    topic: str
    batch_size: int
    output_topic: str | None = None
    """The topic that holds the results. If it is recreated, `topic` is read again from its start."""
    broadcast: bool = False
    """Assign every partition to every member of the group."""
    get_start_offsets: GetStartOffsets | None = None
    """Given the topic id and the partitions, returns offsets to use instead of the committed ones."""
    fetch_interval: float = DEFAULT_FETCH_INTERVAL_SECONDS
    """The minimum seconds between fetches at zero lag. The records of one fetch share its fixed cost."""


class PositionResolver:
    """Each commit carries the topic ids, so an offset committed for a deleted topic is never resumed."""

    def __init__(self, config: ConsumerConfig) -> None:
        self._config = config

    @cached_property
    def _cluster(self) -> Cluster:
        return Cluster(self._config.settings)

    def fetch_metadata(self) -> CommitMetadata:
        """Return the current topic ids, or raise `BrokerError` if a topic is missing."""
        output_topic = self._config.output_topic
        return CommitMetadata(
            self._fetch_topic_id(self._config.topic),
            self._fetch_topic_id(output_topic) if output_topic else "",
        )

    def fetch_positions(self, partitions: frozenset[int], metadata: CommitMetadata) -> dict[int, int]:
        """Return each partition's committed offset if valid for `metadata`, or else its start offset."""
        config = self._config
        if config.get_start_offsets:
            positions = dict(config.get_start_offsets(metadata.input_topic_id, partitions))
        else:
            commits = self._cluster.get_commits(partitions, config.topic, config.group)
            positions = {
                partition: commit.offset
                for partition, commit in commits.items()
                if not self.report_recreated_topics(CommitMetadata.decode(commit.metadata), metadata)
            }
        return self.fetch_start_offsets(partitions - positions.keys()) | {
            partition: offset for partition, offset in positions.items() if partition in partitions
        }

    def fetch_start_offsets(self, partitions: Collection[int]) -> dict[int, int]:
        start_offsets = self._cluster.get_start_offsets(self._config.topic) if partitions else {}
        if missing := sorted(set(partitions) - start_offsets.keys()):
            raise BrokerError(
                f"UNKNOWN_TOPIC_OR_PARTITION: {self._config.topic} has no partitions {missing}."
            )
        return {partition: start_offsets[partition] for partition in partitions}

    def report_recreated_topics(self, old: CommitMetadata, new: CommitMetadata) -> bool:
        """Log each topic whose id differs, and return whether there is one. An empty id matches any."""
        config, has_changed = self._config, False
        for topic, old_id, new_id in (
            (config.topic, old.input_topic_id, new.input_topic_id),
            (config.output_topic, old.output_topic_id, new.output_topic_id),
        ):
            if is_recreated(old_id, new_id):
                has_changed = True
                metrics.LAST_REWIND.set_to_current_time()
                log.error(
                    f"The topic {topic} was deleted and recreated. Reading {config.topic} from its start.",
                    extra={"old_topic_id": old_id, "new_topic_id": new_id},
                )
        return has_changed

    def report_reset(self, partition: int, position: int, start_offset: int) -> list[ExpiredRange]:
        """Log that `position` is out of range, and return the range that expired unread, if any."""
        fields = {
            "topic": self._config.topic,
            "partition": partition,
            "offset": position,
            "start": start_offset,
        }
        if start_offset <= position:
            log.warning(
                "OFFSET_OUT_OF_RANGE: the offset is past the log's end. Reading from its start.", extra=fields
            )
            return []
        metrics.EXPIRED.inc(start_offset - position)
        log.error(
            f"OFFSET_OUT_OF_RANGE: {start_offset - position:,} records expired unread. "
            "Publish them again, and set retention.ms and retention.bytes to -1.",
            extra=fields,
        )
        return [ExpiredRange(partition, position, start_offset)]

    def _fetch_topic_id(self, topic: str) -> str:
        topic_id = self._cluster.get_topic_id(topic)
        if topic_id is None:
            raise BrokerError(f"UNKNOWN_TOPIC_OR_PARTITION: the topic {topic} does not exist.")
        return topic_id
