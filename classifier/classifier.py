"""cso-classifier's interfaces, for programs that move over: the functions of 2.1 and the class of 4."""

import importlib.metadata
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any

from classifier.bundles.bundle import Bundle
from classifier.compat.result_lists import Result, ResultBuilder
from classifier.options import Enhancement, Modules, PipelineOptions
from classifier.pipeline import open_bundles, split_batches
from classifier.topics.enricher import TopicEnricher
from schemas.errors import InvalidPaperError
from schemas.normalisation.normaliser import to_paper
from schemas.options import build_options
from schemas.paper import Paper

PaperInput = Mapping[str, Any] | str


class CSOClassifier:
    """Takes cso-classifier 4's options, and paperwire's `model`, `min_score` and `exclude`.

    `delete_outliers` keeps only what the ranker accepts. `fast_classification`, `silent` and `workers`
    have no effect: the cache is always used, nothing is printed, and one process does the work.
    """

    def __init__(
        self,
        *,
        modules: Modules = "both",
        enhancement: Enhancement = "first",
        explanation: bool = False,
        delete_outliers: bool = True,
        get_weights: bool = False,
        filter_by: Sequence[str] | None = None,
        fast_classification: bool = True,
        silent: bool = False,
        workers: int = 1,
        model: str | Sequence[str] = (),
        min_score: float | None = None,
        exclude: Sequence[str] = (),
    ) -> None:
        _check_worker_count(workers)
        values = {"modules": modules, "enhancement": enhancement, "model": model, "min_score": min_score}
        options = build_options(PipelineOptions, values | {"exclude": exclude})
        topics = _load_topics(options.model, options.min_score, options.exclude)
        filter_labels = None
        if filter_by is not None:
            vocabulary, terms = topics.vocabulary, [filter_by] if isinstance(filter_by, str) else filter_by
            rows = vocabulary.get_descendants(row for term in terms for row in vocabulary.require_rows(term))
            filter_labels = {vocabulary.labels[row] for row in rows}
        self._builder = ResultBuilder(
            topics,
            options.modules,
            options.enhancement,
            explanation,
            delete_outliers,
            get_weights,
            filter_labels,
        )

    def run(self, paper: PaperInput) -> Result:
        """Return the lists `syntactic`, `semantic`, `union` and `enhanced` for a paper or a text."""
        return next(self._build_results([_read_paper(paper)]))

    def batch_run(self, papers: Mapping[Any, PaperInput], workers: int = 1) -> dict[Any, Result]:
        """Return a result for each key. An unreadable paper has empty lists, and the cause under `error`."""
        if not isinstance(papers, Mapping):
            raise TypeError(f"papers must be a dict from ids to papers, not a {type(papers).__name__}")
        _check_worker_count(workers)
        valid_papers, errors = [], {}
        for key, paper in papers.items():
            try:
                valid_papers.append(_read_paper(paper))
            except InvalidPaperError as error:
                valid_papers.append(Paper())
                errors[key] = str(error)
        results = dict(zip(papers, self._build_results(valid_papers), strict=True))
        for key, message in errors.items():
            results[key]["error"] = message
        return results

    @staticmethod
    def setup() -> None:
        """Verify the installed model. Nothing is downloaded, because the model is part of the package."""
        print(f"The model {Bundle('topics').manifest.version} is installed and intact.")

    @staticmethod
    def update(force: bool = False) -> None:
        """Verify the installed model, and say how to get a newer one. `force` has no effect."""
        CSOClassifier.setup()
        print("For a newer ontology, upgrade paperwire or run: paperwire train topics --vocabulary FILE")

    @staticmethod
    def version() -> str:
        """Print and return the versions of paperwire and of its topics model."""
        text = (
            f"paperwire {importlib.metadata.version('paperwire')}, model {Bundle('topics').manifest.version}"
        )
        print(text)
        return text

    def _build_results(self, papers: Sequence[Paper]) -> Iterator[Result]:
        for batch in split_batches(papers):
            yield from self._builder.build_results(batch)


def run_cso_classifier(
    paper: PaperInput, modules: Modules = "both", enhancement: Enhancement = "first"
) -> Result:
    """Return the four lists of CSO Classifier 2.1 for a paper or a text."""
    return _create_version_2(modules, enhancement).run(paper)


def run_cso_classifier_batch_mode(
    papers: Mapping[Any, PaperInput],
    workers: int = 1,
    modules: Modules = "both",
    enhancement: Enhancement = "first",
) -> dict[Any, Result]:
    """Return the four lists for each paper of a dict, under its key."""
    return _create_version_2(modules, enhancement).batch_run(papers, workers)


@cache
def _create_version_2(modules: Modules, enhancement: Enhancement) -> CSOClassifier:
    return CSOClassifier(modules=modules, enhancement=enhancement, delete_outliers=False)


@cache
def _load_topics(model: tuple[str, ...], min_score: float | None, exclude: tuple[str, ...]) -> TopicEnricher:
    options = PipelineOptions(model=model, min_score=min_score, exclude=exclude, omit=("evidence",))
    return TopicEnricher(open_bundles(options)["topics"], options, is_exhaustive=True)


def _check_worker_count(workers: int) -> None:
    if not isinstance(workers, int) or workers < 1:
        raise ValueError(f"workers must be an integer of at least 1, not {workers!r}")


def _read_paper(paper: PaperInput) -> Paper:
    """Read only the three text fields. A paper with none of them has no topics."""
    if isinstance(paper, str):
        paper = {"abstract": paper}
    if isinstance(paper, Mapping):
        paper = {"id": "-"} | {key: paper.get(key) for key in ("title", "abstract", "keywords")}
    try:
        return to_paper(paper)
    except InvalidPaperError as error:
        if error.reason == "no_text":
            return Paper()
        raise
