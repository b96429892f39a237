"""Writing dead letters to the input topic again, without overwriting a newer version of their paper.

The worker resolves a dead letter when its copy succeeds, and overwrites it when the copy fails.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

from schemas.normalisation.options import ReadOptions
from schemas.normalisation.record_decoder import RecordDecoder
from streams.kafka.cluster import Cluster
from streams.kafka.dead_letter import DeadLetter
from streams.kafka.dead_letter_store import discard_dead_letters, list_dead_letters, select_dead_letters
from streams.kafka.headers import ORIGIN, format_record_id, parse_record_id
from streams.kafka.publish import Publisher
from streams.kafka.read import scan_topic
from streams.kafka.schema_registry import create_value_decoder
from streams.kafka.versions import PaperIdentifier, PaperVersion, Position, VersionHistory


@dataclass
class RedriveResult:
    """The origins of the dead letters, by outcome."""

    sent: list[str] = field(default_factory=list)
    waiting: list[str] = field(default_factory=list)
    """Not sent, because an earlier copy or a newer version has not been processed yet."""
    superseded: list[str] = field(default_factory=list)
    """Resolved without a copy, because a newer version or a withdrawal has been processed."""
    held: dict[str, str] = field(default_factory=dict)
    """Not sent and not resolved, each with the cause."""


def redrive(
    cluster: Cluster,
    reasons: Collection[str] = (),
    origins: Collection[str] = (),
    decoder: RecordDecoder | None = None,
) -> RedriveResult:
    """Retry the dead letters that match `reasons` and `origins`. `decoder` must match the workers'."""
    topic = cluster.settings.input_topic
    identifier = PaperIdentifier(
        decoder or RecordDecoder(ReadOptions()), create_value_decoder(cluster.settings)
    )
    # Read before the dead letters: a record below these offsets without a dead letter has then succeeded.
    committed_offsets = cluster.get_committed_offsets(cluster.get_partitions(topic))
    dead_letters = list_dead_letters(cluster)
    failed_positions = {
        _get_origin(letter) for letter in dead_letters if parse_record_id(letter.origin)[0] == topic
    }
    result = RedriveResult()
    selected = select_dead_letters(dead_letters, reasons, origins)
    candidates, start_offsets = _load_original_records(cluster, selected, result)
    if not candidates:
        return result
    paper_ids = [identifier.get_paper_id(letter.key, letter.value) for letter in candidates]
    history = VersionHistory(cluster, identifier, set(paper_ids) - {""}, start_offsets)
    history.read_to_end()

    def is_committed(version: PaperVersion) -> bool:
        partition, offset = version.position
        return offset < committed_offsets.get(partition, 0)

    # Only a partition keeps order, so all copies of a paper go to the partition of its newest version.
    partitions = {paper_id: history.get_newest_version(paper_id).origin[0] for paper_id in history.versions}
    superseded = []
    with Publisher(cluster) as publisher:
        for letter, paper_id in zip(candidates, paper_ids, strict=True):
            origin = _get_origin(letter)
            newer_versions = [
                version
                for version in history.versions.get(paper_id, [])
                if history.is_newer(version.origin, origin) and version.origin not in failed_positions
            ]
            has_pending_copy = any(
                not is_committed(copy) and format_record_id(topic, *copy.position) != letter.source
                for copy in history.copies.get(origin, [])
            )
            if any(map(is_committed, newer_versions)):
                superseded.append(letter)
            elif newer_versions or has_pending_copy:
                result.waiting.append(letter.origin)
            else:
                refused_count = len(publisher.refused)
                partition = partitions.get(paper_id, origin[0])
                publisher.send(letter.key, letter.value, letter.get_redrive_headers(), partition)
                if len(publisher.refused) > refused_count:
                    result.held[letter.origin] = publisher.refused.pop().detail
                else:
                    result.sent.append(letter.origin)
        _restore_order(publisher, history)
    discard_dead_letters(cluster, superseded)
    result.superseded = [letter.origin for letter in superseded]
    return result


def _get_origin(dead_letter: DeadLetter) -> Position:
    return parse_record_id(dead_letter.origin)[1:]


def _load_original_records(
    cluster: Cluster, dead_letters: Sequence[DeadLetter], result: RedriveResult
) -> tuple[list[DeadLetter], dict[int, int]]:
    """Restore each dead letter's complete key and value from the input. Add the others to `result.held`.

    Return the dead letters that can be sent, and the offsets from which newer versions may exist.
    """
    topic = cluster.settings.input_topic
    start_offsets, end_offsets = cluster.get_start_offsets(topic), cluster.get_end_offsets(topic)
    by_position: dict[Position, DeadLetter] = {}
    for letter in dead_letters:
        origin_topic, partition, offset = parse_record_id(letter.origin)
        if origin_topic != topic or offset >= end_offsets.get(partition, 0):
            result.held[letter.origin] = f"its origin is not a record of {topic}"
        elif offset < start_offsets[partition]:
            result.held[letter.origin] = "that offset has expired, so a newer version cannot be ruled out"
        elif letter.key is None and letter.value is None:
            result.held[letter.origin] = "it has neither a key nor a value"
        else:
            by_position[partition, offset] = letter
    min_offsets = dict(sorted(by_position, reverse=True))
    scan_end_offsets = {partition: offset + 1 for partition, offset in sorted(by_position)}
    timestamps = []
    for records in scan_topic(cluster, topic, min_offsets, scan_end_offsets):
        for record in records:
            if (position := (record.partition, record.offset)) not in by_position:
                continue
            letter = by_position[position]
            if (record.value or b"").startswith(letter.value or b""):  # false after the topic was recreated
                timestamps.append(record.timestamp)
                by_position[position] = replace(
                    letter, key=record.key, value=record.value, original_size=None
                )
    for letter in by_position.values():
        if letter.original_size is not None:
            result.held[letter.origin] = "it is truncated, and the input no longer has the original record"
    time_offsets = start_offsets
    if timestamps and not cluster.settings.embedded:
        time_offsets = cluster.get_offsets_for_time(topic, max(0, min(timestamps)))
    history_offsets = {
        partition: min(time_offsets.get(partition, end), min_offsets.get(partition, end))
        for partition, end in end_offsets.items()
    }
    return [letter for letter in by_position.values() if letter.original_size is None], history_offsets


def _restore_order(publisher: Publisher, history: VersionHistory) -> None:
    """Append a copy of the newest version to each partition that ends with a copy of an older one.

    That happens if a newer version is published while a copy is in flight.
    """
    previous_count = -1
    while previous_count != publisher.sent_count and not publisher.refused:
        previous_count = publisher.sent_count
        publisher.flush()
        history.read_to_end()
        for paper_id, versions in history.versions.items():
            newest = history.get_newest_version(paper_id)
            for partition, last in {version.position[0]: version for version in versions}.items():
                if last.is_copy and last.origin != newest.origin:
                    origin_header = (ORIGIN, format_record_id(publisher.topic, *newest.origin).encode())
                    publisher.send(newest.key, newest.value, [origin_header, *newest.trace], partition)
