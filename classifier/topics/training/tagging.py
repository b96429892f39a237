"""Filling the part-of-speech table with each word's commonest tag by a spaCy pipeline."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from itertools import pairwise

import numpy as np
import spacy

from classifier.text import tokens as tk
from classifier.topics.lexicon import ADJECTIVE, NOUN, OTHER, PARTICIPLE
from classifier.topics.training.builder import ModelBuilder
from classifier.topics.training.corpus import Corpus
from schemas.errors import OptionError

_CLASS_BY_PENN_TAG = {"NN": NOUN, "JJ": ADJECTIVE, "VBN": PARTICIPLE, "VBG": PARTICIPLE}
_CLASS_BY_UNIVERSAL_TAG = {"NOUN": NOUN, "PROPN": NOUN, "ADJ": ADJECTIVE}
_UNUSED_COMPONENTS = ["parser", "senter", "ner", "lemmatizer"]
_SENTENCES_PER_WORD = 6
_MAX_SENTENCE_TOKENS = 200


def load_tagger(name: str) -> spacy.Language:
    """Load an installed spaCy pipeline by its name or directory."""
    try:
        return spacy.load(name, exclude=_UNUSED_COMPONENTS)
    except OSError:
        raise OptionError(
            f"--tagger {name}: spaCy has no such pipeline. Install it: python -m spacy download {name}"
        ) from None


def tag_words(
    tagger: spacy.Language, corpus: Corpus, words: Collection[int], builder: ModelBuilder | None = None
) -> dict[int, int]:
    """Return the class of each word hash in `words` that occurs in an abstract.

    Titles are skipped, because title case misleads taggers.
    """
    votes: dict[int, Counter[int]] = defaultdict(Counter)
    sentences = _iter_sentences(corpus, words, builder)
    for document, word_by_offset in tagger.pipe(sentences, as_tuples=True, batch_size=64):
        for token in document:
            if (word := word_by_offset.get(token.idx)) is not None and (token.tag_ or token.pos_):
                penn_class = _CLASS_BY_PENN_TAG.get(token.tag_[:2], _CLASS_BY_PENN_TAG.get(token.tag_, OTHER))
                universal_class = _CLASS_BY_UNIVERSAL_TAG.get(token.pos_, OTHER)
                votes[word][penn_class if tagger.lang == "en" else universal_class] += 1
    return {word: counts.most_common(1)[0][0] for word, counts in votes.items() if word in words}


def _iter_sentences(
    corpus: Corpus, words: Collection[int], builder: ModelBuilder | None
) -> Iterator[tuple[str, dict[int, int]]]:
    """Yield the sentences that have a word with too few samples, each with its word hashes by offset."""
    remaining_samples = dict.fromkeys(words, _SENTENCES_PER_WORD)
    for _, tokens in corpus.iter_batches("Tagging", builder):
        hashes, starts = tokens.hashes.tolist(), tokens.starts.tolist()
        boundaries = np.append(np.flatnonzero(tokens.boundary_types >= tk.SENTENCE), len(hashes))
        fields = (np.searchsorted(tokens.field_offsets, boundaries[:-1], "right") - 1) % tk.FIELDS
        for (first, end), field in zip(pairwise(boundaries.tolist()), fields.tolist(), strict=True):
            if field != tk.ABSTRACT or end - first >= _MAX_SENTENCE_TOKENS:
                continue
            sampled_words = {word for word in hashes[first:end] if remaining_samples.get(word)}
            for word in sampled_words:
                remaining_samples[word] -= 1
            if sampled_words:
                text = tokens.text[starts[first] : tokens.ends[end - 1]] + "."
                yield text, {starts[token] - starts[first]: hashes[token] for token in range(first, end)}
