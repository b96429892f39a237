"""Errors that users can act on."""


class PaperwireError(Exception):
    """An error whose message names the cause and the remedy. Commands print it without a traceback."""


class OptionError(PaperwireError, ValueError):
    """An option has an invalid value."""


class InvalidPaperError(PaperwireError, ValueError):
    """One record cannot be converted to a paper. Other records are unaffected.

    `reason` is a code from the table in docs/inputs.md, and `detail` is the message.
    """

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(reason, detail)
        self.reason = reason
        self.detail = detail

    def __str__(self) -> str:
        return self.detail


class InvalidFileError(PaperwireError):
    """A file cannot be read at all, or not beyond `location` (such as `line 12`).

    `reason` is `unknown_format` or `damaged_file`.
    """

    def __init__(self, detail: str, reason: str = "unknown_format", location: str = "") -> None:
        super().__init__(detail)
        self.reason = reason
        self.location = location
