"""Prints the event's JSON Schema: python deploy/schema/generate.py > deploy/schema/event.json"""

import json
from typing import Any

import msgspec

from schemas.event import SCHEMA, Event


def event_schema() -> dict[str, Any]:
    schema = msgspec.json.schema(Event)
    event = schema["$defs"]["Event"]
    event["properties"]["schema"] = {"const": SCHEMA}
    # A field with a default is always written, unless that default is UNSET.
    event["required"] = [
        each.encode_name for each in msgspec.structs.fields(Event) if each.default is not msgspec.UNSET
    ]
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


if __name__ == "__main__":
    print(json.dumps(event_schema(), indent=2))
