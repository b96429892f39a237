"""The one path from a batch of papers to a batch of events."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from importlib import import_module
from itertools import repeat
from typing import Any, Protocol

import msgspec
import numpy as np
from msgspec import UNSET
from msgspec.structs import replace

from classifier.bundles.bundle import Bundle, BundleError
from classifier.options import PipelineOptions
from classifier.text.tokens import Tokens, tokenise
from classifier.topics.enricher import TopicEnricher
from classifier.topics.filters import TopicFilter
from schemas.errors import InvalidPaperError, OptionError
from schemas.event import SCHEMA, Event, Model
from schemas.normalisation.normaliser import to_paper
from schemas.options import build_options
from schemas.paper import Paper, Rejected

# Each optional kind of bundle and its enricher, which is imported only when such a bundle is loaded.
ENRICHERS = {
    "categories": ("classifier.categories.enricher", "CategoriesEnricher"),
    "dewey": ("classifier.dewey.enricher", "DeweyEnricher"),
    "impact": ("classifier.impact.enricher", "ImpactEnricher"),
    "authors": ("classifier.authors.enricher", "AuthorsEnricher"),
}

_BATCH_CHARACTERS = 800_000
_ENRICHED_KEYS = Event.__struct_fields__[Event.__struct_fields__.index("topics") :]
_encode_json = msgspec.json.Encoder().encode

type _Columns = Mapping[str, Sequence[Any]]


class Enricher(Protocol):
    def __init__(self, bundle: Bundle, options: PipelineOptions) -> None: ...

    def enrich(self, papers: Sequence[Paper], tokens: Tokens) -> _Columns:
        """Return, for each event key that the enricher provides, one value per paper in input order."""


class Pipeline:
    """Loads models once, then enriches papers. It takes the command line's options as keywords.

    With `about`, `enrich` leaves out the papers that are on none of those topics. `required_kinds` names
    the shipped models to load where `model` has none of their kind.
    """

    def __init__(
        self,
        options: PipelineOptions | None = None,
        /,
        *,
        about: str | Iterable[str] = (),
        required_kinds: Iterable[str] = (),
        **overrides: Any,
    ) -> None:
        defaults = dataclasses.asdict(options or PipelineOptions())
        self.options = build_options(PipelineOptions, defaults | overrides)
        self.bundles = open_bundles(self.options, required_kinds)
        if self.options.captions and "dewey" not in self.bundles:
            raise OptionError("--captions applies to Dewey classes: add --model dewey.")
        self.topics = TopicEnricher(self.bundles["topics"], self.options)
        self.vocabulary = self.topics.vocabulary
        terms = [about] if isinstance(about, str) else list(about)
        self._is_about = TopicFilter(self.vocabulary, terms) if terms else None
        if self._is_about and self._is_about.needs_categories and "categories" not in self.bundles:
            self.bundles["categories"] = Bundle("categories")
        self.enrichers: dict[str, Enricher] = {"topics": self.topics} | {
            kind: getattr(import_module(module), name)(self.bundles[kind], self.options)
            for kind, (module, name) in ENRICHERS.items()
            if kind in self.bundles
        }
        _retain_freed_memory()
        self.models = tuple(Model(kind, self.bundles[kind].manifest.version) for kind in self.enrichers)

    def enrich(self, papers: Iterable[Mapping[str, Any] | Paper]) -> list[Event | Rejected]:
        """Return one item for each paper, in order: its event, or a `Rejected` with the reason."""
        if isinstance(papers, (dict, str, Paper)) or hasattr(papers, "columns"):
            raise TypeError('enrich takes a list of papers, such as [paper] or frame.to_dict("records").')
        results = self.enrich_records(papers, to_paper, self.build_events)
        if self._is_about:
            return [result for result in results if isinstance(result, Rejected) or self._is_about(result)]
        return results

    @staticmethod
    def enrich_records[T](
        records: Iterable[Any],
        normalise: Callable[[Any], Paper],
        process: Callable[[Sequence[Paper]], list[T]],
    ) -> list[T | Rejected]:
        """Return a result of `process` for each record, or a `Rejected` where `normalise` refuses it."""
        papers: list[Paper] = []
        rejections: dict[int, Rejected] = {}
        for index, record in enumerate(records):
            try:
                papers.append(normalise(record))
            except InvalidPaperError as error:
                rejections[index] = Rejected(error.reason, error.detail, place=f"item {index}")
        results = iter(process(papers))
        return [rejections.get(index) or next(results) for index in range(len(papers) + len(rejections))]

    def build_events(self, papers: Sequence[Paper]) -> list[Event]:
        """Return the events of papers that a reader or `to_paper` has validated."""
        return self._assemble_events(papers, self.topics.enrich)

    def encode_events(self, papers: Sequence[Paper]) -> list[bytes]:
        """Return the JSON of each event that `build_events` would give, without building its topics."""
        return list(map(_encode_json, self._assemble_events(papers, self.topics.encode)))

    def _assemble_events(
        self, papers: Sequence[Paper], get_topics: Callable[[Sequence[Paper], Tokens], _Columns]
    ) -> list[Event]:
        events: list[Event] = []
        for batch in split_batches(papers):
            tokens = tokenise(batch)
            columns = dict(get_topics(batch, tokens))
            for enricher in self.enrichers.values():
                if enricher is not self.topics:
                    columns.update(enricher.enrich(batch, tokens))
            ids = [paper.id for paper in batch]
            bodies = (
                repeat(UNSET) if "paper" in self.options.omit else [replace(paper, id="") for paper in batch]
            )
            values = [columns.get(key) or repeat(UNSET) for key in _ENRICHED_KEYS]
            events += map(Event, repeat(SCHEMA), ids, bodies, repeat(self.models), *values)
        return events


def open_bundles(options: PipelineOptions, required_kinds: Iterable[str] = ()) -> dict[str, Bundle]:
    """Open `options.model` by kind, adding the shipped bundle for topics and `required_kinds` if absent."""
    bundles: dict[str, Bundle] = {}
    for bundle in map(Bundle, options.model):
        kind = bundle.manifest.kind
        if kind not in ("topics", *ENRICHERS):
            raise BundleError(f"{bundle.path} is a {kind} model, which adds nothing to events.")
        if (other := bundles.setdefault(kind, bundle)).path.resolve() != bundle.path.resolve():
            raise OptionError(
                f"--model names two {kind} models, {other.path} and {bundle.path}. "
                "An event has one model of each kind, so name only one."
            )
    return {kind: Bundle(kind) for kind in ("topics", *required_kinds) if kind not in bundles} | bundles


def _retain_freed_memory() -> None:
    """Make glibc keep a batch's freed arrays for the next batch, instead of faulting their pages in again.

    Its thresholds for returning memory follow the largest block that has been freed, up to 32 MiB.
    """
    np.empty(30 << 20, np.uint8)


def split_batches(papers: Sequence[Paper]) -> Iterator[Sequence[Paper]]:
    """Yield slices of `papers` that are large enough for a kernel to reuse its tables in the CPU cache."""
    start = size = 0
    for end, paper in enumerate(papers, 1):
        size += len(paper.title) + len(paper.abstract) + 20 * len(paper.keywords) + 200
        if size >= _BATCH_CHARACTERS or end == len(papers):
            yield papers[start:end]
            start, size = end, 0
