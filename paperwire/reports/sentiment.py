"""The table for the evaluation of a sentiment model."""

from collections.abc import Mapping
from typing import Any

from classifier.sentiment.model import LABELS
from classifier.tables import Table


def build_table(title: str, metrics: Mapping[str, Any]) -> Table:
    rows = [
        [group["source"], group["sentences"], group["macro_f1"], group["accuracy"], *group["f1"].values()]
        for group in [{"source": "all", **metrics}, *metrics["sources"]]
    ]
    header = ["Source", "Sentences", "Macro F1", "Accuracy", *map(str.title, LABELS)]
    return Table(title, header, rows, "The last three columns are each label's F1.")
