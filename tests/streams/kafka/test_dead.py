"""Records here have their title under `meta`, so they are dead letters until a worker maps that field."""

import json

import pytest

from streams.kafka import redrive as redrive_module
from streams.kafka.cluster import Cluster
from streams.kafka.dead_letter import DeadLetter
from streams.kafka.dead_letter_store import list_dead_letters
from streams.kafka.headers import format_record_id
from streams.kafka.publish import Publisher
from streams.kafka.redrive import redrive
from streams.kafka.status import get_status
from tests.support.commands import parse_json_lines, run_paperwire
from tests.support.topics import commit_offsets, delete_records, drain, read, send

pytestmark = pytest.mark.kafka


def create_unmapped_paper(paper_id, title):
    return {"id": paper_id, "meta": {"called": title}}


def read_last_titles(settings):
    return {
        record.key.decode(): record.value and json.loads(record.value)["paper"]["title"]
        for record in read(settings)
    }


def dead_letter_all(settings, truncate=False):
    """Write a dead letter for every input record and commit it, as a worker would."""
    cluster = Cluster(settings)
    with Publisher(cluster, settings.dead_topic) as publisher:
        for record in read(settings, settings.input_topic):
            origin = format_record_id(settings.input_topic, record.partition, record.offset)
            letter = DeadLetter(origin, origin, "no_text", "", record.key, record.value)
            publisher.send(*(letter.truncate() if truncate else letter).to_record())
    commit_offsets(settings, cluster.get_end_offsets(settings.input_topic))
    return cluster


def test_letters_are_listed_redriven_and_resolved(kafka, start_worker):
    worker = start_worker(kafka)
    send(
        kafka,
        [
            create_unmapped_paper(paper_id, "old")
            for paper_id in ("plain", "updated", "withdrawn", "twice", "then broken")
        ],
    )
    send(
        kafka,
        [{"id": "updated", "title": "new"}, (b"withdrawn", None), create_unmapped_paper("twice", "new")],
    )
    send(kafka, [(b"then broken", b"\xff")])
    drain(kafka)
    listed = parse_json_lines(run_paperwire(kafka, "dead", "list").stdout)
    assert [letter["reason"] for letter in listed[:6]] == ["no_text"] * 6
    assert json.loads(listed[0]["value"])["meta"]
    assert listed[6]["value_base64"] == "/w=="
    worker.stop()

    first, second = (json.loads(run_paperwire(kafka, "dead", "redrive").stdout) for _ in range(2))
    assert first == {"sent": 5, "waiting": 0, "superseded": 2, "held": 0}
    assert second == {"sent": 0, "waiting": 5, "superseded": 0, "held": 0}

    start_worker(kafka, "--field", "title=meta.called")
    drain(kafka)
    titles = {"plain": "old", "updated": "new", "withdrawn": None, "twice": "new", "then broken": "old"}
    assert read_last_titles(kafka) == titles
    [remaining] = parse_json_lines(run_paperwire(kafka, "dead", "list").stdout)
    assert remaining["origin"] == listed[6]["origin"]
    assert "Name the letters" in run_paperwire(kafka, "dead", "discard", status=1).stderr
    run_paperwire(kafka, "dead", "discard", remaining["origin"])
    assert list_dead_letters(Cluster(kafka)) == []


def test_a_version_published_during_a_redrive_still_ends_last(kafka, monkeypatch):
    send(kafka, [create_unmapped_paper("a", "old")])
    cluster = dead_letter_all(kafka)

    def create_publisher_after_update(*arguments):
        monkeypatch.undo()
        send(kafka, [{"id": "a", "title": "new"}])
        return Publisher(*arguments)

    monkeypatch.setattr(redrive_module, "Publisher", create_publisher_after_update)
    assert len(redrive(cluster).sent) == 1
    values = [json.loads(record.value) for record in read(kafka, kafka.input_topic)]
    assert [value.get("title", "old") for value in values] == ["old", "new", "old", "new"]


def test_a_newer_version_without_a_key_in_another_partition_counts(kafka):
    with Publisher(Cluster(kafka)) as publisher:
        publisher.send(None, json.dumps(create_unmapped_paper("a", "old")).encode(), partition=3)
        publisher.flush()
        cluster = dead_letter_all(kafka)
        publisher.send(None, b'{"id": "a", "title": "new"}', partition=0)
    result = redrive(cluster)
    assert (len(result.sent), len(result.waiting)) == (0, 1)


def test_a_truncated_dead_letter_is_sent_complete(kafka):
    send(kafka, [create_unmapped_paper("a", "long " * 20_000)])
    redrive(dead_letter_all(kafka, truncate=True))
    original, copy = read(kafka, kafka.input_topic)
    assert copy.value == original.value


def test_a_letter_is_held_when_a_newer_version_may_have_expired(kafka):
    send(kafka, [create_unmapped_paper("a", "old")])
    cluster = dead_letter_all(kafka)
    send(kafka, [{"id": "a", "title": "new"}])
    partition = read(kafka, kafka.input_topic)[0].partition
    delete_records(kafka, kafka.input_topic, {partition: 2})
    assert "cannot be ruled out" in run_paperwire(kafka, "dead", "redrive", status=1).stderr
    assert read(kafka, kafka.input_topic) == []
    assert len(list_dead_letters(cluster)) == 1


def test_foreign_records_on_the_dead_letter_topic_are_reported_and_ignored(kafka):
    send(kafka, [create_unmapped_paper("a", "old")])
    dead_letter_all(kafka)
    _, value, headers = DeadLetter("", "x:0:0", "no_text", "", None, b"{}").to_record()
    foreign_records = [
        (b"plain", b"hello"),
        (b"no origin", value, headers),
        (b"x:0:1", b"{}", [("format", b"2")]),
    ]
    send(kafka, foreign_records, kafka.dead_topic)

    listing = run_paperwire(kafka, "dead", "list")
    assert [letter["key"] for letter in parse_json_lines(listing.stdout)] == ["a"]
    assert f"{kafka.dead_topic}:0:1: it has no 'format' header" in listing.stderr
    assert "its format is 2" in listing.stderr
    assert [warning.kind for warning in get_status(Cluster(kafka)).warnings] == ["foreign_records"]
    assert json.loads(run_paperwire(kafka, "dead", "discard", "--reason", "no_text").stdout) == {
        "discarded": 1
    }

    send(kafka, [(key, None) for key, *_ in foreign_records], kafka.dead_topic)
    assert get_status(Cluster(kafka)).warnings == []


def test_a_record_without_key_and_value_is_held(kafka):
    send(kafka, [(None, None)])
    assert list(redrive(dead_letter_all(kafka)).held.values()) == ["it has neither a key nor a value"]
