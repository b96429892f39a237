"""Removing LaTeX formulas, except for those that are part of a name such as `$k$-means`."""

import re
from functools import lru_cache

OMISSION = "…"
"""Replaces removed content, so that no phrase is matched across it."""

_ENVIRONMENTS = r"(?:equation|align|eqnarray|gather|multline|displaymath|math)\*?"
# Each body stops at the next opening delimiter of its kind, so no text is scanned twice.
_DOLLARS = re.compile(r"\$(?<!\\\$)(\$)?+((?:[^$\\]++|\\.)++)\$(?(1)\$?)", re.DOTALL)
_BRACKETS = re.compile(
    r"\\(?:[(\[](?<!\\\\.)((?:[^\\]++|\\[^()\[\]])*+)\\[)\]]"
    rf"|begin\{{{_ENVIRONMENTS}\}}((?:[^\\]++|\\(?!(?:begin|end)\{{{_ENVIRONMENTS}\}}))*+)"
    rf"\\end\{{{_ENVIRONMENTS}\}})"
)
_MAX_CACHED_LENGTH = 40  # formulas up to this length recur between papers

_FONT = re.compile(
    r"\\(?:text(?:bf|it|tt|sc|sf|rm|normal)?|math(?:bf|it|tt|sf|rm|cal)|emph|[mh]box|operatorname|underline"
    r"|boldsymbol|bm|bf|it|rm|sf|tt|sc|em)(?![A-Za-z]) ?|[{}]|\\(?=[ %])"
)
_WORDS = re.compile(r"[A-Za-z][A-Za-z\d]++(?:[ ,:'-]++[A-Za-z\d]++)*+[.:+]{0,2}")
_NUMBER = re.compile(r"\d[\d.,]*+ ?%?")
_GREEK = (
    "alpha|beta|gamma|delta|epsilon|varepsilon|theta|kappa|lambda|mu|nu|pi|rho|sigma|tau|phi|chi|psi|omega"
)
_SYMBOL = re.compile(rf"(?:[^\W_]{{1,20}}|\\(?i:{_GREEK}|ell))?(?:[_^][A-Za-z\d])?")
_JOINED = re.compile(r"[-–]?[A-Za-z]| (?:nearest|means|medoids)")
_NOT_PROSE = re.compile(r"\{[^{}]*+\}|\\[A-Za-z]++")
_PROSE = re.compile(r"(?<![A-Za-z])[A-Za-z]{2,}+[,.]?\s++[A-Za-z]{3}")


def strip_maths(text: str) -> str:
    if "$" in text:
        text = _replace_formulas(_DOLLARS, text)
    return _replace_formulas(_BRACKETS, text) if "\\" in text else text


def _replace_formulas(formulas: re.Pattern[str], text: str) -> str:
    parts: list[str] = []
    copied_end = position = 0
    while match := formulas.search(text, position):
        start, position = match.span()
        formula = match[match.lastindex or 0]
        replacement, symbol, is_prose = (
            _parse_cached_formula(formula) if len(formula) <= _MAX_CACHED_LENGTH else _parse_formula(formula)
        )
        if formulas is _DOLLARS and (
            is_prose or (formula[0].isdigit() and _is_price(formula, text[position : position + 1]))
        ):
            position = match.start(2)
            continue
        if symbol:
            before = text[max(start - 2, 0) : start]
            continues_name = before[-1:].isalnum() and (symbol[0] != "^" or not before.islower())
            if continues_name or _JOINED.match(text, position):
                replacement = symbol.replace("\\ell", "l").replace("_", "{}").replace("^", "{}") + "{}"
        parts += text[copied_end:start], replacement
        copied_end = position
    return "".join([*parts, text[copied_end:]]) if parts else text


def _is_price(between: str, after: str) -> bool:
    """Whether two dollar signs are currency symbols, as in "from $5 to $10"."""
    return (after.isdigit() or between[-1] in " \n(") and "\\" not in between


def _parse_formula(formula: str) -> tuple[str, str, bool]:
    """Return `(replacement, symbol, is_prose)`.

    `replacement` is the formula's words or number, or else `OMISSION`. `symbol` is the formula if it can be
    part of a name, and else empty. `is_prose` means that it is ordinary text between two dollar signs.
    """
    is_prose = " " in formula and _PROSE.search(_NOT_PROSE.sub("|", formula)) is not None
    content = (_FONT.sub("", formula) if "\\" in formula or "{" in formula else formula).strip()
    if content in ("", "++") or _NUMBER.fullmatch(content):
        return content, "", is_prose
    if (
        len(content) > 2
        and _WORDS.fullmatch(content)
        and ("\\" in formula or not content.islower() or len(content) > 4)
    ):
        return content, "", is_prose
    return OMISSION, content if _SYMBOL.fullmatch(content) else "", is_prose


_parse_cached_formula = lru_cache(2048)(_parse_formula)
