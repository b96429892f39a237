"""The topic views, the map and Try it, in Chromium on Apache Kafka. The tests share one worker, in order."""

import csv
import io
import json
import re
import time
from collections import Counter
from urllib.parse import urljoin
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

import paperwire
from classifier.pipeline import Pipeline
from streams.demo import SAMPLES
from streams.index.location import get_index_path
from streams.kafka.cluster import Cluster
from streams.kafka.headers import SOURCE_OFFSET, SOURCE_PARTITION, SOURCE_TIMESTAMP
from streams.kafka.publish import Publisher
from tests.streams.web.locators import MARKUP, get_button, get_card, get_metric, get_view_url
from tests.support.kafka import ROOT, wait_until
from tests.support.site import create_kafka_topics, send_request, start_site, wait_for_response
from tests.support.topics import drain, read, send, set_topic_config

pytestmark = [pytest.mark.browser, pytest.mark.kafka]

TOPIC = "speech recognition"
HOUR_MS = 3_600_000
# Papers that were classified this many hours ago. 23 and 25 are on different sides of a day's window.
AGES = {"aged-23": 23, "aged-25": 25, "aged-200": 200, "aged-1000": 1000}
MARKUP_PAPER = {
    "id": MARKUP,
    "title": f"={TOPIC} {MARKUP}",
    "authors": [MARKUP],
    "url": "javascript:alert(3)",
}
ARXIV_PAPER = {
    "id": "2401.01234",
    "title": r"\emph{Query optimization} in relational databases",
    "abstract": "We study join ordering.",
    "doi": "10.1000/xyz",
    "published": "2024-01-02",
}
MODEL_FLAGS = (
    "--model",
    "categories",
    "--model",
    "dewey",
    "--model",
    "impact",
    "--model",
    ROOT / "tests/golden/release-0.1/authors",
)


class Recount:
    """The standing papers, and their topics from an independent pipeline."""

    def __init__(self, worker):
        self.worker, self.papers, self.pipeline = worker, {}, Pipeline(model=["categories"])
        self.vocabulary = self.pipeline.vocabulary

    def publish(self, papers=(), withdrawn_ids=()):
        send(self.worker.settings, [*papers, *((paper_id, None) for paper_id in withdrawn_ids)])
        self.papers |= {paper["id"]: paper for paper in papers}
        for paper_id in withdrawn_ids:
            del self.papers[paper_id]
        drain(self.worker.settings)
        wait_for_response(self.worker, "/api/topics", lambda overview: not overview["uncounted"])

    def get_topic_uris(self):
        """Return the URIs of each paper's own topics."""
        events = self.pipeline.enrich(self.papers.values())
        return {event.id: {topic.uri for topic in [*event.topics, *event.emerging]} for event in events}

    def get_branch_ids(self, topic):
        rows = self.vocabulary.get_descendants(self.vocabulary.find_rows(topic)[:1])
        branch_uris = {self.vocabulary.uris[row] for row in rows}
        return {paper_id for paper_id, uris in self.get_topic_uris().items() if uris & branch_uris}

    def get_name(self, topic):
        return self.vocabulary.names[self.vocabulary.find_rows(topic)[0]]


@pytest.fixture(scope="module")
def empty_site(kafka_address, tmp_path_factory):
    directory = tmp_path_factory.mktemp("site")
    with start_site(create_kafka_topics(kafka_address), directory, *MODEL_FLAGS, index=True) as worker:
        worker.index_path = get_index_path(worker.settings, str(directory / "index"))
        wait_for_response(worker, "/api/topics", bool)
        yield worker


@pytest.fixture(scope="module")
def recount(empty_site):
    """Bulk repeats, updates and withdrawals, after events of earlier days."""
    recount, settings = Recount(empty_site), empty_site.settings
    for paper_id in AGES:
        recount.papers[paper_id] = {"id": paper_id, "title": "Speech recognition in noise"}
    send_aged_events(settings, recount.pipeline, recount.papers)
    papers = [paper for month in (1, 2, 3) for paper in load_samples(month)]
    burst = [
        {"id": f"burst-{number}", "title": f"Speech recognition, part {number}", "published": "2023-07-01"}
        for number in range(70)
    ]
    recount.publish(burst)
    recount.publish(papers)
    recount.publish([*papers, *burst])
    updates = [
        paper | {"title": "Public key cryptography", "abstract": ""} for paper in (*papers[:15], *burst[:5])
    ]
    recount.publish(updates, [paper["id"] for paper in (*papers[-20:], *burst[-12:])])
    recount.publish([ARXIV_PAPER, MARKUP_PAPER])
    return recount


