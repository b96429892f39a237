"""Topic counts and trends, from the paper index."""

import asyncio
from contextlib import suppress
from typing import Annotated

from aiohttp import web
from msgspec import Meta, Struct

from streams.index.responses import HierarchyLevel, TimeBasis, TopicDetails, TopicOverview, Window
from streams.kafka.errors import BrokerError
from streams.web.lazy_cluster import LazyCluster
from streams.web.lazy_index import LazyIndex
from streams.web.routes import Route

QueryText = Annotated[str, Meta(max_length=500)]

_OFFSETS_TIMEOUT_SECONDS = 2  # the counts are served during a broker outage too


class PeriodQuery(Struct, forbid_unknown_fields=True):
    window: Window = "all"
    basis: TimeBasis = "classified"


class TopicQuery(PeriodQuery, kw_only=True):
    topic: QueryText


class HierarchyQuery(Struct, forbid_unknown_fields=True):
    window: Window = "all"
    parent: QueryText = ""
    search: QueryText = ""


class TopicHandlers:
    def __init__(self, cluster: LazyCluster, index: LazyIndex) -> None:
        self._cluster, self._index = cluster, index

    def get_routes(self) -> list[Route]:
        errors = (404, 503)
        return [
            Route("GET", "/api/topics", self.get_overview, TopicOverview, query=PeriodQuery, errors=(503,)),
            Route(
                "GET",
                "/api/hierarchy",
                self.get_hierarchy,
                HierarchyLevel,
                query=HierarchyQuery,
                errors=errors,
            ),
            Route("GET", "/api/topic", self.get_topic, TopicDetails, query=TopicQuery, errors=errors),
        ]

    async def get_overview(self, _: web.Request, query: PeriodQuery) -> TopicOverview:
        """The top, emerging and rising topics of the papers classified within a window."""
        end_offsets = {}
        with suppress(BrokerError, TimeoutError):
            async with asyncio.timeout(_OFFSETS_TIMEOUT_SECONDS):
                topic = self._cluster.settings.output_topic
                end_offsets = await self._cluster.call(lambda cluster: cluster.get_end_offsets(topic))
        return await self._index.call(
            lambda index: index.get_overview(query.window, query.basis, end_offsets)
        )

    async def get_hierarchy(self, _: web.Request, query: HierarchyQuery) -> HierarchyLevel:
        """The topics that match `search`, or else the children of `parent`, or else the roots."""
        return await self._index.call(
            lambda index: index.get_hierarchy(query.parent, query.search, query.window)
        )

    async def get_topic(self, _: web.Request, query: TopicQuery) -> TopicDetails:
        """The trend, related topics and latest papers of a topic, given by its URI, label or synonym."""
        return await self._index.call(lambda index: index.get_topic(query.topic, query.window, query.basis))
