"""Conditions that need an operator's action even when there is no lag."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from streams.kafka.commit_metadata import is_recreated
from streams.kafka.dead_letter import EXPIRED, DeadLetter
from streams.kafka.group import PartitionOffsets
from streams.kafka.headers import format_record_id
from streams.kafka.lag import format_partitions
from streams.kafka.settings import Settings

# Unresolved dead letters cause a warning from this count, or from this share of the processed records.
FLOOD_COUNT = 100
FLOOD_SHARE = 0.1
MIN_FLOOD_COUNT = 10


@dataclass(frozen=True)
class StreamWarning:
    kind: str
    """output_lost, missing_topic, expired, dead_letters, foreign_records, open_transaction, index_stopped
    or unsafe_setting.
    """
    cause: str
    remedy: str = ""

    def __str__(self) -> str:
        return f"{self.cause} {self.remedy}".rstrip()


def check_topics(
    settings: Settings, topic_ids: Mapping[str, str | None], partition_offsets: Sequence[PartitionOffsets]
) -> list[StreamWarning]:
    """Report missing topics, and an output topic that lacks events for which offsets were committed."""
    output_topic, output_topic_id = settings.output_topic, topic_ids[settings.output_topic]
    missing_topics = [topic for topic, topic_id in topic_ids.items() if topic_id is None]
    lost_count = sum(
        offsets.committed or 0
        for offsets in partition_offsets
        if output_topic_id is None or is_recreated(offsets.output_topic_id, output_topic_id)
    )
    warnings = []
    if lost_count:
        problem = "does not exist" if output_topic_id is None else "was deleted and created again"
        warnings.append(
            StreamWarning(
                "output_lost",
                f"The output topic {output_topic} {problem}, so the events of {lost_count:,} processed "
                "records are missing.",
                "Check --output-topic. A running worker classifies those records again.",
            )
        )
    for topic in missing_topics:
        if topic != output_topic or not lost_count:
            cause = f"The topic {topic} does not exist."
            warnings.append(StreamWarning("missing_topic", cause, "A worker creates it when it starts."))
    return warnings


def check_expired_input(
    settings: Settings, partition_offsets: Sequence[PartitionOffsets], dead_letters: Collection[DeadLetter]
) -> list[StreamWarning]:
    """Report deleted input that the workers have yet to skip, or that they recorded as a dead letter."""
    recorded = {letter.origin: letter.record_count for letter in dead_letters if letter.reason == EXPIRED}
    pending = {
        format_record_id(settings.input_topic, offsets.partition, offsets.committed or 0): offsets.expired
        for offsets in partition_offsets
        if offsets.expired
    }
    if not (expired_count := sum((recorded | pending).values())):
        return []
    return [
        StreamWarning(
            "expired",
            f"Kafka deleted {expired_count:,} records of {settings.input_topic} before they were read.",
            "Publish those papers again, and check the topic's retention. "
            f"Then clear this warning: paperwire dead discard --reason {EXPIRED}",
        )
    ]


def check_dead_letters(
    partition_offsets: Sequence[PartitionOffsets], dead_letters: Collection[DeadLetter]
) -> list[StreamWarning]:
    """Report a large number of unresolved dead letters, with the most common reason."""
    failures = [letter for letter in dead_letters if letter.reason != EXPIRED]
    processed_count = sum(offsets.committed or 0 for offsets in partition_offsets)
    if len(failures) < max(MIN_FLOOD_COUNT, min(FLOOD_COUNT, FLOOD_SHARE * processed_count)):
        return []
    [(reason, count)] = Counter(letter.reason for letter in failures).most_common(1)
    example = next(letter for letter in failures if letter.reason == reason)
    return [
        StreamWarning(
            "dead_letters",
            f"{len(failures):,} records became dead letters and are not classified; {count:,} have the "
            f"reason {reason} ({example.detail[:200].rstrip('.')}).",
            "Fix the producer or the workers' options and run `paperwire dead redrive`, "
            f"or run `paperwire dead discard --reason {reason}`.",
        )
    ]


def check_foreign_records(settings: Settings, descriptions: Collection[str]) -> list[StreamWarning]:
    if not descriptions:
        return []
    return [
        StreamWarning(
            "foreign_records",
            f"Ignored records of {settings.dead_topic} that are not dead letters: {len(descriptions):,} "
            f"(first: {next(iter(descriptions))}).",
            "Stop the program that writes them, and write a tombstone for each of their keys.",
        )
    ]


def check_open_transactions(
    partition_offsets: Sequence[PartitionOffsets], high_watermarks: Mapping[int, int]
) -> list[StreamWarning]:
    """`high_watermarks` must have been read before `partition_offsets`."""
    blocked = [row.partition for row in partition_offsets if row.end < high_watermarks.get(row.partition, 0)]
    if not blocked:
        return []
    return [
        StreamWarning(
            "open_transaction",
            f"A producer's open transaction blocks later records in {format_partitions(blocked)}.",
            "They are read when it commits, aborts or times out.",
        )
    ]


def create_index_warning(index_lag: int) -> StreamWarning:
    return StreamWarning(
        "index_stopped",
        f"The paper index is not running, and lags by {index_lag:,} events. Until it runs, versions of "
        "a paper that arrived in different partitions may stay in the wrong order.",
        "See the workers' log for the index process.",
    )
