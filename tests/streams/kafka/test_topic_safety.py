"""Creating topics, and auditing their settings."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

from streams.kafka.cluster import Cluster
from streams.kafka.errors import BrokerUnreachableError
from streams.kafka.settings import Settings
from streams.kafka.topics import create_topics, find_unsafe_settings
from tests.support.commands import require_program, run_paperwire
from tests.support.kafka import ROOT, KafkaCluster, run_kafka_tool, wait_until
from tests.support.topics import create_unique_settings, read

pytestmark = pytest.mark.kafka

PAPER = '{"id": "a", "title": "Graphs"}'


@pytest.fixture(scope="module")
def degraded_address(kafka_address, tmp_path_factory):
    """A cluster with `RestrictivePolicy` and three registered brokers, one of which is down."""
    directory = tmp_path_factory.mktemp("degraded")
    classpath = max((ROOT / ".kafka").glob("classpath-*"), key=lambda path: path.stat().st_mtime).read_text()
    source = Path(__file__).with_name("RestrictivePolicy.java")
    subprocess.run([require_program("javac"), "-cp", classpath, "-d", directory, source], check=True)
    kafka_cluster = KafkaCluster(directory, "create.topic.policy.class.name=RestrictivePolicy")
    for node in kafka_cluster.nodes:
        node.environment["CLASSPATH"] = str(directory)
    with kafka_cluster:
        kafka_cluster.nodes[2].stop()
        cluster = Cluster(Settings(kafka_cluster.address))

        def is_broker_fenced():
            with suppress(BrokerUnreachableError):  # the quorum may be electing a new controller
                brokers = cluster.call_admin("list brokers", lambda admin: admin.describe_cluster())[
                    "brokers"
                ]
                return any(broker["is_fenced"] for broker in brokers)

        wait_until(is_broker_fenced)
        yield kafka_cluster.address


def test_missing_topics_are_created_once_and_safely(kafka_address):
    settings = create_unique_settings(kafka_address, partitions=3)
    cluster = Cluster(settings)
    assert not cluster.get_partitions(settings.input_topic)
    with ThreadPoolExecutor() as pool:
        created = [name for names in pool.map(create_topics, [cluster] * 3) for name in names]
    assert sorted(created) == sorted(settings.topics)
    assert [len(cluster.get_partitions(topic)) for topic in settings.topics] == [3, 3, 1]
    configs = [cluster.get_topic_config(topic) for topic in settings.topics]
    assert [config["cleanup.policy"] for config in configs] == ["delete", "compact", "compact"]
    assert {config["retention.ms"] for config in configs} == {"-1"}
    assert int(configs[1]["delete.retention.ms"]) == 30 * 24 * 3600 * 1000
    assert find_unsafe_settings(cluster) == []


def test_existing_topics_are_not_altered_and_their_unsafe_settings_are_reported(kafka_address):
    settings = create_unique_settings(kafka_address)
    cluster = Cluster(settings)
    existing_topics = {
        settings.input_topic: {"configs": {"retention.ms": "60000"}},
        settings.output_topic: {"configs": {"cleanup.policy": "compact"}},
    }
    cluster.call_admin(
        "create topics", lambda admin: admin.create_topics(existing_topics, wait_for_metadata=True)
    )
    assert create_topics(cluster) == [settings.dead_topic]
    input_message, output_message = find_unsafe_settings(cluster)
    assert input_message.startswith(f"{settings.input_topic}: retention.ms=60000")
    assert output_message.startswith(f"{settings.output_topic}: delete.retention.ms=86400000")


def test_topics_created_while_a_broker_is_down_have_three_replicas(degraded_address):
    settings = create_unique_settings(degraded_address)
    run_paperwire(settings, "publish", "-", stdin=PAPER)
    cluster = Cluster(settings)
    for topic in settings.topics:
        assert {len(replicas) for replicas in cluster.get_replicas(topic).values()} == {3}
        assert cluster.get_topic_config(topic)["min.insync.replicas"] == "2"


def test_settings_that_a_policy_rejects_are_omitted_and_named(degraded_address):
    settings = create_unique_settings(
        degraded_address, input_topic="managed.new", output_topic="managed.topics"
    )
    errors = run_paperwire(settings, "publish", "-", stdin=PAPER).stderr
    assert (
        "Created the topic managed.topics without min.insync.replicas=2 (POLICY_VIOLATION), "
        "unclean.leader.election.enable=false (POLICY_VIOLATION)"
    ) in errors
    config = Cluster(settings).get_topic_config(settings.output_topic)
    assert (config["cleanup.policy"], config["delete.retention.ms"]) == ("compact", "2592000000")
    assert len(read(settings, settings.input_topic)) == 1


def test_the_configs_tool_describes_a_topic(kafka):
    flags = ["--bootstrap-server", kafka.bootstrap, "--describe", "--topic", kafka.output_topic]
    assert "cleanup.policy=compact" in run_kafka_tool("configs", *flags)
