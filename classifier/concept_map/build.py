"""Building the concept map of a list of papers."""

from collections.abc import Sequence

import numpy as np

from classifier.bundles.bundle import Bundle
from classifier.concept_map.arrays import count_pairs
from classifier.concept_map.communities import find_top_communities, split_community
from classifier.concept_map.corpus import MapCorpus
from classifier.concept_map.evidence import ConceptEvidence
from classifier.concept_map.graph import (
    compute_links,
    compute_similarity_edges,
    count_link_polarities,
    limit_context_concepts,
)
from classifier.concept_map.nodes import NodeBuilder, aggregate_nodes
from classifier.concept_map.options import Context
from classifier.concept_map.phrases import find_mentions
from classifier.concept_map.prose import find_duplicate_sentences, find_prose_sentences
from classifier.concept_map.selection import select_concepts
from classifier.concept_map.tree import FORMAT, ConceptMap, MappedDocument
from classifier.concept_map.variants import choose_names, merge_variants
from classifier.pipeline import Pipeline
from classifier.sentiment.model import KIND, SentimentModel
from schemas.errors import PaperwireError
from schemas.paper import Paper

MIN_DOCUMENTS = 5


class InsufficientDataError(PaperwireError):
    """The documents are too few, or share too few concepts, for a map."""


def build_concept_map(
    papers: Sequence[Paper],
    pipeline: Pipeline | None = None,
    *,
    context: Context = "sentence",
    sentiment: Bundle | None = None,
) -> ConceptMap:
    """Return the map of `papers`. It is deterministic, and their order affects only `documents`."""
    if len(papers) < MIN_DOCUMENTS:
        raise InsufficientDataError(
            f"A map needs at least {MIN_DOCUMENTS} documents, and is best with 50 or more; "
            f"there {'is 1' if len(papers) == 1 else f'are {len(papers)}'}. Give a larger export "
            "or a directory of texts, or list one document's topics with `paperwire classify`."
        )
    order = sorted(range(len(papers)), key=lambda i: (papers[i].id, papers[i].title, papers[i].abstract))
    pipeline = pipeline or Pipeline()
    sentiment_model = SentimentModel.load(sentiment or Bundle(KIND))
    corpus = MapCorpus([papers[i] for i in order], pipeline.topics, sentiment_model)

    # Find the terms, and select the concepts among them.
    is_prose = find_prose_sentences(corpus)
    is_counted = is_prose & ~find_duplicate_sentences(corpus)
    min_documents = max(2, round(len(papers) ** 0.5 / 15))
    all_mentions = find_mentions(corpus, is_prose, is_counted, min_documents)
    _require_nonzero(len(all_mentions.first), papers)
    all_mentions = merge_variants(corpus, all_mentions)
    mentions = all_mentions.take(is_counted[corpus.sentence_ids[all_mentions.first]])
    term_count = all_mentions.terms.max() + 1
    concept_terms, keyness = select_concepts(corpus, mentions, term_count, min_documents)
    concept_count, sentence_count = len(concept_terms), len(is_counted)
    _require_nonzero(concept_count, papers)
    mentions = mentions.restrict_terms(concept_terms, term_count)

    # Link the concepts that share a context.
    mention_sentences, context_ids = corpus.sentence_ids[mentions.first], corpus.compute_context_ids(context)
    sentence_concepts = count_pairs(mention_sentences, mentions.terms, (sentence_count, concept_count)).sign()
    context_sentences = count_pairs(
        context_ids, np.arange(sentence_count), (context_ids[-1] + 1, sentence_count)
    )
    counts_by_polarity = [
        (context_sentences * (corpus.polarities == polarity)).tocsr() @ sentence_concepts
        for polarity in (-1, 0, 1)
    ]
    incidence = limit_context_concepts(context_sentences @ sentence_concepts)
    links = compute_links(incidence[np.flatnonzero(np.diff(incidence.indptr))])
    _require_nonzero(len(links.left), papers)

    # Partition the graph.
    counts = count_pairs(
        corpus.get_documents(all_mentions.first), all_mentions.terms, (len(papers), term_count)
    )
    postings = counts[:, concept_terms].sign().T.tocsr()
    graph = links.to_matrix(concept_count) + compute_similarity_edges(postings, corpus.vectors)
    communities, document_communities = find_top_communities(graph, counts, concept_terms)
    _require_nonzero(communities.max() + 1, papers)
    subtrees = [
        split_community(graph, np.flatnonzero(communities == i)) for i in range(communities.max() + 1)
    ]

    # Build the tree.
    evidence = ConceptEvidence(corpus, mentions, communities, document_communities)
    polarity_counts = np.column_stack([matrix.sum(axis=0) for matrix in counts_by_polarity]).astype(int)
    names = choose_names(corpus, mentions, concept_count, pipeline.vocabulary.names)
    children, child_indices = NodeBuilder(names, polarity_counts, evidence, graph, keyness).build_communities(
        subtrees
    )
    is_link_shown = (communities[links.left] >= 0) & (communities[links.right] >= 0)
    link_polarities = count_link_polarities(links, incidence, counts_by_polarity)
    link_columns = [links.left, links.right, links.weights.round(2), *link_polarities.T]
    return ConceptMap(
        f"{len(papers):,} documents",
        *aggregate_nodes(children),
        children=list(children),
        format=FORMAT,
        count=len(papers),
        links=list(zip(*(column[is_link_shown].tolist() for column in link_columns), strict=True)),
        sources=evidence.build_sources(),
        documents=[
            MappedDocument(
                paper.id,
                child_indices[community] if community >= 0 else None,
                str(paper.extra.get("local_id", "")),
            )
            for paper, community in zip(papers, document_communities[np.argsort(order)], strict=True)
        ],
    )


def _require_nonzero(count: int, papers: Sequence[Paper]) -> None:
    if not count:
        raise InsufficientDataError(
            f"These {len(papers):,} documents have too few concepts in common for a map. Add documents, or "
            "their abstracts or full texts, or link concepts more loosely with --context document."
        )
