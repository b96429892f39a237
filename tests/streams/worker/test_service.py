"""Health endpoints, supervision, and the errors that a worker logs."""

import ctypes
import os
import signal
import socket
import time

import pytest
from confluent_kafka import cimpl

from streams.kafka.cluster import Cluster
from streams.kafka.dead_letter_store import list_dead_letters
from streams.kafka.embedded import EmbeddedBroker
from streams.kafka.group import describe_group
from tests.support.faults import reject_sends
from tests.support.kafka import find_free_port, wait_until
from tests.support.topics import create_unique_settings, delete_records, drain, read, send, set_topic_config

PROBLEM_LEVELS = "warning", "error", "critical"


def create_papers(count, prefix="p"):
    return [{"id": f"{prefix}{number}", "title": "Query optimisation"} for number in range(count)]


def get_worker_pids(settings):
    """Return the process ids in the client ids of the members that hold partitions."""
    members = describe_group(Cluster(settings)).members
    return {int(member.client.split("/")[2]) for member in members if member.partitions}


def inject_produce_errors(broker, error_code, count):
    """Make the embedded broker answer its next `count` produce requests with `error_code`."""
    push_errors = ctypes.CDLL(cimpl.__file__).rd_kafka_mock_push_request_errors_array
    push_errors.argtypes = [ctypes.c_void_p, ctypes.c_int16, ctypes.c_size_t, ctypes.c_void_p]
    push_errors(broker._cluster, 0, count, (ctypes.c_int * count)(*[error_code] * count))


def test_an_unreachable_broker_is_logged_once_and_retried(start_worker):
    address = f"127.0.0.1:{find_free_port()}"
    worker = start_worker(create_unique_settings(address), index=True)
    wait_until(lambda: worker.read_log_messages("error"))
    time.sleep(3.5)  # long enough for another attempt
    [message] = worker.read_log_messages(*PROBLEM_LEVELS)
    assert address in message
    assert "--broker" in message
    assert (worker.get("/healthz")[0], worker.get("/readyz")[0]) == (200, 503)
    assert worker.stop() == 0


def test_a_port_in_use_is_logged_once_and_not_retried(embedded, start_worker):
    with socket.create_server(("127.0.0.1", 0)) as server:
        worker = start_worker(embedded, "--workers", 3, "--web-port", server.getsockname()[1])
        assert worker.process.wait(120) == 78
    [message] = worker.read_log_messages(*PROBLEM_LEVELS)
    assert "--web-port" in message


def test_retriable_produce_errors_are_logged_and_counted(start_worker):
    with EmbeddedBroker() as broker:
        settings = create_unique_settings(broker.address, embedded=True, partitions=1)
        for topic in settings.topics:
            broker.create_topic(topic, 1)
        send(settings, create_papers(10))
        inject_produce_errors(broker, error_code=19, count=3)  # NOT_ENOUGH_REPLICAS
        worker = start_worker(settings).wait_until_ready()
        drain(settings)
        assert len(read(settings)) == 10
        assert worker.get_metric("paperwire_send_failures_total") == 3
        [message] = worker.read_log_messages("error")
        assert f"Cannot write to {settings.output_topic}: NOT_ENOUGH_REPLICAS" in message


@pytest.mark.kafka
def test_liveness_fails_only_while_there_is_lag_and_no_commit(kafka, start_worker):
    worker = start_worker(kafka, "--stall-timeout", 2).wait_until_ready()
    with reject_sends(kafka):
        time.sleep(3)
        assert worker.get("/healthz")[0] == 200
        send(kafka, create_papers(3000))
        wait_until(lambda: worker.get("/healthz")[0] == 503)
        assert worker.get_metric("paperwire_stalled") == 1
        assert worker.get_metric("paperwire_lag_records") > 0
        wait_until(lambda: "INVALID_TIMESTAMP" in "".join(worker.read_log_messages("error")))
    drain(kafka)
    wait_until(lambda: worker.get("/healthz")[0] == 200)
    assert len(read(kafka)) == 3000


@pytest.mark.kafka
def test_expired_input_and_unsafe_settings_are_reported(kafka, start_worker):
    cluster = Cluster(kafka)
    worker = start_worker(kafka).wait_until_ready()
    wait_until(lambda: len(cluster.get_committed_offsets(range(kafka.partitions))) == kafka.partitions)
    assert worker.stop() == 0
    send(kafka, create_papers(100, "expired"))
    delete_records(kafka, kafka.input_topic, cluster.get_end_offsets(kafka.input_topic))
    send(kafka, create_papers(10))

    with set_topic_config(kafka, kafka.input_topic, retention_ms=86_400_000):
        worker = start_worker(kafka).wait_until_ready()
        drain(kafka)
    assert len(read(kafka)) == 10
    assert worker.get_metric("paperwire_expired_records_total") == 100
    assert sum(dead_letter.record_count for dead_letter in list_dead_letters(cluster)) == 100
    assert any("expired unread" in message for message in worker.read_log_messages("error"))
    assert any("retention.ms=86400000" in message for message in worker.read_log_messages("warning"))


@pytest.mark.kafka
def test_supervised_workers_are_restarted_and_exit_with_their_supervisor(kafka, start_worker):
    supervisor = start_worker(kafka, "--workers", 2, "--session-timeout", 6)
    first_pids = wait_until(lambda: len(pids := get_worker_pids(kafka)) == 2 and pids)
    os.kill(min(first_pids), signal.SIGTERM)
    send(kafka, create_papers(200))
    second_pids = wait_until(lambda: len(pids := get_worker_pids(kafka)) == 2 and pids != first_pids and pids)
    assert first_pids & second_pids == {max(first_pids)}
    drain(kafka)
    assert len(read(kafka)) == 200

    supervisor.process.kill()
    wait_until(lambda: describe_group(Cluster(kafka)).state == "empty")
    wait_until(lambda: supervisor.get("/healthz")[0] == 0)
