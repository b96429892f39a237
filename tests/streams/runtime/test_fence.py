"""A suspended worker writes nothing after its lease has expired."""

import signal
import subprocess
import sys
import textwrap
import time

import pytest

from streams.kafka.cluster import Cluster
from streams.kafka.topics import create_topics
from tests.support.kafka import ROOT
from tests.support.topics import create_unique_settings

LEASE_SECONDS = 3

# The request is far larger than a socket's buffer, so the process stops with most of it unwritten.
SUSPEND_DURING_REQUEST = textwrap.dedent("""
    import asyncio, os, signal, sys, time
    from streams.kafka.settings import Settings
    from streams.runtime import producer as producer_module
    from streams.runtime.lease import Lease, PartitionsRevokedError
    from streams.runtime.options import WorkerOptions
    from streams.runtime.records import Records

    async def main(broker, topic, lease_seconds):
        producer_module.MAX_REQUEST_BYTES = 50_000_000
        producer, lease = producer_module.Producer(Settings(broker), WorkerOptions()), Lease(frozenset())
        lease.renew(time.monotonic() + 600)
        await producer.send(topic, Records.from_items([(b"first", b"", [])]), lease)
        records = Records.from_items([(b"%d" % key, bytes(100_000), []) for key in range(300)])
        lease.renew(time.monotonic() + float(lease_seconds))
        lease.closing = True
        producer.request_written.clear()
        send_task = asyncio.create_task(producer.send(topic, records, lease))
        await producer.request_written.wait()
        print("suspended", flush=True)
        os.kill(os.getpid(), signal.SIGSTOP)
        try:
            await send_task
        except PartitionsRevokedError:
            print("revoked")
        await producer.close()

    asyncio.run(main(*sys.argv[1:]))
""")


@pytest.mark.kafka
@pytest.mark.parametrize(
    ("lease_seconds", "expected_output", "expected_count"), [(LEASE_SECONDS, "revoked\n", 0), (600, "", 300)]
)
def test_a_partial_request_is_completed_only_within_the_lease(
    kafka_address, lease_seconds, expected_output, expected_count
):
    settings = create_unique_settings(kafka_address, partitions=64)
    cluster = Cluster(settings)
    create_topics(cluster)
    arguments = [kafka_address, settings.output_topic, str(lease_seconds)]
    command = [sys.executable, "-c", SUSPEND_DURING_REQUEST, *arguments]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == "suspended\n"
            time.sleep(LEASE_SECONDS + 0.2)
            process.send_signal(signal.SIGCONT)
            assert process.communicate(timeout=60)[0] == expected_output
        finally:
            process.kill()
    assert sum(cluster.get_end_offsets(settings.output_topic).values()) == 1 + expected_count
