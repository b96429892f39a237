"""Word2vec over a corpus, and the cache of each key's nearest names, by CSO Classifier's recipe.

This is the only module of topics training that imports gensim.
"""

import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
from gensim.models import KeyedVectors, Word2Vec
from gensim.models.callbacks import CallbackAny2Vec
from gensim.models.phrases import Phrases
from gensim.models.word2vec import LineSentence

from classifier.text import tokens as tk
from classifier.text.hash_table import find_rows
from classifier.topics.lexicon import STOP
from classifier.topics.matcher import Matcher
from classifier.topics.training.builder import ModelBuilder
from classifier.topics.training.corpus import Corpus, ProgressCallback
from classifier.topics.training.index import NeighbourCache
from classifier.topics.training.spelling import spell_texts
from classifier.topics.training.vectors import normalise_rows
from classifier.topics.training.words import WordCounts
from schemas.paper import Paper

VECTOR_SIZE, WINDOW, MIN_COUNT = 128, 10, 10
NEIGHBOUR_COUNT, MIN_COSINE = 10, 0.7
_COLLOCATION_MIN_COUNT, _COLLOCATION_THRESHOLD, _MAX_COLLOCATION_CANDIDATES = 5, 10, 10_000_000
_TARGET_TRAINING_WORDS = 10_000_000  # a smaller corpus gets more epochs
_MAX_KEYS = 200_000  # the neighbour search is quadratic in this
_MAX_SIMILARITY_CELLS = 20_000_000
_SEPARATOR = "|"  # prevents a collocation from crossing punctuation or a stop word


class _EpochReporter(CallbackAny2Vec):
    def __init__(self, on_progress: ProgressCallback) -> None:
        self._on_progress, self._epoch = on_progress, 0

    def on_epoch_end(self, model: Word2Vec) -> None:
        self._epoch += 1
        self._on_progress("Training word2vec", self._epoch, model.epochs)


