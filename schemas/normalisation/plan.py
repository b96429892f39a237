"""Compiling a layout and a set of field names into a plan, which is then applied to many records."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple

from schemas.normalisation import ids, names, values
from schemas.normalisation.builtin_types import to_builtin_types, to_field_name
from schemas.normalisation.dates import DateOrder, parse_date
from schemas.normalisation.export_layouts import TABLE
from schemas.normalisation.json_layouts import NATIVE
from schemas.normalisation.layout import Converter, FieldSource, Layout
from schemas.normalisation.layouts import detect_record_layout

_CONVERTERS: dict[str, Converter] = {
    "id": values.to_identifier,
    "catalogue_id": values.to_identifier,
    "local_id": values.to_identifier,
    "title": values.to_title,
    "subtitle": values.to_line,
    "abstract": values.to_text,
    "keywords": values.to_items,
    "authors": names.to_authors,
    "published": parse_date,
    "venue": values.to_label,
    "language": values.to_label,
    "doi": ids.parse_doi,
    "url": values.to_label,
    "citations": values.parse_count,
    "counted_on": parse_date,
    "ddc": values.parse_dewey_numbers,
    "subjects": values.to_headings,
    "field": values.to_label,
    "extra": lambda value: value if type(value) is dict else None,
}
_TEXT_CONVERTERS = (values.to_identifier, values.to_title, values.to_text)
_TEXT_FIELDS = ("title", "abstract", "keywords")
_STRICT_FIELDS = {"id", *_TEXT_FIELDS, "authors", "published", "venue", "language", "doi", "url"}
_AUXILIARY_FIELDS = {"catalogue_id", "local_id", "subtitle", "extra"}
# A path in --field can select a list, which these reduce to one text.
_LIST_REDUCERS: dict[str, Converter] = {"title": values.to_line, "abstract": values.to_paragraphs}
_LANGUAGE_TAG = re.compile(r"\[[\w*-]{0,10}\]$")
_PUNCTUATION = re.compile(r"[\W_]+")


class FieldStep(NamedTuple):
    """Fills one field of `Paper` from one key of a record."""

    field: str
    key: Any
    """The record's key that holds the value, or the first segment of the path to it."""
    convert: Converter
    is_strict: bool
    """Whether a value of the wrong type rejects the record, rather than being kept in `extra`."""
    is_verbatim: bool
    """Whether `convert` returns a non-blank str unchanged, so that the call can be skipped."""


class FieldPlan(NamedTuple):
    steps: Sequence[FieldStep] = ()
    extra_keys: Sequence[tuple[Any, str]] = ()
    """The keys that are copied to `extra`, each with its name there."""
    has_auxiliary_fields: bool = False
    unwrap: Converter | None = None
    validate: Converter | None = None


def fold_field_name(name: Any) -> str:
    """Remove case, accents, punctuation, and a language tag as in DSpace's `dc.title[en]`."""
    untagged = _LANGUAGE_TAG.sub("", str(name).strip())
    return _PUNCTUATION.sub("", values.normalise_unicode("NFKD", untagged).lower())


