"""The topics enricher: an event's `topics`, `broader` and `emerging`."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from classifier.bundles.model_data import ModelData
from classifier.options import PipelineOptions
from classifier.text.tokens import Tokens
from classifier.topics.ambiguity import discard_ambiguous_matches
from classifier.topics.associations import Associator
from classifier.topics.candidates import Candidates
from classifier.topics.corrections import Corrector
from classifier.topics.encoding import EncodedLists, TopicEncoder
from classifier.topics.language_filter import LanguageFilter
from classifier.topics.matcher import Matcher, Matches
from classifier.topics.morphology import Morphology, restore_spans
from classifier.topics.ranker import load_trees, score_candidates
from classifier.topics.selection import Selection, Selector
from classifier.topics.vocabulary import Vocabulary
from schemas.event import Broader, Emerging, Topic
from schemas.paper import Paper

_decode_lists = msgspec.json.Decoder(
    tuple[list[list[Topic]], list[list[Broader]], list[list[Emerging]]]
).decode


class Classification(NamedTuple):
    matches: Matches
    candidates: Candidates
    selection: Selection


class TopicEnricher:
    def __init__(self, bundle: ModelData, options: PipelineOptions, is_exhaustive: bool = False) -> None:
        self.vocabulary = vocabulary = Vocabulary(bundle)
        self.matcher = Matcher(bundle, is_exhaustive or options.modules != "both")
        self.is_excluded = np.zeros(len(vocabulary.labels), np.bool_)
        for term in _expand_files(options.exclude):
            self.is_excluded[vocabulary.require_rows(term)] = True
        self._trees = load_trees(bundle)
        self._selector = Selector(vocabulary, bundle.parameters, options, self.is_excluded)
        self._associator = Associator(bundle) if "association_count" in bundle.parameters else None
        self._morphology, self._language_filter = Morphology.load(bundle), LanguageFilter.load(bundle)
        self._corrector = Corrector.load(bundle)
        self._has_ambiguity_rules = bundle.parameters.get("has_ambiguity_rules", False)
        self._max_oov_rate = np.float64(bundle.parameters["max_unknown"])
        self._has_evidence = "evidence" not in options.omit
        self._keys = Selection._fields[: 3 if len(vocabulary.labels) > vocabulary.size else 2]

    def enrich(self, papers: Sequence[Paper], tokens: Tokens) -> dict[str, list[Any]]:
        return dict(zip(self._keys, _decode_lists(self._encode_lists(papers, tokens).content), strict=False))

    def encode(self, papers: Sequence[Paper], tokens: Tokens) -> dict[str, list[msgspec.Raw]]:
        """As `enrich`, with each value as JSON."""
        content, offsets = self._encode_lists(papers, tokens)
        return {
            key: [msgspec.Raw(content[start : end - 1]) for start, end in pairwise(key_offsets)]
            for key, key_offsets in zip(self._keys, offsets.tolist(), strict=False)
        }

    def classify(self, papers: Sequence[Paper], tokens: Tokens) -> Classification:
        """Match, score and select. `papers` gives the declared languages, and may be empty."""
        if not self._morphology:
            return self._classify_tokens(papers, tokens)
        lemmatised, sources = self._morphology.lemmatise(tokens)
        classification = self._classify_tokens(papers, lemmatised)
        restore_spans(sources, classification.matches.hits, classification.candidates.records)
        return classification

    def _classify_tokens(self, papers: Sequence[Paper], tokens: Tokens) -> Classification:
        batch = associations = None
        if self._associator:
            batch = self._associator.encode(tokens)
            associations = self._associator.rank(batch)
        matches, candidates = self.matcher.match(tokens, associations)
        scores = score_candidates(self._trees, candidates.feature_matrix)
        if self._has_ambiguity_rules:
            name_concepts = self.matcher.names.name_concepts
            discard_ambiguous_matches(matches.hits, name_concepts, tokens.field_offsets, candidates, scores)
        if self._corrector:
            candidates, scores = self._corrector.apply(tokens, candidates, scores)
        is_foreign = matches.lexical.oov_rates > self._max_oov_rate
        if self._language_filter:
            is_foreign |= self._language_filter.find_foreign(papers, tokens)
        selection = self._selector.select(candidates, scores, is_foreign)
        if self._associator and batch and self._has_evidence:
            self._associator.set_evidence(batch, matches.lexical.pos_tags, candidates, selection)
        return Classification(matches, candidates, selection)

    def find_mentions(self, tokens: Tokens) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the first token, end token and concept of each mention of a paper's own topics.

        Mentions of emerging topics are included. They are in order of their first token, and may overlap.
        """
        matches, candidates, selection = self.classify((), tokens)
        selected, size = candidates.records[selection.get_rows()], np.int64(len(self.is_excluded))
        hits = matches.hits[matches.hits["is_mention"]]
        concepts = self.matcher.names.name_concepts[hits["name"]]
        pairs = tokens.get_paper_indices(hits["first"]) * size + concepts
        is_selected = np.isin(pairs, selected["paper"] * size + selected["concept"])
        mentions = np.unique(np.column_stack([hits["first"], hits["end"], concepts])[is_selected], axis=0)
        return mentions[:, 0], mentions[:, 1], mentions[:, 2]

    @cached_property
    def _encoder(self) -> TopicEncoder:
        return TopicEncoder(self.vocabulary, self.is_excluded, self._selector.via_mask, self._has_evidence)

    def _encode_lists(self, papers: Sequence[Paper], tokens: Tokens) -> EncodedLists:
        _, candidates, selection = self.classify(papers, tokens)
        return self._encoder.encode(selection, candidates.records, tokens)


def _expand_files(terms: Iterable[str]) -> Iterator[str]:
    """Yield `terms`, with each that names a file replaced by the file's lines."""
    for term in terms:
        if Path(term).is_file():
            yield from filter(None, map(str.strip, Path(term).read_text(encoding="utf-8-sig").splitlines()))
        else:
            yield term
