"""The README, and the pages whose commands no other test runs."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.commands import to_json_lines

ROOT = Path(__file__).parents[1]
PAPERS = [
    {"title": "Support vector machines for spam filtering", "subjects": ["spam filtering"]},
    {"title": "Routing in wireless sensor networks", "subjects": ["sensor networks"]},
]


@pytest.mark.parametrize(
    "page", ["README.md", "docs/topics.md", "docs/moving.md", "docs/outputs.md", "docs/python.md"]
)
def test_examples_run(page, tmp_path):
    """All but those that install, or that need a broker."""
    shutil.copytree(ROOT / "tests" / "schemas" / "samples", tmp_path, dirs_exist_ok=True)
    (tmp_path / "papers.jsonl").write_text(to_json_lines(PAPERS))
    (tmp_path / "terms.csv").write_text("label\nspam filtering\nrouting\n")
    runs = []
    for language, code in re.findall(
        r"```(sh|python)\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL
    ):
        if language == "python":
            runs.append(["-c", code])
        else:
            lines = re.findall(r"^paperwire (?:classify|train|eval) .*", code, re.MULTILINE)
            runs += [["-m", *shlex.split(line, comments=True)] for line in lines]
    assert runs
    for arguments in runs:
        printed = subprocess.check_output([sys.executable, *arguments], cwd=tmp_path)
        assert (tmp_path / arguments[arguments.index("-o") + 1]).exists() if "-o" in arguments else printed


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name)
def test_links_resolve(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]
