"""The `impact` key of an event."""

from collections.abc import Mapping, Sequence

from classifier.bundles.bundle import Bundle
from classifier.impact.model import ImpactModel
from classifier.linear.terms import Texts
from classifier.options import PipelineOptions
from classifier.text.tokens import Tokens
from schemas.event import Impact
from schemas.paper import Paper


class ImpactEnricher:
    def __init__(self, bundle: Bundle, options: PipelineOptions) -> None:
        self.model = ImpactModel.load(bundle)

    def enrich(self, papers: Sequence[Paper], tokens: Tokens) -> Mapping[str, Sequence[Impact]]:
        probabilities, percentiles = self.model.predict_impact(papers, Texts.from_papers(tokens))
        return {
            "impact": list(map(Impact, probabilities.round(3).tolist(), percentiles.tolist(), strict=True))
        }
