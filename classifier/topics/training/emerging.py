"""Mining emerging topics: phrases that the vocabulary lacks and that papers are about."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from classifier.topics.training.builder import ModelBuilder
from classifier.topics.training.concepts import Concept, sort_concepts
from classifier.topics.training.corpus import Corpus
from classifier.topics.training.index import index_concepts
from classifier.topics.training.phrases import (
    PhraseFamily,
    deduplicate_spellings,
    find_phrase_families,
    fold_phrase,
)
from classifier.topics.training.review import Phrase
from classifier.topics.training.usage import ConceptUsage, measure_usage
from classifier.topics.training.vectors import embed_texts, normalise_rows, set_concept_vectors
from classifier.topics.training.words import WordCounts
from classifier.topics.vocabulary import make_emerging_uri

_MAX_NEAR_CONCEPTS, _MIN_NEAR_SIMILARITY = 3, 0.3
_HEAD_PHRASE_BONUS = 0.2
_MIN_PAPERS = 5


def add_emerging_topics(
    builder: ModelBuilder,
    concepts: Sequence[Concept],
    corpus: Corpus,
    word_counts: WordCounts,
    review: Sequence[Phrase] = (),
) -> tuple[list[Concept], list[Phrase]]:
    """Index `concepts` again, with mined emerging topics and with the acronyms that `corpus` defines.

    An editor's `review` overrides the mining. Return all concepts in row order, and the review table's rows.
    If the builder has `has_emerging_parents`, a mined topic's only parent is the concept that it ends with.
    """
    size, concept_vectors = len(concepts), normalise_rows(builder.array("concept_vectors").astype(np.float32))
    row_by_key = _index_by_phrase_key(concepts)
    concepts, families = _mine_families(builder, concepts, corpus, row_by_key)
    phrases = _apply_review(families, review, row_by_key)

    topics = [
        Concept(phrase.label, make_emerging_uri(phrase.label), mined=phrase.synonyms, is_emerging=True)
        for phrase in phrases.values()
    ]
    label_vectors = embed_texts(builder, [topic.label for topic in topics])
    index_concepts(builder, [*concepts, *topics], word_counts)
    set_concept_vectors(builder, np.vstack([concept_vectors, label_vectors]))
    usage = measure_usage(builder, corpus)
    context_vectors = normalise_rows(usage.vector_sums) * (usage.paper_counts >= 3)[:, None]
    popularity = 0.7 + 0.04 * np.log1p(usage.paper_counts[:size])
    target_vectors = normalise_rows(0.6 * concept_vectors + context_vectors[:size]) * popularity[:, None]

    review_rows, vector_by_uri = [], dict(zip((c.uri for c in concepts), concept_vectors, strict=True))
    for index, (key, phrase) in enumerate(phrases.items()):
        row, topic = size + index, topics[index]
        phrase.paper_count = int(usage.paper_counts[row])
        if topic.uri in vector_by_uri or (phrase.keep is None and not _is_topic(families[key], usage, row)):
            continue
        if phrase.keep is None and " " not in phrase.label and not families[key].acronyms:
            phrase.keep = False  # most single words are too general, so they need an editor's approval
        review_rows.append(phrase)
        if phrase.keep is False:
            continue
        near_rows = [row_by_key[key] for key in map(fold_phrase, phrase.near) if key in row_by_key]
        head_rows = _find_head_phrases(phrase.label, row_by_key)
        if not near_rows and builder.strings.get("has_emerging_parents"):
            near_rows = head_rows[:1]
        elif not near_rows:
            query = normalise_rows(0.3 * label_vectors[index] + context_vectors[row])
            near_rows = _find_nearest(target_vectors @ query, head_rows)
        phrase.near = [concepts[near_row].label for near_row in near_rows]
        topic.parents = [concepts[near_row].uri for near_row in near_rows]
        vector_by_uri[topic.uri] = label_vectors[index] + context_vectors[row]
        concepts.append(topic)

    concepts = sort_concepts(concepts)
    index_concepts(builder, concepts, word_counts)
    set_concept_vectors(builder, np.array([vector_by_uri[concept.uri] for concept in concepts]))
    return concepts, sorted(review_rows, key=lambda phrase: (-phrase.paper_count, phrase.label))


def _index_by_phrase_key(concepts: Sequence[Concept]) -> dict[str, int]:
    """Map the `fold_phrase` key of each name to its concept's row. Labels take precedence."""
    row_by_key = {
        fold_phrase(name.partition("(")[0]): row
        for row, concept in enumerate(concepts)
        for name in (concept.label, *concept.synonyms, *concept.mined)
    }
    return row_by_key | {fold_phrase(concept.label): row for row, concept in enumerate(concepts)}


