"""Resolving the subjects of records to concepts, or deriving a vocabulary from them."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from classifier.topics.training.concepts import Concept
from classifier.topics.training.vocabularies.table import create_uri
from classifier.topics.vocabulary import Vocabulary

Subject = frozenset[int]
"""The rows of the concepts that a subject string names: several if it is the label of homonyms."""


class SubjectResolver:
    def __init__(self, vocabulary: Vocabulary, include_emerging: bool | None = None) -> None:
        """By default, emerging topics count as subjects only if they are part of the hierarchy."""
        if include_emerging is None:
            include_emerging = bool(vocabulary.parent_starts[-1] > vocabulary.parent_starts[vocabulary.size])
        self.assignable_count = len(vocabulary.labels) if include_emerging else vocabulary.size
        self._vocabulary = vocabulary
        self._subjects: dict[str, Subject] = {}

    def resolve(self, term: str) -> Subject:
        """Return the rows that have `term` as a URI or name. An identical label takes precedence."""
        if term not in self._subjects:
            name = term.strip().removeprefix("<").removesuffix(">")
            rows = [row for row in self._vocabulary.find_rows(name) if row < self.assignable_count]
            identical_rows = [row for row in rows if self._vocabulary.labels[row] == name]
            self._subjects[term] = frozenset(identical_rows or rows)
        return self._subjects[term]

    def resolve_all(self, terms: Iterable[str]) -> set[Subject]:
        """Return the subjects among `terms` that the vocabulary has."""
        return set(filter(None, map(self.resolve, terms)))


def derive_concepts(subject_counts: Counter[str]) -> list[Concept]:
    """Return a concept for each subject. Spellings that differ in case are merged under the commonest."""
    spellings_by_uri = defaultdict(list)
    for term, _ in subject_counts.most_common():
        is_uri = term.startswith(("http://", "https://", "urn:"))
        spellings_by_uri[term if is_uri else create_uri(" ".join(term.split()))].append(term)
    return [
        Concept(spellings[0], uri, spellings[1:])
        for uri, spellings in spellings_by_uri.items()
        if spellings[0].strip()
    ]
