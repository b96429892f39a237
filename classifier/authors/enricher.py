"""The enricher that adds `author_fields` to events."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from classifier.authors.model import FORECAST_SIZE, AuthorModel, select_leading_tokens
from classifier.bundles.bundle import Bundle
from classifier.options import PipelineOptions
from classifier.text.tokens import Tokens
from schemas.event import AuthorFields, ResearchField
from schemas.paper import Paper

_SCORES = [thousandths / 1000 for thousandths in range(1001)]


class AuthorsEnricher:
    def __init__(self, bundle: Bundle, options: PipelineOptions) -> None:
        self.model = AuthorModel.load(bundle)

    def enrich(self, papers: Sequence[Paper], tokens: Tokens) -> Mapping[str, list[list[AuthorFields]]]:
        signals = self.model.build_signals(papers, self.model.text.score_texts(select_leading_tokens(tokens)))
        forecasts, forecast_indices = self.model.predict(signals)
        fields = decode_forecasts(forecasts, self.model.fields)
        names = [name for paper in papers for name in paper.authors]
        authors = list(
            map(AuthorFields, names, map(fields.__getitem__, forecast_indices.tolist()), strict=True)
        )
        return {"author_fields": [authors[start:end] for start, end in pairwise(signals.indptr.tolist())]}


def decode_forecasts(forecasts: np.ndarray, labels: Sequence[str]) -> list[list[ResearchField]]:
    """Convert each forecast to its event form, omitting the fields whose score rounds to zero."""
    values = iter(forecasts.ravel().tolist())
    fields = [
        ResearchField(labels[field], _SCORES[score]) for field, score in zip(values, values, strict=True)
    ]
    starts, counts = range(0, len(fields), FORECAST_SIZE), (forecasts[:, :, 1] > 0).sum(axis=1).tolist()
    return [fields[start : start + count] for start, count in zip(starts, counts, strict=True)]
