"""The `categories` key of an event."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

from classifier.bundles.bundle import Bundle
from classifier.categories.model import CategoryModel
from classifier.linear.terms import Texts
from classifier.options import PipelineOptions
from classifier.text.tokens import Tokens
from schemas.event import Category
from schemas.paper import Paper


class CategoriesEnricher:
    def __init__(self, bundle: Bundle, options: PipelineOptions) -> None:
        self.model = CategoryModel.load(bundle)
        self._fields = [(entry.id, entry.label, entry.group) for entry in self.model.taxonomy]

    def enrich(self, papers: Sequence[Paper], tokens: Tokens) -> Mapping[str, Sequence[list[Category]]]:
        indexes, scores, indptr = self.model.select_categories(Texts.from_papers(tokens))
        rows = zip(map(self._fields.__getitem__, indexes.tolist()), scores.tolist(), strict=True)
        categories = [
            Category(category_id, label, group, score) for (category_id, label, group), score in rows
        ]
        return {"categories": [categories[start:end] for start, end in pairwise(indptr.tolist())]}
