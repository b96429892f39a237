"""The names under which a concept is matched, and which of them are acronyms."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from classifier.text import tokens as tk
from classifier.text.clean import clean
from classifier.topics.training.concepts import Concept
from classifier.topics.training.words import WordCounts

_QUALIFIED_NAME = re.compile(r"(.*\w)\s*(?:\([^()]+\)|<[^<>]+>)")
_INVERTED_NAME = re.compile(r"[^,()]+(?:, (?:(?!\b(?:and|or)\b)[^,&()])+){1,2}")
_CONJUNCTIONS = {"en": "and", "de": "und", "fr": "et", "es": "y", "sv": "och"}
_MAX_ACRONYM_LENGTH = 5


class ConceptName(NamedTuple):
    text: str
    row: int
    is_mined: bool


def iter_names(concepts: Sequence[Concept], language: str) -> Iterator[ConceptName]:
    """Yield each concept's given names, then its mined names and the variants of its given names."""
    given_names = {name.casefold() for concept in concepts for name in (concept.label, *concept.synonyms)}
    for row, concept in enumerate(concepts):
        is_mined_by_name = dict.fromkeys((concept.label, *concept.synonyms), concept.is_emerging)
        variants = [
            variant
            for name in is_mined_by_name
            for variant in _iter_variants(name, _CONJUNCTIONS.get(language, "and"))
            if variant.casefold() not in given_names
        ]
        for name in (*concept.mined, *variants):
            is_mined_by_name.setdefault(name, True)
        for name, is_mined in is_mined_by_name.items():
            yield ConceptName(clean(name), row, is_mined)


def _iter_variants(name: str, conjunction: str) -> Iterator[str]:
    """Yield "Mercury" for "Mercury (planet)", "Preschool Child" for "Child, Preschool", "and" for "&"."""
    if qualified := _QUALIFIED_NAME.fullmatch(name):
        yield (name := qualified[1])
    if _INVERTED_NAME.fullmatch(name):
        yield " ".join(reversed(name.split(", ")))
    if " & " in name:
        yield name.replace(" & ", f" {conjunction} ")
    elif f" {conjunction} " in name:
        yield name.replace(f" {conjunction} ", " & ")


def has_meaningful_case(concepts: Sequence[Concept]) -> bool:
    """Return False for a vocabulary that is written in capitals throughout."""
    return len(concepts) < 10 or sum(concept.label.isupper() for concept in concepts) < 0.9 * len(concepts)


def is_acronym(name: str, word: int, concept: Concept, word_counts: WordCounts, is_cased: bool) -> bool:
    """Return whether the one-word `name`, whose hash is `word`, matches only where written as an acronym."""
    if len(name) == 1 and name.isascii():
        return True
    is_short = len(name) <= _MAX_ACRONYM_LENGTH
    if (is_cased or name in concept.mined) and name[1:] != name[1:].lower():
        return is_short or sum(map(str.isupper, name)) > len(name) / 2
    if is_short and 2 * word_counts.acronym_counts[word] > word_counts.counts[word]:
        return True
    return any(_has_initials(other.partition("(")[0], name) for other in (concept.label, *concept.synonyms))


def _has_initials(phrase: str, initials: str) -> bool:
    """Stricter than the letter matching of `find_acronyms`, for which "web" abbreviates "web services"."""
    words = re.findall(r"\w+", phrase.casefold())
    if len(words) < 2:
        return False
    content_words = [word for word in words if word not in tk.STOP_WORDS]
    spellings = initials.casefold(), initials.casefold().removesuffix("s")
    return any("".join(word[0] for word in selected) in spellings for selected in (words, content_words))
