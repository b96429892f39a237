"""A corpus that is read once, spooled to a temporary file, and iterated as often as training needs."""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from itertools import batched

import msgspec
import numpy as np

from classifier.text.tokens import Tokens, tokenise
from classifier.topics.training.builder import ModelBuilder
from schemas.paper import Paper

ProgressCallback = Callable[[str, int, int], None]
"""Receives the name of the current step, the completed amount and the total amount."""

_BATCH_SIZE = 500


class Corpus:
    def __init__(self, papers: Iterable[Paper], on_progress: ProgressCallback = lambda *_: None) -> None:
        self.on_progress = on_progress
        self.size = 0
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 - closed when the corpus is collected
        self._batch_extents: list[tuple[int, int]] = []
        for batch in batched(papers, _BATCH_SIZE, strict=False):
            self._batch_extents.append((self._file.tell(), self._file.write(msgspec.msgpack.encode(batch))))
            self.size += len(batch)

    def __iter__(self) -> Iterator[Paper]:
        return (paper for extent in self._batch_extents for paper in self._read_batch(*extent))

    def iter_batches(
        self, step: str, builder: ModelBuilder | None = None
    ) -> Iterator[tuple[list[Paper], Tokens]]:
        """Yield papers with their tokens, lemmatised for `builder`, and report progress under `step`."""
        for batch_number, extent in enumerate(self._batch_extents, 1):
            papers = self._read_batch(*extent)
            tokens = tokenise(papers)
            yield papers, builder.lemmatise(tokens) if builder else tokens
            self.on_progress(step, batch_number, len(self._batch_extents))

    def select_papers(self, indices: np.ndarray) -> Corpus:
        """Return the papers at `indices` as a corpus, in their original order."""
        selected = set(indices.tolist())
        if len(selected) == self.size:
            return self
        return Corpus((paper for index, paper in enumerate(self) if index in selected), self.on_progress)

    def sample_papers(self, max_count: int) -> Corpus:
        """Return a reproducible random sample of at most `max_count` papers."""
        return self.select_papers(np.random.default_rng(0).permutation(self.size)[:max_count])

    def _read_batch(self, offset: int, length: int) -> list[Paper]:
        self._file.seek(offset)
        return msgspec.msgpack.decode(self._file.read(length), type=list[Paper])
