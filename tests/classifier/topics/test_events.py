import math
import random
import re
from concurrent.futures import ThreadPoolExecutor

import msgspec
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from classifier.bundles.bundle import Bundle
from classifier.options import PipelineOptions
from classifier.text.clean import clean, clean_keywords
from classifier.topics.enricher import TopicEnricher
from classifier.topics.filters import TopicFilter
from paperwire import Event, Paper, PaperwireError, Pipeline, Rejected
from tests.conftest import ROOT

PRIVACY = {
    "title": "Protecting privacy in online social networks",
    "abstract": "We apply data mining to social networks. Anonymization fails to protect privacy.",
}


def get_labels(pipeline, text):
    return [topic.label for topic in pipeline.enrich([{"title": text}])[0].topics]


def test_shuffling_and_splitting_a_batch_changes_no_event(pipeline, samples):
    expected_by_id = {paper.id: msgspec.json.encode(pipeline.enrich([paper])[0]) for paper in samples}

    @given(st.lists(st.lists(st.sampled_from(samples), max_size=30), max_size=4))
    def check_events(batches):
        for batch in batches:
            assert list(map(msgspec.json.encode, pipeline.enrich(batch))) == [
                expected_by_id[p.id] for p in batch
            ]

    check_events()
    many = random.Random(1).choices(samples, k=2000)
    assert list(map(msgspec.json.encode, pipeline.enrich(many))) == [
        expected_by_id[paper.id] for paper in many
    ]


def test_any_text_gives_a_valid_event(pipeline):
    pieces = ["neural networks", "SVM", "(", ")", " ", "-", ". ", "support vector machine (SVM)", "s", "數據"]
    texts = st.lists(st.sampled_from(pieces) | st.text(max_size=6), max_size=30).map("".join)

    @given(
        st.lists(
            st.builds(Paper, title=texts, abstract=texts, keywords=st.lists(texts, max_size=2)), max_size=4
        )
    )
    def check_events(papers):
        for paper, event in zip(papers, pipeline.build_events(papers), strict=True):
            text = "\n".join([clean(paper.title), clean(paper.abstract), clean_keywords(paper.keywords)])
            for topics in (event.topics, event.emerging, event.broader):
                assert topics == sorted(topics, key=lambda topic: (-topic.score, topic.label))
                assert all(0 <= topic.score <= 1 for topic in topics)
            for topic in (*event.topics, *event.emerging):
                assert topic.evidence
                assert all(quote in text for quote in topic.evidence)
            assert {topic.uri for topic in event.topics}.isdisjoint(topic.uri for topic in event.broader)

    check_events()


@pytest.mark.parametrize(
    "text, topic",
    [
        ("Quality of service", "quality of service"),
        ("Internet of Things", "internet of things"),
        ("naïve Bayes", "naive bayes"),
        ("Data-mining", "data mining"),
        ("data&nbsp;mining", "data mining"),
        ("IEEE 802.11", "ieee 802.11"),
    ],
)
def test_a_topic_on_its_own_is_found(pipeline, text, topic):
    expected = {pipeline.vocabulary.labels[row] for row in pipeline.vocabulary.require_rows(topic)}
    assert expected & set(get_labels(pipeline, text))


@pytest.mark.parametrize(
    "text",
    [
        "His son sat and saw Ann",
        "HIS SON SAT AND SAW ANN",
        r"Let $z$ be as in \cite{svm}",
        "Die Verwaltung der Gemeinden im späten Mittelalter und ihre Bedeutung für den Handel",
        "中世纪晚期的城市与贸易",
    ],
)
def test_text_without_a_topic_gets_none(pipeline, text):
    assert get_labels(pipeline, text) == []


def test_a_name_does_not_cross_a_sentence(pipeline):
    (event,) = pipeline.enrich([{"title": "Here is the data. Mining is a dirty trade"}])
    assert all("syntactic" not in topic.via for topic in event.topics if topic.label == "data mining")


def test_an_acronym_that_the_paper_defines_keeps_that_meaning(pipeline):
    text = "Kernel methods for classification: {}. We train the SVM, and the SVM wins."
    (label,) = (pipeline.vocabulary.labels[row] for row in pipeline.vocabulary.require_rows("svm"))
    assert label in get_labels(pipeline, text.format("an SVM"))
    (event,) = pipeline.enrich([{"title": text.format("shared virtual memory (SVM)")}])
    assert all("SVM" not in topic.evidence for topic in event.topics if topic.label == label)


def test_emerging_topics_merge_their_spellings(pipeline):
    titles = [
        "Time series forecasting",
        "On Time-Series Forecasting",
        "Forecasting time series: time series forecasting",
    ]
    for event in pipeline.enrich([{"title": title} for title in titles]):
        (emerging,) = (topic for topic in event.emerging if topic.label == "time series forecasting")
        assert emerging.uri == "urn:paperwire:topic:time_series_forecasting"
        assert "forecasting models" in emerging.near
    assert len(pipeline.vocabulary.labels) - pipeline.vocabulary.size >= 5000
    assert not pipeline.vocabulary.find_rows("extensive experiments")


def test_top_and_min_score(pipeline):
    (default,), (all_,) = pipeline.enrich([PRIVACY]), Pipeline(min_score=0).enrich([PRIVACY])
    assert 2 < len(default.topics) < len(all_.topics)
    assert Pipeline(top=2).enrich([PRIVACY])[0].topics == default.topics[:2]
    min_score = default.topics[1].score
    assert Pipeline(min_score=min_score).enrich([PRIVACY])[0].topics == [
        t for t in default.topics if t.score >= min_score
    ]


