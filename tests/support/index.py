"""Building a paper index without Kafka, and waiting for the one that a worker runs."""

import msgspec

from classifier.options import PipelineOptions
from classifier.pipeline import open_bundles
from classifier.topics.vocabulary import Vocabulary
from streams.index.database import open_for_writing
from streams.index.ingest import OutputBuffer
from streams.index.versions import SOURCE_HEADERS
from streams.kafka.group import get_partition_offsets
from streams.kafka.schema_registry import ValueDecoder
from streams.runtime.records import Records


def load_vocabulary():
    return Vocabulary(open_bundles(PipelineOptions())["topics"])


def is_reconciled(cluster):
    """Return whether neither the workers' group nor the index's group has lag."""
    if any(offsets.lag for offsets in get_partition_offsets(cluster)):
        return False
    topic, group = cluster.settings.output_topic, cluster.settings.index_group
    committed = cluster.get_committed_offsets(cluster.get_partitions(topic), topic, group)
    return committed == cluster.get_end_offsets(topic)


class IndexBuilder:
    """Buffers output records, with `time` as their timestamp, until `flush` indexes them as one batch."""

    def __init__(self, path, vocabulary, time):
        self.path, self.time, self._vocabulary = path, time, vocabulary
        self.connection = open_for_writing(path)
        self._buffer = OutputBuffer(self.connection, ValueDecoder(None))
        self._records, self._timestamps, self._next_offset = [], [], 0

    def add_paper(self, paper_id, topics, *, source=None, emerging=(), categories=(), **paper_fields):
        """Add an event. `topics` are URIs or labels, and `source` is `(partition, offset, timestamp)`."""
        uris = sorted(self._vocabulary.uris[self._vocabulary.find_rows(topic)[0]] for topic in topics)
        event = {
            "paper": paper_fields,
            "topics": [{"uri": uri} for uri in uris],
            "emerging": emerging,
            "categories": categories,
        }
        return self.add_record(paper_id.encode(), msgspec.json.encode(event), source)

    def withdraw_paper(self, paper_id, source=None):
        return self.add_record(paper_id.encode(), None, source)

    def add_record(self, key, value, source=None):
        source = source or (0, self._next_offset, self.time)
        headers = [b"%d" % field if isinstance(field, int) else field for field in source]
        self._records.append((key, value, list(zip(SOURCE_HEADERS, headers, strict=True))))
        self._timestamps.append(self.time)
        self._next_offset += 1
        return self

    def flush(self):
        records = Records.from_items(self._records)
        records.table["offset"] += self._next_offset - len(records)
        records.table["timestamp"] = self._timestamps
        self._buffer.add_records(records, {0: self._next_offset})
        self._buffer.flush()
        self._records, self._timestamps = [], []

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.connection.close()
