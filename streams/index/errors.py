"""Errors of index queries."""

from schemas.errors import PaperwireError


class IndexUnavailableError(PaperwireError):
    """The database does not exist yet, or cannot be read. HTTP status 503."""


class UnknownTopicError(PaperwireError):
    """The vocabulary has no such topic. HTTP status 404."""


class InvalidCursorError(PaperwireError):
    """`after` is not the `next` value of a page. HTTP status 400."""