def test_enhancement():
    first, all_, no = (
        {
            topic.label
            for topic in Pipeline(enhancement=level).enrich([{"title": "Graph neural networks"}])[0].broader
        }
        for level in ("first", "all", "no")
    )
    assert set() == no < first < all_


@pytest.mark.parametrize("module", ["syntactic", "semantic"])
def test_one_module_alone(module):
    assert {topic.via for topic in Pipeline(modules=module).enrich([PRIVACY])[0].topics} == {(module,)}


def test_excluded_topics_appear_nowhere(pipeline, tmp_path):
    (default,) = pipeline.enrich([PRIVACY])
    excluded = [default.topics[0].label, default.broader[0].label]
    (tmp_path / "banned.txt").write_text(f"\n{excluded[1].upper()}\r\n")
    (event,) = Pipeline(exclude=[excluded[0], tmp_path / "banned.txt"]).enrich([PRIVACY])
    assert event.topics
    assert {topic.label for topic in (*event.topics, *event.broader)}.isdisjoint(excluded)


def test_about_includes_descendants_and_suggests_spellings(pipeline):
    (event,) = pipeline.enrich([{"title": "Support vector machines"}])
    assert TopicFilter(pipeline.vocabulary, ["Artificial Intelligence"])(event)
    assert not TopicFilter(pipeline.vocabulary, ["optical fibers"])(event)
    with pytest.raises(PaperwireError, match="Did you mean 'machine learning'"):
        TopicFilter(pipeline.vocabulary, ["machine lerning"])


def test_a_data_frames_records(pipeline):
    frame = pd.DataFrame({"id": np.arange(3), "title": ["Data mining", math.nan, math.nan]})
    frame["abstract"] = [math.nan, "Computer vision", math.nan]
    first, second, third = pipeline.enrich(frame.to_dict("records"))
    assert (first.id, first.topics[0].label, second.topics[0].label) == (
        "0",
        "data mining",
        "computer vision",
    )
    assert isinstance(third, Rejected)
    assert third.reason == "no_text"
    assert pipeline.enrich([{"id": np.int64(7), "title": "Robots"}])[0].id == "7"
    with pytest.raises(TypeError, match="to_dict"):
        pipeline.enrich(frame)


def test_a_misspelt_option_is_rejected():
    with pytest.raises(PaperwireError, match="no option 'min_scor'"):
        Pipeline(min_scor=0.5)


def test_a_field_is_given_where_it_is_implied_and_not_named(pipeline):
    vision = "Monocular depth estimation and camera poses from single RGB images of street scenes"
    language = "Neural machine translation and parsing for low-resource languages"
    assert "computer vision" in get_labels(pipeline, vision)
    assert "computer vision" not in get_labels(pipeline, language)


def test_encoded_events_equal_the_json_of_built_events(pipeline, samples):
    escapes = Paper(id="x", title='Data\t"mining" with naïve \\ Bayes \N{GRINNING FACE} in 數據 databases')
    papers = [*samples, escapes, Paper(id="empty")]
    assert pipeline.encode_events(papers) == list(map(msgspec.json.encode, pipeline.build_events(papers)))


def test_evidence_keeps_control_and_non_ascii_characters(pipeline):
    (event,) = pipeline.enrich([{"title": 'Data\t"mining" with naïve Bayes'}])
    assert {'Data\t"mining', "naïve Bayes"} <= {quote for topic in event.topics for quote in topic.evidence}


def test_a_word_pair_is_quoted_where_no_punctuation_splits_it(pipeline):
    abstract = "Speech recognition (ASR) systems fail. Our ASR system tags words in text."
    [event] = pipeline.enrich([{"title": "Named entity tags", "abstract": abstract}])
    evidence_by_label = {topic.label: topic.evidence for topic in event.topics}
    assert "ASR system" in evidence_by_label["natural language processing"]


def test_evidence_of_an_unnamed_subject_has_no_stop_word_at_its_ends(pipeline):
    [event] = pipeline.enrich([{"title": "Capacity of channels with feedback, and codes over finite fields"}])
    [topic] = [topic for topic in event.topics if topic.label == "information theory"]
    assert "channels" in topic.evidence
    assert {"with", "over"}.isdisjoint(" ".join(topic.evidence).split())


def test_pipeline_about_keeps_matching_events_and_rejections():
    papers = [
        {"id": "a", "title": "Intrusion detection"},
        {"id": "b", "title": "Robot grasping"},
        {"id": "c"},
    ]
    results = Pipeline(about="computer security").enrich(papers)
    assert [type(result) for result in results] == [Event, Rejected]
    assert results[0].id == "a"


def test_two_models_of_one_kind_are_rejected_by_name():
    other = ROOT / "tests/golden/release-0.1/topics"
    with pytest.raises(
        PaperwireError, match=rf"two topics models, .*models.topics and {re.escape(str(other))}"
    ):
        Pipeline(model=["topics", other])


def test_a_ranker_with_other_feature_names_is_rejected():
    bundle = Bundle("topics")
    bundle.parameters["feature_names"] = ["standalone_mentions", "mentions"]
    with pytest.raises(PaperwireError, match="'standalone_mentions' from column 0"):
        TopicEnricher(bundle, PipelineOptions())


def test_threads_can_share_a_pipeline(pipeline, samples):
    with ThreadPoolExecutor(4) as executor:
        results = list(executor.map(pipeline.encode_events, [samples * 5] * 16))
    assert results == [pipeline.encode_events(samples * 5)] * 16
