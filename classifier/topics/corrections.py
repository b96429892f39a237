"""Serving of the corrections that `train topics --update` learns.

A second associative model, with direct weights only, has one output for each added concept and one for
each rejected concept. Its scores shift the ranker's log-odds. Weak scores are ignored, so a paper that
resembles no corrected paper keeps exactly the topics and scores of the base model.
"""

import numpy as np

from classifier.bundles.model_data import ModelData
from classifier.linear.associative.evidence import find_evidence
from classifier.linear.associative.model import AssociativeModel
from classifier.linear.terms import Texts, build_group_table, extract_terms
from classifier.text.hash_table import find_rows
from classifier.text.tokens import Tokens
from classifier.topics.candidates import MAX_EVIDENCE, SEMANTIC, Candidates
from classifier.topics.features import to_records

MODEL_NAME = "corrections"

_MAX_CORRECTIONS_PER_PAPER = 64
_IGNORED_SCORE = 3.5  # a corrected paper itself scores about 10
_LOG_ODDS_PER_SCORE = 2.0
_MIN_PROBABILITY = 0.01  # bounds the ranker's log-odds, so that a correction can always override them
_TRUSTED_MENTION_WORDS = 2


class Corrector:
    def __init__(self, model: ModelData) -> None:
        self._model = AssociativeModel.load(model, MODEL_NAME)
        self._concepts, self._signs = model.array("correction_concepts"), model.array("correction_signs")
        self._group_table = build_group_table(self._model.features.groups)
        self._concept_count = np.int64(len(model.strings["labels"]))

    @classmethod
    def load(cls, model: ModelData) -> Corrector | None:
        return cls(model) if model.parameters.get("correction_count") else None

    def apply(
        self, tokens: Tokens, candidates: Candidates, scores: np.ndarray
    ) -> tuple[Candidates, np.ndarray]:
        """Return `candidates` with rows for the added concepts that it lacks, and the corrected `scores`."""
        texts = Texts.from_papers(tokens)
        encoded = self._model.encode_texts(texts)
        ranking = self._model.rank_outputs(encoded, _MAX_CORRECTIONS_PER_PAPER)
        strengths = ranking.logits - self._model.weights.output_bias[ranking.outputs]
        strengths = strengths * self._estimate_known_norms(texts)[:, None] - _IGNORED_SCORE
        papers, ranks = np.nonzero((strengths > 0) & (ranking.outputs >= 0))
        if not len(papers):
            return candidates, scores
        outputs = ranking.outputs[papers, ranks]
        keys = papers * self._concept_count + self._concepts[outputs]

        is_new = (self._signs[outputs] > 0) & ~np.isin(keys, self._compute_keys(candidates))
        spans = find_evidence(self._model, texts, encoded, papers[is_new], outputs[is_new], MAX_EVIDENCE)
        scores = np.insert(scores, candidates.paper_offsets[papers[is_new] + 1], 0)
        candidates = _insert_candidates(candidates, papers[is_new], self._concepts[outputs[is_new]], spans)

        distinct_keys, key_indices = np.unique(keys, return_inverse=True)
        shifts = _LOG_ODDS_PER_SCORE * np.bincount(
            key_indices, strengths[papers, ranks] * self._signs[outputs]
        )
        _, rows, indices = np.intersect1d(self._compute_keys(candidates), distinct_keys, return_indices=True)
        probabilities = np.clip(scores[rows] / 1000, _MIN_PROBABILITY, 1 - _MIN_PROBABILITY)
        scores[rows] = np.rint(1000 / (1 + (1 / probabilities - 1) * np.exp(-shifts[indices].clip(-50, 50))))
        # An added subject is selected even in a paper for which only names of several words are trusted.
        candidates.features["mention_words"][rows[shifts[indices] > 0]] = _TRUSTED_MENTION_WORDS
        return candidates, scores

    def _estimate_known_norms(self, texts: Texts) -> np.ndarray:
        """Return the share of each text's norm that lies in the terms of the corrected papers.

        Vectors are normalised over those terms alone, which inflates a text that has few of them.
        """
        keys, group_indptr = extract_terms(texts, self._group_table)
        known_counts = np.append(0, np.cumsum(find_rows(self._model.features.table, keys) >= 0))
        indptr = group_indptr[:: len(self._group_table)]
        return np.sqrt(np.diff(known_counts[indptr]) / np.maximum(np.diff(indptr), 1))

    def _compute_keys(self, candidates: Candidates) -> np.ndarray:
        return candidates.records["paper"] * self._concept_count + candidates.records["concept"]


def _insert_candidates(
    candidates: Candidates, papers: np.ndarray, concepts: np.ndarray, spans: np.ndarray
) -> Candidates:
    """Return a copy of `candidates` with a row for each pair, after the other rows of its paper."""
    records = np.zeros(len(papers), candidates.records.dtype)
    records["paper"], records["concept"], records["via"] = papers, concepts, SEMANTIC
    records["evidence_firsts"], records["evidence_ends"] = spans[:, :, 0], spans[:, :, 1]
    records["evidence_count"] = (spans[:, :, 0] >= 0).sum(axis=1)
    offsets = candidates.paper_offsets
    matrix = np.insert(candidates.feature_matrix, offsets[papers + 1], 0, axis=0)
    return Candidates(
        records=np.insert(candidates.records, offsets[papers + 1], records),
        features=to_records(matrix),
        feature_matrix=matrix,
        paper_offsets=(offsets + np.searchsorted(papers, np.arange(len(offsets)))).astype(np.int32),
    )
