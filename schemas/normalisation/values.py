"""Converters from raw field values to the types of `Paper`.

A converter raises `TypeError`, with the expected type as its message, for a value of the wrong type. It
returns None for a value of the right type that it cannot interpret; that value is then kept in `extra`.
"""

import math
import re
import unicodedata
from collections.abc import Callable
from typing import Any, Literal

from schemas.normalisation.builtin_types import to_builtin_types

_LABEL_KEYS = (
    "name", "display_name", "label", "literal", "full_name", "term", "keyword", "value", "text",
    "tag", "@value", "uri",
)  # fmt: skip
_QUOTED_ITEM = re.compile(r"""'((?:[^'\\]|\\.)*+)'?|"((?:[^"\\]|\\.)*+)"?""", re.DOTALL)
# Group 1 matches spans in which no character separates items: entities, LaTeX's `\;`, and brackets.
_PROTECTED = r"(&#?\w{1,8};|\\;|\((?:[^()]|\([^()]*+\))*+\)|\[[^\[\]]*+\])"
_SEMICOLON, _COMMA = re.compile(rf"{_PROTECTED}|;|\|\|?"), re.compile(rf"{_PROTECTED}|,")
_COUNT = re.compile(r"(\d{1,3}(?:[,. '’]\d{3}){1,3}|\d{1,12})(?:[.,]0{1,2})?", re.ASCII)
_SCIENTIFIC_NOTATION = re.compile(r"\d(?:[.,]\d{1,15})?[eE]\+?0?\d")
_SEGMENT_LENGTH = 256
_SEGMENT = re.compile(rf".{{1,{_SEGMENT_LENGTH}}}[\u0300-\u036f]{{0,8}}", re.DOTALL)
_DEWEY_NUMBER = re.compile(r"(?<![\d.])\d{3}(?:\.\d+)?(?!\d)", re.ASCII)


def normalise_unicode(form: Literal["NFKC", "NFKD"], text: str) -> str:
    """Normalise in segments, because `unicodedata` sorts a run of combining marks in quadratic time."""
    if len(text) <= _SEGMENT_LENGTH:
        return unicodedata.normalize(form, text)
    return "".join([unicodedata.normalize(form, segment) for segment in _SEGMENT.findall(text)])


def to_text(value: Any) -> str:
    """Return a str unchanged, or empty if it is only whitespace."""
    if type(value) is not str:
        raise TypeError("text")
    return "" if value.isspace() else value


def to_title(value: Any) -> str:
    """Like `to_text`, but also accept a list of at most one item, which is how Crossref writes titles."""
    if type(value) is list and len(value) <= 1:
        value = value[0] if value else ""
    return to_text(value)


def to_line(value: Any) -> str:
    """Return the label of `value` with whitespace collapsed."""
    return " ".join(to_label(value).split())


def to_paragraphs(value: Any) -> str:
    """Return a str stripped, or the items of a list joined by blank lines."""
    return "\n\n".join(to_items(value)).strip() if type(value) is list else to_text(value).strip()


def to_identifier(value: Any) -> str:
    """Accept a str or an integer. pandas converts an integer column with missing values to floats."""
    if type(value) is int or (type(value) is float and value.is_integer() and abs(value) <= 2**53):
        return str(int(value))
    if type(value) is not str:
        raise TypeError("text or an integer")
    return to_text(value)


def to_label(value: Any) -> str:
    """Return a str, the name in a dict, or the first item of a list of equivalent labels."""
    if type(value) is str:
        return value
    if type(value) is list:
        return to_label(to_builtin_types(value[0])) if value else ""
    if type(value) is dict:
        for key in _LABEL_KEYS:
            if key in value:
                return to_label(to_builtin_types(value[key]))
    if value is None:
        return ""
    raise TypeError("text")


def to_items(value: Any, convert: Callable[[Any], str] = to_label, split_commas: bool = True) -> list[str]:
    """Return the non-empty items of a list, each passed through `convert`, or of a delimited str."""
    if type(value) is str:
        return [item for part in _split_items(value, split_commas) if (item := " ".join(part.split()))]
    if type(value) is not list:
        raise TypeError("text or a list of texts")
    for item in value:
        if type(item) is not str or not item:
            return [label for item in to_builtin_types(value) if (label := convert(item))]
    return value[:]


def to_headings(value: Any) -> list[str]:
    """Like `to_items`, for subject headings, which may contain commas."""
    return to_items(value, split_commas=False)


def _split_items(text: str, split_commas: bool) -> list[str]:
    """Split at semicolons and bars; if there are none, at commas; if there are none, at line breaks."""
    if text.startswith(("['", '["', "[]")) and text.endswith("]"):  # the repr of a list, as pandas saves it
        return [
            re.sub(r"\\(['\"\\])", r"\1", single or double) for single, double in _QUOTED_ITEM.findall(text)
        ]
    if text.startswith("[") and text.find("]") == len(text) - 1 and split_commas:  # an unquoted list
        text = text[1:-1]
    if "(" in text or "[" in text or "&" in text or "\\" in text:
        for separator in (_SEMICOLON, _COMMA) if split_commas else (_SEMICOLON,):
            if "\0" in (marked := separator.sub(lambda match: match[1] or "\0", text)):
                return marked.split("\0")
    elif ";" in text or "|" in text:
        return text.replace("|", ";").split(";")
    elif split_commas and "," in text:
        return text.split(",")
    return text.splitlines()


def parse_count(value: Any) -> int | None:
    """Parse a non-negative integer, allowing thousands separators and a spreadsheet's number formats."""
    if type(value) is int or (type(value) is float and math.isfinite(value)):
        return int(value) if 0 <= value < 2**53 and value == int(value) else None
    digits = unicodedata.normalize("NFKC", to_text(value)[:100]).strip()
    if (number := parse_scientific_notation(digits)) is not None:
        return number
    match = _COUNT.fullmatch(digits)
    return int(re.sub(r"\D", "", match[1])) if match else None


def parse_scientific_notation(text: str) -> int | None:
    """Parse an integer that a spreadsheet has formatted as, for example, 2.021E+03."""
    return round(float(text.replace(",", "."))) if _SCIENTIFIC_NOTATION.fullmatch(text) else None


def parse_dewey_numbers(value: Any) -> list[str] | None:
    """Return Dewey numbers without prefixes or segmentation marks, restoring 004.6 from 4.6 or 4,6."""
    numbers = []
    for item in to_items(
        value if type(value) in (str, list) else [value], _format_number, split_commas=False
    ):
        item = re.sub(r"(?<=[\d.])[/'](?=[\d.])", "", item.strip())
        if match := re.fullmatch(r"(\d{1,3})(?:[.,](\d+))?", item):
            item = match[1].zfill(3) + (f".{match[2]}" if match[2] else "")
        numbers += _DEWEY_NUMBER.findall(item)
    return list(dict.fromkeys(numbers)) or None


def _format_number(value: Any) -> str:
    return f"{value:.12g}" if type(value) in (int, float) else to_label(value)
