"""The concepts of a topics model and their hierarchy."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import pairwise
from urllib.parse import quote

import numpy as np
from rapidfuzz import fuzz, process

from classifier.bundles.model_data import ModelData
from schemas.errors import OptionError

EMERGING_URI_PREFIX = "urn:paperwire:topic:"


def make_emerging_uri(label: str) -> str:
    """Return the URI of an emerging topic. It depends on the label alone, so it is stable between builds."""
    slug = label.lower().replace(" ", "_").replace("-", "_")
    return EMERGING_URI_PREFIX + (slug if slug.isascii() and slug.isidentifier() else quote(slug, safe=""))


class Vocabulary:
    """Concepts by row: the ontology's `size` rows, then the emerging topics, each part sorted by label.

    The model's `parent_rows` give an emerging topic its nearest concepts. Those are true parents only where
    the string `has_emerging_parents` says so, and a topic that was merely mined has no parent.
    """

    def __init__(self, model: ModelData) -> None:
        self._model = model
        self.labels: list[str] = model.strings["labels"]
        self.names: list[str] = model.strings.get("display_names", self.labels)
        """Each concept as people write it."""
        self.size = len(model.strings["uris"])
        self.parent_starts, self.parent_rows = model.array("parent_starts"), model.array("parent_rows")
        if not model.strings.get("has_emerging_parents"):
            self.parent_starts = np.minimum(self.parent_starts, self.parent_starts[self.size])
            self.parent_starts.flags.writeable = False

    @cached_property
    def uris(self) -> list[str]:
        return [*self._model.strings["uris"], *map(make_emerging_uri, self.labels[self.size :])]

    @cached_property
    def near_rows(self) -> list[list[int]]:
        """For each emerging topic, the rows that events list under `near`."""
        starts, rows = self._model.array("parent_starts")[self.size :].tolist(), self.parent_rows.tolist()
        return [rows[start:end] for start, end in pairwise(starts)]

    def get_parents(self, row: int) -> list[int]:
        return self.parent_rows[self.parent_starts[row] : self.parent_starts[row + 1]].tolist()

    def get_children(self, row: int) -> list[int]:
        return self._children.get(row, [])

    def get_ancestors(self, rows: Iterable[int]) -> set[int]:
        """Return `rows` and every concept above them."""
        return _compute_closure(rows, self.get_parents)

    def get_descendants(self, rows: Iterable[int]) -> set[int]:
        """Return `rows` and every concept below them."""
        return _compute_closure(rows, self.get_children)

    def find_rows(self, term: str) -> list[int]:
        """Return the concepts that have `term` as their URI, label or synonym, now or formerly."""
        if term in self._row_by_uri:
            return [self._row_by_uri[term]]
        key = _fold_term(term)
        for spelling in (key, key + "s", key.removesuffix("s")):
            if spelling in self._rows_by_name:
                return sorted(self._rows_by_name[spelling])
        return []

    def require_rows(self, term: str) -> list[int]:
        """As `find_rows`, but raise `OptionError` with suggestions if the term is unknown."""
        if (rows := self.find_rows(term)) or self._is_retired(term):
            return rows
        names = list(self._rows_by_name)
        matches = process.extract(_fold_term(term), names, scorer=fuzz.ratio, limit=10, score_cutoff=70)
        labels = list(dict.fromkeys(self.labels[min(self._rows_by_name[name])] for name, _, _ in matches))[:3]
        suggestion = f" Did you mean {' or '.join(map(repr, labels))}?" if labels else ""
        raise OptionError(f"The model has no topic {term!r}.{suggestion}")

    def _is_retired(self, term: str) -> bool:
        """Whether `term` is the label or URI of a concept that an earlier model had and this one lacks."""
        return _fold_term(term) in map(_fold_term, self._model.strings.get("retired_terms", ()))

    @cached_property
    def _children(self) -> dict[int, list[int]]:
        children = defaultdict(list)
        parents = self.parent_rows.tolist()
        for row, (start, end) in enumerate(pairwise(self.parent_starts.tolist())):
            for parent in parents[start:end]:
                children[parent].append(row)
        return dict(children)

    @cached_property
    def _row_by_uri(self) -> dict[str, int]:
        return self._model.strings.get("former_uris", {}) | {uri: row for row, uri in enumerate(self.uris)}

    @cached_property
    def _rows_by_name(self) -> dict[str, set[int]]:
        """A label takes precedence over a synonym of another concept, and a synonym over a former label."""
        strings = self._model.strings
        rows_by_name: dict[str, set[int]] = {}
        for pairs in (
            strings.get("former_labels", {}).items(),
            zip(strings["names"], self._model.array("name_concepts").tolist(), strict=True),
            zip(self.names, range(len(self.names)), strict=True) if self.names is not self.labels else (),
            zip(self.labels, range(len(self.labels)), strict=True),
        ):
            layer = defaultdict(set)
            for name, row in pairs:
                layer[_fold_term(name)].add(row)
            rows_by_name.update(layer)
        return rows_by_name


def _compute_closure(rows: Iterable[int], get_neighbours: Callable[[int], list[int]]) -> set[int]:
    closure = set(rows)
    pending = list(closure)
    while pending:
        new_rows = set(get_neighbours(pending.pop())) - closure
        closure |= new_rows
        pending += new_rows
    return closure


_WORD, _ACCENT = re.compile(r"[^\W_]+[+#]*"), re.compile("[\u0300-\u036f]")


def _fold_term(term: str) -> str:
    """Return the words of `term` without case, accents or punctuation."""
    return " ".join(_WORD.findall(_ACCENT.sub("", unicodedata.normalize("NFD", term.lower()))))
