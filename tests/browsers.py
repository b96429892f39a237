"""Fixtures that drive the Chromium found on PATH."""

import os
import shutil
from contextlib import closing, contextmanager

import pytest
from playwright.sync_api import sync_playwright

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
TIMEOUT_MS = 60_000
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@contextmanager
def launch_chromium():
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS)
        yield chromium
        chromium.close()


@pytest.fixture(scope="module")
def browser():
    """Module-scoped, because Playwright's running event loop makes `asyncio.run` fail in other tests."""
    if not CHROMIUM:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH")
    with launch_chromium() as chromium:
        yield chromium


@contextmanager
def open_page(browser, **context_options):
    """Yield a page, and fail if `page.errors` holds a console error, an uncaught exception or an alert.

    Failed requests are not errors, since tests cause them on purpose. Confirmation dialogs are accepted.
    """
    context = browser.new_context(
        **{"viewport": {"width": 1280, "height": 900}, "locale": "en-GB"} | context_options
    )
    page = context.new_page()
    page.set_default_timeout(TIMEOUT_MS)
    page.errors = []

    def on_console_message(message):
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            page.errors.append(message.text)

    def on_dialog(dialog):
        if dialog.type != "confirm":
            page.errors.append(f"{dialog.type}: {dialog.message}")
        dialog.accept()

    page.on("console", on_console_message)
    page.on("pageerror", lambda error: page.errors.append(str(error)))
    page.on("dialog", on_dialog)
    with closing(context):
        yield page
    assert page.errors == []


@pytest.fixture
def page(browser):
    with open_page(browser) as page:
        yield page


@pytest.fixture
def phone(browser):
    """A page on a narrow touch screen."""
    with open_page(browser, viewport={"width": 360, "height": 640}, has_touch=True, is_mobile=True) as page:
        yield page
