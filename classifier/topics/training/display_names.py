"""Deriving each concept's display name from how a corpus writes it."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from classifier.text import tokens as tk
from classifier.topics.matcher import Matcher
from classifier.topics.training.builder import ModelBuilder
from classifier.topics.training.concepts import Concept
from classifier.topics.training.corpus import Corpus
from classifier.topics.training.spelling import hash_stems

_MIN_OCCURRENCES, _MIN_WORD_OCCURRENCES = 3, 10
_MIN_LOWER_CASE_RATIO = 0.25  # papers capitalise a phrase where they define its acronym
_MIN_LABEL_RATIO = 0.1  # a label in real use stays, so "linguistics" does not become "linguistic"
_WORD = re.compile(r"[^\W_]+")


def find_display_names(builder: ModelBuilder, concepts: Sequence[Concept], corpus: Corpus) -> list[str]:
    """Return a display name for each of `concepts`, which must be those indexed in `builder`.

    It is the label's commonest spelling inside the sentences of abstracts: "GPU", "differential privacy".
    A concept's own `name` keeps its words, and takes only their case unless it has capitals already.
    In a name that the corpus lacks, each word takes its usual case.
    """
    texts = [concept.name or concept.label for concept in concepts]
    phrase_counts, word_counts = _count_spellings(builder, corpus, texts)
    counts_by_stem: dict[int, Counter[str]] = defaultdict(Counter)
    for stem, (spelling, count) in zip(hash_stems(list(phrase_counts)), phrase_counts.items(), strict=True):
        counts_by_stem[stem][spelling] = count

    def restore_case(word: re.Match[str]) -> str:
        counts = word_counts.get(word[0], Counter())
        is_known = len(word[0]) > 1 and counts.total() >= _MIN_WORD_OCCURRENCES
        return _choose_case(counts) if is_known else word[0]

    names = []
    for concept, text, stem in zip(concepts, texts, hash_stems(texts), strict=True):
        counts, folded_counts = counts_by_stem[stem], Counter[str]()
        for spelling, count in counts.items():
            if not concept.name or spelling.lower() == text:
                folded_counts[spelling.lower()] += count
        if text != text.lower():
            names.append(text)
        elif folded_counts.total() < _MIN_OCCURRENCES:
            names.append(_WORD.sub(restore_case, text))
        else:
            folded, max_count = folded_counts.most_common(1)[0]
            if folded_counts[text] >= _MIN_LABEL_RATIO * max_count:
                folded = text
            names.append(_choose_case(Counter({s: n for s, n in counts.items() if s.lower() == folded})))
    return names


def _choose_case(counts: Counter[str]) -> str:
    """Return the spelling with the fewest capitals among those that are common."""
    min_count = _MIN_LOWER_CASE_RATIO * max(counts.values())
    common_spellings = [spelling for spelling, count in counts.most_common() if count >= min_count]
    return min(common_spellings, key=lambda spelling: sum(map(str.isupper, spelling)))


def _count_spellings(
    builder: ModelBuilder, corpus: Corpus, texts: Sequence[str]
) -> tuple[Counter[str], dict[str, Counter[str]]]:
    """Count mid-sentence spellings of all mentions, and of the words of `texts` by their lower-case form."""
    matcher, text_words = Matcher(builder), np.unique(tk.hash_words(texts))
    phrase_counts, spelling_counts = Counter[str](), Counter[str]()
    lower_case_counts = np.zeros(len(text_words), np.int64)
    for _, tokens in corpus.iter_batches("Reading display names", builder):
        fields = np.repeat(np.arange(len(tokens.field_offsets) - 1), np.diff(tokens.field_offsets))
        is_mid_sentence = (fields % tk.FIELDS == tk.ABSTRACT) & (tokens.boundary_types < tk.SENTENCE)
        hits = matcher.match(tokens)[0].hits
        hits = hits[hits["is_mention"] & is_mid_sentence[hits["first"]]]
        phrase_counts.update(_slice_text(tokens, hits["first"], hits["end"]))
        words = np.flatnonzero(is_mid_sentence & np.isin(tokens.hashes, text_words))
        is_lower_case = tokens.shapes[words] == tk.LOWER
        np.add.at(lower_case_counts, np.searchsorted(text_words, tokens.hashes[words[is_lower_case]]), 1)
        spelling_counts.update(_slice_text(tokens, words[~is_lower_case], words[~is_lower_case] + 1))

    word_counts: dict[str, Counter[str]] = defaultdict(Counter)
    spellings = [spelling for spelling in spelling_counts if _WORD.fullmatch(spelling)]
    tokens = tk.tokenise_fields(spellings)
    rows = np.searchsorted(text_words, tokens.hashes[tokens.field_offsets[:-1]]).clip(max=len(text_words) - 1)
    for spelling, lower_case_count in zip(spellings, lower_case_counts[rows].tolist(), strict=True):
        word_counts[spelling.lower()][spelling.lower()] = lower_case_count
        word_counts[spelling.lower()][spelling] += spelling_counts[spelling]
    return phrase_counts, word_counts


def _slice_text(tokens: tk.Tokens, firsts: np.ndarray, ends: np.ndarray) -> list[str]:
    offsets = zip(tokens.starts[firsts].tolist(), tokens.ends[ends - 1].tolist(), strict=True)
    return [text for start, end in offsets if "(" not in (text := tokens.text[start:end])]
