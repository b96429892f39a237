import random
from collections import Counter
from contextlib import suppress

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from classifier.concept_map.build import InsufficientDataError, build_concept_map
from classifier.concept_map.graph import (
    MAX_CONTEXT_CONCEPTS,
    compute_similarity_edges,
    limit_context_concepts,
)
from classifier.concept_map.selection import compute_squared_norms
from classifier.pipeline import Pipeline
from schemas.formats import read_papers
from schemas.paper import Paper
from tests.classifier.concept_map.corpora import TERMS, collect_concepts, make_corpus


def collect_depths(node):
    return (
        {1 + depth for child in node.children for depth in collect_depths(child)}
        if hasattr(node, "children")
        else {0}
    )


def find_community(tree, label):
    return next(child for child in tree.children if label in collect_concepts(child))


def test_each_subject_becomes_a_community_that_holds_its_documents(tree):
    communities = {(document.id.split("-")[0], document.community) for document in tree.documents}
    assert len(communities) == len(tree.children) == len(TERMS)
    for subject, index in communities:
        community = tree.children[index]
        assert set(map(str.lower, collect_concepts(community))) <= set(TERMS[subject])
        assert set(community.label.lower().split(" · ")) <= set(TERMS[subject])


def test_phrases_stay_whole_outside_computer_science(tree):
    labels = collect_concepts(tree).keys()
    assert {"coral reef", "sourdough starter", "accretion disk", "bond yield"} <= labels
    assert not {"coral", "reef", "starter", "bank"} & labels


def test_sizes_count_documents_and_add_up(tree):
    mentioning_papers = [paper for paper in make_corpus() if "coral reef" in paper.title + paper.abstract]
    assert (
        len(mentioning_papers) - 2 <= collect_concepts(tree)["coral reef"].size <= len(mentioning_papers)
    )  # repeated sentences count once
    assert tree.size == sum(concept.size for concept in collect_concepts(tree).values())


def test_sentiment_reaches_concepts_links_and_communities(tree):
    assert find_community(tree, "rye flour").sentiment > 0.3
    assert find_community(tree, "central bank").sentiment < -0.3
    assert find_community(tree, "coral reef").sentiment == 0
    bank = collect_concepts(tree)["central bank"]
    polarity_counts = [link[3:] for link in tree.links if bank.id in link[:2]]
    assert (
        sum(negative for negative, _, _ in polarity_counts)
        > 0
        == sum(positive for _, _, positive in polarity_counts)
    )


def test_examples_quote_their_sources(tree):
    papers = {paper.id: paper for paper in make_corpus()}
    for label, concept in collect_concepts(tree).items():
        assert concept.examples
        assert concept.papers
        for example in concept.examples:
            paper = papers[tree.sources[example.source].id]
            assert example.text[1] == label.lower()
            assert "".join(example.text) in f"{paper.title} {paper.abstract}"


def test_the_order_of_the_input_changes_only_the_order_of_documents(tree, build_map):
    papers = make_corpus()
    random.Random(1).shuffle(papers)
    shuffled_tree = build_map(papers)
    assert [document.id for document in shuffled_tree.documents] == [paper.id for paper in papers]
    assert all(document in tree.documents for document in shuffled_tree.documents)
    assert (shuffled_tree.children, shuffled_tree.links) == (tree.children, tree.links)


def test_spellings_plurals_and_acronyms_are_one_concept(build_map):
    wordings = ["tidal modelling zone (TMZ)", "tidal modeling zones", "Tidal-Modelling Zone", "TMZ"]

    def make_extra_text(subject, number):
        name, term = wordings[number % 4], TERMS["reef"][number % 8]
        return f"The {name} meets the {term}. In year {number} the {name} was there." * (subject == "reef")

    matches = [
        concept
        for concept in collect_concepts(build_map(make_corpus(extra=make_extra_text))).values()
        if "tidal" in concept.label.lower() or concept.label == "TMZ"
    ]
    assert [concept.size for concept in matches] == [12]
    assert "TMZ" in matches[0].variants


@pytest.mark.parametrize(
    "text",
    [
        "This {term} zebra is licensed under the MIT License, with zebra {number}.",
        "The {term} is in zebra_count and zebra.py at https://zebra.example/zebra for {number}.",
        "zebra = zebra(x_{number}, {term}) + y_z * a_b;",
        "The zebra foundation and the coral reef are behind each zebra foundation of ours.",
        "\n\n```\nThe zebra {number} and {term} {number} with a zebra.\n```\n",
        "\n\n.. note::\n\n   The zebra {number} and {term} {number} with a zebra.\n",
        "\n\nSponsors\n--------\nThe zebra {number} and {term} {number} with a zebra.",
        "\n\nChanges\n\n1.{number}\n\nThe zebra {number} and {term} {number} with a zebra.",
        "\n\n..\n   The zebra {number} and {term} {number} with a zebra.\n",
    ],
    ids=["licence", "identifiers", "code", "footer", "fence", "directive", "section", "changelog", "comment"],
)
def test_code_and_boilerplate_create_no_concept(build_map, text):
    def find_zebra_labels(text):
        def make_extra_text(subject, number):
            return text.format(term=TERMS["reef"][number % 8], number=number) * (subject == "reef")

        return [
            label
            for label in collect_concepts(build_map(make_corpus(extra=make_extra_text)))
            if "zebra" in label.lower()
        ]

    assert find_zebra_labels("The zebra {number} and {term} {number} with a zebra.") == ["zebra"]
    assert find_zebra_labels(text) == []


