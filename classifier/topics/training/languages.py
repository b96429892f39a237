"""Detecting the languages of a vocabulary and a corpus, and building the model's language filter."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np
import simplemma

from classifier.text import tokens as tk
from classifier.text.hash_table import make_table
from classifier.text.languages import parse_languages
from classifier.topics.language_filter import DECISIVE_WEIGHT
from classifier.topics.training.builder import ModelBuilder
from classifier.topics.training.concepts import Concept
from classifier.topics.training.corpus import Corpus
from classifier.topics.training.function_words import FUNCTION_WORDS
from classifier.topics.training.shipped import ShippedModel

_DETECTED_LABEL_LANGUAGES = ("de", "fr", "es", "sv")
_MAX_SAMPLED_LABELS, _MAX_SAMPLED_PAPERS = 500, 5000
_MIN_ENGLISH_SHARE, _MIN_SHARE_MARGIN = 0.8, 0.15
_MIN_CORPUS_SHARE = 0.02
_MIN_FUNCTION_WORDS = 3


def detect_label_language(concepts: Sequence[Concept]) -> str:
    """Return the language whose dictionary has most words of the labels. English wins a near tie."""
    labels = [concept.label for concept in concepts[:: 1 + len(concepts) // _MAX_SAMPLED_LABELS]]
    words = [word.capitalize() for word in re.findall(r"[^\W\d_]{4,}", " ".join(labels))]

    def compute_known_share(language: str) -> float:
        return sum(simplemma.is_known(word, language) for word in words) / len(words)

    if not words or (english_share := compute_known_share("en")) >= _MIN_ENGLISH_SHARE:
        return "en"
    share, language = max((compute_known_share(code), code) for code in _DETECTED_LABEL_LANGUAGES)
    return language if share >= english_share + _MIN_SHARE_MARGIN else "en"


def detect_corpus_languages(corpus: Corpus) -> list[str]:
    """Return the languages of at least 2% of a sample of the papers, commonest first.

    A paper without a `language` has the language of most of its function words.
    """
    counts, codes = Counter[str](), list(FUNCTION_WORDS)
    word_hashes = [tk.hash_words(words) for words in FUNCTION_WORDS.values()]
    sample = corpus.sample_papers(_MAX_SAMPLED_PAPERS)
    for papers, tokens in sample.iter_batches("Detecting languages"):
        paper_indices = tokens.get_paper_indices(np.arange(len(tokens.hashes)))
        word_counts = np.column_stack(
            [np.bincount(paper_indices, np.isin(tokens.hashes, words), len(papers)) for words in word_hashes]
        )
        for paper, row in zip(papers, word_counts, strict=True):
            detected = [codes[row.argmax()]] if row.max() >= _MIN_FUNCTION_WORDS else []
            counts.update(sorted(parse_languages(paper.language)) or detected)
    return [code for code, count in counts.most_common() if count >= _MIN_CORPUS_SHARE * sample.size]


def set_language_filter(builder: ModelBuilder, languages: Collection[str], shipped: ShippedModel) -> None:
    """Store the arrays of `LanguageFilter` for a model that accepts papers in `languages`.

    One English function word makes a paper foreign unless a word of `languages` offsets it. Other languages
    need three, because theirs occur in English phrases such as "de novo" and "van der Waals".
    """
    weights: dict[int, int] = {}
    for language in sorted(FUNCTION_WORDS, key=lambda code: (code in languages, code == "en")):
        weight = DECISIVE_WEIGHT if language in languages else -DECISIVE_WEIGHT if language == "en" else -1
        for word in tk.hash_words(FUNCTION_WORDS[language]).tolist():
            is_shared_with_english = weight > 0 and weights.get(word) == -DECISIVE_WEIGHT
            weights[word] = 0 if is_shared_with_english else weight
    if builder.language != "en":
        name_words = builder.lemmatise(tk.tokenise_fields(builder.strings["names"])).hashes.tolist()
        native_words = set(name_words) - shipped.get_pos_tags(name_words).keys()
        weights = dict.fromkeys(sorted(native_words), DECISIVE_WEIGHT) | weights
    builder.parameters["languages"] = sorted(languages)
    builder.set_arrays(
        language_marker_table=make_table(np.array(list(weights), np.uint64)),
        language_marker_weights=np.array(list(weights.values()), np.int8),
    )
