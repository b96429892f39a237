"""The Dewey sections that label a training record."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from classifier.dewey.training.arxiv import get_arxiv_sections
from schemas.errors import PaperwireError
from schemas.paper import Paper


class DeweyRecord(NamedTuple):
    """A paper and its sections. Accuracy is measured against the first section, its label."""

    paper: Paper
    sections: tuple[int, ...]


def rank_sections(numbers: Sequence[str]) -> tuple[int, ...]:
    """Return the sections of `numbers`: by count, then by the longest number, then in ascending order.

    `numbers` are normalised: three digits, optionally followed by a point and more digits.
    """
    counts = Counter(number[:3] for number in numbers)
    ranked = sorted(numbers, key=lambda number: (-counts[number[:3]], -len(number), number))
    return tuple(dict.fromkeys(int(number[:3]) for number in ranked))


def label_papers(papers: Sequence[Paper], use_arxiv_categories: bool = False) -> list[DeweyRecord]:
    """Return the papers that have a section. Raise `PaperwireError` if none has."""
    _reject_division_numbers({number for paper in papers for number in paper.ddc})
    records = [
        DeweyRecord(paper, sections)
        for paper in papers
        if (
            sections := rank_sections(paper.ddc)
            or (get_arxiv_sections(paper) if use_arxiv_categories else ())
        )
    ]
    if not records:
        raise PaperwireError(
            f"None of the {len(papers):,} records has a Dewey number. It is read from MARC field 082 "
            "or a column named ddc. Name another with --field ddc=COLUMN, or label arXiv papers by "
            "their category with --arxiv-categories."
        )
    return records


def mask_fields(paper: Paper, *, has_abstract: bool = True, has_keywords: bool = False) -> Paper:
    """Return `paper` as a source with fewer fields would provide it."""
    return replace(
        paper,
        abstract=paper.abstract if has_abstract else "",
        keywords=paper.keywords if has_keywords else [],
    )


def _reject_division_numbers(numbers: set[str]) -> None:
    """Readers restore the leading zeros that spreadsheets drop, which would turn divisions into sections."""
    are_all_below_100 = all(len(number) == 3 and number < "100" for number in numbers)
    if are_all_below_100 and sum(number > "030" for number in numbers) >= 5:
        highest = int(max(numbers))
        raise PaperwireError(
            f"Every Dewey number is below 100, so they look like divisions: {highest} could mean "
            f"0{highest} or {highest}0. Write {highest}0 for the division, or 0{highest}.0 for the section."
        )
