from playwright.sync_api import expect

from tests.browsers import TIMEOUT_MS, browser, page, phone  # noqa: F401

expect.set_options(timeout=TIMEOUT_MS)
