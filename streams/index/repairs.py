"""Queries by which the reconciler decides what to classify again."""

import sqlite3
from collections.abc import Iterable

from streams.index.versions import SourcePosition, is_newer


def list_repairs(
    connection: sqlite3.Connection, partition: int, offsets: range, limit: int
) -> dict[SourcePosition, bytes]:
    """Return the first `limit` pending repairs with a source in `offsets`, as ids by source."""
    query = (
        "SELECT * FROM repairs WHERE source_partition = ? AND source_offset >= ? "
        "AND source_offset < ? ORDER BY source_offset LIMIT ?"
    )
    return {
        row[1:]: row[0] for row in connection.execute(query, (partition, offsets.start, offsets.stop, limit))
    }


def delete_repairs(connection: sqlite3.Connection, sources: Iterable[SourcePosition]) -> int:
    """Delete the repairs with these `sources`, and return how many there were."""
    query = "DELETE FROM repairs WHERE source_partition = ? AND source_offset = ? AND source_timestamp = ?"
    return connection.executemany(query, sources).rowcount


def invalidate_sources(connection: sqlite3.Connection) -> None:
    """Invalidate all input positions, so that any record of a recreated input topic counts as newer."""
    for table in ("repairs", "coverage", "verified_offsets"):
        connection.execute(f"DELETE FROM {table}")
    connection.execute("UPDATE papers SET source_partition = -1, source_offset = -1, source_timestamp = -1")


def is_newer_than_output(connection: sqlite3.Connection, paper_id: bytes, source: SourcePosition) -> bool:
    """Return whether `source` is newer than the source of the id's last output record, or there is none."""
    query = "SELECT source_partition, source_offset, source_timestamp FROM papers WHERE id = ?"
    output_source = connection.execute(query, (paper_id,)).fetchone()
    return output_source is None or is_newer(source, output_source)
