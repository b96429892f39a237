"""The dictionary that cso-classifier returns for a paper."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from classifier.compat.module_results import Findings, list_semantic, list_syntactic
from classifier.options import Enhancement, Modules
from classifier.text.tokens import Tokens, tokenise
from classifier.topics.enricher import TopicEnricher
from schemas.paper import Paper

Result = dict[str, Any]


@dataclass(frozen=True)
class ResultBuilder:
    """The fields after `topics` are cso-classifier's options."""

    topics: TopicEnricher
    modules: Modules
    enhancement: Enhancement
    explanation: bool
    delete_outliers: bool
    get_weights: bool
    filter_labels: Collection[str] | None

    def build_results(self, papers: Sequence[Paper]) -> Iterator[Result]:
        tokens, topics = tokenise(papers), self.topics
        matches, _, selection = topics.classify(papers, tokens)
        selected = selection.topics.records["concept"].tolist()
        for syntactic, semantic, (start, end) in zip(
            list_syntactic(tokens, matches, topics.matcher.names),
            list_semantic(matches, topics.matcher.names, topics.is_excluded),
            pairwise(selection.topics.paper_offsets.tolist()),
            strict=True,
        ):
            accepted = set(selected[start:end]) if self.delete_outliers else None
            yield self._build_result(
                tokens,
                self._filter_findings(syntactic if self.modules != "semantic" else {}, accepted),
                self._filter_findings(semantic if self.modules != "syntactic" else {}, accepted),
            )

    def _filter_findings(self, findings: Findings, accepted: set[int] | None) -> Findings:
        return {
            row: finding
            for row, finding in findings.items()
            if (row in accepted if accepted is not None else not self.topics.is_excluded[row])
        }

    def _build_result(self, tokens: Tokens, syntactic: Findings, semantic: Findings) -> Result:
        labels, union = self.topics.vocabulary.labels, syntactic.keys() | semantic.keys()
        rows_by_key = {
            "syntactic": sorted(syntactic),
            "semantic": list(semantic),
            "union": sorted(union),
            "enhanced": sorted(self._get_broader(union) - union),
        }
        result: Result = {key: [labels[row] for row in rows] for key, rows in rows_by_key.items()}
        if self.filter_labels is not None:
            for key in rows_by_key:
                result[f"filtered_{key}"] = [label for label in result[key] if label in self.filter_labels]
        if self.get_weights:
            for key, findings in (("syntactic_weights", syntactic), ("semantic_weights", semantic)):
                result[key] = {labels[row]: finding.weight for row, finding in findings.items()}
        if self.explanation:
            result["explanation"] = self._explain(tokens, semantic | syntactic)
        return result

    def _get_broader(self, rows: Iterable[int]) -> set[int]:
        """Return the parents or ancestors of `rows` that are not excluded, as `enhancement` asks."""
        if self.enhancement == "no":
            return set()
        vocabulary = self.topics.vocabulary
        parents = {parent for row in rows for parent in vocabulary.get_parents(row)}
        broader = vocabulary.get_ancestors(parents) if self.enhancement == "all" else parents
        return {row for row in broader if not self.topics.is_excluded[row]}

    def _explain(self, tokens: Tokens, findings: Findings) -> dict[str, list[str]]:
        """Return the lower-case text behind each topic. A broader topic has that of its descendants."""
        phrases: dict[str, set[str]] = defaultdict(set)
        for row, finding in findings.items():
            texts = {
                tokens.text[tokens.starts[first] : tokens.ends[end - 1]].lower()
                for first, end in finding.spans
            }
            for explained in {row, *self._get_broader([row]) - findings.keys()}:
                phrases[self.topics.vocabulary.labels[explained]] |= texts
        return {label: sorted(texts) for label, texts in sorted(phrases.items())}
