"""`paperwire tail`."""

import csv
import json
import signal
import subprocess
import time
from contextlib import closing
from select import select

import pytest
from msgspec.structs import replace

from classifier.pipeline import Pipeline
from paperwire.cli.tail import parse_since
from schemas.codec import ENCODERS
from schemas.errors import OptionError
from schemas.event import Impact
from streams.kafka import tail as tail_module
from streams.kafka.cluster import Cluster
from streams.kafka.publish import Publisher
from streams.kafka.topics import create_topics
from tests.support.commands import PAPERWIRE, build_environment, parse_json_lines, run_paperwire
from tests.support.kafka import wait_until
from tests.support.topics import create_unique_settings, delete_topics

PAPERS = [
    {"id": "vision", "title": "Convolutional neural networks for image segmentation"},
    {"id": "crypto", "title": "Public key cryptography and digital signatures"},
    {"id": "both", "title": "Image segmentation with public key cryptography"},
]


@pytest.fixture(scope="module")
def events():
    return Pipeline().enrich(PAPERS)


def write_output(settings, items, encoding="json", partition=0, timestamp=None):
    """Write events and `(key, value)` tuples to the output topic."""
    with Publisher(Cluster(settings), settings.output_topic) as publisher:
        for item in items:
            key, value = item if isinstance(item, tuple) else (item.id.encode(), ENCODERS[encoding](item))
            publisher.send(key, value, partition=partition, timestamp=timestamp)


def run_tail(settings, *arguments):
    return parse_json_lines(run_paperwire(settings, "tail", *arguments).stdout)


def export_ids(settings, *arguments):
    return [event["id"] for event in run_tail(settings, "--no-follow", *arguments)]


@pytest.mark.parametrize("encoding", ["json", "msgpack"])
def test_events_and_withdrawals_are_printed_as_json(broker, events, encoding):
    write_output(broker, [*events, (b"vision", None)], encoding)
    expected = [*(event.to_dict() for event in events), {"id": "vision", "withdrawn": True}]
    assert run_tail(broker, "--from-start", "--limit", 4) == expected


def test_an_export_holds_each_standing_paper_once(broker, events, tmp_path):
    vision, crypto, both = events
    first_versions = [replace(crypto, id=paper_id) for paper_id in ("withdrawn", "off topic", "updated")]
    updates = [(b"withdrawn", None), replace(vision, id="off topic"), replace(both, id="updated")]
    write_output(broker, [*first_versions, crypto, crypto, *updates])
    assert export_ids(broker) == ["crypto", "off topic", "updated"]
    run_paperwire(broker, "tail", "--no-follow", "--about", "cryptography", "-o", tmp_path / "export.csv")
    rows = csv.DictReader((tmp_path / "export.csv").read_text(encoding="utf-8-sig").splitlines())
    assert [(row["id"], row["title"]) for row in rows] == [
        ("crypto", crypto.paper.title),
        ("updated", both.paper.title),
    ]


def test_an_export_orders_versions_in_different_partitions_by_timestamp(embedded, events):
    write_output(embedded, [events[0], (b"crypto", None)], partition=0, timestamp=2_000)
    write_output(embedded, [(b"vision", None), events[1]], partition=1, timestamp=1_000)
    assert export_ids(embedded) == ["vision"]


def test_following_reports_a_printed_paper_that_is_withdrawn_or_leaves_the_filter(embedded, events):
    vision, crypto, both = events
    updates = [(b"vision", None), (b"crypto", None), replace(vision, id="both"), (b"both", None), crypto]
    write_output(embedded, [*events, *updates])
    assert run_tail(embedded, "--from-start", "--about", "computer security", "--limit", 5) == [
        crypto.to_dict(),
        both.to_dict(),
        {"id": "crypto", "withdrawn": True},
        {"id": "both", "withdrawn": True, "left_filter": True},
        crypto.to_dict(),
    ]


def test_about_all_requires_every_topic(embedded, events):
    write_output(embedded, events)
    assert export_ids(embedded, "--about-all", "cryptography", "--about-all", "image segmentation") == [
        "both"
    ]


def test_min_score_applies_to_the_topic_of_about(embedded, events):
    crypto = events[1]
    low_scores = {
        name: [replace(topic, score=0.4) for topic in getattr(crypto, name) or ()]
        for name in ("topics", "emerging", "broader")
    }
    write_output(embedded, [crypto, replace(crypto, id="weak", **low_scores)])
    assert export_ids(embedded, "--about", "cryptography", "--min-score", 0.5) == ["crypto"]


