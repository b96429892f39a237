"""The options of the concept map."""

from dataclasses import dataclass
from typing import Literal

from schemas.options import option

Context = Literal["sentence", "paragraph", "document"]


@dataclass(frozen=True)
class MapOptions:
    context: Context = option("sentence", "Two concepts are linked when they occur in the same one of these.")
    model: tuple[str, ...] = option(
        (),
        "Use a trained topics or sentiment model instead of the shipped one. Can be repeated.",
        metavar="NAME|DIR",
    )
