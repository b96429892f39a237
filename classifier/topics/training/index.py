"""Building the arrays through which the matcher finds names and word2vec neighbours."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate, chain
from typing import NamedTuple

import msgspec
import numpy as np

from classifier.jit import jit
from classifier.text import tokens as tk
from classifier.text.characters import CHARACTERS
from classifier.text.hash_table import make_table
from classifier.text.hashing import extend_hash
from classifier.topics import names as nm
from classifier.topics import semantic
from classifier.topics.fuzzy_matches import MAX_WINDOW_WORDS, MIN_WINDOW_LENGTH
from classifier.topics.training.builder import ModelBuilder
from classifier.topics.training.concepts import Concept, list_names
from classifier.topics.training.function_words import get_stop_words
from classifier.topics.training.name_variants import ConceptName, has_meaningful_case, is_acronym, iter_names
from classifier.topics.training.spelling import hash_prefixes, spell_fields, spell_texts
from classifier.topics.training.vectors import set_concept_vectors, set_word_vectors
from classifier.topics.training.words import SLOTS_PER_KEY, WordCounts, set_word_table

NeighbourCache = Mapping[str, Sequence[tuple[str, float]]]
"""For each key, the name (as `spell_texts` gives it) and cosine of each neighbour that matches a name."""

_MAX_NAME_LENGTH = 200
_MAX_NAMES_IN_32_BIT_ENTRY = 1 << 19


class _Buckets(NamedTuple):
    """One entry for each name and each length that a misspelling of it can have."""

    keys: np.ndarray
    names: np.ndarray
    parities: np.ndarray


def index_vocabulary(
    builder: ModelBuilder,
    concepts: Sequence[Concept],
    word_counts: WordCounts,
    words: Sequence[int],
    pos_tags: Mapping[int, int],
) -> None:
    """Make `builder` match the names of `concepts`, with a table of `words` and no vectors or neighbours."""
    set_word_table(builder, words, pos_tags, list_names(concepts))
    index_concepts(builder, concepts, word_counts)
    index_neighbours(builder, {})
    set_word_vectors(builder, np.zeros((len(words), 1)))
    set_concept_vectors(builder, np.zeros((len(concepts), 1)))


def index_concepts(builder: ModelBuilder, concepts: Sequence[Concept], word_counts: WordCounts) -> None:
    """Store the labels, hierarchy and names of `concepts`. Emerging topics must come last."""
    row_by_uri = {concept.uri: row for row, concept in enumerate(concepts)}
    parent_starts, parent_rows = flatten_lists(
        [
            row_by_uri[uri]
            for uri in dict.fromkeys(concept.parents)
            if uri in row_by_uri and uri != concept.uri
        ]
        for concept in concepts
    )
    names = _select_names(concepts, builder.language)
    tokens = tk.tokenise_fields([name.text for name in names])
    spellings, flags = spell_fields(tokens), _compute_flags(names, tokens, concepts, word_counts)
    builder.strings |= {
        "labels": [concept.label for concept in concepts],
        "uris": [concept.uri for concept in concepts if not concept.is_emerging],
        "names": spellings,
        "has_written_names": True,
    }
    builder.strings.pop("display_names", None)
    if any(concept.name for concept in concepts):
        builder.strings["display_names"] = [concept.name or concept.label for concept in concepts]
    builder.set_arrays(
        parent_starts=parent_starts,
        parent_rows=parent_rows,
        name_fits=np.ones(len(names), np.float32),
        name_concepts=np.array([name.row for name in names], np.int32),
        written_names=_encode_written_names(concepts, names, flags),
        **_build_name_index(tokens, builder.lemmatise(tokens), spellings, flags)._asdict(),
    )


def index_neighbours(builder: ModelBuilder, cache: NeighbourCache) -> None:
    """Store the word2vec cache. Neighbours that match only mined names are dropped."""
    names, flags = builder.strings["names"], builder.array("name_flags").tolist()
    row_by_name = {name: row for row, name in reversed(list(enumerate(names))) if not flags[row] & nm.MINED}
    acronyms = {name for name, row in row_by_name.items() if flags[row] & nm.ACRONYM}
    keys = [
        key
        for key, neighbours in cache.items()
        if key.count(" ") < semantic.MAX_GRAM_WORDS and (neighbours or _has_pooled_neighbours(key, cache))
    ]
    key_starts, entries = flatten_lists(
        (_pack_entries(cache[key], row_by_name) for key in keys),
        np.int32 if len(names) < _MAX_NAMES_IN_32_BIT_ENTRY else np.int64,
    )
    tokens = builder.lemmatise(tk.tokenise_fields(keys))
    index = semantic.NeighbourIndex(
        key_table=make_table(hash_prefixes(tokens).words[tokens.field_offsets[1:] - 1], SLOTS_PER_KEY),
        key_starts=key_starts,
        key_acronyms=np.array([key in acronyms for key in keys], np.bool_),
        entries=entries,
    )
    builder.set_arrays(**index._asdict())


def flatten_lists(lists: Iterable[Sequence[int]], dtype: type = np.int32) -> tuple[np.ndarray, np.ndarray]:
    """Return `(indptr, items)`."""
    lists = list(lists)
    indptr = np.array([0, *accumulate(map(len, lists))], np.int32)
    return indptr, np.fromiter(chain.from_iterable(lists), dtype)


def _select_names(concepts: Sequence[Concept], language: str) -> list[ConceptName]:
    """Return one name for each spelling of each concept.

    Mined names come last, so that the rows to which the word2vec cache refers survive further mining.
    """
    names = list(iter_names(concepts, language))
    stop_words = set(spell_texts(get_stop_words(language)))
    selected: dict[tuple[str, int], ConceptName] = {}
    for name, spelling in zip(names, spell_fields(tk.tokenise_fields([n.text for n in names])), strict=True):
        is_stop_word = spelling in stop_words and not name.text.isupper()
        if 0 < len(spelling) < _MAX_NAME_LENGTH and not is_stop_word:
            previous = selected.get((spelling, name.row))
            if previous is None or previous.is_mined or not name.is_mined:
                selected[spelling, name.row] = name
    return sorted(selected.values(), key=lambda name: name.is_mined)


def _compute_flags(
    names: list[ConceptName], tokens: tk.Tokens, concepts: Sequence[Concept], word_counts: WordCounts
) -> np.ndarray:
    flags, is_cased = (
        np.array([nm.MINED * n.is_mined for n in names], np.uint8),
        has_meaningful_case(concepts),
    )
    for index in np.flatnonzero(np.diff(tokens.field_offsets) == 1).tolist():
        name, word = names[index], int(tokens.hashes[tokens.field_offsets[index]])
        flags[index] |= nm.ACRONYM * is_acronym(name.text, word, concepts[name.row], word_counts, is_cased)
    return flags


def _encode_written_names(
    concepts: Sequence[Concept], names: list[ConceptName], flags: np.ndarray
) -> np.ndarray:
    """Return the msgpack bytes that `load_concepts` reads. Acronyms are upper-cased to remain acronyms."""
    written_names = [(list(concept.synonyms), list(concept.mined)) for concept in concepts]
    for index in np.flatnonzero(flags & nm.ACRONYM).tolist():
        text, row, is_mined = names[index]
        if len(text) > 1 and text[1:].islower():
            synonyms, mined = written_names[row]
            texts = mined if is_mined and text not in synonyms else synonyms
            texts[:] = [*(other for other in texts if other not in (text, text.upper())), text.upper()]
    return np.frombuffer(msgspec.msgpack.encode(written_names), np.uint8)


def _build_name_index(
    tokens: tk.Tokens, lemmatised: tk.Tokens, spellings: list[str], flags: np.ndarray
) -> nm.NameIndex:
    prefixes, last_tokens = hash_prefixes(lemmatised), lemmatised.field_offsets[1:] - 1
    name_by_last_token = np.full(len(prefixes.stems), -1)
    name_by_last_token[last_tokens] = np.arange(len(spellings))
    phrase_table, phrase_starts, phrase_names = _group_by_key(prefixes.stems, name_by_last_token)

    lengths = np.array(list(map(len, spellings)), np.int32)
    allows_misspelling = (np.diff(tokens.field_offsets) <= MAX_WINDOW_WORDS + 1) & (flags == 0)
    buckets = _list_buckets(
        tokens, lengths * allows_misspelling, nm.WordSketches.allocate(tokens), CHARACTERS
    )
    bucket_table, bucket_starts, entries = _group_by_key(buckets.keys, np.arange(len(buckets.keys)))
    return nm.NameIndex(
        phrase_table=phrase_table,
        phrase_starts=phrase_starts,
        phrase_names=phrase_names,
        bucket_table=bucket_table,
        bucket_starts=bucket_starts,
        bucket_names=buckets.names[entries],
        bucket_letters=buckets.parities[entries],
        name_words=prefixes.words[last_tokens],
        name_stems=prefixes.stems[last_tokens],
        name_lengths=lengths,
        name_flags=flags,
    )


@jit
def _list_buckets(
    tokens: tk.Tokens, lengths: np.ndarray, sketches: nm.WordSketches, characters: np.ndarray
) -> _Buckets:
    """Each field of `tokens` is a name. A name whose entry in `lengths` is 0 gets no bucket."""
    for token in range(len(tokens.hashes)):
        nm.sketch_word(tokens, characters, token, sketches)
    capacity, count = (lengths // 3 + 3).sum(), 0
    keys, names = np.empty(capacity, np.uint64), np.empty(capacity, np.int32)
    parities = np.empty(capacity, np.uint32)
    for name in range(len(lengths)):
        first, parity = tokens.field_offsets[name], np.uint32(0)
        for word in range(first, tokens.field_offsets[name + 1]):
            parity ^= sketches.parities[word]
        for length in range(max(MIN_WINDOW_LENGTH, lengths[name] * 7 // 8), lengths[name] * 8 // 7 + 2):
            max_edits = nm.get_max_edits(length + lengths[name])
            if max_edits and abs(length - lengths[name]) <= max_edits:
                keys[count] = extend_hash(sketches.prefixes[first], np.uint64(length))
                names[count], parities[count] = name, parity
                count += 1
    return _Buckets(keys[:count], names[:count], parities[:count])


def _group_by_key(keys: np.ndarray, items: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return a hash table of the distinct keys, its rows' `indptr`, and their items other than -1."""
    distinct_keys, rows = np.unique(keys, return_inverse=True)
    rows, items = rows[items >= 0], items[items >= 0]
    indptr = np.append(0, np.cumsum(np.bincount(rows, minlength=len(distinct_keys))))
    sorted_items = items[np.argsort(rows, kind="stable")]
    return make_table(distinct_keys, SLOTS_PER_KEY), indptr.astype(np.int32), sorted_items.astype(np.int32)


def _pack_entries(neighbours: Iterable[tuple[str, float]], row_by_name: Mapping[str, int]) -> list[int]:
    closeness_by_row = defaultdict(list)
    for name, cosine in neighbours:
        if name in row_by_name:
            closeness = semantic.IDENTICAL if cosine >= 1 else min(99, round(100 * cosine))
            closeness_by_row[row_by_name[name]].append(closeness)
    return [semantic.pack_entry(row, len(values), max(values)) for row, values in closeness_by_row.items()]


def _has_pooled_neighbours(key: str, cache: NeighbourCache) -> bool:
    """Return whether the matcher would pool the neighbours of the words of `key`, were `key` absent."""
    words = key.split()
    pooled_names = [name for word in words for name, _ in cache.get(word, ())]
    return len(words) > 1 and any(pooled_names.count(name) >= len(words) for name in pooled_names)
