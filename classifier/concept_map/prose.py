"""Detecting the sentences to exclude: code, boilerplate and duplicates."""

import re

import numpy as np

from classifier.concept_map.arrays import enumerate_keys, find_first_indices, is_member
from classifier.concept_map.corpus import MapCorpus
from classifier.concept_map.spans import hash_phrases
from classifier.concept_map.token_tags import CODE
from classifier.concept_map.wordlists import BOILERPLATE, CHANGELOGS, SECTIONS
from classifier.text.tokens import ABSTRACT, PARAGRAPH, tokenise_fields

_SHINGLE_LENGTH = 8
_MAX_CODE_SHARE = 0.4
_MAX_HEADING_TOKENS = 7  # a paragraph up to this length is treated as a heading
_VERSION_NUMBER = re.compile(r"\d\.\d")


def find_prose_sentences(corpus: MapCorpus) -> np.ndarray:
    """Return a mask of the sentences that are not mostly code, nor boilerplate by heading or by phrase."""
    lengths, sentence_ids = np.diff(corpus.sentence_offsets), corpus.sentence_ids
    code_counts = np.bincount(sentence_ids[corpus.tags == CODE], minlength=len(lengths))
    is_prose = (code_counts <= _MAX_CODE_SHARE * lengths) & ~_find_boilerplate_sections(corpus)

    phrases, phrase_hashes = tokenise_fields(BOILERPLATE), hash_phrases(BOILERPLATE)
    bigrams = [phrases.text[phrases.starts[i] : phrases.ends[i + 1]] for i in phrases.field_offsets[:-1]]
    candidates = np.flatnonzero(is_member(corpus.hasher.hash_ngrams(2), hash_phrases(bigrams)))
    for length in np.unique(np.diff(phrases.field_offsets)):
        first = candidates[candidates + length <= len(corpus.tags)]
        first = first[sentence_ids[first] == sentence_ids[first + length - 1]]
        is_match = is_member(corpus.hasher.hash_spans(first, first + length), phrase_hashes)
        is_prose[sentence_ids[first[is_match]]] = False
    return is_prose


def _find_boilerplate_sections(corpus: MapCorpus) -> np.ndarray:
    """Return a mask of the sentences under a heading in `SECTIONS` or `CHANGELOGS`."""
    sentence_count = len(corpus.sentence_documents)
    paragraph_starts = np.flatnonzero(corpus.boundary_types[corpus.sentence_offsets[:-1]] >= PARAGRAPH)
    first = corpus.sentence_offsets[paragraph_starts]
    end = np.append(first, len(corpus.tags))[1:]
    is_heading = (end - first <= _MAX_HEADING_TOKENS) & (corpus.sentence_fields[paragraph_starts] == ABSTRACT)
    headings, first, end = paragraph_starts[is_heading], first[is_heading], end[is_heading]
    hashes, documents = corpus.hasher.hash_spans(first, end), corpus.sentence_documents[headings]
    document_ends = np.searchsorted(corpus.sentence_documents, documents, "right")
    section_ends = np.minimum(np.append(headings, sentence_count)[1:], document_ends)

    is_excluded = np.zeros(sentence_count, bool)
    for i in np.flatnonzero(is_member(hashes, hash_phrases(SECTIONS))):
        is_excluded[headings[i] : section_ends[i]] = True
    for i in np.flatnonzero(
        is_member(hashes, hash_phrases(CHANGELOGS))[:-1] & (documents[1:] == documents[:-1])
    ):
        if not is_excluded[headings[i]] and _VERSION_NUMBER.search(corpus.get_text(first[i + 1], end[i + 1])):
            is_excluded[headings[i] : document_ends[i]] = True
    return is_excluded


def find_duplicate_sentences(corpus: MapCorpus) -> np.ndarray:
    """Return a mask of the sentences in which most shingles occur in an earlier sentence.

    Only the first occurrence is counted, so a template, a footer or a duplicate paper creates no concept.
    """
    offsets, sentence_count = corpus.sentence_offsets, len(corpus.sentence_documents)
    hashes = corpus.hasher.hash_ngrams(_SHINGLE_LENGTH)
    sentence_ids = corpus.sentence_ids[: len(hashes)]
    is_in_one_sentence = sentence_ids == corpus.sentence_ids[_SHINGLE_LENGTH - 1 :]
    short_sentences = np.flatnonzero(np.diff(offsets) < _SHINGLE_LENGTH)  # each of these is one shingle
    short_hashes = corpus.hasher.hash_spans(offsets[short_sentences], offsets[short_sentences + 1])
    sentence_ids = np.concatenate([sentence_ids[is_in_one_sentence], short_sentences])
    hashes = np.concatenate([hashes[is_in_one_sentence], short_hashes])
    shingle_counts = np.bincount(sentence_ids, minlength=sentence_count)

    shingles, counts = enumerate_keys(hashes, 2)
    sentence_ids, shingles = sentence_ids[shingles >= 0], shingles[shingles >= 0]
    is_repeat = sentence_ids != sentence_ids[find_first_indices(shingles, len(counts))][shingles]
    return 2 * np.bincount(sentence_ids[is_repeat], minlength=sentence_count) > shingle_counts