def build_plan(
    keys: Sequence[Any],
    layout: Layout | None,
    overrides: Mapping[str, list[str]],
    date_order: DateOrder | None = None,
) -> FieldPlan:
    """Build the plan for records with these `keys`. The layout is detected if it is None.

    `overrides` holds the sources from `--field`, which replace the layout's.
    """
    keys_by_name: dict[str, list[Any]] = {}
    for key in keys:
        keys_by_name.setdefault(fold_field_name(key), []).append(key)
    default_layout = NATIVE if overrides or "id" in keys_by_name else TABLE
    layout = layout or detect_record_layout({*keys, *keys_by_name}) or default_layout
    converters = _CONVERTERS.copy()
    if date_order:
        converters["published"] = converters["counted_on"] = partial(parse_date, order=date_order)

    steps, overridden_keys = [], set()
    for field, sources in overrides.items():
        for key, path in [match for source in sources for match in _find_keys(source, keys_by_name)]:
            convert = _compose_converter(path, _LIST_REDUCERS.get(field), converters[field])
            steps.append(FieldStep(field, key, convert, is_strict=True, is_verbatim=False))
            overridden_keys |= set() if path else {key}
    if layout.unwrap and not steps:
        return FieldPlan(unwrap=layout.unwrap)
    validate = None if steps else layout.validate

    consumed_keys, overridden_fields = set(overridden_keys), {step.field for step in steps}
    for field, layout_sources in layout.fields.items():
        for source, preprocess in [] if field in overridden_fields else map(_split_source, layout_sources):
            matches = [match for match in _find_keys(source, keys_by_name) if match[0] not in overridden_keys]
            is_alias = layout is NATIVE and source != field
            is_strict = (
                field in _STRICT_FIELDS and (source == field or field in _TEXT_FIELDS) and not is_alias
            )
            for key, path in matches:
                convert = _compose_converter(path, preprocess, converters[field])
                steps.append(FieldStep(field, key, convert, is_strict, convert in _TEXT_CONVERTERS))
                if not path and (not is_alias or field in _TEXT_FIELDS):
                    consumed_keys.add(key)
            if matches and layout is NATIVE:
                break
    for name in layout.dropped.split():
        consumed_keys.update(keys_by_name.get(fold_field_name(name), ()))
    for name in layout.retained.split():
        consumed_keys.difference_update(keys_by_name.get(fold_field_name(name), ()))
    extra_keys = [(key, to_field_name(key)) for key in keys if key not in consumed_keys]
    has_auxiliary_fields = any(step.field in _AUXILIARY_FIELDS for step in steps)
    return FieldPlan(steps, extra_keys, has_auxiliary_fields, validate=validate)


@lru_cache
def get_source_names(layout: Layout, *fields: str) -> frozenset[str]:
    """Return the folded names under which `layout` looks for any of `fields`."""
    sources = [source for field in fields for source in layout.fields.get(field, ())]
    return frozenset(fold_field_name(_split_source(source)[0]) for source in sources)


def _split_source(source: FieldSource) -> tuple[str, Converter | None]:
    return (source, None) if isinstance(source, str) else source


def _find_keys(source: str, keys_by_name: Mapping[str, list[Any]]) -> list[tuple[Any, list[str]]]:
    """Return the keys that `source` refers to, each with the remaining path. Keys may contain dots."""
    full_name, first_segment, path = _parse_source(source)
    if keys := keys_by_name.get(full_name):
        return [(key, []) for key in sorted(keys, key=lambda key: key != source)]
    return [(key, path) for key in keys_by_name.get(first_segment, ())] if path else []


@lru_cache(1024)
def _parse_source(source: str) -> tuple[str, str, list[str]]:
    first_segment, *path = source.split(".")
    return fold_field_name(source), fold_field_name(first_segment), path


def _compose_converter(path: list[str], preprocess: Converter | None, convert: Converter) -> Converter:
    if not path and not preprocess:
        return convert

    def convert_source(value: Any) -> Any:
        if path:
            value = to_builtin_types(_follow_path(value, path))
        if preprocess and value is not None:
            value = preprocess(value)
        return "" if value is None else convert(value)

    return convert_source


def _follow_path(value: Any, path: list[str]) -> Any:
    """Return the value at `path`. In a list, a number is an index, and other segments apply to each item."""
    for index, segment in enumerate(path):
        if isinstance(value, Mapping):
            if segment not in value:
                segment = next((key for key in value if str(key).lower() == segment.lower()), segment)
            value = value.get(segment)
        elif not isinstance(value, list):
            return None
        elif segment.isdecimal():
            value = value[int(segment)] if int(segment) < len(value) else None
        else:
            remaining_path = path[index + (segment == "*") :]
            return [result for item in value if (result := _follow_path(item, remaining_path)) is not None]
    return value
