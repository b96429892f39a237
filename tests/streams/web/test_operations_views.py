"""Operations and Dead letters, in Chromium on Apache Kafka. The tests share one worker without an index."""

import os
import re
import signal
import threading
from contextlib import contextmanager
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from playwright.sync_api import expect

from streams.kafka.cluster import Cluster
from streams.kafka.dead_letter import DeadLetter
from streams.kafka.headers import format_record_id
from tests.streams.web.locators import MARKUP, get_button, get_card, get_metric, get_view_url
from tests.support.site import create_kafka_topics, send_request, start_site, wait_for_response
from tests.support.topics import delete_records, drain, read, send

pytestmark = [pytest.mark.browser, pytest.mark.kafka]


@pytest.fixture(scope="module")
def site(kafka_address, tmp_path_factory):
    with start_site(create_kafka_topics(kafka_address), tmp_path_factory.mktemp("site")) as worker:
        yield worker


def create_papers(prefix, count):
    return [{"id": f"{prefix}-{number}", "title": "Speech recognition"} for number in range(count)]


@contextmanager
def freeze_worker(worker):
    os.kill(worker.process.pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(worker.process.pid, signal.SIGCONT)


def test_healthy_group(page, site):
    page.goto(site.url)
    expect(page.locator("#health")).to_have_text("Healthy")
    send(site.settings, create_papers("first", 30))
    expect(get_metric(page, "Processed")).to_have_text("30")
    expect(page.locator(".partitions li")).to_have_count(4)
    expect(get_card(page, "Workers")).to_contain_text(re.compile("0–3.*topics"))
    expect(get_card(page, "Latency").locator(".reading")).to_contain_text("median")
    get_card(page, "Lag").get_by_role("group").press("End")
    expect(get_card(page, "Lag").locator("output")).to_contain_text("0 papers")


def test_feed_without_an_index_drops_a_withdrawal_that_the_sample_skips(site):
    paper_id = wait_for_response(site, "/api/feed", bool)[0]["id"]
    send(site.settings, [(paper_id, None), *((f"unknown-{number}", None) for number in range(600))])
    wait_for_response(site, "/api/feed", lambda feed: paper_id not in [paper["id"] for paper in feed])
    assert "--no-counts" in send_request(site, "/api/topics").body["error"]


def test_dead_letter_flood_warns_until_it_is_discarded(page, site):
    send(site.settings, [*({"id": f"bare-{number}"} for number in range(110)), (b"\x00\x00\x07\xff", MARKUP)])
    page.goto(site.url)
    expect(page.locator(".status")).to_contain_text(
        re.compile("Needs attention111 records became dead letters.*no_text")
    )
    expect(page.locator(".warning")).to_contain_text("Next step")
    page.get_by_role("link", name="Open the dead letters").click()

    page.get_by_role("button", name="invalid_key").click()
    expect(page.locator(".dead-letter .fields")).to_contain_text([r"\x00\x00\x07\xff"])
    expect(page.locator(".dead-letter pre")).to_have_text([MARKUP])
    page.get_by_role("button", name="no_text").click()
    get_button(page, "Next").click()
    cards = page.locator(".dead-letter")
    expect(page.locator("main")).to_contain_text("26–50 of 110")
    expect(cards.first).to_be_in_viewport()
    page.reload()
    expect(page.locator("main")).to_contain_text("26–50 of 110")

    origins = cards.evaluate_all("cards => cards.map((card) => card.dataset.key)")
    get_button(page, f"Redrive {origins[10]}").click()
    expect(page.locator(f'[data-key="{origins[11]}"]')).to_be_focused()
    expect(page.locator(f'[data-key="{origins[10]}"]')).to_contain_text("Failed again at")
    get_button(page, f"Discard {origins[11]}").click()
    expect(page.locator(f'[data-key="{origins[12]}"]')).to_be_focused()
    get_button(page, "Discard 109 letters").click()
    get_button(page, "Discard 1 letter").click()
    expect(page.locator("main")).to_contain_text("No dead letters")
    expect(page.locator("#health")).to_have_text("Healthy")


def test_redrive_resolves_a_letter_whose_cause_is_fixed(page, site):
    settings, value = site.settings, b'{"id": "fixed", "title": "Compilers"}'
    send(settings, [("fixed", value)])
    drain(settings)
    record = next(record for record in read(settings, settings.input_topic) if record.key == b"fixed")
    origin = format_record_id(settings.input_topic, record.partition, record.offset)
    send(
        settings,
        [DeadLetter(origin, origin, "pipeline_error", "failed", b"fixed", value).to_record()],
        settings.dead_topic,
    )
    page.goto(get_view_url(site, "dead"))
    get_button(page, "Redrive 1 letter").click()
    expect(page.locator(".outcome")).to_contain_text("Put 1 letter back")
    expect(page.locator("main")).to_contain_text("No dead letters")
    assert [record.key for record in read(settings)].count(b"fixed") == 2


def test_page_of_another_site_can_neither_read_nor_write(page, site, tmp_path):
    record_count = len(read(site.settings, site.settings.input_topic))
    script = """async (url) => {
        const readText = (path, request) =>
            fetch(url + path, request).then((response) => response.text(), () => "");
        const body = '{"title": "Forged"}', headers = {"Content-Type": "application/json"};
        return [
            await readText("/api/feed"),
            await readText("/api/publish", {method: "POST", body, mode: "no-cors"}),
            await readText("/api/publish", {method: "POST", body, headers}),
        ];
    }"""
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{server.server_port}/")
        assert page.evaluate(script, site.url) == [""] * 3
        server.shutdown()
    assert len(read(site.settings, site.settings.input_topic)) == record_count
    page.goto("about:blank")
    page.errors.clear()  # Chromium logs each CORS failure


def test_frozen_second_worker_is_reported(page, site, start_worker):
    page.goto(site.url)
    changes = get_card(page, "Recent changes")
    second = start_worker(site.settings, "--session-timeout", 14).wait_until_ready()
    expect(changes).to_contain_text(
        re.compile(f"/{second.process.pid} took over.*/{second.process.pid} joined")
    )
    with freeze_worker(second):
        send(site.settings, create_papers("waiting", 100))
        expect(page.locator("#health")).to_have_text("Stalled")
        expect(changes).to_contain_text(
            re.compile(
                f"/{site.process.pid} took over.*/{second.process.pid} left.*/{second.process.pid} stalled"
            )
        )
        second.process.kill()
    expect(page.locator("#health")).to_have_text("Healthy")


def test_frozen_worker_shows_no_answer_and_then_the_records_that_expired(page, site):
    settings = site.settings
    page.goto(site.url)
    expect(page.locator("#health")).to_have_text("Healthy")
    with freeze_worker(site):
        expect(page.locator(".status")).to_contain_text(re.compile("No answer.*Figures as of"))
        expect(page.locator(".stale .metrics")).to_be_visible()
        send(settings, create_papers("expired", 300))
        delete_records(
            settings, settings.input_topic, Cluster(settings).get_end_offsets(settings.input_topic)
        )
    expect(page.locator(".status")).to_contain_text(re.compile(r"Needs attentionKafka deleted \d+ records"))
    expect(page.locator(".stale .metrics")).to_have_count(0)
    page.reload()
    expect(page.locator(".warning")).to_contain_text("Publish those papers again")
