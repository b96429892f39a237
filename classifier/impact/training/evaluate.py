"""Evaluation of an impact model against citation counts."""

from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace
from sklearn.metrics import roc_auc_score

from classifier.bundles.bundle import Bundle
from classifier.impact.model import ImpactModel
from classifier.impact.training.labels import CitationDataset
from classifier.linear.training import split_papers, tokenise_batches
from schemas.errors import PaperwireError


class ImpactRankings(NamedTuple):
    """Each paper's score under the model and under two baselines. Field names are keys of the metrics."""

    model: np.ndarray
    venue_hidden: np.ndarray
    venue_and_year: np.ndarray
    length: np.ndarray


class ImpactEvaluation(NamedTuple):
    metrics: dict[str, Any]
    is_top: np.ndarray
    rankings: ImpactRankings


def evaluate_impact(bundle: Bundle, dataset: CitationDataset) -> ImpactEvaluation:
    """`dataset` must have the label that the model was trained with."""
    model, columns = ImpactModel.load(bundle), []
    for papers, texts in zip(split_papers(dataset.papers), tokenise_batches(dataset.papers), strict=True):
        without_venues = [replace(paper, venue="") for paper in papers]
        columns.append([model.predict_impact(variant, texts)[0] for variant in (papers, without_venues)])
    probabilities, venue_hidden = np.hstack(columns)
    baselines = compute_baselines(dataset, bundle.strings["cohort_rates"])
    rankings = ImpactRankings(probabilities, venue_hidden, *baselines)
    metrics = compute_metrics(dataset.is_top, rankings) | {
        "mean_probability": round(float(probabilities.mean()), 4)
    }
    return ImpactEvaluation({"label": dataset.label, "measured": metrics}, dataset.is_top, rankings)


def compute_cohort_rates(dataset: CitationDataset) -> dict[str, float]:
    """Return the share of top papers in each venue and year, smoothed towards 0.1."""
    if dataset.label == "cohort":  # 0.1 by definition
        return {}
    cohorts = _get_cohort_keys(dataset)
    top_counts = Counter(cohort for cohort, is_top in zip(cohorts, dataset.is_top, strict=True) if is_top)
    return {cohort: (top_counts[cohort] + 1) / (size + 10) for cohort, size in Counter(cohorts).items()}


def compute_baselines(
    dataset: CitationDataset, cohort_rates: Mapping[str, float]
) -> tuple[np.ndarray, np.ndarray]:
    """Return two scores that ignore the words: the rate of each paper's cohort, and its abstract's length."""
    rates = [cohort_rates.get(cohort, 0.1) for cohort in _get_cohort_keys(dataset)]
    return np.array(rates), np.array([len(paper.abstract) for paper in dataset.papers])


def compute_metrics(is_top: np.ndarray, rankings: ImpactRankings) -> dict[str, Any]:
    """Lift is the share of top papers among the best-scored tenth, divided by the base rate."""
    if not is_top.any():
        raise PaperwireError(
            f"None of the {len(is_top):,} evaluation papers is cited more than 90% of its cohort. "
            "Give more papers, with citation counts that differ."
        )
    tenth = max(len(is_top) // 10, 1)
    columns = rankings._asdict().items()
    return {
        "papers": len(is_top),
        "base_rate": round(float(is_top.mean()), 4),
        "auc": {key: round(float(roc_auc_score(is_top, scores)), 4) for key, scores in columns},
        "lift": {
            key: round(float(compute_lift_curve(is_top, scores)[tenth - 1]), 2) for key, scores in columns
        },
    }


def compute_lift_curve(is_top: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Return, at index k, the lift of the k + 1 best papers. Papers with equal scores share their hits."""
    _, groups, sizes = np.unique(-scores, return_inverse=True, return_counts=True)
    hits = np.repeat(np.bincount(groups, is_top) / sizes, sizes)
    return np.cumsum(hits) / np.arange(1, len(is_top) + 1) / is_top.mean()


def _get_cohort_keys(dataset: CitationDataset) -> list[str]:
    return [f"{year} {venue}" for year, venue in zip(dataset.years, dataset.venues, strict=True)]
