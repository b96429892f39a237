"""Building the tables of `Morphology` from simplemma's dictionaries."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from simplemma.strategies import DefaultDictionaryFactory

from classifier.text import tokens as tk
from classifier.text.hash_table import make_table
from classifier.topics.morphology import MIN_PART_LENGTH, WordForms
from classifier.topics.training.builder import ModelBuilder
from classifier.topics.training.function_words import get_stop_words

# The endings that are tried on a name's word in addition to the forms in the dictionary.
_REGULAR_ENDINGS = {
    "de": ("s", "es", "n", "en", "e"),
    "sv": ("s", "n", "t", "en", "et", "er", "ar", "erna", "arna"),
    "fr": ("s",),
    "es": ("s", "es"),
}
_COMPOUNDING_LANGUAGES = {"de", "sv", "nl", "da", "nb", "fi"}
# Affixes that are also words. A split at one of these finds "Teil" in "Vorteil" and "Wirt" in "Wirtschaft".
_AFFIXES = """
ant auf aus bei dar ein ent erz fort her hin hinter inter los miss mit pro ver voll vor weg wider zer bar
chen haft heit ieren iert innen isch ismus keit lein lich ling sam schaft schaften tion tum ung ungen
ande ende else het heten lig lös ning ningen skap skapet över
""".split()  # noqa: SIM905
_MAX_PART_FORM_LENGTH, _MAX_PART_LEMMA_LENGTH = 11, 15  # longer words split into shorter ones
_MIN_FORMS_OF_SHORT_PART = 4
_WORD = re.compile(r"[^\W\d_]{3,}")


def set_word_forms(builder: ModelBuilder, names: Sequence[str]) -> bool:
    """Store the forms of the words of `names`. Return False if `builder.language` has no dictionary."""
    try:
        dictionary = dict(DefaultDictionaryFactory().get_dictionary(builder.language).items())
    except ValueError:
        return False
    form_counts, stop_words = Counter(dictionary.values()), get_stop_words(builder.language)
    words = sorted({word for name in names for word in _WORD.findall(name)})
    lemma_by_word = {
        word: _find_lemma(word, dictionary, form_counts)
        for word in words
        if word.lower() not in stop_words and not (word.isupper() and len(word) <= 5)
    }
    pairs = list(_iter_forms(lemma_by_word, dictionary, _REGULAR_ENDINGS.get(builder.language, ())))
    forms, lemmas = (_hash_single_words([pair[column] for pair in pairs]) for column in (0, 1))
    is_usable = (forms != 0) & (lemmas != 0) & ~np.isin(forms, tk.hash_words(stop_words))

    part_table = np.empty(0, np.uint64)
    if builder.language in _COMPOUNDING_LANGUAGES:
        parts = _hash_single_words(list(_iter_compound_parts(dictionary, form_counts)))
        part_table = make_table(np.setdiff1d(parts, tk.hash_words([*stop_words, *_AFFIXES])), 1.4)
    builder.set_arrays(**WordForms(make_table(forms[is_usable]), lemmas[is_usable], part_table)._asdict())
    builder.parameters["has_word_forms"] = True
    return True


def _find_lemma(word: str, dictionary: Mapping[str, str], form_counts: Counter[str]) -> str:
    """A word that has forms of its own is its own lemma: French "marché" is not a form of "marcher"."""
    for spelling in (word, word.lower(), word.capitalize()):
        if form_counts[spelling] > 1:
            return spelling
        if spelling in dictionary and form_counts[dictionary[spelling]] > 1:
            return dictionary[spelling]
    return word


def _iter_forms(
    lemma_by_word: dict[str, str], dictionary: Mapping[str, str], endings: Sequence[str]
) -> Iterator[tuple[str, str]]:
    """Yield `(form, lemma)` pairs, most reliable first: the first lemma of a form is the one that is used."""
    lemmas = set(lemma_by_word.values())
    yield from lemma_by_word.items()
    yield from ((lemma, lemma) for lemma in sorted(lemmas))
    yield from ((form, lemma) for form, lemma in dictionary.items() if lemma in lemmas)
    for word, lemma in lemma_by_word.items():
        for form in (word + ending for ending in endings):
            if form not in dictionary and form.lower() not in dictionary:
                yield form, lemma


def _iter_compound_parts(dictionary: Mapping[str, str], form_counts: Counter[str]) -> Iterator[str]:
    """Yield the short words, and each lemma with a linking s or without its final vowel ("Schul-")."""
    for form, lemma in dictionary.items():
        if len(form) == MIN_PART_LENGTH:
            if form == lemma and form_counts[lemma] >= _MIN_FORMS_OF_SHORT_PART:
                yield form
        elif MIN_PART_LENGTH < len(form) <= _MAX_PART_FORM_LENGTH:
            yield form
    for lemma, form_count in form_counts.items():
        if MIN_PART_LENGTH < len(lemma) <= _MAX_PART_LEMMA_LENGTH and form_count > 1:
            yield from (lemma, lemma + "s")
            if lemma[-1] in "ae" and len(lemma) > MIN_PART_LENGTH + 1:
                yield lemma[:-1]


def _hash_single_words(texts: Sequence[str]) -> np.ndarray:
    """Return the hash of each text that is one token, and 0 for the others."""
    tokens = tk.tokenise_fields(texts)
    first_hashes = np.append(tokens.hashes, np.uint64(0))[tokens.field_offsets[:-1]]
    return np.where(np.diff(tokens.field_offsets) == 1, first_hashes, np.uint64(0))
