"""Features of each (author, field) pair, from the author's papers, co-authors, titles and vector."""

from dataclasses import replace

import numpy as np

from classifier.authors.training.corpus import AuthorCorpus
from classifier.authors.training.titles import fit_title_model
from classifier.authors.training.vectors import compute_vector_scores

_SLOW_DECAY, _MEDIUM_DECAY, _FAST_DECAY = 0.75, 0.6, 0.4  # factors on a paper's weight, per year of age


def compute_shares(weights: np.ndarray) -> np.ndarray:
    """Scale each row to sum to 1. A row of zeros stays zero."""
    return weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-9)


class AuthorFeatures:
    """The features of all authors, computed from `corpus` alone.

    `labels` (a field or -1 per author) replaces the papers' fields: there are then no history features,
    a co-author contributes only their label, and the title model omits the papers of unlabelled authors.
    """

    def __init__(self, corpus: AuthorCorpus, vectors: np.ndarray, labels: np.ndarray | None = None) -> None:
        self.corpus, self.vectors = corpus, vectors
        authorship = corpus.authorship
        ages = (corpus.years[-1] - corpus.years).astype(np.float32)
        team_sizes = np.maximum(authorship.sum(axis=0), 1)
        if labels is None:
            self.text_model, title_probabilities = fit_title_model(corpus)
            labels, fields = corpus.main_fields, corpus.encode_one_hot(corpus.labels)
            weightings = [
                np.ones_like(ages),
                _SLOW_DECAY**ages,
                _FAST_DECAY**ages,
                _SLOW_DECAY**ages / team_sizes,
            ]
            self._histories = [authorship @ (fields * weights[:, None]) for weights in weightings]
            profiles = compute_shares(self._histories[1])
        else:
            is_masked = authorship.T @ (labels < 0).astype(np.float32) > 0
            masked_corpus = replace(corpus, labels=np.where(is_masked, -1, corpus.labels))
            self.text_model, title_probabilities = fit_title_model(masked_corpus)
            self._histories, profiles = [], corpus.encode_one_hot(labels)

        paper_counts = np.maximum(corpus.paper_counts, 1).astype(np.float32)[:, None]
        recency_weights = _MEDIUM_DECAY**ages / np.maximum(team_sizes - 1, 1)
        recent_votes = sum_coauthor_votes(corpus, profiles * np.log1p(paper_counts), recency_weights)
        self._votes = [
            recent_votes,
            sum_coauthor_votes(corpus, profiles, 1 / np.maximum(team_sizes - 1, 1)),
            # Weighted by the fraction of each co-author's papers that are joint.
            sum_coauthor_votes(corpus, profiles / paper_counts, np.ones_like(ages)),
            authorship @ title_probabilities,
            authorship @ (title_probabilities * _MEDIUM_DECAY ** ages[:, None]),
        ]
        if self._histories:  # two-hop votes include the author, so with `labels` they would leak the target
            self._votes.append(sum_coauthor_votes(corpus, compute_shares(recent_votes), recency_weights))
            transitions = profiles.T @ self._histories[2]
            np.fill_diagonal(transitions, 0)
            self._votes.append(profiles @ compute_shares(transitions))
        self._vector_scores = compute_vector_scores(vectors, corpus.encode_one_hot(labels))

    def build_tensor(self, authors: np.ndarray) -> np.ndarray:
        """Return an array indexed by author, field and feature."""
        columns = [self._vector_scores[authors]]
        for counts in (history[authors] for history in self._histories):
            columns += compute_shares(counts), np.log1p(counts)
        for votes in (all_votes[authors] for all_votes in self._votes):
            columns += np.log(compute_shares(votes) + 0.01) / 3 + 1.5, np.log1p(votes)
        return np.stack(columns, axis=2, dtype=np.float32)


def sum_coauthor_votes(corpus: AuthorCorpus, profiles: np.ndarray, paper_weights: np.ndarray) -> np.ndarray:
    """For each author, sum the `profiles` of the other authors of each paper, times the paper's weight."""
    authorship, profiles = corpus.authorship, profiles.astype(np.float64)
    totals = authorship @ ((authorship.T @ profiles) * paper_weights[:, None])
    votes = totals - (authorship @ paper_weights.astype(np.float64))[:, None] * profiles
    return np.where(votes > 1e-9, votes, 0).astype(
        np.float32
    )  # a rounding residue would leak the author's field
