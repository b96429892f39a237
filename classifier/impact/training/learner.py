"""Ridge regression on citation ranks, which are more informative than the binary label."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from sklearn.linear_model import Ridge

from classifier.impact.model import CohortOffsets, ImpactScorer, tokenise_authors
from classifier.impact.training.labels import CitationDataset
from classifier.linear.terms import BIGRAMS, CHAR_NGRAMS, PHRASES, SHAPE, UNIGRAMS, FeatureGroup, Texts
from classifier.linear.training import build_matrix, fit_features, pack_model
from classifier.text.tokens import ABSTRACT, TITLE

_TEXT_GROUPS = (
    FeatureGroup((TITLE, ABSTRACT), UNIGRAMS, 0.7),
    FeatureGroup((ABSTRACT,), BIGRAMS, 0.8),
    FeatureGroup((TITLE,), UNIGRAMS | BIGRAMS, 0.2, space=1),
    FeatureGroup((TITLE,), CHAR_NGRAMS, 0.4),
    FeatureGroup((TITLE, ABSTRACT), SHAPE, 0.2),
)
_AUTHOR_GROUPS = (FeatureGroup((0,), PHRASES, 0.7),)
_MAX_TERMS = 150_000  # 30 bytes each
_L2_PENALTY = 2.5
_RANK_EXPONENT = 3.5  # spreads out the highest ranks, where the label's threshold is
_YEARLY_DECAY = 0.85  # a paper's sample weight relative to one published a year later


def fit_scorer(dataset: CitationDataset, batches: Sequence[Texts], use_authors: bool) -> ImpactScorer:
    """`batches` hold the texts of `dataset.papers`, in order."""
    inputs = [(fit_features(batches, _TEXT_GROUPS, min_texts=3, max_terms=_MAX_TERMS), batches)]
    if use_authors:
        author_batches = [tokenise_authors(dataset.papers)]
        inputs.append((fit_features(author_batches, _AUTHOR_GROUPS), author_batches))
    year_indexes = dataset.years - dataset.years.min()
    # The appended empty venue sorts first, and its column is dropped.
    venues, venue_indexes = np.unique(np.append(dataset.venues, ""), return_inverse=True)
    blocks = [build_matrix(features, texts) for features, texts in inputs]
    blocks += [_encode_one_hot(year_indexes), _encode_one_hot(venue_indexes)[:-1, 1:]]
    block_ends = np.cumsum([block.shape[1] for block in blocks])

    # One column for each output. OTHER_VENUE is fitted without the venue block.
    weights, bias = np.zeros((block_ends[-1], 2)), np.zeros(2)
    sample_weights = _YEARLY_DECAY ** (year_indexes.max() - year_indexes)
    targets = dataset.ranks**_RANK_EXPONENT
    for output, output_blocks in enumerate((blocks, blocks[:-1])):
        ridge = Ridge(_L2_PENALTY, solver="sparse_cg", tol=1e-3)
        ridge.fit(
            sparse.hstack(output_blocks, "csr", np.float32), targets, sample_weights / sample_weights.mean()
        )
        weights[: len(ridge.coef_), output], bias[output] = ridge.coef_, ridge.intercept_

    *term_weights, year_weights, venue_weights = np.split(weights, block_ends[:-1])
    models = [
        pack_model(features, block, np.zeros(2))
        for (features, _), block in zip(inputs, term_weights, strict=True)
    ]
    venue_offsets = dict(zip(venues[1:].tolist(), venue_weights[:, 0].tolist(), strict=True))
    cohorts = CohortOffsets(venue_offsets, int(dataset.years.min()), (year_weights + bias).T.tolist())
    return ImpactScorer(models[0], models[1] if use_authors else None, cohorts)


def _encode_one_hot(indexes: np.ndarray) -> sparse.csr_matrix:
    return sparse.csr_matrix((np.ones(len(indexes), np.float32), (np.arange(len(indexes)), indexes)))
