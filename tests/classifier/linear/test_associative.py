import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, special

from classifier.bundles.write import write_bundle
from classifier.linear.associative.evidence import find_evidence
from classifier.linear.associative.model import MIN_LOGIT, AssociativeModel
from classifier.linear.associative.training.corpus import build_corpus, select_features
from classifier.linear.associative.training.fit import (
    AssociativeSettings,
    TrainingLabels,
    fit_folds,
    fit_model,
    update_model,
)
from classifier.linear.terms import Texts
from classifier.text.tokens import tokenise
from schemas.paper import Paper

OUTPUT_COUNT = 400  # more than max_dense_outputs, so that the shortlist is used
TEXT_COUNT = 4000
OUTPUTS = np.arange(TEXT_COUNT) % OUTPUT_COUNT
SETTINGS = AssociativeSettings(hidden_size=32)
TITLES = st.lists(st.sampled_from(["cue1", "cue2", "hint399", "noise4", ",", "図"])).map(" ".join) | st.text()


def tokenise_titles(*titles):
    return Texts.from_papers(tokenise([Paper(title=title) for title in titles]))


def build_targets(outputs, values=1.0, output_count=OUTPUT_COUNT):
    """Return one stored entry in each row."""
    data = np.broadcast_to(values, len(outputs)).astype(np.float32)
    return sparse.csr_matrix((data, outputs, np.arange(len(outputs) + 1)), (len(outputs), output_count))


def score_titles(model, *titles):
    return model.score_outputs(model.encode_texts(tokenise_titles(*titles)))


@pytest.fixture(scope="module")
def corpus():
    rng = random.Random(0)
    titles = [
        f"cue{output} noise{rng.randrange(30)} hint{output} noise{rng.randrange(30)}" for output in OUTPUTS
    ]
    batches = [tokenise_titles(*titles[:1500]), tokenise_titles(*titles[1500:])]
    return build_corpus(select_features(batches), batches)


@pytest.fixture(scope="module")
def model(corpus):
    return fit_model(corpus, TrainingLabels(build_targets(OUTPUTS)), SETTINGS)


def test_every_output_is_ranked_first_for_its_own_words(model):
    texts = tokenise_titles(*(f"noise1 hint{output} cue{output}" for output in range(OUTPUT_COUNT)))
    assert model.rank_outputs(model.encode_texts(texts), 1).outputs[:, 0].tolist() == list(
        range(OUTPUT_COUNT)
    )


@given(st.lists(TITLES, min_size=1, max_size=5))
def test_ranking_and_pairs_agree_with_all_logits_in_any_batch(model, titles):
    indexes = np.arange(len(titles))
    ranking = model.rank_outputs(model.encode_texts(tokenise_titles(*titles)), 5, indexes, indexes + 390)
    logits = np.vstack([score_titles(model, title) for title in titles])
    assert (ranking.logits == np.take_along_axis(logits, ranking.outputs, 1)).all()
    assert (ranking.pair_logits == logits[indexes, indexes + 390]).all()
    assert (np.diff(ranking.logits) <= 0).all()


def test_out_of_range_pair_gets_the_minimum_logit(model):
    encoded = model.encode_texts(tokenise_titles("cue1"))
    ranking = model.rank_outputs(encoded, 0, np.array([0, 0]), np.array([-1, OUTPUT_COUNT]))
    assert ranking.pair_logits.tolist() == [MIN_LOGIT, MIN_LOGIT]


def test_evidence_is_the_words_of_the_requested_output(model):
    texts = tokenise_titles("noise1", "noise2, cue7, noise3, hint250")
    spans = find_evidence(model, texts, model.encode_texts(texts), np.array([1, 1]), np.array([250, 7]))
    assert spans[:, 0].tolist() == [[4, 5], [2, 3]]


def test_each_terms_direct_weights_are_sorted_by_output(model):
    indptr, entries = model.weights.direct_indptr, model.weights.direct_weights
    terms = np.repeat(np.arange(len(indptr) - 1), np.diff(indptr))
    assert len(entries) > len(indptr)
    assert (np.diff(terms << 16 | entries & 0xFFFF) > 0).all()


def test_model_round_trips_through_a_bundle(model, tmp_path):
    arrays, strings = model.to_arrays()
    bundle = write_bundle(tmp_path / "model", kind="test", name="test", arrays=arrays, strings=strings)
    assert (score_titles(AssociativeModel.load(bundle), "cue5") == score_titles(model, "cue5")).all()


def test_fold_model_has_not_seen_its_fold(corpus):
    folds = np.where(OUTPUTS == 7, 0, -1)
    [(indexes, fold_model)] = fit_folds(corpus, TrainingLabels(build_targets(OUTPUTS)), folds, SETTINGS)
    logits = fold_model.score_outputs(fold_model.encode_vectors(corpus.select_vectors(indexes)))
    assert indexes.tolist() == list(range(7, TEXT_COUNT, OUTPUT_COUNT))
    assert special.expit(logits[:, 7]).max() < 0.01


def test_masked_outputs_are_not_negatives(corpus):
    """Source 1 has most of the texts, and labels none of them."""
    sources = np.arange(TEXT_COUNT) >= 3 * OUTPUT_COUNT
    targets = build_targets(OUTPUTS, ~sources)
    targets.eliminate_zeros()
    masks = np.array([[True], [False]]).repeat(OUTPUT_COUNT, axis=1)
    masked = fit_model(corpus, TrainingLabels(targets, sources=sources, source_masks=masks), SETTINGS)
    unmasked = fit_model(corpus, TrainingLabels(targets), SETTINGS)
    assert score_titles(masked, "cue7 hint7")[0, 7] > score_titles(unmasked, "cue7 hint7")[0, 7] + 1


def test_update_changes_only_the_corrected_outputs(model):
    titles = ["cue1 hint1", "cue2 hint2"] * 5
    targets = build_targets([1, OUTPUT_COUNT] * 5, [0, 1] * 5, OUTPUT_COUNT + 1)
    labels = TrainingLabels(targets, source_masks=np.zeros((1, OUTPUT_COUNT + 1), bool))
    updated = update_model(model, build_corpus(model.features, [tokenise_titles(*titles)]), labels)
    before, after = (score_titles(version, *titles[:2], "cue3 hint3") for version in (model, updated))
    assert after[0, 1] < 0 < before[0, 1]
    assert after[1, OUTPUT_COUNT] > 0
    assert after[2, :OUTPUT_COUNT] == pytest.approx(before[2], abs=1e-4)


def test_corpus_without_terms_gives_a_model_of_priors():
    batches = [tokenise_titles("alpha", "beta", "")]
    labels = TrainingLabels(build_targets([0, 0, 1], output_count=2))
    prior_model = fit_model(build_corpus(select_features(batches), batches), labels, SETTINGS)
    assert score_titles(prior_model, "gamma").argmax() == 0


def test_targets_must_have_one_row_for_each_text(corpus):
    with pytest.raises(ValueError, match="targets has 2 rows, but the corpus has 4,000 texts"):
        fit_model(corpus, TrainingLabels(build_targets([0, 1])))
