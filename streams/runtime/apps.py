"""Create a Faust app with the batch consumer and safe settings, and run it until it is told to stop."""

import asyncio
import logging
import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NoReturn

import faust
from faust.transport.drivers import aiokafka as driver
from faust.types import TopicT

from schemas.errors import PaperwireError
from streams.kafka.security import create_faust_credentials
from streams.kafka.settings import Settings
from streams.runtime.consumer import BatchConsumer
from streams.runtime.lease import block_alarm_signal
from streams.runtime.logs import build_logging_config, start_logging
from streams.runtime.memory import configure_allocator
from streams.runtime.options import WorkerOptions
from streams.runtime.patches import DisklessApp, FailFastAgent, ImmediateTableManager
from streams.runtime.positions import DEFAULT_FETCH_INTERVAL_SECONDS, ConsumerConfig, GetStartOffsets
from streams.runtime.shutdown import SUPERVISED_VARIABLE, exit_on_error, exit_process

log = logging.getLogger(__name__)

_STOP_GRACE_SECONDS = 5  # added to the session timeout, which bounds the wait for pending batches


class _BatchSchema(faust.Schema):
    """Passes the `Batch` in a message's value to the agent unchanged."""

    def loads_key(self, *arguments: Any, **keywords: Any) -> Any:
        return None

    def loads_value(self, app: Any, message: Any, **keywords: Any) -> Any:
        return message.value


def create_batch_app(
    settings: Settings,
    options: WorkerOptions,
    *,
    group: str,
    topic: str,
    output_topic: str | None = None,
    broadcast: bool = False,
    get_start_offsets: GetStartOffsets | None = None,
    fetch_interval: float = DEFAULT_FETCH_INTERVAL_SECONDS,
    **faust_settings: Any,
) -> tuple[faust.App, TopicT]:
    """Return an app in `group`, and the topic whose agent calls `iterate_batches`.

    `ConsumerConfig` describes the keyword parameters. `faust_settings` override the defaults below.
    """
    configure_allocator()
    defaults = {
        "broker": [f"kafka://{address}" for address in settings.broker],
        "broker_credentials": create_faust_credentials(settings),
        "broker_commit_interval": 0.5,
        "broker_heartbeat_interval": min(1.0, options.session_timeout / 8),
        "broker_session_timeout": options.session_timeout,
        # At least the session timeout, or a slow worker could lose its partitions during its lease.
        "broker_rebalance_timeout": options.session_timeout + 20,
        "broker_request_timeout": options.session_timeout + 30,
        "broker_max_poll_interval": 1e9,  # aiokafka is never polled; the health service detects stalls
        "consumer_auto_offset_reset": "earliest",
        "consumer_metadata_max_age_ms": 5_000,  # the delay before added partitions are read
        "table_standby_replicas": 0,
        "topic_allow_declare": False,
        "topic_disable_leader": True,
        "web_bind": options.web_host,
        "web_host": options.web_host,
        "web_port": options.web_port,
        "web_in_thread": False,
        "logging_config": build_logging_config(options.log_level),
        "worker_redirect_stdouts": False,
        "Agent": FailFastAgent,
        "TableManager": ImmediateTableManager,
    }
    app = DisklessApp(group, **defaults | faust_settings)
    app.boot_strategy.enable_kafka_producer = False
    config = ConsumerConfig(
        settings, group, topic, options.batch_size, output_topic, broadcast, get_start_offsets, fetch_interval
    )
    app.transport = driver.Transport(app.conf.broker_consumer, app)
    app.transport.Consumer = type("Consumer", (BatchConsumer,), {"config": config})  # type: ignore[misc]
    app.loop.set_default_executor(ThreadPoolExecutor(initializer=block_alarm_signal))
    return app, app.topic(topic, schema=_BatchSchema(), acks=False)


def run_app(app: faust.App, options: WorkerOptions) -> NoReturn:
    """Run `app` until SIGTERM or SIGINT, or until the supervisor that started this process exits."""
    start_logging(options.log_level)
    with exit_on_error():
        app.loop.run_until_complete(_serve_until_stopped(app, options))
    exit_process(0)


async def _serve_until_stopped(app: faust.App, options: WorkerOptions) -> None:
    stop_requested, is_supervised = asyncio.Event(), os.environ.get(SUPERVISED_VARIABLE)
    for signal_number in (signal.SIGTERM, signal.SIGINT):
        app.loop.add_signal_handler(signal_number, stop_requested.set)
    if is_supervised:
        app.loop.add_reader(sys.stdin, stop_requested.set)  # a pipe that becomes readable only when closed
    app_task = asyncio.create_task(_start_app(app))
    await asyncio.wait(
        [app_task, asyncio.create_task(stop_requested.wait())], return_when=asyncio.FIRST_COMPLETED
    )
    if not stop_requested.is_set():
        await app_task
        raise RuntimeError("Faust stopped without a stop request.") from app.crash_reason
    if is_supervised:
        app.loop.remove_reader(sys.stdin)
    consumer: Any = app.consumer
    if consumer.lease:  # otherwise there is no pending batch and no group to leave
        log.info("Stopping.")
        timeout = options.session_timeout + _STOP_GRACE_SECONDS
        await asyncio.wait([asyncio.create_task(app.stop())], timeout=timeout)


async def _start_app(app: faust.App) -> None:
    try:
        await app.start()
    except OSError as error:
        if app.consumer.started:
            raise
        raise PaperwireError(
            f"Cannot listen on {app.conf.web_bind} port {app.conf.web_port}: {error.strerror}. "
            "Choose another address with --web-host or --web-port."
        ) from None
    await app.wait_until_stopped()
