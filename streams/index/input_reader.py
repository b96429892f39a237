"""Reading input records by offset, with the workers' fetcher and therefore within its memory limits."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import aclosing

import numpy as np

from streams.kafka.errors import BrokerError
from streams.kafka.settings import Settings
from streams.runtime.fetcher import BatchFetcher
from streams.runtime.lease import Lease
from streams.runtime.positions import ConsumerConfig
from streams.runtime.records import Records

_BATCH_SIZE = 2_000
_MAX_SKIPPED_RECORDS = 2_000  # beyond this, a new fetch is cheaper than reading on
_TIMEOUT_SECONDS = 20


class InputReader:
    """Commits nothing. Calls of `read_offsets` must not overlap."""

    def __init__(self, settings: Settings) -> None:
        self._topic = settings.input_topic
        self._start_offsets: dict[int, int] = {}
        config = ConsumerConfig(
            settings,
            settings.index_group,
            self._topic,
            _BATCH_SIZE,
            get_start_offsets=lambda *_: self._start_offsets,
        )
        self._fetcher = BatchFetcher(config)

    async def read_offsets(self, partition: int, offsets: Sequence[int]) -> AsyncIterator[Records]:
        """Yield batches of the records at the ascending `offsets`, omitting those that do not exist."""
        for run in np.split(offsets, np.flatnonzero(np.diff(offsets) > _MAX_SKIPPED_RECORDS) + 1):
            position = int(run[0])
            self._start_offsets = {partition: position}
            async with aclosing(self._fetcher.iterate_batches(Lease(frozenset([partition])))) as batches:
                while position <= run[-1]:
                    try:
                        batch = await asyncio.wait_for(anext(batches), _TIMEOUT_SECONDS)
                    except TimeoutError:
                        raise BrokerError(
                            f"Cannot read offset {position} of {self._topic} partition {partition}: "
                            f"no record for {_TIMEOUT_SECONDS} s."
                        ) from None
                    position = batch.end_offsets.get(partition, position)
                    if len(records := batch.records[np.isin(batch.records.table["offset"], run)]):
                        yield records
