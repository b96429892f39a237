"""Papers as an author-by-paper matrix, with each paper's field and date."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from classifier.authors.names import get_name_key
from schemas.errors import PaperwireError
from schemas.paper import Paper

MAX_FIELDS = 64
HORIZON_YEARS = 2

_DATE = re.compile(r"(\d{4})(?:-(\d\d))?")


class AuthorDataError(PaperwireError):
    """The papers are insufficient to train or evaluate an authors model."""


@dataclass(frozen=True)
class AuthorCorpus:
    """Papers from oldest to newest. A slice keeps the author rows and the fields of the whole corpus."""

    papers: list[Paper]
    years: np.ndarray
    """With the month as a fraction. An undated paper takes the earliest date in the corpus."""
    labels: np.ndarray
    """Each paper's index into `fields`, or -1."""
    authorship: sparse.csr_array
    """A binary matrix with a row per author and a column per paper."""
    fields: list[str]
    name_keys: list[bytes]
    names: list[str]

    @classmethod
    def from_papers(cls, all_papers: Sequence[Paper]) -> AuthorCorpus:
        """Keep the papers that have authors. Of papers with the same id, keep the last."""
        papers = [paper for paper in {paper.id: paper for paper in all_papers}.values() if paper.authors]
        if not papers:
            raise AuthorDataError(
                f"None of the {len(all_papers):,} papers has authors. "
                "Name a column with --field authors=COLUMN."
            )
        years = np.array([parse_year(paper) for paper in papers])
        years[years == 0] = min(years[years > 0], default=0)
        order = np.argsort(years, kind="stable")
        papers = [papers[i] for i in order]
        row_by_key: dict[bytes, int] = {}
        names, pairs = [], []
        for column, paper in enumerate(papers):
            for key, name in {get_name_key(name): name for name in paper.authors}.items():
                if not key:
                    continue
                if key not in row_by_key:
                    row_by_key[key] = len(row_by_key)
                    names.append(name)
                pairs.append((row_by_key[key], column))
        coordinates = tuple(np.array(pairs, np.int32).reshape(-1, 2).T)
        authorship = sparse.csr_array(
            (np.ones(len(pairs), np.float32), coordinates), (len(names), len(papers))
        )
        fields = _select_fields(papers)
        label_by_field = {field.casefold(): label for label, field in enumerate(fields)}
        labels = np.array([label_by_field.get(paper.field.casefold(), -1) for paper in papers], np.int64)
        return cls(papers, years[order], labels, authorship, fields, list(row_by_key), names)

    def split_by_date(self) -> tuple[AuthorCorpus, AuthorCorpus]:
        """Split off the last `HORIZON_YEARS`, or the last third if those years hold over half the papers."""
        boundary = int(np.searchsorted(self.years, self.years[-1] - HORIZON_YEARS + 0.01))
        if boundary < len(self.papers) / 2:
            boundary = max(1, len(self.papers) * 2 // 3)
        return self._slice_papers(slice(boundary)), self._slice_papers(slice(boundary, None))

    def _slice_papers(self, span: slice) -> AuthorCorpus:
        return replace(
            self,
            papers=self.papers[span],
            years=self.years[span],
            labels=self.labels[span],
            authorship=self.authorship[:, span],
        )

    def encode_one_hot(self, labels: np.ndarray) -> np.ndarray:
        """Return a row per label and a column per field. The label -1 gives a row of zeros."""
        return np.eye(len(self.fields) + 1, len(self.fields), dtype=np.float32)[labels]

    @cached_property
    def paper_counts(self) -> np.ndarray:
        """The number of papers, by author."""
        return np.diff(self.authorship.indptr)

    @cached_property
    def field_counts(self) -> np.ndarray:
        """The number of papers, by author and field."""
        return self.authorship @ self.encode_one_hot(self.labels)

    @cached_property
    def field_scores(self) -> np.ndarray:
        """`field_counts` plus a fraction that breaks ties in favour of the more recent field."""
        authors, papers = self.authorship.nonzero()
        is_labelled = self.labels[papers] >= 0
        authors, papers = authors[is_labelled], papers[is_labelled]
        recency = np.zeros(self.field_counts.shape)
        np.maximum.at(recency, (authors, self.labels[papers]), self.years[papers] / 10_000)
        return self.field_counts + recency

    @cached_property
    def main_fields(self) -> np.ndarray:
        """Each author's most frequent field, or -1."""
        return np.where(self.field_counts.any(axis=1), self.field_scores.argmax(axis=1), -1)

    def format_summary(self) -> str:
        text = f"{self.description}, {len(self.names):,} authors, {len(self.fields)} fields."
        if unlabelled_count := np.count_nonzero(self.labels < 0):
            text += (
                f" {unlabelled_count:,} papers have none of these; only their authors and titles are used."
            )
        return text

    @property
    def description(self) -> str:
        return f"{len(self.papers):,} papers ({self.period})"

    @property
    def period(self) -> str:
        first, last = int(self.years[0]), int(self.years[-1])
        return "undated" if not last else str(last) if first == last else f"{first}–{last}"


def parse_year(paper: Paper) -> float:
    """Return the publication year with the month as a fraction, or 0 if the paper is undated."""
    match = _DATE.match(paper.published)
    return int(match[1]) + (int(match[2] or 1) - 1) / 12 if match else 0.0


def _select_fields(papers: Sequence[Paper]) -> list[str]:
    """Return the `MAX_FIELDS` most frequent fields, sorted, each in its most frequent letter case."""
    spellings: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for field, count in Counter(paper.field for paper in papers if paper.field).most_common():
        counts[spellings.setdefault(field.casefold(), field)] += count
    if len(counts) < 2:
        description = f"only the field {min(counts)!r}" if counts else "no field"
        raise AuthorDataError(
            f"The papers have {description}, and at least two are needed. "
            "Name a column of fields with --field field=COLUMN, or add papers."
        )
    return sorted(field for field, _ in counts.most_common(MAX_FIELDS))
