"""Each private name of Faust and aiokafka that `streams.runtime.patches` uses exists."""

import ast
import inspect
from pathlib import Path

import aiokafka.client
import faust
import pytest
from aiokafka import AIOKafkaConsumer
from aiokafka.conn import AIOKafkaConnection
from aiokafka.consumer.group_coordinator import GroupCoordinator
from faust.tables.manager import TableManager
from faust.transport.consumer import ThreadDelegateConsumer
from faust.transport.drivers.aiokafka import AIOKafkaConsumerThread

import streams
from streams.runtime import patches

OWNERS = {
    "_create_directories": faust.App,
    "_execute_actor": faust.Agent,
    "_update_channels": TableManager,
    "_create_worker_consumer": AIOKafkaConsumerThread,
    "_ensure_consumer": AIOKafkaConsumerThread,
    "_thread": ThreadDelegateConsumer,
    "_new_consumer_thread": ThreadDelegateConsumer,
    "_getmany": ThreadDelegateConsumer,
    "_consumer_timeout": AIOKafkaConsumer,
    "_partition_assignment_strategy": AIOKafkaConsumer,
    "_coordinator": AIOKafkaConsumer,
    "_send_req": GroupCoordinator,
    "_do_heartbeat": GroupCoordinator,
    "_coordination_task": GroupCoordinator,
    "_conns": aiokafka.client.AIOKafkaClient,
    "_writer": AIOKafkaConnection,
}


def is_private(name):
    return name.startswith("_") and not name.startswith("__")


def list_used_attributes(source):
    return {node.attr for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Attribute)}


def list_defined_names(source):
    """Return the names of the functions, variables and attributes that `source` defines or assigns."""
    nodes = list(ast.walk(ast.parse(source)))
    functions = {node.name for node in nodes if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)}
    targets = [node for node in nodes if isinstance(getattr(node, "ctx", None), ast.Store)]
    return functions | {getattr(node, "attr", None) or getattr(node, "id", "") for node in targets}


def test_every_private_name_in_the_module_is_listed():
    source = inspect.getsource(patches)
    assert set(filter(is_private, list_used_attributes(source) | list_defined_names(source))) == OWNERS.keys()


@pytest.mark.parametrize(("name", "owner"), OWNERS.items())
def test_the_library_defines_the_name(name, owner):
    assert name in list_defined_names(inspect.getsource(owner))


def test_the_rest_of_the_runtime_and_worker_use_only_their_own_private_names():
    root = Path(streams.__file__).parent
    for path in {*root.glob("runtime/*.py"), *root.glob("worker/*.py")} - {Path(patches.__file__)}:
        source = path.read_text()
        foreign_names = set(filter(is_private, list_used_attributes(source))) - list_defined_names(source)
        assert foreign_names <= {"_fields", "_replace", "_exit"}, path  # public in NamedTuple and os


def test_metadata_requests_do_not_create_topics():
    request = aiokafka.client.MetadataRequest(["missing"]).prepare({3: (0, 12)})
    assert request.allow_auto_topic_creation is False
    assert "MetadataRequest(" in inspect.getsource(aiokafka.client.AIOKafkaClient)
