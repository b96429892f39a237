import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace

import pytest

from schemas.errors import OptionError
from streams.kafka.cluster import Cluster
from streams.kafka.errors import BrokerAccessError, BrokerUnreachableError
from streams.kafka.settings import Settings
from streams.kafka.topics import create_topics
from tests.streams.kafka.conftest import create_unsigned_token
from tests.support.commands import parse_json_lines, run_paperwire
from tests.support.kafka import find_free_port, wait_until
from tests.support.topics import create_unique_settings, drain, send

PAPER = '{"id": "a", "title": "Neural networks"}'
COMMANDS = ["publish -", "tail", "status", "dead list", "dead redrive", "dead discard --reason x", "replay"]
COMMANDS += ["worker --dry-run 1"]


def run_failing_commands(settings):
    with ThreadPoolExecutor() as pool:
        runs = pool.map(
            lambda command: run_paperwire(settings, *command.split(), stdin=PAPER, status=1), COMMANDS
        )
        return [run.stderr for run in runs]


def get_worker_acls(settings):
    """Return the ACLs that docs/operations.md lists."""
    topics = {("TOPIC", name): "CREATE READ WRITE DESCRIBE_CONFIGS" for name in settings.topics}
    return topics | {("GROUP", settings.group): "READ"}


@pytest.mark.kafka
def test_offsets_are_read_from_a_broker_whose_coordinator_has_yet_to_start(secured):
    """This test runs first, before any group request has created the offsets topic."""

    def can_read_offsets():
        with suppress(BrokerUnreachableError):  # a slow machine may take longer than one call waits
            return Cluster(create_unique_settings(secured.plaintext_address)).get_committed_offsets([0]) == {}

    wait_until(can_read_offsets)
    with pytest.raises(BrokerAccessError, match="GROUP_AUTHORIZATION_FAILED"):
        Cluster(secured.create_settings("OAUTHBEARER")).get_committed_offsets([0])


