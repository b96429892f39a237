"""`train topics --update`."""

import json
from pathlib import Path

import pytest

from classifier.bundles.bundle import Bundle
from classifier.topics.training.update import update_topics
from paperwire import Paper, PaperwireError, Pipeline
from tests.support.commands import run_paperwire, to_json_lines
from tests.support.training import get_labels, save_builder

RELEASE_0_1_MODEL = Path(__file__).parents[2] / "golden" / "release-0.1" / "topics"
ROBOT_TITLE = "Large language models for robot planning"


def update_model(base, papers, directory):
    return save_builder(update_topics(Bundle(base), papers).builder, directory)


def get_topic_uris(pipeline, papers):
    return [[topic.uri for topic in event.topics] for event in pipeline.enrich(papers)]


def test_corrections_apply_and_other_papers_keep_their_topics(pipeline, samples, tmp_path):
    papers = [paper for paper, uris in zip(samples, get_topic_uris(pipeline, samples), strict=True) if uris]
    corrected, others = papers[:30], papers[30:]
    added_uris = pipeline.vocabulary.uris[100::100][:30]
    rejected_uris = [uris[0] for uris in get_topic_uris(pipeline, corrected)]
    records = [
        {
            "title": paper.title,
            "abstract": paper.abstract,
            "subjects": [added],
            "rejected_subjects": [rejected],
        }
        for paper, added, rejected in zip(corrected, added_uris, rejected_uris, strict=True)
    ]
    arguments = "train", "topics", "-", "--update", "topics", "-o", tmp_path
    result = run_paperwire(None, *arguments, stdin=to_json_lines(records))
    assert json.loads(result.stdout) == {"papers": 30, "corrections": 60, "applied": 60}

    updated = Pipeline(model=tmp_path)
    for uris, added, rejected in zip(
        get_topic_uris(updated, corrected), added_uris, rejected_uris, strict=True
    ):
        assert added in uris
        assert rejected not in uris
    pairs = zip(get_topic_uris(updated, others), get_topic_uris(pipeline, others), strict=True)
    assert sum(after == before for after, before in pairs) >= 0.95 * len(others)
    assert get_labels(updated, ROBOT_TITLE) == get_labels(pipeline, ROBOT_TITLE)


def test_a_single_correction_changes_no_other_paper(pipeline, samples, tmp_path):
    paper = Paper(title=samples[0].title, abstract=samples[0].abstract, subjects=["cryptography"])
    updated = Pipeline(model=update_model("topics", [paper], tmp_path))
    assert get_topic_uris(updated, samples[1:]) == get_topic_uris(pipeline, samples[1:])


def test_a_later_update_keeps_earlier_corrections_and_overrides_conflicts(tmp_path):
    first, second = Bundle(RELEASE_0_1_MODEL).strings["labels"][:2]
    title = "Medieval wool prices in Flanders"
    model = update_model(
        RELEASE_0_1_MODEL, [Paper(title=title, subjects=[first, second])], tmp_path / "model"
    )
    assert get_labels(Pipeline(model=model), title) == {first, second}
    update_model(model, [Paper(title=title, extra={"Rejected subjects": f"{second}; unknown"})], model)
    assert get_labels(Pipeline(model=model), title) == {first}


def test_a_correction_carries_over_to_similar_papers(tmp_path):
    titles = [f"Wool prices in medieval {town}" for town in ("Ghent", "Bruges", "Ypres", "York", "Lincoln")]
    label = Bundle(RELEASE_0_1_MODEL).strings["labels"][0]
    model = update_model(
        RELEASE_0_1_MODEL, [Paper(title=title, subjects=[label]) for title in titles], tmp_path
    )
    [topic] = Pipeline(model=model).enrich([{"title": "Wool prices in medieval Florence"}])[0].topics
    assert topic.label == label
    assert topic.evidence


@pytest.mark.parametrize(
    "paper, message",
    [
        (Paper(title="A", subjects=["no such topic"]), "topics of the model.*'no such topic'"),
        (Paper(id="p1", title="A", extra={"rejected_subjects": 7}), "rejected_subjects of paper 'p1'"),
    ],
)
def test_unusable_corrections_raise_an_error(paper, message):
    with pytest.raises(PaperwireError, match=message):
        update_topics(Bundle(RELEASE_0_1_MODEL), [paper])
