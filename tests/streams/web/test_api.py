"""The HTTP API of a real worker on the embedded broker, with the categories model and Avro events."""

import gzip
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode

import jsonschema
import msgpack
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from classifier.pipeline import Pipeline
from schemas.limits import MAX_BYTES
from tests.support.kafka import ROOT
from tests.support.registries import StubRegistry
from tests.support.site import (
    find_child_processes,
    send_request,
    start_embedded_broker,
    start_site,
    wait_for_response,
)
from tests.support.topics import send

PAPER = {"id": "p", "title": "Deep learning for face recognition", "abstract": "We train neural networks."}
PAPERS = [
    PAPER | {"id": str(number), "title": f"Routing in sensor networks, part {number}"}
    for number in range(1_000)
]
FORM_HEADERS = {"Content-Type": "application/x-www-form-urlencoded"}
SUGGEST_PATH = "/v1/projects/topics/suggest"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    flags = "--model", "categories", "--encoding", "avro"
    with (
        StubRegistry() as registry,
        start_embedded_broker(schema_registry=registry.url) as broker_settings,
        start_site(broker_settings, tmp_path_factory.mktemp("site"), *flags, index=True) as worker,
    ):
        worker.registry = registry
        yield worker


@pytest.fixture(scope="module")
def pipeline():
    return Pipeline(model=["categories"])


def send_form(worker, path=SUGGEST_PATH, **fields):
    return send_request(worker, path, urlencode(fields).encode(), FORM_HEADERS)


@pytest.mark.parametrize(
    ("body", "headers"),
    [
        (PAPER, {}),
        (msgpack.packb(PAPER), {}),
        (gzip.compress(json.dumps(PAPER).encode()), {"Content-Encoding": "gzip"}),
    ],
    ids=["json", "msgpack", "gzip"],
)
def test_classify_returns_the_event_of_the_pipeline(site, pipeline, body, headers):
    event = pipeline.enrich([PAPER])[0].to_dict()
    assert event["topics"]
    assert send_request(site, "/api/classify", body, headers).body == event


@pytest.mark.parametrize("count", [0, 3, 1_000])
def test_list_has_the_reason_in_place_of_an_invalid_paper(site, pipeline, count):
    rejected, *events = send_request(site, "/api/classify", [{"id": "bare"}, *PAPERS[:count]]).body
    assert (rejected["reason"], rejected["place"]) == ("no_text", "item 0")
    assert events == [event.to_dict() for event in pipeline.enrich(PAPERS[:count])]


