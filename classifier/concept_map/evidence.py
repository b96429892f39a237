"""Selecting the example sentences and the documents that the map shows for each concept."""

import numpy as np

from classifier.concept_map.arrays import count_pairs, select_top
from classifier.concept_map.corpus import MapCorpus
from classifier.concept_map.spans import TermSpans
from classifier.concept_map.token_tags import CODE
from classifier.concept_map.tree import CitedDocument, ExampleSentence
from classifier.text.clean import clean
from classifier.text.tokens import ABSTRACT

# With the maximum number of concepts, these limits bound the size of the page.
_MAX_EXAMPLES, _MAX_PAPERS = 3, 5
_MAX_CONTEXT_LENGTH, _MAX_TITLE_LENGTH = 130, 140
_IDEAL_SENTENCE_TOKENS = 20


class ConceptEvidence:
    """Documents of the concept's own community are preferred, because they use it in the relevant sense."""

    def __init__(
        self,
        corpus: MapCorpus,
        mentions: TermSpans,
        concept_communities: np.ndarray,
        document_communities: np.ndarray,
    ) -> None:
        self._corpus, self._mentions = corpus, mentions
        self._source_by_document: dict[int, int] = {}
        concepts, sentences = mentions.terms, corpus.sentence_ids[mentions.first]
        documents, polarities = corpus.sentence_documents[sentences], corpus.polarities[sentences]

        concept_count, document_count = shape = len(concept_communities), len(document_communities)
        weights = count_pairs(concepts, documents, shape)
        self.document_counts = np.diff(weights.indptr)
        """The number of documents that mention each concept."""
        is_in_title = corpus.is_in_title(mentions.first)
        weights = (weights + 3 * count_pairs(concepts[is_in_title], documents[is_in_title], shape)).tocoo()
        is_same_community = concept_communities[weights.row] == document_communities[weights.col]
        self.purity = np.bincount(weights.row, is_same_community, concept_count) / self.document_counts
        """The fraction of those documents that belong to the concept's community."""
        selected = select_top(weights.row, weights.data * (1 + is_same_community), _MAX_PAPERS)
        self._documents = _split_by_group(weights.col[selected], weights.row[selected], concept_count)

        lengths = np.diff(corpus.sentence_offsets)[sentences]
        has_code = np.isin(sentences, corpus.sentence_ids[corpus.tags == CODE], kind="table")
        scores = 2.0 * (corpus.sentence_fields[sentences] == ABSTRACT)
        scores += concept_communities[concepts] == document_communities[documents]
        scores -= np.abs(np.log(lengths / _IDEAL_SENTENCE_TOKENS)) + has_code
        # Take one sentence per document, with a bonus for the best sentence of each polarity.
        selected = select_top(concepts * document_count + documents, scores, 1)
        scores[selected[select_top(concepts[selected] * 3 + polarities[selected], scores[selected], 1)]] += 2
        selected = selected[select_top(concepts[selected], scores[selected], _MAX_EXAMPLES)]
        self._example_mentions = _split_by_group(selected, concepts[selected], concept_count)

    def build_examples(self, concept: int) -> list[ExampleSentence]:
        corpus, examples = self._corpus, []
        for first, end, _ in zip(*self._mentions.take(self._example_mentions[concept]), strict=True):
            before, after = corpus.get_surrounding_text(first, end, _MAX_CONTEXT_LENGTH)
            polarity = int(corpus.polarities[corpus.sentence_ids[first]])
            source = self._cite_document(corpus.get_documents(first))
            examples.append(ExampleSentence((before, corpus.get_text(first, end), after), polarity, source))
        return examples

    def cite_papers(self, concept: int) -> list[int]:
        """Return the concept's top documents, as indices into the result of `build_sources`."""
        return list(map(self._cite_document, self._documents[concept]))

    def build_sources(self) -> list[CitedDocument]:
        """Return the documents that `build_examples` and `cite_papers` have cited so far."""
        sources = []
        for paper in (self._corpus.papers[document] for document in self._source_by_document):
            title = clean(paper.title or paper.abstract[: 2 * _MAX_TITLE_LENGTH])
            if len(title) > _MAX_TITLE_LENGTH:
                title = title[:_MAX_TITLE_LENGTH].rstrip() + "…"
            url = paper.url or (paper.doi and f"https://doi.org/{paper.doi}")
            sources.append(CitedDocument(paper.id, title, str(paper.extra.get("local_id", "")), url))
        return sources

    def _cite_document(self, document: np.ndarray) -> int:
        return self._source_by_document.setdefault(int(document), len(self._source_by_document))


def _split_by_group(values: np.ndarray, sorted_groups: np.ndarray, group_count: int) -> list[np.ndarray]:
    return np.split(values, np.searchsorted(sorted_groups, np.arange(1, group_count)))
