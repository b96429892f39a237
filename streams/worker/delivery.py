"""Write a batch's output to Kafka, and only then allow its offsets to be committed."""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Sequence

from schemas.errors import InvalidPaperError, PaperwireError
from streams.kafka.dead_letter import DeadLetter, create_expiry_letter
from streams.kafka.settings import Settings
from streams.runtime import metrics
from streams.runtime.lease import Batch, Lease, PartitionsRevokedError
from streams.runtime.producer import Producer
from streams.runtime.records import Records
from streams.runtime.shutdown import exit_on_error
from streams.worker.processor import BatchOutput, BatchProcessor

log = logging.getLogger(__name__)


class Delivery:
    """Keeps one batch in flight at a time, so that a paper's older event never follows its newer one."""

    def __init__(self, settings: Settings, producer: Producer, processor: BatchProcessor) -> None:
        self._settings, self._producer, self._processor = settings, producer, processor
        self._task: asyncio.Task[None] | None = None

    async def start_batch(self, batch: Batch, output: BatchOutput) -> None:
        """Return once the first request is written, so that the next batch is classified meanwhile."""
        await self.wait_until_idle()
        self._producer.request_written.clear()
        self._task = asyncio.create_task(self._deliver_batch(batch, output), eager_start=True)
        await self._producer.request_written.wait()

    async def wait_until_idle(self) -> None:
        if self._task:
            await self._task

    async def send_output(self, output: BatchOutput, lease: Lease) -> list[int]:
        """Write the events, withdrawals and dead letters of `output`, or raise `PartitionsRevokedError`.

        Return the rows of `output.records` that were too large. They are added to `output.dead_letters`.
        """
        topic = self._settings.output_topic
        oversized_rows = await self._producer.send(topic, output.records, lease)
        errors = {
            row: InvalidPaperError(
                "event_too_large",
                f"its event of {output.records.table['value_length'][row]:,} bytes exceeds the "
                f"max.message.bytes of {topic} or the broker's request limit: raise that limit, "
                "or use --omit paper or --compression",
            )
            for row in oversized_rows
        }
        output.dead_letters += self._processor.create_dead_letters(output.sources, errors)
        # A dead letter is resolved only after the event of its paper is durable.
        resolved_origins = [origin for row, origin in output.origins.items() if row not in errors]
        await self._send_dead_letters(output.dead_letters, lease, resolved_origins)
        return oversized_rows

    async def _deliver_batch(self, batch: Batch, output: BatchOutput) -> None:
        start_time, topic = time.monotonic(), self._settings.input_topic
        with exit_on_error():
            try:
                oversized_rows = await self.send_output(output, batch.lease)
                expiry_letters = [create_expiry_letter(topic, *expired) for expired in batch.expired_ranges]
                await self._send_dead_letters(expiry_letters, batch.lease)
            except PartitionsRevokedError:
                log.warning("The partitions were lost before a batch was delivered. It will be read again.")
            else:
                batch.mark_done()
                if len(batch.records):
                    _record_metrics(batch, output, len(oversized_rows), time.monotonic() - start_time)
        self._producer.request_written.set()  # the batch may have needed no request

    async def _send_dead_letters(
        self, dead_letters: Sequence[DeadLetter], lease: Lease, resolved_origins: Sequence[str] = ()
    ) -> None:
        """Write `dead_letters`, truncated if Kafka rejects their size, and delete the resolved ones."""
        if not (dead_letters or resolved_origins):
            return
        topic = self._settings.dead_topic
        tombstones = [(origin.encode(), None, ()) for origin in resolved_origins]
        records = Records.from_items([*map(DeadLetter.to_record, dead_letters), *tombstones])
        oversized_rows = await self._producer.send(topic, records, lease)
        truncated = [dead_letters[row].truncate().to_record() for row in oversized_rows]
        if await self._producer.send(topic, Records.from_items(truncated), lease):
            raise PaperwireError(
                f"MESSAGE_TOO_LARGE: {topic} rejects even a truncated dead letter. "
                "Raise its max.message.bytes to at least 32768."
            )


def _record_metrics(batch: Batch, output: BatchOutput, oversized_count: int, delivery_seconds: float) -> None:
    metrics.RECORDS.inc(len(batch.records))
    metrics.EVENTS.inc(max(0, len(output.records) - oversized_count - output.withdrawal_count))
    metrics.WITHDRAWALS.inc(output.withdrawal_count)
    metrics.NO_TOPICS.inc(output.no_topics_count)
    metrics.DELIVERY_SECONDS.observe(delivery_seconds)
    metrics.LATENCY_SECONDS.observe(
        max(0, time.time() - min(batch.records.table["timestamp"].tolist()) / 1000)
    )
    if output.dead_letters:
        for reason, count in Counter(dead_letter.reason for dead_letter in output.dead_letters).items():
            metrics.DEAD_LETTERS.labels(reason).inc(count)
        log.warning(
            "Some records became dead letters. `paperwire dead list` shows them all.",
            extra={"source": output.dead_letters[0].source, "reason": output.dead_letters[0].reason},
        )
