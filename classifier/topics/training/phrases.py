"""Finding the noun phrases that recur in a corpus's titles, and the acronyms that its papers define."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from classifier.text import tokens as tk
from classifier.text.acronyms import find_acronyms
from classifier.topics.lexicon import ADJECTIVE, NOUN, PARTICIPLE, STOP, Lexicon
from classifier.topics.training.builder import ModelBuilder
from classifier.topics.training.corpus import Corpus
from classifier.topics.training.spelling import hash_stems

_MAX_PHRASE_WORDS = 5  # a hyphenated word counts once
_MAX_COUNTED_PHRASES = 3_000_000
_MIN_TITLES, _MIN_DEFINITIONS = 4, 3
_TITLE_PREPOSITIONS = {"using", "based"}


@dataclass
class PhraseFamily:
    """The spellings of one phrase, with their counts."""

    spellings: Counter[str] = field(default_factory=Counter)
    acronyms: Counter[str] = field(default_factory=Counter)
    title_count: int = 0
    is_noun_phrase: bool = False
    cohesion: float = 1.0
    """The lowest normalised pointwise mutual information over all splits into two parts."""
    enclosed_share: float = 0.0
    """The share of its titles in which one longer phrase contains it, as for "augmented generation"."""
    label: str = ""
    """Its commonest spelling in titles."""


def fold_phrase(text: str) -> str:
    """Return the key that variants such as "pre-trained models" and "pretrained model" share."""
    singular = re.sub(r"(?<=[A-Z])s\b|(?<=\w\w[^\Wsiu])s\b", "", re.sub(r"(?<=\w\w)ies\b", "y", text))
    key = re.sub(r"is(?=ation|e|ing)", "iz", re.sub(r"[\W_]+", "", singular.casefold()))
    return key.replace("ll", "l").replace("our", "or").replace("sse", "ss").replace("che", "ch")


def find_phrase_families(builder: ModelBuilder, corpus: Corpus) -> list[PhraseFamily]:
    lexicon = Lexicon(builder)
    title_counts, definition_counts = Counter[str](), Counter[tuple[str, str]]()
    noun_phrases: set[str] = set()
    for _, tokens in corpus.iter_batches("Finding phrases"):
        for text, is_noun_phrase in _iter_title_phrases(tokens, lexicon.read(tokens).pos_tags):
            title_counts[text] += 1
            if is_noun_phrase and title_counts[text] == 2:
                noun_phrases.add(text)
        definition_counts.update(_iter_definitions(tokens))
        if len(title_counts) > _MAX_COUNTED_PHRASES:
            title_counts = Counter({text: count for text, count in title_counts.items() if count > 1})

    families: dict[str, PhraseFamily] = defaultdict(PhraseFamily)
    for text, count in title_counts.items():
        if count > 1:
            family = families[fold_phrase(text)]
            family.spellings[text] += count
            family.title_count += count
            family.is_noun_phrase |= text in noun_phrases
    _compare_with_parts(families, sum(count for text, count in title_counts.items() if " " not in text))
    _add_acronyms(families, definition_counts)
    _merge_abbreviations(families)
    return [
        family
        for family in families.values()
        if family.acronyms or (family.is_noun_phrase and family.title_count >= _MIN_TITLES)
    ]


def deduplicate_spellings(spellings: list[str]) -> list[str]:
    """Return the first of each set of spellings that the matcher treats as one name."""
    spelling_by_stem: dict[int, str] = {}
    for stem, spelling in zip(hash_stems(spellings), spellings, strict=True):
        spelling_by_stem.setdefault(stem, spelling)
    return list(spelling_by_stem.values())


def _iter_title_phrases(tokens: tk.Tokens, pos_tags: np.ndarray) -> Iterator[tuple[str, bool]]:
    """Yield each n-gram that neither starts nor ends with a stop word, and whether it is a noun phrase.

    Only acronyms keep their capitals.
    """
    for first, end in tokens.field_offsets[:-1].reshape(-1, tk.FIELDS)[:, :2].tolist():
        words: list[str] = []
        word_tags: list[int] = []
        run_length = 0  # words since the last punctuation
        boundaries = [*tokens.boundary_types[first:end].tolist(), tk.FIELD]
        for index, tag in enumerate(pos_tags[first:end].tolist()):
            token = first + index
            text = tokens.text[tokens.starts[token] : tokens.ends[token]]
            text = text if tokens.shapes[token] == tk.ACRONYM else text.lower()
            if boundaries[index] == tk.NO_SPACE:
                words[-1] += tokens.text[tokens.starts[token] - 1] + text
                word_tags[-1] = tag if tag == NOUN or text.endswith("ing") else ADJECTIVE
            else:
                run_length = run_length + 1 if boundaries[index] == tk.SPACE else 1
                words.append(text)
                word_tags.append(STOP if text in _TITLE_PREPOSITIONS else tag)
            if boundaries[index + 1] == tk.NO_SPACE or word_tags[-1] == STOP:
                continue
            is_noun_phrase = word_tags[-1] == NOUN or words[-1].endswith("ing")
            for length in range(1, min(run_length, _MAX_PHRASE_WORDS) + 1):
                is_noun_phrase &= word_tags[-length] <= PARTICIPLE
                if word_tags[-length] != STOP:
                    yield " ".join(words[-length:]), is_noun_phrase


def _iter_definitions(tokens: tk.Tokens) -> Iterator[tuple[str, str]]:
    """Yield the acronym and the lower-case expansion of each definition."""
    spans = find_acronyms(tokens)
    for token in np.flatnonzero((spans["first"] >= 0) & (spans["end"] == np.arange(len(spans)))).tolist():
        acronym = tokens.text[tokens.starts[token] : tokens.ends[token]].removesuffix("s")
        yield acronym, tokens.text[tokens.starts[spans["first"][token]] : tokens.ends[token - 1]].lower()


def _compare_with_parts(families: dict[str, PhraseFamily], word_count: int) -> None:
    """Set each family's `label`, `cohesion` and `enclosed_share`."""
    for family in families.values():
        family.label = family.spellings.most_common(1)[0][0]
        words = family.label.split()
        for split in range(1, len(words)):
            left, right = (
                families.get(fold_phrase(" ".join(part))) for part in (words[:split], words[split:])
            )
            if left and right and family.title_count < word_count:
                mutual_information = math.log(
                    family.title_count * word_count / (left.title_count * right.title_count)
                )
                cohesion = mutual_information / math.log(word_count / family.title_count)
                family.cohesion = min(family.cohesion, cohesion)
            for part in filter(None, (left, right)):
                part.enclosed_share = max(part.enclosed_share, family.title_count / part.title_count)