def test_since_skips_earlier_events(broker, events):
    now_ms = int(time.time() * 1000)
    write_output(broker, events[:1], timestamp=now_ms - 3 * 86_400_000)
    write_output(broker, events[1:2], partition=1, timestamp=now_ms - 3 * 86_400_000)
    write_output(broker, events[2:], timestamp=now_ms - 3_600_000)
    assert export_ids(broker, "--since", "2d") == ["both"]
    assert run_tail(broker, "--since", "2h", "--limit", 1)[0]["id"] == "both"


@pytest.mark.parametrize(
    ("text", "expected_seconds"),
    [("90s", 999_910), ("1h30m", 994_600), ("1.5d", 870_400), ("9w", 0), ("1970-01-02T01:00+01:00", 86_400)],
)
def test_since_takes_durations_and_times(text, expected_seconds):
    assert parse_since(text, now=1_000_000) == expected_seconds * 1000


@pytest.mark.parametrize("text", ["yesterday", "7", "01/02/2026", "-1d", "1mo"])
def test_an_invalid_since_is_named(text):
    with pytest.raises(OptionError, match=f"--since .* not '{text}'"):
        parse_since(text, now=0)


def test_exclude_removes_a_topic_and_the_parents_that_only_it_led_to(embedded, events, tmp_path):
    write_output(embedded, events[:2])
    excluded_topics = [*events[1].topics, *(events[1].emerging or ())]
    (tmp_path / "excluded.txt").write_text("\n".join(topic.label for topic in excluded_topics))
    flags = ["--exclude", tmp_path / "excluded.txt", "--exclude", "Image Segmentation"]
    vision, crypto = run_tail(embedded, "--no-follow", *flags)
    expected_labels = [topic.label for topic in events[0].topics]
    expected_labels.remove("image segmentation")
    assert [topic["label"] for topic in vision["topics"]] == expected_labels
    assert vision["broader"]
    assert crypto["topics"] == crypto["broader"] == []
    assert "Did you mean" in run_paperwire(embedded, "tail", "--exclude", "cryptograhpy", status=1).stderr


def test_min_impact_warns_about_events_without_impact(embedded, events):
    scored = [replace(events[0], impact=Impact(0.4, 95)), replace(events[1], impact=Impact(0.1, 50))]
    write_output(embedded, [*scored, events[2]])
    process = run_paperwire(embedded, "tail", "--no-follow", "--min-impact", 0.3)
    assert [event["id"] for event in parse_json_lines(process.stdout)] == ["vision"]
    assert "--model impact" in process.stderr


def test_a_record_that_is_no_event_is_reported(embedded, events):
    write_output(embedded, [*events, (b"k", b"hello")])
    process = run_paperwire(embedded, "tail", "--no-follow", status=1)
    assert len(parse_json_lines(process.stdout)) == 3
    assert f"{embedded.output_topic}:0:3" in process.stderr


def test_following_skips_old_events_and_exits_cleanly_on_sigterm(broker, events):
    write_output(broker, events[:1])
    command = [*PAPERWIRE, "tail", "--long"]
    with subprocess.Popen(command, env=build_environment(broker), stdout=subprocess.PIPE) as process:
        try:
            while not select([process.stdout], [], [], 0.2)[0]:
                write_output(broker, events[1:2])
        finally:
            process.send_signal(signal.SIGTERM)
        rows = csv.DictReader(process.communicate(timeout=30)[0].decode("utf-8-sig").splitlines())
    assert process.returncode == 0
    assert {row["id"] for row in rows} == {"crypto"}


@pytest.mark.kafka
def test_following_waits_for_a_missing_output_and_reads_a_recreated_one(kafka_address, events, monkeypatch):
    monkeypatch.setattr(tail_module, "_METADATA_INTERVAL_SECONDS", 0.2)
    settings, notices = create_unique_settings(kafka_address), []
    cluster = Cluster(settings)
    with closing(tail_module.follow_output(cluster, None, notices.append)) as batches:
        assert next(batches) == []
        assert "does not exist" in notices[0]
        for event in events[:2]:
            assert settings.output_topic in create_topics(cluster)
            write_output(settings, [event])
            assert json.loads(wait_until(lambda: next(batches))[0].value)["id"] == event.id
            delete_topics(settings, settings.output_topic)