def _mine_families(
    builder: ModelBuilder, concepts: Sequence[Concept], corpus: Corpus, row_by_key: dict[str, int]
) -> tuple[list[Concept], dict[str, PhraseFamily]]:
    """Return `concepts` with their mined acronyms, and by key the cohesive phrases that are not concepts."""
    concepts, families = list(concepts), {}
    for family in find_phrase_families(builder, corpus):
        key = fold_phrase(family.label)
        min_cohesion = 0.03 if family.title_count >= 20 else 0.12
        if (row := row_by_key.get(key)) is not None:
            mined = dict.fromkeys([*concepts[row].mined, *family.acronyms])
            concepts[row] = replace(concepts[row], mined=list(mined))
        elif family.acronyms or (family.enclosed_share < 0.75 and family.cohesion > min_cohesion):
            families[key] = family
    return concepts, families


def _apply_review(
    families: dict[str, PhraseFamily], review: Sequence[Phrase], row_by_key: dict[str, int]
) -> dict[str, Phrase]:
    """Return a phrase for each family by key, with the reviewed rows in place of those that they name."""
    phrases = {key: _create_phrase(family) for key, family in families.items()}
    for reviewed in review:
        keys = [fold_phrase(name) for name in (reviewed.label, *reviewed.synonyms)]
        replaced = [phrases.pop(key) for key in keys if key in phrases]
        if keys[0] not in row_by_key:
            synonyms = reviewed.synonyms or (replaced[0].synonyms if replaced else [])
            phrases[keys[0]] = replace(reviewed, synonyms=synonyms)
    return phrases


def _create_phrase(family: PhraseFamily) -> Phrase:
    spellings = deduplicate_spellings([family.label, *(text for text, _ in family.spellings.most_common())])
    synonyms = spellings[1:] if family.label.islower() else spellings
    return Phrase(family.label.lower(), [*synonyms, *sorted(family.acronyms)])


def _is_topic(family: PhraseFamily, usage: ConceptUsage, row: int) -> bool:
    """Return whether the phrase occurs in titles, is repeated, ends its noun phrase and has similar papers.

    Boilerplate such as "extensive experiments" does none of that. A single word has stricter thresholds.
    """
    paper_count = usage.paper_counts[row]
    if paper_count < _MIN_PAPERS:
        return False
    title_rate = usage.heading_counts[row] / (paper_count + 5)
    repeat_rate = usage.repeat_counts[row] / (paper_count + 5)
    head_noun_rate = usage.head_noun_counts[row] / paper_count
    vector_sum = usage.vector_sums[row]
    mean_cosine = (vector_sum @ vector_sum - paper_count) / (paper_count * (paper_count - 1))
    is_single_word = family.label.isalnum()
    min_emphasis = 0.6 if family.title_count >= (20 if is_single_word else 8) else 1
    if is_single_word:
        is_emphasised = family.title_count >= 8 and min(title_rate / 0.17, repeat_rate / 0.3) >= min_emphasis
        return is_emphasised and head_noun_rate >= 0.4 and mean_cosine >= 0.14
    emphasis = min(title_rate / 0.08, repeat_rate / 0.13, (title_rate + repeat_rate) / 0.33)
    is_emphasised = emphasis >= min_emphasis or (bool(family.acronyms) and title_rate >= 0.03)
    return is_emphasised and head_noun_rate >= 0.2 and mean_cosine >= 0.11


def _find_head_phrases(label: str, row_by_key: dict[str, int]) -> list[int]:
    """Return the concepts of several words that `label` ends with, longest first."""
    words = label.split()
    keys = (fold_phrase(" ".join(words[start:])) for start in range(1, len(words) - 1))
    return [row_by_key[key] for key in keys if key in row_by_key]


def _find_nearest(similarities: np.ndarray, head_rows: list[int]) -> list[int]:
    similarities[head_rows] += _HEAD_PHRASE_BONUS
    rows = np.argsort(-similarities, kind="stable")[:_MAX_NEAR_CONCEPTS].tolist()
    return rows[:1] + [row for row in rows[1:] if similarities[row] >= _MIN_NEAR_SIMILARITY]
