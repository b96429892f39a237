"""Formatting of text for terminals."""

import re

# C0 and C1 controls, and the bidirectional overrides and isolates.
_CONTROL_CHARACTER = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def strip_control_characters(text: str) -> str:
    """Replace each character that a terminal would interpret with a space."""
    return _CONTROL_CHARACTER.sub(" ", text)


def format_count(count: int, noun: str) -> str:
    """Return, for example, "1 paper" or "1,200 papers"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
