"""A running sample of the newest events, whichever worker wrote them."""

from collections import deque
from collections.abc import Mapping

import msgspec

from classifier.topics.filters import get_uri
from schemas.event import Category, Emerging, Topic
from streams.index.responses import PaperSummary, TopicReference
from streams.index.summaries import IndexedPaper, summarise_paper
from streams.kafka.cluster import Cluster
from streams.kafka.schema_registry import ValueDecoder
from streams.web.output_records import read_output_records

FEED_LENGTH = 20
_TOPIC_SAMPLE_SIZE = 1_000
_MAX_RECORDS_PER_SAMPLE = 240  # across all partitions


class _SampledEvent(msgspec.Struct, gc=False):
    """The decoder skips an event's other fields, such as `paper.extra`, without allocating them."""

    schema: int
    id: str
    paper: IndexedPaper = IndexedPaper()
    topics: tuple[Topic, ...] = ()
    emerging: tuple[Emerging, ...] = ()
    categories: tuple[Category, ...] = ()


class EventSampler:
    def __init__(self) -> None:
        self.is_untopiced: deque[bool] = deque(maxlen=_TOPIC_SAMPLE_SIZE)
        """For each recently sampled event, whether its `topics` are empty."""
        self._latest_by_partition: dict[int, list[PaperSummary]] = {}
        self._end_offsets: Mapping[int, int] | None = None

    def get_latest_papers(self) -> list[PaperSummary]:
        papers = [paper for papers in self._latest_by_partition.values() for paper in papers]
        return sorted(papers, key=lambda paper: -paper.time)[:FEED_LENGTH]

    def sample_events(self, cluster: Cluster, end_offsets: Mapping[int, int]) -> list[int]:
        """Read the last of the records added since the previous call. Return their sorted latencies in ms."""
        is_first_sample, previous_offsets = self._end_offsets is None, self._end_offsets or {}
        changed = [
            partition for partition, end in end_offsets.items() if end != previous_offsets.get(partition, 0)
        ]
        depth = max(1, _MAX_RECORDS_PER_SAMPLE // max(1, len(changed)))
        start_offsets = {}
        latest = {partition: self._latest_by_partition.get(partition, []) for partition in end_offsets}
        for partition in changed:
            start, end = previous_offsets.get(partition, 0), end_offsets[partition]
            if not end - depth <= start <= end:  # a skipped record may have replaced any listed paper
                start, latest[partition] = max(0, end - depth), []
            start_offsets[partition] = start

        records = list(read_output_records(cluster, start_offsets, end_offsets, _summarise_event))
        for record in records:
            papers = [paper for paper in latest[record.partition] if paper.id != record.id]
            if record.event:
                paper, has_topics = record.event
                papers.append(msgspec.structs.replace(paper, time=record.time))
                self.is_untopiced.append(not has_topics)
            latest[record.partition] = papers[-FEED_LENGTH:]
        self._latest_by_partition, self._end_offsets = latest, end_offsets
        if is_first_sample:  # these records may be arbitrarily old
            return []
        return sorted(max(0, record.time - record.source_time) for record in records if record.source_time)


def _summarise_event(decoder: ValueDecoder, value: bytes) -> tuple[PaperSummary, bool]:
    """Return a summary of bounded size, with a `time` of 0, and whether the event has `topics`."""
    event = decoder.decode_event(value, _SampledEvent)
    summary = summarise_paper(event.paper, [])
    topics: list[Topic | Emerging] = [*event.topics, *event.emerging]
    topics.sort(key=lambda topic: -topic.score)
    return PaperSummary(
        id=event.id,
        time=0,
        title=summary.title,
        authors=summary.authors,
        more_authors=summary.more_authors,
        url=summary.url,
        topics=[TopicReference(topic.label, get_uri(topic), topic.name or topic.label) for topic in topics],
        published=summary.published,
        doi=summary.doi,
        categories=[category.id for category in event.categories],
    ), bool(event.topics)
