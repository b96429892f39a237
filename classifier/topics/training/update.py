"""`train topics --update`: adding corrections to an existing model. See `topics/corrections.py`."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import batched
from typing import NamedTuple

import msgspec
import numpy as np
from scipy import sparse

from classifier.bundles.bundle import Bundle
from classifier.linear.associative.model import AssociativeModel, AssociativeWeights
from classifier.linear.associative.training.corpus import build_corpus, select_features
from classifier.linear.associative.training.fit import AssociativeSettings, TrainingLabels, update_model
from classifier.linear.features import Features
from classifier.linear.terms import Texts, build_group_table, extract_terms
from classifier.options import PipelineOptions
from classifier.text.hash_table import find_rows
from classifier.text.tokens import tokenise
from classifier.topics.corrections import MODEL_NAME
from classifier.topics.enricher import TopicEnricher
from classifier.topics.training.builder import ModelBuilder
from classifier.topics.training.evaluate import predict_topics
from classifier.topics.training.function_words import get_stop_words
from classifier.topics.training.index import flatten_lists
from classifier.topics.training.subjects import SubjectResolver
from classifier.topics.vocabulary import Vocabulary
from schemas.errors import PaperwireError
from schemas.normalisation.plan import fold_field_name
from schemas.normalisation.values import to_headings
from schemas.paper import Paper

MAX_CORRECTED_PAPERS = 50_000
_SETTINGS = AssociativeSettings(
    epochs=40, dropout=0.2, direct_weights_per_label=80, max_direct_weights=4_000_000
)
_HIDDEN_SIZE = 16
_STOP_WORD_IDF = 0.01
_BATCH_SIZE = 500


class CorrectedPaper(msgspec.Struct):
    """Stored in the bundle, so that a later update can fit all corrections together."""

    paper: Paper
    is_subject_by_row: dict[int, bool]


class UpdatedTopics(NamedTuple):
    builder: ModelBuilder
    quality: dict[str, int]
    """The number of corrections, and how many of them the updated model applies to their own papers."""
    unknown_subjects: Counter[str]


def update_topics(base: Bundle, papers: Iterable[Paper]) -> UpdatedTopics:
    """Return `base` with its earlier corrections and those of `papers`. A later correction overrides."""
    builder = ModelBuilder()
    builder.strings, builder.parameters = dict(base.strings), dict(base.parameters)
    builder.arrays = {
        name[:-4]: base.array(name[:-4]) for name in base.manifest.files if name.endswith(".npy")
    }
    corrected: list[CorrectedPaper] = []
    if base.parameters.get("correction_count"):
        corrected = msgspec.msgpack.decode(base.array("corrected_papers").data, type=list[CorrectedPaper])
    corrected, unknown_subjects = _merge_corrections(corrected, papers, Vocabulary(base))

    _fit_corrections(builder, corrected)
    enricher, applied_count = TopicEnricher(builder, PipelineOptions()), 0
    for batch in batched(corrected, _BATCH_SIZE, strict=False):
        for item, topics in zip(batch, predict_topics(enricher, [item.paper for item in batch]), strict=True):
            applied_count += sum(
                (row in topics) == is_subject for row, is_subject in item.is_subject_by_row.items()
            )
    quality = {
        "papers": len(corrected),
        "corrections": builder.parameters["correction_count"],
        "applied": applied_count,
    }
    return UpdatedTopics(builder, quality, unknown_subjects)


def _get_rejected_subjects(paper: Paper) -> list[str]:
    value: object = next(
        (value for key, value in paper.extra.items() if fold_field_name(key) == "rejectedsubjects"), []
    )
    try:
        return to_headings(value)
    except TypeError:
        raise PaperwireError(
            f"rejected_subjects of paper {paper.id!r} must be text or a list of texts, not {value!r:.60}."
        ) from None


def _merge_corrections(
    earlier: list[CorrectedPaper], papers: Iterable[Paper], vocabulary: Vocabulary
) -> tuple[list[CorrectedPaper], Counter[str]]:
    """Return one item for each distinct text, and the subjects that `vocabulary` lacks."""
    resolver, unknown_subjects, new_count = (
        SubjectResolver(vocabulary, include_emerging=True),
        Counter[str](),
        0,
    )
    item_by_text = {(item.paper.title, item.paper.abstract, *item.paper.keywords): item for item in earlier}
    for paper in papers:
        marks = dict.fromkeys(paper.subjects, True) | dict.fromkeys(_get_rejected_subjects(paper), False)
        unknown_subjects.update(term for term in marks if not resolver.resolve(term))
        if rows := {row: is_subject for term, is_subject in marks.items() for row in resolver.resolve(term)}:
            text = Paper(
                title=paper.title, abstract=paper.abstract, keywords=paper.keywords, language=paper.language
            )
            item = item_by_text.setdefault(
                (paper.title, paper.abstract, *paper.keywords), CorrectedPaper(text, {})
            )
            item.is_subject_by_row |= rows
            new_count += 1
        if len(item_by_text) > MAX_CORRECTED_PAPERS:
            raise PaperwireError(
                f"--update takes at most {MAX_CORRECTED_PAPERS:,} papers in all. Train a new model instead."
            )
    if not new_count:
        examples = ", ".join(repr(term) for term, _ in unknown_subjects.most_common(5))
        raise PaperwireError(
            "No paper has `subjects` or `rejected_subjects` that are topics of the model"
            + (f" (unknown: {examples})." if examples else ".")
        )
    return list(item_by_text.values()), unknown_subjects


def _fit_corrections(builder: ModelBuilder, corrected: Sequence[CorrectedPaper]) -> None:
    def iter_texts() -> Iterator[Texts]:
        for batch in batched(corrected, _BATCH_SIZE, strict=False):
            yield Texts.from_papers(builder.lemmatise(tokenise([item.paper for item in batch])))

    outputs = sorted({mark for item in corrected for mark in item.is_subject_by_row.items()})
    output_by_mark = {mark: output for output, mark in enumerate(outputs)}
    indptr, indices = flatten_lists(
        [output_by_mark[m] for m in item.is_subject_by_row.items()] for item in corrected
    )
    targets = sparse.csr_matrix(
        (np.ones(len(indices), np.float32), indices, indptr), (len(corrected), len(outputs))
    )
    features = _discount_stop_words(
        select_features(iter_texts(), max_terms=500_000, min_texts=1), builder.language
    )
    corpus = build_corpus(features, iter_texts())
    model = update_model(_create_empty_model(features), corpus, TrainingLabels(targets), _SETTINGS)

    arrays, strings = model.to_arrays(MODEL_NAME)
    builder.strings |= strings
    builder.parameters["correction_count"] = len(indices)
    builder.set_arrays(
        **arrays,
        correction_concepts=np.array([row for row, _ in outputs], np.int32),
        correction_signs=np.array([1 if is_subject else -1 for _, is_subject in outputs], np.int8),
        corrected_papers=np.frombuffer(msgspec.msgpack.encode(corrected), np.uint8),
    )


def _discount_stop_words(features: Features, language: str) -> Features:
    """A few papers are too few for their document frequencies to identify stop words."""
    texts = Texts.from_papers(tokenise([Paper(title=word) for word in get_stop_words(language)]))
    rows, idf = (
        find_rows(features.table, extract_terms(texts, build_group_table(features.groups))[0]),
        features.idf.copy(),
    )
    idf[rows[rows >= 0]] = _STOP_WORD_IDF
    return Features(features.groups, features.table, idf)


def _create_empty_model(features: Features) -> AssociativeModel:
    """Return a model without outputs or embeddings, to which `update_model` adds only direct weights."""
    weights = AssociativeWeights(
        embeddings=np.zeros((0, _HIDDEN_SIZE), np.int8),
        embedding_scales=np.zeros(0, np.float32),
        hidden_bias=np.zeros(_HIDDEN_SIZE, np.float32),
        output_weights=np.zeros((0, _HIDDEN_SIZE), np.int8),
        output_scales=np.zeros(0, np.float32),
        output_bias=np.zeros(0, np.float32),
        direct_indptr=np.zeros(len(features.idf) + 1, np.uint32),
        direct_weights=np.zeros(0, np.uint32),
        common_outputs=np.zeros(0, np.int32),
    )
    return AssociativeModel(features, weights)
