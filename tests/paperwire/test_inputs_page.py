"""The examples in docs/inputs.md."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from classifier.text.clean import clean
from schemas import formats

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "inputs.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("command", re.findall(r"^paperwire classify .*", PAGE, re.MULTILINE))
def test_commands(command, tmp_path):
    shutil.copytree(ROOT / "tests" / "schemas" / "samples", tmp_path, dirs_exist_ok=True)
    arguments = shlex.split(command)
    output = subprocess.check_output([sys.executable, "-m", *arguments], cwd=tmp_path)
    assert (tmp_path / arguments[-1]).stat().st_size if "-o" in arguments else b"Bayes" in output


def test_text_cleaning_table():
    rows = re.findall(r"^\| `(.*)` \| `(.*)` \|$", PAGE, re.MULTILINE)
    assert rows
    assert [(text, clean(text)) for text, _ in rows] == rows


def test_example_reader(tmp_path, monkeypatch):
    namespace = {}
    exec(re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1], namespace)
    monkeypatch.setattr(formats.inputs, "choose_reader", lambda source: namespace["read_pairs"])
    (tmp_path / "a.pairs").write_text("Routing :: Nodes sleep.\n\nOops\n")
    paper, rejected = formats.read_records(tmp_path / "a.pairs")
    assert (paper.title, paper.abstract, rejected.place[-6:]) == ("Routing", "Nodes sleep.", "line 3")
