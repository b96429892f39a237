"""Convert each input record to an event, a withdrawal or a dead letter."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import cast

from classifier.pipeline import Pipeline
from schemas.codec import CONTENT_TYPES, ENCODERS
from schemas.errors import InvalidPaperError
from schemas.limits import create_size_error
from schemas.normalisation.options import ReadOptions
from schemas.normalisation.record_decoder import RecordDecoder
from schemas.paper import Paper
from streams.kafka.dead_letter import TRUNCATED_KEY_BYTES, DeadLetter
from streams.kafka.headers import ORIGIN, TRACE_CONTEXT, format_record_id, parse_record_id
from streams.kafka.schema_registry import RegistryConfigError, RegistryUnavailableError, ValueDecoder
from streams.runtime.batch_reader import MAX_RECORD_BYTES
from streams.runtime.options import WorkerOptions
from streams.runtime.records import Records
from streams.worker.event_headers import EventHeaderEncoder

log = logging.getLogger(__name__)

# The papers and events of one slice stay in a core's cache from decoding to encoding.
_SLICE_RECORDS, _SLICE_BYTES = 128, 256 << 10
_TOPICS_KEY = b'"topics":['  # its last occurrence is the event's; `paper.extra` may hold others

PROBE_PAPER = (
    b'{"id": "probe", "title": "Query optimisation in relational databases", "authors": ["A. Writer"],'
    b' "abstract": "We train neural networks to plan SQL queries.", "keywords": ["machine learning"]}'
)


@dataclass
class _Conversion:
    """Keys and values of the converted rows in order, and the error of each other row."""

    keys: list[bytes] = field(default_factory=list)
    values: list[bytes | None] = field(default_factory=list)
    errors: dict[int, InvalidPaperError] = field(default_factory=dict)
    no_topics_count: int = 0

    def extend(self, other: _Conversion) -> None:
        row_count = len(self.keys) + len(self.errors)
        self.errors.update({row_count + row: error for row, error in other.errors.items()})
        self.keys += other.keys
        self.values += other.values
        self.no_topics_count += other.no_topics_count


@dataclass
class BatchOutput:
    records: Records
    """The events and withdrawals."""
    sources: Records
    """The input record of each row of `records`."""
    dead_letters: list[DeadLetter]
    origins: dict[int, str]
    """For each row of `records` that was redriven, the key of the dead letter that it resolves."""
    withdrawal_count: int
    no_topics_count: int


class BatchProcessor:
    def __init__(
        self,
        topic: str,
        pipeline: Pipeline,
        options: WorkerOptions,
        read_options: ReadOptions,
        value_decoder: ValueDecoder | None = None,
    ) -> None:
        self._topic, self._pipeline, self._encoding = topic, pipeline, options.encoding
        self._header_encoder = EventHeaderEncoder(CONTENT_TYPES[options.encoding])
        self.value_decoder = value_decoder or ValueDecoder(None)
        self.decoder = RecordDecoder(read_options, options.id_from)

    def prepare(self) -> None:
        """Register the Avro schema if it is used, and compile the kernels. Call this before processing."""
        if self._encoding == "avro":
            from schemas.avro.event_schema import build_event_schema
            from streams.worker.avro_encoder import AvroEncoder

            schema = build_event_schema()
            self._avro_encoder = AvroEncoder(schema, self.value_decoder.register_event_schema(schema))
        self._check_pipeline()
        self.process_records(Records.from_items([(b"probe", None, [])]))

    def process_records(self, records: Records) -> BatchOutput:
        """Raise only if the pipeline fails on every paper, or the Schema Registry is unavailable."""
        conversion = _Conversion()
        for part in records.split_by_size(_SLICE_RECORDS, _SLICE_BYTES):
            conversion.extend(self._bisect_failures(part))
        sources = records
        if conversion.errors:
            sources = records[[row for row in range(len(records)) if row not in conversion.errors]]
        headers = self._header_encoder.encode_headers(sources)
        return BatchOutput(
            records=Records.from_columns(conversion.keys, conversion.values, *headers),
            sources=sources,
            dead_letters=self.create_dead_letters(records, conversion.errors),
            origins=_get_origins(sources),
            withdrawal_count=conversion.values.count(None),
            no_topics_count=conversion.no_topics_count,
        )

    def create_dead_letters(
        self, records: Records, errors: Mapping[int, InvalidPaperError]
    ) -> list[DeadLetter]:
        """Return a dead letter for each row of `records` that is a key of `errors`."""
        if not errors:
            return []
        failed = records[list(errors)]
        origins, trace_headers, dead_letters = _get_origins(failed), defaultdict(list), []
        for row, header in failed.select_headers(TRACE_CONTEXT):
            trace_headers[row].append(header)
        positions = failed.table[["partition", "offset", "original_size"]].tolist()
        columns = zip(errors.values(), failed.get_keys(), failed.get_values(), positions, strict=True)
        for row, (error, key, value, (partition, offset, original_size)) in enumerate(columns):
            source = format_record_id(self._topic, partition, offset)
            dead_letter = DeadLetter(
                origin=origins.get(row, source),
                source=source,
                reason=error.reason,
                detail=error.detail,
                key=key,
                value=value,
                trace=tuple(trace_headers.get(row, ())),
                original_size=original_size or None,
            )
            dead_letters.append(dead_letter.truncate() if original_size else dead_letter)
        return dead_letters

    def _check_pipeline(self) -> None:
        """Classify and encode a valid paper. If this raises, the fault is not in the input."""
        self._encode_events([RecordDecoder(ReadOptions()).normalise_record(None, PROBE_PAPER)])

    def _bisect_failures(self, records: Records) -> _Conversion:
        """Convert `records`. After an exception, halve them until each failing record is isolated."""
        try:
            return self._convert_records(records)
        except RegistryUnavailableError, RegistryConfigError:
            raise
        except Exception as error:
            if len(records) == 1:
                self._check_pipeline()
                return _Conversion(errors={0: self._explain_failure(records, error)})
        conversion = self._bisect_failures(records[: len(records) // 2])
        conversion.extend(self._bisect_failures(records[len(records) // 2 :]))
        return conversion

    def _explain_failure(self, record: Records, error: Exception) -> InvalidPaperError:
        if isinstance(error, InvalidPaperError):
            return InvalidPaperError(error.reason, error.detail)
        if isinstance(error, TypeError | ValueError | OverflowError):
            with suppress(Exception):
                # If the event can be built, the error came from encoding it.
                self._pipeline.build_events(cast(list[Paper], self._decode_records(record)[0]))
                return InvalidPaperError(
                    "unencodable", f"its event cannot be encoded as {self._encoding}: {error}"
                )
        source = format_record_id(self._topic, record.table["partition"][0], record.table["offset"][0])
        log.error("The pipeline failed on one paper.", extra={"source": source}, exc_info=error)
        return InvalidPaperError("pipeline_error", f"classifying it raised {error!r}")

    def _convert_records(self, records: Records) -> _Conversion:
        items, errors = self._decode_records(records)
        papers = [item for item in items if isinstance(item, Paper)]
        events, no_topics_count = self._encode_events(papers) if papers else ([], 0)
        if (size := max(map(len, events), default=0)) > MAX_RECORD_BYTES:  # escapes can inflate text sixfold
            detail = f"its event of {size:,} bytes exceeds {MAX_RECORD_BYTES >> 20} MiB: use --omit paper"
            raise InvalidPaperError("event_too_large", detail)
        remaining_events = iter(events)
        return _Conversion(
            keys=[(item if isinstance(item, str) else item.id).encode() for item in items],
            values=[None if isinstance(item, str) else next(remaining_events) for item in items],
            errors=errors,
            no_topics_count=no_topics_count,
        )

    def _decode_records(self, records: Records) -> tuple[list[Paper | str], dict[int, InvalidPaperError]]:
        """Return the paper or the withdrawn id of each valid record, and the error of each other row."""
        normalise_record, value_decoder = self.decoder.normalise_record, self.value_decoder
        original_sizes = records.table["original_size"].tolist()
        items: list[Paper | str] = []
        errors = {}
        for row, (key, value) in enumerate(zip(records.get_keys(), records.get_values(), strict=True)):
            try:
                if original_sizes[row]:
                    raise create_size_error()
                if value_decoder.has_registry:
                    key, value = value_decoder.unframe_key(key), value and value_decoder.unframe(value)
                items.append(
                    self.decoder.get_withdrawn_id(key) if value is None else normalise_record(key, value)
                )
            except InvalidPaperError as error:
                # A copy, because the traceback would keep the decoded value in memory.
                errors[row] = InvalidPaperError(error.reason, error.detail)
        return items, errors

    def _encode_events(self, papers: Sequence[Paper]) -> tuple[list[bytes], int]:
        """Return the encoded events, and how many of them have no topics."""
        if self._encoding == "msgpack":
            events = self._pipeline.build_events(papers)
            return list(map(ENCODERS["msgpack"], events)), sum([not event.topics for event in events])
        values = self._pipeline.encode_events(papers)
        no_topics_count = sum(
            [value.startswith(b"]", value.rfind(_TOPICS_KEY) + len(_TOPICS_KEY)) for value in values]
        )
        if self._encoding == "avro":
            values = self._avro_encoder.transcode_events(values)
        return values, no_topics_count


def _get_origins(records: Records) -> dict[int, str]:
    """Return, for each redriven row, the key of the dead letter that it came from."""
    origins = {}
    for row, (_, origin) in records.select_headers([ORIGIN]):
        if origin and len(origin) <= TRUNCATED_KEY_BYTES:
            with suppress(ValueError):
                origins[row] = format_record_id(*parse_record_id(origin.decode()))
    return origins
