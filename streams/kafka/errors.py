"""Errors from Kafka, with messages that name Kafka's error code and the setting to check."""

from collections.abc import Iterator
from contextlib import contextmanager

from kafka import errors as kafka_errors

from schemas.errors import PaperwireError
from streams.kafka.settings import Settings


class BrokerError(PaperwireError):
    """A request to Kafka failed. `code` is the protocol's name for the error, if the broker returned one."""

    def __init__(self, message: str, code: str = "") -> None:
        super().__init__(message)
        self.code = code


class BrokerUnreachableError(BrokerError):
    """No broker responds, or the cluster is temporarily unable to serve the request. A retry may succeed."""


class BrokerAccessError(BrokerError):
    """Authentication, authorization or the TLS handshake failed. A retry will not succeed."""


class MissingTopicError(BrokerError):
    """A topic does not exist."""

    def __init__(self, settings: Settings, topic: str) -> None:
        super().__init__(
            f"The topic {topic} does not exist at {settings.bootstrap} (UNKNOWN_TOPIC_OR_PARTITION). "
            "Check its name, or start a worker, which creates it.",
            "UNKNOWN_TOPIC_OR_PARTITION",
        )


def is_retriable(error: Exception) -> bool:
    return isinstance(error, kafka_errors.RetriableError | kafka_errors.UnknownBrokerIdError)


def create_broker_error(settings: Settings, action: str, error: Exception) -> BrokerError:
    """Translate an exception of kafka-python. `action` completes "Cannot ...", as in "read papers.new"."""
    code = error.message if isinstance(error, kafka_errors.BrokerResponseError) else ""
    if isinstance(error, kafka_errors.SaslAuthenticationFailedError):
        return create_connection_error(settings, error)
    if isinstance(error, kafka_errors.AuthorizationError):
        user = f" for user {settings.sasl_username!r}" if settings.sasl_username else ""
        return BrokerAccessError(
            f"Cannot {action}: {code}{user} at {settings.bootstrap}. "
            "See docs/operations.md for the required ACLs.",
            code,
        )
    if is_retriable(error):
        return BrokerUnreachableError(
            f"Cannot {action}: Kafka at {settings.bootstrap} did not complete the request in time "
            f"({code or _get_cause(error)}). Check that its brokers are running and that their advertised "
            "addresses are reachable.",
            code,
        )
    return BrokerError(f"Cannot {action}: {f'{code}: ' if code else ''}{_get_cause(error)}.", code)


def create_connection_error(settings: Settings, error: Exception | None) -> BrokerError:
    """Translate the exception of a failed connection attempt. `error` is None if the attempt timed out."""
    cause = _get_cause(error) if error else "no response"
    if isinstance(
        error, kafka_errors.SaslAuthenticationFailedError | kafka_errors.UnsupportedSaslMechanismError
    ):
        user = f"user {settings.sasl_username!r}" if settings.sasl_username else "the token"
        flags = "--sasl-username, --sasl-password-file" if settings.sasl_username else "--sasl-token-file"
        return BrokerAccessError(
            f"Kafka at {settings.bootstrap} refused the login of {user} ({error.message}): "
            f"{cause.removeprefix('SaslAuthenticationFailedError: ')}. Check {flags} and --sasl-mechanism.",
            error.message,
        )
    # kafka-python reports an ssl.SSLError only as text. An EOF means that the peer closed the connection.
    if "[SSL" in cause and "EOF" not in cause:
        return BrokerAccessError(
            f"The TLS handshake with Kafka at {settings.bootstrap} failed: {cause}. "
            "Check --tls-ca, the broker's host name, and --tls-cert if the broker requires one."
        )
    return BrokerUnreachableError(
        f"Cannot reach Kafka at {settings.bootstrap}: {cause}. Check --broker, that Kafka is running, "
        f"and that this listener uses {settings.security_protocol} (--security-protocol)."
    )


@contextmanager
def translate_errors(settings: Settings, action: str) -> Iterator[None]:
    """Raise kafka-python's exceptions as `BrokerError`."""
    try:
        yield
    except kafka_errors.KafkaError as error:
        raise create_broker_error(settings, action, error) from None


def _get_cause(error: BaseException) -> str:
    """Return the innermost message of `error`, without kafka-python's class name prefix."""
    detail = error.args[0] if len(error.args) == 1 else None
    if isinstance(detail, BaseException):
        return _get_cause(detail)
    return str(detail or getattr(error, "description", None) or error).rstrip(". ")
