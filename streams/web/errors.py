"""Converting exceptions to HTTP error responses: JSON for programs, and a page for browsers."""

import base64
import hashlib
import html
from collections.abc import Mapping
from http import HTTPStatus

import msgspec
from aiohttp import web

from schemas.errors import InvalidPaperError, PaperwireError
from streams.index.errors import IndexUnavailableError, InvalidCursorError, UnknownTopicError
from streams.kafka.errors import BrokerError
from streams.kafka.schema_registry import RegistryConfigError, RegistryUnavailableError

ANNIF_PREFIX = "/v1/"

_STATUS_BY_REASON = {"undecodable": 400, "invalid_text": 400, "too_large": 413}
_UNAVAILABLE_ERRORS = (BrokerError, IndexUnavailableError, RegistryConfigError, RegistryUnavailableError)
# The page cannot link to a style sheet, because static files also require the token.
_PAGE_STYLE = (
    ":root{color-scheme:light dark}"
    "body{max-width:36em;margin:18vh auto;padding:0 20px;font:16px/1.5 system-ui,sans-serif}"
    "h1{font:700 26px Georgia,serif}code{font-size:.9em}"
)
_PAGE_STYLE_HASH = base64.b64encode(hashlib.sha256(_PAGE_STYLE.encode()).digest()).decode()
_PAGE_POLICY = f"default-src 'none'; style-src 'sha256-{_PAGE_STYLE_HASH}'; frame-ancestors 'none'"
_PAGE_TITLES = {401: "Sign-in required", 403: "Access denied"}


class ErrorResponse(msgspec.Struct, omit_defaults=True):
    """`error` is the cause. For an invalid paper, `reason` is the code that its dead letter would have."""

    error: str
    reason: str = ""


class ProblemDetails(msgspec.Struct):
    """An error of the Annif-compatible API, in the format of RFC 9457."""

    type: str
    title: str
    status: int
    detail: str


class ApiError(PaperwireError):
    """A failure with an explicit HTTP status."""

    def __init__(self, status: int, message: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(message)
        self.status, self.headers = status, dict(headers or {})


def create_error_response(
    request: web.Request, exception: PaperwireError | web.HTTPException
) -> web.Response:
    """Return the error in the format that the path and the `Accept` header select."""
    error = _to_api_error(exception)
    message = str(error).encode(errors="backslashreplace").decode()
    headers, status = {"Cache-Control": "no-store", **error.headers}, error.status
    if request.method == "GET" and "text/html" in request.headers.get("Accept", ""):
        headers["Content-Security-Policy"] = _PAGE_POLICY
        page = _render_error_page(status, message)
        return web.Response(text=page, status=status, headers=headers, content_type="text/html")
    if request.path.startswith(ANNIF_PREFIX):
        body = msgspec.json.encode(ProblemDetails("about:blank", HTTPStatus(status).phrase, status, message))
        return web.Response(
            body=body, status=status, headers=headers, content_type="application/problem+json"
        )
    reason = exception.reason if isinstance(exception, InvalidPaperError) else ""
    body = msgspec.json.encode(ErrorResponse(message, reason))
    return web.Response(body=body, status=status, headers=headers, content_type="application/json")


def _to_api_error(exception: PaperwireError | web.HTTPException) -> ApiError:
    match exception:
        case ApiError():
            return exception
        case InvalidPaperError():
            status = _STATUS_BY_REASON.get(exception.reason, 422)
        case InvalidCursorError():
            status = 400
        case UnknownTopicError():
            status = 404
        case web.HTTPMethodNotAllowed():
            message = (
                f"This path takes {' or '.join(sorted(exception.allowed_methods))}, not {exception.method}."
            )
            return ApiError(405, message, {"Allow": exception.headers["Allow"]})
        case web.HTTPNotFound():
            return ApiError(404, "There is no such path. /api/openapi.json lists the API's paths.")
        case web.HTTPException():
            status = exception.status
        case _:
            status = 503 if isinstance(exception, _UNAVAILABLE_ERRORS) else 409
    return ApiError(status, str(exception))


def _render_error_page(status: int, message: str) -> str:
    title = _PAGE_TITLES.get(status, HTTPStatus(status).phrase)
    spans = html.escape(message).split("`")
    text = "".join(f"<code>{span}</code>" if index % 2 else span for index, span in enumerate(spans))
    retry_link = '<p><a href="">Sign in</a></p>' if status == 401 else ""
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{title} · paperwire</title><style>{_PAGE_STYLE}</style>"
        f"<main><h1>{title}</h1><p>{text}</p>{retry_link}</main></html>"
    )
