"""The categories that label a training paper."""

import re
from collections.abc import Sequence

from classifier.categories.taxonomy import ALIASES
from schemas.errors import PaperwireError
from schemas.paper import Paper

_ARXIV_ID = re.compile(r"[a-z]+(-[a-z]+)?(\.[A-Za-z-]+)?")
# arXiv's own listings append subject classes of the MSC (68T05, 11-02) and the ACM (I.2.7).
_FOREIGN_CODE = re.compile(r"\d\d[A-Z-](\d\d|xx|XX)|[A-K]\.[\dm](\.[\dm]+)?")


def get_categories(paper: Paper) -> list[str]:
    """Return the distinct names in the paper's `categories` field, primary first, with aliases resolved.

    The field is a list or a string. Commas, semicolons and bars separate names, and so do spaces
    between arXiv ids.
    """
    value = paper.extra.get("categories") or []
    items = map(str, value) if isinstance(value, list) else re.split(r"[,;|]", str(value))
    names: list[str] = []
    for item in items:
        words = [word for word in item.split() if not _FOREIGN_CODE.fullmatch(word)]
        is_id_list = all(map(_ARXIV_ID.fullmatch, words)) and any(
            "." in word or "-" in word for word in words
        )
        names += words if is_id_list or not words else [" ".join(words)]
    return list(dict.fromkeys(ALIASES.get(name, name) for name in names))


def select_labelled_papers(papers: Sequence[Paper]) -> list[Paper]:
    """Return the papers that have a category, one for each id. Raise `PaperwireError` if none has."""
    if labelled := {paper.id: paper for paper in papers if get_categories(paper)}:
        return list(labelled.values())
    raise PaperwireError(
        f"None of the {len(papers):,} papers has a category. Give each a field or column named categories, "
        "with the primary category first."
    )
