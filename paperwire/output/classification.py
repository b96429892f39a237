"""Classification of files into one output, in one process or several."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache, partial
from pathlib import Path
from typing import Any, Protocol

from paperwire.output.chunks import ChunkClassifier, ChunkResult, ClassifyConfig, load_pipeline
from paperwire.output.writer import RECORD_FORMATS, open_writer
from schemas.paper import Paper


class _Classifier(Protocol):
    def classify(self, chunk: Any) -> ChunkResult: ...


@contextmanager
def classify_chunks(
    config: ClassifyConfig, chunks: Iterable[Any], output: Path | None, worker_count: int
) -> Iterator[Iterator[ChunkResult]]:
    """Yield an iterator that classifies each chunk, writes it to `output` and returns its result.

    `chunks` are `SegmentChunk`s for one of `RECORD_FORMATS`, and otherwise `Chunk`s. The output file appears
    only if the block succeeds.
    """

    def write_results() -> Iterator[ChunkResult]:
        for result in results:
            writer.write_encoded(result.encoded, result.header)
            yield result

    with (
        open_writer(output, config.output_format, config.is_long) as writer,
        _map_chunks(config, chunks, worker_count) as results,
    ):
        yield write_results()


def _map_chunks(
    config: ClassifyConfig, chunks: Iterable[Any], worker_count: int
) -> AbstractContextManager[Iterator[ChunkResult]]:
    classifier = _get_classifier(config)
    if worker_count == 1 or config.output_format == "table":
        return nullcontext(map(classifier.classify, chunks))
    from paperwire.output.parallel import map_in_processes

    # Load the compiled kernels once, for forked workers to inherit.
    load_pipeline(config).encode_events([Paper(title="Neural networks")])
    return map_in_processes(partial(_classify_chunk, config), chunks, worker_count)


@cache
def _get_classifier(config: ClassifyConfig) -> _Classifier:
    if config.output_format in RECORD_FORMATS:
        from paperwire.output.records import RecordClassifier

        return RecordClassifier(config)
    return ChunkClassifier(config)


def _classify_chunk(config: ClassifyConfig, chunk: Any) -> ChunkResult:
    return _get_classifier(config).classify(chunk)
