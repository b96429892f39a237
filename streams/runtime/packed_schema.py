"""A faster form of aiokafka's protocol `Schema`, for the rows that each fetch has for every partition."""

import struct
from collections.abc import Sequence
from io import BytesIO
from itertools import groupby
from typing import Any

from aiokafka.protocol.types import Array, Int16, Int32, Int64, Schema

_FORMAT_CHARACTERS = {Int16: "h", Int32: "i", Int64: "q"}


class PackedSchema(Schema):
    """Converts each run of integer fields with one `struct` call, where `Schema` makes two per field."""

    def __init__(self, schema: Schema) -> None:
        super().__init__(*zip(schema.names, schema.fields, strict=True))
        self._steps: list[tuple[Any, int]] = []
        """A `struct.Struct` and its number of fields, or any other field and 0."""
        for is_integer, fields in groupby(schema.fields, _FORMAT_CHARACTERS.__contains__):
            if is_integer:
                characters = "".join(_FORMAT_CHARACTERS[field] for field in fields)
                self._steps.append((struct.Struct(f">{characters}"), len(characters)))
            else:
                self._steps += [(field, 0) for field in fields]

    def encode(self, item: Sequence[Any]) -> bytes:
        parts, index = [], 0
        for codec, count in self._steps:
            parts.append(codec.pack(*item[index : index + count]) if count else codec.encode(item[index]))
            index += count or 1
        return b"".join(parts)

    def decode(self, data: BytesIO) -> tuple[Any, ...]:
        values: tuple[Any, ...] = ()
        for codec, count in self._steps:
            values += codec.unpack(data.read(codec.size)) if count else (codec.decode(data),)
        return values


def pack_array_items(schema: Schema) -> None:
    """Replace the item schema of each array in `schema`, at any depth, with a `PackedSchema`."""
    for field in schema.fields:
        if isinstance(field, Array) and isinstance(item_schema := field.array_of, Schema):
            pack_array_items(item_schema)
            if not item_schema.has_tagged_fields:
                field.array_of = PackedSchema(item_schema)
