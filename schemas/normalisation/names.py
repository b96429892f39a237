"""Splitting author lists, and rewriting each name in the order "Given Family"."""

import re
from functools import lru_cache
from typing import Any

from schemas.normalisation.values import to_headings, to_items, to_label

_CONJUNCTION = re.compile(r" (?:and|AND|&) ")
_ANNOTATION = re.compile(r" ?\([^()]*+\)|,? (?:\d{4}-(?:\d{4})?\.?|et al\.?)$")
_INITIALS = re.compile(r"(?:[A-Z]\.?[- ]?){1,4}")
_SCOPUS_NAME = re.compile(r"([^.]{2,}) ((?:-?\w\. ?)+(?:(?<! )-?[A-Z])?)")  # Zhang H.-J.
_MEDLINE_NAME = re.compile(r"(.*[^\W\d_A-Z].*) (?!III?$)([A-Z]{1,3})( (?:[JS]r|2nd|3rd|4th))?")  # Griffin DK
_SUFFIX = re.compile(r"(?:[JjSs][Rr]|III?|iii?|IV|iv)\.?")
_LIFE_DATES = re.compile(r"\(?(?:[bd]\. ?)?[12]\d{3}\??(?:[-–](?:\d{4})?)?\)?\.?")
_HOMONYM_NUMBER = re.compile(r"\b0\d{3}\b")  # DBLP's Wei Wang 0001
# A capitalised one-word particle is not listed, because Van, De and Di are also given names.
_LEADING_PARTICLE = re.compile(
    r"(?:v[ao]n|d[aeiou]s?|del|della|te[nr]|l[ae]|V[ao]n [Dd]e[nr]?|De [Ll](?:as?|os)) "
)
_PLACEHOLDERS = {"", "others", "et al", "et al.", "[no author name available]", "[anonymous]"}
_MAX_NAME_LENGTH = 200
"""Longer strings are not matched against name patterns, some of which backtrack."""

_NAME_PART_KEYS = (
    ("given", "dropping-particle", "non-dropping-particle", "family", "suffix"),
    ("first", "last"),
    ("first_name", "last_name"),
    ("firstName", "lastName"),
    ("givenName", "familyName"),
)

_BIBTEX_TOKEN = re.compile(r"\\.|[{}]| (?:and|&) ", re.IGNORECASE)
_BIBLATEX_PART = re.compile(r'(?:^|,) ?"?(given|prefix|family|suffix) ?= ?((?:\{[^{}]*+\}|[^,])*+)')
_ARXIV_SEPARATOR = re.compile(r"(?<!\\)[,;:]| (?:and|&|\\&|for(?= the )|on behalf of) ")
# Parts of family names that are followed by a capital letter, as in McCarthy and LeCun.
_CAMEL_CASE_PREFIX = re.compile(r"(?:^|[ -])(?:Ma?c|D[aeiu]|Del|L[ae]|V[ao]n|[AE]l|Fitz|Ph|St|[a-z]{1,3})$")


def to_authors(value: Any) -> list[str]:
    """Split a str into names. The names in a list are kept as they are."""
    if type(value) is str:
        return parse_names(value)
    return to_items(value, _format_person)


def parse_names(value: Any) -> list[str]:
    """Return the reordered names in a list, or in a str with any of the usual separators."""
    is_text = type(value) is str
    if type(value) is dict:
        value = [value]
    names = [name.strip() for name in re.split("[,;]", value)] if is_text else to_items(value, _format_person)
    if names and names[0].rstrip(".")[-1:].isupper() and _is_medline_style(names):
        return parse_medline_names(names)
    if is_text:
        names = _split_names(value)
    return _drop_placeholders([reorder_name(name) for name in names])


def parse_medline_names(value: Any) -> list[str]:
    """Return the reordered names in `Griffin DK, Roe RE.`, or in a list of such names."""
    names = re.split("[,;\n]", value) if type(value) is str else to_items(value)
    return _drop_placeholders([_reorder_medline_name(name) for name in names])


