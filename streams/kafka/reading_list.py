"""Reducing the output topic's history to what a reader of `tail` needs."""

import sqlite3
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import batched
from typing import Any

import msgspec
from kafka.consumer.fetcher import ConsumerRecord

from schemas.codec import decode_event
from schemas.paper import Withdrawal

type Selection = list[tuple[ConsumerRecord, Any]]
"""Records, each with its event. The event is None for a withdrawal and for one that the filter rejects."""

_BATCH_SIZE = 1000
# Records arrive in offset order within a partition. A key moves only if partitions are added to the topic.
_UPSERT = """
    INSERT INTO latest VALUES (?, ?, ?, ?, ?)
    ON CONFLICT (key) DO UPDATE
    SET (partition, timestamp, position, size) =
        (excluded.partition, excluded.timestamp, excluded.position, excluded.size)
    WHERE excluded.partition = partition OR excluded.timestamp >= timestamp
"""


class FilterExit(Withdrawal):
    """A paper that was reported earlier has a new version that does not match the filter."""

    left_filter: bool = True


def select_latest_events(selections: Iterable[Selection], parse: bool) -> Iterator[list[Any]]:
    """Yield the event of each key's last record, if it has one, once all `selections` are consumed.

    Events are spooled to a temporary file and indexed in a temporary database, so memory use is constant.
    Unless `parse` is set, they are yielded as `msgspec.Raw`.
    """
    encode, decode = msgspec.json.Encoder().encode, decode_event if parse else msgspec.Raw
    with tempfile.TemporaryFile() as spool, closing(sqlite3.connect("")) as database:
        database.execute(
            "CREATE TABLE latest (key BLOB PRIMARY KEY, partition, timestamp, position, size) WITHOUT ROWID"
        )
        position = 0
        for selection in selections:
            rows = []
            for record, event in selection:
                size = 0 if event is None else spool.write(encode(event))
                key = record.key or b"\0%d" % position  # a record without a key replaces no other
                rows.append((key, record.partition, record.timestamp, position, size))
                position += size
            database.executemany(_UPSERT, rows)
        spans = database.execute("SELECT position, size FROM latest WHERE size ORDER BY position")
        for batch in batched(spans, _BATCH_SIZE, strict=False):
            events = []
            for position, size in batch:
                spool.seek(position)
                events.append(decode(spool.read(size)))
            yield events


def select_changes(selections: Iterable[Selection], is_filtered: bool) -> Iterator[list[Any]]:
    """Yield each event and withdrawal.

    If `is_filtered`, only papers that were yielded before get a `Withdrawal`, or a `FilterExit` when they
    no longer match.
    """
    reported_keys: set[bytes | None] = set()
    for selection in selections:
        results = []
        for record, event in selection:
            if event is not None:
                results.append(event)
                if is_filtered:
                    reported_keys.add(record.key)
            elif not is_filtered or record.key in reported_keys:
                reported_keys.discard(record.key)
                paper_id = (record.key or b"").decode(errors="replace")
                results.append(Withdrawal(paper_id) if record.value is None else FilterExit(paper_id))
        yield results
