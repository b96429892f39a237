"""Topics, workers and paper indexes for tests of the delivery promise."""

import json
import time

from streams.index.errors import IndexUnavailableError
from streams.index.location import get_index_path
from streams.index.queries import PaperIndex
from streams.kafka.cluster import Cluster
from streams.kafka.topics import create_topics
from tests.support.index import is_reconciled, load_vocabulary
from tests.support.kafka import wait_until
from tests.support.topics import (
    create_producer,
    create_unique_settings,
    read,
)
from tests.support.workers import Worker


class Deployment:
    """Topics with their workers. Each index directory stands for one machine."""

    def __init__(self, address, directory):
        self.settings, self.directory = create_unique_settings(address), directory
        self.cluster, self.workers = Cluster(self.settings), []
        self._timestamp = time.time_ns() // 1_000_000 - 3_600_000
        create_topics(self.cluster)

    def start_worker(self, *arguments, machine="first", index=True, settings=None):
        arguments = "--index-directory", self.directory / machine, *arguments
        self.workers.append(Worker(settings or self.settings, self.directory, *arguments, index=index))
        return self.workers[-1]

    def open_index(self, machine="first"):
        return PaperIndex(get_index_path(self.settings, str(self.directory / machine)), load_vocabulary())

    def publish(self, ids, title, *, keyed=True, partition=-1, age=0):
        """Publish one version of each of `ids`, or withdraw them if `title` is None.

        Each call has a later timestamp than the previous one, less `age` seconds.
        """
        producer, self._timestamp = create_producer(self.cluster), self._timestamp + 1000
        for paper_id in ids:
            value = None if title is None else json.dumps({"id": paper_id, "title": title})
            key, timestamp = paper_id if keyed else None, self._timestamp - 1000 * age
            producer.produce(self.settings.input_topic, value, key, partition, timestamp=timestamp)
        assert not producer.flush(60)

    def read_titles(self, ids):
        """Return the distinct titles in the last output records of `ids`. None stands for a withdrawal."""
        values = {record.key.decode(): record.value for record in read(self.settings)}
        return {values[paper_id] and json.loads(values[paper_id])["paper"]["title"] for paper_id in ids}

    def wait_for_reconciliation(self):
        wait_until(lambda: is_reconciled(self.cluster), description="both groups to have no lag")

    def wait_for_paper_count(self, paper_count, machine="first"):
        index = self.open_index(machine)

        def has_paper_count():
            try:
                return index.list_papers().total == paper_count
            except IndexUnavailableError:
                return False

        wait_until(has_paper_count)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for worker in self.workers:
            worker.kill()
            print(worker.log.read_text()[-4000:])
