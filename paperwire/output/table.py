"""Rendering of events as a terminal table, one batch at a time."""

from collections.abc import Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from classifier.text.clean import clean
from paperwire.output.columns import get_display_name, get_local_id, get_title, merge_topics
from paperwire.output.formats import EventFormatter, Result
from paperwire.output.text import strip_control_characters
from schemas.event import Event

_MAX_TOPICS = 10
_MAX_BROADER_TOPICS = 5
_MAX_DEWEY_CANDIDATES = 3
_MAX_AUTHORS = 4
_MAX_TITLE_LENGTH = 300


class TableFormatter(EventFormatter):
    def __init__(self) -> None:
        self._console = Console(force_terminal=True, highlight=False)
        self.separator = self._render(Text("─" * self._console.width, "dim"))
        self.header = self._render_row(Text("Paper", "bold"), Text("Topics", "bold")) + self.separator

    def encode(self, results: Sequence[Result]) -> bytes:
        return self.separator.join([self._render_row(*_build_cells(result)) for result in results])

    def _render_row(self, paper_cell: Text, topics_cell: Text) -> bytes:
        table = Table.grid(padding=(0, 2), expand=True)
        table.add_column(ratio=2, overflow="fold")
        table.add_column(ratio=3, overflow="fold")
        table.add_row(paper_cell, topics_cell)
        return self._render(table)

    def _render(self, renderable: Table | Text) -> bytes:
        with self._console.capture() as capture:
            self._console.print(renderable)
        return capture.get().encode(self._console.encoding, "replace")


def _create_text(untrusted_text: str, style: str = "") -> Text:
    return Text(strip_control_characters(untrusted_text), style)


def _build_cells(result: Result) -> tuple[Text, Text]:
    if not isinstance(result, Event):
        return _create_text(result.id, "dim"), Text("withdrawn", "yellow")
    title = _create_text(clean(get_title(result)[:_MAX_TITLE_LENGTH]), "bold")
    paper_cell = Text("\n").join(filter(None, [title, _create_text(get_local_id(result), "dim")]))
    topics = merge_topics(result)
    topics_cell = Text(", ").join(
        Text.assemble(_create_text(get_display_name(topic), "cyan"), (f"\xa0{topic.score:.2f}", "dim"))
        for topic in topics[:_MAX_TOPICS]
    ) or Text("no topics", "dim")
    if len(topics) > _MAX_TOPICS:
        topics_cell.append(f" and {len(topics) - _MAX_TOPICS} more", "dim")
    for heading, detail in _format_details(result).items():
        if detail:
            topics_cell.append(f"\n{heading}: ", "dim").append(_create_text(detail))
    return paper_cell, topics_cell


def _format_details(event: Event) -> dict[str, str]:
    """Return the lines shown under the topics, by heading."""
    details = {
        "broader": ", ".join(map(get_display_name, event.broader[:_MAX_BROADER_TOPICS])),
        "categories": ", ".join(
            f"{category.id} {category.label}\xa0{category.score:.2f}" for category in event.categories or ()
        ),
    }
    if dewey := event.dewey:
        candidates = ", ".join(
            f"{candidate.notation} {candidate.score:.2f}"
            for candidate in dewey.candidates[:_MAX_DEWEY_CANDIDATES]
        )
        details["dewey"] = f"{dewey.class_ or 'unsure'} {dewey.caption or ''}".strip() + f" ({candidates})"
    if impact := event.impact:
        details["impact"] = f"{impact.probability:.2f}, percentile {impact.percentile}"
    authors = [author for author in event.author_fields or () if author.fields][:_MAX_AUTHORS]
    details["authors"] = ", ".join(f"{author.author} ({author.fields[0].label})" for author in authors)
    return details
