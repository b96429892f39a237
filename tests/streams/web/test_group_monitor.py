"""The health that a worker reports before it has joined its group, on Apache Kafka."""

import asyncio

import pytest

from streams.web import operations
from tests.support.site import create_kafka_topics
from tests.support.topics import send

pytestmark = pytest.mark.kafka


async def get_first_health(settings):
    monitor = operations.GroupMonitor(settings, [], list, stall_timeout=60)
    task = asyncio.create_task(monitor.run())
    async with asyncio.timeout(60):
        while not (result := await monitor.get_operations(None)).time:
            await asyncio.sleep(0.05)
    task.cancel()
    return result.health


@pytest.fixture(scope="module")
def settings(kafka_address):
    settings = create_kafka_topics(kafka_address)
    send(settings, [{"id": "waiting", "title": "Speech recognition"}])
    return settings


def test_starting_worker_is_not_stalled(settings):
    health = asyncio.run(get_first_health(settings))
    assert health.state == "catching_up"
    assert "is starting" in health.why


def test_worker_that_never_joins_is_stalled(settings, monkeypatch):
    monkeypatch.setattr(operations, "_JOIN_TIMEOUT_SECONDS", 0)
    health = asyncio.run(get_first_health(settings))
    assert health.state == "stalled"
    assert "No worker is running" in health.why
