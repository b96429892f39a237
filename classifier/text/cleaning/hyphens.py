"""Restoring dashes that were typed as hyphens, and words that were hyphenated at a line break."""

import re
from functools import cache
from pathlib import Path

WORDS_PATH = Path(__file__).with_name("words.txt")

_BREAK = re.compile(r"-(?=[- \n])(?:--?|(?<=[^\W_]-)(?: ?\n[ \t]{0,40}| )([^\W_]{1,40}))")
_DASHES = {"--": "–", "---": "—"}
_LETTERS = re.compile(r"[^\W\d_]{0,40}")
_CONJUNCTIONS = frozenset(
    ("and", "or", "to", "nor", "vs", "versus", "but", "as", "und", "oder", "bzw", "sowie", "bis")
)


def dehyphenate_text(text: str) -> str:
    return _BREAK.sub(_replace_break, text)


def _replace_break(match: re.Match[str]) -> str:
    """Join "algo-rithm" and "net-work", but not "real-time" or "short- and long-term"."""
    start, second = match.start(), match[1]
    if not second:
        return _DASHES[match[0]]
    first = _LETTERS.match(match.string[max(start - 40, 0) : start][::-1])[0][::-1]  # type: ignore[index]
    if second in _CONJUNCTIONS:
        return f"- {second}"
    words = _load_words()
    if first and second[0].isalpha() and first[-1].islower() == second[0].islower():
        if (first + second).lower() in words:
            return second
        is_compound = first.lower() in words and second.lower() in words
        if not is_compound and "\n" in match[0] and second[0].islower() and len(first) > 1:
            return second
    return f"-{second}" if "\n" in match[0] or second[0].islower() else match[0]


@cache
def _load_words() -> frozenset[str]:
    return frozenset(WORDS_PATH.read_text(encoding="utf-8").split())
