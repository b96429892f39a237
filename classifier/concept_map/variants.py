"""Merging the wordings of a term, and choosing its label."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy.sparse.csgraph import connected_components

from classifier.concept_map.arrays import count_pairs, enumerate_keys, find_first_indices, select_top
from classifier.concept_map.corpus import MapCorpus
from classifier.concept_map.spans import TermSpans
from classifier.concept_map.token_tags import ACRONYM, BRACKETED, DEFINED_HERE
from classifier.text.hash_table import find_rows, make_table
from classifier.text.tokens import SENTENCE

_MAX_WORDINGS, _CASING_SAMPLE_SIZE = 4, 24
_CAPITALISED_WORD = re.compile(r"\b[A-Z][a-z]+\b")
_MIN_DEFINITION_SHARE = 0.6  # of an acronym's definitions, for one to apply where it is not defined
_SPELLING_RULES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"(?<=\w{3})([iy])s(?=ation|e[dr]?s?\b|ing\b)", r"\1z"),  # optimisation
        (r"(?<=\w{3})(?:ices|[ei]x(?:es)?)$", "ix"),  # vertices
        (r"(?<=\w{3})our", "or"),  # behaviour
        (r"(?<=\w{3})ll(?=ing\b|ed\b)", "l"),  # modelling
        (r"(?<=\w[bt])re(?=s?\b)", "er"),  # fibre
        (r"(?<=\w\w[^s])s$|[\s\-‐‑–]", ""),  # data sets, dataset
    ]
]


def merge_variants(corpus: MapCorpus, mentions: TermSpans) -> TermSpans:
    """Give one term id to spelling variants, to the synonyms of a topic, and to a phrase and its acronym."""
    _, sample_indices, wordings = np.unique(mentions.terms, return_index=True, return_inverse=True)
    sample, topic_mentions = mentions.take(sample_indices), corpus.topic_mentions
    texts = list(map(corpus.get_text, sample.first, sample.end, strict=True))
    _, spellings = np.unique([_normalise_spelling(text) for text in texts], return_inverse=True)
    topic_table = make_table(corpus.hasher.hash_spans(topic_mentions.first, topic_mentions.end))
    topic_indices = find_rows(topic_table, corpus.hasher.hash_spans(sample.first, sample.end))
    is_topic = topic_indices >= 0
    _, topics = np.unique(topic_mentions.terms[topic_indices[is_topic]], return_inverse=True)
    # The graph is bipartite: its nodes are the spellings, then the topics.
    graph = count_pairs(spellings[is_topic], len(texts) + topics, (2 * len(texts), 2 * len(texts)))
    terms = connected_components(graph, directed=False)[1][spellings]
    return _expand_acronyms(corpus, mentions._replace(terms=terms[wordings]))


def _normalise_spelling(text: str) -> str:
    text = text.casefold()
    for pattern, replacement in _SPELLING_RULES:
        text = pattern.sub(replacement, text)
    return text


def _expand_acronyms(corpus: MapCorpus, mentions: TermSpans) -> TermSpans:
    """Give each acronym the term that its document defines it as, or else its dominant definition."""
    first, end, terms = mentions
    flags = corpus.flags[first]
    is_acronym = (end - first == 1) & (flags & ACRONYM > 0)
    bracketed = np.flatnonzero(is_acronym & (flags & BRACKETED > 0))

    def get_initial(index: int) -> str:
        return corpus.get_text(first[index], end[index])[0].lower()

    # The expansion is the previous mention, if that is adjacent and has the acronym's initial.
    definitions = bracketed[(bracketed > 0) & (flags[bracketed] & DEFINED_HERE > 0)]
    definitions = definitions[end[definitions - 1] == first[definitions]]
    definitions = definitions[[get_initial(index) == get_initial(index - 1) for index in definitions]]

    default_terms = np.arange(terms.max() + 1)
    bracketed_counts = np.bincount(terms[bracketed])
    for (acronym, phrase), count in Counter(
        zip(terms[definitions], terms[definitions - 1], strict=True)
    ).items():
        if count >= _MIN_DEFINITION_SHARE * bracketed_counts[acronym]:
            default_terms[acronym] = phrase
    document_terms = (corpus.get_documents(first) * len(default_terms) + terms).astype(np.uint64)
    local_rows = find_rows(make_table(document_terms[definitions]), document_terms)
    expanded_terms = default_terms[terms]
    expanded_terms[local_rows >= 0] = terms[definitions[local_rows[local_rows >= 0]] - 1]
    return mentions._replace(terms=np.where(is_acronym, expanded_terms, terms))


def choose_names(
    corpus: MapCorpus, mentions: TermSpans, concept_count: int, topic_names: Sequence[str]
) -> list[list[str]]:
    """Return each concept's wordings, most frequent first, with acronyms ranked down. The first is its label.

    A lower-case wording takes the capitals of its display name in `topic_names`, which is by vocabulary row.
    """
    hashes = corpus.hasher.hash_spans(mentions.first, mentions.end)
    wordings, counts = enumerate_keys(hashes + mentions.terms.astype(np.uint64), 1)
    sample = mentions.take(find_first_indices(wordings, len(counts)))
    is_acronym = (sample.end - sample.first == 1) & (corpus.flags[sample.first] & ACRONYM > 0)
    display_names = {
        topic_names[row].lower(): topic_names[row] for row in np.unique(corpus.topic_mentions.terms)
    }

    # Capitals in a title or at the start of a sentence are no evidence of a word's usual case.
    is_mid_sentence = ~corpus.is_in_title(mentions.first) & (corpus.boundary_types[mentions.first] < SENTENCE)
    casing_sample = select_top(wordings, is_mid_sentence.astype(np.int8), _CASING_SAMPLE_SIZE)
    indptr = np.searchsorted(wordings[casing_sample], np.arange(len(counts) + 1))
    names: list[list[str]] = [[] for _ in range(concept_count)]
    for wording in select_top(sample.terms, np.where(is_acronym, counts / 20, counts), _MAX_WORDINGS):
        indices = casing_sample[indptr[wording] : indptr[wording + 1]]
        name = _choose_form(
            list(map(corpus.get_text, mentions.first[indices], mentions.end[indices], strict=True))
        )
        if not is_mid_sentence[indices[0]]:
            name = _CAPITALISED_WORD.sub(lambda match: match[0].lower(), name)
        names[sample.terms[wording]].append(display_names.get(name, name))
    return names


def _choose_form(texts: list[str]) -> str:
    """Return the most frequent form, in the casing with the fewest capitals among its frequent casings."""
    form, count = Counter(map(str.lower, texts)).most_common(1)[0]
    casings = Counter(text for text in texts if text.lower() == form)
    min_count = min(count / 6, max(casings.values()))
    frequent_casings = [text for text in casings if casings[text] >= min_count]
    return min(frequent_casings, key=lambda text: sum(map(str.isupper, text)))
