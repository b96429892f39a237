"""Starting the embedded broker and a worker on it."""

import json
import socket
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from classifier.options import PipelineOptions
from schemas.errors import PaperwireError
from schemas.normalisation.options import ReadOptions
from streams.index.location import get_index_path
from streams.kafka.cluster import Cluster
from streams.kafka.embedded import EmbeddedBroker
from streams.kafka.settings import Settings
from streams.kafka.topics import get_topic_specs
from streams.runtime.options import WorkerOptions
from streams.supervisor import START_SECONDS, Supervisor, WorkerFailedError

_MAX_LOG_EXCERPT_LENGTH = 2_000


@dataclass(frozen=True)
class DemoEnvironment:
    cluster: Cluster
    supervisor: Supervisor
    url: str
    index_path: Path | None
    """None if the paper index does not run."""


@contextmanager
def start_environment(
    options: WorkerOptions, pipeline_options: PipelineOptions, *, run_index: bool
) -> Iterator[DemoEnvironment]:
    """Yield when the worker is ready. Its log is shown only if it fails."""
    topics = {spec.name: spec.partitions for spec in get_topic_specs(Settings())}
    port = _find_free_port(options.web_host, options.web_port)
    with (
        EmbeddedBroker(topics) as broker,
        tempfile.TemporaryDirectory(prefix="paperwire-demo-") as index_directory,
        tempfile.TemporaryFile("w+", errors="replace") as log_file,
    ):
        settings = Settings(broker=(broker.address,), embedded=True)
        options = replace(options, web_port=port, index_directory=index_directory)
        host = f"[{options.web_host}]" if ":" in options.web_host else options.web_host
        index_path = get_index_path(settings, index_directory) if run_index else None
        # The demo publishes normalised papers, so the worker needs no field mappings.
        supervisor = Supervisor(
            settings, options, pipeline_options, ReadOptions(), index=run_index, log=log_file
        )
        try:
            with supervisor:
                _wait_until_ready(supervisor)
                yield DemoEnvironment(Cluster(settings), supervisor, f"http://{host}:{port}/", index_path)
        except WorkerFailedError:
            log_file.seek(0)
            raise PaperwireError(f"The worker failed. {_get_last_log_entry(log_file.read())}") from None


def _wait_until_ready(supervisor: Supervisor) -> None:
    deadline = time.monotonic() + START_SECONDS
    while not supervisor.is_ready():
        supervisor.raise_if_failed()
        if time.monotonic() > deadline:
            raise PaperwireError(f"The worker was not ready after {START_SECONDS} s.")
        time.sleep(0.05)


def _get_last_log_entry(log_text: str) -> str:
    """Return the last entry's message and traceback, or the end of the log if that entry is not JSON."""
    try:
        entry = json.loads(log_text.splitlines()[-1])
    except ValueError, IndexError:
        return log_text[-_MAX_LOG_EXCERPT_LENGTH:]
    return f"{entry['message']}\n{entry.get('traceback', '')}".rstrip()


def _find_free_port(host: str, preferred_port: int) -> int:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for port in (preferred_port, 0):
        try:
            with socket.create_server((host, port), family=family) as server:
                return server.getsockname()[1]
        except OSError as error:
            cause = error.strerror
    raise PaperwireError(f"Cannot listen on --web-host {host}: {cause}.")
