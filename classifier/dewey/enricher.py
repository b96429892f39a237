"""The `dewey` key of an event."""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import UNSET

from classifier.bundles.bundle import Bundle
from classifier.dewey.captions import CaptionMatcher, read_captions
from classifier.dewey.model import NOTATIONS, DeweyModel
from classifier.dewey.selection import CANDIDATE_COUNT, select_classes
from classifier.linear.terms import Texts
from classifier.options import PipelineOptions
from classifier.text.tokens import Tokens
from schemas.event import Dewey, DeweyCandidate
from schemas.paper import Paper

_NOTATIONS_OR_NONE: list[Any] = [*NOTATIONS, None]  # index -1 gives None


class DeweyEnricher:
    def __init__(self, bundle: Bundle, options: PipelineOptions) -> None:
        self.model = DeweyModel.load(bundle)
        captions = bundle.strings["captions"] | (read_captions(options.captions) if options.captions else {})
        self._captions = [captions.get(notation, UNSET) for notation in _NOTATIONS_OR_NONE]
        self._matcher = CaptionMatcher(captions, self.model.record_counts) if captions else None

    def enrich(self, papers: Sequence[Paper], tokens: Tokens) -> Mapping[str, Sequence[Dewey]]:
        probabilities = self.model.predict_probabilities(Texts.from_papers(tokens))
        if self._matcher:
            self._matcher.add_matches(tokens, probabilities)
        classes, sections, scores = select_classes(probabilities)
        notations, captions = _NOTATIONS_OR_NONE, self._captions
        candidates = [
            DeweyCandidate(notations[section], score, captions[section])
            for section, score in zip(sections.ravel().tolist(), scores.ravel().tolist(), strict=True)
        ]
        results = [
            Dewey(notations[class_index], candidates[start : start + CANDIDATE_COUNT], captions[class_index])
            for class_index, start in zip(
                classes.tolist(), range(0, len(candidates), CANDIDATE_COUNT), strict=True
            )
        ]
        for result in results:
            while result.candidates[-1].notation is None:  # the model has fewer sections than candidates
                result.candidates.pop()
        return {"dewey": results}
