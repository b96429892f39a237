"""The index's Faust app: it applies the output topic to the database, and runs the reconciler."""

import asyncio
import logging
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NoReturn

import faust

from classifier.options import PipelineOptions
from schemas.normalisation.options import ReadOptions
from schemas.options import from_environment
from streams.index import database
from streams.index.ingest import OutputBuffer
from streams.index.reclassifier import Reclassifier
from streams.index.reconciler import Reconciler
from streams.index.upgrade import report_counts_changelog
from streams.kafka.commit_metadata import is_recreated
from streams.kafka.errors import BrokerError
from streams.kafka.schema_registry import ValueDecoder, create_value_decoder
from streams.kafka.settings import Settings
from streams.runtime.apps import create_batch_app, run_app
from streams.runtime.consumer import iterate_batches
from streams.runtime.lease import Batch, Lease, PartitionsRevokedError
from streams.runtime.memory import freeze_gc
from streams.runtime.options import WorkerOptions
from streams.runtime.producer import Producer
from streams.runtime.registry import wait_for_schemas
from streams.runtime.shutdown import EXIT_SOFTWARE_ERROR, exit_on_error, exit_process

log = logging.getLogger(__name__)

_MAX_BATCH_RECORDS = 10_000
_FETCH_INTERVAL_SECONDS = 0.25
_FLUSH_INTERVAL_SECONDS = 0.5
_HEARTBEAT_INTERVAL_SECONDS = 2
_HEARTBEAT_SQLITE_INSTRUCTIONS = 1_000_000
_RECONCILE_INTERVAL_SECONDS = 1.0
_IDLE_RECONCILE_INTERVAL_SECONDS = 10.0  # while there is no lag and no new output record


def run_index(
    settings: Settings, options: WorkerOptions, path: Path, write_heartbeat: Callable[[], None]
) -> NoReturn:
    """Maintain the database at `path` until the process is stopped. The caller must hold its lock."""
    reclassifier = Reclassifier(
        settings, options, from_environment(PipelineOptions), from_environment(ReadOptions)
    )
    service = _IndexService(settings, options, path, create_value_decoder(settings), reclassifier)
    service.start_heartbeats(write_heartbeat)
    report_counts_changelog(settings)
    freeze_gc()
    run_app(service.app, options)


class _IndexService:
    def __init__(
        self,
        settings: Settings,
        options: WorkerOptions,
        path: Path,
        decoder: ValueDecoder,
        reclassifier: Reclassifier,
    ) -> None:
        self._path, self._decoder = path, decoder
        self._last_batch: Batch | None = None
        self._connection = database.open_for_writing(path)
        self._inode = path.stat().st_ino
        with self._discard_if_corrupt():
            self._buffer = OutputBuffer(self._connection, decoder)
        self._reconciler = Reconciler(
            settings, self._connection, reclassifier, Producer(settings, options), self._get_lease
        )
        # Each member reads every partition, since each serves a dashboard from its own database.
        self.app, topic = create_batch_app(
            settings,
            replace(options, batch_size=_MAX_BATCH_RECORDS),
            group=settings.index_group,
            topic=settings.output_topic,
            broadcast=True,
            fetch_interval=_FETCH_INTERVAL_SECONDS,
            get_start_offsets=self._get_start_offsets,
            web_enabled=False,
            broker_client_id="paperwire-index",
        )

        @self.app.agent(topic)
        async def index_events(stream: faust.StreamT) -> None:
            await self._consume_batches(stream)

        @self.app.task
        async def maintain_index(_: faust.App) -> None:
            with exit_on_error(), self._discard_if_corrupt():
                await asyncio.gather(self._flush_periodically(), self._reconcile_periodically())

    def start_heartbeats(self, write_heartbeat: Callable[[], None]) -> None:
        """Call `write_heartbeat` while the event loop runs, and during a long SQL statement."""

        def repeat_heartbeat() -> None:
            self.app.loop.call_later(_HEARTBEAT_INTERVAL_SECONDS, repeat_heartbeat)
            write_heartbeat()

        self._connection.set_progress_handler(write_heartbeat, _HEARTBEAT_SQLITE_INSTRUCTIONS)
        repeat_heartbeat()

    def _get_start_offsets(self, topic_id: str, _: frozenset[int]) -> dict[int, int]:
        """Return the stored offsets. The runtime calls this in a thread, at each assignment."""
        with self._discard_if_corrupt(), closing(database.open_for_reading(self._path)) as connection:
            if is_recreated(database.get_property(connection, "output_topic_id") or "", topic_id):
                self._discard_database("The output topic was deleted and recreated.")
            return database.get_output_offsets(connection)

    async def _consume_batches(self, stream: faust.StreamT) -> None:
        async for batch in iterate_batches(stream):
            try:
                if self._decoder.has_registry:
                    await wait_for_schemas(self._decoder, batch.records.get_values(), batch.lease)
            except PartitionsRevokedError:
                continue  # the next assignment resumes from the stored offsets
            with self._discard_if_corrupt():
                if not self._last_batch or self._last_batch.topic_id != batch.topic_id:
                    with self._connection:
                        database.set_property(self._connection, "output_topic_id", batch.topic_id)
                self._buffer.add_records(batch.records, batch.end_offsets)
            batch.mark_done(commit=False)
            self._last_batch = batch

    async def _flush_periodically(self) -> None:
        while True:
            await asyncio.sleep(_FLUSH_INTERVAL_SECONDS)
            self._buffer.flush_if_due()
            if not self._path.exists() or self._path.stat().st_ino != self._inode:
                self._discard_database("The database file was deleted.")

    async def _reconcile_periodically(self) -> None:
        reconciled_batch, idle_until = None, 0.0
        while True:
            await asyncio.sleep(_RECONCILE_INTERVAL_SECONDS)
            if self._last_batch is reconciled_batch and time.monotonic() < idle_until:
                continue
            try:
                reconciled_batch, idle_until = self._get_current_batch(), 0.0
                result = await self._reconciler.reconcile_output()
                self._get_current_batch().mark_committable(result.commit_offsets)
                if result.is_drained:
                    idle_until = time.monotonic() + _IDLE_RECONCILE_INTERVAL_SECONDS
            except PartitionsRevokedError:
                continue
            except BrokerError as error:
                log.warning(f"{error} Reconciliation will be retried.")

    def _get_current_batch(self) -> Batch:
        if not self._last_batch or self._last_batch.lease.closing or self._last_batch.lease.ended:
            raise PartitionsRevokedError
        return self._last_batch

    def _get_lease(self) -> Lease:
        return self._get_current_batch().lease

    @contextmanager
    def _discard_if_corrupt(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            if database.is_corruption(error):
                self._discard_database(f"The database is corrupt ({error}).")
            raise

    def _discard_database(self, reason: str) -> NoReturn:
        """Delete the database and exit. The supervisor restarts the process, which rebuilds it."""
        log.warning(f"{reason} The paper index will be rebuilt.", extra={"path": str(self._path)})
        database.delete_database(self._path)
        exit_process(EXIT_SOFTWARE_ERROR)
