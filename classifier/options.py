"""The options of a `Pipeline`, which are also flags of every command that classifies."""

from dataclasses import dataclass
from typing import Literal

from schemas.errors import OptionError
from schemas.options import option

Modules = Literal["syntactic", "semantic", "both"]
Enhancement = Literal["first", "all", "no"]

OMITTABLE = ("paper", "evidence")


@dataclass(frozen=True)
class PipelineOptions:
    model: tuple[str, ...] = option(
        (),
        "Add a model: categories, dewey, impact, or the directory of a trained one. Can be repeated.",
        metavar="NAME|DIR",
    )
    modules: Modules = option("both", "Which modules propose topics.")
    enhancement: Enhancement = option("first", "The broader topics to list: parents, all ancestors or none.")
    min_score: float | None = option(None, "Drop topics that score lower. The model has its own default.")
    top: int | None = option(None, "Keep at most this many topics per paper.")
    exclude: tuple[str, ...] = option(
        (), "Leave out a topic, or those in a file with one per line. Can be repeated.", metavar="TOPIC|FILE"
    )
    captions: str | None = option(
        None, "A table of your own Dewey captions (notation, caption), for --model dewey.", metavar="FILE"
    )
    omit: tuple[str, ...] = option(
        (), "Leave the paper, the evidence or both out of events.", metavar="paper,evidence"
    )

    def __post_init__(self) -> None:
        omitted = tuple(part.strip() for parts in self.omit for part in parts.split(","))
        if unknown := set(omitted) - set(OMITTABLE):
            raise OptionError(f"--omit takes {' and '.join(OMITTABLE)}, not {min(unknown)!r}.")
        object.__setattr__(self, "omit", omitted)
        if self.min_score is not None and not 0 <= self.min_score <= 1:
            raise OptionError(f"--min-score is a probability from 0 to 1, not {self.min_score}.")
        if self.top is not None and self.top < 1:
            raise OptionError(f"--top must be at least 1, not {self.top}.")
