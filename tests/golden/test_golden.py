"""Stored events that the current code must reproduce.

After a deliberate change to a shipped model, regenerate `samples.events.jsonl` and review its diff:

    paperwire classify streams/demo/samples.jsonl --model dewey --model impact -o samples.events.jsonl
"""

from pathlib import Path

from streams.demo import SAMPLES
from tests.support.commands import parse_json_lines, run_paperwire

GOLDEN_DIRECTORY = Path(__file__).parent
RELEASE_DIRECTORY = GOLDEN_DIRECTORY / "release-0.1"


def test_shipped_models_give_the_golden_events():
    result = run_paperwire(None, "classify", SAMPLES, "--model", "dewey", "--model", "impact")
    assert result.stdout == (GOLDEN_DIRECTORY / "samples.events.jsonl").read_text(encoding="utf-8")


def test_bundles_of_release_0_1_give_the_events_of_that_release():
    flags = [f"--model={RELEASE_DIRECTORY / kind}" for kind in ("topics", "dewey", "impact", "authors")]
    result = run_paperwire(None, "classify", RELEASE_DIRECTORY / "papers.jsonl", *flags)
    events = parse_json_lines(result.stdout)
    for topic in (topic for event in events for topic in event["topics"] + event["broader"]):
        assert topic.pop("name") == topic["label"]  # release 0.1 had no display names
    assert events == parse_json_lines((RELEASE_DIRECTORY / "events.jsonl").read_text(encoding="utf-8"))
