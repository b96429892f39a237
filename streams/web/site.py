"""Adds the dashboard and the HTTP API to a worker's web server."""

import asyncio
import os
from collections.abc import AsyncIterator
from pathlib import Path

import faust
from aiohttp import web

from classifier.pipeline import Pipeline
from schemas.normalisation.normaliser import Normaliser
from schemas.normalisation.record_decoder import RecordDecoder
from streams.index.location import INDEX_PATH_VARIABLE
from streams.kafka.settings import Settings
from streams.runtime.consumer import get_assigned_partitions
from streams.runtime.options import WorkerOptions
from streams.web.annif import AnnifHandlers
from streams.web.auth import create_auth_middleware, read_token
from streams.web.classify import ClassifyHandlers
from streams.web.concept_map import MapHandlers
from streams.web.dead_letters import DeadLetterHandlers
from streams.web.job_process import JobProcess
from streams.web.lazy_cluster import LazyCluster
from streams.web.lazy_index import LazyIndex
from streams.web.openapi import build_openapi_document
from streams.web.operations import GroupMonitor
from streams.web.papers import PaperHandlers
from streams.web.publishing import PublishHandlers
from streams.web.routes import Route
from streams.web.static_files import create_static_routes
from streams.web.topics import TopicHandlers


def install(
    app: faust.App, settings: Settings, options: WorkerOptions, pipeline: Pipeline, decoder: RecordDecoder
) -> None:
    """Add the routes and access control. Call this before the web server starts."""
    index_path = os.environ.get(INDEX_PATH_VARIABLE)
    index = LazyIndex(Path(index_path) if index_path else None, pipeline.vocabulary)
    cluster = LazyCluster(settings, thread_count=4)
    monitor = GroupMonitor(
        settings, pipeline.models, lambda: get_assigned_partitions(app), options.stall_timeout
    )
    classify_process, map_process = JobProcess(pipeline.options), JobProcess(pipeline.options)
    annif_process = JobProcess(
        pipeline.options, min_score=pipeline.options.min_score or 0.0, omit=("paper", "evidence")
    )
    routes = [
        *ClassifyHandlers(pipeline, decoder.options, classify_process).get_routes(),
        *PublishHandlers(cluster, Normaliser(decoder.options)).get_routes(),
        *monitor.get_routes(),
        *DeadLetterHandlers(cluster, decoder).get_routes(),
        *TopicHandlers(cluster, index).get_routes(),
        *PaperHandlers(cluster, index, monitor, pipeline.vocabulary).get_routes(),
        *MapHandlers(cluster, map_process).get_routes(),
        *AnnifHandlers(pipeline, annif_process).get_routes(),
    ]

    async def get_openapi_document(_: web.Request) -> dict[str, object]:
        return build_openapi_document(routes)

    async def run_background_work(_: web.Application) -> AsyncIterator[None]:
        monitor_task = asyncio.create_task(monitor.run())
        yield
        monitor_task.cancel()
        for process in classify_process, map_process, annif_process:
            await process.stop()

    web_app: web.Application = app.web.web_app  # type: ignore[attr-defined]
    # `faust worker --web-bind` sets the address after the app is created, so it is read for each request.
    web_app.middlewares.append(
        create_auth_middleware(lambda: app.conf.web_bind, read_token(options.web_token_file))
    )
    web_app.cleanup_ctx.append(run_background_work)
    for route in (*routes, Route("GET", "/api/openapi.json", get_openapi_document, dict)):
        web_app.add_routes([web.route(route.method, route.path, route.handle_request)])
    web_app.add_routes(create_static_routes())
