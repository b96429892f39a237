"""Names of the record headers that paperwire reads and writes, and the record ids that they hold."""

from collections.abc import Iterable

Header = tuple[str, bytes | None]

# Set on every event and withdrawal. Numbers are decimal text.
CONTENT_TYPE = "content-type"
SOURCE_PARTITION = "source-partition"
SOURCE_OFFSET = "source-offset"
SOURCE_TIMESTAMP = "source-timestamp"  # milliseconds; the event's own timestamp is its send time
# Copied from an input record to its event or dead letter: W3C Trace Context and Baggage, and Zipkin's B3.
TRACE_CONTEXT = frozenset({"traceparent", "tracestate", "baggage", "b3"})
# Set on a redriven input record to the key of its dead letter, which the worker deletes or overwrites.
ORIGIN = "paperwire-origin"


def format_record_id(topic: str, partition: int, offset: int) -> str:
    return f"{topic}:{partition}:{offset}"


def parse_record_id(record_id: str) -> tuple[str, int, int]:
    """Return `(topic, partition, offset)`. Raise `ValueError` if `record_id` has another format."""
    topic, partition, offset = record_id.split(":")
    return topic, int(partition), int(offset)


def get_trace_headers(headers: Iterable[Header]) -> list[Header]:
    return [header for header in headers if header[0] in TRACE_CONTEXT]
