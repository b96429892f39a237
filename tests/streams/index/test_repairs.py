"""The writer's detection of older versions that arrive last."""

import sqlite3

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streams.index import coverage, repairs
from streams.index.database import open_for_writing
from streams.index.queries import PaperIndex
from tests.support.index import IndexBuilder, load_vocabulary

# One paper's versions, oldest first. Within partition 1, the offset overrides the timestamp.
SOURCES = [(2, 900, 100), (0, 50, 200), (1, 7, 400), (1, 8, 300)]


@pytest.fixture(scope="module")
def vocabulary():
    return load_vocabulary()


@pytest.fixture
def builder(tmp_path, vocabulary):
    with IndexBuilder(tmp_path / "index.sqlite3", vocabulary, time=1000) as builder:
        yield builder


def list_repair_sources(builder):
    return [
        source
        for partition in range(3)
        for source in repairs.list_repairs(builder.connection, partition, range(1000), 10)
    ]


@given(st.lists(st.tuples(st.integers(0, 3), st.booleans()), min_size=1, max_size=8))
def test_a_repair_is_pending_exactly_when_the_last_output_is_not_the_newest(
    tmp_path_factory, vocabulary, arrivals
):
    with IndexBuilder(tmp_path_factory.mktemp("index") / "index.sqlite3", vocabulary, time=1000) as builder:
        for version, ends_batch in [*arrivals[:-1], (arrivals[-1][0], True)]:
            if version == 1:
                builder.withdraw_paper("a", SOURCES[version])
            else:
                builder.add_paper("a", [], title=f"Version {version}", source=SOURCES[version])
            if ends_batch:
                builder.flush()
        newest = max(version for version, _ in arrivals)
        assert list_repair_sources(builder) == ([] if arrivals[-1][0] == newest else [SOURCES[newest]])


def test_a_replay_keeps_the_time_of_classification(builder, vocabulary):
    for builder.time in (1000, 2000):
        for version, source in enumerate(SOURCES):
            builder.add_paper("a", [], title=f"Version {version} at {builder.time}", source=source).flush()
    assert PaperIndex(builder.path, vocabulary).locate_paper("a").time == 1000


def test_the_same_offset_in_a_recreated_input_needs_no_repair(builder):
    builder.add_paper("a", [], source=(0, 5, 100)).flush()
    builder.add_paper("a", [], source=(0, 5, 200)).flush()
    assert list_repair_sources(builder) == []


def test_offsets_without_an_output_record_are_uncovered(builder):
    boundary = coverage.BLOCK_OFFSETS
    for offset in (boundary - 3, boundary - 1, boundary + 1):
        builder.add_paper(f"p{offset}", [], source=(1, offset, 0))
    builder.add_paper("other partition", [], source=(0, boundary, 0)).flush()
    assert coverage.find_uncovered(builder.connection, 1, boundary - 3, boundary) == [boundary - 2]
    assert coverage.find_uncovered(builder.connection, 1, boundary, boundary + 3) == [boundary, boundary + 2]


@pytest.mark.parametrize(
    ("key", "value", "source"),
    [
        (b"a", b'{"topics": []}', (None, None, None)),
        (b"a", None, (b"x", 1, 1)),
        (b"a", None, (0, -1, 1)),
        (b"a", None, (0, 10**30, 1)),
        (b"a", None, (0, 1, 2**63)),
        (b"a", None, (0, 1, b"-")),
        (None, b'{"topics": []}', None),
        (b"a", b"\xff not JSON", None),
        (b"a", b'{"topics": 3}', None),
    ],
)
def test_a_foreign_record_is_skipped(builder, vocabulary, key, value, source):
    builder.add_paper("a", [], title="Kept").flush()
    builder.add_record(key, value, source).flush()
    index = PaperIndex(builder.path, vocabulary)
    assert [paper.title for paper in index.list_papers().papers] == ["Kept"]
    assert index.get_output_offsets() == {0: 2}


@pytest.mark.parametrize("damage", ["garbage", "other schema"])
def test_an_unusable_database_is_replaced_by_an_empty_one(tmp_path, vocabulary, damage):
    path = tmp_path / "index.sqlite3"
    if damage == "garbage":
        path.write_bytes(b"not a database" * 1000)
    else:
        connection = sqlite3.connect(path)
        connection.executescript("CREATE TABLE papers (x); PRAGMA user_version = 99")
        connection.close()
    open_for_writing(path).close()
    assert PaperIndex(path, vocabulary).list_papers().total == 0
