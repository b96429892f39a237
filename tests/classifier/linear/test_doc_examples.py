"""The commands in the Dewey, impact and categories pages, run in order on model-written records."""

import re
import shlex
from pathlib import Path

import pytest

from tests.classifier.categories import papers as category_papers
from tests.classifier.dewey.records import generate_records, to_marcxml
from tests.classifier.impact.papers import generate_papers, to_openalex_json, to_scopus_csv
from tests.classifier.linear.cli import run_command, write_records

DOCS = Path(__file__).parents[3] / "docs"


@pytest.mark.parametrize("name", ["dewey", "impact", "categories"])
def test_documented_commands_run(name, tmp_path, monkeypatch):
    page = (DOCS / f"{name}.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    write_records(Path("papers.jsonl"), generate_papers(20))
    rows = "".join(f"{record['title']},{record['ddc'][0]}\n" for record in generate_records(40, seed=1))
    files = {
        "catalogue.xml": to_marcxml(generate_records(200)),
        "accessions.csv": "title,ddc\n" + rows,
        "captions.csv": "".join(re.findall(r"```csv\n(.*?)```", page, re.DOTALL)),
        "scopus.csv": to_scopus_csv(generate_papers(250)),
        "later.csv": to_scopus_csv(generate_papers(100, seed=1)),
        "openalex.json": to_openalex_json(generate_papers(250)),
    }
    write_records(Path("labelled.jsonl"), category_papers.generate_papers(200))
    write_records(Path("later.jsonl"), category_papers.generate_papers(50, seed=1))
    for file, text in files.items():
        Path(file).write_text(text, encoding="utf-8")
    commands = [
        shlex.split(line) for line in re.findall(r"^paperwire ((?:classify|train|eval) .*)", page, re.M)
    ]
    assert len(commands) >= 3
    for words in commands:
        events, _ = run_command(*words)
        assert Path(words[-1]).stat().st_size if words[-2] in ("-o", "--report") else name in events[0]
