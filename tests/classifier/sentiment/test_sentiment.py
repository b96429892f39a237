import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from classifier.bundles.bundle import Bundle
from classifier.sentiment.model import SentimentModel
from classifier.sentiment.training.evaluate import evaluate_model
from classifier.sentiment.training.lexicon_model import build_lexicon_model
from classifier.sentiment.training.sentences import read_labelled_sentences, tokenise_sentences
from classifier.sentiment.training.train import fit_model, train_sentiment
from schemas.errors import PaperwireError
from schemas.formats import read_papers
from schemas.paper import Paper

DEFAULT_MODEL = SentimentModel.load(Bundle("sentiment"))


def make_sentences(pairs):
    papers = [
        Paper(id=str(index), abstract=text, extra={"Label": label})
        for index, (text, label) in enumerate(pairs)
    ]
    return read_labelled_sentences(papers, "label")


def predict_polarities(model, texts):
    return [
        int(p)
        for batch in tokenise_sentences(make_sentences((text, "neutral") for text in texts))
        for p in model.predict_polarities(*batch)
    ]


@pytest.mark.parametrize(
    ("text", "polarity"),
    [
        ("Our parser outperforms the baseline.", 1),
        ("The paper is WELL-WRITTEN.", 1),
        ("Earlier methods struggled with long inputs.", -1),
        ("The results are not convincing.", -1),
        ("The figures aren't very clear.", -1),
        ("The idea is interesting, but the proof is flawed.", -1),
        ("The cache is fast and avoids costly reads.", 1),
        ("It is not only elegant.", 1),
        ("We minimise the loss and report the error on positive examples.", 0),
        ("To the best of our knowledge, heart failure is well known.", 0),
    ],
)
def test_the_default_classifies_scientific_sentences(text, polarity):
    assert predict_polarities(DEFAULT_MODEL, [text]) == [polarity]


@given(
    st.lists(
        st.lists(st.sampled_from(["not", "well", "written", "fails", "but", ",", "é"])).map(" ".join),
        min_size=1,
    )
)
def test_a_sentence_does_not_depend_on_its_neighbours(texts):
    assert predict_polarities(DEFAULT_MODEL, texts) == [
        predict_polarities(DEFAULT_MODEL, [text])[0] for text in texts
    ]


def test_the_shipped_model_is_the_lexicon():
    shipped, built = DEFAULT_MODEL.to_arrays()[0], build_lexicon_model().to_arrays()[0]
    assert all(np.array_equal(shipped[name], built[name]) for name in built)


@pytest.mark.parametrize("labels", [("neg", "Neutral", "+1"), ("negative", "positive"), (0, -1)])
def test_training_learns_the_users_own_words_and_only_their_labels(tmp_path, labels):
    words = dict(zip(["grumpf", "mellow", "zingy"], labels, strict=False))
    rows = make_sentences(
        (f"Batch {number} was {word}.", label) for number in range(30) for word, label in words.items()
    )
    bundle = train_sentiment(rows, tmp_path / "model", [])
    model, expected = SentimentModel.load(bundle), [row.polarity for row in rows[: len(words)]]
    assert predict_polarities(model, [f"So {word}!" for word in words]) == expected
    assert set(predict_polarities(model, ["Excellent.", "A table.", "It fails."])) <= set(expected)
    assert bundle.manifest.quality["trained"]["macro_f1"] > bundle.manifest.quality["default"]["macro_f1"]


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["happy"], "has the label 'happy'"),
        ([""], "has no 'label'"),
        ([0, 1], "only 0 and 1"),
        ([], "no labelled"),
    ],
)
def test_unusable_labels_are_named(labels, message):
    with pytest.raises(PaperwireError, match=message):
        make_sentences(("Some text.", label) for label in labels)


def test_too_few_sentences_are_refused(tmp_path):
    with pytest.raises(PaperwireError, match="there are 1 negative, 0 neutral, 20 positive"):
        train_sentiment(
            make_sentences([("Bad.", "negative"), *[("Good.", "positive")] * 20]), tmp_path / "model", []
        )


def test_macro_f1_is_scikit_learns():
    from sklearn.metrics import f1_score

    texts, targets = ["Excellent.", "It fails.", "A table.", "It fails.", "A list."], [1, -1, -1, 0, 0]
    expected = f1_score(targets, predict_polarities(DEFAULT_MODEL, texts), average="macro")
    assert evaluate_model(DEFAULT_MODEL, make_sentences(zip(texts, targets, strict=True)))[
        "macro_f1"
    ] == round(expected, 3)


def test_quality_on_scientific_sentences(data):
    from classifier.split import is_held_out

    rows = read_labelled_sentences(read_papers(data / "sentiment_science.jsonl.gz"), "label")
    assert evaluate_model(DEFAULT_MODEL, rows)["macro_f1"] >= 0.45
    model = fit_model([row for row in rows if not is_held_out(row.document)])
    assert evaluate_model(model, [row for row in rows if is_held_out(row.document)])["macro_f1"] >= 0.65
