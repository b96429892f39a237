"""The parts of the shipped model that find candidates: names, the word table, vectors and the cache."""

import json
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from classifier.text.tokens import tokenise
from classifier.topics import names as nm
from classifier.topics.lexicon import Lexicon
from classifier.topics.training import usage, vectors
from classifier.topics.training.builder import ModelBuilder
from classifier.topics.training.concepts import list_names
from classifier.topics.training.corpus import Corpus
from classifier.topics.training.display_names import find_display_names
from classifier.topics.training.index import index_neighbours, index_vocabulary
from classifier.topics.training.languages import set_language_filter
from classifier.topics.training.shipped import ShippedModel
from classifier.topics.training.tagging import load_tagger, tag_words
from classifier.topics.training.words import count_words
from recipes.topics.corpora import Corpora
from recipes.topics.hierarchy import AuditedVocabulary
from recipes.topics.sources import extend_neighbour_cache, read_neighbour_cache
from recipes.topics.tables import read_table
from recipes.topics.teacher import SentenceEncoder
from recipes.topics.vectors import VectorSpace

_MIN_WORD_COUNT = 6


def build_matching_model(
    vocabulary: AuditedVocabulary, corpora: Corpora, wheel: Path, cache_directory: Path
) -> ModelBuilder:
    concepts, builder = vocabulary.concepts, ModelBuilder()
    word_counts = count_words(Corpus(corpora.arxiv_cs + corpora.arxiv_other + corpora.older_indexed))
    words = word_counts.select_words(_MIN_WORD_COUNT, list_names(concepts))
    builder.strings |= {"has_emerging_parents": True, **vocabulary.strings}
    index_vocabulary(builder, concepts, word_counts, list(words), _tag_words(corpora, words, cache_directory))

    encoder = SentenceEncoder(cache_directory)
    sample = corpora.arxiv_cs[::3] + corpora.arxiv_other[::2] + corpora.older_indexed[::2]
    space = VectorSpace(
        encoder, sample + corpora.recent_indexed[::6] + (corpora.arxiv_rest + corpora.medical)[::60]
    )
    vectors.set_word_vectors(builder, space.fit_word_vectors(words))
    label_vectors = space.embed_labels([concept.name or concept.label for concept in concepts])
    vectors.set_concept_vectors(builder, vectors.smooth_over_hierarchy(builder, label_vectors))
    builder.set_arrays(
        name_fits=_compute_name_fits(builder, space), field_vector=_fit_domain_vector(builder, corpora)
    )
    _describe_concepts(builder, corpora, vocabulary.vague_labels)
    corpus = Corpus(corpora.arxiv_cs + corpora.older_indexed + corpora.arxiv_other)
    builder.strings["display_names"] = find_display_names(builder, concepts, corpus)

    cache = read_neighbour_cache(wheel)
    phrases = [name for name in builder.strings["names"] if 0 < name.count(" ") < 3]
    extend_neighbour_cache(cache, concepts, list(dict.fromkeys([*words.values(), *phrases])), encoder)
    index_neighbours(builder, cache)
    set_language_filter(builder, ["en"], ShippedModel())
    return builder


def _tag_words(corpora: Corpora, words: dict[int, str], cache_directory: Path) -> dict[int, int]:
    path = cache_directory / "tags.json"
    if not path.exists():
        tags = tag_words(load_tagger("en_core_web_sm"), Corpus(corpora.arxiv_cs), words)
        path.write_text(json.dumps(list(tags.items())))
    return dict(json.loads(path.read_text()))


def _compute_name_fits(builder: ModelBuilder, space: VectorSpace) -> np.ndarray:
    """Return each name's similarity to its concept's label, since CSO has some loose synonyms."""
    names, labels = builder.strings["names"], builder.strings["labels"]
    indices = np.flatnonzero(builder.array("name_flags") & (nm.ACRONYM | nm.MINED) == 0)
    rows = builder.array("name_concepts")[indices]
    embedded = space.embed_labels([names[index] for index in indices] + [labels[row] for row in rows])
    fits = np.ones(len(names), np.float32)
    fits[indices] = (embedded[: len(indices)] * embedded[len(indices) :]).sum(axis=1)
    return np.minimum(fits, 0.95)


def _fit_domain_vector(builder: ModelBuilder, corpora: Corpora) -> np.ndarray:
    """Return the direction that separates computing from other fields."""
    outside = corpora.arxiv_other + corpora.arxiv_rest[::20] + corpora.medical[::2]
    papers = outside + corpora.arxiv_cs[::4] + corpora.older_indexed[::2]
    paper_vectors = vectors.normalise_rows(Lexicon(builder).read(tokenise(papers)).vectors.astype(np.float32))
    model = LogisticRegression(alpha=1 / 3, class_weight="balanced")
    return vectors.quantise_rows(model.fit(paper_vectors, np.arange(len(papers)) >= len(outside)).coef_[0])


def _describe_concepts(builder: ModelBuilder, corpora: Corpora, vague_labels: set[str]) -> None:
    counts = usage.describe_concepts(builder, Corpus(corpora.arxiv_cs + corpora.older_indexed)).paper_counts
    older_counts = usage.measure_usage(builder, Corpus(corpora.older_indexed)).paper_counts
    older_rates = older_counts / len(corpora.older_indexed)
    recent_rates = (counts - older_counts) / len(corpora.arxiv_cs)
    labels, field_labels = builder.strings["labels"], [row["label"] for row in read_table("fields")]
    builder.set_concept_features(
        {
            "label_rating": 1.0 * np.isin(labels, field_labels) - np.isin(labels, list(vague_labels)),
            "recency": np.clip(1 - 4 * (older_rates + 5e-5) / (recent_rates + 1e-5), 0, 1),
        }
    )
