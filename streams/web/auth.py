"""Access control, and the middleware that applies it to every request."""

import hmac
from base64 import b64decode
from collections.abc import Callable
from functools import lru_cache
from ipaddress import ip_address
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware
from yarl import URL

from schemas.errors import OptionError, PaperwireError
from streams.web.errors import ApiError, create_error_response

PUBLIC_PATHS = frozenset({"/healthz", "/readyz", "/metrics"})
MIN_TOKEN_LENGTH = 16


def create_auth_middleware(get_bind_address: Callable[[], str], token: str) -> Middleware:
    """Return a middleware that rejects unauthorized requests, and converts errors to responses.

    With a `token`, every path outside `PUBLIC_PATHS` requires it. Without one, the server must listen on a
    loopback address, and the request must be addressed to one.
    """

    @web.middleware
    async def handle_request(request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            if request.path not in PUBLIC_PATHS:
                _reject_cross_site_request(request)
                if token:
                    _require_token(token, request.headers.get("Authorization", ""))
                else:
                    _require_loopback(get_bind_address(), request.host)
            return await handler(request)
        except (PaperwireError, web.HTTPClientError) as error:
            return create_error_response(request, error)

    return handle_request


def read_token(path: str) -> str:
    """Return the token in the file that --web-token-file names, or "" if `path` is empty."""
    if not path:
        return ""
    try:
        token = Path(path).read_text(encoding="utf-8-sig").strip()
    except (OSError, UnicodeDecodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
        raise OptionError(f"Cannot read --web-token-file {path}: {cause}.") from None
    if len(token) < MIN_TOKEN_LENGTH or not token.isprintable():
        raise OptionError(
            f"--web-token-file {path} must hold one line of at least {MIN_TOKEN_LENGTH} characters. "
            "`openssl rand -hex 24` generates one."
        )
    return token


def _reject_cross_site_request(request: web.Request) -> None:
    """Browsers send `Sec-Fetch-Site` or `Origin`. Other clients send neither, and pass."""
    if fetch_site := request.headers.get("Sec-Fetch-Site"):
        is_same_origin = fetch_site in ("same-origin", "none")
    else:  # browsers omit Sec-Fetch-Site on plain HTTP to a non-loopback address
        origin = request.headers.get("Origin")
        is_same_origin = origin is None or origin.partition("://")[2] == request.host
    if not is_same_origin and (request.method, request.path) != ("GET", "/"):
        raise ApiError(403, "Pages of other sites cannot use this API.")


@lru_cache(maxsize=64)  # parsing both addresses costs a tenth of a one-paper request
def _require_loopback(bind_address: str, host_header: str) -> None:
    if not _is_loopback(bind_address):
        raise ApiError(
            403,
            f"This worker listens on {bind_address}, where only health and metrics are public. "
            "Start it with `--web-token-file` to use the dashboard and the API.",
        )
    try:
        host = URL(f"//{host_header}").host or ""
    except ValueError:
        host = ""
    if not _is_loopback(host):  # prevents DNS rebinding
        raise ApiError(403, "Without `--web-token-file`, the host must be localhost or a loopback address.")


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _require_token(token: str, authorization: str) -> None:
    scheme, _, credentials = authorization.encode(errors="replace").partition(b" ")
    if scheme.lower() == b"basic":
        try:
            credentials = b64decode(credentials).partition(b":")[2]
        except ValueError:
            credentials = b""
    if not hmac.compare_digest(credentials.strip(), token.encode()):
        raise ApiError(
            401,
            "The token is missing or wrong. It is in the worker's `--web-token-file`. In a browser, give it "
            "as the password of any user name. From a program, send `Authorization: Bearer TOKEN`.",
            {"WWW-Authenticate": 'Basic realm="paperwire", charset="UTF-8"'},
        )
