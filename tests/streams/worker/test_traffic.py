"""The audit of the fault tests."""

import random
from unittest.mock import Mock

import pytest

from streams.kafka.cluster import Cluster
from tests.support.traffic import Traffic, generate_papers


class TrafficWithoutOffsets(Traffic):
    """Its delivery reports lack offsets, as those of a retried batch can."""

    def _record_delivery(self, error, message):
        super()._record_delivery(error, Mock(wraps=message, offset=lambda: None))


@pytest.mark.kafka
def test_records_acknowledged_without_an_offset_are_audited(kafka):
    traffic = TrafficWithoutOffsets(Cluster(kafka), generate_papers(random.Random(1), 50), random.Random(1))
    traffic.publish(200)
    traffic.flush()
    audit = traffic.audit_output()
    assert (audit.records, audit.lost) == (200, 200)  # no worker runs
