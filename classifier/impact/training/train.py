"""Building an impact bundle."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from classifier.bundles.bundle import Bundle, DataSource
from classifier.bundles.write import write_bundle
from classifier.impact.model import OTHER_VENUE, ImpactModel
from classifier.impact.training.calibration import MIN_TOP_PAPERS, HoldoutScores, fit_curve
from classifier.impact.training.evaluate import (
    ImpactRankings,
    compute_baselines,
    compute_cohort_rates,
    compute_metrics,
)
from classifier.impact.training.labels import CitationDataset
from classifier.impact.training.learner import fit_scorer
from classifier.linear.terms import Texts
from classifier.linear.training import select_texts, tokenise_batches
from classifier.split import get_fold
from schemas.errors import PaperwireError

MIN_PAPERS = 200
_TARGET_HOLDOUT_SIZE = 2000  # folds are held out in turn until they cover this many papers


def train_impact(
    dataset: CitationDataset,
    output_directory: Path,
    *,
    use_authors: bool = False,
    name: str = "impact",
    scope: str = "",
    sources: Sequence[DataSource] = (),
    log: Callable[[str], None] = lambda message: None,
) -> Bundle:
    """Evaluate and calibrate on a random holdout and on the latest years; then train on all papers.

    `scope` describes the training papers in a few words, for the manifest.
    """
    _validate_dataset(dataset)
    batches = list(tokenise_batches(dataset.papers))
    log("Holding out papers at random.")
    random_holdout = later_holdout = _score_random_folds(dataset, batches, use_authors)
    quality: dict[str, object] = {"label": dataset.label, "random": _measure_holdout(random_holdout)}
    if year := _find_split_year(dataset):
        log(f"Holding out the papers from {year} on.")
        later_holdout = _score_holdout(dataset, batches, dataset.years >= year, use_authors)
        quality["later"] = {"from": year} | _measure_holdout(later_holdout)
    else:
        log("The papers span too few years to test on later ones, so quality on new papers will be lower.")

    log(f"Training on all {len(dataset.papers):,} papers.")
    model = ImpactModel(fit_scorer(dataset, batches, use_authors), fit_curve(random_holdout, later_holdout))
    arrays, strings = model.to_arrays()
    parameters = {
        "label": dataset.label,
        "names": use_authors,
        "papers": len(dataset.papers),
        "years": [int(dataset.years.min()), int(dataset.years.max())],
    }
    return write_bundle(
        output_directory,
        kind="impact",
        name=name,
        arrays=arrays,
        strings=strings | {"cohort_rates": compute_cohort_rates(dataset)},
        sources=sources,
        parameters=parameters | ({"knows": scope} if scope else {}),
        quality=quality,
    )


def _validate_dataset(dataset: CitationDataset) -> None:
    if len(dataset.papers) < MIN_PAPERS:
        raise PaperwireError(
            f"Too few papers have a citation count and a date: {len(dataset.papers)}. "
            f"Training needs at least {MIN_PAPERS}, and some thousands to be useful."
        )
    if dataset.is_top.sum() < MIN_TOP_PAPERS:
        raise PaperwireError(
            f"Only {dataset.is_top.sum()} papers are cited more than 90% of their cohort; training needs "
            f"{MIN_TOP_PAPERS}. The counts are nearly all equal: add papers that have had time to be cited."
        )


def _find_split_year(dataset: CitationDataset) -> int | None:
    """Return the year that starts the latest fifth of the papers, if both sides have `MIN_TOP_PAPERS`."""
    candidates = []
    for year in np.unique(dataset.years):
        is_later = dataset.years >= year
        if min(dataset.is_top[is_later].sum(), dataset.is_top[~is_later].sum()) >= MIN_TOP_PAPERS:
            candidates.append((abs(is_later.mean() - 0.2), int(year)))
    return min(candidates)[1] if candidates else None


def _score_random_folds(
    dataset: CitationDataset, batches: Sequence[Texts], use_authors: bool
) -> HoldoutScores:
    folds, holdouts = np.array([get_fold(paper.id) for paper in dataset.papers]), []
    for fold in np.unique(folds):
        holdouts.append(_score_holdout(dataset, batches, folds == fold, use_authors))
        if np.count_nonzero(folds <= fold) >= _TARGET_HOLDOUT_SIZE:
            break
    return HoldoutScores(*map(np.concatenate, zip(*holdouts, strict=True)))


def _score_holdout(
    dataset: CitationDataset, batches: Sequence[Texts], is_holdout: np.ndarray, use_authors: bool
) -> HoldoutScores:
    training, holdout = dataset.select_papers(~is_holdout), dataset.select_papers(is_holdout)
    scorer = fit_scorer(training, select_texts(batches, ~is_holdout), use_authors)
    columns, start = [], 0
    for texts in select_texts(batches, is_holdout):
        papers = holdout.papers[start : start + len(texts.ranges)]
        start += len(papers)
        scores, curve_rows = scorer.score_papers(papers, texts)
        scores_without_venue, _ = scorer.score_papers([replace(paper, venue="") for paper in papers], texts)
        columns.append((curve_rows // 2 != OTHER_VENUE, scores, scores_without_venue))
    has_known_venue, scores, scores_without_venue = map(np.concatenate, zip(*columns, strict=True))
    baselines = compute_baselines(holdout, compute_cohort_rates(training))
    return HoldoutScores(holdout.is_top, has_known_venue, scores, scores_without_venue, *baselines)


def _measure_holdout(holdout: HoldoutScores) -> dict[str, Any]:
    rankings = ImpactRankings(
        holdout.scores, holdout.scores_without_venue, holdout.cohort_rates, holdout.abstract_lengths
    )
    return compute_metrics(holdout.is_top, rankings)
