"""Converting arbitrary values to the built-in types that both JSON and MessagePack can encode."""

import math
from collections.abc import Mapping
from datetime import date, time, timedelta
from typing import Any

from schemas.errors import InvalidPaperError
from schemas.limits import MAX_DEPTH, create_depth_error

_STRINGIFIED_TYPES = {"Decimal", "Period", "PosixPath", "UUID", "WindowsPath"}


def to_builtin_types(value: Any, depth: int = 0) -> Any:
    """Return a copy of `value` made of str, numbers, lists and dicts, or raise `InvalidPaperError`.

    NaN, NaT and NA become None.
    """
    value_type = type(value)
    if value_type is str or value_type is bool or value is None:
        return value
    if depth >= MAX_DEPTH:
        raise create_depth_error()
    if value_type is list:
        for item in value:
            if type(item) is not str:
                return [to_builtin_types(item, depth + 1) for item in value]
        return value[:]
    if value_type is dict:
        return {
            key if type(key) is str else to_field_name(key): (
                item if type(item) is str else to_builtin_types(item, depth + 1)
            )
            for key, item in value.items()
        }
    if value_type is int:
        if not -(2**63) <= value < 2**64:
            raise _create_encoding_error("an integer of more than 64 bits, which MessagePack cannot encode")
        return value
    if value_type is float:
        if math.isinf(value):
            raise _create_encoding_error("an infinite number, which JSON cannot encode")
        return None if math.isnan(value) else value
    return to_builtin_types(_convert_foreign_type(value), depth)


def to_field_name(key: Any) -> str:
    """Return a dict key as a str, or raise `InvalidPaperError` if it is neither a str nor an int."""
    if isinstance(key, str | int):
        return str(key)
    raise _create_encoding_error(f"a field name of type {type(key).__name__}, which JSON cannot encode")


def _convert_foreign_type(value: Any) -> Any:
    """Convert the outermost value. Types of numpy and pandas are recognised without importing either."""
    type_name = type(value).__name__
    if type_name in ("NAType", "NaTType"):
        return None
    if isinstance(value, date | time):
        return value.isoformat().removesuffix("T00:00:00")
    if isinstance(value, timedelta) or type_name in _STRINGIFIED_TYPES:
        return str(value)
    if hasattr(value, "dtype") and hasattr(value, "tolist") and type_name != "longdouble":
        return (value.astype("datetime64[s]") if value.dtype.kind == "M" else value).tolist()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, list | tuple):
        return list(value)
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    for base_type, convert in ((str, str.__str__), (int, int), (float, float)):
        if isinstance(value, base_type):
            return convert(value)
    is_binary = isinstance(value, bytes | bytearray | memoryview)
    description = "binary data" if is_binary else f"a value of type {type_name}"
    raise _create_encoding_error(f"{description}, which JSON cannot encode")


def _create_encoding_error(description: str) -> InvalidPaperError:
    return InvalidPaperError("unencodable", f"the record contains {description}")
