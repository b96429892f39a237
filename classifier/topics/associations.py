"""The semantic module's associative model: subjects learnt from indexed papers, named or not."""

from typing import Annotated, NamedTuple

import numpy as np

from classifier.array_types import Array, Matrix, Tensor
from classifier.bundles.model_data import ModelData
from classifier.jit import count_trailing_zeros, jit_inline, jit_phase, select_value
from classifier.jit_typed import jit_typed
from classifier.linear.associative.evidence import find_evidence
from classifier.linear.associative.model import MIN_LOGIT, AssociativeModel, EncodedTexts
from classifier.linear.terms import Texts
from classifier.simd import load_partial, pack_mask
from classifier.text.tokens import Tokens
from classifier.topics.candidates import (
    CANDIDATE,
    MAX_EVIDENCE,
    SEMANTIC,
    Candidates,
    add_evidence,
    ensure_candidate,
)
from classifier.topics.lexicon import STOP
from classifier.topics.selection import Selection

UNRANKED_LOGIT = -12.0
"""The `association_logit` of a concept that is not among a paper's associations."""
NO_FIELD_LOGIT = 12.0
"""The `field_logit` of a concept that has no field."""
_LANES = 32


class Associations(NamedTuple):
    """`concepts[p]` holds paper p's most probable subjects, best first and padded with -1."""

    concepts: Matrix[np.int32]
    logits: Matrix[np.float32]

    @classmethod
    def create_empty(cls, paper_count: int) -> Associations:
        return cls(np.empty((paper_count, 0), np.int32), np.empty((paper_count, 0), np.float32))


class AssociationRules(NamedTuple):
    min_logit: float
    """An association below this is a feature of existing candidates, but adds none."""
    concept_fields: Array[np.int32]
    """For each concept, the concept whose logit is its `field_logit`, or -1."""


class EncodedBatch(NamedTuple):
    texts: Texts
    encoded: EncodedTexts


class _UnnamedPairs(NamedTuple):
    rows: np.ndarray
    papers: np.ndarray
    outputs: np.ndarray


class Associator:
    """Serves the model under `associative_*`, whose output o is the concept `association_concepts[o]`."""

    def __init__(self, model: ModelData) -> None:
        self.model = AssociativeModel.load(model)
        self._count = model.parameters["association_count"]
        self._min_logit = model.parameters.get("min_ranked_logit", MIN_LOGIT)
        concepts = model.array("association_concepts")
        self._concept_by_output = np.append(concepts, -1).astype(np.int32)
        self._output_by_concept = np.full(len(model.strings["labels"]), -1, np.int32)
        self._output_by_concept[concepts] = np.arange(len(concepts))

    def encode(self, tokens: Tokens) -> EncodedBatch:
        texts = Texts.from_papers(tokens)
        return EncodedBatch(texts, self.model.encode_texts(texts))

    def rank(self, batch: EncodedBatch) -> Associations:
        ranking = self.model.rank_outputs(batch.encoded, self._count, min_logit=self._min_logit)
        return Associations(self._concept_by_output[ranking.outputs], ranking.logits)

    def set_evidence(
        self, batch: EncodedBatch, pos_tags: np.ndarray, candidates: Candidates, selection: Selection
    ) -> None:
        """Give each unnamed subject in `selection` the phrases that most raised it."""
        pairs = np.empty((3, len(candidates.records) + 1), np.int32)
        if count := _list_unnamed(candidates, selection, self._output_by_concept, pairs):
            spans = find_evidence(self.model, *batch, pairs[1, :count], pairs[2, :count], MAX_EVIDENCE)
            _store_evidence(candidates.records, pairs[0], spans, batch.texts.tokens.stems, pos_tags)


