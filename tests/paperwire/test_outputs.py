"""Events as CSV, Parquet, data frames and terminal tables, and the event filter."""

import csv
import re

import msgspec
import pandas as pd
import pytest

import paperwire
from paperwire.output.filters import EventFilter, FilterOptions
from paperwire.output.writer import create_formatter, open_event_writer
from schemas.event import Broader, Category, Emerging, Event, Impact, Topic
from schemas.paper import Paper, Rejected, Withdrawal

EVENT = Event(
    1,
    "10.5555/a#1",
    Paper(title="Rendering", authors=["Ada Ames", "Cy Cole"], published="2021-03", doi="10.5555/a#1"),
    topics=[Topic(label="gpus", name="GPU", uri="urn:gpus", score=0.5, via=())],
    broader=[Broader(label="hardwares", name="hardware", uri="urn:hardware", score=0.5)],
    emerging=[Emerging(label="rag", name="RAG", uri="urn:rag", score=0.9, near=())],
    categories=[Category("cs.GR", "Graphics", "Computer Science", 0.8)],
    impact=Impact(0.25, 80),
)
RELEASE_0_1_EVENT = Event(
    1,
    "old",
    topics=[Topic(label="gpus", uri="urn:gpus", score=0.5, via=())],
    emerging=[Emerging(label="rag", score=0.4, near=())],
)


def write_results(path, is_long=False):
    with open_event_writer(path, is_long) as writer:
        writer.write([RELEASE_0_1_EVENT, Withdrawal("deleted"), EVENT])
    return path


def read_csv(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def test_csv_has_new_columns_after_those_of_release_0_1(tmp_path):
    old_row, row = read_csv(write_results(tmp_path / "out.csv"))
    assert list(row.items()) == [
        ("id", "10.5555/a#1"),
        ("title", "Rendering"),
        ("topics", "gpus"),
        ("topic_uris", "urn:gpus"),
        ("broader", "hardwares"),
        ("broader_uris", "urn:hardware"),
        ("emerging", "rag"),
        ("impact_probability", "0.25"),
        ("impact_percentile", "80"),
        ("paper_id", "10.5555/a#1"),
        ("published", "2021-03"),
        ("authors", "Ada Ames; Cy Cole"),
        ("link", "https://doi.org/10.5555/a%231"),
        ("all_topics", "RAG; GPU"),
        ("all_topic_uris", "urn:rag; urn:gpus"),
        ("broader_names", "hardware"),
        ("emerging_uris", "urn:rag"),
        ("categories", "cs.GR"),
        ("category_labels", "Graphics"),
    ]
    assert (old_row["all_topics"], old_row["categories"]) == ("gpus; rag", "")


def test_long_csv_has_rows_for_emerging_topics_in_score_order(tmp_path):
    rows = read_csv(write_results(tmp_path / "out.csv", is_long=True))
    assert [(row["name"], row["uri"], row["kind"]) for row in rows] == [
        ("gpus", "urn:gpus", "topic"),
        ("rag", "", "emerging"),
        ("RAG", "urn:rag", "emerging"),
        ("GPU", "urn:gpus", "topic"),
    ]


def test_parquet_has_a_row_for_each_event_and_reads_back_as_papers(tmp_path):
    path = write_results(tmp_path / "out.parquet")
    frame = pd.read_parquet(path)
    assert list(frame.columns) == list(paperwire.to_dataframe([]).columns.drop("error"))
    assert list(map(list, frame["all_topics"])) == [["gpus", "rag"], ["RAG", "GPU"]]
    assert list(frame["category_scores"][1]) == [0.8]
    (paper,) = paperwire.read(path, on_rejected=lambda rejected: None)
    assert (paper.title, paper.authors, paper.doi) == ("Rendering", ["Ada Ames", "Cy Cole"], "10.5555/a#1")


def test_parquet_without_events_is_valid(tmp_path):
    with open_event_writer(tmp_path / "out.parquet"):
        pass
    assert len(pd.read_parquet(tmp_path / "out.parquet")) == 0


def test_data_frame_has_a_row_for_each_result():
    frame = paperwire.to_dataframe([EVENT, Rejected("no_text", "the paper has no title"), EVENT.to_dict()])
    assert list(frame["error"].notna()) == [False, True, False]
    assert frame["all_topics"][0] == frame["all_topics"][2] == ["RAG", "GPU"]
    assert frame["impact_percentile"].sum() == 160


def test_table_shows_display_names_by_score():
    table = re.sub(
        r"\x1b\[[\d;]*m", "", create_formatter("table").encode([EVENT, RELEASE_0_1_EVENT]).decode()
    )
    words = " ".join(table.split())
    assert "RAG 0.90, GPU 0.50" in words
    assert "broader: hardware categories: cs.GR Graphics 0.80" in words
    assert "gpus 0.50, rag 0.40" in words


def test_min_score_removes_topics_and_keeps_withdrawals():
    event, withdrawal = EventFilter(FilterOptions(), lambda: None, min_score=0.6)(
        [EVENT, Withdrawal("deleted")]
    )
    assert event == msgspec.structs.replace(EVENT, topics=[], broader=[])
    assert withdrawal == Withdrawal("deleted")


@pytest.mark.parametrize(("option", "expected_ids"), [("about", ["both", "one"]), ("about_all", ["both"])])
def test_about_needs_any_topic_and_about_all_every_topic(option, expected_ids):
    pipeline = paperwire.Pipeline()
    titles = {"both": "Support vector machines for intrusion detection", "one": "Support vector machines"}
    events = pipeline.enrich({"id": key, "title": title} for key, title in titles.items())
    options = FilterOptions(**{option: ("machine learning", "intrusion detection")})
    assert [event.id for event in EventFilter(options, lambda: pipeline.vocabulary)(events)] == expected_ids
