"""Classifying input records in the index process, exactly as a worker does."""

from classifier.options import PipelineOptions
from classifier.pipeline import Pipeline
from schemas.normalisation.options import ReadOptions
from streams.kafka.schema_registry import ValueDecoder, create_value_decoder
from streams.kafka.settings import Settings
from streams.runtime.lease import Lease
from streams.runtime.options import WorkerOptions
from streams.runtime.records import Records
from streams.runtime.registry import call_registry, wait_for_schemas
from streams.worker.processor import BatchProcessor


class Reclassifier:
    """Maps the models at once, so that they are the workers' even if their files are replaced later.

    The kernels are loaded on first use, since ordered traffic needs no reclassification.
    """

    def __init__(
        self,
        settings: Settings,
        options: WorkerOptions,
        pipeline_options: PipelineOptions,
        read_options: ReadOptions,
    ) -> None:
        self.keys_are_ids = options.id_from != "paper"
        self._decoder: ValueDecoder = create_value_decoder(settings)
        self._processor = BatchProcessor(
            settings.input_topic, Pipeline(pipeline_options), options, read_options, self._decoder
        )
        self._is_prepared = False

    async def classify_records(self, records: Records, lease: Lease) -> Records:
        """Return the events and withdrawals. The workers have already written the dead letters."""
        if not self._is_prepared:
            await call_registry(self._processor.prepare, lease)
            self._is_prepared = True
        await wait_for_schemas(self._decoder, [*records.get_keys(), *records.get_values()], lease)
        return self._processor.process_records(records).records
