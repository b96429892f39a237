"""Run `paperwire worker` as a child process."""

import http.client
import json
import os
import signal
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path

from schemas.options import to_environment
from tests.support.kafka import ROOT, TIMEOUT_SECONDS, find_free_port, wait_until


class Worker:
    """Starts immediately, and writes its output to the file `log`.

    `program` replaces `-m paperwire worker`. `python` selects the paperwire of another environment.
    """

    def __init__(
        self,
        settings,
        directory,
        *arguments,
        index=False,
        environment=None,
        program=None,
        python=None,
    ):
        self.port = find_free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = Path(directory) / f"worker-{self.port}.log"
        program = program or ["-m", "paperwire", "worker", *([] if index else ["--no-counts"])]
        variables = to_environment(settings) | {
            "PAPERWIRE_WEB_PORT": str(self.port),
            "PAPERWIRE_INDEX_DIRECTORY": str(Path(directory) / "index"),
        }
        with self.log.open("w") as log_file:
            self.process = subprocess.Popen(
                [*([python, "-I"] if python else [sys.executable]), *map(str, [*program, *arguments])],
                stdin=subprocess.DEVNULL,
                stdout=log_file,
                stderr=log_file,
                cwd=ROOT,
                env=os.environ | variables | (environment or {}),
                start_new_session=True,
            )

    def get(self, path):
        """Send an HTTP GET request, and return the status and the body. The status is 0 if it fails."""
        try:
            with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=10)) as connection:
                connection.request("GET", path)
                response = connection.getresponse()
                return response.status, response.read().decode()
        except OSError:
            return 0, ""

    def get_metric(self, name):
        """Return the sum of a metric's samples."""
        lines = self.get("/metrics")[1].splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith((f"{name} ", f"{name}{{")))

    def read_log_messages(self, *levels):
        """Return the message of each complete log line that has one of `levels`."""
        entries = map(json.loads, self.log.read_text().split("\n")[:-1])
        return [entry["message"] for entry in entries if entry["level"] in levels]

    def wait_until_ready(self, timeout=TIMEOUT_SECONDS):
        def is_ready():
            assert self.process.poll() is None, self.log.read_text()
            return self.get("/readyz")[0] == 200

        wait_until(is_ready, timeout, f"the worker of {self.log} to be ready")
        return self

    def stop(self):
        """Send SIGTERM, and return the exit status."""
        self.process.terminate()
        return self.process.wait(60)

    def kill(self):
        """Send SIGKILL to the worker and its children."""
        if self.process.poll() is None:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.kill()
