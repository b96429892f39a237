"""Measuring a topics model against the subjects that people assigned."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import batched, pairwise
from typing import Any

import numpy as np

from classifier.tables import Table
from classifier.text.tokens import tokenise
from classifier.topics.enricher import TopicEnricher
from classifier.topics.selection import Selection
from classifier.topics.training.subjects import Subject, SubjectResolver
from schemas.errors import PaperwireError
from schemas.paper import Paper

RECALL_RANKS = (1, 3, 5, 10)
_LISTED_ERROR_COUNT = 10
_BATCH_SIZE = 500
_METRIC_TITLES = {
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    **{f"recall_at_{rank}": f"Recall at {rank}" for rank in RECALL_RANKS},
    "topics_per_paper": "Topics per paper",
}


class TopicMetrics:
    """Accumulates means over the papers that have a subject in the vocabulary."""

    def __init__(self, labels: Sequence[str]) -> None:
        self._labels = labels
        self._sums = np.zeros(3 + len(RECALL_RANKS))
        self._wrong_counts, self._missed_counts = Counter[str](), Counter[str]()
        self.paper_count = self.skipped_count = 0

    def add_paper(self, topics: list[int], subjects: set[Subject]) -> None:
        """Compare the concept rows `topics`, best first, with `subjects`."""
        if not subjects:
            self.skipped_count += 1
            return
        correct = set(topics).intersection(frozenset().union(*subjects))
        recalls = [
            sum(not subject.isdisjoint(topics[:rank]) for subject in subjects) / len(subjects)
            for rank in (None, *RECALL_RANKS)
        ]
        self.paper_count += 1
        self._sums += [len(topics), len(correct) / max(len(topics), 1), *recalls]
        self._wrong_counts.update(self._labels[row] for row in topics if row not in correct)
        self._missed_counts.update(self._labels[min(rows)] for rows in subjects if rows.isdisjoint(topics))

    def to_dict(self) -> dict[str, Any]:
        """F1 is that of the mean precision and the mean recall."""
        topic_count, precision, recall, *recalls = (self._sums / self.paper_count).tolist()
        means = {"topics_per_paper": topic_count, "precision": precision, "recall": recall}
        means["f1"] = 2 * precision * recall / (precision + recall or 1)
        means |= {f"recall_at_{rank}": value for rank, value in zip(RECALL_RANKS, recalls, strict=True)}
        return {
            "papers": self.paper_count,
            "without_subjects": self.skipped_count,
            **{name: round(value, 3) for name, value in means.items()},
            "wrong": _list_commonest(self._wrong_counts),
            "missed": _list_commonest(self._missed_counts),
        }


def predict_topics(enricher: TopicEnricher, papers: Sequence[Paper]) -> list[list[int]]:
    """Classify `papers` and return `merge_topic_lists` of the result."""
    return merge_topic_lists(enricher.classify(papers, tokenise(papers)).selection)


def merge_topic_lists(selection: Selection) -> list[list[int]]:
    """Return the concept rows of each paper's `topics` and `emerging`, merged by falling score."""
    predictions: list[list[tuple[int, int]]] = [[] for _ in selection.topics.paper_offsets[1:]]
    for records, offsets in (selection.topics, selection.emerging):
        choices = records[: offsets[-1]][["concept", "score"]].tolist()
        for prediction, (start, end) in zip(predictions, pairwise(offsets.tolist()), strict=True):
            prediction += choices[start:end]
    return [[row for row, _ in sorted(choices, key=lambda choice: -choice[1])] for choices in predictions]


def evaluate_topics(enricher: TopicEnricher, papers: Iterable[Paper]) -> dict[str, Any]:
    """Return the metrics of `enricher`. Merely mined emerging topics are neither subjects nor predictions."""
    resolver, metrics = SubjectResolver(enricher.vocabulary), TopicMetrics(enricher.vocabulary.labels)
    for batch in batched(papers, _BATCH_SIZE, strict=False):
        for paper, rows in zip(batch, predict_topics(enricher, batch), strict=True):
            topics = [row for row in rows if row < resolver.assignable_count]
            metrics.add_paper(topics, resolver.resolve_all(paper.subjects))
    if not metrics.paper_count:
        raise PaperwireError(
            f"None of the {metrics.skipped_count:,} papers has a subject that is a topic of the model. "
            "If the subjects are in another column, name it: --field subjects=COLUMN"
        )
    return metrics.to_dict()


def build_tables(metrics_by_model: dict[str, dict[str, Any]]) -> list[Table]:
    """Return the metrics of several models side by side, and the errors of the first."""
    first = next(iter(metrics_by_model.values()))
    rows = [
        [title, *(metrics[key] for metrics in metrics_by_model.values())]
        for key, title in _METRIC_TITLES.items()
    ]
    note = "People list only some of a paper's subjects, so precision is a lower bound."
    if first["without_subjects"]:
        note += f" {first['without_subjects']:,} more papers have no subject in the vocabulary."
    return [
        Table(f"Topics of {first['papers']:,} papers", ["", *metrics_by_model], rows, note),
        *(
            Table(title, ["Topic", "Papers"], [list(row.values()) for row in first[key]])
            for key, title in (("wrong", "Commonest wrong topics"), ("missed", "Commonest missed topics"))
            if first[key]
        ),
    ]


def _list_commonest(counts: Counter[str]) -> list[dict[str, Any]]:
    ranked = sorted(counts.items(), key=lambda item: (-item[1], item[0]))
    return [{"label": label, "papers": count} for label, count in ranked[:_LISTED_ERROR_COUNT]]
