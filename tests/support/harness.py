"""A three-broker cluster with workers, a paper index and traffic, into which faults are injected."""

import random
import time
from contextlib import ExitStack

from streams.index.location import get_index_path
from streams.kafka.cluster import Cluster
from streams.kafka.errors import BrokerError
from streams.kafka.group import describe_group, get_partition_offsets
from streams.kafka.topics import create_topics
from tests.support.index import is_reconciled
from tests.support.kafka import TIMEOUT_SECONDS, KafkaCluster, wait_until
from tests.support.topics import create_unique_settings
from tests.support.traffic import Traffic
from tests.support.workers import Worker

_TIMEOUT_SECONDS_PER_PAPER = 0.001  # a replay or a rebuild of the index reads every paper
_SHORT_TIMEOUTS = (
    "group.min.session.timeout.ms=1000",
    "log.cleaner.backoff.ms=300",
    "broker.heartbeat.interval.ms=500",
    "broker.session.timeout.ms=5000",
    "replica.fetch.backoff.ms=100",
)


class FaultHarness:
    """At least two workers run when a fault begins. Each gets `arguments`, and all share one index."""

    def __init__(self, directory, papers, seed, *arguments, partitions=6, session_timeout=3):
        self.directory, self.rng, self.workers = directory, random.Random(seed), []
        self._papers, self._arguments = papers, arguments
        self.session_timeout = session_timeout
        self.program = None  # as for `Worker`
        self.kafka = KafkaCluster(directory / "kafka", *_SHORT_TIMEOUTS)
        self.settings = create_unique_settings(self.kafka.address, partitions=partitions)
        self.index_path = get_index_path(self.settings, str(directory / "index"))

    def __enter__(self):
        with ExitStack() as stack:
            stack.enter_context(self.kafka)
            stack.callback(self.kill_workers)
            self.cluster = Cluster(self.settings)
            create_topics(self.cluster)
            self.traffic = Traffic(self.cluster, self._papers, self.rng)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *exception):
        self._stack.close()

    def inject_fault(self, fault, record_count):
        """Publish about `record_count` records during `fault`, and audit them once there is no lag."""
        self.start_two_workers()
        fault(self, record_count)
        self.traffic.flush()
        if not self.get_running_workers():
            self.start_worker()
        self.wait_for_reconciliation()
        return self.traffic.audit_output()

    def start_two_workers(self):
        """Start workers until at least two are running, and wait until each has partitions."""
        while len(self.get_running_workers()) < 2:
            self.start_worker()
        self.wait_for_balance()

    def start_worker(self):
        arguments = "--session-timeout", self.session_timeout, "--index-directory", self.index_path.parent
        worker = Worker(
            self.settings, self.directory, *arguments, *self._arguments, index=True, program=self.program
        )
        self.workers.append(worker)
        return worker

    def get_running_workers(self):
        """Also assert that no worker has exited except on SIGTERM or SIGKILL."""
        for worker in self.workers:
            assert worker.process.poll() in (None, 0, -9), worker.log.read_text()
        return [worker for worker in self.workers if worker.process.poll() is None]

    def choose_worker(self):
        return self.rng.choice(self.get_running_workers())

    def stop_workers(self):
        """Also wait for the group to be empty: a worker stopped during a rebalance stays until it expires."""
        for worker in self.get_running_workers():
            assert worker.stop() == 0
        self.wait_for_cluster(lambda: not describe_group(self.cluster).members)

    def kill_workers(self):
        for worker in self.workers:
            worker.kill()

    def start_load(self, record_count):
        """Publish records, and return at a random moment while the workers process them."""
        self.traffic.publish(record_count)
        time.sleep(self.rng.uniform(0.005, 0.03))

    def wait_for_balance(self):
        def has_every_worker_partitions():
            counts = [len(member.partitions) for member in describe_group(self.cluster).members]
            is_complete = len(counts) == len(self.get_running_workers()) and all(counts)
            return is_complete and sum(counts) == self.traffic.partition_count

        self.wait_for_cluster(has_every_worker_partitions)
        for worker in self.get_running_workers():
            worker.wait_until_ready()

    def wait_for_workers(self):
        """Wait until the workers have no lag."""
        self.wait_for_cluster(lambda: not any(offsets.lag for offsets in get_partition_offsets(self.cluster)))

    def wait_for_reconciliation(self):
        """Wait until neither the workers nor the index have lag."""
        self.wait_for_cluster(lambda: self.get_running_workers() and is_reconciled(self.cluster))

    def wait_for_full_replication(self):
        self.wait_for_cluster(
            lambda: all(len(partition["isr_nodes"]) == 3 for _, partition in self.describe_partitions())
        )

    def describe_partitions(self):
        """Return `(topic, metadata)` for each partition of the input and output topics."""
        names = [self.settings.input_topic, self.settings.output_topic]
        topics = self.cluster.call_admin("describe the topics", lambda admin: admin.describe_topics(names))
        return [(topic["name"], partition) for topic in topics for partition in topic["partitions"]]

    def wait_for_cluster(self, condition):
        """Like `wait_until`, but treat a `BrokerError` as a false result."""

        def evaluate_condition():
            try:
                return condition()
            except BrokerError:
                return False

        timeout = TIMEOUT_SECONDS + _TIMEOUT_SECONDS_PER_PAPER * len(self.traffic.newest_rows)
        return wait_until(evaluate_condition, timeout, condition.__qualname__)
