"""`paperwire harvest` as a process, killed and started again."""

import json
import os
import subprocess
import sys
import threading

import pytest

from schemas.formats import read_records
from schemas.options import to_environment
from streams.harvest import options as options_module
from streams.harvest.options import HarvestOptions
from streams.harvest.run import open_harvester
from streams.kafka.errors import BrokerError
from streams.kafka.publish import Publisher
from tests.streams.harvest.repository import LocalRepository, RepositoryItem
from tests.support.topics import read, set_topic_config


def start_harvest(repository, *arguments, settings=None):
    command = [sys.executable, "-m", "paperwire", "harvest", repository.url, "--delay", "0", *arguments]
    environment = os.environ | (to_environment(settings) if settings else {})
    return subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True)


def wait_for_exit(process):
    errors = process.communicate(timeout=90)[1]
    return process.returncode, errors


def kill_repeatedly(repository, *arguments, settings=None):
    """Kill each run soon after its third response: while it reads, parses, writes or waits for Kafka."""
    for kill_delay in (0, 0.004, 0.01, 0.02, 0.04):
        requested = threading.Event()
        repository.faults = {
            len(repository.requests) + 3: lambda body, requested=requested: requested.set() or (200, {}, body)
        }
        process = start_harvest(repository, "--follow", *arguments, settings=settings)
        try:
            while not requested.wait(0.1):
                assert process.poll() is None, process.stderr.read()
            threading.Event().wait(kill_delay)
        finally:
            process.kill()
            wait_for_exit(process)
    repository.faults = {}
    assert all(ids for ids, _ in repository.tokens.values()), "the harvest ended before the last kill"


@pytest.fixture(name="large_repository")
def create_large_repository():
    with LocalRepository(record_count=6000, page_size=100) as repository:
        repository.items["2401.00150"].title = None
        yield repository


def test_killed_midway_a_file_gets_every_record_once(large_repository, tmp_path):
    output = tmp_path / "papers.jsonl"
    kill_repeatedly(large_repository, "-o", output)
    assert wait_for_exit(start_harvest(large_repository, "-o", output))[0] == 0
    assert [record.id for record in read_records([output])] == list(large_repository.items)


def test_killed_midway_kafka_gets_every_record(large_repository, broker):
    kill_repeatedly(large_repository, settings=broker)
    assert wait_for_exit(start_harvest(large_repository, settings=broker))[0] == 0
    records = read(broker, broker.input_topic)
    last_values = {record.key.decode(): record.value for record in records}
    titles = {id: value and json.loads(value)["title"] for id, value in last_values.items()}
    assert titles == {id: item.title for id, item in large_repository.items.items()}
    assert len(records) <= 6000 + 5 * 100  # a kill repeats at most a page


def test_the_checkpoint_does_not_advance_until_kafka_acknowledges(
    repository, embedded, tmp_path, monkeypatch
):
    options = HarvestOptions(delay=0, state=str(tmp_path))

    def fail_flush(publisher):
        raise BrokerError("no acknowledgement")

    with monkeypatch.context() as patch, open_harvester(repository.url, options, embedded) as harvester:
        patch.setattr(Publisher, "flush", fail_flush)
        with pytest.raises(BrokerError):
            harvester.harvest_changes()
    with open_harvester(repository.url, options, embedded) as harvester:
        assert harvester.harvest_changes().paper_count == 35


def test_runs_are_incremental_unless_told_to_start_over(repository, embedded):
    assert "35 papers" in wait_for_exit(start_harvest(repository, settings=embedded))[1]
    assert " 0 papers" in wait_for_exit(start_harvest(repository, settings=embedded))[1]
    assert "35 papers" in wait_for_exit(start_harvest(repository, "--start-over", settings=embedded))[1]


def test_an_arxiv_harvest_into_kafka_keeps_its_checkpoint_of_release_0_1(
    repository, embedded, tmp_path, monkeypatch
):
    monkeypatch.setattr(options_module, "_is_arxiv", lambda url: True)
    monkeypatch.setattr(options_module, "ARXIV_DELAY_SECONDS", 0)
    paper_counts = []
    for metadata_format in ("arXiv", ""):
        options = HarvestOptions(delay=0, state=str(tmp_path), metadata_format=metadata_format)
        with open_harvester(repository.url, options, embedded) as harvester:
            paper_counts.append(harvester.harvest_changes().paper_count)
    assert paper_counts == [35, 0]
    assert repository.requests[-1]["metadataPrefix"] == "arXivRaw"


@pytest.mark.kafka
def test_a_refused_record_is_retried_until_the_topic_accepts_it(repository, kafka):
    repository.items["2401.00003"] = RepositoryItem("", "2024-01-10")
    repository.items["2401.00004"] = RepositoryItem("word " * 400_000, "2024-01-10")
    status, errors = wait_for_exit(start_harvest(repository, settings=kafka))
    assert status == 1
    assert "Skipped oai:arXiv.org:2401.00003" in errors
    assert "Kafka refused 2401.00004" in errors
    assert len(read(kafka, kafka.input_topic)) == 33

    with set_topic_config(kafka, kafka.input_topic, max_message_bytes=3_000_000):
        assert wait_for_exit(start_harvest(repository, settings=kafka))[0] == 0
    keys = [record.key for record in read(kafka, kafka.input_topic)]
    assert (len(keys), keys.count(b"2401.00004")) == (34, 1)
