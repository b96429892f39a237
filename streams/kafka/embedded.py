"""A Kafka broker inside this process, for the demo and tests: librdkafka's in-memory cluster.

It retains about 5 MB per partition and silently drops older records. It does not compact, and it does
not implement CreateTopics, so topics are created through its C API.
"""

import ctypes
from collections.abc import Mapping
from ctypes import c_char_p, c_int, c_size_t, c_void_p
from functools import cache
from typing import Self

from schemas.errors import PaperwireError

# The result type and argument types of each C function used, without its `rd_kafka_` prefix.
_FUNCTIONS = {
    "conf_new": (c_void_p, []),
    "conf_set": (c_int, [c_void_p, c_char_p, c_char_p, c_char_p, c_size_t]),
    "new": (c_void_p, [c_int, c_void_p, c_char_p, c_size_t]),
    "destroy": (None, [c_void_p]),
    "mock_cluster_new": (c_void_p, [c_void_p, c_int]),
    "mock_cluster_bootstraps": (c_char_p, [c_void_p]),
    "mock_cluster_destroy": (None, [c_void_p]),
    "mock_group_initial_rebalance_delay_ms": (None, [c_void_p, c_int]),
    "mock_topic_create": (c_int, [c_void_p, c_char_p, c_int, c_int]),
}
_PRODUCER = 0


@cache
def _load_librdkafka() -> ctypes.CDLL:
    """Return the librdkafka that confluent-kafka links to. The mock cluster has no Python binding."""
    from confluent_kafka import cimpl

    library = ctypes.CDLL(cimpl.__file__)
    for name, (result_type, argument_types) in _FUNCTIONS.items():
        try:
            function = getattr(library, f"rd_kafka_{name}")
        except AttributeError:
            raise PaperwireError(
                "The embedded broker does not run on this system. Use `paperwire classify`, "
                "or `paperwire worker` with Apache Kafka."
            ) from None
        function.restype, function.argtypes = result_type, argument_types
    return library


class EmbeddedBroker:
    """Listens at `address`, a free loopback port, until closed. `topics` maps names to partition counts."""

    def __init__(self, topics: Mapping[str, int] = {}) -> None:
        self._library = library = _load_librdkafka()
        conf = library.rd_kafka_conf_new()
        library.rd_kafka_conf_set(conf, b"log_level", b"3", None, 0)
        self._handle = library.rd_kafka_new(_PRODUCER, conf, None, 0)
        self._cluster = self._handle and library.rd_kafka_mock_cluster_new(self._handle, 1)
        if not self._cluster:
            raise PaperwireError("The embedded broker could not listen on 127.0.0.1.")
        library.rd_kafka_mock_group_initial_rebalance_delay_ms(self._cluster, 0)
        self.address: str = library.rd_kafka_mock_cluster_bootstraps(self._cluster).decode()
        for name, partitions in topics.items():
            self.create_topic(name, partitions)

    def create_topic(self, name: str, partitions: int) -> None:
        if self._library.rd_kafka_mock_topic_create(self._cluster, name.encode(), partitions, 1):
            raise PaperwireError(f"The embedded broker already has a topic named {name}.")

    def close(self) -> None:
        if self._cluster:
            self._library.rd_kafka_mock_cluster_destroy(self._cluster)
            self._library.rd_kafka_destroy(self._handle)
            self._cluster = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
