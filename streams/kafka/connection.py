"""Creating kafka-python clients, with a precise error if no broker accepts the connection."""

import logging
import time
from collections.abc import Callable
from contextlib import closing
from typing import Any

from kafka.errors import KafkaConnectionError, KafkaProtocolError, SaslAuthenticationFailedError
from kafka.net import KafkaConnection, KafkaConnectionManager, NetworkSelector

from streams.kafka.errors import BrokerAccessError, create_connection_error, translate_errors
from streams.kafka.security import create_security_config
from streams.kafka.settings import Settings

TIMEOUT_SECONDS = 8
# kafka-python cannot parse the embedded broker's response to an ApiVersions request newer than Kafka 2.3's.
_EMBEDDED_API_VERSION = (2, 3)

# Failures are raised as `BrokerError`. The library's log would repeat them, and at DEBUG show credentials.
logging.getLogger("kafka").setLevel(logging.CRITICAL + 1)


class _LoginDisconnectError(SaslAuthenticationFailedError):
    """Kafka closes the connection after a failed login, and kafka-python may then drop the error response."""


def create_client[Client](client_class: Callable[..., Client], settings: Settings, **options: Any) -> Client:
    """Return a connected admin client, consumer or producer, or raise `BrokerError`.

    kafka-python's bootstrap retries every failure, a wrong password included, and then reports only a
    timeout. The brokers are therefore probed first, and the client bootstraps from one that responded.
    """
    config = {
        "client_id": "paperwire",
        "api_version": _EMBEDDED_API_VERSION if settings.embedded else None,
        "reconnect_backoff_max_ms": 1000,
        **create_security_config(settings),
    }
    address, errors = _probe_brokers(settings, config)
    if any(isinstance(error, KafkaProtocolError) for error in errors):
        config["api_version"] = _EMBEDDED_API_VERSION
        address, errors = _probe_brokers(settings, config)
    elif any(isinstance(error, _LoginDisconnectError) for error in errors):
        address, errors = _probe_brokers(settings, config)  # rules out a broker that was shutting down
    if not address:
        failures = [create_connection_error(settings, error) for error in errors]
        raise max(failures, key=lambda failure: isinstance(failure, BrokerAccessError))
    with translate_errors(settings, "read the cluster metadata"):
        return client_class(
            bootstrap_servers=address, bootstrap_timeout_ms=TIMEOUT_SECONDS * 1000, **config, **options
        )


def _probe_brokers(settings: Settings, config: dict[str, Any]) -> tuple[str, list[Exception | None]]:
    """Connect to all bootstrap brokers concurrently.

    Return the address of the first that accepts the connection, or "" and the error of each attempt.
    """
    deadline = time.monotonic() + TIMEOUT_SECONDS
    with (
        closing(NetworkSelector()) as selector,
        closing(KafkaConnectionManager(selector, bootstrap_servers=settings.broker, **config)) as manager,
    ):
        connections = {
            (broker.host, broker.port): manager.get_connection(broker.node_id, refresh_metadata_on_err=False)
            for broker in manager.cluster.bootstrap_brokers()
        }
        while time.monotonic() < deadline and any(
            connection.initializing for connection in connections.values()
        ):
            selector.poll(timeout_ms=50)
            for (host, port), connection in connections.items():
                if connection.init_future.succeeded():
                    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}", []
        return "", [_get_connection_error(connection) for connection in connections.values()]


def _get_connection_error(connection: KafkaConnection) -> Exception | None:
    error = connection.init_future.exception
    # Authentication follows the ApiVersions exchange, which sets `broker_version`.
    if isinstance(error, KafkaConnectionError) and connection.sasl_enabled and connection.broker_version:
        return _LoginDisconnectError("the broker closed the connection during authentication")
    return error
