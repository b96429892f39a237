"""Locators and URLs for the dashboard's pages."""

from urllib.parse import urlencode

MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script>"


def get_view_url(worker, view, **parameters):
    return f"{worker.url}/#/{view}?{urlencode(parameters)}"


def get_card(page, title):
    return page.locator("section.card").filter(
        has=page.get_by_role("heading", name=title, exact=True, level=2)
    )


def get_metric(page, label):
    return page.locator(".metric", has=page.get_by_text(label, exact=True)).locator("strong")


def get_button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)
