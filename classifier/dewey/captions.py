"""User-supplied captions of Dewey classes. OCLC owns the published captions, so none is shipped."""

import re
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from classifier.text.clean import clean
from classifier.text.hash_table import find_rows, make_table
from classifier.text.tokens import ABSTRACT, FIELDS, STOP_WORDS, Tokens, tokenise_fields
from schemas.errors import PaperwireError

_NOTATION = re.compile(r"\d{1,3}([.,][\d/]+)?", re.ASCII)
_NOTATION_COLUMNS = {"notation", "ddc", "dewey", "number", "class", "code", "section"}
_CAPTION_COLUMNS = {"caption", "heading", "label", "name", "title", "description"}
_PLACEHOLDER = re.compile(r"\[.*\]|\(.*\)")  # such as [Unassigned]

# The probability assigned to a caption match. Its section has no records, so it cannot be calibrated.
_HEADING_PROBABILITY, _ABSTRACT_PROBABILITY = 0.5, 0.15


def read_captions(path: str | Path) -> dict[str, str]:
    """Return a table's captions by notation. Notations with more than three digits are skipped."""
    from schemas.formats.rows import read_table

    captions: dict[str, str] = {}
    columns = None
    for row_number, cells in read_table(path, lambda cells: _find_columns(cells) is not None):
        if not columns and (columns := _find_columns(cells)):
            continue
        notation, caption = ("".join(cells[column : column + 1]) for column in columns or (0, 1))
        notation = notation.removesuffix(".0")
        if not _NOTATION.fullmatch(notation):
            if captions and caption:
                raise PaperwireError(f"{path}, row {row_number}: {notation!r} is not a Dewey number.")
        elif caption and notation.isdigit() and captions.setdefault(notation, caption) != caption:
            raise PaperwireError(f"{path}, row {row_number}: {notation} already has another caption.")
    if not captions:
        raise PaperwireError(f"{path} holds no captions. Give it two columns, notation and caption.")
    short_notations = [notation for notation in captions if len(notation) < 3]
    if short_notations and not any(notation.startswith("0") for notation in captions):
        example = short_notations[0]
        raise PaperwireError(
            f"{path}: {example} could be {example:0>3} without its leading zeros, which spreadsheets drop. "
            "Keep the column as text, with at least one notation that starts with 0."
        )
    return captions


def _find_columns(cells: list[str]) -> tuple[int, int] | None:
    """Return the indexes of the notation and caption columns, or None if `cells` is not a header."""
    notation, caption = (
        next((index for index, cell in enumerate(cells) if cell.casefold() in names), None)
        for names in (_NOTATION_COLUMNS, _CAPTION_COLUMNS)
    )
    return None if notation is None or caption is None else (notation, caption)


class CaptionMatcher:
    """Proposes a section without training records when one field contains every word of its caption."""

    def __init__(self, captions: Mapping[str, str], record_counts: np.ndarray) -> None:
        stop_stems = set(tokenise_fields(STOP_WORDS).stems.tolist())
        # Each caption is indexed by the stem of its longest word.
        self._captions_by_stem: dict[int, list[tuple[int, set[int]]]] = defaultdict(list)
        for notation, caption in captions.items():
            if len(notation) < 3 or record_counts[int(notation)] or _PLACEHOLDER.fullmatch(caption):
                continue
            for alternative in caption.split(";"):
                tokens = tokenise_fields([clean(alternative)])
                longest_first = tokens.stems[np.argsort(tokens.starts - tokens.ends, kind="stable")].tolist()
                if stems := [stem for stem in longest_first if stem not in stop_stems]:
                    self._captions_by_stem[stems[0]].append((int(notation), set(stems)))
        self._table = make_table(np.array(list(self._captions_by_stem), np.uint64))

    def add_matches(self, tokens: Tokens, probabilities: np.ndarray) -> None:
        """Move part of each paper's `probabilities`, in place, to the sections whose captions it contains."""
        for paper, matches in self._find_matches(tokens).items():
            shares = np.array(list(matches.values()))
            probabilities[paper] *= 1 - shares.max()
            probabilities[paper, list(matches)] = shares * shares.max() / shares.sum()

    def _find_matches(self, tokens: Tokens) -> dict[int, dict[int, float]]:
        """Return the probability of each matching section, by paper index."""
        token_indexes = np.flatnonzero(find_rows(self._table, tokens.stems) >= 0)
        matches_by_paper: dict[int, dict[int, float]] = defaultdict(dict)
        for field in np.unique(np.searchsorted(tokens.field_offsets, token_indexes, "right") - 1).tolist():
            field_stems = set(
                tokens.stems[tokens.field_offsets[field] : tokens.field_offsets[field + 1]].tolist()
            )
            probability = _ABSTRACT_PROBABILITY if field % FIELDS == ABSTRACT else _HEADING_PROBABILITY
            for stem in sorted(field_stems & self._captions_by_stem.keys()):
                for section, caption_stems in self._captions_by_stem[stem]:
                    if caption_stems <= field_stems:
                        matches = matches_by_paper[field // FIELDS]
                        matches[section] = max(probability, matches.get(section, 0))
        return matches_by_paper