@pytest.fixture
def site(empty_site, recount):
    return empty_site


def load_samples(month):
    samples = map(json.loads, SAMPLES.read_text(encoding="utf-8").splitlines())
    return [paper | {"id": f"{paper['id']}-{month}", "published": f"2023-{month:02}-15"} for paper in samples]


def send_aged_events(settings, pipeline, papers):
    """Write events with old timestamps to the output topic, as a worker would have on earlier days."""
    with Publisher(Cluster(settings), settings.output_topic) as publisher:
        for event in pipeline.enrich(papers.values()):
            timestamp = time.time_ns() // 1_000_000 - AGES[event.id] * HOUR_MS
            source = {
                SOURCE_PARTITION: 0,
                SOURCE_OFFSET: 1_000_000 - AGES[event.id],
                SOURCE_TIMESTAMP: timestamp,
            }
            headers = [(name, b"%d" % value) for name, value in source.items()]
            publisher.send(
                event.id.encode(), json.dumps(event.to_dict()).encode(), headers, timestamp=timestamp
            )


def get_listed_ids(page):
    return page.locator(".papers > li").evaluate_all("items => items.map((item) => item.dataset.key)")


def assert_counts_match(site, recount):
    overview = send_request(site, "/api/topics").body
    counts = Counter(uri for uris in recount.get_topic_uris().values() for uri in uris)
    assert overview["papers"] == len(recount.papers)
    assert overview["distinct_topics"] == len(counts)
    assert [topic["count"] for topic in overview["top"]] == [
        counts[topic["uri"]] for topic in overview["top"]
    ]
    for topic in overview["top"][:3]:
        listed = send_request(site, "/api/papers", topic=topic["uri"], limit=1000).body["papers"]
        assert sorted(paper["id"] for paper in listed) == sorted(recount.get_branch_ids(topic["uri"]))


def test_empty_views(page, empty_site):
    page.goto(empty_site.url)
    for link, text in [
        ("Operations", "No paper has been published yet"),
        ("Topics", "No papers yet"),
        ("Hierarchy", "Branch"),
        ("Map", "No papers to map yet"),
        ("Dead letters", "No dead letters"),
        ("Try it", "Paste a title and an abstract"),
    ]:
        page.get_by_role("navigation").get_by_role("link", name=link).click()
        expect(page.locator("main")).to_contain_text(text)


def test_map_concept_leads_to_the_topic_and_survives_back(page, empty_site):
    site, papers = empty_site, load_samples(month=1)
    send(site.settings, papers)
    drain(site.settings)
    page.goto(get_view_url(site, "map"))
    expect(page.locator(".heading")).to_contain_text(f"{len(papers)} recent papers")
    recent_map = send_request(site, "/api/map").body
    nodes = [recent_map["map"]]
    while str((node := nodes.pop()).get("id")) not in recent_map["topics"]:
        nodes += node.get("children", [])
    concept, topic_uri = node["label"], recent_map["topics"][str(node["id"])]
    page.keyboard.press("/")
    page.keyboard.type(concept)
    page.keyboard.press("Enter")
    page.get_by_role("link", name="All papers on this topic").click()
    expect(page.get_by_role("heading", level=1)).to_have_text(
        send_request(site, "/api/topic", topic=topic_uri).body["name"]
    )
    page.go_back()
    expect(page.locator(".cm-panel h2")).to_have_text(concept)


def test_each_standing_paper_counts_once(page, site, recount):
    assert_counts_match(site, recount)
    page.goto(get_view_url(site, "topics"))
    expect(get_metric(page, "Papers")).to_have_text(str(len(recount.papers)))
    expect(get_card(page, "Latest papers").locator("li")).to_have_count(6)
    assert {paper["id"] for paper in send_request(site, "/api/feed").body} <= recount.papers.keys()


