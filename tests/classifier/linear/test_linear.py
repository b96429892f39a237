import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer

from classifier.bundles.write import write_bundle
from classifier.linear.model import LinearModel
from classifier.linear.terms import (
    BIGRAMS,
    CHAR_NGRAMS,
    CONTENT_BIGRAMS,
    MAX_PART_TOKENS,
    PHRASES,
    SHAPE,
    UNIGRAMS,
    FeatureGroup,
    Texts,
)
from classifier.linear.training import build_matrix, fit_features, pack_model, select_texts
from classifier.text.tokens import ABSTRACT, KEYWORDS, TITLE, tokenise
from schemas.paper import Paper

GROUPS = (
    FeatureGroup((TITLE, ABSTRACT), UNIGRAMS | BIGRAMS | SHAPE),
    FeatureGroup((KEYWORDS,), PHRASES | CHAR_NGRAMS, 0.5, space=1),
)
TITLES = ["graph mining on a graph", "mining gold", "a graph of gold and more gold", "on rain", "rain"]
TEXT_STRATEGY = (
    st.lists(st.sampled_from([*" ".join(TITLES).split(), ",", "é", "図"])).map(" ".join) | st.text()
)
PAPERS_STRATEGY = st.lists(
    st.builds(Paper, title=TEXT_STRATEGY, abstract=TEXT_STRATEGY, keywords=st.lists(TEXT_STRATEGY)),
    min_size=1,
)


def tokenise_texts(*papers):
    return Texts.from_papers(tokenise([Paper(title=p) if isinstance(p, str) else p for p in papers]))


def compute_similarities(groups, *papers):
    batch = [tokenise_texts(*papers)]
    vectors = build_matrix(fit_features(batch, groups, min_texts=1), batch)
    return (vectors @ vectors.T).toarray()


@pytest.fixture(scope="module")
def fitted():
    batch = tokenise_texts(*(Paper(title=title, abstract=title, keywords=[title]) for title in TITLES))
    features = fit_features([batch], GROUPS, min_texts=1)
    random = np.random.default_rng(0)
    weights = random.normal(size=(len(features.idf), 40)) * (random.random((len(features.idf), 40)) < 0.3)
    return pack_model(features, weights, np.arange(40)), weights


def test_vectors_match_scikit_learn_tf_idf():
    expected = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, token_pattern=r"\w+").fit_transform(
        TITLES
    )
    actual = compute_similarities([FeatureGroup((TITLE,), UNIGRAMS | BIGRAMS)], *TITLES)
    assert actual == pytest.approx((expected @ expected.T).toarray(), abs=1e-5)


def test_bigrams_stop_at_punctuation():
    similarities = compute_similarities(
        [FeatureGroup((TITLE,), BIGRAMS)], "deep learning", "Deep-Learning", "deep, learning"
    )
    assert similarities[0] == pytest.approx([1, 1, 0])


def test_content_bigrams_skip_short_words_but_not_acronyms():
    groups = [FeatureGroup((TITLE,), CONTENT_BIGRAMS)]
    similarities = compute_similarities(groups, "GPU kernels", "of the GPU kernels", "of the")
    assert similarities[1] == pytest.approx([1, 1, 0])


def test_char_ngrams_match_the_parts_of_compounds():
    similarities = compute_similarities(
        [FeatureGroup((TITLE,), CHAR_NGRAMS)], "Wirtschaft", "Landwirtschaftspolitik", "Chemie"
    )
    assert similarities[0, 1] > 0.2
    assert similarities[0, 2] == 0


def test_only_the_start_of_a_long_text_is_read():
    start = "rain " * MAX_PART_TOKENS
    assert compute_similarities([FeatureGroup((TITLE,), UNIGRAMS)], start, start + "gold")[
        0, 1
    ] == pytest.approx(1)


@given(PAPERS_STRATEGY)
def test_scores_equal_the_matrix_product_in_any_batch(fitted, papers):
    model, weights = fitted
    scores = model.score_texts(tokenise_texts(*papers))
    assert scores == pytest.approx(
        build_matrix(model.features, [tokenise_texts(*papers)]) @ weights + model.weights.bias, abs=0.01
    )
    assert (scores[-1] == model.score_texts(tokenise_texts(papers[-1]))[0]).all()


def test_model_round_trips_through_a_bundle(fitted, tmp_path):
    arrays, strings = fitted[0].to_arrays("mine")
    bundle = write_bundle(tmp_path / "model", kind="test", name="test", arrays=arrays, strings=strings)
    assert (
        LinearModel.load(bundle, "mine").score_texts(tokenise_texts(*TITLES))
        == fitted[0].score_texts(tokenise_texts(*TITLES))
    ).all()


def test_texts_are_selected_across_batches(fitted):
    selected = select_texts(
        [tokenise_texts(*TITLES[:2]), tokenise_texts(TITLES[2]), tokenise_texts(*TITLES[3:])],
        np.array([0, 1, 0, 0, 1], bool),
    )
    features = fitted[0].features
    assert (
        build_matrix(features, selected) != build_matrix(features, [tokenise_texts(TITLES[1], TITLES[4])])
    ).nnz == 0