def train_word2vec(builder: ModelBuilder, corpus: Corpus, word_counts: WordCounts) -> KeyedVectors:
    """Return vectors whose keys are words, names and collocations, with underscores between words."""
    with tempfile.TemporaryDirectory(prefix="paperwire-") as directory:
        path = Path(directory, "sentences.txt")
        _write_sentences(path, _iter_sentences(builder, corpus, word_counts))
        for pass_number in (1, 2):
            phrases = Phrases(
                LineSentence(path),
                _COLLOCATION_MIN_COUNT,
                _COLLOCATION_THRESHOLD,
                _MAX_COLLOCATION_CANDIDATES,
            )
            phrases.vocab.pop(_SEPARATOR, None)
            sentences = phrases.freeze()[LineSentence(path)]
            if pass_number == 2:
                sentences = ([word for word in sentence if word != _SEPARATOR] for sentence in sentences)
            _write_sentences(path, sentences)
            corpus.on_progress("Finding collocations", pass_number, 2)
        model = Word2Vec(
            vector_size=VECTOR_SIZE,
            window=WINDOW,
            min_count=MIN_COUNT,
            sg=1,
            max_final_vocab=_MAX_KEYS,
            workers=min(os.process_cpu_count() or 1, 16),
        )
        model.build_vocab(corpus_file=str(path))
        if len(model.wv):
            model.train(
                corpus_file=str(path),
                total_words=model.corpus_total_words,
                epochs=int(np.clip(_TARGET_TRAINING_WORDS // model.corpus_total_words, 3, 20)),
                callbacks=[_EpochReporter(corpus.on_progress)],
            )
    return model.wv


def compute_word_vectors(builder: ModelBuilder, key_vectors: KeyedVectors) -> np.ndarray:
    """Return a vector for each row of the word table: the count-weighted sum of the keys that contain it."""
    vectors = np.zeros((len(builder.array("word_classes")), VECTOR_SIZE), np.float32)
    if len(key_vectors):
        keys = key_vectors.index_to_key
        counts = np.array([key_vectors.get_vecattr(key, "count") for key in keys], np.float32)
        centred = normalise_rows(key_vectors.vectors - np.average(key_vectors.vectors, 0, counts))
        tokens = builder.lemmatise(tk.tokenise_fields(keys))
        key_indices = np.repeat(np.arange(len(keys)), np.diff(tokens.field_offsets))
        rows = find_rows(builder.array("word_table"), tokens.hashes)
        np.add.at(vectors, rows[rows >= 0], (centred * counts[:, None])[key_indices[rows >= 0]])
    return vectors


def find_neighbours(
    builder: ModelBuilder, key_vectors: KeyedVectors, on_progress: ProgressCallback
) -> NeighbourCache:
    """Return for each key the names that it or one of its nearest neighbours matches."""
    keys = [key.replace("_", " ") for key in key_vectors.index_to_key]
    key_names = _match_keys(builder, keys)
    cache = {key: [(name, 1.0) for name in names] for key, names in zip(keys, key_names, strict=True)}
    if len(keys) <= NEIGHBOUR_COUNT:
        return cache
    vectors = normalise_rows(key_vectors.vectors - key_vectors.vectors.mean(axis=0))
    block_size = max(1, _MAX_SIMILARITY_CELLS // len(keys))
    for start in range(0, len(keys), block_size):
        for row, cosines in enumerate(vectors[start : start + block_size] @ vectors.T, start):
            cosines[row] = 0
            close_rows = np.flatnonzero(cosines >= MIN_COSINE)
            for other in close_rows[np.argsort(-cosines[close_rows])[:NEIGHBOUR_COUNT]].tolist():
                cache[keys[row]] += [(name, min(float(cosines[other]), 0.99)) for name in key_names[other]]
        on_progress("Finding neighbours", min(start + block_size, len(keys)), len(keys))
    return cache


def _write_sentences(path: Path, sentences: Iterable[list[str]]) -> None:
    """Replace `path`, which `sentences` may still be reading."""
    temporary_path = path.with_suffix(".tmp")
    with temporary_path.open("w", encoding="utf-8") as file:
        file.writelines(" ".join(sentence) + "\n" for sentence in sentences)
    temporary_path.replace(path)


def _iter_sentences(builder: ModelBuilder, corpus: Corpus, word_counts: WordCounts) -> Iterator[list[str]]:
    """Yield each field's words, with stop words as separators and each longest name joined into one word."""
    matcher = Matcher(builder)
    spellings = dict(
        zip(word_counts.spellings, spell_texts(list(word_counts.spellings.values())), strict=True)
    )
    for _, tokens in corpus.iter_batches("Joining names", builder):
        matches, _ = matcher.match(tokens)
        words = np.array([spellings.get(word, _SEPARATOR) for word in tokens.hashes.tolist()], object)
        is_stop_word = matches.lexical.pos_tags == STOP
        prefixes = np.where(tokens.boundary_types >= tk.PUNCTUATION, f" {_SEPARATOR} ", " ").astype(object)
        hits, covered_end = matches.hits[matches.hits["is_mention"]], 0
        for first, end in hits[np.lexsort((-hits["end"], hits["first"]))][["first", "end"]].tolist():
            if first >= covered_end:
                prefixes[first + 1 : end], is_stop_word[first:end], covered_end = "_", False, end
        pieces = (prefixes + np.where(is_stop_word, _SEPARATOR, words)).tolist()
        for first, end in pairwise(tokens.field_offsets.tolist()):
            if end > first:
                yield "".join(pieces[first:end]).split()


def _match_keys(builder: ModelBuilder, keys: Sequence[str]) -> list[set[str]]:
    """Return the names that each whole key matches. Keys are lower-case, so an acronym must be equal."""
    names, tokens = (
        builder.strings["names"],
        builder.lemmatise(tk.tokenise([Paper(title=key) for key in keys])),
    )
    equal_names = set(names).intersection(keys)
    key_names = [equal_names & {key} for key in keys]
    hits = Matcher(builder).match(tokens)[0].hits
    hits = hits[hits["is_mention"]]
    key_indices = tokens.get_paper_indices(hits["first"])
    is_whole_key = np.diff(tokens.field_offsets)[tk.FIELDS * key_indices] == hits["end"] - hits["first"]
    for index, name in zip(
        key_indices[is_whole_key].tolist(), hits["name"][is_whole_key].tolist(), strict=True
    ):
        key_names[index].add(names[name])
    return key_names