@pytest.mark.parametrize(("label", "hours"), [("Hour", 1), ("Day", 24), ("Week", 168), ("30 days", 720)])
def test_windows_reach_past_midnight(page, site, recount, label, hours):
    page.goto(get_view_url(site, "topics"))
    page.get_by_label(label, exact=True).check()
    page.reload()
    expected = len(recount.papers) - sum(age > hours for age in AGES.values())
    expect(get_metric(page, "Papers")).to_have_text(str(expected))


def test_rising_and_trend_follow_the_date_of_publication(page, site, recount):
    name = recount.get_name(TOPIC)
    page.goto(get_view_url(site, "topics"))
    page.get_by_label("Publication").check()
    expect(get_card(page, "Rising")).to_contain_text("published since")
    get_card(page, "Rising").get_by_role("link", name=name, exact=True).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(name)
    expect(page.get_by_label("Publication", exact=True)).to_be_checked()
    chart = get_card(page, "Share of all papers").get_by_role("group")
    expect(chart.locator("svg")).to_be_visible()
    chart.press("Home")
    january_ids = {paper["id"] for paper in recount.papers.values() if paper.get("published") == "2023-01-15"}
    count = len(january_ids & recount.get_branch_ids(TOPIC))
    expect(chart.locator("output")).to_have_text(
        re.compile(f"^{count} of {len(january_ids)} papers.*Jan 2023")
    )


def test_paging_lists_every_paper_of_a_branch_and_survives_back(page, site, recount):
    expected_ids, listed_ids = recount.get_branch_ids(TOPIC), []
    page.goto(get_view_url(site, "topic", topic=TOPIC))
    while len(listed_ids) < len(expected_ids):
        if listed_ids:
            get_button(page, "Next").click()
        expect(page.locator(".pager")).to_contain_text(
            re.compile(rf"(?<!\d){len(listed_ids) + 1}–\d+ of {len(expected_ids)}")
        )
        listed_ids += (last_page_ids := get_listed_ids(page))
    assert sorted(listed_ids) == sorted(expected_ids)
    expect(get_button(page, "Next")).to_be_disabled()

    link = page.locator(".papers h3 a").last
    link.scroll_into_view_if_needed()
    scroll_position = page.evaluate("scrollY")
    link.click()
    expect(get_card(page, "Evidence")).to_be_visible()
    page.go_back()
    page.wait_for_function("position => Math.abs(scrollY - position) < 2", arg=scroll_position)
    expect(page.locator(".papers > li")).to_have_count(len(last_page_ids))
    assert get_listed_ids(page) == last_page_ids
    get_button(page, "Previous").click()
    expect(page.locator(".papers > li").first).to_have_attribute(
        "data-key", listed_ids[-len(last_page_ids) - 20]
    )


def test_export_and_feed_hold_the_same_papers_as_the_list(page, site, recount):
    expected_ids = recount.get_branch_ids(TOPIC)
    page.goto(get_view_url(site, "topic", topic=TOPIC))
    with page.expect_download() as download:
        page.get_by_role("link", name="Export CSV").click()
    rows = list(csv.DictReader(io.StringIO(download.value.path().read_text(encoding="utf-8-sig"))))
    assert sorted(row["id"] for row in rows) == sorted(expected_ids)
    assert f"'{MARKUP_PAPER['title']}" in [row["title"] for row in rows]

    feed_url = urljoin(site.url, page.get_by_role("link", name="Atom feed").get_attribute("href"))
    entries = ElementTree.fromstring(page.request.get(feed_url).body()).findall("{*}entry")
    assert len(entries) == len(expected_ids)
    page.goto(urljoin(feed_url, entries[0].find("{*}link[@rel='related']").get("href")))
    expect(page.get_by_role("heading", level=1)).to_contain_text(TOPIC)


