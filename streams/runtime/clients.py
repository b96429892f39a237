"""The aiokafka connections over which the fetcher and the producer send their requests."""

from aiokafka import TopicPartition
from aiokafka.client import AIOKafkaClient

from streams.kafka.errors import BrokerAccessError
from streams.kafka.security import create_security_config
from streams.kafka.settings import Settings

REQUEST_TIMEOUT_MS = 15_000


async def connect_client(settings: Settings) -> AIOKafkaClient:
    """Return a bootstrapped client, or raise `KafkaConnectionError`."""
    client = AIOKafkaClient(
        bootstrap_servers=list(settings.broker),
        client_id="paperwire",
        metadata_max_age_ms=30_000,
        request_timeout_ms=REQUEST_TIMEOUT_MS,
        **create_security_config(settings, asynchronous=True),
    )
    await client.bootstrap()
    return client


def get_leader(client: AIOKafkaClient, topic: str, partition: int) -> int | None:
    """Return the node id of the partition's leader in the cached metadata, or None if it has none."""
    leader = client.cluster.leader_for_partition(TopicPartition(topic, partition))
    return None if leader == -1 else leader


def get_error_code(error: BaseException) -> str:
    """Return Kafka's name for a broker error, such as NOT_ENOUGH_REPLICAS, or else the exception's class."""
    return getattr(error, "message", None) or type(error).__name__


def describe_error(error: BaseException) -> str:
    return ": ".join([get_error_code(error), *map(str, error.args)])


def create_access_error(settings: Settings, action: str, error: BaseException) -> BrokerAccessError:
    """`action` completes "Cannot ...", as in "read papers.new"."""
    user = f" for user {settings.sasl_username!r}" if settings.sasl_username else ""
    return BrokerAccessError(
        f"Cannot {action}: {get_error_code(error)}{user} at {settings.bootstrap}. "
        "See docs/operations.md for the required ACLs."
    )
