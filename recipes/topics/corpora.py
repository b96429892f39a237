"""The papers that the shipped topics model learns from."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

import paperwire
from classifier.split import is_held_out
from schemas.paper import Paper

_ARXIV = "CC0-1.0", "arXiv and the papers' authors"
_WEIGHTS = "weights only; none of its text is held"
CREDITS = {
    "arxiv_cs.jsonl.gz": _ARXIV,
    "arxiv_other.jsonl.gz": _ARXIV,
    "arxiv_all.jsonl.xz": _ARXIV,
    "openreview.jsonl.gz": (_WEIGHTS, "OpenReview submissions, compiled by Paper Copilot"),
    "keywords_inspec.jsonl.gz": (
        _WEIGHTS,
        "Data from the Inspec Database kindly supplied by The IET; Hulth, 2003",
    ),
    "keywords_acm.jsonl.gz": (_WEIGHTS, "ACM Digital Library; Boudin, ACM-CR, 2021"),
    "keywords_ieee_vis.jsonl.gz": (_WEIGHTS, "IEEE Xplore; Isenberg et al., vispubdata.org, 2017"),
    "subjects.jsonl.gz": (_WEIGHTS, "The keywords of those three sets that are CSO labels"),
    "gold.jsonl": (_WEIGHTS, "The CSO Classifier gold standard, by Salatino, Osborne and Motta"),
    "pubmed_mesh.jsonl.gz": (_WEIGHTS, "MEDLINE, by the US National Library of Medicine"),
}
"""The licence and the credit of each file in the data directory."""

_COMPUTING_PREFIXES = ("cs.", "eess.", "stat.ML", "math.IT", "math.NA")


class Corpora(NamedTuple):
    """None of these is in the held-out fifth, but for the gold standard, which is cross-validated."""

    arxiv_cs: list[Paper]
    arxiv_computing: list[Paper]
    """The computing papers of arxiv_all that are not in `arxiv_cs`."""
    arxiv_other: list[Paper]
    arxiv_rest: list[Paper]
    """The papers of arxiv_all from outside computing."""
    medical: list[Paper]
    recent_indexed: list[Paper]
    """Conference papers from 2023 on. Their authors' keywords are their `subjects`."""
    older_indexed: list[Paper]
    """The same for papers up to 2020."""
    gold: list[Paper]


def read_corpora(directory: Path) -> Corpora:
    held_out_titles: set[str] = set()

    def read_training_papers(name: str) -> list[Paper]:
        papers = [paper for paper in paperwire.read(directory / name) if isinstance(paper, Paper)]
        held_out_titles.update(paper.title.casefold() for paper in papers if is_held_out(paper.id))
        return [paper for paper in papers if not is_held_out(paper.id)]

    *names, gold_name, pubmed_name = CREDITS
    cs, other, arxiv_all, openreview, *keyword_sets, subjects = map(read_training_papers, names)
    pubmed = [replace(paper, subjects=[]) for paper in read_training_papers(pubmed_name)]
    seen_ids = {paper.id for paper in cs + other}
    arxiv_all = [paper for paper in arxiv_all if paper.id not in seen_ids]
    extra_subjects = {paper.id: paper.subjects for paper in subjects}
    older = [
        _move_keywords(
            paper, [*paper.extra.get("controlled_keywords", ()), *extra_subjects.get(paper.id, ())]
        )
        for papers in keyword_sets
        for paper in papers
    ]
    corpora = (
        cs,
        list(filter(is_computing, arxiv_all)),
        other,
        [paper for paper in arxiv_all if not is_computing(paper)],
        pubmed,
        [_move_keywords(paper, paper.subjects) for paper in openreview],
        older,
    )
    # A paper can be in two sets under two ids, of which only one is held out.
    unseen = (
        [paper for paper in papers if paper.title.casefold() not in held_out_titles] for papers in corpora
    )
    return Corpora(*unseen, list(paperwire.read(directory / gold_name)))


def get_categories(paper: Paper) -> list[str]:
    return paper.extra.get("categories", [])


def is_computing(paper: Paper) -> bool:
    return any(category.startswith(_COMPUTING_PREFIXES) for category in get_categories(paper))


def strip_abstracts(papers: Iterable[Paper]) -> list[Paper]:
    return [replace(paper, abstract="", keywords=[]) for paper in papers]


def _move_keywords(paper: Paper, subjects: list[str]) -> Paper:
    return replace(paper, keywords=[], subjects=[*paper.keywords, *subjects])
