"""Encoding of events as JSON Lines, a JSON array or CSV."""

from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from paperwire.output.columns import COLUMNS, get_display_name, has_key, merge_topics
from schemas.event import Emerging, Event
from schemas.formats.spreadsheet import BOM, encode_csv_rows
from schemas.paper import Withdrawal

Result = Event | Withdrawal

_JSON_ENCODER = msgspec.json.Encoder()

# Programs read these files by position, so add new columns only at the end.
_MODEL_COLUMNS = "emerging dewey dewey_candidates impact_probability impact_percentile author_fields"
_WIDE_COLUMNS = (
    f"id title topics topic_uris broader broader_uris {_MODEL_COLUMNS} paper_id published authors link "
    "all_topics all_topic_uris broader_names emerging_uris categories category_labels"
)
_LONG_COLUMNS = (
    f"id title label uri score {_MODEL_COLUMNS} paper_id published authors link "
    "name kind categories category_labels"
)


class EventFormatter:
    """An output consists of `header`, the encoded batches with `separator` between them, and `footer`."""

    header = separator = footer = b""

    def encode(self, results: Sequence[Result]) -> bytes:
        raise NotImplementedError


class JsonLinesFormatter(EventFormatter):
    def encode(self, results: Sequence[Result]) -> bytes:
        return self.join_documents(list(map(_JSON_ENCODER.encode, results)))

    def join_documents(self, documents: list[bytes]) -> bytes:
        """Return the batch for events that are already encoded as JSON."""
        return b"\n".join([*documents, b""])


class JsonArrayFormatter(JsonLinesFormatter):
    header, separator, footer = b"[\n", b",\n", b"\n]\n"

    def join_documents(self, documents: list[bytes]) -> bytes:
        return self.separator.join(documents)


class CsvFormatter(EventFormatter):
    """One row a paper or, if `is_long`, one row a topic. The first batch determines the models' columns."""

    def __init__(self, delimiter: str, is_long: bool) -> None:
        self._delimiter, self._is_long = delimiter, is_long
        self._has_encoded = False
        self._select_columns([])

    def encode(self, results: Sequence[Result]) -> bytes:
        events = [result for result in results if isinstance(result, Event)]
        if events and not self._has_encoded:
            self._select_columns(events)
            self._has_encoded = True
        return encode_csv_rows((row for event in events for row in self._build_rows(event)), self._delimiter)

    def _select_columns(self, events: Sequence[Event]) -> None:
        self._names = [
            name
            for name in (_LONG_COLUMNS if self._is_long else _WIDE_COLUMNS).split()
            if name not in COLUMNS
            or not (key := COLUMNS[name].event_key)
            or any(has_key(event, key) for event in events)
        ]
        self._paper_columns = {name: COLUMNS[name] for name in self._names if name in COLUMNS}
        self.header = BOM + self._delimiter.join(self._names).encode() + b"\r\n"

    def _build_rows(self, event: Event) -> Iterator[Iterator[Any]]:
        cells = {
            name: "; ".join(value) if type(value := column.read(event)) is list else value
            for name, column in self._paper_columns.items()
        }
        topics = merge_topics(event) if self._is_long else []
        for topic in topics:
            topic_cells = {
                "label": topic.label,
                "uri": topic.uri or "",
                "score": topic.score,
                "name": get_display_name(topic),
                "kind": "emerging" if isinstance(topic, Emerging) else "topic",
            }
            yield map((cells | topic_cells).get, self._names)
        if not topics:
            yield map(cells.get, self._names)
