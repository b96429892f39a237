"""Converting a raw record in any known layout to a validated `Paper`."""

from collections.abc import Mapping
from typing import Any

import msgspec

from schemas.errors import InvalidPaperError
from schemas.limits import (
    MAX_BYTES,
    MAX_ID_LENGTH,
    create_depth_error,
    create_size_error,
    create_surrogate_error,
)
from schemas.normalisation.builtin_types import to_builtin_types, to_field_name
from schemas.normalisation.ids import LOCAL_ID, derive_id
from schemas.normalisation.layout import Layout
from schemas.normalisation.options import ReadOptions
from schemas.normalisation.plan import FieldPlan, build_plan
from schemas.paper import Paper

_TYPE_DESCRIPTIONS = {
    str: "text",
    int: "a number",
    float: "a number",
    bool: "a boolean",
    list: "a list",
    dict: "an object",
    type(None): "null",
}
_MAX_CACHED_PLANS = 512
_MAX_CACHE_KEY_LENGTH = 20_000  # characters in all the field names of one record
_CONVERSION_ERRORS = (TypeError, AttributeError, LookupError)
_encode_msgpack = msgspec.msgpack.Encoder().encode


class Normaliser:
    """Converts records to papers. If `layout` is None, it is detected from each record's field names."""

    def __init__(self, options: ReadOptions | None = None, layout: Layout | None = None) -> None:
        self.options = options or ReadOptions()
        self.layout = layout
        self._overrides = self.options.parse_field_sources()
        self._plans: dict[tuple[Any, ...], FieldPlan] = {}

    def normalise_record(self, record: Any, key: str = "") -> Paper:
        """Return a paper with an id and some text, or raise `InvalidPaperError`.

        `key` becomes the id if the record has none.
        """
        paper = self.normalise_decoded(record, key)
        try:
            if len(_encode_msgpack(paper)) > MAX_BYTES:
                raise create_size_error()
        except UnicodeEncodeError:
            raise create_surrogate_error() from None
        return paper

    def normalise_decoded(self, record: Any, key: str = "") -> Paper:
        """Like `normalise_record`, for a record whose size and characters `codec.decode` has checked."""
        if type(record) is not dict:
            record = _to_dict(record)
        plan = self._plans.get(names := tuple(record)) or self._build_plan(names)
        if plan.unwrap:
            record = _to_dict(plan.unwrap(record))
            plan = self._plans.get(names := tuple(record)) or self._build_plan(names)
        steps, extra_keys, has_auxiliary_fields, _, validate = plan
        if validate:
            validate(record)

        extra = {}
        for source_key, name in extra_keys:
            value = record[source_key]
            if type(value) is str or (value := to_builtin_types(value)) is not None:
                extra[name] = value
        fields: dict[str, Any] = {}
        for field, source_key, convert, is_strict, is_verbatim in steps:
            if field in fields and field != "keywords":
                continue
            value = record[source_key]
            if is_verbatim and type(value) is str and value and not value.isspace():
                fields[field] = value
                continue
            try:
                try:
                    result = convert(value)
                except (
                    _CONVERSION_ERRORS
                ):  # null, NaN and numpy or pandas values are rare, so are tried second
                    value = to_builtin_types(value)
                    result = "" if value is None else convert(value)
            except _CONVERSION_ERRORS as error:
                if is_strict:
                    raise _create_type_error(source_key, value, error) from None
                result = None
            except RecursionError:
                raise create_depth_error() from None
            if result or result == 0:
                fields[field] = _merge_keywords(fields[field], result) if field in fields else result
            elif result is None and (value := to_builtin_types(value)):
                extra[to_field_name(source_key)] = value

        catalogue_id = _resolve_auxiliary_fields(fields, extra) if has_auxiliary_fields else ""
        fields.setdefault("extra", extra)
        paper = Paper(**fields)
        if not (paper.title or paper.abstract or any(map(str.strip, paper.keywords))):
            raise _create_no_text_error(() if self.layout else names)
        if not paper.id:
            paper.id = key or catalogue_id or derive_id(paper)
        if len(paper.id) > MAX_ID_LENGTH:
            raise InvalidPaperError(
                "too_large", f"the id is longer than the limit of {MAX_ID_LENGTH} characters"
            )
        return paper

    def has_text(self, record: Any) -> bool:
        """Whether `record` has a title or abstract field, even an empty one."""
        for _ in range(2):  # the record, then the content of its envelope
            if type(record) is not dict:
                return False
            plan = self._plans.get(names := tuple(record)) or self._build_plan(names)
            if not plan.unwrap:
                return any(step.field in ("title", "abstract") for step in plan.steps)
            record = plan.unwrap(record)
        return False

    def _build_plan(self, names: tuple[Any, ...]) -> FieldPlan:
        plan = build_plan(names, self.layout, self._overrides, self.options.date_order)
        if len(self._plans) >= _MAX_CACHED_PLANS:
            self._plans.clear()
        if len(str(names)) < _MAX_CACHE_KEY_LENGTH and all(type(name) is str for name in names):
            self._plans[names] = plan
        return plan


def _resolve_auxiliary_fields(fields: dict[str, Any], extra: dict[str, Any]) -> str:
    """Merge the auxiliary entries of `fields` into its title and `extra`, and return the catalogue id."""
    if "extra" in fields:
        nested = {to_field_name(name): to_builtin_types(value) for name, value in fields["extra"].items()}
        extra = fields["extra"] = nested | extra
    if "subtitle" in fields:
        title, subtitle = fields.get("title", ""), fields.pop("subtitle")
        fields["title"] = title if subtitle in title else f"{title}: {subtitle}".removeprefix(": ")
    if "local_id" in fields and (local_id := fields.pop("local_id").strip()) != fields.get("id"):
        extra[LOCAL_ID] = local_id
    return fields.pop("catalogue_id", "")


def _to_dict(record: Any) -> dict[Any, Any]:
    if isinstance(record, Paper):
        return msgspec.structs.asdict(record)
    if isinstance(record, Mapping):
        return dict(record)
    description = _TYPE_DESCRIPTIONS.get(type(record), type(record).__name__)
    raise InvalidPaperError("wrong_type", f"a paper is an object with a title or abstract, not {description}")


def _merge_keywords(keywords: list[str], additional: list[str]) -> list[str]:
    seen = set(map(str.lower, keywords))
    return keywords + [keyword for keyword in additional if keyword.lower() not in seen]


def _create_type_error(key: Any, value: Any, error: Exception) -> InvalidPaperError:
    expected = f", where {error} is expected" if str(error).startswith(("text", "a ", "an ")) else ""
    return InvalidPaperError(
        "wrong_type", f"the field {key} holds {_TYPE_DESCRIPTIONS[type(value)]}, {value!r:.40}{expected}"
    )


def _create_no_text_error(names: tuple[Any, ...]) -> InvalidPaperError:
    detail = "the paper has no title, abstract or keywords"
    if names and not {"title", "abstract"} & {str(name).lower() for name in names}:
        name_list = ", ".join(f"{name!s:.30}" for name in names[:12]).encode(errors="replace").decode()
        detail += f" (it has {name_list}; --field title=SOURCE names another source)"
    return InvalidPaperError("no_text", detail)


to_paper = Normaliser().normalise_record
"""Convert a record or `Paper` to a paper with an id and some text, or raise `InvalidPaperError`."""
