"""Tables and plots for the evaluation of a Dewey model."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from classifier.dewey.training.evaluate import GROUP_SIZES, DeweyEvaluation
from classifier.tables import Table
from paperwire.reports.html_report import Report

_SIZE_BOUNDS = (1, 10, 100, 1000)
_SIZE_LABELS = ("none", "1–9", "10–99", "100–999", "1,000 or more")


def build_tables(metrics: Mapping[str, Any]) -> list[Table]:
    baseline, classes = metrics["commonest_class"], metrics["class"]
    accuracy_rows = [
        *(
            (f"{digits}-digit accuracy", metrics["accuracy"][digits], baseline[digits])
            for digits in GROUP_SIZES
        ),
        ("3-digit accuracy, keywords hidden", metrics["keywords_hidden"], baseline["3"]),
        ("Among the three candidates", metrics["top_3"], None),
        ("Macro F1", metrics["macro_f1"], None),
    ]
    class_rows = [
        ("Assigned", classes["given"]),
        ("Of those, correct", classes["right"]),
        ("Of those, two digits or more", classes["two_digits_or_more"]),
        ("Of those, three digits", classes["three_digits"]),
    ]
    tables = [
        Table(
            f"Quality on {metrics['records']:,} records",
            ("Measure", "Model", "Majority class"),
            accuracy_rows,
        ),
        Table("Class: the deepest notation that is 70% likely", ("Measure", "Share"), class_rows),
    ]
    if confusions := [tuple(confusion.values()) for confusion in metrics["confusions"]]:
        tables.append(Table("Most frequent confusions", ("Label", "Predicted", "Records"), confusions))
    return tables


def build_report(model_version: str, evaluation: DeweyEvaluation) -> Report:
    report = Report("Dewey classes", f"{model_version}, measured on {len(evaluation.labels):,} records.")
    _plot_level_accuracy(report, evaluation.metrics)
    curves = {
        f"{digits}-digit notations": (level.probabilities, level.is_correct)
        for digits, level in evaluation.levels.items()
    }
    report.add_calibration_plot(curves, "Share among the record's numbers")
    _plot_confusion_matrix(report, evaluation)
    _plot_accuracy_by_size(report, evaluation)
    for table in build_tables(evaluation.metrics):
        report.add_table(*table)
    return report


def _plot_level_accuracy(report: Report, metrics: Mapping[str, Any]) -> None:
    with report.add_plot("Accuracy at each level", "", "Accuracy") as axes:
        for offset, key, label in ((-0.2, "accuracy", "Model"), (0.2, "commonest_class", "Majority class")):
            bars = axes.bar(np.arange(3) + offset, list(metrics[key].values()), 0.4, label=label)
            axes.bar_label(bars, fmt="%.2f")
        axes.set_xticks(range(3), ["Three digits", "Two digits", "One digit"])
        axes.set_ylim(0, 1.2)
        axes.set_yticks(np.linspace(0, 1, 6))


def _plot_confusion_matrix(report: Report, evaluation: DeweyEvaluation) -> None:
    counts = np.zeros((10, 10))
    np.add.at(counts, (evaluation.labels // 100, evaluation.levels["1"].numbers), 1)
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1)
    note = "Percentages of each row. Cells under 3% are left blank."
    with report.add_plot("Main classes", "Predicted", "Label", note) as axes:
        axes.pcolormesh(range(10), range(10), shares, cmap="Blues", vmin=0, vmax=1)
        for row, column in np.argwhere(shares >= 0.03):
            colour = "white" if shares[row, column] > 0.55 else "black"
            axes.text(column, row, f"{100 * shares[row, column]:.0f}", ha="center", va="center", c=colour)
        names = [f"{main_class}00" for main_class in range(10)]
        axes.set(xticks=range(10), yticks=range(10), xticklabels=names, yticklabels=names, ylim=(9.5, -0.5))


def _plot_accuracy_by_size(report: Report, evaluation: DeweyEvaluation) -> None:
    buckets = np.digitize(evaluation.training_counts, _SIZE_BOUNDS)
    is_correct = evaluation.levels["3"].numbers == evaluation.labels
    with report.add_plot("Accuracy by the size of the section", "Training records", "Accuracy") as axes:
        for bucket, label in enumerate(_SIZE_LABELS):
            if count := np.count_nonzero(buckets == bucket):
                axes.bar_label(
                    axes.bar(label, is_correct[buckets == bucket].mean(), color="C0"), [f"n = {count:,}"]
                )
        axes.set_ylim(0, 1.08)
