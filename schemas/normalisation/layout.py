"""The `Layout` type, which says where a source keeps each field of a paper, and helpers for defining one."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from schemas.normalisation import ids
from schemas.normalisation.values import to_identifier, to_label, to_paragraphs

Converter = Callable[[Any], Any]
FieldSource = str | tuple[str, Converter]
"""A field name or dotted path, optionally with a function that preprocesses its value."""


@dataclass(frozen=True, eq=False)
class Layout:
    fields: Mapping[str, tuple[FieldSource, ...]]
    """The sources of each field of `Paper`. Names are matched ignoring case and punctuation.

    The first non-empty source fills the field, except that `keywords` merges all its sources. There are three
    auxiliary fields: `subtitle` is appended to the title, `catalogue_id` is a database's accession number,
    used if there is no `id`, and `local_id` is an id that is unique only within its file.
    """
    signatures: tuple[str, ...] = ()
    """Space-separated sets of field names, any of which identifies the layout. `-name` must be absent."""
    dropped: str = ""
    """Space-separated names of bulky or private fields, such as reference lists, to omit from `extra`."""
    retained: str = ""
    """Space-separated names of sources that are also copied to `extra`."""
    unwrap: Converter | None = None
    """Extracts the paper from an envelope. The layout of the result is then detected separately."""
    validate: Converter | None = None
    """Raises `InvalidPaperError` for a record that has this layout but is not a paper."""


def list_sources(names: str, preprocess: Converter | None = None) -> tuple[FieldSource, ...]:
    """Return a source for each space-separated name."""
    return tuple((name, preprocess) if preprocess else name for name in names.split())


def create_prefixer(prefix: str) -> Converter:
    """Return a converter that adds `prefix` to a non-empty id that lacks it."""

    def add_prefix(value: Any) -> str:
        number = to_identifier(value).strip().removeprefix(prefix)
        return number and prefix + number

    return add_prefix


def to_global_id(value: Any) -> str | None:
    return ids.parse_global_id(to_identifier(value))


def to_arxiv_id(value: Any) -> str | None:
    return ids.parse_arxiv_id(to_identifier(value))


def to_scopus_id(value: Any) -> str | None:
    return ids.parse_scopus_id(to_label(value))


def to_web_of_science_id(value: Any) -> str:
    """Older exports write ISI: for WOS:. Accession numbers of other databases keep their own prefix."""
    database, _, number = to_label(value).strip().rpartition(":")
    return f"{'WOS' if database in ('', 'ISI') else database}:{number}" if len(number) > 6 else ""


def to_abstract(value: Any) -> str:
    """Like `to_paragraphs`, without Scopus's placeholder."""
    return "" if value == "[No abstract available]" else to_paragraphs(value)
