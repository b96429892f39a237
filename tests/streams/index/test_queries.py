"""The index's queries, compared with a recount of the standing papers."""

import random
from collections import Counter
from datetime import UTC, datetime

import pytest

from streams.index import segments
from streams.index.database import delete_database
from streams.index.errors import IndexUnavailableError, InvalidCursorError, UnknownTopicError
from streams.index.queries import PaperIndex
from streams.index.trends import DAY, HOUR, MINUTE
from tests.support.index import IndexBuilder, load_vocabulary

NOW = int(datetime(2026, 3, 10, 0, 20, tzinfo=UTC).timestamp() * 1000)


@pytest.fixture(scope="module")
def vocabulary():
    return load_vocabulary()


@pytest.fixture
def builder(tmp_path, vocabulary):
    with IndexBuilder(tmp_path / "index.sqlite3", vocabulary, NOW - HOUR) as builder:
        yield builder


@pytest.fixture
def index(builder, vocabulary):
    return PaperIndex(builder.path, vocabulary, clock=lambda: NOW)


def list_all_ids(index, *arguments, limit, **filters):
    ids, after = [], ""
    while after is not None:
        page = index.list_papers(*arguments, after=after, limit=limit, **filters)
        ids += [paper.id for paper in page.papers]
        after = page.next
    return ids


@pytest.mark.parametrize("seed", range(3))
def test_counts_and_pages_equal_a_recount_after_random_changes(builder, index, vocabulary, monkeypatch, seed):
    monkeypatch.setattr(segments, "MAX_SEGMENT_ROWS", 64)
    rng, standing = random.Random(seed), {}
    [root] = vocabulary.find_rows("machine learning")
    rows = [root, *rng.sample(sorted(vocabulary.get_descendants([root])), 25), *range(10)]
    for _ in range(60):
        for paper_id in (f"p{rng.randrange(300)}" for _ in range(rng.choice([1, 5, 80]))):
            if rng.random() < 0.15:
                builder.withdraw_paper(paper_id)
                standing.pop(paper_id, None)
                continue
            if paper_id not in standing or rng.random() < 0.6:
                standing[paper_id] = set(rng.sample(rows, rng.randrange(4)))
            builder.add_paper(paper_id, [vocabulary.uris[row] for row in standing[paper_id]])
        builder.flush()
        builder.time += rng.choice([0, 1000])
        assert index.list_papers(limit=1).total == len(standing)

    def find_ids_about(uri):
        branch = set(vocabulary.get_descendants(vocabulary.find_rows(uri)))
        return sorted(paper_id for paper_id, topics in standing.items() if topics & branch)

    direct_counts = Counter(vocabulary.uris[row] for topics in standing.values() for row in topics)
    uri = vocabulary.uris[root]
    details, branches = index.get_topic(uri), index.get_hierarchy(uri).topics
    for topic in [details, *index.get_overview().top, *details.parents, *details.siblings, *branches]:
        assert (topic.count, topic.total) == (direct_counts[topic.uri], len(find_ids_about(topic.uri)))
    assert [branch.below for branch in branches] == sorted(
        (branch.total for branch in branches), reverse=True
    )
    assert sum(bucket.count for bucket in details.trend) == details.total
    assert sum(bucket.papers for bucket in details.trend) == len(standing)
    for basis in ("classified", "published"):
        assert sorted(list_all_ids(index, uri, limit=7, basis=basis)) == find_ids_about(uri)


def test_an_update_replaces_the_title_and_topics(builder, index):
    builder.add_paper("a", ["cryptography"], title="Old").flush()
    builder.add_paper("a", ["robotics"], title="New").flush()
    assert index.list_papers("cryptography").papers == []
    assert [paper.title for paper in index.list_papers("robotics").papers] == ["New"]


def test_a_withdrawn_paper_is_counted_only_as_withdrawn(builder, index):
    builder.add_paper("a", ["cryptography"]).add_paper("b", []).flush()
    builder.withdraw_paper("a").flush()
    overview = index.get_overview()
    assert (overview.total, overview.untopiced, overview.withdrawn, overview.top) == (1, 1, 1, [])
    assert index.locate_paper("a").withdrawn


def test_republishing_a_paper_unchanged_keeps_its_time_and_updates_its_position(builder, index):
    builder.add_paper("a", ["cryptography"]).flush()
    builder.time = NOW
    builder.add_paper("a", ["cryptography"]).flush()
    assert index.get_overview("minute").papers == 0
    assert index.locate_paper("a").output_offset == 1
    assert index.locate_paper("b") is None


