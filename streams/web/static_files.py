"""Serving the dashboard's HTML, CSS and JavaScript."""

from pathlib import Path

from aiohttp import web

from streams.web.routes import SECURITY_HEADERS

_STATIC_DIRECTORY = Path(__file__).with_name("static")
_CONTENT_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_HEADERS = SECURITY_HEADERS | {
    "Cache-Control": "no-cache",
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
}


def create_static_routes() -> list[web.RouteDef]:
    paths = {
        f"/static/{path.relative_to(_STATIC_DIRECTORY).as_posix()}": path
        for path in _STATIC_DIRECTORY.rglob("*.*")
        if path.suffix in _CONTENT_TYPES
    }
    paths["/"] = paths.pop("/static/index.html")
    return [_create_file_route(url, path) for url, path in paths.items()]


def _create_file_route(url: str, path: Path) -> web.RouteDef:
    # aiohttp's static handler uses threads, and under load each switch to a thread waits for a whole batch.
    async def serve_file(_: web.Request) -> web.Response:
        content_type = _CONTENT_TYPES[path.suffix]
        return web.Response(
            body=path.read_bytes(), headers=_HEADERS, content_type=content_type, charset="utf-8"
        )

    return web.get(url, serve_file)
