"""Requests to a worker's HTTP API, and lookup of its child processes."""

import http.client
import json
import subprocess
from contextlib import closing, contextmanager
from typing import Any, NamedTuple
from urllib.parse import urlencode

from streams.kafka.cluster import Cluster
from streams.kafka.embedded import EmbeddedBroker
from streams.kafka.topics import create_topics, get_topic_specs
from tests.support.kafka import TIMEOUT_SECONDS, wait_until
from tests.support.topics import create_unique_settings
from tests.support.workers import Worker


class HttpResponse(NamedTuple):
    status: int
    body: Any
    headers: Any


@contextmanager
def start_site(settings, directory, *arguments, **keywords):
    """Yield a ready worker, with `settings` as an attribute."""
    with Worker(settings, directory, *arguments, **keywords) as worker:
        worker.settings = settings
        try:
            yield worker.wait_until_ready()
        finally:
            print(worker.log.read_text()[-8000:])


@contextmanager
def start_embedded_broker(**overrides):
    """Yield the settings of new topics on a new embedded broker."""
    with EmbeddedBroker() as broker:
        settings = create_unique_settings(broker.address, embedded=True, **overrides)
        for spec in get_topic_specs(settings):
            broker.create_topic(spec.name, spec.partitions)
        yield settings


def create_kafka_topics(address):
    """Return the settings of new topics on Apache Kafka."""
    settings = create_unique_settings(address)
    create_topics(Cluster(settings))
    return settings


def send_request(worker, path, body=None, headers=None, **query):
    """Send a GET, or a POST if there is a `body`. Bytes are sent unchanged, and any other body as JSON."""
    default_headers = {} if body is None else {"Content-Type": "application/json"}
    data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
    with closing(http.client.HTTPConnection("127.0.0.1", worker.port, timeout=120)) as connection:
        target = f"{path}?{urlencode(query)}" if query else path
        connection.request("GET" if body is None else "POST", target, data, default_headers | (headers or {}))
        response = connection.getresponse()
        content = response.read()
    is_json = response.headers.get_content_type().endswith("json")
    return HttpResponse(
        response.status, json.loads(content) if is_json else content.decode(), response.headers
    )


def wait_for_response(worker, path, condition, seconds=TIMEOUT_SECONDS, **query):
    """Return the body of the first successful response for which `condition(body)` is true."""
    response = None

    def is_satisfied():
        nonlocal response
        response = send_request(worker, path, **query)
        return response.status == 200 and condition(response.body)

    try:
        wait_until(is_satisfied, seconds)
    except TimeoutError:
        raise TimeoutError(f"after {seconds} s, {path} still returns {str(response.body)[:1000]}") from None
    return response.body


def find_child_processes(worker, pattern):
    """Return the ids of the worker's children whose command line matches the regular expression `pattern`."""
    result = subprocess.run(
        ["pgrep", "-P", str(worker.process.pid), "-f", pattern], capture_output=True, text=True
    )
    return list(map(int, result.stdout.split()))
