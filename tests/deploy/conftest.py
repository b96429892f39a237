import pytest

from streams.demo import SAMPLES
from tests.support.commands import parse_json_lines, run_paperwire, to_json_lines
from tests.support.fixtures import *  # noqa: F403

ODD_PAPERS = [
    {
        "id": "full",
        "title": "Graphs",
        "authors": ["A. Author"],
        "published": "2020-02",
        "doi": "10.1/x",
        "size": 1,
    },
    {
        "id": "bare",
        "keywords": "zzz",
        "published": "1999",
        "size": {"is": ["an", {"object": "here"}]},
        "a..b": None,
    },
]


@pytest.fixture(scope="session")
def events():
    """Real events, with every shipped model, and slimmed."""
    papers = SAMPLES.read_text() + to_json_lines(ODD_PAPERS)
    full = run_paperwire(None, "classify", "-", "--model", "dewey", "--model", "impact", stdin=papers)
    slim = run_paperwire(None, "classify", "--text", "Neural networks", "--omit", "paper,evidence")
    return parse_json_lines(full.stdout + slim.stdout)
