"""Compute what a worker would write for its next records, without writing or committing anything."""

from collections.abc import Iterator
from dataclasses import replace

from classifier.options import PipelineOptions
from classifier.pipeline import Pipeline
from schemas.codec import decode_event
from schemas.errors import PaperwireError
from schemas.event import Event
from schemas.normalisation.options import ReadOptions
from schemas.paper import Withdrawal
from streams.kafka.cluster import Cluster
from streams.kafka.dead_letter import DeadLetter
from streams.kafka.group import get_partition_offsets
from streams.kafka.read import scan_topic
from streams.kafka.schema_registry import create_value_decoder
from streams.kafka.settings import Settings
from streams.runtime.options import WorkerOptions
from streams.runtime.records import Records
from streams.worker.processor import BatchProcessor


def run_dry_run(
    settings: Settings,
    options: WorkerOptions,
    pipeline_options: PipelineOptions,
    read_options: ReadOptions,
    max_records: int,
) -> Iterator[Event | DeadLetter | Withdrawal]:
    """Yield the results of the group's next records or, if it has no lag, of the topic's first records."""
    topic = settings.input_topic
    if options.encoding == "avro":
        options = replace(options, encoding="json")  # encoding Avro would register its schema
    processor = BatchProcessor(
        topic, Pipeline(pipeline_options), options, read_options, create_value_decoder(settings)
    )
    cluster = Cluster(settings)
    partitions = get_partition_offsets(cluster)
    if not any(offsets.end > offsets.start for offsets in partitions):
        state = "holds no records" if partitions else "does not exist"
        raise PaperwireError(f"The topic {topic} {state}. Check --input-topic, or publish some papers.")
    has_lag = any(offsets.lag for offsets in partitions)
    start_offsets = {
        offsets.partition: offsets.end - offsets.lag if has_lag else offsets.start for offsets in partitions
    }
    end_offsets = {offsets.partition: offsets.end for offsets in partitions}
    for records in scan_topic(cluster, topic, start_offsets, end_offsets):
        for record in records[:max_records]:
            yield _preview_record(processor, Records.from_consumer_records([record]))
        if (max_records := max_records - len(records)) <= 0:
            return


def _preview_record(processor: BatchProcessor, record: Records) -> Event | DeadLetter | Withdrawal:
    output = processor.process_records(record)
    if output.dead_letters:
        return output.dead_letters[0]
    [key], [value] = output.records.get_keys(), output.records.get_values()
    return Withdrawal((key or b"").decode()) if value is None else decode_event(value)
