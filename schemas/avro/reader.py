"""Convert Avro values of any writer's schema to JSON, within the limits of `schemas.limits`."""

import io
import json
from collections.abc import Iterator, Sequence
from typing import Any

import fastavro
import msgspec
from fastavro.io.binary_decoder import BinaryDecoder
from fastavro.schema import SchemaParseException

from schemas.avro.event_schema import NAMESPACE
from schemas.codec import MAX_VALUE_COUNT, create_count_error
from schemas.errors import InvalidPaperError
from schemas.event import Event
from schemas.limits import MAX_BYTES, MAX_DEPTH, create_depth_error, create_size_error

_DECODE_ERRORS = (EOFError, ValueError, LookupError, ArithmeticError, TypeError, OSError, MemoryError)
_MAX_NESTING = 2 * MAX_DEPTH  # leaves room for an envelope; the normaliser applies the exact limit
_INFINITE = float("inf")


class AvroReader:
    def __init__(self, schema_text: str, referenced_schemas: Sequence[str] = ()) -> None:
        """`referenced_schemas` define the named types that the schema uses, dependencies first."""
        self._named_types: dict[str, Any] = {}
        try:
            for text in dict.fromkeys(referenced_schemas):
                fastavro.parse_schema(json.loads(text), self._named_types)
            self._schema: Any = fastavro.parse_schema(json.loads(schema_text), self._named_types)
        except (SchemaParseException, RecursionError, *_DECODE_ERRORS) as error:
            raise InvalidPaperError("unknown_schema", f"its Avro schema is invalid: {error}") from None
        name = self._schema.get("name") if isinstance(self._schema, dict) else None
        self._is_event, self._is_paper = name == f"{NAMESPACE}.Event", name == f"{NAMESPACE}.Paper"
        self._max_values_per_byte = self._compute_max_values(self._schema, frozenset())

    def transcode_to_json(self, payload: bytes) -> bytes:
        """Return `payload` as JSON. Dates and timestamps become ISO 8601 text, and bytes become Base64."""
        if len(payload) > MAX_BYTES and not self._is_event:
            raise create_size_error()
        try:
            if (len(payload) + 1) * self._max_values_per_byte > MAX_VALUE_COUNT:
                self._check_limits(payload)
            stream = io.BytesIO(payload)
            content: Any = fastavro.schemaless_reader(stream, self._schema)
            if stream.tell() < len(payload):
                raise ValueError(f"{len(payload) - stream.tell()} bytes follow the record")
            if self._is_paper:
                content = _convert_paper(content)
            return msgspec.json.encode(_convert_event(content) if self._is_event else content)
        except InvalidPaperError:
            raise
        except _DECODE_ERRORS as error:
            raise InvalidPaperError(
                "undecodable", f"the value does not match its Avro schema: {error!r}"
            ) from None

    def _resolve_type(self, schema: Any) -> Any:
        return self._named_types.get(schema, schema) if isinstance(schema, str) else schema

    def _compute_max_values(self, schema: Any, enclosing_names: frozenset[str]) -> float:
        """Return an upper bound on the values that one byte can produce.

        It is infinite for a recursive schema, and for an array of items that may take no bytes.
        """
        match self._resolve_type(schema):
            case [*branches]:
                return max(
                    [self._compute_max_values(branch, enclosing_names) for branch in branches], default=1
                )
            case {"name": name, "fields": fields}:
                if name in enclosing_names:
                    return _INFINITE
                return 1 + sum(
                    self._compute_max_values(field["type"], enclosing_names | {name}) for field in fields
                )
            case {"items": items} | {"values": items}:
                bound = self._compute_max_values(items, enclosing_names)
                return _INFINITE if bound == _INFINITE or self._is_zero_width(items) else 1 + bound
        return 1

    def _is_zero_width(self, schema: Any) -> bool:
        match self._resolve_type(schema):
            case "null" | {"type": "null"} | {"size": 0}:
                return True
            case {"fields": fields}:
                return all(self._is_zero_width(field["type"]) for field in fields)
        return False

    def _check_limits(self, payload: bytes) -> None:
        """Walk `payload` without building values. fastavro limits neither their count nor their depth."""
        decoder = BinaryDecoder(io.BytesIO(payload))
        stack: list[Iterator[Any]] = [iter([self._schema])]
        value_count = 0
        while stack:
            if (schema := next(stack[-1], None)) is None:
                stack.pop()
                continue
            if (value_count := value_count + 1) > MAX_VALUE_COUNT:
                raise create_count_error()
            if isinstance(schema, list):
                schema = schema[decoder.read_index()]
            match self._resolve_type(schema):
                case {"fields": fields}:
                    stack.append(field["type"] for field in fields)
                case {"items": items}:
                    stack.append(_iterate_blocks(decoder, [items]))
                case {"values": values}:
                    stack.append(_iterate_blocks(decoder, ["string", values]))
                case {"size": size}:
                    decoder.read_fixed(size)
                case {"type": primitive} | primitive:
                    getattr(decoder, "read_bytes" if primitive == "string" else f"read_{primitive}")()
            if len(stack) > _MAX_NESTING:
                raise create_depth_error()


def _iterate_blocks(decoder: BinaryDecoder, item_schemas: list[Any]) -> Iterator[Any]:
    """Yield `item_schemas` once per item of an array or map, reading block headers as they are reached."""
    while item_count := decoder.read_long():
        if item_count < 0:
            decoder.read_long()  # the block's size in bytes
        for _ in range(abs(item_count)):
            yield from item_schemas


def _convert_event(content: dict[str, Any]) -> Event:
    """Return the event whose JSON is the same as if the worker had written JSON."""
    content = _drop_null_fields(content)
    if paper := content.get("paper"):
        paper["extra"] = msgspec.json.decode(paper.get("extra", "{}"))
    if dewey := content.get("dewey"):
        dewey.setdefault("class", None)  # the one required field that may be null
    return msgspec.convert(content, Event)


def _convert_paper(content: dict[str, Any]) -> dict[str, Any]:
    """Return the fields that `publish` would have written as JSON. `codec.decode` validates `extra` later."""
    if isinstance(extra := content.get("extra"), str):
        content["extra"] = msgspec.Raw(extra)
    return {name: value for name, value in content.items() if value or value == 0}


def _drop_null_fields(record: dict[str, Any]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in record.items():
        if isinstance(value, dict):
            fields[name] = _drop_null_fields(value)
        elif isinstance(value, list) and value and isinstance(value[0], dict):
            fields[name] = list(map(_drop_null_fields, value))
        elif value is not None:
            fields[name] = value
    return fields