def test_paper_page_has_the_text_evidence_and_links(page, site):
    page.goto(get_view_url(site, "paper", id=ARXIV_PAPER["id"]))
    expect(page.get_by_role("heading", level=1)).to_have_text("Query optimization in relational databases")
    expect(page.locator(".evidence")).to_contain_text(ARXIV_PAPER["abstract"])
    expect(page.locator(".record")).to_contain_text("2024-01-02")
    expect(page.get_by_role("link", name="arXiv", exact=True)).to_have_attribute(
        "href", "https://arxiv.org/abs/2401.01234"
    )
    expect(page.get_by_role("link", name="DOI")).to_have_attribute("href", "https://doi.org/10.1000/xyz")
    page.locator("button.bar-label", has_text="query optimization").first.hover()
    expect(page.locator("mark.highlighted").first).to_contain_text("Query")
    page.goto(get_view_url(site, "paper", id="burst-69"))
    expect(page.get_by_role("alert")).to_contain_text("has been withdrawn")


def test_markup_stays_text(page, site):
    for view, parameters, selector in [
        ("papers", {}, ".papers h3"),
        ("paper", {"id": MARKUP}, ".record code"),
    ]:
        page.goto(get_view_url(site, view, **parameters))
        expect(page.locator(selector, has_text=MARKUP)).to_be_visible()
        expect(page.locator("main :is(img, script, a[href^=javascript])")).to_have_count(0)


def test_hierarchy_counts_distinct_papers_and_keeps_its_state(page, site, recount):
    root = send_request(site, "/api/hierarchy").body["topics"][0]
    child = next(
        topic
        for topic in send_request(site, "/api/hierarchy", parent=root["uri"]).body["topics"]
        if topic["children"]
    )
    page.goto(get_view_url(site, "hierarchy"))
    expect(page.locator(".tree li .number").nth(1)).to_have_text(
        str(len(recount.get_branch_ids(root["uri"])))
    )
    expander = get_button(page, f"Topics under {child['name']}").first
    expander.press("Enter")
    expect(expander).to_have_attribute("aria-expanded", "true")
    expect(expander).to_be_focused()
    page.reload()
    expect(expander).to_have_attribute("aria-expanded", "true")

    page.get_by_role("searchbox").fill(TOPIC.upper())
    result = page.locator(".tree li").first
    ancestors = send_request(site, "/api/topic", topic=TOPIC).body["path"]
    expect(result.locator(".path a")).to_have_text([topic["name"] for topic in ancestors])
    result.get_by_role("link").first.click()
    expect(page.get_by_role("heading", level=1)).to_have_text(recount.get_name(TOPIC))
    page.go_back()
    expect(page.get_by_role("searchbox")).to_have_value(TOPIC.upper())
    expect(result).to_contain_text(recount.get_name(TOPIC))


def test_category_leads_to_its_papers(page, site, recount):
    page.goto(get_view_url(site, "topics"))
    row = get_card(page, "arXiv categories").locator("li").first
    category_id = row.locator(".note").inner_text()
    row.get_by_role("link").click()
    events = recount.pipeline.enrich(recount.papers.values())
    count = sum(category.id == category_id for event in events for category in event.categories)
    expect(page.locator(".pager")).to_contain_text(f"of {count}")


def test_views_fit_a_phone(phone, site):
    views = {
        "": {},
        "topics": {},
        "topic": {"topic": TOPIC},
        "paper": {"id": MARKUP},
        "hierarchy": {},
        "map": {},
        "dead": {},
    }
    for view, parameters in views.items():
        phone.goto(get_view_url(site, view, **parameters))
        expect(phone.locator("main .card:visible").first).to_be_visible()
        assert phone.evaluate("document.documentElement.scrollWidth") <= 360, view
    get_button(phone, "Switch between light and dark").tap()
    phone.reload()
    expect(phone.locator("body")).to_have_css("background-color", "rgb(15, 18, 23)")


def test_tapping_a_topic_shows_its_evidence(phone, site):
    phone.goto(get_view_url(site, "try"))
    get_button(phone, "Use an example").tap()
    phone.locator("button.bar-label", has_text="syntactic").last.tap()
    expect(phone.locator("mark.highlighted").first).to_be_in_viewport()