def parse_latex_names(text: str) -> list[str]:
    """Return the names in a BibTeX name list, with LaTeX accents converted to Unicode."""
    entries = _split_bibtex_list(" ".join(text.split()))
    names = [name for entry in entries for name in _parse_bibtex_name(entry)]
    return _drop_placeholders([_decode_latex(name) for name in names])


def parse_arxiv_names(text: str) -> list[str]:
    """Return the names in arXiv's author line: given names first, with affiliations in parentheses."""
    names: list[str] = []
    for part in _ARXIV_SEPARATOR.split(" ".join(_strip_parentheses(text).split())):
        name = _decode_latex(part.strip().removeprefix("and ").removesuffix(" et al.").removesuffix(" et al"))
        if names and _SUFFIX.fullmatch(name):
            names[-1] += f" {name}"
        else:
            names.append(name)
    return _drop_placeholders(names)


def parse_concatenated_names(text: str) -> list[str]:
    """Split `Ada R. AmesBo Berg`, as SpringerLink writes authors, where a capital follows a family name."""
    if "," in text or ";" in text:
        return parse_names(text)
    names, start = [], 0
    for index in range(1, len(text)):
        if text[index].isupper() and (text[index - 1].islower() or text.endswith(("Jr.", "Sr."), 0, index)):
            name = text[max(start, index - _MAX_NAME_LENGTH) : index]
            has_next_name = " " in text[index : index + _MAX_NAME_LENGTH]
            if " " in name and has_next_name and not _CAMEL_CASE_PREFIX.search(name):
                names.append(text[start:index])
                start = index
    return [name for part in (*names, text[start:]) for name in parse_names(part)]


def reorder_name(name: str) -> str:
    """Rewrite `Family, Given` or `Family G.` as `Given Family`, dropping life dates and parentheses.

    A name in braces is an organisation, and only loses the braces.
    """
    name = " ".join(name.split())
    if name[:1] == "{" and name.endswith("}") and name.count("{") == 1:
        return name[1:-1]
    if "(" in name or not name[-1:].isalpha() or name.endswith(" al"):
        name = _ANNOTATION.sub("", name).strip(", ")
    if "," not in name:
        match = "." in name[-3:] and len(name) < _MAX_NAME_LENGTH and _SCOPUS_NAME.fullmatch(name)
        return f"{match[2]} {match[1]}" if match else name
    homonym_numbers = _HOMONYM_NUMBER.findall(name) if "0" in name else []
    family, *parts = map(str.strip, (_HOMONYM_NUMBER.sub("", name) if homonym_numbers else name).split(","))
    suffixes = [part for part in parts if _SUFFIX.fullmatch(part)]
    given = [part for part in parts if not (_SUFFIX.fullmatch(part) or _LIFE_DATES.fullmatch(part))]
    return " ".join(filter(None, [*given, family, *suffixes, *homonym_numbers]))


def _drop_placeholders(names: list[str]) -> list[str]:
    return [name for name in names if name.lower() not in _PLACEHOLDERS]


def _format_person(value: Any) -> str:
    if type(value) is dict:
        for keys in _NAME_PART_KEYS:
            if name := " ".join(to_label(value[key]) for key in keys if value.get(key)):
                return name
    return to_label(value)


def _split_names(text: str) -> list[str]:
    if text.startswith("[") or ";" in text or "|" in text:
        return to_headings(text)
    groups = [group.strip(", ") for group in _CONJUNCTION.split(_ANNOTATION.sub("", " ".join(text.split())))]
    if len(groups) > 1 and all(group.count(",") == 1 for group in groups):
        return groups
    return [name for group in groups for name in _split_at_commas(group)]


