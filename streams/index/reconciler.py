"""Rewriting each output record that does not come from its paper's newest version.

Workers do not know which version is newest, since versions may be in different input partitions. The
reconciler classifies two kinds of input record again, and writes those that supersede their last output:

- the newer source of each pending repair, where the index saw an older version arrive last;
- each committed record for which the index saw no output, since compaction may have removed it.
"""

import asyncio
import logging
import sqlite3
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from streams.index import coverage, repairs
from streams.index.database import get_output_offsets, get_property, set_property
from streams.index.input_reader import InputReader
from streams.index.reclassifier import Reclassifier
from streams.index.versions import SourcePosition, parse_sources
from streams.kafka.cluster import Cluster
from streams.kafka.commit_metadata import is_recreated
from streams.kafka.group import PartitionOffsets, get_partition_offsets
from streams.kafka.settings import Settings
from streams.runtime.lease import Lease
from streams.runtime.producer import Producer
from streams.runtime.records import Records

log = logging.getLogger(__name__)

_MAX_REPAIRS_PER_QUERY = 10_000
_CATCH_UP_POLL_SECONDS = 0.1


@dataclass(frozen=True)
class OffsetSnapshot:
    """Workers commit after writing, so the output of every committed input record is below `output_ends`."""

    input_topic_id: str
    output_topic_id: str
    inputs: list[PartitionOffsets]
    output_ends: dict[int, int]
    input_ends: dict[int, int]
    """Read last, so that they include the source of every record below `output_ends`."""

    def get_committed_offset(self, offsets: PartitionOffsets) -> int:
        """Return the offset below which a partition's records have been written to the current output."""
        if is_recreated(offsets.output_topic_id, self.output_topic_id):
            return offsets.start
        return max(offsets.start, min(offsets.committed or 0, offsets.end))


class ReconciliationResult(NamedTuple):
    commit_offsets: dict[int, int]
    is_drained: bool
    """Whether the workers had no lag."""


