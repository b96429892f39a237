"""The two log formats."""

import json
import logging
import subprocess
import sys
import textwrap

from streams.runtime.logs import TerminalLogFormatter
from tests.support.kafka import ROOT

PROGRAM = textwrap.dedent("""
    import logging, pathlib
    from streams.runtime.logs import start_logging

    start_logging("info")
    log = logging.getLogger("streams.test")
    for attempt in range(3):
        log.warning("Line one\\nline two", extra={"partitions": [1], "path": pathlib.Path("a")})
    try:
        1 / 0
    except ZeroDivisionError:
        log.critical("Failed.", exc_info=True)
""")


def test_logs_are_json_lines_and_repeated_warnings_are_dropped():
    stderr = subprocess.run([sys.executable, "-c", PROGRAM], cwd=ROOT, capture_output=True, check=True).stderr
    warning, critical = map(json.loads, stderr.splitlines())
    assert list(warning) == ["time", "level", "message", "logger", "pid", "partitions", "path"]
    assert (warning["level"], warning["message"], warning["path"]) == ("warning", "Line one\nline two", "a")
    assert critical["traceback"].endswith("ZeroDivisionError: division by zero")


def test_the_terminal_format_appends_extra_fields():
    record = logging.makeLogRecord({"levelname": "INFO", "msg": "Partitions assigned.", "partitions": [0, 1]})
    assert TerminalLogFormatter().format(record).endswith(" info     Partitions assigned. partitions=[0, 1]")
