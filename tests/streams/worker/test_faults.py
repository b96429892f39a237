"""The short form of the soak: each fault once, on three Apache Kafka brokers."""

import random
import textwrap

import pytest

from streams.index.queries import PaperIndex
from tests.support import faults
from tests.support.harness import FaultHarness
from tests.support.index import load_vocabulary
from tests.support.traffic import generate_papers

pytestmark = pytest.mark.kafka

RECORD_COUNT = 3000
PAPERS = generate_papers(random.Random(1), 500)

WORKER_THAT_COMMITS_BEFORE_DELIVERY = textwrap.dedent("""
    from paperwire.cli.main import main
    from streams.worker.delivery import Delivery

    start_batch = Delivery.start_batch

    async def commit_then_start(self, batch, output):
        batch.mark_done()
        batch.mark_done = lambda: None
        await start_batch(self, batch, output)

    Delivery.start_batch = commit_then_start
    main()
""")


@pytest.fixture(scope="module")
def harness(java, tmp_path_factory):
    with FaultHarness(tmp_path_factory.mktemp("faults"), PAPERS, seed=1) as harness:
        yield harness


@pytest.mark.parametrize("fault", [*faults.FAULTS, faults.replay_input, faults.compact_input])
def test_no_record_is_lost_or_stale(harness, fault):
    audit = harness.inject_fault(fault, RECORD_COUNT)
    assert audit.records > 0
    assert audit.violation_count == 0, audit


def test_the_final_state_equals_classify(harness):
    harness.inject_fault(faults.compress_input, RECORD_COUNT)
    assert harness.traffic.find_differences_from_classify(harness.directory) == set()
    standing_count = sum(row is not None for row in harness.traffic.newest_rows)
    assert PaperIndex(harness.index_path, load_vocabulary()).list_papers().total == standing_count


def test_the_audit_detects_a_worker_that_commits_before_delivery(harness):
    harness.stop_workers()
    # Without the index, which would classify the lost records again.
    harness.program = ["-c", WORKER_THAT_COMMITS_BEFORE_DELIVERY, "worker", "--no-index"]
    harness.start_two_workers()
    faults.reject_output(harness, RECORD_COUNT)
    harness.traffic.flush()
    harness.wait_for_workers()
    assert harness.traffic.audit_output().lost > 0
