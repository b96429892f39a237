"""Apache Kafka nodes and clusters as child processes, and Kafka's command-line tools."""

import os
import random
import shutil
import socket
import subprocess
import time
from contextlib import suppress
from itertools import cycle, islice
from pathlib import Path

ROOT = Path(__file__).parents[2]
AVAILABLE = bool(shutil.which("java") and shutil.which("mvn"))
TIMEOUT_SECONDS = 240  # reached only on a failure or on a very busy machine

# The range is below the ephemeral ports, which an outgoing connection could take before a server binds one.
# The random start separates test runs that share a machine.
_PORTS_PER_BLOCK = 4
_BLOCK_STARTS = range(20_000, 32_000, _PORTS_PER_BLOCK)
_block_starts = islice(cycle(_BLOCK_STARTS), random.SystemRandom().randrange(len(_BLOCK_STARTS)), None)


def find_free_port():
    """Return the first of `_PORTS_PER_BLOCK` consecutive free ports, since `--workers N` uses N of them."""
    for first_port in islice(_block_starts, len(_BLOCK_STARTS)):
        with suppress(OSError):
            for port in range(first_port, first_port + _PORTS_PER_BLOCK):
                socket.create_server(("127.0.0.1", port)).close()
            return first_port
    raise OSError(f"No free port in {_BLOCK_STARTS}.")


def wait_until(condition, timeout=TIMEOUT_SECONDS, description=None):
    """Poll `condition` and return its first true result. Raise `TimeoutError` after `timeout` seconds."""
    deadline, interval = time.monotonic() + timeout, 0.03
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Timed out after {timeout} s waiting for {description or condition}.")
        time.sleep(interval := min(1.2 * interval, 0.5))
    return result


def run_kafka_tool(name, *arguments, stdin=""):
    """Run one of Kafka's tools, such as `console-consumer`, and return its standard output."""
    command = [ROOT / "deploy/kafka/tool", name, *map(str, arguments)]
    result = subprocess.run(command, input=stdin, capture_output=True, encoding="utf-8", timeout=120)
    assert result.returncode == 0, result.stderr
    return result.stdout


class KafkaNode:
    """One broker and controller with its data in `directory`. It keeps its address across restarts.

    In the server `properties`, `{port}` and `{controller}` are replaced by its two ports.
    """

    def __init__(self, directory, *properties, environment=None):
        self.directory, self.port, self.controller_port = Path(directory), find_free_port(), find_free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.properties = [
            line.replace("{port}", str(self.port)).replace("{controller}", str(self.controller_port))
            for line in properties
        ]
        self.environment = (
            os.environ | {"KAFKA_CONTROLLER_PORT": str(self.controller_port)} | (environment or {})
        )
        self.log = self.directory / "kafka.log"
        self.process = None

    def start(self):
        start_nodes([self])
        return self

    def start_process(self):
        self.directory.mkdir(parents=True, exist_ok=True)
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [ROOT / "deploy/kafka/run", str(self.port), self.directory, *self.properties],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=self.environment,
            )

    def has_started(self):
        assert self.process.poll() is None, self.log.read_text()
        return "Kafka Server started" in self.log.read_text()

    def stop(self):
        """Shut down in a controlled way, which first moves leaderships to other brokers."""
        self.process.terminate()
        self.process.wait(TIMEOUT_SECONDS)

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    __enter__ = start

    def __exit__(self, *exception):
        self.kill()


class KafkaCluster:
    """Three nodes that form one controller quorum. `nodes[i]` has the broker id `i + 1`."""

    def __init__(self, directory, *properties):
        self.nodes = [
            KafkaNode(Path(directory, f"node-{node_id}"), f"node.id={node_id}", *properties)
            for node_id in (1, 2, 3)
        ]
        voters = [f"{node_id}@127.0.0.1:{node.controller_port}" for node_id, node in enumerate(self.nodes, 1)]
        for node in self.nodes:
            node.properties += [
                f"controller.quorum.voters={','.join(voters)}",
                "offsets.topic.replication.factor=3",
                "transaction.state.log.replication.factor=3",
                "transaction.state.log.min.isr=2",
            ]
        self.address = ",".join(node.address for node in self.nodes)

    def start(self):
        start_nodes(self.nodes)
        return self

    def kill(self):
        for node in self.nodes:
            node.kill()

    __enter__ = start

    def __exit__(self, *exception):
        self.kill()


def start_nodes(nodes):
    """Start `nodes` concurrently, since a node finishes starting only once the quorum has a majority."""
    try:
        for node in nodes:
            node.start_process()
        wait_until(lambda: all(node.has_started() for node in nodes), description="Kafka to start")
    except BaseException:
        for node in nodes:
            node.kill()
        raise
