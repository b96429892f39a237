"""Tables and plots for the evaluation of a categories model."""

from collections.abc import Mapping
from typing import Any

from classifier.categories.training.evaluate import CategoryEvaluation
from classifier.tables import Table
from paperwire.reports.html_report import Report

_METRIC_NAMES = {
    "first_is_primary": "First category is the primary",
    "first_is_listed": "First category is listed",
    "precision": "Precision",
    "recall": "Recall",
    "micro_f1": "Micro F1",
    "no_category": "Papers given no category",
}


def build_tables(metrics: Mapping[str, Any]) -> list[Table]:
    rows = [(name, metrics[key]) for key, name in _METRIC_NAMES.items()]
    tables = [Table(f"Quality on {metrics['papers']:,} papers", ("Measure", "Share"), rows)]
    if confusions := [tuple(confusion.values()) for confusion in metrics["confusions"]]:
        tables.append(Table("Most frequent confusions", ("Primary", "Predicted", "Papers"), confusions))
    return tables


def build_report(model_version: str, evaluation: CategoryEvaluation) -> Report:
    report = Report("Categories", f"{model_version}, measured on {evaluation.metrics['papers']:,} papers.")
    if len(evaluation.scores):
        report.add_calibration_plot({"Model": (evaluation.scores, evaluation.is_listed)}, "Share listed")
    for table in build_tables(evaluation.metrics):
        report.add_table(*table)
    return report