def test_terms_too_rare_or_too_common_are_excluded(build_map):
    def make_extra_text(subject, number):
        rare = " The okapi and the lagoon and the okapi." * (subject == "reef" and number == 0)
        return f"The giraffe {number} and {TERMS[subject][number % 7]} {number} with a giraffe.{rare}"

    assert not {"giraffe", "okapi"} & collect_concepts(build_map(make_corpus(extra=make_extra_text))).keys()


def test_a_wider_context_links_what_no_sentence_does(build_map):
    def make_extra_text(subject, number):
        return (
            f"Then came {number} zebras. A zebra {number} left.\n\nAn okapi {number}. Okapi {number} again."
            * (subject == "reef")
        )

    def find_linked_labels(context):
        tree = build_map(make_corpus(extra=make_extra_text), context=context)
        ends = {end for link in tree.links for end in link[:2]}
        return {"zebra", "okapi"} & {
            label.lower().rstrip("s")
            for label, concept in collect_concepts(tree).items()
            if concept.id in ends
        }

    assert [find_linked_labels(context) for context in ("sentence", "paragraph", "document")] == [
        set(),
        {"zebra"},
        {"zebra", "okapi"},
    ]


def test_a_duplicate_shares_its_community_and_an_unrelated_paper_has_none(build_map):
    papers = make_corpus()
    tree = build_map(
        [*papers, msgspec.structs.replace(papers[0], id="twin"), Paper(id="odd", title="Xylophagy")]
    )
    first, *_, duplicate, unrelated = tree.documents
    assert duplicate.community == first.community is not None
    assert unrelated.community is None


@pytest.mark.parametrize("count", [0, 1])
def test_too_few_documents_are_explained(build_map, count):
    with pytest.raises(InsufficientDataError, match=rf"at least 5.*there (is|are) {count}"):
        build_map(make_corpus()[:count])


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    "texts",
    [
        ["?!"] * 6,
        ["Coral reefs and sea urchins."] * 6,
        list("abcdef"),
        ["Coral reefs and sea urchins."] + ["?!"] * 5,
        ["Coral reefs.", "Sea urchins."] + ["?!"] * 4,
    ],
)
def test_documents_with_nothing_to_link_are_explained(build_map, texts):
    with pytest.raises(InsufficientDataError, match="too few concepts in common"):
        build_map([Paper(id=str(number), abstract=text) for number, text in enumerate(texts)])


WORDS = [
    *TERMS["reef"],
    "(CR)",
    "CR",
    "of",
    "the",
    "-",
    ".",
    ",",
    "\n\n",
    "a_b",
    "図",
    "𝒙",
    "not good",
    "<b>",
]


@settings(max_examples=60)
@given(st.lists(st.lists(st.sampled_from(WORDS), max_size=30).map(" ".join), min_size=5, max_size=14))
def test_any_corpus_gives_a_valid_tree_or_an_error(build_map, texts):
    with suppress(InsufficientDataError):
        tree = build_map([Paper(id=str(number), abstract=text) for number, text in enumerate(texts)])
        ids = [concept.id for concept in collect_concepts(tree).values()]
        assert collect_depths(tree) <= {2, 3, 4}
        assert {end for link in tree.links for end in link[:2]} <= set(ids)
        assert {document.community for document in tree.documents} <= {None, *range(len(tree.children))}


def test_long_documents_give_the_same_norms_as_the_direct_product():
    rng = np.random.default_rng(0)
    densities = np.array([0.9, 0.01, 0.7, 0.05, 0.02, 0])[:, None]
    vectors = rng.random((6, 2500)) * (rng.random((6, 2500)) < densities)
    postings = sparse.csr_array(np.sign(vectors).T)
    expected = ((postings @ vectors) ** 2).sum(axis=1)
    np.testing.assert_allclose(compute_squared_norms(postings, sparse.csr_array(vectors)), expected)


def test_a_context_links_only_its_most_important_concepts():
    counts = np.zeros((2, 2000))
    counts[0], counts[1, -3:] = 2, 1
    incidence = limit_context_concepts(sparse.csr_array(counts)).toarray()
    assert np.flatnonzero(incidence[0]).tolist() == list(range(MAX_CONTEXT_CONCEPTS))
    assert incidence[1].sum() == 3


def test_tied_similarities_give_a_linear_number_of_edges():
    postings = sparse.csr_array(np.repeat(np.eye(2), 500, axis=0))
    assert 0 < compute_similarity_edges(postings, np.array([[1, 0], [0.6, 0.8]])).nnz <= 128 * 1000


def test_a_lower_case_wording_takes_the_capitals_of_its_display_name():
    pipeline = Pipeline()
    vocabulary = pipeline.vocabulary
    vocabulary.names = ["Semantic Web" if label == "semantic web" else label for label in vocabulary.labels]
    assert "Semantic Web" in collect_concepts(build_concept_map(make_corpus(), pipeline))


def test_real_papers_fall_into_their_categories(build_map, data):
    from sklearn.metrics import normalized_mutual_info_score

    papers = list(read_papers(data / "arxiv_other.jsonl.gz"))
    tree = build_map(papers)
    communities = [str(document.community) for document in tree.documents]
    assert normalized_mutual_info_score([paper.extra["categories"][0] for paper in papers], communities) > 0.5
    assert max(Counter(communities).values()) < len(papers) / 4
    assert collect_depths(tree) <= {2, 3, 4}
    assert {"dark matter", "black hole"} <= {label.rstrip("s") for label in collect_concepts(tree)}
