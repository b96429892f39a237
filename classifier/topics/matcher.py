"""From tokens to candidates with features. Serving and training share this one path."""

import threading
from typing import Annotated, NamedTuple

import numpy as np

from classifier.array_types import convert_fields
from classifier.bundles.model_data import ModelData, load_arrays
from classifier.jit_typed import jit_typed
from classifier.text import tokens as tk
from classifier.text.acronyms import find_acronyms
from classifier.topics import context
from classifier.topics import names as nm
from classifier.topics.aggregation import NameArrays, PaperSpan, add_mentions, add_neighbours
from classifier.topics.associations import (
    AssociationRules,
    Associations,
    add_associations,
    set_association_features,
)
from classifier.topics.candidates import Candidates
from classifier.topics.common_subjects import CommonSubjects, add_common_subjects
from classifier.topics.features import CONCEPT_FEATURES
from classifier.topics.label_overlap import LabelWords, set_overlap_features
from classifier.topics.lexicon import LexicalFeatures, Lexicon
from classifier.topics.semantic import Neighbours, SemanticMatcher
from classifier.topics.syntactic import SyntacticMatcher

_NO_FIELDS = np.empty(0, np.int32)


class Matches(NamedTuple):
    """What each module finds in a batch."""

    lexical: LexicalFeatures
    hits: Annotated[np.ndarray, nm.HIT]
    neighbours: Neighbours
    associations: Associations


class _CandidateModel(NamedTuple):
    names: NameArrays
    concepts: context.ConceptArrays
    association_rules: AssociationRules


class Matcher:
    def __init__(self, model: ModelData, is_exhaustive: bool = False) -> None:
        """Unless `is_exhaustive`, skip the searches that the model's parameters mark as unnecessary."""
        shortcuts = {} if is_exhaustive else model.parameters
        self.lexicon = Lexicon(model)
        self.concepts = _load_concepts(model)
        self.names = NameArrays(
            model.array("name_concepts"),
            model.array("name_flags"),
            model.array("name_fits"),
            float(model.parameters.get("min_semantic_score", 0)),
        )
        fields = model.array("concept_fields") if "association_count" in model.parameters else _NO_FIELDS
        rules = AssociationRules(float(model.parameters.get("min_association_logit", 0)), fields)
        self._candidate_model = _CandidateModel(
            convert_fields(self.names), self.concepts, convert_fields(rules)
        )
        self._syntactic = SyntacticMatcher(model, shortcuts.get("common_word_count", 0))
        self._semantic = SemanticMatcher(model) if shortcuts.get("ranks_neighbours", True) else None
        self._common_subjects = model.array("common_rows"), model.array("common_vectors")
        self._label_words = LabelWords.load(model)
        self._thread_state = threading.local()

    def match(
        self, tokens: tk.Tokens, associations: Associations | None = None
    ) -> tuple[Matches, Candidates]:
        """Training passes `associations` from folds that did not see the papers."""
        associations = associations or Associations.create_empty(tokens.paper_count)
        lexical, acronyms = self.lexicon.read(tokens), find_acronyms(tokens)
        hits = self._syntactic.match(tokens, lexical, acronyms)
        if self._semantic:
            neighbours = self._semantic.match(tokens, lexical.pos_tags, acronyms)
        else:
            neighbours = Neighbours.create_empty(tokens.paper_count)
        matches = Matches(lexical, hits, neighbours, associations)

        # Shared parents and common subjects at most double a paper's rows.
        max_proposals = len(self.concepts.concept_vectors) * tokens.paper_count
        capacity = 2 * min(len(hits) + len(neighbours.records) + associations.concepts.size, max_proposals)
        candidates = Candidates.allocate(capacity, tokens.paper_count)
        _build_candidates(tokens, matches, self._candidate_model, candidates, *self._get_scratch())
        if self._label_words:
            set_overlap_features(self._label_words, tokens, candidates)
        return matches, candidates.trim()

    def _get_scratch(self) -> tuple[context.ConceptScratch, CommonSubjects]:
        if not hasattr(self._thread_state, "scratch"):
            (rows, weights), vectors = self._common_subjects, self.concepts.concept_vectors
            subjects = CommonSubjects(
                rows, weights, vectors, np.empty(len(rows), np.int16), np.empty(len(rows), np.int32)
            )
            self._thread_state.scratch = context.ConceptScratch.allocate(len(vectors)), subjects
        return self._thread_state.scratch


def _load_concepts(model: ModelData) -> context.ConceptArrays:
    """A bundle that was written before a concept feature was added gets zeros for it."""
    concepts = load_arrays(context.ConceptArrays, model)
    missing_count = len(CONCEPT_FEATURES) - concepts.concept_features.shape[1]
    return concepts._replace(concept_features=np.pad(concepts.concept_features, ((0, 0), (0, missing_count))))


@jit_typed
def _build_candidates(
    tokens: tk.Tokens,
    matches: Matches,
    model: _CandidateModel,
    candidates: Candidates,
    scratch: context.ConceptScratch,
    subjects: CommonSubjects,
) -> None:
    names, concepts, rules = model
    fields, offsets, neighbours = tokens.field_offsets, candidates.paper_offsets, matches.neighbours
    row_by_concept, hit_end = scratch.row_by_concept, 0
    for number in range(len(offsets) - 1):
        title, vector = tk.FIELDS * number, matches.lexical.vectors[number]
        paper = PaperSpan(number, fields[title], fields[title + 1], fields[title + 2], fields[title + 3])
        first_row = offsets[number + 1] = np.int64(offsets[number])
        hit_start = hit_end
        while hit_end < len(matches.hits) and matches.hits[hit_end].first < paper.end:
            hit_end += 1

        records = neighbours.records[neighbours.paper_offsets[number] : neighbours.paper_offsets[number + 1]]
        add_neighbours(paper, records, names, candidates, row_by_concept)
        hits = matches.hits[hit_start:hit_end]
        add_mentions(paper, hits, tokens, matches.lexical.pos_tags, names, candidates, row_by_concept)
        add_associations(number, matches.associations, rules.min_logit, candidates, row_by_concept)
        matched_end = np.int64(offsets[number + 1])
        context.set_support(first_row, matched_end, vector, concepts, candidates)

        max_rows = 2 * matched_end - first_row
        context.add_shared_parents(number, max_rows, concepts, candidates, scratch)
        parent_rows = matched_end, np.int64(offsets[number + 1])
        add_common_subjects(number, max_rows, vector, subjects, candidates, row_by_concept)
        context.set_support(matched_end, np.int64(offsets[number + 1]), vector, concepts, candidates)

        context.set_hierarchy_features(number, parent_rows, tokens.hashes, concepts, candidates, scratch)
        context.set_paper_features(paper, vector, concepts, candidates)
        set_association_features(number, matches.associations, rules.concept_fields, candidates)
        context.clear_scratch(number, concepts, candidates, scratch)
