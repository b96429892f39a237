"""Running `paperwire` against a broker, and other programs that tests may need."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from schemas.options import to_environment
from tests.support.kafka import ROOT

PAPERWIRE = [sys.executable, "-m", "paperwire"]


def build_environment(settings):
    return os.environ | (to_environment(settings) if settings else {})


def run_paperwire(settings, *arguments, stdin="", status=0):
    """The finished process, which must end with `status`."""
    done = subprocess.run(
        [*PAPERWIRE, *map(str, arguments)],
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        cwd=ROOT,
        env=build_environment(settings),
        timeout=240,
    )
    assert done.returncode == status, done.stderr
    return done


def parse_json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def to_json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def require_program(name):
    """The path of a program. Without it the test is skipped."""
    if not (path := shutil.which(name)):
        pytest.skip(f"{name} is not on the PATH")
    return path
