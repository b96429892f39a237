"""The authors of a bundle and their vectors, stored in LMDB by name key."""

from collections.abc import Mapping
from pathlib import Path

import lmdb
import msgspec

from classifier.bundles.bundle import BundleError

STORE_FILE = "authors.lmdb"


class AuthorRecord(msgspec.Struct, array_like=True, gc=False):
    name: str
    row: int
    """The author's row in the `forecasts` array."""
    paper_count: int
    history: list[tuple[int, int]]
    """Pairs of field index and paper count, most frequent first."""
    vector: bytes
    """int8 values, of which only the direction matters. All are zero for an author with no co-author."""


def write_authors(path: Path, records: Mapping[bytes, AuthorRecord]) -> None:
    items = [(key, msgspec.msgpack.encode(records[key])) for key in sorted(records)]
    map_size = 2 * sum(len(key) + len(value) + 16 for key, value in items) + (1 << 20)
    try:
        with (
            lmdb.open(str(path), map_size, subdir=False, lock=False) as database,
            database.begin(write=True) as transaction,
        ):
            transaction.cursor().putmulti(items, append=True)
    except lmdb.Error as error:
        raise BundleError(f"Cannot write {path}: {error}. Check that the disk is not full.") from None


def read_authors(bundle_directory: Path) -> dict[bytes, AuthorRecord]:
    decode = msgspec.msgpack.Decoder(AuthorRecord).decode
    with (
        lmdb.open(str(bundle_directory / STORE_FILE), subdir=False, readonly=True, lock=False) as database,
        database.begin() as transaction,
    ):
        return {key: decode(value) for key, value in transaction.cursor()}
