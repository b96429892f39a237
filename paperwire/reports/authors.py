"""Tables and plots for the evaluation of an authors model."""

import numpy as np

from classifier.authors.training.evaluate import (
    HISTORY_METHOD,
    MASKED_PERCENT,
    MODEL_METHOD,
    AuthorEvaluation,
)
from classifier.tables import Table
from paperwire.reports.html_report import Report

_TITLES = {"next_field": "Next field", "new_authors": "New authors", "hidden_field": "Hidden field"}
_NOTES = {
    "next_field": "Trained on {trained_on}, for {cases:,} authors who publish again in {measured_on}.",
    "new_authors": "The field of the {cases:,} later papers that have an unknown author.",
    "hidden_field": "The main field of {cases:,} authors ({masked_percent}%) whose own fields are hidden.",
}


def build_tables(evaluation: AuthorEvaluation) -> list[Table]:
    metrics = evaluation.compute_metrics()
    return [
        Table(
            _TITLES[task],
            ["Method", "Top-1", "Top-3", "Macro F1"],
            [[method, *values.values()] for method, values in metrics[task]["methods"].items()],
            _NOTES[task].format(**metrics, **metrics[task], masked_percent=MASKED_PERCENT),
        )
        for task in evaluation.tasks
    ]


def build_report(evaluation: AuthorEvaluation) -> Report:
    report = Report(
        "Authors' fields", f"Trained on {evaluation.trained_on}, measured on {evaluation.measured_on}."
    )
    tables = build_tables(evaluation)
    for table in tables:
        report.add_table(*table)
    for table in (table for table in tables if table.rows):
        with report.add_plot(table.title, "Accuracy") as axes:
            methods, top1, top3, _ = (np.array(column) for column in zip(*table.rows, strict=True))
            axes.barh(methods, top1, label="Top-1")
            axes.barh(methods, top3 - top1, left=top1, label="Top-3", color="#b9d9ee")
            axes.set(xlim=(0, 1), ylim=(len(methods) - 0.5, -0.5 - len(methods) / 6))
    curves = {
        _TITLES[name]: (task.confidence, task.predictions[MODEL_METHOD][:, 0] == task.targets)
        for name, task in evaluation.tasks.items()
        if len(task.targets)
    }
    report.add_calibration_plot(curves)
    report.add_table(*_build_field_table(evaluation))
    return report


def _build_field_table(evaluation: AuthorEvaluation) -> Table:
    targets, predictions, _ = evaluation.tasks["next_field"]
    fields, counts = np.unique(targets[targets >= 0], return_counts=True)
    methods, rows = (MODEL_METHOD, HISTORY_METHOD), []
    for count, field in sorted(zip(counts.tolist(), fields.tolist(), strict=True), reverse=True):
        accuracies = [np.mean(predictions[method][targets == field, 0] == field) for method in methods]
        rows.append([evaluation.fields[field], count, *accuracies])
    return Table("Next field, by the true field", ["Field", "Authors", *methods], rows, "Top-1 accuracy.")
