"""The Faust app that classifies: decode, enrich, encode, deliver, commit."""

import asyncio
import os
import socket
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain
from typing import Any

import faust
from faust.app.base import BootStrategy
from faust.web.base import BlueprintManager
from mode import Service, ServiceT

from classifier.pipeline import Pipeline
from streams.kafka.settings import Settings
from streams.runtime import metrics
from streams.runtime.apps import create_batch_app
from streams.runtime.consumer import iterate_batches
from streams.runtime.lease import Batch, PartitionsRevokedError
from streams.runtime.logs import FAUST_LOGGER
from streams.runtime.memory import freeze_gc, release_free_memory
from streams.runtime.options import WorkerOptions
from streams.runtime.producer import Producer
from streams.runtime.registry import call_registry, wait_for_schemas
from streams.runtime.shutdown import exit_on_error
from streams.worker.delivery import Delivery
from streams.worker.health import HealthService
from streams.worker.processor import BatchProcessor

_LARGE_VALUE_BYTES = 400_000


def create_worker_app(
    settings: Settings, options: WorkerOptions, pipeline: Pipeline, processor: BatchProcessor
) -> faust.App:
    """Return the app, whose web server has only the health and metrics endpoints."""
    producer = Producer(settings, options)
    delivery = Delivery(settings, producer, processor)
    for model in pipeline.models:
        metrics.MODEL.labels(model.kind, model.version).set(1)

    app, papers = create_batch_app(
        settings,
        options,
        group=settings.group,
        topic=settings.input_topic,
        output_topic=settings.output_topic,
        broker_client_id=_format_client_id(pipeline),
    )
    health = HealthService(app, settings, options.stall_timeout)

    class WarmUpService(Service):
        """Compiles the kernels and checks the pipeline before the worker joins its group."""

        logger = FAUST_LOGGER

        async def on_start(self) -> None:
            with exit_on_error():
                await call_registry(processor.prepare)
                await asyncio.to_thread(producer.compile_kernels)
            release_free_memory()  # left by compiling
            freeze_gc()
            health.can_commit = True

    class WorkerBootStrategy(BootStrategy):
        def kafka_consumer(self) -> Iterable[ServiceT]:
            """These services start in order after the web server, which answers probes meanwhile."""
            return [health, WarmUpService(loop=app.loop), *super().kafka_consumer()]

    app.boot_strategy = WorkerBootStrategy(app, enable_kafka_producer=False)
    site: Any = app.web
    site.blueprints = BlueprintManager([])  # removes Faust's own pages
    site.web_app.add_routes(health.get_routes())

    async def process_batch(batch: Batch) -> None:
        if processor.value_decoder.has_registry:
            fields = chain(batch.records.get_keys(), batch.records.get_values())
            health.can_commit = False
            try:
                await wait_for_schemas(processor.value_decoder, fields, batch.lease)
            finally:
                health.can_commit = True
        if max(batch.records.table["value_length"].tolist(), default=0) > _LARGE_VALUE_BYTES:
            # A large paper needs much working memory, so it must not overlap with the previous batch.
            await delivery.wait_until_idle()
            release_free_memory()
        with metrics.BATCH_SECONDS.time():
            output = processor.process_records(batch.records)
        await delivery.start_batch(batch, output)

    @app.agent(papers)
    async def enrich_papers(stream: faust.StreamT) -> None:
        try:
            async for batch in iterate_batches(stream):
                with suppress(PartitionsRevokedError):
                    await process_batch(batch)
        finally:
            await asyncio.wait([asyncio.create_task(producer.close())], timeout=1)

    return app


def _format_client_id(pipeline: Pipeline) -> str:
    """The group's description includes client ids, so `status` can show each worker's models."""
    models = ",".join(f"{model.kind}={model.version}" for model in pipeline.models)
    return f"paperwire/{socket.gethostname()}/{os.getpid()}/{models}"
