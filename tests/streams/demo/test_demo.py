"""`paperwire demo`, as a child process."""

import os
import pty
import re
import socket
import subprocess
from contextlib import suppress
from itertools import takewhile
from types import SimpleNamespace

from streams.demo import SAMPLES
from tests.support.commands import PAPERWIRE, parse_json_lines, run_paperwire, to_json_lines
from tests.support.kafka import find_free_port
from tests.support.site import wait_for_response

MODEL_FLAGS = ("--model", "categories")


def run_demo(*arguments, **keywords):
    return run_paperwire(None, "demo", "--web-port", find_free_port(), *arguments, **keywords)


def test_events_equal_those_of_classify():
    result = run_demo(*MODEL_FLAGS)
    assert result.stdout == run_paperwire(None, "classify", SAMPLES, *MODEL_FLAGS).stdout
    assert "40 papers went in and 40 came out" in result.stderr
    assert all(
        "model-written" in event["paper"]["extra"]["note"] for event in parse_json_lines(result.stdout)
    )


def test_no_record_is_dropped_when_one_partition_exceeds_the_retention_limit(tmp_path):
    versions = [
        {"id": "one", "title": "Graphs", "version": number, "padding": "x" * 10_000} for number in range(2500)
    ]
    for version in versions[100:108]:
        version["padding"] *= 99
    oversized, invalid = {"id": "huge", "title": "Graphs", "padding": "x" * 3_000_000}, {"id": "x"}
    result = run_demo(
        "-", "-o", tmp_path / "out.jsonl", stdin=to_json_lines([*versions, oversized, invalid]), status=1
    )
    events = parse_json_lines((tmp_path / "out.jsonl").read_text())
    assert [event["paper"]["extra"]["version"] for event in events] == list(range(2500))
    assert "1 record could not be" in result.stderr
    assert "huge: its 3,000,0" in result.stderr


def test_unknown_model_is_named():
    assert "no-such-model" in run_demo("--model", "no-such-model", status=1).stderr


def test_stay_serves_the_dashboard_on_a_free_port(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as occupied_socket:
        flags = ["--stay", "--web-port", str(occupied_socket.getsockname()[1]), "-o", tmp_path / "out.csv"]
        with subprocess.Popen([*PAPERWIRE, "demo", *flags], stderr=subprocess.PIPE, text=True) as process:
            try:
                messages = "".join(takewhile(lambda line: "Ctrl-C" not in line, process.stderr))
                assert "Open the dashboard" in messages
                site = SimpleNamespace(port=int(re.search(r"http://127.0.0.1:(\d+)", messages)[1]))
                wait_for_response(site, "/api/topics", lambda overview: overview["papers"] == 40)
                tail_arguments = re.search(r"paperwire (tail .*)", messages)[1].split()
                assert len(parse_json_lines(run_paperwire(None, *tail_arguments, "--limit", 40).stdout)) == 40
                assert "--embedded" in run_paperwire(None, "status", *tail_arguments[-2:], status=1).stderr
            finally:
                process.terminate()
    assert process.returncode == 0


def test_terminal_gets_a_short_table():
    primary_fd, secondary_fd = pty.openpty()
    command = [*PAPERWIRE, "demo", "--no-stay", "--web-port", str(find_free_port())]
    environment = os.environ | {"COLUMNS": "100"}
    with subprocess.Popen(command, stdout=secondary_fd, stderr=secondary_fd, env=environment) as process:
        os.close(secondary_fd)
        output = b""
        with suppress(OSError):  # Linux reports the end of a terminal's output as EIO
            while chunk := os.read(primary_fd, 4096):
                output += chunk
    os.close(primary_fd)
    assert process.returncode == 0
    assert b"social network" in output
    assert b"40 came out" in output
    assert output.count(b"\n") < 60
