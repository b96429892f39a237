"""Text cleaning, for the stream and for files alike. Each step runs only if the text needs it."""

import re
import unicodedata

from classifier.text.cleaning.hyphens import dehyphenate_text
from classifier.text.cleaning.latex import strip_latex
from classifier.text.cleaning.markup import decode_entities, strip_tags
from classifier.text.cleaning.maths import OMISSION
from classifier.text.cleaning.notices import has_copyright_marker, strip_copyright
from schemas.normalisation.values import normalise_unicode

_SPECIAL_CHARACTER = re.compile(
    "[\xad\u200b-\u200d\u2060\ufeff™®\u2010\u2011\u2012\u2212\u2028\u2029\x85²³¹\u2070-\u2079]"
    r"(?:(?<=\xad)\s{1,40}|(?<=[a-z]{4}[²³¹\u2070-\u2079])[²³¹\u2070-\u2079]*)?"
)
_MAX_EXPANSION = 3
"""A character that normalises to more (U+FDFA gives 18) is dropped, so a text cannot outgrow its bytes."""
_ASCII = bytes(range(128))
_ACCENT = re.compile("[\u0300-\u036f]")
_REPLACEMENTS = dict.fromkeys("\u2010\u2011\u2012\u2212", "-") | {
    "\u2028": "\n",
    "\x85": "\n",
    "\u2029": "\n\n",
}
_ANSI_COLOUR = re.compile(r"\x1b\[[\d;]{0,20}m")
_URL = re.compile(r"http(?<!\whttp)s?://[^\s<>\"]*[^\s<>\".,;:!?)\]]")
_LINE_BREAK = re.compile(r"\n\s++")
_SPACES = re.compile(r"[ \t](?:(?<=\t)|[ \t])[ \t]*+")


def clean(text: str) -> str:
    """Return plain text, with line feeds only between paragraphs and … for a formula, citation or URL."""
    had_tags = False
    if "&" in text:
        text = decode_entities(text)
    if "<" in text:
        text, had_tags = strip_tags(text), True
    if "\x1b" in text:
        text = _ANSI_COLOUR.sub("", text)
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if not text.isascii():
        text = _normalise_characters(text)
    if "\\" in text or "$" in text or "{" in text or "~" in text or "`" in text:
        text = strip_latex(text)
    if "/" in text and ":" in text:
        text = _URL.sub(OMISSION, text)
    if "-" in text:
        text = dehyphenate_text(text)
    if "\n" in text:
        text = _LINE_BREAK.sub(_replace_line_break, text).replace("\n", " ").replace("\r", "\n")
    if had_tags:
        text = _SPACES.sub(" ", text).replace(" \n", "\n")
    text = text.strip()
    return strip_copyright(text).strip() if len(text) > 12 and has_copyright_marker(text) else text


def clean_keywords(keywords: list[str]) -> str:
    """Return the cleaned keywords joined by semicolons. Few need cleaning, so they are tested together."""
    joined = "; ".join(keywords)
    return joined if not joined or clean(joined) == joined else "; ".join(map(clean, keywords))


def _normalise_characters(text: str) -> str:
    """Replace ligatures, invisible characters, footnote markers, and variants of the hyphen and space."""
    non_ascii = text.encode(errors="surrogatepass").translate(None, _ASCII).decode(errors="surrogatepass")
    if _SPECIAL_CHARACTER.search(non_ascii):
        text = _SPECIAL_CHARACTER.sub(_replace_character, text)
    if unicodedata.is_normalized("NFKC", non_ascii) and not _ACCENT.search(non_ascii):
        return text
    for character in set(non_ascii):
        if len(unicodedata.normalize("NFKC", character)) > _MAX_EXPANSION:
            text = text.replace(character, " ")
    return normalise_unicode("NFKC", text)


def _replace_character(match: re.Match[str]) -> str:
    character, start = match[0][0], match.start()
    if character.isdigit():
        word = match.string[max(start - 4, 0) : start]
        return "" if len(word) == 4 and word.isalpha() and word.islower() else match[0]
    return _REPLACEMENTS.get(character, "")


def _replace_line_break(match: re.Match[str]) -> str:
    """An empty line ends a paragraph. The text has no carriage return left, so one is the placeholder."""
    return "\r" if match[0].count("\n") > 1 else " "
