"""The Avro schema of events, generated from the types in `schemas.event`.

`python -m schemas.avro.event_schema` prints it. Records are named after their classes, so renaming a class
is an incompatible change.
"""

import json
from typing import Any

import msgspec
from msgspec import inspect

from schemas.event import Event

NAMESPACE = "paperwire"
JSON_TEXT_PROPERTY = "paperwire.json"
"""Marks a string that holds a JSON object. Avro has no type for arbitrary data."""

_PRIMITIVES = {
    inspect.StrType: "string",
    inspect.LiteralType: "string",  # not an enum, which older readers reject when it gains a symbol
    inspect.IntType: "long",
    inspect.FloatType: "double",
}


def build_event_schema() -> dict[str, Any]:
    return build_schema(Event)


def build_schema(struct_class: type[msgspec.Struct]) -> dict[str, Any]:
    """Return the schema of a type. Every optional field has a default, so adding one is compatible."""
    return {"namespace": NAMESPACE} | _convert_type(inspect.type_info(struct_class))


def _convert_type(type_info: inspect.Type) -> Any:
    match type_info:
        case inspect.StructType(cls=struct_class, fields=fields):
            return {
                "type": "record",
                "name": struct_class.__name__,
                "fields": list(map(_convert_field, fields)),
            }
        case inspect.ListType(item_type=item_type) | inspect.VarTupleType(item_type=item_type):
            return {"type": "array", "items": _convert_type(item_type)}
        case inspect.UnionType(types=types):
            [branch] = [branch for branch in types if not isinstance(branch, inspect.NoneType)]
            return ["null", _convert_type(branch)]
    return _PRIMITIVES[type(type_info)]


def _convert_field(field: inspect.Field) -> dict[str, Any]:
    name = field.encode_name
    if isinstance(field.type, inspect.DictType):
        return {"name": name, "type": ["null", {"type": "string", JSON_TEXT_PROPERTY: True}], "default": None}
    avro_type = _convert_type(field.type)
    if field.required:
        return {"name": name, "type": avro_type}
    if field.default_factory is not msgspec.NODEFAULT:
        default = field.default_factory()
    elif (default := field.default) in (msgspec.NODEFAULT, msgspec.UNSET):  # the key may be absent
        return {"name": name, "type": ["null", avro_type], "default": None}
    return {
        "name": name,
        "type": avro_type,
        "default": list(default) if isinstance(default, tuple) else default,
    }


if __name__ == "__main__":
    print(json.dumps(build_event_schema(), indent=2))
