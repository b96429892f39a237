"""Counting the words of a corpus, and building a model's word table."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from classifier.text import tokens as tk
from classifier.text.hash_table import make_table
from classifier.topics.lexicon import ADJECTIVE, NOUN, STOP
from classifier.topics.training.builder import ModelBuilder
from classifier.topics.training.corpus import Corpus
from classifier.topics.training.function_words import get_stop_words

SLOTS_PER_KEY = 3
_MAX_COUNTED_WORDS = 2_000_000


@dataclass
class WordCounts:
    """Statistics by word hash."""

    spellings: dict[int, str] = field(default_factory=dict)
    counts: Counter[int] = field(default_factory=Counter)
    acronym_counts: Counter[int] = field(default_factory=Counter)
    """The occurrences in which the word is written as an acronym."""

    def add_tokens(self, tokens: tk.Tokens) -> None:
        hashes, first_tokens, counts = np.unique(tokens.hashes, return_index=True, return_counts=True)
        self.counts.update(dict(zip(hashes.tolist(), counts.tolist(), strict=True)))
        self.acronym_counts.update(tokens.hashes[tokens.shapes == tk.ACRONYM].tolist())
        for word, token in zip(hashes.tolist(), first_tokens.tolist(), strict=True):
            if word not in self.spellings:
                self.spellings[word] = tokens.text[tokens.starts[token] : tokens.ends[token]].lower()
        if len(self.counts) > _MAX_COUNTED_WORDS:  # drop the rarer half to bound memory
            for word, _ in self.counts.most_common()[_MAX_COUNTED_WORDS // 2 :]:
                del self.counts[word], self.spellings[word], self.acronym_counts[word]

    def select_words(
        self, min_count: int, texts: Iterable[str] = (), builder: ModelBuilder | None = None
    ) -> dict[int, str]:
        """Return by hash the stop words, the words with `min_count` occurrences, and the words of `texts`."""
        stop_words, text_words, tokens = WordCounts(), WordCounts(), tk.tokenise_fields(list(texts))
        stop_words.add_tokens(tk.tokenise_fields(get_stop_words(builder.language if builder else "en")))
        text_words.add_tokens(builder.lemmatise(tokens) if builder else tokens)
        frequent = {
            word: self.spellings[word] for word, count in self.counts.most_common() if count >= min_count
        }
        return stop_words.spellings | frequent | text_words.spellings


def count_words(corpus: Corpus, builder: ModelBuilder | None = None) -> WordCounts:
    word_counts = WordCounts()
    for _, tokens in corpus.iter_batches("Counting words", builder):
        word_counts.add_tokens(tokens)
    return word_counts


def set_word_table(
    builder: ModelBuilder, words: Sequence[int], pos_tags: Mapping[int, int], names: Sequence[str]
) -> None:
    """Store the word hashes `words` with their parts of speech. An untagged word is a noun.

    A word that is one of `names` on its own, such as "clustering", is a noun unless tagged as an adjective.
    """
    tokens = builder.lemmatise(tk.tokenise_fields(names))
    single_words = tokens.hashes[tokens.field_offsets[:-1][np.diff(tokens.field_offsets) == 1]]
    hashes = np.array(words, np.uint64)
    classes = np.array([pos_tags.get(word, NOUN) for word in words], np.uint8)
    classes[np.isin(hashes, single_words) & (classes != ADJECTIVE)] = NOUN
    classes[np.isin(hashes, tk.hash_words(get_stop_words(builder.language)))] = STOP
    builder.set_arrays(word_table=make_table(hashes, SLOTS_PER_KEY), word_classes=classes)