def test_blocked_job_process_delays_neither_the_stream_nor_small_requests(site):
    assert send_request(site, "/api/classify", PAPERS).status == 200
    job_process_ids = find_child_processes(site, "spawn_main")
    for process_id in job_process_ids:
        os.kill(process_id, signal.SIGSTOP)
    with ThreadPoolExecutor() as executor:
        large_request = executor.submit(send_request, site, "/api/classify", PAPERS)
        try:
            send(site.settings, [PAPER | {"id": "concurrent"}])
            wait_for_response(site, "/api/feed", lambda feed: "concurrent" in [paper["id"] for paper in feed])
            assert send_request(site, "/api/classify", PAPER).status == 200
            assert not large_request.done()
        finally:
            for process_id in job_process_ids:
                os.kill(process_id, signal.SIGKILL)
        assert large_request.result().status == 500
    assert len(send_request(site, "/api/classify", PAPERS).body) == len(PAPERS)


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("/api/classify", b"", 400, "not valid JSON"),
        ("/api/classify", b'{"title": "\xff"}', 400, "UTF-8"),
        ("/api/classify", b'{"title": "\\ud800"}', 400, "surrogate"),
        ("/api/classify", b'{"title": "' + b"a " * 50_000, 400, "not valid JSON"),
        ("/api/classify", b"[" * 50_000, 422, "nests"),
        ("/api/classify", "text", 422, "object"),
        ("/api/classify", {"id": "x"}, 422, "no title"),
        ("/api/classify", [{}] * 10_001, 413, "limit is 10,000"),
        ("/api/classify", None, 405, "takes POST"),
        ("/api/explain", [PAPER], 422, "not a list"),
        ("/api/publish", {"title": "a" * 300_000}, 413, "262,144 bytes"),
        ("/api/withdraw", {"id": ""}, 400, "length >= 1"),
        ("/api/dead/redrive", {"reason": "no_text"}, 400, "unknown field"),
        ("/api/dead/discard", {"origins": ["t:0:0"]}, 409, "No unresolved dead letter"),
        ("/api/dead?limit=9999", None, 400, "limit"),
        ("/api/topics?window=year", None, 400, "window"),
        ("/api/topic", None, 400, "topic"),
        ("/api/papers?topic=no+such+topic", None, 404, "no such topic"),
        ("/api/papers.csv?topic=no+such+topic", None, 404, "no such topic"),
        ("/api/papers?after=x", None, 400, "not a cursor"),
        ("/api/papers?limit=0", None, 400, "limit"),
        ("/api/paper?id=unknown", None, 404, "'unknown'"),
        ("/table/", None, 404, "no such path"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_invalid_request_gets_the_cause(site, path, body, status, cause):
    wait_for_response(site, "/api/papers", bool)
    response = send_request(site, path, body)
    assert response.status == status
    assert cause in response.body["error"]


def test_oversized_body_is_rejected_before_it_is_read(site):
    assert send_request(site, "/api/classify", b"", {"Content-Length": str(MAX_BYTES + 1)}).status == 413


def test_body_that_decompresses_beyond_the_limit_is_rejected(site):
    compressed = gzip.compress(b" " * 3 * MAX_BYTES)
    assert send_request(site, "/api/classify", compressed, {"Content-Encoding": "gzip"}).status == 413


def test_write_requires_the_json_content_type(site):
    assert send_request(site, "/api/publish", b"{}", {"Content-Type": "text/plain"}).status == 415


json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=8),
    lambda children: (
        st.lists(children, max_size=3)
        | st.dictionaries(st.sampled_from([*PAPER, "authors", "origins", "documents", "text"]), children)
    ),
    max_leaves=6,
)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    json_values | st.binary(max_size=20),
    st.sampled_from(["/api/classify", "/api/explain", "/api/dead/redrive", f"{SUGGEST_PATH}-batch"]),
)
def test_no_body_causes_a_server_error(site, body, path):
    assert send_request(site, path, b"null" if body is None else body).status in (200, 400, 409, 413, 422)


def test_annif_suggest_ranks_subjects_beyond_the_cut_off(site, pipeline):
    [event] = pipeline.enrich([PAPER])
    results = send_form(site, text=f"{PAPER['title']}\n\n{PAPER['abstract']}", limit=1000).body["results"]
    scores = {result["uri"]: result["score"] for result in results}
    assert {topic.uri: topic.score for topic in event.topics}.items() < scores.items()
    assert list(scores.values()) == sorted(scores.values(), reverse=True)


def test_annif_categories_project(site, pipeline):
    projects = send_request(site, "/v1/projects").body["projects"]
    assert [project["project_id"] for project in projects] == ["topics", "categories"]
    text = f"{PAPER['title']}\n{PAPER['abstract']}"
    results = send_form(site, "/v1/projects/categories/suggest", text=text).body["results"]
    assert results[0]["notation"] == pipeline.enrich([PAPER])[0].categories[0].id


def test_avro_event_and_dead_letter_are_decoded(site, pipeline):
    schema = {"type": "record", "name": "Note", "fields": [{"name": "year", "type": "int"}]}
    send(site.settings, [PAPER, ("note", site.registry.add_schema(schema) + b"\x0e")])
    assert (
        wait_for_response(site, "/api/paper", bool, id="p")["event"] == pipeline.enrich([PAPER])[0].to_dict()
    )
    [letter] = wait_for_response(site, "/api/dead", lambda page: page["letters"], reason="no_text")["letters"]
    assert json.loads(letter["payload"]) == {"year": 7}


