"""Listing, redriving and discarding dead letters."""

import asyncio
import re
from collections import Counter
from typing import Annotated

from aiohttp import web
from msgspec import Meta, Struct

from schemas.normalisation.record_decoder import RecordDecoder
from streams.kafka.cluster import Cluster
from streams.kafka.dead_letter import DeadLetter
from streams.kafka.dead_letter_store import (
    DeadLetterStore,
    discard_dead_letters,
    select_dead_letters,
    unframe_dead_letter,
)
from streams.kafka.redrive import RedriveResult, redrive
from streams.web.lazy_cluster import LazyCluster
from streams.web.routes import Route, read_json_body

_MAX_SHOWN_BYTES = 2_000
_MAX_AVRO_BYTES = 64_000  # an Avro value can be decoded only if it is complete
# Control characters, and the bidirectional controls that would reorder the text around them.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class DeadLetterQuery(Struct, forbid_unknown_fields=True):
    reason: str = ""
    skip: Annotated[int, Meta(ge=0)] = 0
    limit: Annotated[int, Meta(ge=0, le=200)] = 25


class ReasonCount(Struct):
    reason: str
    count: int


class DeadLetterResponse(Struct):
    """`source` differs from `origin` after a failed redrive. Bytes that are not printable are escaped."""

    origin: str
    source: str
    reason: str
    detail: str
    key: str | None
    payload: str | None
    shortened: bool


class DeadLetterPage(Struct):
    """The counts of all unresolved dead letters, and one page of those that match the query."""

    reasons: list[ReasonCount]
    matching: int
    letters: list[DeadLetterResponse]


class DeadLetterSelection(Struct, forbid_unknown_fields=True):
    """The dead letters with one of `reasons` and one of `origins`. An empty list matches all."""

    reasons: list[str] = []
    origins: list[str] = []


class DiscardResult(Struct):
    """The origins of the discarded dead letters."""

    discarded: list[str]


class DeadLetterHandlers:
    def __init__(self, cluster: LazyCluster, decoder: RecordDecoder) -> None:
        self._cluster, self._decoder = cluster, decoder
        self._store = DeadLetterStore(
            _MAX_AVRO_BYTES if cluster.settings.schema_registry else _MAX_SHOWN_BYTES + 1
        )
        self._dead_letters: list[DeadLetter] = []
        self._store_lock, self._write_lock = asyncio.Lock(), asyncio.Lock()

    def get_routes(self) -> list[Route]:
        body, errors = DeadLetterSelection, (409, 415, 503)
        return [
            Route(
                "GET", "/api/dead", self.list_letters, DeadLetterPage, query=DeadLetterQuery, errors=(503,)
            ),
            Route("POST", "/api/dead/redrive", self.redrive_letters, RedriveResult, body=body, errors=errors),
            Route("POST", "/api/dead/discard", self.discard_letters, DiscardResult, body=body, errors=errors),
        ]

    async def list_letters(self, _: web.Request, query: DeadLetterQuery) -> DeadLetterPage:
        """Unresolved dead letters, each with its origin and the start of its value."""
        dead_letters = await self._load_letters()
        counts = Counter(dead_letter.reason for dead_letter in dead_letters)
        matching = select_dead_letters(dead_letters, [query.reason]) if query.reason else dead_letters
        page = matching[query.skip : query.skip + query.limit]
        page = await self._cluster.call(
            lambda cluster: [unframe_dead_letter(cluster.settings, letter) for letter in page]
        )
        return DeadLetterPage(
            reasons=[ReasonCount(reason, count) for reason, count in counts.most_common()],
            matching=len(matching),
            letters=list(map(_create_response, page)),
        )

    async def redrive_letters(self, request: web.Request) -> RedriveResult:
        """Write dead letters to the input topic again, as `paperwire dead redrive` does. It is idempotent."""
        selection = await read_json_body(request, DeadLetterSelection)
        async with self._write_lock:
            return await self._cluster.call(
                lambda cluster: redrive(cluster, selection.reasons, selection.origins, self._decoder)
            )

    async def discard_letters(self, request: web.Request) -> DiscardResult:
        """Resolve dead letters without retrying them, as `paperwire dead discard` does."""
        selection = await read_json_body(request, DeadLetterSelection)
        async with self._write_lock:
            selected = select_dead_letters(await self._load_letters(), selection.reasons, selection.origins)
            await self._cluster.call(lambda cluster: discard_dead_letters(cluster, selected))
        return DiscardResult([dead_letter.origin for dead_letter in selected])

    async def _load_letters(self) -> list[DeadLetter]:
        async with self._store_lock:
            return await self._cluster.call(self._refresh_store)

    def _refresh_store(self, cluster: Cluster) -> list[DeadLetter]:
        if self._store.refresh(cluster):
            self._dead_letters = self._store.list_by_origin()
        return self._dead_letters


def _create_response(dead_letter: DeadLetter) -> DeadLetterResponse:
    key, value = dead_letter.key, dead_letter.value
    return DeadLetterResponse(
        origin=dead_letter.origin,
        source=dead_letter.source,
        reason=dead_letter.reason,
        detail=dead_letter.detail,
        key=None if key is None else _escape_bytes(key),
        payload=None if value is None else _escape_bytes(value, preserved="\t\n\r"),
        shortened=len(value or b"") > _MAX_SHOWN_BYTES,
    )


def _escape_bytes(data: bytes, preserved: str = "") -> str:
    """Decode `data` as UTF-8, escaping invalid bytes and the unprintable characters not in `preserved`."""
    text = data[:_MAX_SHOWN_BYTES].decode(errors="backslashreplace")
    return _UNPRINTABLE.sub(lambda match: match[0] if match[0] in preserved else ascii(match[0])[1:-1], text)
