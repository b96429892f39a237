import re
import shlex
import subprocess
import sys

import pytest

from tests.support.commands import PAPERWIRE, build_environment
from tests.support.kafka import ROOT
from tests.support.topics import drain

PROGRAMS = {"paperwire": PAPERWIRE, "python": [sys.executable]}


@pytest.mark.kafka
def test_the_commands_of_the_docs_run(kafka, start_worker, tmp_path):
    start_worker(kafka)
    for directory in ("streams", "examples"):
        (tmp_path / directory).symlink_to(ROOT / directory)
    pages = "".join((ROOT / "docs" / page).read_text() for page in ("operations.md", "events.md"))
    replacements = {
        "localhost:9092": kafka.bootstrap,
        "papers.new": kafka.input_topic,
        "papers.topics": kafka.output_topic,
    }
    for line in "".join(re.findall(r"```sh\n(.*?)```", pages, re.DOTALL)).splitlines():
        program, *arguments = (replacements.get(word, word) for word in shlex.split(line))
        subprocess.run(
            [*PROGRAMS[program], *arguments], cwd=tmp_path, env=build_environment(kafka), check=True
        )
        drain(kafka)
    assert "sample-07" in (tmp_path / "security.csv").read_text()
