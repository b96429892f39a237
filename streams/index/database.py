"""The SQLite schema of the index, and connections to it."""

import logging
import sqlite3
import uuid
from pathlib import Path

from streams.index.errors import IndexUnavailableError

log = logging.getLogger(__name__)

SCHEMA_VERSION = 1
_PAGE_CACHE_KIB = 32_768
_PAGE_BYTES = 8192
_CHECKPOINT_PAGES = 8192
_MAX_WAL_BYTES = 128 << 20

_TABLES = {
    "properties": "(name TEXT PRIMARY KEY, value)",
    # The next offset to read from each output partition.
    "output_offsets": "(partition INTEGER PRIMARY KEY, offset INTEGER)",
    # The last output record of each id. `sequence` refers to the paper's row in `segments`, and changes
    # with the event's content. `summary` is NULL for a withdrawal.
    "papers": """(
        sequence INTEGER PRIMARY KEY, id BLOB UNIQUE, source_partition INTEGER, source_offset INTEGER,
        source_timestamp INTEGER, time INTEGER, checksum INTEGER, output_partition INTEGER,
        output_offset INTEGER, summary BLOB)""",
    # Topics by URI, and categories by id. Only categories have a label and a group.
    "terms": "(term INTEGER PRIMARY KEY, key TEXT, label TEXT, category_group TEXT)",
    # Immutable columnar copies of `papers`. AUTOINCREMENT lets readers cache them by `segment_id`.
    "segments": """(
        segment_id INTEGER PRIMARY KEY AUTOINCREMENT, first_sequence INTEGER UNIQUE, row_count INTEGER,
        term_dtype TEXT, rows BLOB, terms BLOB)""",
    # The sequence numbers of each segment's superseded rows.
    "deletions": "(segment_id INTEGER PRIMARY KEY, sequences BLOB)",
    # Ids whose newest known input record is not the source of their last output record.
    "repairs": """(
        id BLOB PRIMARY KEY, source_partition INTEGER, source_offset INTEGER, source_timestamp INTEGER
        ) WITHOUT ROWID""",
    # Below this offset, each input partition has been verified against the index.
    "verified_offsets": "(partition INTEGER PRIMARY KEY, offset INTEGER)",
    # Bitmaps of the unverified input offsets for which an output record has been read.
    "coverage": "(partition INTEGER, block INTEGER, bitmap BLOB, PRIMARY KEY (partition, block))",
}


def open_for_writing(path: Path) -> sqlite3.Connection:
    """Open or create the database. One that is corrupt or has another schema version is emptied."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        return _connect_for_writing(path)
    except sqlite3.DatabaseError as error:
        if not is_corruption(error):
            raise
        log.warning(
            "The index is corrupt and will be rebuilt.", extra={"path": str(path), "error": str(error)}
        )
        delete_database(path)
        return _connect_for_writing(path)


def open_for_reading(path: Path) -> sqlite3.Connection:
    """Open the database read-only, in a transaction that sees one consistent state."""
    connection = sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True, autocommit=False)
    try:
        if (version := _get_schema_version(connection)) != SCHEMA_VERSION:
            raise IndexUnavailableError(
                f"The paper index at {path} has schema version {version}, expected {SCHEMA_VERSION}. "
                "The index process rebuilds it when it starts."
            )
    except BaseException:
        connection.close()
        raise
    return connection


def _create_tables(connection: sqlite3.Connection) -> None:
    """Replace all tables with empty ones, in one transaction."""
    query = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
    with connection:
        for (name,) in connection.execute(query).fetchall():
            connection.execute(f'DROP TABLE "{name}"')
        for name, definition in _TABLES.items():
            connection.execute(f"CREATE TABLE {name} {definition}")
        connection.execute("CREATE INDEX repairs_by_source ON repairs (source_partition, source_offset)")
        connection.execute(f"PRAGMA user_version = {SCHEMA_VERSION}")
        set_property(connection, "database_id", uuid.uuid4().hex)


def delete_database(path: Path) -> None:
    for suffix in ("", "-wal", "-shm"):
        Path(f"{path}{suffix}").unlink(missing_ok=True)


def is_corruption(error: sqlite3.DatabaseError) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB"))


def get_property(connection: sqlite3.Connection, name: str) -> str | None:
    row = connection.execute("SELECT value FROM properties WHERE name = ?", (name,)).fetchone()
    return row[0] if row else None


def set_property(connection: sqlite3.Connection, name: str, value: str) -> None:
    connection.execute("REPLACE INTO properties VALUES (?, ?)", (name, value))


def get_output_offsets(connection: sqlite3.Connection) -> dict[int, int]:
    """Return the next offset to index for each output partition that has been read."""
    return dict(connection.execute("SELECT partition, offset FROM output_offsets"))


def _connect_for_writing(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(path, autocommit=True)
    try:
        connection.execute(f"PRAGMA page_size = {_PAGE_BYTES}")
        connection.execute("PRAGMA journal_mode = WAL")
        # A power failure may lose the last transactions, with their offsets, so they are applied again.
        connection.execute("PRAGMA synchronous = NORMAL")
        connection.execute(f"PRAGMA cache_size = -{_PAGE_CACHE_KIB}")
        connection.execute(f"PRAGMA wal_autocheckpoint = {_CHECKPOINT_PAGES}")
        connection.execute(f"PRAGMA journal_size_limit = {_MAX_WAL_BYTES}")
        connection.autocommit = False
        if _get_schema_version(connection) != SCHEMA_VERSION:
            _create_tables(connection)
    except BaseException:
        connection.close()
        raise
    return connection


def _get_schema_version(connection: sqlite3.Connection) -> int:
    return connection.execute("PRAGMA user_version").fetchone()[0]
