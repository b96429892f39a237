"""The harvester against a local repository, with a simulated clock."""

import gzip
import json
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from schemas.errors import OptionError
from streams.harvest import endpoint
from streams.harvest import options as options_module
from streams.harvest.options import HarvestError, HarvestOptions
from streams.harvest.protocol import InvalidResponseError, parse_response
from streams.harvest.run import open_harvester
from tests.streams.harvest.repository import LocalRepository, RepositoryItem


class SimulatedClock:
    now = 1e9

    def time(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds


class FileHarvest:
    def __init__(self, repository, directory):
        self.repository, self.directory, self.output = repository, directory, directory / "papers.jsonl"
        repository.clock = SimulatedClock()

    def open(self, **options):
        options = HarvestOptions(state=str(self.directory / "state"), **options)
        return open_harvester(self.repository.url, options, self.output, self.repository.clock)

    def __call__(self, **options):
        with self.open(**options) as harvester:
            return harvester.harvest_changes()

    @property
    def lines(self):
        return [json.loads(line) for line in self.output.read_bytes().splitlines()]

    @property
    def ids(self):
        return [line["id"] for line in self.lines]

    @property
    def request_intervals(self):
        return [later - earlier for earlier, later in pairwise(self.repository.request_times)]


@pytest.fixture
def harvest(repository, tmp_path):
    return FileHarvest(repository, tmp_path)


@pytest.mark.parametrize("prefix", ["oai_dc", "arXiv", "arXivRaw"])
def test_follows_tokens_to_the_end(harvest, repository, prefix):
    assert harvest(metadata_format=prefix, contact="library@example.org").paper_count == 35
    assert harvest.ids == list(repository.items)
    assert (harvest.lines[3]["title"], harvest.lines[3]["authors"]) == (
        "Neural networks, part 3",
        ["Ada Okafor"],
    )
    assert len(repository.requests) == 4
    assert repository.headers[0]["From"] == "library@example.org"
    assert repository.headers[0]["User-Agent"].startswith("paperwire/")


def test_set_and_start_date_select(harvest, repository):
    repository.items |= {
        "2402.00001": RepositoryItem("A", "2024-02-01", "math"),
        "2402.00002": RepositoryItem("B", "2024-02-01"),
    }
    harvest(set="cs", since="2024-02-01")
    assert harvest.ids == ["2402.00002"]


def test_a_start_before_the_earliest_record_gets_everything(harvest):
    assert harvest(since="1991-01-01").paper_count == 35


def test_no_records_is_not_an_error(harvest):
    assert harvest(since="2024-02-01").paper_count == 0
    assert harvest.lines == []


def test_a_later_run_brings_changes_and_deletions_but_no_repeats(harvest, repository):
    repository.items["2403.00001"] = RepositoryItem("Met in both passes", "2024-03-01")
    harvest()
    repository.items["2403.00002"] = RepositoryItem("Added later that day", "2024-03-01")
    repository.items["2401.00004"] = RepositoryItem("Corrected", "2024-03-02")
    repository.items["2401.00005"] = RepositoryItem(None, "2024-03-02")
    repository.today = "2024-03-02"
    stats = harvest()
    assert repository.requests[-1]["from"] == "2024-02-29"  # by the repository's clock, less a day
    assert (stats.paper_count, stats.withdrawal_count, stats.unchanged_count) == (2, 1, 1)
    assert harvest.ids[36:] == ["2401.00004", "2401.00005", "2403.00002"]
    assert harvest.lines[37] == {"id": "2401.00005", "withdrawn": True}
    assert harvest().paper_count == 0

    repository.items["2401.00004"].title = "Neural networks, part 4"
    assert harvest().paper_count == 1


def test_a_change_during_a_long_pass_is_caught_by_the_next(harvest, repository):
    def advance_date(body):
        repository.items["2401.00000"] = RepositoryItem("Changed behind the harvester", "2024-03-02")
        repository.today = "2024-03-09"
        return 200, {}, body

    repository.faults[2] = advance_date
    harvest()
    harvest()
    assert harvest.lines[-1]["title"] == "Changed behind the harvester"


def test_requests_are_spaced_across_runs_too(harvest):
    harvest(delay=3)
    harvest(delay=3)
    assert harvest.request_intervals == [3] * 4


@pytest.mark.parametrize(
    ("status", "headers", "expected_wait"),
    [
        (503, {"Retry-After": "600"}, 600),
        (429, {"Retry-After": "Fri, 01 Mar 2024 08:01:30 GMT", "Date": "Fri, 01 Mar 2024 08:00:00 GMT"}, 90),
        (503, {"Retry-After": "0"}, 1),
        (503, {"Retry-After": "soon"}, 120),
        (503, {}, 120),
    ],
)
def test_retry_after_is_honoured(harvest, repository, status, headers, expected_wait):
    repository.faults[2] = lambda _: (status, headers, b"")
    harvest()
    assert harvest.request_intervals == [1, expected_wait, 1, 1]
    assert harvest.ids == list(repository.items)


@pytest.mark.parametrize(
    "fault",
    [
        lambda body: None,
        lambda body: (200, {}, b""),
        lambda body: (200, {}, body[:900]),
        lambda body: (200, {"Content-Length": len(body)}, body[:900]),
        lambda body: (200, {"Content-Encoding": "gzip"}, gzip.compress(body)[:200]),
        lambda body: (200, {}, body.split(b"<ListRecords>")[0] + b"</OAI-PMH>"),
        lambda body: (200, {}, b"<html><body>Back soon</body></html>"),
        lambda body: (502, {}, b"Bad gateway"),
    ],
)
def test_a_bad_response_is_retried(harvest, repository, fault):
    repository.faults[3] = fault
    harvest()
    assert repository.requests[2] == repository.requests[3]
    assert harvest.ids == list(repository.items)


def test_an_empty_page_with_a_token_is_not_the_end(harvest, repository):
    def send_empty_page(_):
        repository.tokens["again"] = repository.tokens[repository.requests[-1]["resumptionToken"]]
        return (
            200,
            {},
            repository.wrap_response("<ListRecords><resumptionToken>again</resumptionToken></ListRecords>"),
        )

    repository.faults[2] = send_empty_page
    assert harvest().paper_count == 35


@pytest.mark.parametrize(
    ("status", "code"),
    [(200, "badResumptionToken"), (422, "badResumptionToken"), (200, "noRecordsMatch"), (404, "")],
)
def test_an_expired_token_starts_the_list_again(harvest, repository, status, code):
    def expire_token(_):
        repository.today = "2024-03-02"
        return status, {}, repository.create_error(code) if code else b"Not found"

    repository.faults[3] = expire_token
    harvest(set="cs")
    assert repository.requests[3] == repository.requests[0]
    assert set(harvest.ids) == set(repository.items)


def test_a_saved_token_that_has_expired_loses_nothing(harvest, repository):
    repository.faults[3] = lambda _: (403, {}, b"")
    with pytest.raises(HarvestError):
        harvest()
    repository.tokens.clear()
    harvest()
    assert set(harvest.ids) == set(repository.items)


def test_a_list_may_end_with_an_empty_page(harvest, repository):
    repository.faults[4] = lambda _: (200, {}, repository.wrap_response("<ListRecords/>"))
    assert harvest().paper_count == 30


def test_tokens_that_never_work_stop_the_harvest(harvest, repository):
    repository.faults = dict.fromkeys(
        range(2, 99, 2), lambda _: (200, {}, repository.create_error("badResumptionToken"))
    )
    with pytest.raises(HarvestError, match="rejected its own resumption tokens"):
        harvest()


def test_a_list_that_loops_stops_the_harvest(harvest, repository):
    page = repository.handle_request("ListRecords", metadataPrefix="oai_dc")
    repository.faults = dict.fromkeys(range(99), lambda _: (200, {}, page))
    with pytest.raises(HarvestError, match="same page twice"):
        harvest()


@pytest.mark.parametrize(("status", "requests"), [(403, 3), (500, 2 + endpoint.MAX_ATTEMPTS)])
def test_a_failed_harvest_resumes_from_its_checkpoint(harvest, repository, status, requests):
    repository.faults = dict.fromkeys(range(3, 99), lambda _: (status, {}, b"no"))
    with pytest.raises(HarvestError, match=f"HTTP {status}"):
        harvest()
    assert len(repository.requests) == requests
    repository.faults.clear()
    assert harvest().paper_count == 15
    assert harvest.ids == list(repository.items)


def test_following_continues_after_an_outage(harvest, repository):
    class StopHarvestError(Exception):
        pass

    def check_stats(stats):
        repository.items["2403.00001"] = RepositoryItem("New", "2024-03-01")
        if stats.paper_count == 1:
            raise StopHarvestError

    repository.faults = dict.fromkeys(range(5, 20), lambda _: None)
    with harvest.open() as harvester, pytest.raises(StopHarvestError):
        harvester.harvest_forever(3600, check_stats)
    assert harvest.ids == list(repository.items)
    assert harvest.request_intervals[3] == 3600


def test_an_invalid_record_is_reported_and_the_rest_are_delivered(harvest, repository, caplog):
    repository.items["2401.00007"].title = ""
    repository.items["2401.00008"].title = "Pasted\x0cfrom a PDF"
    stats = harvest()
    assert (stats.paper_count, stats.skipped_count) == (34, 1)
    assert "oai:arXiv.org:2401.00007" in caplog.text
    assert harvest.lines[7]["title"] == "Pasted from a PDF"


def test_a_format_that_cannot_be_read_stops_the_harvest_at_once(harvest, repository):
    repository.faults[1] = lambda body: (
        200,
        {},
        body.replace(b"<arXiv ", b"<other ").replace(b"/arXiv>", b"/other>"),
    )
    with pytest.raises(HarvestError, match="No record of the first page"):
        harvest(metadata_format="arXiv")
    assert len(repository.requests) == 1


def test_entities_load_nothing(harvest, repository, tmp_path):
    (tmp_path / "other.txt").write_text("outside text")
    doctype = f'?><!DOCTYPE OAI-PMH [<!ENTITY e SYSTEM "{(tmp_path / "other.txt").as_uri()}">]>'.encode()
    repository.faults[1] = lambda body: (200, {}, body.replace(b"?>", doctype).replace(b"part 1", b"&e;"))
    assert harvest().paper_count == 35
    assert "outside text" not in harvest.output.read_text()


def test_invalid_requests_name_a_remedy(harvest, repository, monkeypatch):
    with pytest.raises(HarvestError, match="it offers oai_dc, arXiv"):
        harvest(metadata_format="mods")
    with pytest.raises(HarvestError, match=r"badArgument.*--set"):
        harvest(set="alchemy")
    repository.faults[len(repository.requests) + 1] = lambda _: (200, {}, b"<html>Welcome</html>")
    with pytest.raises(HarvestError, match=r"<html>, not <OAI-PMH>.*base URL"):
        harvest()
    monkeypatch.setattr(endpoint, "MAX_RESPONSE_BYTES", 1000)
    with pytest.raises(HarvestError, match="over the limit"):
        harvest()


def test_an_endpoint_that_is_down_is_reported_at_once(tmp_path):
    with LocalRepository() as stopped:
        harvest = FileHarvest(stopped, tmp_path)
    with pytest.raises(HarvestError, match="Cannot reach"):
        harvest()
    assert stopped.clock.now == SimulatedClock.now


def test_files_are_not_mixed_or_overwritten(harvest):
    harvest.output.write_text("my notes\n")
    with pytest.raises(HarvestError, match="no checkpoint"):
        harvest()
    assert harvest.output.read_text() == "my notes\n"
    harvest.output.unlink()
    harvest()
    with pytest.raises(HarvestError, match="holds another harvest"):
        harvest(set="math")
    harvest.output.write_bytes(harvest.output.read_bytes()[:500])
    with pytest.raises(HarvestError, match="shorter"):
        harvest()
    harvest.output.unlink()
    assert harvest().paper_count == 35


def test_a_page_that_was_half_written_is_written_again(harvest, repository, monkeypatch):
    with harvest.open() as harvester, pytest.raises(KeyboardInterrupt):
        write_records = harvester.sink.write_records

        def interrupt_third_page(records, checkpoint):
            if len(repository.requests) < 3:
                return write_records(records, checkpoint)
            with harvest.output.open("ab") as file:
                file.write(b'{"id":"2401.00020","tit')
            raise KeyboardInterrupt

        monkeypatch.setattr(harvester.sink, "write_records", interrupt_third_page)
        harvester.harvest_changes()
    harvest()
    assert harvest.ids == list(repository.items)


def test_one_harvest_runs_once_at_a_time(harvest):
    with harvest.open(), pytest.raises(HarvestError, match="already running"):
        harvest()


def test_checkpoints_of_format_1_open_and_others_are_refused(harvest, repository):
    harvest.output.write_text("{}\n")
    checkpoint = harvest.directory / "papers.jsonl.place"
    saved = {"format": 1, "query": [repository.url, "oai_dc", "", ""], "since": "2024-02-01", "size": 3}
    checkpoint.write_text(json.dumps(saved))
    harvest()
    assert repository.requests[0]["from"] == "2024-02-01"
    for text, message in (('{"format": 2}', "later paperwire"), ("{", "corrupt")):
        checkpoint.write_text(text)
        with pytest.raises(HarvestError, match=message):
            harvest()


def test_a_default_arxiv_harvest_gives_the_date_of_the_first_version(harvest, monkeypatch):
    monkeypatch.setattr(options_module, "_is_arxiv", lambda url: True)
    harvest()
    assert {line["published"] for line in harvest.lines} == {"2024-01-02"}


def test_an_arxiv_harvest_of_release_0_1_resumes_and_then_changes_format(harvest, repository, monkeypatch):
    monkeypatch.setattr(options_module, "_is_arxiv", lambda url: True)
    repository.faults[3] = lambda _: (403, {}, b"")
    with pytest.raises(HarvestError):
        harvest(metadata_format="arXiv")
    assert harvest().paper_count == 15
    assert harvest.ids == list(repository.items)
    assert repository.requests[-1] == {
        "verb": "ListRecords",
        "metadataPrefix": "arXivRaw",
        "from": "2024-02-29",
    }


def test_arxiv_has_its_format_and_request_delay():
    """This only reads options: no request is made."""
    options = HarvestOptions(delay=0)
    for source in ("arXiv", "https://oaipmh.arxiv.org/oai?verb=Identify"):
        assert options.create_query(source)[:2] == ("https://oaipmh.arxiv.org/oai", "arXivRaw")
    assert options.get_request_delay(options.create_query("arxiv").url) == 3
    assert options.get_request_delay("http://127.0.0.1/arxiv.org") == 0


@pytest.mark.parametrize(
    "source",
    [
        "arxive",
        "papers.xml",
        "http://",
        "http://127.0.0.1:x/",
        "http://127.0.0.1/?set=cs",
        "http://a:b@127.0.0.1/",
    ],
)
def test_invalid_sources(source):
    with pytest.raises(OptionError):
        HarvestOptions().create_query(source)


@pytest.mark.parametrize(
    "options", [{"since": "01/02/2024"}, {"since": "2999-01-01"}, {"every": 0}, {"contact": "a\nb"}]
)
def test_invalid_options(options):
    with pytest.raises(OptionError, match=f"--{min(options)}"):
        HarvestOptions(**options)


_PAGE = (
    b'<OAI-PMH xmlns="http://www.openarchives.org/OAI/2.0/"><responseDate>2024-03-01T08:00:00Z</responseDate>'
    b"<ListRecords><record/><record/><resumptionToken>next</resumptionToken></ListRecords></OAI-PMH>"
)


@settings(derandomize=True)
@given(st.integers(0, len(_PAGE) - 1))
def test_a_truncated_response_is_rejected(end):
    assert parse_response(_PAGE).token == "next"
    with pytest.raises(InvalidResponseError):
        parse_response(_PAGE[:end])