class Reconciler:
    """Uses `connection` only on the event loop's thread, and ends each transaction before it awaits."""

    def __init__(
        self,
        settings: Settings,
        connection: sqlite3.Connection,
        reclassifier: Reclassifier,
        producer: Producer,
        get_lease: Callable[[], Lease],
    ) -> None:
        self._settings, self._connection = settings, connection
        self._reclassifier, self._producer, self._get_lease = reclassifier, producer, get_lease
        self._reader = InputReader(settings)
        self._written_count = 0

    async def reconcile_output(self) -> ReconciliationResult:
        """Reconcile all input records that workers have committed, and return the output offsets to commit.

        While workers have lag, one offset is withheld. So when both groups have no lag, no repair is pending.
        """
        snapshot = await asyncio.to_thread(self._fetch_offsets)
        await self._wait_for_index(snapshot)
        self._reset_if_input_recreated(snapshot.input_topic_id)
        self._written_count, is_drained = 0, len(snapshot.inputs) == len(snapshot.input_ends)
        for offsets in snapshot.inputs:
            committed = snapshot.get_committed_offset(offsets)
            await self._verify_partition(offsets, committed)
            await self._repair_partition(offsets, committed)
            is_drained &= committed == snapshot.input_ends.get(offsets.partition)
        if self._written_count:
            log.info(
                "Rewrote output records from their newest versions.", extra={"records": self._written_count}
            )
        commit_offsets = dict(snapshot.output_ends)
        if not is_drained and any(commit_offsets.values()):
            commit_offsets[max(commit_offsets, key=commit_offsets.__getitem__)] -= 1
        return ReconciliationResult(commit_offsets, is_drained)

    @cached_property
    def _cluster(self) -> Cluster:
        return Cluster(self._settings)

    def _fetch_offsets(self) -> OffsetSnapshot:
        cluster, input_topic, output_topic = (
            self._cluster,
            self._settings.input_topic,
            self._settings.output_topic,
        )
        return OffsetSnapshot(
            input_topic_id=cluster.get_topic_id(input_topic) or "",
            output_topic_id=cluster.get_topic_id(output_topic) or "",
            inputs=get_partition_offsets(cluster),
            output_ends=cluster.get_end_offsets(output_topic),
            input_ends=cluster.get_end_offsets(input_topic),
        )

    async def _wait_for_index(self, snapshot: OffsetSnapshot) -> None:
        def has_caught_up() -> bool:
            with self._connection:
                indexed_offsets = get_output_offsets(self._connection)
            return all(
                indexed_offsets.get(partition, 0) >= end for partition, end in snapshot.output_ends.items()
            )

        while not has_caught_up():
            await asyncio.sleep(_CATCH_UP_POLL_SECONDS)

    def _reset_if_input_recreated(self, topic_id: str) -> None:
        with self._connection as connection:
            stored_topic_id = get_property(connection, "input_topic_id") or ""
            if is_recreated(stored_topic_id, topic_id):
                repairs.invalidate_sources(connection)
            if topic_id not in ("", stored_topic_id):
                set_property(connection, "input_topic_id", topic_id)

    async def _verify_partition(self, offsets: PartitionOffsets, committed: int) -> None:
        """Reclassify the uncovered records below `committed`."""
        partition = offsets.partition
        with self._connection as connection:
            verified = coverage.get_verified_offset(connection, partition)
            if verified > committed:  # the workers' group was rewound
                coverage.set_verified_offset(connection, partition, committed)
        start = max(verified, offsets.start)
        while start < committed:
            end = min(committed, start - start % coverage.BLOCK_OFFSETS + coverage.BLOCK_OFFSETS)
            with connection:
                uncovered_offsets = coverage.find_uncovered(connection, partition, start, end)
            await self._rewrite_outputs(partition, uncovered_offsets)
            with connection:
                coverage.set_verified_offset(connection, partition, end)
            start = end

    async def _repair_partition(self, offsets: PartitionOffsets, committed: int) -> None:
        """Apply the repairs whose source is below `committed`. The workers have yet to process the others.

        The index writer deletes a repair when it reads the new output record.
        """
        partition, start = offsets.partition, 0
        while True:
            with self._connection as connection:
                ids = repairs.list_repairs(
                    connection, partition, range(start, committed), _MAX_REPAIRS_PER_QUERY
                )
            if not ids:
                return
            source_offsets = [offset for _, offset, _ in ids]
            retained_offsets = [offset for offset in source_offsets if offset >= offsets.start]
            reconciled_ids = await self._rewrite_outputs(partition, retained_offsets)
            failed_sources = [
                source for source, paper_id in ids.items() if reconciled_ids.get(source) != paper_id
            ]
            with connection:
                failed_count = repairs.delete_repairs(connection, failed_sources)
            if failed_count:
                log.warning(
                    "Some papers keep their last output record, because the input record of a newer version "
                    "has been deleted or is no longer valid. Publish them again.",
                    extra={"papers": failed_count, "partition": partition, "offset": failed_sources[0][1]},
                )
            start = source_offsets[-1] + 1

    async def _rewrite_outputs(
        self, partition: int, offsets: Sequence[int]
    ) -> dict[SourcePosition, bytes | None]:
        """Write the output of each input record at `offsets` that supersedes its id's last output.

        Return the ids, by source, of the records that were written or did not need to be.
        """
        reconciled_ids: dict[SourcePosition, bytes | None] = {}
        if not offsets:
            return reconciled_ids
        async for records in self._reader.read_offsets(partition, offsets):
            if self._reclassifier.keys_are_ids:  # superseded versions can be skipped without classifying them
                sources = records.table[["partition", "offset", "timestamp"]].tolist()
                records = self._drop_superseded(records, sources, reconciled_ids)
            if not len(records):
                continue
            outputs = await self._reclassifier.classify_records(records, self._get_lease())
            outputs = self._drop_superseded(outputs, _get_sources(outputs), reconciled_ids)
            oversized_rows = await self._producer.send(
                self._settings.output_topic, outputs, self._get_lease()
            )
            written = outputs[np.delete(np.arange(len(outputs)), oversized_rows)]
            reconciled_ids.update(zip(_get_sources(written), written.get_keys(), strict=True))
            self._written_count += len(written)
        return reconciled_ids

    def _drop_superseded(
        self,
        records: Records,
        sources: Sequence[SourcePosition],
        dropped_ids: dict[SourcePosition, bytes | None],
    ) -> Records:
        """Return the records that have no key or supersede its output. Add the others to `dropped_ids`."""
        rows = []
        with self._connection as connection:
            for row, (key, source) in enumerate(zip(records.get_keys(), sources, strict=True)):
                if key is None or repairs.is_newer_than_output(connection, key, source):
                    rows.append(row)
                else:
                    dropped_ids[source] = key
        return records[rows]


def _get_sources(outputs: Records) -> list[SourcePosition]:
    return parse_sources(outputs)[0].tolist()
