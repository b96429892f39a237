"""Listing, selecting and discarding the unresolved dead letters."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import replace

from schemas.errors import InvalidPaperError, PaperwireError
from streams.kafka.cluster import Cluster
from streams.kafka.dead_letter import EXPIRED, DeadLetter, ForeignRecordError
from streams.kafka.headers import format_record_id, parse_record_id
from streams.kafka.publish import Publisher
from streams.kafka.read import scan_topic
from streams.kafka.schema_registry import create_value_decoder
from streams.kafka.settings import Settings


class DeadLetterStore:
    """An in-memory view of the dead-letter topic. Values are truncated to `max_value_bytes`, if given."""

    def __init__(self, max_value_bytes: int | None = None) -> None:
        self._max_value_bytes = max_value_bytes
        self._topic_id: str | None = None
        self._positions: dict[int, int] = {}
        self.dead_letters: dict[bytes | None, DeadLetter] = {}
        """The unresolved dead letters, by record key."""
        self.foreign_records: dict[bytes | None, str] = {}
        """By record key, the id of each record that is not a dead letter, and why it is not."""

    def refresh(self, cluster: Cluster) -> bool:
        """Read the records written since the last call. Return whether the view may have changed."""
        topic = cluster.settings.dead_topic
        topic_id, end_offsets = cluster.get_topic_id(topic), cluster.get_end_offsets(topic)
        if (topic_id, end_offsets) == (self._topic_id, self._positions):
            return False
        if topic_id != self._topic_id:
            self._topic_id, self._positions, self.dead_letters, self.foreign_records = topic_id, {}, {}, {}
        start_offsets = cluster.get_start_offsets(topic) | self._positions
        for records in scan_topic(cluster, topic, start_offsets, end_offsets, self._truncate_value):
            for record in records:
                self.foreign_records.pop(record.key, None)
                if record.value is None:
                    self.dead_letters.pop(record.key, None)
                    continue
                try:
                    self._add(DeadLetter.from_record(record.key, record.value, record.headers))
                except ForeignRecordError as error:
                    record_id = format_record_id(topic, record.partition, record.offset)
                    self.foreign_records[record.key] = f"{record_id}: {error}"
        self._positions = end_offsets
        return True

    def list_by_origin(self) -> list[DeadLetter]:
        return sorted(self.dead_letters.values(), key=lambda dead_letter: parse_record_id(dead_letter.origin))

    def _truncate_value(self, value: bytes) -> bytes:
        return value[: self._max_value_bytes]

    def _add(self, dead_letter: DeadLetter) -> None:
        self.dead_letters[dead_letter.origin.encode()] = dead_letter


class DeadLetterCounter(DeadLetterStore):
    """Stores one example in place of all dead letters with its reason, so each costs only its key.

    Dead letters of expired ranges are stored individually.
    """

    def __init__(self) -> None:
        super().__init__(max_value_bytes=0)
        self._examples: dict[str, DeadLetter] = {}

    def _add(self, dead_letter: DeadLetter) -> None:
        example = self._examples.get(dead_letter.reason)
        if not example or example.reason == EXPIRED or example.origin.encode() not in self.dead_letters:
            example = self._examples[dead_letter.reason] = dead_letter.truncate()
        self.dead_letters[dead_letter.origin.encode()] = example


def list_dead_letters(cluster: Cluster, value_bytes: int | None = None) -> list[DeadLetter]:
    """Return the unresolved dead letters, sorted by origin, with values truncated to `value_bytes`."""
    store = DeadLetterStore(value_bytes)
    store.refresh(cluster)
    return store.list_by_origin()


def select_dead_letters(
    dead_letters: Iterable[DeadLetter], reasons: Collection[str] = (), origins: Collection[str] = ()
) -> list[DeadLetter]:
    """Return the dead letters that match one of `reasons` and one of `origins`. An empty list matches all."""
    requested_origins = set(origins)
    selected = [letter for letter in dead_letters if not origins or letter.origin in requested_origins]
    if unknown_origins := requested_origins - {letter.origin for letter in selected}:
        raise PaperwireError(f"No unresolved dead letter has the origin {min(unknown_origins)}.")
    return [letter for letter in selected if not reasons or letter.reason in reasons]


def unframe_dead_letter(settings: Settings, dead_letter: DeadLetter) -> DeadLetter:
    """Return a copy for display, with a registry-framed key and value as text where they can be decoded."""
    value_decoder, value = create_value_decoder(settings), dead_letter.value
    with suppress(InvalidPaperError):
        value = value and value_decoder.unframe(value)
    return replace(dead_letter, key=value_decoder.unframe_key(dead_letter.key), value=value)


def discard_dead_letters(cluster: Cluster, dead_letters: Collection[DeadLetter]) -> None:
    """Write a tombstone for each dead letter. The original records stay on the input topic."""
    if dead_letters:
        with Publisher(cluster, cluster.settings.dead_topic) as publisher:
            publisher.withdraw(dead_letter.origin for dead_letter in dead_letters)
