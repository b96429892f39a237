"""Schema registries for tests: Apicurio as a child process, and a stub that can fail on demand."""

import json
import subprocess
import tarfile
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import urlopen

from tests.support.kafka import find_free_port, wait_until

APICURIO_ARTIFACT = "io.apicurio:apicurio-registry-app:2.3.1.Final:tar.gz:all"


@contextmanager
def run_apicurio(directory):
    """Start an in-memory Apicurio Registry from Maven Central, and yield its Confluent-compatible URL."""
    directory, port = Path(directory), find_free_port()
    goal = "org.apache.maven.plugins:maven-dependency-plugin:3.11.0:copy"
    command = [
        "mvn",
        "--batch-mode",
        "--quiet",
        goal,
        f"-Dartifact={APICURIO_ARTIFACT}",
        "-DoutputDirectory=.",
    ]
    subprocess.run(command, cwd=directory, stdin=subprocess.DEVNULL, check=True)
    with tarfile.open(next(directory.glob("*.tar.gz"))) as archive:
        archive.extractall(directory, filter="data")
    options = [
        "-Xmx256m",
        "-XX:TieredStopAtLevel=1",
        "-Dquarkus.http.host=127.0.0.1",
        f"-Dquarkus.http.port={port}",
    ]
    url, log_path = f"http://127.0.0.1:{port}/apis/ccompat/v6", directory / "apicurio.log"

    def is_ready():
        assert process.poll() is None, log_path.read_text()
        with suppress(OSError), urlopen(f"{url}/subjects", timeout=10):
            return True

    command = ["java", *options, "-jar", next(directory.glob("*-runner.jar"))]
    with (
        log_path.open("w") as log,
        subprocess.Popen(command, cwd=directory, stdout=log, stderr=log) as process,
    ):
        try:
            wait_until(is_ready)
            yield url
        finally:
            process.kill()


class StubRegistry:
    """Serves the four calls of Confluent's REST API that paperwire makes."""

    def __init__(self):
        self.schemas = []
        """`(subject, body)` pairs. A schema's id is its index plus one."""
        self.failure_status = None
        """If set, every request fails with this HTTP status."""
        self.authorization = None
        """If set, the required value of the Authorization header."""
        registry = self

        class RequestHandler(BaseHTTPRequestHandler):
            def do_GET(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                path = urlsplit(self.path).path.strip("/").split("/")
                status, response = registry.handle_request(path, body, self.headers.get("Authorization"))
                self.send_response(status)
                self.end_headers()
                self.wfile.write(json.dumps(response).encode())

            def do_POST(self):
                self.do_GET()

            def log_message(self, *arguments):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), RequestHandler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def add_schema(self, schema, subject="test", **fields):
        """Store `schema`, and return the prefix of values that use it."""
        self.schemas.append((subject, {"schema": json.dumps(schema), **fields}))
        return b"\0" + len(self.schemas).to_bytes(4)

    def handle_request(self, path, body, authorization):
        if status := self.failure_status or (authorization != self.authorization and 401):
            return status, {"error_code": status, "message": "Injected failure"}
        match path:
            case ["schemas", "ids", schema_id]:
                if 1 <= int(schema_id) <= len(self.schemas):
                    return 200, self.schemas[int(schema_id) - 1][1]
                return 404, {"error_code": 40403, "message": "Schema not found"}
            case ["subjects", subject, "versions"]:
                self.schemas.append((subject, json.loads(body)))
                return 200, {"id": len(self.schemas)}
            case ["subjects", subject, *_]:
                for schema_id, (stored_subject, stored) in enumerate(self.schemas, 1):
                    if stored_subject == subject:
                        return 200, {"id": schema_id, "subject": subject, "version": 1, **stored}
                return 404, {"error_code": 40401, "message": "Subject not found"}
        return 404, {"error_code": 404, "message": "HTTP 404 Not Found"}

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._server.shutdown()
        self._server.server_close()