@jit_typed
def _list_unnamed(
    candidates: Candidates, selection: Selection, output_by_concept: Array[np.int32], pairs: Matrix[np.int32]
) -> int:
    """Store the row, paper and output of each unnamed subject in a column of `pairs`; return their count."""
    count = 0
    for paper in range(len(candidates.paper_offsets) - 1):
        for choices in (selection.topics, selection.emerging):
            for index in range(choices.paper_offsets[paper], choices.paper_offsets[paper + 1]):
                choice = choices.records[index]
                pairs[0, count], pairs[1, count] = choice.row, paper
                pairs[2, count] = output_by_concept[choice.concept]
                features = candidates.features[choice.row]
                count += (features.mentions == 0) & (features.association_rank > 0)
    return count


@jit_inline
def _trim_span(pos_tags: np.ndarray, first: int, end: int) -> tuple[int, int]:
    """Return the span without the stop words at its ends."""
    while first < end and pos_tags[first] == STOP:
        first += 1
    while first < end and pos_tags[end - 1] == STOP:
        end -= 1
    return first, end


@jit_typed
def _store_evidence(
    records: Annotated[np.ndarray, CANDIDATE],
    rows: Array[np.int32],
    spans: Tensor[np.int32],
    stems: Array[np.uint64],
    pos_tags: Array[np.uint8],
) -> None:
    """Set the evidence of `rows` to their trimmed `spans`, or to the first whole if all become empty."""
    for pair in range(len(spans)):
        record = records[rows[pair]]
        record.evidence_count = 0
        for k in range(MAX_EVIDENCE):
            first, end = _trim_span(pos_tags, np.int64(spans[pair, k, 0]), np.int64(spans[pair, k, 1]))
            if first < end:
                add_evidence(record, stems, first, end)
        if not record.evidence_count and spans[pair, 0, 0] >= 0:
            add_evidence(record, stems, np.int64(spans[pair, 0, 0]), np.int64(spans[pair, 0, 1]))


@jit_phase
def add_associations(
    paper: int,
    associations: Associations,
    min_logit: float,
    candidates: Candidates,
    row_by_concept: np.ndarray,
) -> None:
    """Add a candidate for each association of at least `min_logit`.

    A row that no module proposed marks a name that the paper uses in another sense, so it is skipped.
    """
    for rank in range(associations.concepts.shape[1]):
        concept = associations.concepts[paper, rank]
        if concept >= 0 and associations.logits[paper, rank] >= min_logit:
            is_new = not row_by_concept[concept]
            record = candidates.records[ensure_candidate(candidates, row_by_concept, paper, concept)]
            record.via |= SEMANTIC * (is_new or record.via != 0)


@jit_inline
def _find_rank(concepts: np.ndarray, concept: int) -> int:
    """Return the rank of `concept` in `concepts`, counted from the last, or 0 if it is absent."""
    rank = 0
    for start in range(0, len(concepts), _LANES):
        matches = pack_mask(load_partial(concepts, start, len(concepts) - start, _LANES) == concept)
        rank = max(
            rank,
            len(concepts) - start - select_value(matches != 0, count_trailing_zeros(matches), len(concepts)),
        )
    return rank


@jit_phase
def set_association_features(
    paper: int, associations: Associations, concept_fields: np.ndarray, candidates: Candidates
) -> None:
    concepts, logits = associations.concepts[paper], associations.logits[paper]
    for row in range(
        candidates.paper_offsets[paper], candidates.paper_offsets[paper + 1] if len(concepts) else 0
    ):
        features, concept = candidates.features[row], candidates.records[row].concept
        field = concept_fields[concept]
        own_rank, field_rank = _find_rank(concepts, concept), _find_rank(concepts, field)
        features.association_rank = own_rank
        features.association_logit = select_value(own_rank > 0, logits[-own_rank], UNRANKED_LOGIT)
        features.association_margin = features.association_logit - logits[0]
        field_logit = select_value(field_rank > 0, logits[-field_rank], UNRANKED_LOGIT)
        features.field_logit = select_value(field >= 0, field_logit, NO_FIELD_LOGIT)
