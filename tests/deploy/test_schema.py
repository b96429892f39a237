import json
import runpy

import pytest
from jsonschema import Draft202012Validator

from tests.support.kafka import ROOT

SCHEMA = json.loads((ROOT / "deploy/schema/event.json").read_text())


def test_the_file_is_what_the_types_generate():
    generated = runpy.run_path(ROOT / "deploy/schema/generate.py")["event_schema"]()
    assert json.loads(json.dumps(generated)) == SCHEMA


def test_real_events_conform(events):
    Draft202012Validator.check_schema(SCHEMA)
    assert {"dewey", "impact"} <= set(events[0])
    assert events[0]["topics"]
    for event in events:
        Draft202012Validator(SCHEMA).validate(event)


@pytest.mark.parametrize("change", [{"schema": 2}, {"id": 1}, {"topics": [{"label": "no uri"}]}])
def test_other_shapes_do_not(events, change):
    assert not Draft202012Validator(SCHEMA).is_valid(events[0] | change)
