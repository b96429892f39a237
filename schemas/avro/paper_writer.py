"""Encode papers as Avro, with the schema of an event's `paper`."""

import io

import fastavro
import msgspec

from schemas.avro.event_schema import build_schema
from schemas.paper import Paper

PAPER_SCHEMA = build_schema(Paper)
_PARSED_SCHEMA = fastavro.parse_schema(PAPER_SCHEMA)


def encode_paper(prefix: bytes, paper: Paper) -> bytes:
    """Return `prefix`, which holds the schema id, followed by the Avro of `paper`."""
    extra = msgspec.json.encode(paper.extra).decode() if paper.extra else None
    stream = io.BytesIO()
    fastavro.schemaless_writer(stream, _PARSED_SCHEMA, msgspec.structs.asdict(paper) | {"extra": extra})
    return prefix + stream.getvalue()
