"""Access control. Every server here listens on loopback; the middleware is only told another bind address."""

import asyncio

import pytest
from aiohttp import web
from aiohttp.test_utils import TestClient, TestServer

from schemas.errors import OptionError
from streams.web.auth import create_auth_middleware, read_token

TOKEN = "0123456789abcdef-test"
BEARER = {"Authorization": f"Bearer {TOKEN}"}


def get_response(bind_address, token, path, headers):
    """Return the status and the content type."""

    async def handle_request(_):
        return web.Response()

    async def send_request():
        application = web.Application(middlewares=[create_auth_middleware(lambda: bind_address, token)])
        application.router.add_route("*", "/{path:.*}", handle_request)
        async with TestClient(TestServer(application, host="127.0.0.1")) as client:
            response = await client.get(path, headers=headers)
            return response.status, response.content_type

    return asyncio.run(send_request())


@pytest.mark.parametrize(
    ("bind_address", "token", "path", "headers", "expected"),
    [
        ("127.0.0.1", "", "/api/feed", {}, 200),
        ("::1", "", "/api/feed", {"Host": "[::1]:6066"}, 200),
        ("localhost", "", "/api/feed", {"Host": "localhost:6066"}, 200),
        ("127.0.0.1", "", "/api/feed", {"Host": "other.example:6066"}, 403),
        ("127.0.0.1", "", "/", {"Host": "localhost.other.example"}, 403),
        ("127.0.0.1", "", "/api/feed", {"Origin": "http://other.example"}, 403),
        ("127.0.0.1", "", "/v1/projects", {"Origin": "http://other.example"}, 403),
        ("127.0.0.1", "", "/api/feed", {"Origin": "null"}, 403),
        ("127.0.0.1", "", "/api/feed", {"Sec-Fetch-Site": "same-site"}, 403),
        ("127.0.0.1", "", "/", {"Sec-Fetch-Site": "cross-site"}, 200),
        ("0.0.0.0", "", "/", {}, 403),
        ("", "", "/api/feed", {}, 403),
        ("0.0.0.0", "", "/healthz", {"Host": "worker.example"}, 200),
        ("0.0.0.0", TOKEN, "/metrics", {}, 200),
        ("0.0.0.0", TOKEN, "/", {}, 401),
        ("0.0.0.0", TOKEN, "/v1/projects", {}, 401),
        ("0.0.0.0", TOKEN, "/api/feed", {"Authorization": f"Bearer {TOKEN}x"}, 401),
        ("0.0.0.0", TOKEN, "/api/feed", {"Authorization": "Basic é"}, 401),
        ("0.0.0.0", TOKEN, "/api/feed", BEARER | {"Host": "worker.example"}, 200),
        ("0.0.0.0", TOKEN, "/api/feed", BEARER | {"Origin": "http://other.example"}, 403),
    ],
)
def test_access_rules(bind_address, token, path, headers, expected):
    assert get_response(bind_address, token, path, headers)[0] == expected


@pytest.mark.parametrize(
    ("path", "accept", "expected"),
    [
        ("/", "text/html,*/*", "text/html"),
        ("/api/feed", "*/*", "application/json"),
        ("/v1/projects", "*/*", "application/problem+json"),
    ],
)
def test_error_format_depends_on_the_client(path, accept, expected):
    assert get_response("127.0.0.1", TOKEN, path, {"Accept": accept}) == (401, expected)


def test_short_token_is_rejected(tmp_path):
    (tmp_path / "token").write_text("secret")
    with pytest.raises(OptionError, match="at least 16 characters"):
        read_token(str(tmp_path / "token"))
