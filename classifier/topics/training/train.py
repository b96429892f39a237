"""`train topics`: a model from a vocabulary, a corpus, or both."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from classifier.topics.training.builder import ModelBuilder
from classifier.topics.training.concepts import Concept, list_names, sort_concepts
from classifier.topics.training.corpus import Corpus
from classifier.topics.training.display_names import find_display_names
from classifier.topics.training.emerging import add_emerging_topics
from classifier.topics.training.fitting import set_trees
from classifier.topics.training.index import index_vocabulary
from classifier.topics.training.languages import set_language_filter
from classifier.topics.training.learning import MIN_INDEXED_PAPERS, fit_subjects
from classifier.topics.training.review import Phrase
from classifier.topics.training.shipped import ShippedModel
from classifier.topics.training.subjects import SubjectResolver
from classifier.topics.training.usage import describe_concepts
from classifier.topics.training.word_forms import set_word_forms
from classifier.topics.training.word_vectors import train_vectors
from classifier.topics.training.words import count_words
from classifier.topics.vocabulary import Vocabulary

if TYPE_CHECKING:
    from spacy import Language

MIN_CORPUS_WORDS = 100_000
"""The smallest corpus, about 600 abstracts, from which vectors are trained and emerging topics mined."""
_MAX_UNSUPERVISED_PAPERS = 100_000  # bounds the time of counting words and of mining emerging topics
_LISTED_TERM_COUNT = 5

# Without vectors, nothing tells a name's sense, so nearly every standalone mention is selected.
_NAMES_ONLY_PARAMETERS = {
    "min_score": 0.05,
    "min_emerging": 0.3,
    "top": 20,
    "top_emerging": 6,
    "max_unknown": 1.0,
}


@dataclass(frozen=True)
class TopicTrainingSettings:
    language: str = "en"
    """The language of the names, whose inflections and compounds are matched."""
    accepted_languages: Sequence[str] = ()
    """Further languages whose papers get topics."""
    review: Sequence[Phrase] = ()
    tagger: Language | None = None
    use_word2vec: bool = True


@dataclass
class TrainedTopics:
    builder: ModelBuilder = field(default_factory=ModelBuilder)
    review_rows: list[Phrase] = field(default_factory=list)
    quality: dict[str, Any] = field(default_factory=dict)
    """Held-out metrics of the fitted model and of name matching alone, if subjects were learnt."""
    notices: list[str] = field(default_factory=list)
    """Messages about what training left out."""


def train_topics(
    concepts: Sequence[Concept], corpus: Corpus, settings: TopicTrainingSettings
) -> TrainedTopics:
    concepts, shipped, result = sort_concepts(concepts), ShippedModel(), TrainedTopics()
    builder, is_english = result.builder, settings.language == "en"
    builder.strings["language"] = settings.language
    builder.strings["has_emerging_parents"] = any(c.is_emerging and c.parents for c in concepts)
    builder.parameters |= _NAMES_ONLY_PARAMETERS | {"has_ambiguity_rules": True}
    if not is_english and not set_word_forms(builder, list_names(concepts)):
        result.notices.append(
            f"There is no dictionary for {settings.language!r}, so inflected names are missed."
        )

    sample = corpus.sample_papers(_MAX_UNSUPERVISED_PAPERS)
    word_counts = count_words(sample, builder)
    words = list(word_counts.select_words(3 if sample.size < 20_000 else 6, list_names(concepts), builder))
    if settings.tagger:
        from classifier.topics.training.tagging import tag_words

        pos_tags = tag_words(settings.tagger, sample, set(words), builder)
    else:
        pos_tags = shipped.get_pos_tags(words) if is_english else {}
    index_vocabulary(builder, concepts, word_counts, words, pos_tags)

    has_vectors = word_counts.counts.total() >= MIN_CORPUS_WORDS
    if has_vectors:
        has_gensim = find_spec("gensim") is not None
        if settings.use_word2vec and not has_gensim:
            result.notices.append(
                "gensim is not installed, so the model has no word2vec cache of related words. "
                "To add one, run `paperwire install gensim` and train again."
            )
        train_vectors(builder, sample, word_counts, words, settings.use_word2vec and has_gensim)
        builder.parameters |= {"min_score": 0.3, "max_unknown": 0.6 if is_english else 1.0}
    elif corpus.size:
        result.notices.append(
            f"The corpus has under {MIN_CORPUS_WORDS:,} words, too few for word vectors and emerging topics."
        )
    if has_vectors or settings.review:
        concepts, result.review_rows = add_emerging_topics(
            builder, concepts, sample, word_counts, settings.review
        )
        _set_display_names(builder, concepts, sample)

    describe_concepts(builder, sample)
    builder.set_concept_features({"label_rating": shipped.get_label_ratings([c.uri for c in concepts])})
    set_trees(builder, shipped.get_general_trees())
    set_language_filter(builder, {settings.language, *settings.accepted_languages}, shipped)
    result.quality = fit_subjects(builder, concepts, corpus, word_counts)
    result.notices += _describe_unused_subjects(builder, corpus, is_fitted=bool(result.quality))
    return result


def _set_display_names(builder: ModelBuilder, concepts: Sequence[Concept], corpus: Corpus) -> None:
    """Give mined topics the spelling of `corpus`. A vocabulary's own concepts keep theirs."""
    if any(concept.is_emerging and not concept.name for concept in concepts):
        builder.strings["display_names"] = [
            concept.name or (name if concept.is_emerging else concept.label)
            for concept, name in zip(concepts, find_display_names(builder, concepts, corpus), strict=True)
        ]


def _describe_unused_subjects(builder: ModelBuilder, corpus: Corpus, is_fitted: bool) -> list[str]:
    resolver, notices = SubjectResolver(Vocabulary(builder)), []
    subject_counts = Counter(term for paper in corpus for term in paper.subjects)
    if unknown := Counter(
        {term: count for term, count in subject_counts.items() if not resolver.resolve(term)}
    ):
        examples = ", ".join(repr(term) for term, _ in unknown.most_common(_LISTED_TERM_COUNT))
        notices.append(
            f"Ignored {unknown.total():,} of {subject_counts.total():,} subjects, which are not in the "
            f"vocabulary, such as {examples}."
        )
    if subject_counts and not is_fitted:
        notices.append(
            f"Nothing was learnt: that needs {MIN_INDEXED_PAPERS} papers with a subject in the vocabulary. "
            "Without --vocabulary, the papers' own subjects are the vocabulary."
        )
    return notices
