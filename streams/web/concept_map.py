"""The concept map of the stream's recent papers."""

import asyncio
import logging
import time
from collections.abc import Iterator
from typing import Any

import msgspec
from aiohttp import web
from msgspec import Struct
from msgspec.structs import replace

from classifier.concept_map.tree import CommunityNode, ConceptNode
from classifier.pipeline import Pipeline
from schemas.errors import PaperwireError
from streams.kafka.cluster import Cluster
from streams.kafka.settings import Settings
from streams.web.job_process import JobProcess
from streams.web.lazy_cluster import LazyCluster
from streams.web.output_records import read_output_records
from streams.web.routes import Route

log = logging.getLogger(__name__)

_MAX_RECORDS = 2_400
_MAX_ABSTRACT_LENGTH = 4_000
_MAX_CPU_SHARE = 0.02  # of one core, for rebuilding the map while papers arrive
_MAX_REBUILD_INTERVAL_SECONDS = 120
_RETRY_INTERVAL_SECONDS = 2


class MapQuery(Struct, forbid_unknown_fields=True):
    after: int = 0


class RecentMap(Struct):
    """`map` is the tree that `paperwire map -o OUT.json` writes, and `problem` is the cause if it is null.

    `topics` maps the id of each concept that is a topic to its URI. While `drawing`, a newer map is
    being built.
    """

    map: Any = None
    topics: dict[int, str] = {}
    problem: str = ""
    papers: int = 0
    time: int = 0
    drawing: bool = False


class MapHandlers:
    def __init__(self, cluster: LazyCluster, job_process: JobProcess) -> None:
        self._cluster, self._job_process = cluster, job_process
        self._recent_map = RecentMap()
        self._mapped_offsets: dict[int, int] | None = None
        self._build_task: asyncio.Task[None] | None = None
        self._next_build_time = 0.0

    def get_routes(self) -> list[Route]:
        return [Route("GET", "/api/map", self.get_map, RecentMap, query=MapQuery, errors=(503,))]

    async def get_map(self, _: web.Request, query: MapQuery) -> RecentMap:
        """The concept map of the latest papers. Repeat the request while `drawing` is true.

        `map` and `topics` are omitted unless the map's `time` is later than `after`.
        """
        topic = self._cluster.settings.output_topic
        end_offsets = await self._cluster.call(lambda cluster: cluster.get_end_offsets(topic))
        is_outdated = any(end_offsets.values()) and end_offsets != self._mapped_offsets
        if is_outdated and not self._build_task and time.monotonic() >= self._next_build_time:
            self._build_task = asyncio.create_task(self._rebuild_map(end_offsets))
        response = replace(self._recent_map, drawing=bool(self._build_task))
        return response if response.time > query.after else replace(response, map=None, topics={})

    async def _rebuild_map(self, end_offsets: dict[int, int]) -> None:
        start_time, interval = time.monotonic(), float(_RETRY_INTERVAL_SECONDS)
        try:
            self._recent_map = await self._job_process.run(_build_map, self._cluster.settings, end_offsets)
            self._mapped_offsets = end_offsets
        except Exception as error:
            if not isinstance(error, PaperwireError):
                log.exception("Building the concept map failed.")
            self._recent_map = RecentMap(problem=str(error))
        if encoded_tree := self._recent_map.map:
            self._recent_map.map = msgspec.Raw(encoded_tree)
            interval = min(_MAX_REBUILD_INTERVAL_SECONDS, (time.monotonic() - start_time) / _MAX_CPU_SHARE)
        self._build_task, self._next_build_time = None, time.monotonic() + interval


def _build_map(pipeline: Pipeline, settings: Settings, end_offsets: dict[int, int]) -> RecentMap:
    """Runs in a job process. The result's `map` is encoded JSON, which the worker need not parse."""
    from classifier.concept_map.build import (
        build_concept_map,  # imports scipy, which the worker does not need
    )

    depth = max(1, _MAX_RECORDS // len(end_offsets))
    start_offsets = {partition: max(0, end - depth) for partition, end in end_offsets.items()}
    records = read_output_records(Cluster(settings), start_offsets, end_offsets)
    events = [event for event in {record.id: record.event for record in records}.values() if event]
    papers = [
        replace(event.paper, id=event.id, abstract=event.paper.abstract[:_MAX_ABSTRACT_LENGTH])
        for event in events
        if event.paper
    ]
    result = RecentMap(papers=len(papers), time=time.time_ns() // 1_000_000)
    if not papers:
        result.problem = (
            "The events hold no text, because the workers run with --omit paper." if events else ""
        )
        return result
    try:
        tree = build_concept_map(papers, pipeline)
    except PaperwireError as error:
        return replace(result, problem=str(error))
    vocabulary, topics = pipeline.vocabulary, {}
    for concept in _iterate_concepts(tree):
        if rows := [row for name in (concept.label, *concept.variants) for row in vocabulary.find_rows(name)]:
            topics[concept.id] = vocabulary.uris[rows[0]]
    return replace(result, map=msgspec.json.encode(tree), topics=topics)


def _iterate_concepts(community: CommunityNode) -> Iterator[ConceptNode]:
    for child in community.children:
        if isinstance(child, CommunityNode):
            yield from _iterate_concepts(child)
        else:
            yield child
