"""Wait for the Schema Registry without blocking the event loop."""

import asyncio
import logging
from collections.abc import Callable, Iterable

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type, wait_exponential

from streams.kafka.schema_registry import RegistryUnavailableError, ValueDecoder
from streams.runtime import metrics
from streams.runtime.lease import Lease, PartitionsRevokedError

log = logging.getLogger(__name__)


async def wait_for_schemas(decoder: ValueDecoder, values: Iterable[bytes | None], lease: Lease) -> None:
    """Fetch the uncached schemas of `values`. Raise `PartitionsRevokedError` if `lease` closes first."""
    if schema_ids := decoder.find_uncached_schema_ids(values):
        await call_registry(lambda: decoder.fetch_schemas(schema_ids), lease)


async def call_registry[T](function: Callable[[], T], lease: Lease | None = None) -> T:
    """Run `function` in a thread, and retry it for as long as the registry is unavailable."""

    def report_outage(state: RetryCallState) -> None:
        metrics.REGISTRY_WAITING.set(1)
        log.error(f"{state.outcome and state.outcome.exception()} Retrying; no record is rejected meanwhile.")
        if lease and lease.closing:
            raise PartitionsRevokedError

    retry = AsyncRetrying(
        retry=retry_if_exception_type(RegistryUnavailableError),
        wait=wait_exponential(multiplier=0.25, max=2),
        before_sleep=report_outage,
    )
    try:
        return await retry(asyncio.to_thread, function)
    finally:
        metrics.REGISTRY_WAITING.set(0)