@pytest.mark.kafka
@pytest.mark.parametrize("method", ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER", "mutual"])
def test_worker_and_clients_share_a_login_with_only_the_documented_acls(secured, method, start_worker):
    settings = secured.create_settings(method)
    settings = replace(
        settings, broker=(f"127.0.0.1:{find_free_port()}", *settings.broker)
    )  # the first is down
    secured.grant_acls(get_worker_acls(settings))
    worker = start_worker(settings, "--log-level", "debug")
    run_paperwire(settings, "publish", "-", stdin=PAPER)
    worker.wait_until_ready()
    assert (
        parse_json_lines(run_paperwire(settings, "tail", "--from-start", "--limit", 1).stdout)[0]["id"] == "a"
    )
    if method == "PLAIN":
        send(Settings(secured.plaintext_address), [(b"b", b"{")], settings.input_topic)
        drain(settings)
        assert json.loads(run_paperwire(settings, "status").stdout)["warnings"] == []
        assert json.loads(run_paperwire(settings, "dead", "redrive").stdout)["sent"] == 1
        worker.stop()
        run_paperwire(settings, "replay")
    for secret in ("password", "token"):
        assert (secured.directory / secret).read_text().strip() not in worker.log.read_text()


@pytest.mark.kafka
def test_a_publisher_and_a_subscriber_need_one_acl_each(secured):
    writer, reader = secured.create_settings("PLAIN"), secured.create_settings("PLAIN")
    for settings in (writer, reader):
        names = {name: getattr(settings, name) for name in ("input_topic", "output_topic", "dead_topic")}
        create_topics(Cluster(Settings(broker=secured.plaintext_address, partitions=1, **names)))
    secured.grant_acls({("TOPIC", writer.input_topic): "WRITE", ("TOPIC", reader.output_topic): "READ"})
    run_paperwire(writer, "publish", "-", stdin=PAPER)
    send(Settings(secured.plaintext_address), [(b"a", None)], reader.output_topic)
    assert parse_json_lines(run_paperwire(reader, "tail", "--from-start", "--limit", 1).stdout) == [
        {"id": "a", "withdrawn": True}
    ]
    assert "TOPIC_AUTHORIZATION_FAILED" in run_paperwire(writer, "tail", status=1).stderr
    assert "TOPIC_AUTHORIZATION_FAILED" in run_paperwire(reader, "publish", "-", stdin=PAPER, status=1).stderr


@pytest.mark.kafka
def test_every_command_names_a_wrong_password_once(secured, start_worker):
    settings = secured.create_settings("SCRAM-SHA-512", sasl_password_file=str(secured.directory / "wrong"))
    worker = start_worker(settings)
    messages = run_failing_commands(settings)
    assert worker.process.wait(60)
    for message in [*messages, worker.log.read_text()]:
        assert message.count("refused the login of user 'app'") == 1
        assert "battery" not in message
    assert all(message.count("\n") == 1 for message in messages)


@pytest.mark.kafka
def test_a_wrong_password_is_recognised_on_every_attempt(secured):
    """The broker's error response races with its closing of the connection."""
    settings = secured.create_settings("PLAIN", sasl_password_file=str(secured.directory / "wrong"))

    def get_login_error():
        with pytest.raises((BrokerAccessError, BrokerUnreachableError)) as caught:
            Cluster(settings)
        return None if "no response" in str(caught.value) else caught.value  # a busy broker can time out

    for _ in range(10):
        error = wait_until(get_login_error)
        assert isinstance(error, BrokerAccessError)
        assert "SASL_AUTHENTICATION_FAILED" in str(error)


def test_every_command_names_a_wrong_address_once():
    address = f"127.0.0.1:{find_free_port()}"
    for message in run_failing_commands(Settings(broker=address)):
        assert message.startswith(f"paperwire: Cannot reach Kafka at {address}")
        assert message.count("\n") == 1


def test_a_port_that_never_responds_times_out():
    with (
        socket.create_server(("127.0.0.1", 0)) as silent_server,
        pytest.raises(BrokerUnreachableError, match="no response"),
    ):
        Cluster(Settings(broker=f"127.0.0.1:{silent_server.getsockname()[1]}"))


@pytest.mark.kafka
def test_a_broker_is_not_trusted_under_another_authority_or_name(secured):
    with pytest.raises(BrokerAccessError, match="TLS handshake"):
        Cluster(secured.create_settings("PLAIN", tls_ca=str(secured.directory / "other-ca.pem")))
    with pytest.raises(BrokerAccessError, match="TLS handshake"):
        Cluster(
            secured.create_settings("PLAIN", broker=secured.sasl_address.replace("127.0.0.1", "localhost"))
        )


def test_a_password_given_instead_of_its_file_is_not_repeated():
    with pytest.raises(OptionError, match="--sasl-password-file") as error:
        Cluster(
            Settings(
                f"127.0.0.1:{find_free_port()}",
                sasl_mechanism="PLAIN",
                sasl_username="app",
                sasl_password_file="hunter2",
            )
        )
    assert "hunter2" not in str(error.value)


@pytest.mark.kafka
def test_a_connection_outlives_its_short_lived_tokens(secured, tmp_path):
    token_file, lifetime_seconds = tmp_path / "token", 4

    def renew_token():
        (tmp_path / "next").write_bytes(create_unsigned_token(lifetime_seconds))
        (tmp_path / "next").replace(token_file)

    settings = secured.create_settings("OAUTHBEARER", sasl_token_file=str(token_file))
    secured.grant_acls({("TOPIC", settings.input_topic): "READ"})
    renew_token()
    cluster, end_time = Cluster(settings), time.monotonic() + 1.5 * lifetime_seconds

    def send_request():
        renew_token()
        assert cluster.get_partitions(settings.input_topic) == []
        return time.monotonic() > end_time

    wait_until(send_request)
