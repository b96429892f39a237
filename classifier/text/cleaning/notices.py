"""Removing copyright notices, whose publishers and venues would be matched as topics."""

import re

_TAIL_LENGTH = 400
"""A notice that starts within this many characters of the end runs to the end."""

_YEAR = r"(?:19|20)\d\d"
_SENTENCE_START = r"(?:(?<![^\n])|(?<=[.!?)\"”])|(?<=[.!?)\"”] ))"
_START = re.compile(
    r"(?=[©C(TPA])(?:"
    rf"(?:Crown )?(?:Copyright|COPYRIGHT):? ?(?:©|\([cC]\))|© ?{_YEAR}|{_SENTENCE_START}(?:©"
    rf"|(?:Crown )?Copyright:? (?:{_YEAR}(?=[,.]| [A-Z]| by )|(?:is )?held by)"
    rf"|\([cC]\) ?(?:{_YEAR}(?=[,.]| [A-Z]| by )|The Author)"
    r"|This article is protected by copyright|Published by (?:Elsevier|Springer|Oxford|Wiley|IOP|AIP)"
    r"|All [rR]ights [rR]eserved))"
)
_SMALL_WORDS = "and|of|for|by|the|part|under|exclusive|licen[cs]e|to|on|behalf"
_NAME = rf"(?:[A-Z(][\w()+&'/-]*+|\d[\d-]*+|[&©]|(?:{_SMALL_WORDS})\b)"
_REST = re.compile(
    rf"(?:(?:[ ,]*+{_NAME}){{0,30}}+(?:\.(?:[A-Z]\.)*|(?=\n))"  # names up to a full stop
    r"|(?: ?\d{4},?)?(?:(?: [A-Z]\w+){0,4}? (?:Ltd|Inc|IEEE|ACM|GmbH|Elsevier(?! Ltd)))?) ?"
)


def has_copyright_marker(text: str) -> bool:
    """A quick test with no false negatives. Single characters are tested first, which is much faster."""
    tail = text[-_TAIL_LENGTH:]
    return (
        "©" in text
        or ("C" in tail and ("Copyright" in tail or "(C)" in tail))
        or ("(" in tail and "(c)" in tail)
        or ("P" in tail and "Published by" in tail)
        or text.startswith(("Copyright", "(C)", "(c)"))
        or text.endswith("eserved.")
    )


def strip_copyright(text: str) -> str:
    """Remove a final notice whole. From one elsewhere, remove only the notice and its proper names."""
    parts: list[str] = []
    position, follows_text = 0, False
    while notice := _START.search(text, position):
        parts.append(text[position : notice.start()])
        follows_text |= bool(parts[-1].strip())
        if follows_text and len(text) - notice.start() <= _TAIL_LENGTH and "\n" not in text[notice.start() :]:
            return "".join(parts)
        position = _REST.match(text, notice.end()).end()  # type: ignore[union-attr]
    return "".join([*parts, text[position:]])