def test_annif_limit_and_threshold(site):
    results = send_form(site, text=PAPER["title"], limit=1000).body["results"]
    assert send_form(site, text=PAPER["title"], limit=2, metadata_other="x").body["results"] == results[:2]
    expected = [result for result in results if result["score"] >= 0.5]
    assert send_form(site, text=PAPER["title"], limit=1000, threshold=0.5).body["results"] == expected


def test_annif_batch_matches_single_requests(site):
    documents = [
        {"text": PAPER["abstract"], "metadata": {"title": PAPER["title"]}, "document_id": "a"},
        {"text": ""},
    ]
    first, empty = send_request(site, f"{SUGGEST_PATH}-batch", {"documents": documents}, limit=3).body
    expected = send_form(site, text=PAPER["abstract"], metadata_title=PAPER["title"], limit=3).body
    assert first == expected | {"document_id": "a"}
    assert empty == {"results": [], "document_id": None}


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("/v1/projects/other/suggest", b"text=x", 404, "The projects are: topics"),
        (SUGGEST_PATH, b"limit=1", 400, "text"),
        (SUGGEST_PATH, b"text=x&threshold=2", 400, "threshold"),
        (SUGGEST_PATH, b"text=x&language=fi", 400, "'fi'"),
        (SUGGEST_PATH, b"text=%ff", 400, "UTF-8"),
        (f"{SUGGEST_PATH}-batch", {"documents": [{"text": "x"}] * 33}, 400, "length <= 32"),
    ],
)
def test_annif_errors_are_problem_details(site, path, body, status, cause):
    response = send_request(site, path, body, FORM_HEADERS if isinstance(body, bytes) else {})
    assert response.headers.get_content_type() == "application/problem+json"
    assert (response.status, response.body["status"]) == (status, status)
    assert cause in response.body["detail"]


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not on PATH")
def test_documented_commands(site):
    wait_for_response(site, "/api/papers", bool)
    manual = (ROOT / "docs/http.md").read_text(encoding="utf-8").replace("localhost:6066", site.url)
    commands = [
        [*shlex.split(line), "--noproxy", "*"] for line in re.findall("^curl .*", manual, re.MULTILINE)
    ]
    event, results, page, suggestions = (json.loads(subprocess.check_output(command)) for command in commands)
    assert event["topics"]
    assert [result.get("reason") for result in results] == [None, "no_text"]
    assert page.keys() == {"papers", "total", "next"}
    assert suggestions["results"]


def test_every_response_matches_the_openapi_document(site):
    send(site.settings, [PAPER, (b"broken", b"{")])
    topic = wait_for_response(site, "/api/paper", bool, id="p")["event"]["topics"][0]["uri"]
    wait_for_response(site, "/api/dead", lambda page: page["letters"])
    bodies = {
        "/api/classify": [PAPER, {}],
        "/api/withdraw": {"id": "other"},
        "/api/dead/redrive": {},
        "/api/dead/discard": {},
        SUGGEST_PATH: b"text=Databases",
        f"{SUGGEST_PATH}-batch": {"documents": [{"text": "Databases"}]},
    }
    queries = {
        "/api/arrival": send_request(site, "/api/publish", PAPER).body,
        "/api/topic": {"topic": topic},
        "/api/paper": {"id": "p"},
    }
    document = send_request(site, "/api/openapi.json").body
    assert len(document["paths"]) == 23
    for template, methods in document["paths"].items():
        [(method, operation)] = methods.items()
        path = template.format(project_id="topics")
        body = bodies.get(path, PAPER) if method == "post" else None
        response = send_request(
            site, path, body, FORM_HEADERS if path == SUGGEST_PATH else {}, **queries.get(path, {})
        )
        assert response.status == 200, path
        schema = operation["responses"]["200"]["content"][response.headers.get_content_type()]["schema"]
        jsonschema.validate(response.body, schema | {"components": document["components"]})


def test_worker_with_job_processes_stops_without_warnings(site):
    assert send_form(site, text=PAPER["title"]).status == 200
    assert site.stop() == 0
    assert site.read_log_messages("error") == []
