"""The categories that a model assigns, and their look-up by any of their names."""

from collections.abc import Iterable
from typing import NamedTuple

from classifier.bundles.bundle import Bundle

ALIASES = {
    "math.IT": "cs.IT",
    "q-fin.EC": "econ.GN",
    "cs.SY": "eess.SY",
    "math.MP": "math-ph",
    "cs.NA": "math.NA",
    "stat.TH": "math.ST",
}
"""arXiv lists these categories under two ids. Events carry the second."""


class CategoryEntry(NamedTuple):
    """The field order is stored in bundles."""

    id: str
    label: str
    archive: str = ""
    group: str = ""


def load_taxonomy(bundle: Bundle | None = None) -> list[CategoryEntry]:
    """Return the categories of `bundle` (default: the shipped model), in the order of its outputs."""
    return [CategoryEntry(*fields) for fields in (bundle or Bundle("categories")).strings["categories"]]


def find_category_ids(taxonomy: Iterable[CategoryEntry], term: str) -> frozenset[str]:
    """Return the ids of the categories that `term` names, ignoring case; empty if it names none.

    `term` is an id or alias (`cs.CR`), a label, an archive's id (`astro-ph`) or name, or a group.
    """
    name = " ".join(term.casefold().split())
    name = next((target.casefold() for alias, target in ALIASES.items() if alias.casefold() == name), name)
    return frozenset(
        entry.id
        for entry in taxonomy
        if name and name in map(str.casefold, (*entry, entry.id.partition(".")[0]))
    )