def _split_at_commas(text: str) -> list[str]:
    """Decide whether the commas separate people, or alternately family names from given names."""
    parts: list[str] = []
    for part in filter(None, map(str.strip, text.split(","))):
        if parts and _SUFFIX.fullmatch(part):
            parts[-1] += f" {part}"
        else:
            parts.append(part)
    are_full_names = all(" " in part and not _INITIALS.fullmatch(part) for part in parts)
    if len(parts) == 2 and _LEADING_PARTICLE.match(parts[0]):
        are_full_names = "." in parts[0]
    if are_full_names or len(parts) % 2:
        return parts
    return [f"{family}, {given}" for family, given in zip(parts[::2], parts[1::2], strict=True)]


def _match_medline_name(name: str) -> re.Match[str] | None:
    is_candidate = len(name) < _MAX_NAME_LENGTH and "," not in name
    return _MEDLINE_NAME.fullmatch(name.removesuffix(".")) if is_candidate else None


def _is_medline_style(names: list[str]) -> bool:
    """Whether most names end in undotted initials. One name alone may be a capitalised family name: Bo LI."""
    if any("." in name for name in names[:-1]):
        return False
    match_count = sum(1 for name in names if _match_medline_name(name))
    if names[-1].endswith("."):
        last_match = _match_medline_name(names[-1])
        is_scopus_style = len(names) == 1 and last_match is not None and len(last_match[2]) == 1
        return 2 * match_count >= len(names) and not is_scopus_style and "." not in names[-1][:-1]
    return len(names) > 1 and 2 * match_count > len(names)


def _reorder_medline_name(name: str) -> str:
    name = " ".join(name.split())
    match = _match_medline_name(name)
    return f"{match[2]} {match[1]}{match[3] or ''}" if match else name.removesuffix(".")


def _split_bibtex_list(text: str) -> list[str]:
    """Split at each `and` outside braces."""
    entries, start, depth = [], 0, 0
    for token in _BIBTEX_TOKEN.finditer(text):
        depth += (token[0] == "{") - (token[0] == "}")
        if depth <= 0 and token[0][0] == " ":
            entries.append(text[start : token.start()].strip(", "))
            start = token.end()
    return [*entries, text[start:].strip(", ")]


def _parse_bibtex_name(entry: str) -> list[str]:
    """Parse `von Last, Jr, First` or BibLaTeX's `family=…, given=…`. Invalid entries may hold several."""
    if "=" in entry and (parts := dict(_BIBLATEX_PART.findall(entry))):
        return [
            " ".join(
                parts[key].strip('" ') for key in ("given", "prefix", "family", "suffix") if key in parts
            )
        ]
    if entry.startswith("{") and entry.endswith("}") and entry.find("}") > entry.rfind(","):
        return [entry]
    commas = entry.count(",")
    has_suffix = commas == 2 and any(_SUFFIX.fullmatch(part.strip()) for part in entry.split(","))
    return [reorder_name(entry)] if (commas < 2 or has_suffix) and ";" not in entry else parse_names(entry)


def _strip_parentheses(text: str) -> str:
    """Remove parenthesised text at any nesting depth. An unclosed parenthesis runs to the end."""
    segments, depth = [], 0
    for token in re.split(r"([()])", text):
        depth = max(0, depth + (token == "(") - (token == ")"))
        segments.append(" " if depth or token == ")" else token)
    return "".join(segments)


def _decode_latex(name: str) -> str:
    """Names do not pass through `classifier.text.clean`, so their LaTeX is converted here."""
    if "\\" not in name:
        return name.replace("{", "").replace("}", "").replace("~", " ")
    return _decode_latex_commands(name) if len(name) < _MAX_NAME_LENGTH else name


@lru_cache(4096)
def _decode_latex_commands(name: str) -> str:
    from pylatexenc.latex2text import LatexNodes2Text

    try:
        return " ".join(LatexNodes2Text().latex_to_text(name).split())
    except Exception:  # pylatexenc raises several exception types for a command without its argument
        return name
