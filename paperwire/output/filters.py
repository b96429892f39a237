"""The event filter that `classify` and `tail` share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from schemas.errors import OptionError
from schemas.options import option

if TYPE_CHECKING:
    from paperwire.output.formats import Result
    from schemas.event import Event


@dataclass(frozen=True)
class FilterOptions:
    HEADING = "Filtering papers"

    about: tuple[str, ...] = option(
        (),
        "Keep papers on this topic, a synonym or a descendant. Repeat it for any of several.",
        metavar="TOPIC",
    )
    about_all: tuple[str, ...] = option(
        (), "Like --about, but repeat it for papers that have every topic given.", metavar="TOPIC"
    )
    min_impact: float | None = option(
        None, "Keep papers with at least this impact: a probability up to 1, or a percentile above 1."
    )

    def __post_init__(self) -> None:
        if self.min_impact is not None and not 0 <= self.min_impact <= 100:
            raise OptionError(
                f"--min-impact is a probability from 0 to 1 or a percentile up to 100, not {self.min_impact}."
            )


class EventFilter:
    """Selects the events that match `options`. `get_vocabulary` is called only for a topic filter.

    `min_score` first removes each event's lower-scoring topics, as `Pipeline(min_score=...)` does.
    """

    def __init__(
        self, options: FilterOptions, get_vocabulary: Callable[[], Any], min_score: float | None = None
    ) -> None:
        if min_score is not None and not 0 <= min_score <= 1:
            raise OptionError(f"--min-score is a probability from 0 to 1, not {min_score}.")
        self.unscored_count = 0
        """The number of events that `--min-impact` dropped because they have no `impact`."""
        self._min_impact, self._min_score = options.min_impact or 0, min_score
        self._predicates: list[Callable[[Any], bool]] = []
        if options.min_impact is not None:
            self._predicates.append(self._has_min_impact)
        # An event must have at least one topic of each group.
        topic_groups = [group for group in (options.about, *zip(options.about_all)) if group]
        if topic_groups:
            from classifier.topics.filters import TopicFilter

            self._predicates += [TopicFilter(get_vocabulary(), group) for group in topic_groups]

    @property
    def is_active(self) -> bool:
        """Whether the filter can drop or change an event."""
        return bool(self._predicates) or self._min_score is not None

    def __call__(self, results: Sequence[Result]) -> Sequence[Result]:
        """Return the matching results. A withdrawal has no topics or impact, so it matches no predicate."""
        if self._min_score is not None:
            results = [_drop_low_scores(result, self._min_score) for result in results]
        for predicate in self._predicates:
            results = [result for result in results if hasattr(result, "topics") and predicate(result)]
        return results

    def _has_min_impact(self, event: Event) -> bool:
        if not event.impact:
            self.unscored_count += 1
            return False
        impact = event.impact.probability if self._min_impact <= 1 else event.impact.percentile
        return impact >= self._min_impact


def _drop_low_scores(result: Result, min_score: float) -> Result:
    from msgspec.structs import replace

    changes = {
        key: [topic for topic in topics if topic.score >= min_score]
        for key in ("topics", "emerging", "broader")
        if (topics := getattr(result, key, None))
    }
    return replace(result, **changes) if changes else result
