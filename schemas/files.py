"""Atomic replacement of files, and the suffixes of compressed ones."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from schemas.errors import PaperwireError

COMPRESSION_SUFFIXES = (".gz", ".bz2", ".xz", ".zst")

# A larger file is synced only when it replaces another, so that a power failure cannot destroy that one.
_MAX_SYNCED_BYTES = 2**24
_OUT_OF_SPACE_ERRNOS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def replace_atomically(path: Path) -> Iterator[BinaryIO]:
    """Yield a temporary file that is renamed to `path` if the block succeeds, and otherwise removed.

    A device or pipe, such as /dev/stdout, is written directly.
    """
    is_stream = path.exists() and not path.is_file()
    try:
        with path.open("wb") if is_stream else _open_replacement(path) as file:
            yield file
    except OSError as error:
        if error.errno not in _OUT_OF_SPACE_ERRNOS and error.filename != str(path):
            raise
        raise create_write_error(path, error) from None


@contextmanager
def _open_replacement(path: Path) -> Iterator[BinaryIO]:
    target_path = path.resolve()
    temporary_path = target_path.with_name(f".{target_path.name[:100]}.{os.urandom(4).hex()}.tmp")
    try:
        file = temporary_path.open("xb")
    except OSError as error:
        raise create_write_error(path, error) from None
    try:
        if target_path.exists():
            shutil.copymode(target_path, temporary_path)
        yield file
        try:
            file.flush()
            if target_path.exists() or file.tell() < _MAX_SYNCED_BYTES:
                os.fsync(file.fileno())
            file.close()
            temporary_path.replace(target_path)
        except OSError as error:
            raise create_write_error(path, error) from None
    finally:
        file.raw.close()  # discards the buffer, whose flush would fail again on a full disk
        temporary_path.unlink(missing_ok=True)


def create_write_error(path: Path | str, error: OSError) -> PaperwireError:
    cause = "its directory does not exist" if isinstance(error, FileNotFoundError) else error.strerror
    return PaperwireError(f"Cannot write {path}: {cause}.")
