"""Interpreting the `language` field of a record."""

import re
from functools import lru_cache

# Each ISO 639-1 code, with its ISO 639-2 codes and its names in English and in the language itself.
_ALIASES = {
    "ar": "ara arabic",
    "ca": "cat catalan català",
    "cs": "cze ces czech čeština",
    "da": "dan danish dansk",
    "de": "ger deu german deutsch",
    "el": "gre ell greek",
    "en": "eng english englisch anglais inglés engelska",
    "es": "spa spanish español castellano",
    "et": "est estonian eesti",
    "fi": "fin finnish suomi",
    "fr": "fre fra french français",
    "hu": "hun hungarian magyar",
    "it": "ita italian italiano",
    "ja": "jpn japanese",
    "ko": "kor korean",
    "la": "lat latin",
    "nb": "no nor nob norwegian norsk",
    "nl": "dut nld dutch nederlands",
    "pl": "pol polish polski",
    "pt": "por portuguese português",
    "ro": "rum ron romanian română",
    "ru": "rus russian русский",
    "sv": "swe swedish svenska",
    "tr": "tur turkish türkçe",
    "uk": "ukr ukrainian",
    "zh": "chi zho chinese",
}
_CODE_BY_ALIAS = {alias: code for code, aliases in _ALIASES.items() for alias in (code, *aliases.split())}
_UNDETERMINED = {"und", "mul", "mis", "zxx", "na", "nan", "xx"}
_LANGUAGE_TAG = re.compile(r"(?<![\w-])([^\W\d_]{2,})(?:[-_]\w+)*")
_QUALIFIER = re.compile(r"\([^()]*\)|.*/")  # "English (US)", or a URI up to its last segment


@lru_cache(1024)
def parse_languages(value: str) -> frozenset[str]:
    """Return the language codes in a value such as `de-AT`, `ger` or `English; French`.

    Codes are ISO 639-1 for the languages in `_ALIASES`. The set is empty if `value` names no language.
    """
    text = value[:200].lower()
    words = _LANGUAGE_TAG.findall(_QUALIFIER.sub("", text) if "(" in text or "://" in text else text)
    if codes := frozenset(_CODE_BY_ALIAS[word] for word in words if word in _CODE_BY_ALIAS):
        return codes
    return frozenset(words if len(words) == 1 and len(words[0]) <= 3 else ()) - _UNDETERMINED
