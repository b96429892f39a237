"""The progress of a harvest, stored in a JSON file that is replaced atomically."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout

from schemas.files import replace_atomically
from streams.harvest.options import HarvestError, HarvestQuery

FORMAT_VERSION = 1


class Checkpoint(msgspec.Struct, kw_only=True):
    """A pass is one complete ListRecords sequence."""

    format: int = FORMAT_VERSION
    query: HarvestQuery
    since: str
    """The `from` argument of the current pass, or of the next if none is in progress."""
    next_since: str = ""
    """The `from` argument of the following pass. It is set from the first response of the current one."""
    token: str = ""
    token_expiry: datetime | None = msgspec.field(default=None, name="expires")
    file_size: int = msgspec.field(default=0, name="size")
    """The size of the output file in bytes when this checkpoint was saved."""
    interrupted: bool = False
    """True in the file while a page is being delivered. If loaded as true, delivery may be partial."""
    previous_digests: dict[str, str] = msgspec.field(default_factory=dict, name="delivered")
    """By paper id, the digests of the previous pass's records that the current pass will receive again."""
    current_digests: dict[str, str] = msgspec.field(default_factory=dict, name="delivering")
    """The same for the current pass and the next."""
    refused: dict[str, str] = {}
    """By paper id, the OAI identifiers of records that the sink refused. Each run requests them again."""


class _CheckpointHeader(msgspec.Struct):
    format: int


class CheckpointFile:
    def __init__(self, path: Path) -> None:
        self.path = path

    @contextmanager
    def acquire_lock(self) -> Iterator[None]:
        """Prevent other processes from running the same harvest."""
        try:
            lock = FileLock(f"{self.path}.lock").acquire(blocking=False)
        except Timeout:
            raise HarvestError(
                f"This harvest is already running: another process has locked {self.path}."
            ) from None
        with lock:
            yield

    def load(self) -> Checkpoint | None:
        try:
            content = self.path.read_bytes()
            if (version := msgspec.json.decode(content, type=_CheckpointHeader).format) > FORMAT_VERSION:
                raise HarvestError(
                    f"{self.path} has format {version}, from a later paperwire. Upgrade paperwire."
                )
            return msgspec.json.decode(content, type=Checkpoint)
        except FileNotFoundError:
            return None
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise HarvestError(
                f"{self.path} is corrupt ({error}). To start over, delete it and any -o file."
            ) from None

    def save(self, checkpoint: Checkpoint) -> None:
        with replace_atomically(self.path) as file:
            file.write(msgspec.json.encode(checkpoint))
