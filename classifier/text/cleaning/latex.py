"""Converting LaTeX's commands, accents, braces and quotes to plain text, in one pass."""

import re
import unicodedata
from functools import cache

from classifier.text.cleaning.maths import OMISSION, strip_maths

_MARKS = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327\u0328\u0331"
_ACCENTS = dict(zip("`'^~=u.\"rHvdckb", _MARKS, strict=True))
_ARGUMENT = r"\s?\{(?:[^{}]{0,300}+(?:\{[^{}]{0,100}+\})?){0,5}+\}"
_COMMAND = re.compile(
    r"\\(?:"
    r"""(?P<accent>[`'^~=."]|[urHvdckb](?=[ {])) ?"""
    r"(?:\{\\?(?P<braced>[A-Za-z]) ?\}|(?P<bare>\\[ij](?![a-z]) ?|[A-Za-z]))"
    r"|(?P<reference>[a-z]{0,5}[cC]ite[a-z]{0,7}|(?:eq|auto|page|[cC])?ref|url|doi|includegraphics|unicode)"
    rf"\*?(?:\[[^\[\]]{{0,100}}+\]){{0,2}}{_ARGUMENT}"
    rf"|(?:href|label|begin|end|(?:text)?color|[hv]space|usepackage|documentclass|index)\*?{_ARGUMENT}"
    r"|(?P<name>[A-Za-z]++)(?P<after>\{\}|\*?\{| ?)"
    r"|(?P<sign>[^A-Za-z]))"
)
_BRACE_PLACEHOLDERS = "\x01\x02"  # placeholders for escaped braces while the others are removed
_SIGNS = (
    {"{": _BRACE_PLACEHOLDERS[0], "}": _BRACE_PLACEHOLDERS[1]}
    | dict.fromkeys("-/@!()[]", "")
    | dict.fromkeys(",;:\\", " ")
)
_REPLACEMENTS = {
    "": "em bf it rm sf tt sc sl cal bfseries itshape scshape ttfamily small footnotesize large Large "
    "noindent xspace relax protect texttrademark textregistered",
    "\n\n": "par item section subsection paragraph",
    " ": "newline linebreak quad qquad textsuperscript",
    f" {OMISSION} ": "footnote thanks",
    OMISSION: "ldots dots",
    "©": "copyright",
} | {logo: logo for logo in ("TeX", "LaTeX", "BibTeX")}
_TEXT_BY_COMMAND = {name: text for text, names in _REPLACEMENTS.items() for name in names.split()}


def strip_latex(text: str) -> str:
    text = strip_maths(text)
    if "\\" in text:
        text = _COMMAND.sub(_replace_command, text)
    text = text.replace("{", "").replace("}", "").replace("~", " ")
    if "`" in text:
        text = text.replace("``", '"').replace("''", '"')
    return text.replace(_BRACE_PLACEHOLDERS[0], "{").replace(_BRACE_PLACEHOLDERS[1], "}")


def _replace_command(match: re.Match[str]) -> str:
    if sign := match["sign"]:
        return _SIGNS.get(sign, sign)
    if accent := match["accent"]:
        return unicodedata.normalize(
            "NFC", (match["braced"] or match["bare"].strip("\\ ")) + _ACCENTS[accent]
        )
    name, after = match["name"], match["after"]
    if not name:
        return OMISSION if match["reference"] else ""
    space = " " if after == " " else ""
    if name in _TEXT_BY_COMMAND:
        return _TEXT_BY_COMMAND[name] + (space if _TEXT_BY_COMMAND[name] or name == "xspace" else "")
    if after.endswith("{"):  # a font command or a macro, whose argument is text
        return ""
    if symbol := _load_symbols().get(name):
        # TeX drops the space after a command. Authors rely on that only within a word, as in Stra\ss e.
        return symbol if symbol.isalpha() and len(name) <= 2 and name not in ("mu", "pi") else symbol + space
    start = match.start()
    return f"/{name}{space}" if match.string[start - 1 : start].isalnum() else OMISSION + space  # TCP\IP


@cache
def _load_symbols() -> dict[str, str]:
    """Return the commands that denote one character. pylatexenc's parser takes milliseconds per abstract."""
    from pylatexenc.latexencode import get_builtin_uni2latex_dict

    symbols = {"textendash": "–", "textemdash": "—", "to": "→", "le": "≤", "ge": "≥"}
    symbols |= {"epsilon": "ε", "varepsilon": "ε"}
    for code_point, latex in get_builtin_uni2latex_dict().items():
        if match := re.fullmatch(r"\\(?:ensuremath\{\\)?([A-Za-z]+)\}?", latex):
            symbols.setdefault(match[1], chr(code_point))
    return symbols
