"""Building a categories bundle."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from scipy import sparse

from classifier.bundles.bundle import Bundle, DataSource
from classifier.bundles.write import write_bundle
from classifier.categories.language import detect_english
from classifier.categories.model import CategoryModel
from classifier.categories.taxonomy import CategoryEntry
from classifier.categories.training.calibration import fit_thresholds
from classifier.categories.training.evaluate import evaluate_categories
from classifier.categories.training.labels import get_categories
from classifier.linear.associative.training.corpus import build_corpus, select_features
from classifier.linear.associative.training.fit import AssociativeSettings, TrainingLabels, fit_model
from classifier.linear.features import Features
from classifier.linear.training import get_shuffled_order, tokenise_batches
from schemas.errors import PaperwireError
from schemas.paper import Paper

MIN_PAPERS = 100
MAX_CATEGORY_COUNT = 1000  # every output is scored for every paper

_MAX_HOLDOUT_SIZE = 4000
_TITLE_ONLY_STEP = 5  # every fifth paper is repeated without its abstract, which many records lack
_MAX_TERMS = 120_000
_MIN_ENGLISH_SHARE = 0.98  # of the held-out papers, for a model to reject other languages
_MIN_EPOCHS, _MAX_EPOCHS, _MIN_UPDATES = 5, 20, 50_000


class DomainExamples(NamedTuple):
    """Papers without categories, which teach the model when to give none."""

    outside: Sequence[Paper] = ()
    inside: Sequence[Paper] = ()
    """In-domain papers from the same source as `outside`, so that the source's style is no evidence."""


def train_categories(
    papers: Sequence[Paper],
    output_directory: Path,
    *,
    known_categories: Sequence[CategoryEntry] = (),
    domain: DomainExamples | None = None,
    name: str = "categories",
    sources: Sequence[DataSource] = (),
    log: Callable[[str], None] = lambda message: None,
) -> Bundle:
    """Calibrate and evaluate on two held-out parts of the labelled `papers`; then train on all of them.

    `known_categories` supplies labels and groups. Any other category is labelled with its id.
    """
    domain = domain or DomainExamples()
    papers = [papers[index] for index in get_shuffled_order(papers)]
    taxonomy = _build_taxonomy(papers, known_categories)
    size = min(len(papers) // 10, _MAX_HOLDOUT_SIZE)
    titles = [replace(paper, abstract="") for paper in papers[2 * size :: _TITLE_ONLY_STEP] if paper.abstract]
    labels = _build_labels([*papers, *titles], taxonomy, domain)
    examples = [*papers, *titles, *domain.outside, *domain.inside]
    features = select_features(tokenise_batches(examples), max_terms=_MAX_TERMS)
    corpus = build_corpus(features, tokenise_batches(examples))
    settings = AssociativeSettings(
        max_embeddings=55_000,
        max_direct_weights=200_000,
        max_dense_outputs=labels.targets.shape[1],
        epochs=int(np.clip(_MIN_UPDATES // len(papers), _MIN_EPOCHS, _MAX_EPOCHS)),
        direct_rate=0.5,
        embedding_rate=0.04,
        output_rate=0.07,
    )

    log(f"Training on {len(papers) - 2 * size:,} papers, with {2 * size:,} held out.")
    associative = fit_model(corpus, labels, settings, np.arange(2 * size, len(examples)))
    logits = associative.score_outputs(associative.encode_vectors(corpus.select_vectors(np.arange(size))))
    thresholds = fit_thresholds(logits, labels.targets[:size, len(taxonomy) : -1].toarray() > 0)
    is_english_only = _measure_english_share(features, papers[:size]) >= _MIN_ENGLISH_SHARE
    model = CategoryModel(associative, taxonomy, thresholds, is_english_only)
    quality = evaluate_categories(model, papers[size : 2 * size]).metrics

    log(f"Training on all {len(papers):,} papers.")
    arrays, strings = fit_model(corpus, labels, settings).to_arrays()
    return write_bundle(
        output_directory,
        kind="categories",
        name=name,
        arrays=arrays,
        strings=strings | {"categories": taxonomy},
        sources=sources,
        parameters={
            "papers": len(papers),
            "english_only": is_english_only,
            "thresholds": thresholds._asdict(),
        },
        quality=quality,
    )


def _build_taxonomy(
    papers: Sequence[Paper], known_categories: Sequence[CategoryEntry]
) -> list[CategoryEntry]:
    ids = sorted({name for paper in papers for name in get_categories(paper)})
    if len(papers) < MIN_PAPERS:
        raise PaperwireError(
            f"Too few papers have a category: {len(papers)}. Training needs at least {MIN_PAPERS}, and some "
            "thousands to be useful. The shipped model, --model categories, needs none."
        )
    if len(ids) < 2:
        raise PaperwireError(f"Every paper is in the category {ids[0]!r}. Training needs at least two.")
    if len(ids) > MAX_CATEGORY_COUNT:
        raise PaperwireError(
            f"The papers have {len(ids):,} distinct categories, and the limit is {MAX_CATEGORY_COUNT:,}. "
            "For a larger vocabulary, put the labels in a subjects field and run paperwire train topics."
        )
    entries = {entry.id: entry for entry in known_categories}
    return [entries.get(name) or CategoryEntry(name, name) for name in ids]


def _build_labels(
    papers: Sequence[Paper], taxonomy: Sequence[CategoryEntry], domain: DomainExamples
) -> TrainingLabels:
    """Return one row for each of `papers`, `domain.outside` and `domain.inside`, in that order."""
    indexes = {entry.id: index for index, entry in enumerate(taxonomy)}
    off_domain_output = 2 * len(taxonomy)
    rows = [
        [indexes[names[0]], *(len(taxonomy) + indexes[name] for name in names)]
        for names in map(get_categories, papers)
    ]
    rows += [[off_domain_output]] * len(domain.outside) + [[]] * len(domain.inside)
    outputs, indptr = [output for row in rows for output in row], np.cumsum([0, *map(len, rows)])
    shape = len(rows), off_domain_output + 1
    source_masks = np.ones((2, shape[1]), bool)
    source_masks[1, :off_domain_output] = False  # the categories of `domain.inside` are unknown
    return TrainingLabels(
        sparse.csr_matrix((np.ones(len(outputs), np.float32), outputs, indptr), shape),
        sources=np.arange(len(rows)) >= len(papers) + len(domain.outside),
        source_masks=source_masks,
    )


def _measure_english_share(features: Features, papers: Sequence[Paper]) -> float:
    return float(
        np.concatenate([detect_english(features, texts) for texts in tokenise_batches(papers)]).mean()
    )
