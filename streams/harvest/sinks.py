"""The destinations of harvested records: Kafka or a JSON Lines file. Each locates its own checkpoint."""

import hashlib
import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import msgspec
from msgspec.structs import replace

from schemas.errors import OptionError
from schemas.paper import Paper, Rejected, Withdrawal
from streams.harvest.checkpoint import Checkpoint, CheckpointFile
from streams.harvest.options import HarvestError, HarvestQuery
from streams.kafka.settings import Settings

log = logging.getLogger(__name__)


class HarvestSink(Protocol):
    checkpoint_file: CheckpointFile

    def restore_checkpoint(self, query: HarvestQuery, saved: Checkpoint | None) -> Checkpoint:
        """Return the checkpoint to continue from, after undoing an interrupted delivery."""

    def write_records(self, records: Sequence[Paper | Withdrawal], checkpoint: Checkpoint) -> list[Rejected]:
        """Block until `records` are stored durably. Return those that the destination refused."""


def get_kafka_checkpoint_file(
    settings: Settings, query: HarvestQuery, state_directory: Path
) -> CheckpointFile:
    identity = msgspec.json.encode([query, sorted(settings.broker), settings.input_topic])
    return CheckpointFile(state_directory / f"{hashlib.sha256(identity).hexdigest()[:16]}.json")


class KafkaSink:
    def __init__(self, settings: Settings, checkpoint_file: CheckpointFile) -> None:
        from streams.kafka.cluster import Cluster
        from streams.kafka.topics import create_topic_for_writer

        self.checkpoint_file = checkpoint_file
        self._cluster = Cluster(settings)
        create_topic_for_writer(self._cluster, settings.input_topic)

    def restore_checkpoint(self, query: HarvestQuery, saved: Checkpoint | None) -> Checkpoint:
        if saved and saved.interrupted:  # Kafka may hold later versions than the digests describe
            return replace(saved, interrupted=False, previous_digests={}, current_digests={})
        return saved or Checkpoint(query=query, since=query.since)

    def write_records(self, records: Sequence[Paper | Withdrawal], checkpoint: Checkpoint) -> list[Rejected]:
        from streams.kafka.publish import Publisher

        with Publisher(self._cluster) as publisher:
            publisher.publish(records)
        return publisher.refused


class FileSink:
    """Appends JSON Lines. The checkpoint is stored next to the file, so that both can be moved together."""

    def __init__(self, path: Path) -> None:
        if path.suffix.lower() not in (".jsonl", ".ndjson", ".json"):
            raise OptionError(
                f"harvest appends JSON Lines, so -o takes a name that ends in .jsonl, not {path}."
            )
        self.path = path
        self.checkpoint_file = CheckpointFile(Path(f"{path}.place"))

    def restore_checkpoint(self, query: HarvestQuery, saved: Checkpoint | None) -> Checkpoint:
        file_size = self.path.stat().st_size if self.path.exists() else 0
        if not file_size:
            if saved and saved.file_size:
                log.warning("%s is missing or empty, so the harvest starts over.", self.path)
            return Checkpoint(query=query, since=query.since)
        remedy = "Name a new file, or delete this one to start over."
        if saved is None:
            raise HarvestError(f"{self.path} exists, and there is no checkpoint to continue from. {remedy}")
        if saved.query != query:
            saved_query = ", ".join(filter(None, saved.query))
            raise HarvestError(f"{self.path} holds another harvest ({saved_query}). {remedy}")
        if file_size < saved.file_size:
            raise HarvestError(
                f"{self.path} is shorter than at the last checkpoint ({file_size:,} bytes, not "
                f"{saved.file_size:,}), so it may lack records. {remedy}"
            )
        if saved.interrupted:  # the partly written page is fetched again
            os.truncate(self.path, saved.file_size)
            return replace(saved, interrupted=False)
        return replace(saved, file_size=file_size)

    def write_records(self, records: Sequence[Paper | Withdrawal], checkpoint: Checkpoint) -> list[Rejected]:
        with self.path.open("ab") as file:
            if file.tell() != checkpoint.file_size:
                raise HarvestError(f"{self.path} was moved or changed during the harvest. Run it again.")
            file.write(msgspec.json.Encoder().encode_lines(records))
            file.flush()
            os.fsync(file.fileno())
            checkpoint.file_size = file.tell()
        return []
