"""A dead letter, and its encoding as a record of the dead-letter topic."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

from schemas.errors import PaperwireError
from streams.kafka.headers import ORIGIN, Header, format_record_id, get_trace_headers, parse_record_id

FORMAT_VERSION = 1
TRUNCATED_VALUE_BYTES = 16_384
TRUNCATED_KEY_BYTES = 1_024
MAX_DETAIL_CHARACTERS = 1_000
EXPIRED = "expired"
"""The reason of a dead letter that stands for input records which Kafka deleted before they were read."""


class ForeignRecordError(PaperwireError):
    """A record of the dead-letter topic is not a dead letter that this release can read."""


@dataclass(frozen=True)
class DeadLetter:
    """An input record that could not be classified. It is stored under the key `origin`."""

    origin: str
    """The record id (`topic:partition:offset`) of the original record."""
    source: str
    """The record id of the last failure, which differs from `origin` after a failed redrive."""
    reason: str
    detail: str
    key: bytes | None
    value: bytes | None
    trace: tuple[Header, ...] = ()
    original_size: int | None = None
    """The combined size of the key and value in bytes, if they were truncated."""

    def truncate(self) -> Self:
        """Return a copy that is small enough for a topic that rejects the complete dead letter."""
        return replace(
            self,
            key=self.key and self.key[:TRUNCATED_KEY_BYTES],
            value=self.value and self.value[:TRUNCATED_VALUE_BYTES],
            trace=(),
            original_size=self.original_size or len(self.key or b"") + len(self.value or b""),
        )

    def to_record(self) -> tuple[bytes, bytes, list[Header]]:
        """Return `(key, value, headers)`. A null value is stored as empty, because null means resolved."""
        headers: list[Header] = [
            ("format", b"%d" % FORMAT_VERSION),
            ("reason", self.reason.encode()),
            ("detail", self.detail[:MAX_DETAIL_CHARACTERS].encode(errors="backslashreplace")),
            ("source", self.source.encode()),
        ]
        if self.key is not None:
            headers.append(("key", self.key))
        if self.value is None:
            headers.append(("null-value", b"true"))
        if self.original_size is not None:
            headers.append(("cut-from", b"%d" % self.original_size))
        return self.origin.encode(), self.value or b"", [*headers, *self.trace]

    @classmethod
    def from_record(cls, key: bytes | None, value: bytes, headers: Iterable[Header]) -> Self:
        """Decode a record with a non-null value, or raise `ForeignRecordError`."""
        header_values = {name: header_value or b"" for name, header_value in headers}
        try:
            if (version := int(header_values["format"])) > FORMAT_VERSION:
                raise ForeignRecordError(
                    f"its format is {version}, and this release of paperwire reads format {FORMAT_VERSION}"
                )
            dead_letter = cls(
                origin=(key or b"").decode(),
                source=header_values["source"].decode(),
                reason=header_values["reason"].decode(),
                detail=header_values["detail"].decode(),
                key=header_values.get("key"),
                value=None if "null-value" in header_values else value,
                trace=tuple(get_trace_headers(header_values.items())),
                original_size=int(header_values["cut-from"]) if "cut-from" in header_values else None,
            )
            parse_record_id(dead_letter.origin)
            parse_record_id(dead_letter.source)
        except KeyError as error:
            raise ForeignRecordError(f"it has no {error} header") from None
        except ValueError:
            raise ForeignRecordError("its key or one of its headers is malformed") from None
        return dead_letter

    def get_redrive_headers(self) -> list[Header]:
        """Return the headers with which `key` and `value` are written to the input topic again."""
        return [(ORIGIN, self.origin.encode()), *self.trace]

    @property
    def record_count(self) -> int:
        """The number of input offsets that this dead letter stands for."""
        if self.reason != EXPIRED:
            return 1
        return parse_record_id(self.source)[2] - parse_record_id(self.origin)[2] + 1


def create_expiry_letter(topic: str, partition: int, start_offset: int, end_offset: int) -> DeadLetter:
    """Record that Kafka deleted the offsets from `start_offset` up to, but excluding, `end_offset` unread.

    `origin` is the first of those offsets and `source` the last.
    """
    return DeadLetter(
        origin=format_record_id(topic, partition, start_offset),
        source=format_record_id(topic, partition, end_offset - 1),
        reason=EXPIRED,
        detail=f"Kafka deleted offsets {start_offset} to {end_offset - 1} before a worker read them",
        key=None,
        value=None,
    )
