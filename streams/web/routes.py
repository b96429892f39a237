"""Endpoint declarations, from which both the request handlers and the OpenAPI document are built."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any

import msgspec
from aiohttp import web

from schemas.limits import MAX_BYTES
from streams.web.errors import ApiError

JSON = "application/json"
SECURITY_HEADERS = {"Cross-Origin-Resource-Policy": "same-origin", "X-Content-Type-Options": "nosniff"}
API_HEADERS = SECURITY_HEADERS | {"Cache-Control": "no-store"}
_JSON_HEADERS = API_HEADERS | {"Content-Type": JSON}


@dataclass(frozen=True)
class Route:
    """An endpoint. The handler's docstring is its description in the OpenAPI document.

    The handler takes the request and then, if `query` is set, the parsed query. It returns a value of type
    `response`, that value encoded as JSON, or a complete response. In `response` and `body`, a tuple is a
    union of types, and a list is an array of its one type.
    """

    method: str
    path: str
    handler: Callable[..., Awaitable[Any]]
    response: Any
    query: type[msgspec.Struct] | None = None
    body: Any = None
    errors: tuple[int, ...] = ()
    body_content_type: str = JSON
    response_content_type: str = JSON

    async def handle_request(self, request: web.Request) -> web.StreamResponse:
        if self.query:
            result = await self.handler(request, parse_parameters(request.query, self.query))
        else:
            result = await self.handler(request)
        if type(result) is not bytes:
            if isinstance(result, web.StreamResponse):
                return result
            result = msgspec.json.encode(result)
        return web.Response(body=result, headers=_JSON_HEADERS)


def parse_parameters[T](parameters: Mapping[str, str], parameter_type: type[T]) -> T:
    """Convert the strings of a query or form to `parameter_type`, or raise status 400."""
    try:
        return msgspec.convert(dict(parameters), parameter_type, strict=False)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise ApiError(400, f"Invalid parameter: {error}") from None


async def read_body(request: web.Request, max_bytes: int = MAX_BYTES) -> bytes:
    """Return the decompressed body. Raise status 413 as soon as it is known to exceed `max_bytes`."""
    content, size = request.content, 0
    chunks: list[bytes] = []
    try:
        while max(size, request.content_length or 0) <= max_bytes:
            if content.at_eof():
                return b"".join(chunks)
            chunks.append(await content.readany())
            size += len(chunks[-1])
    except web.RequestPayloadError, ConnectionError:
        raise ApiError(400, "The body is truncated, or does not match its Content-Encoding.") from None
    raise ApiError(413, f"The body exceeds the limit of {max_bytes:,} bytes.")


async def read_json_body[T](request: web.Request, body_type: type[T], max_bytes: int = 1 << 20) -> T:
    require_content_type(request)
    try:
        return msgspec.json.decode(await read_body(request, max_bytes), type=body_type)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise ApiError(400, f"Invalid body: {error}") from None


def require_content_type(request: web.Request, content_type: str = JSON) -> None:
    """For JSON this also prevents CSRF: another site cannot send that type without a CORS preflight."""
    if request.content_type != content_type:
        raise ApiError(415, f"Send the header `Content-Type: {content_type}`.")
