"""Blocking calls to the paper index from request handlers."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

from classifier.topics.vocabulary import Vocabulary
from streams.index.errors import IndexUnavailableError
from streams.runtime.lease import block_alarm_signal

if TYPE_CHECKING:
    from streams.index.queries import PaperIndex


class LazyIndex:
    """Opens the database at `path` on first use. `path` is None if the worker runs with --no-counts."""

    def __init__(self, path: Path | None, vocabulary: Vocabulary) -> None:
        self.path, self._vocabulary = path, vocabulary
        self._index: PaperIndex | None = None
        self._executor = ThreadPoolExecutor(2, "web-index", block_alarm_signal)

    async def call[Result](self, function: Callable[[PaperIndex], Result]) -> Result:
        """Return `function(index)`, run in a thread."""
        return await asyncio.get_running_loop().run_in_executor(self._executor, self._open_and_call, function)

    def _open_and_call[Result](self, function: Callable[[PaperIndex], Result]) -> Result:
        from streams.index.queries import PaperIndex  # a worker whose dashboard is unused never loads it

        if self.path is None:
            raise IndexUnavailableError(
                "The paper index is off. To browse topics, run `paperwire worker` without `--no-counts`."
            )
        self._index = self._index or PaperIndex(self.path, self._vocabulary)
        return function(self._index)
