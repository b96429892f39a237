"""Tables and plots for the evaluation of an impact model."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.metrics import roc_curve

from classifier.impact.training.evaluate import ImpactEvaluation, compute_lift_curve
from classifier.tables import Table
from paperwire.reports.html_report import Report

_RANKING_NAMES = {
    "model": "Model",
    "venue_hidden": "Model, venue hidden",
    "venue_and_year": "Venue and year alone",
    "length": "Longest abstract first",
}
_LABEL_SCOPES = {"cohort": "of their venue and year", "global": "of all the papers"}
_CHANCE_STYLE: dict[str, Any] = {"color": "grey", "linestyle": "--", "linewidth": 1}


def build_tables(quality: Mapping[str, Any]) -> list[Table]:
    """Return one table for each set of papers that `train` or `eval` measured."""
    titles = {"measured": "Quality", "random": "Held out at random"}
    if "later" in quality:
        titles["later"] = f"Trained before {quality['later']['from']} and tested from then on"
    return [
        Table(
            title,
            ("Ranking", "ROC AUC", "Lift of the best tenth"),
            [
                (name, metrics["auc"][key], f"{metrics['lift'][key]:.2f}")
                for key, name in _RANKING_NAMES.items()
            ],
            _describe_base_rate(quality["label"], metrics),
        )
        for part, title in titles.items()
        if (metrics := quality.get(part))
    ]


def build_report(model_version: str, evaluation: ImpactEvaluation) -> Report:
    is_top, rankings, metrics = evaluation.is_top, evaluation.rankings, evaluation.metrics["measured"]
    report = Report(
        "Likely impact", f"{model_version}. {_describe_base_rate(evaluation.metrics['label'], metrics)}"
    )
    curves = {"model": rankings.model, "length": rankings.length}
    if np.ptp(rankings.venue_and_year):
        curves["venue_and_year"] = rankings.venue_and_year
    note = "The dashed line is a random ranking."
    with report.add_plot("ROC curve", "False positive rate", "True positive rate", note) as axes:
        for key, scores in curves.items():
            axes.plot(
                *roc_curve(is_top, scores)[:2], label=f"{_RANKING_NAMES[key]}, AUC {metrics['auc'][key]:.2f}"
            )
        axes.plot((0, 1), (0, 1), **_CHANCE_STYLE)
    note = (
        f"The share of top papers in a reading list, divided by the base rate of {metrics['base_rate']:.1%}."
    )
    with report.add_plot("Lift", "Share of papers read, best first", "Lift", note) as axes:
        lengths = np.unique(np.ceil(np.linspace(0.02, 1, 99) * len(is_top)).astype(int))
        for key, scores in curves.items():
            axes.plot(
                lengths / len(is_top),
                compute_lift_curve(is_top, scores)[lengths - 1],
                label=_RANKING_NAMES[key],
            )
        axes.axhline(1, **_CHANCE_STYLE)
        axes.set_ylim(bottom=0)
    report.add_calibration_plot({"Model": (rankings.model, is_top)}, "Share in the top tenth")
    for table in build_tables(evaluation.metrics):
        report.add_table(*table)
    return report


def _describe_base_rate(label: str, metrics: Mapping[str, Any]) -> str:
    return (
        f"Base rate: {metrics['base_rate']:.1%} of these {metrics['papers']:,} papers are in the top tenth "
        f"{_LABEL_SCOPES[label]}."
    )
