"""`paperwire.read`, the public interface to the file readers."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from schemas.formats import read_papers
from schemas.normalisation.options import ReadOptions
from schemas.options import build_options
from schemas.paper import Paper, Rejected


def read(
    path: str | Path | Sequence[str | Path],
    on_rejected: Callable[[Rejected], Any] | None = None,
    **options: Any,
) -> Iterator[Paper]:
    """Yield the papers in export files or directories. `options` are the fields of `ReadOptions`.

    Invalid records are passed to `on_rejected`. Without it, they raise `PaperwireError` after the last paper.
    """
    return read_papers(path, build_options(ReadOptions, options), on_rejected)