def test_try_it_shows_every_model_and_keeps_its_text(page, site):
    author = "Ada Lovelace"
    page.goto(get_view_url(site, "try"))
    page.get_by_label("Title").fill(ARXIV_PAPER["title"])
    page.get_by_label("Authors").fill(f"{author}; {MARKUP}")
    page.reload()
    expect(page.locator(".evidence")).to_have_text("Query optimization in relational databases")
    expect(get_card(page, "arXiv categories")).to_contain_text("cs.DB")
    expect(get_card(page, "Dewey class").locator("li")).to_have_count(3)
    expect(get_card(page, "Likely impact")).to_contain_text("Percentile")
    expect(get_card(page, "Authors' fields").locator("h3")).to_have_text([author, MARKUP])


def test_try_it_updates_and_withdraws_one_paper_despite_lost_connections(page, site, recount):
    steps = page.locator(".steps")
    page.goto(get_view_url(site, "try", title="Compilres"))

    def drop_response(route):
        route.fetch()
        route.abort()

    page.route("**/api/publish", drop_response, times=1)
    get_button(page, "Publish to the stream").click()
    expect(steps).to_contain_text("It is not known whether")
    paper_id = steps.locator("code").first.inner_text()

    page.route("**/api/arrival*", lambda route: route.abort())
    get_button(page, "Publish to the stream").click()
    expect(steps).to_contain_text(re.compile(f"Published as {paper_id}.*cannot be reached"))
    page.unroute("**/api/arrival*")
    page.reload()
    expect(steps).to_contain_text("Its event arrived")

    page.get_by_label("Title").fill("Compilers")
    expect(steps.locator(".done")).to_have_count(0)
    get_button(page, "Publish the update").click()
    wait_for_response(site, "/api/paper", lambda paper: paper["title"] == "Compilers", id=paper_id)
    assert send_request(site, "/api/topics").body["papers"] == len(recount.papers) + 1

    get_button(page, "Withdraw").click()
    expect(steps).to_contain_text("Its withdrawal arrived")
    wait_until(lambda: send_request(site, "/api/paper", id=paper_id).status == 410)


def test_marks_download_as_training_records(page, site, recount, tmp_path):
    text = "Deep learning for face recognition"
    page.goto(get_view_url(site, "try", title=text))
    page.locator(".mark.wrong").first.click()
    page.locator(".mark.right").first.click()
    page.locator(".mark.wrong").nth(1).click()
    uris = page.locator(".scored-topics a").evaluate_all(
        "links => links.map((link) => new URLSearchParams(link.hash.split('?')[1]).get('topic'))"
    )
    page.goto(get_view_url(site, "paper", id=ARXIV_PAPER["id"]))
    expect(page.locator(".record")).to_be_visible()
    page.locator(".mark.right").first.click()
    page.reload()
    expect(page.locator(".mark.right").first).to_have_attribute("aria-pressed", "true")
    with page.expect_download() as download:
        get_button(page, "Download marks").click()
    download.value.save_as(path := tmp_path / download.value.suggested_filename)

    draft, published = map(json.loads, path.read_text().splitlines())
    assert (draft["title"], draft["subjects"], draft["rejected_subjects"]) == (text, uris[:1], uris[1:2])
    assert (published["id"], published["abstract"]) == (ARXIV_PAPER["id"], ARXIV_PAPER["abstract"])
    assert [paper.subjects for paper in paperwire.read(path)] == [draft["subjects"], published["subjects"]]
    get_button(page, "Clear marks").click()
    expect(page.locator(".mark[aria-pressed=true]")).to_have_count(0)


def test_counts_match_after_compaction_and_a_rebuild_of_the_index(page, site, recount):
    settings = site.settings

    def is_compacted():
        recount.publish(
            [{"id": f"filler-{number}", "title": "Compilers"} for number in range(40)]
        )  # rolls segments
        keys = [record.key for record in read(settings) if not record.key.startswith(b"filler")]
        return len(keys) == len(set(keys))

    with set_topic_config(settings, settings.output_topic, segment_ms=100, min_cleanable_dirty_ratio=0.0):
        wait_until(is_compacted)
    assert_counts_match(site, recount)
    site.index_path.unlink()
    wait_for_response(site, "/api/topics", lambda overview: not overview["uncounted"])
    assert_counts_match(site, recount)
    page.goto(get_view_url(site, "paper", id="burst-0"))
    expect(page.get_by_role("heading", level=1)).to_have_text("Public key cryptography")
