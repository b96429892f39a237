"""Parsing dates into ISO 8601 at the precision that they state: `2024`, `2024-05` or `2024-05-17`."""

import math
import re
import unicodedata
from collections.abc import Iterable
from datetime import date, timedelta
from typing import Any, Literal

from schemas.errors import InvalidPaperError
from schemas.normalisation.values import parse_scientific_notation

DateOrder = Literal["dmy", "mdy"]

# Prefixes of each month's name in English, German, French, Spanish, Italian, Portuguese and Dutch.
_MONTH_PREFIXES = (
    "jan jän ene gen", "feb fév fev", "mar mär mrz mrt maa", "apr avr abr", "may mai mag mei", "jun juin giu",
    "jul juil lug", "aug aoû aou ago", "sep set", "oct okt ott out", "nov", "dec dez déc dic",
)  # fmt: skip
_MONTH_BY_PREFIX = {
    prefix: month for month, prefixes in enumerate(_MONTH_PREFIXES, 1) for prefix in prefixes.split()
}

_YEAR_FIRST = re.compile(r"(\d{4})(?:[-/.年 ] ?(\d\d?)(?!\d)(?:[-/.月 ] ?(\d\d?)(?!\d))?|$)", re.ASCII)
_YEAR_LAST = re.compile(r"(\d\d?)([-/. ]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?!\d)", re.ASCII)
_MONTH_YEAR = re.compile(r"(\d\d?)[-/.](\d{4})", re.ASCII)
_DECIMAL_NUMBER = re.compile(r"[0-9]+(?:[.,][0-9]+)?")
_DOTTED_MONTH = re.compile(r"\d{4}\.(?!0+$)\d+|\d\d?\.\d{4}")  # 2024.05 and 05.2024 are not numbers
_YEAR = re.compile(r"(?<!\d)(?:1[4-9]|20)\d\d(?!\d)", re.ASCII)
_GROUPED_YEAR = re.compile(r"^([12])[,. '’](?=\d{3}(?: |$))")  # a spreadsheet may format a year as 2,024
_TIME_OF_DAY = re.compile(r"\d\d?:\d\d.*")
_WORD = re.compile(r"[^\W\d_]{3,}")
_SHORT_NUMBER = re.compile(r"(?<!\d)\d\d?(?!\d)", re.ASCII)
_MAX_DATE_LENGTH = 100


def parse_date(value: Any, order: DateOrder | None = None) -> str | None:
    """Return `value` as an ISO date, or None if it contains no date.

    `order` disambiguates dates such as 01/02/2024, which otherwise raise `InvalidPaperError`.
    """
    if type(value) is str:
        if value[4:8:3] == "--" and (len(value) == 10 or value[10:11] in ("T", " ")):
            try:
                date.fromisoformat(iso_date := value[:10])
                return iso_date
            except ValueError:
                pass
        if len(value) == 4 and value.isdecimal():
            return _parse_number(int(value))
        if len(value) >= _MAX_DATE_LENGTH:
            return None
        return _parse_text(unicodedata.normalize("NFKC", value).strip(), order)
    if type(value) is int or (type(value) is float and math.isfinite(value)):
        return _parse_number(int(value))
    if type(value) is dict and value.keys() & {"date-parts", "raw", "literal"}:  # CSL and Crossref
        match value.get("date-parts"):
            case [[year, *month_and_day], *_] if year:
                return parse_date("-".join(map(str, [year, *month_and_day[:2]])))
        return parse_date(str(value.get("raw") or value.get("literal")), order)
    raise TypeError("a date")


def join_date_fields(record: dict[str, str], year_key: str, month_key: str) -> dict[str, str]:
    """Set `record["date"]` from a year field and a month field that may repeat the year; return `record`."""
    if year_key in record and month_key in record and "date" not in record:
        year, month = re.sub(r"\D", "", record[year_key])[:4], record[month_key]
        if year in month:
            record["date"] = month
        elif not re.search(r"\d{4}|\d[-/.]\d\d?[-/.]\d", month):
            record["date"] = f"{year} {month}"
    return record


def detect_date_order(values: Iterable[str]) -> DateOrder | None:
    """Return the only order of day and month that is consistent with all `values`, if there is one."""
    matches = [match for value in values if (match := _YEAR_LAST.match(value.strip()))]
    day_first, month_first = (any(int(match[group]) > 12 for match in matches) for group in (1, 3))
    return None if day_first == month_first else "dmy" if day_first else "mdy"


def _parse_text(text: str, order: DateOrder | None) -> str | None:
    text = _GROUPED_YEAR.sub(r"\1", text)
    if (number := parse_scientific_notation(text)) is not None:
        return _parse_number(number)
    if _DECIMAL_NUMBER.fullmatch(text) and not _DOTTED_MONTH.fullmatch(text):
        return _parse_number(int(re.split("[.,]", text)[0]))
    if match := _YEAR_FIRST.match(text):
        return _format_date(*(int(part or 0) for part in match.groups()))
    if match := _YEAR_LAST.match(text):
        first, second, year = int(match[1]), int(match[3]), _expand_year(match[4])
        if first > 12 or second > 12 or first == second:
            order = "dmy" if first > 12 else "mdy"
        elif not order and match[2] != ".":  # locales that separate with dots put the day first
            raise InvalidPaperError(
                "ambiguous_date",
                f"the date {text} could have its day or its month first: set --date-order dmy or mdy",
            )
        return _format_date(year, first, second) if order == "mdy" else _format_date(year, second, first)
    if match := _MONTH_YEAR.fullmatch(text):
        return _format_date(int(match[2]), int(match[1]))
    return _parse_words(text)


def _parse_words(text: str) -> str | None:
    words = _WORD.findall(text.lower())
    month = next(
        filter(None, (_MONTH_BY_PREFIX.get(word[:4], _MONTH_BY_PREFIX.get(word[:3])) for word in words)), 0
    )
    numbers = _SHORT_NUMBER.findall(_TIME_OF_DAY.sub("", text))
    if match := _YEAR.search(text):
        year = int(match[0])
    elif month and numbers:  # 17-May-24 or May-24, as spreadsheets format dates
        year = _expand_year(numbers.pop())
    else:
        return None
    return _format_date(year, month, int(numbers[0]) if numbers else 0)


def _parse_number(number: int) -> str | None:
    """Interpret by magnitude: a year, a spreadsheet serial date, YYYYMM, YYYYMMDD, or Unix time."""
    if 1000 <= number < 3000:
        return str(number)
    if 10_000 <= number < 80_000:
        return (date(1899, 12, 30) + timedelta(number)).isoformat()
    if 1400_00 <= number < 2100_00:
        return _format_date(number // 100, number % 100)
    if 1400_00_00 <= number < 2100_00_00:
        return _format_date(number // 10_000, number // 100 % 100, number % 100)
    if 10**8 <= number < 4 * 10**12:
        seconds = number if number < 10**10 else number // 1000
        return (date(1970, 1, 1) + timedelta(seconds=seconds)).isoformat()
    return None


def _expand_year(digits: str) -> int:
    return int(digits) + (0 if len(digits) == 4 else 2000 if int(digits) < 50 else 1900)


def _format_date(year: int, month: int = 0, day: int = 0) -> str | None:
    """Format the date, omitting the day, or the month and day, where they are invalid."""
    if year < 1000:
        return None
    try:
        return date(year, month, day).isoformat()
    except ValueError:
        return f"{year}-{month:02}" if 1 <= month <= 12 else str(year)
