"""Classification of one chunk, from raw records to encoded output, in any process."""

import dataclasses
import gc
from functools import cache
from typing import TYPE_CHECKING

import msgspec

from classifier.options import PipelineOptions
from paperwire.output.filters import EventFilter, FilterOptions
from paperwire.output.formats import JsonLinesFormatter
from paperwire.output.writer import create_formatter
from schemas.formats.chunks import Chunk, ChunkReader
from schemas.normalisation.options import ReadOptions
from schemas.paper import Paper, Rejected
from streams.runtime.memory import configure_allocator, freeze_gc

if TYPE_CHECKING:
    from classifier.pipeline import Pipeline


class ClassifyConfig(msgspec.Struct, frozen=True):
    """Every setting that affects the output."""

    pipeline: PipelineOptions
    read: ReadOptions
    filters: FilterOptions
    output_format: str
    is_long: bool = False
    subject_source: str = "local"
    """MARC's $2 for topics that are not CSO's."""


class ChunkResult(msgspec.Struct, kw_only=True, gc=False):
    encoded: bytes
    header: bytes = b""
    """The formatter's header. That of CSV depends on the events."""
    paper_count: int
    matched_count: int
    changed_count: int = 0
    """The number of records to which subjects were added."""
    withdrawal_count: int
    rejected: list[Rejected]


class ChunkClassifier:
    """Encodes the events of a chunk."""

    def __init__(self, config: ClassifyConfig) -> None:
        self._pipeline = load_pipeline(config)
        self._reader = ChunkReader(config.read)
        self._filter = EventFilter(config.filters, lambda: self._pipeline.vocabulary)
        self._formatter = create_formatter(config.output_format, config.is_long)

    def classify(self, chunk: Chunk) -> ChunkResult:
        records = self._reader.read_records(chunk)
        papers = [record for record in records if type(record) is Paper]
        rejected = [record for record in records if type(record) is Rejected]
        if isinstance(self._formatter, JsonLinesFormatter) and not self._filter.is_active:
            documents = self._pipeline.encode_events(papers)
            encoded, matched_count = self._formatter.join_documents(documents), len(documents)
        else:
            events = self._filter(self._pipeline.build_events(papers))
            encoded, matched_count = self._formatter.encode(events), len(events)
        return ChunkResult(
            encoded=encoded,
            header=self._formatter.header,
            paper_count=len(papers),
            matched_count=matched_count,
            withdrawal_count=len(records) - len(papers) - len(rejected),
            rejected=rejected,
        )


@cache
def load_pipeline(config: ClassifyConfig) -> Pipeline:
    """Load the models that `config` needs, once in each process, and tune memory management."""
    options = config.pipeline
    if config.output_format not in ("jsonl", "json"):  # the other formats need the paper, but no evidence
        options = dataclasses.replace(options, omit=("evidence",))
    configure_allocator()
    gc.disable()  # loading allocates many objects and no garbage
    try:
        from classifier.pipeline import Pipeline

        filters = config.filters  # they can need a model: impact, or categories for a term that names one
        required_kinds = ["impact"] if filters.min_impact is not None else []
        return Pipeline(options, about=filters.about + filters.about_all, required_kinds=required_kinds)
    finally:
        freeze_gc()
        gc.enable()