def test_windows_are_exact_across_midnight(builder, index):
    for paper_id, age in (("a", 2 * DAY), ("b", HOUR + 1), ("c", HOUR), ("d", MINUTE // 2)):
        builder.time = NOW - age
        builder.add_paper(paper_id, ["cryptography"]).flush()
    counts = [index.get_overview(window).papers for window in ("minute", "hour", "day", "all")]
    assert counts == [1, 2, 3, 4]
    assert list_all_ids(index, limit=1, window="day") == ["d", "c", "b"]


def test_a_cursor_stays_valid_when_papers_are_added_and_withdrawn(builder, index):
    for paper_id in "abcd":
        builder.time += 1
        builder.add_paper(paper_id, [])
    builder.flush()
    cursor = index.list_papers(limit=2).next
    builder.withdraw_paper("c").add_paper("e", []).flush()
    assert [paper.id for paper in index.list_papers(after=cursor).papers] == ["b", "a"]


@pytest.mark.parametrize(
    ("dates", "unit", "expected_counts", "undated"),
    [
        (["2024-11-03", "2024-11", "2025-01-31", "", "9999-01-01"], "month", [2, 0, 1], 2),
        (["2023", "2025", "2025-06-01"], "year", [1, 0, 2], 0),
        (["", "spring"], "year", [], 2),
    ],
)
def test_trend_by_publication_date(builder, index, dates, unit, expected_counts, undated):
    for number, date in enumerate(dates):
        builder.add_paper(f"p{number}", ["cryptography"], published=date)
    builder.flush()
    details = index.get_topic("cryptography", basis="published")
    assert (details.unit, details.undated) == (unit, undated)
    assert [bucket.count for bucket in details.trend] == expected_counts


@pytest.mark.parametrize(("basis", "expected"), [("classified", "robotics"), ("published", "cryptography")])
def test_rising_topics_follow_the_time_basis(builder, index, basis, expected):
    for number in range(400):
        topics = ["cryptography"] if number < 100 else ["robotics"] if number >= 300 else ["databases"]
        builder.time += 1000
        builder.add_paper(f"p{number}", topics, published=str(2025 - number // 100))
    builder.flush()
    overview = index.get_overview(basis=basis)
    assert [topic.label for topic in overview.rising] == [expected]
    assert (overview.comparison.recent, overview.comparison.earlier) == (100, 300)


def test_an_emerging_topic_of_release_0_1_is_identified_by_its_label(builder, index, vocabulary):
    row = vocabulary.size
    builder.add_paper("old", [], emerging=[{"label": vocabulary.labels[row]}])
    builder.add_paper("new", [], emerging=[{"label": "x", "uri": vocabulary.uris[row]}]).flush()
    assert [(topic.uri, topic.count) for topic in index.get_overview().emerging] == [
        (vocabulary.uris[row], 2)
    ]
    for ancestor in vocabulary.get_ancestors([row]):
        assert index.get_topic(vocabulary.uris[ancestor]).total == 2


def test_categories_are_counted_and_filter_pages(builder, index):
    category = {
        "id": "cs.CR",
        "label": "Cryptography and Security",
        "group": "Computer Science",
        "score": 0.9,
    }
    builder.add_paper("a", ["cryptography"], categories=[category]).add_paper("b", ["cryptography"]).flush()
    assert [(item.id, item.count) for item in index.get_overview().categories] == [("cs.CR", 1)]
    assert [paper.categories for paper in index.list_papers(category="cs.CR").papers] == [["cs.CR"]]


def test_a_search_result_has_its_path_from_a_root(index, vocabulary):
    result = index.get_hierarchy(search="machine learning").topics[0]
    assert result.label == "machine learning"
    assert result.path[0].uri in {topic.uri for topic in index.get_hierarchy().topics}
    assert result.uri in {topic.uri for topic in index.get_hierarchy(result.path[-1].uri).topics}


def test_an_empty_index_answers_every_query(index):
    for basis in ("classified", "published"):
        assert index.get_overview(basis=basis, end_offsets={0: 7}).uncounted == 7
        assert index.get_topic("cryptography", basis=basis).trend == []
        assert index.list_papers(basis=basis).next is None


def test_invalid_arguments_are_named(index):
    with pytest.raises(UnknownTopicError, match="'no such topic'"):
        index.get_topic("no such topic")
    with pytest.raises(InvalidCursorError, match="after='1 OR 1'"):
        index.list_papers(after="1 OR 1")


def test_a_deleted_index_is_reported_and_its_replacement_is_read(builder, index, vocabulary):
    builder.add_paper("a", ["cryptography"]).flush()
    assert index.get_overview().top[0].label == "cryptography"
    delete_database(builder.path)
    with pytest.raises(IndexUnavailableError, match=builder.path.name):
        index.get_overview()
    with IndexBuilder(builder.path, vocabulary, NOW) as replacement:
        replacement.add_paper("a", ["robotics"]).flush()
    assert index.get_overview().top[0].label == "robotics"