def _add_acronyms(families: dict[str, PhraseFamily], definition_counts: Counter[tuple[str, str]]) -> None:
    """Add each acronym to the phrase that most of its definitions give, with their other spellings."""
    expansion_counts: dict[str, Counter[str]] = defaultdict(Counter)
    for (acronym, expansion), count in definition_counts.items():
        expansion_counts[acronym][fold_phrase(expansion)] += count
    for acronym, counts in expansion_counts.items():
        key, count = counts.most_common(1)[0]
        if count >= _MIN_DEFINITIONS and 2 * count > counts.total() and key in families:
            families[key].acronyms[acronym] = count
    for (acronym, expansion), count in definition_counts.items():
        family = families.get(fold_phrase(expansion))
        if family and acronym in family.acronyms:
            family.spellings[expansion] += count


def _merge_abbreviations(families: dict[str, PhraseFamily]) -> None:
    """Merge "LLM agents" with "large language model agents", and delete a bare "LLMs"."""
    expansions = {
        fold_phrase(acronym): family.label for family in families.values() for acronym in family.acronyms
    }
    for key, family in list(families.items()):
        parts = re.split(r"([ -])", family.label)
        expanded_key = fold_phrase(
            "".join(part if part.islower() else expansions.get(fold_phrase(part), part) for part in parts)
        )
        if expanded_key == key or expanded_key not in families or key not in families:
            continue
        if len(parts) == 1:
            del families[key]
            continue
        is_commoner = family.title_count > families[expanded_key].title_count
        target, merged = (
            families[key if is_commoner else expanded_key],
            families.pop(expanded_key if is_commoner else key),
        )
        target.spellings += merged.spellings
        target.acronyms += merged.acronyms
        target.title_count += merged.title_count
