"""Decode and encode the bytes of a Kafka record or an HTTP body, as JSON or MessagePack."""

import codecs
import json
import re
from functools import cache
from itertools import islice
from typing import Any, Literal

import msgspec

from schemas.errors import InvalidPaperError
from schemas.event import Event
from schemas.limits import MAX_BYTES, create_depth_error, create_size_error, create_surrogate_error

Encoding = Literal["json", "msgpack", "avro"]

CONTENT_TYPES = {"json": "application/json", "msgpack": "application/msgpack", "avro": "application/avro"}
ENCODERS = {"json": msgspec.json.Encoder().encode, "msgpack": msgspec.msgpack.Encoder().encode}

MAX_VALUE_COUNT = 500_000
"""Of the keys, scalars and containers in one record. Each takes up to about 100 bytes once decoded."""

_decode_json, _decode_msgpack = msgspec.json.Decoder().decode, msgspec.msgpack.Decoder().decode

# The start of each JSON value: a string, a container, or a number or literal.
_JSON_VALUE = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|[\[{]|[^\s,:"\[\]{}]++', re.DOTALL)
_MSGPACK_MAP_TYPES = frozenset([*range(0x80, 0x90), 0xDE, 0xDF])
_MSGPACK_ARRAY_TYPES = frozenset([*range(0x90, 0xA0), 0xDC, 0xDD])

_UNSUPPORTED_FORMATS = {
    b"\x00\x00": "a Schema Registry's wire format (set --schema-registry)",
    b"Obj\x01": "an Avro container file",
    b"\xc3\x01": "Avro's single-object encoding",
    b"%PDF": "a PDF",
    b"\x1f\x8b": "gzip",
    b"\x80\x04\x95": "a Python pickle",
    b"\x80\x05\x95": "a Python pickle",
    b"\xff\xfe": "UTF-16",
    b"<": "XML",
}


def is_msgpack(value: bytes) -> bool:
    """A MessagePack map or array starts with a byte that cannot start JSON text."""
    return bool(value) and 0x80 <= value[0] <= 0xDF


def decode(value: bytes) -> Any:
    """Return the built-in objects that `value` encodes, or raise `InvalidPaperError`."""
    if len(value) > MAX_VALUE_COUNT:  # a shorter value cannot exceed either limit
        _check_limits(value)
    try:
        try:
            return _decode_msgpack(value) if is_msgpack(value) else _decode_json(value)
        except (msgspec.DecodeError, TypeError) as error:
            return _decode_lenient_json(value, error)
    except UnicodeDecodeError as error:
        byte = error.object[error.start]
        raise InvalidPaperError(
            "invalid_text", f"the text is not valid UTF-8 (at the byte {byte:#04x})"
        ) from None
    except RecursionError:
        raise create_depth_error() from None


def decode_event[T = Event](value: bytes, event_type: type[T] = Event) -> T:  # type: ignore[assignment]
    """Decode a JSON or MessagePack event. `ValueDecoder.decode_event` also handles Avro."""
    if value.startswith(b"\x00"):
        raise InvalidPaperError("undecodable", "the event is Avro: set --schema-registry")
    return _create_typed_decoder(event_type, is_msgpack(value)).decode(value)  # type: ignore[arg-type]


def create_count_error() -> InvalidPaperError:
    return InvalidPaperError(
        "too_large", f"the record holds more than the limit of {MAX_VALUE_COUNT:,} values"
    )


@cache
def _create_typed_decoder(event_type: type, use_msgpack: bool) -> Any:
    return (msgspec.msgpack.Decoder if use_msgpack else msgspec.json.Decoder)(event_type)


def _check_limits(value: bytes) -> None:
    """Count the values without building them: a byte of input can decode to an object of 64 bytes or more."""
    if len(value) > MAX_BYTES:
        raise create_size_error()
    if is_msgpack(value):
        value_count = _count_msgpack_values(value)
    else:
        value_count = sum(1 for _ in islice(_JSON_VALUE.finditer(value), MAX_VALUE_COUNT + 1))
    if value_count > MAX_VALUE_COUNT:
        raise create_count_error()


def _count_msgpack_values(value: bytes) -> int:
    """Add up the declared container lengths, stopping at `MAX_VALUE_COUNT` or at malformed data."""
    import msgpack

    unpacker = msgpack.Unpacker(max_buffer_size=MAX_BYTES)
    unpacker.feed(value)
    declared_count, read_count = 1, 0
    try:
        while read_count < declared_count <= MAX_VALUE_COUNT:
            type_byte = value[unpacker.tell()]
            if type_byte in _MSGPACK_MAP_TYPES:
                declared_count += 2 * unpacker.read_map_header()
            elif type_byte in _MSGPACK_ARRAY_TYPES:
                declared_count += unpacker.read_array_header()
            else:
                unpacker.skip()
            read_count += 1
    except msgpack.UnpackException, ValueError, IndexError:
        return read_count  # the decoder reports the error
    return declared_count


def _decode_lenient_json(value: bytes, error: Exception) -> Any:
    """Accept NaN, which Python and pandas write for a missing value, and a UTF-8 byte order mark."""
    for prefix, description in _UNSUPPORTED_FORMATS.items():
        if value.startswith(prefix):
            raise InvalidPaperError(
                "undecodable", f"the value looks like {description}, not JSON or MessagePack"
            )
    if is_msgpack(value):
        raise InvalidPaperError("undecodable", f"the value is not valid MessagePack: {error}")
    text = value.removeprefix(codecs.BOM_UTF8).decode()
    try:
        record = json.loads(text)
        json.dumps(record, ensure_ascii=False).encode()
        return record
    except UnicodeEncodeError:
        raise create_surrogate_error() from None
    except ValueError as cause:
        detail = str(error)
        if isinstance(cause, json.JSONDecodeError):
            detail = f"{cause.msg.removesuffix(' at')} at character {cause.pos + 1}"
        raise InvalidPaperError("undecodable", f"the record is not valid JSON: {detail}") from None
