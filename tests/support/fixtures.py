"""Fixtures for tests that need a broker. A conftest takes them with `from tests.support.fixtures import *`.

Set TEST_KAFKA=HOST:PORT to use a running Apache Kafka instead of starting one.
"""

import atexit
import os
import tempfile
from contextlib import ExitStack
from functools import cache

import pytest

from streams.kafka.cluster import Cluster
from streams.kafka.embedded import EmbeddedBroker
from streams.kafka.topics import create_topics, get_topic_specs
from tests.support.kafka import AVAILABLE, KafkaNode
from tests.support.topics import create_unique_settings
from tests.support.workers import Worker

__all__ = ["broker", "embedded", "java", "kafka", "kafka_address", "start_worker"]


@cache
def _start_shared_kafka():
    """Return the address of one node that serves the whole run, whichever conftests import this module."""
    stack = ExitStack()
    atexit.register(stack.close)
    directory = stack.enter_context(tempfile.TemporaryDirectory(prefix="paperwire-kafka-"))
    return stack.enter_context(KafkaNode(directory, "log.cleaner.backoff.ms=500")).address


@pytest.fixture(scope="session")
def java():
    """For tests that start a Kafka of their own, or run its tools."""
    if not AVAILABLE:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Apache Kafka needs Java and Maven")


@pytest.fixture(scope="session")
def kafka_address(java):
    return os.environ.get("TEST_KAFKA") or _start_shared_kafka()


@pytest.fixture
def kafka(kafka_address):
    """Settings for three new topics on Apache Kafka."""
    settings = create_unique_settings(kafka_address)
    create_topics(Cluster(settings))
    return settings


@pytest.fixture
def embedded():
    """Settings for three new topics on an embedded broker."""
    with EmbeddedBroker() as embedded_broker:
        settings = create_unique_settings(embedded_broker.address, embedded=True)
        for spec in get_topic_specs(settings):
            embedded_broker.create_topic(spec.name, spec.partitions)
        yield settings


@pytest.fixture(params=["embedded", pytest.param("kafka", marks=pytest.mark.kafka)])
def broker(request):
    """Settings for three new topics, on each kind of broker in turn."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def start_worker(tmp_path):
    """`start_worker(settings, *arguments)` returns a `Worker`, which is killed when the test ends."""
    workers = []

    def create_worker(settings, *arguments, **keywords):
        workers.append(Worker(settings, tmp_path, *arguments, **keywords))
        return workers[-1]

    yield create_worker
    for worker in workers:
        worker.kill()
        print(f"--- {worker.log.name}\n{worker.log.read_text()[-8000:]}")
