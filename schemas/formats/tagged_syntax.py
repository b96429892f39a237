"""Splitting a file of tagged lines into records."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from schemas.errors import InvalidFileError, InvalidPaperError
from schemas.formats.segments import Segment
from schemas.formats.source import InputFile
from schemas.limits import MAX_BYTES, create_size_error

_RECORD_NUMBER = re.compile(r"<?\d+\.? ?>?")


@dataclass(frozen=True, kw_only=True)
class TaggedSyntax:
    layout: str
    tag_pattern: re.Pattern[str]
    """Matches up to the value, with the tag as group 1. Any other line continues the value above it."""
    start_tag: str
    """Occurs once in each record. It need not come first if there is an `end_tag`."""
    end_tag: str = ""
    title_tags: tuple[str, ...] = ()
    """Tags that show that lines before `start_tag` belong to a record."""
    list_tags: tuple[str, ...] = ()
    """Tags whose continuation lines are separate items."""
    file_tags: tuple[str, ...] = ()
    """Tags of the file's header and footer."""
    ignored_line: re.Pattern[str] | None = None
    has_preamble: bool = False
    """Whether tags before the first `start_tag` are ignored."""


def split_records(source: InputFile, syntax: TaggedSyntax) -> Iterator[Segment[str]]:
    """Yield the segments of `source`. A record maps each lower-case tag to its values, joined by LF."""
    source.layout = syntax.layout
    match_tag, start_tag, end_tag = syntax.tag_pattern.match, syntax.start_tag, syntax.end_tag
    lines: list[str] = []  # of the current segment
    fields: dict[str, list[str]] = {}  # empty between records
    parts: list[str] = []  # of the current field
    tag = ""
    first_line = size = end_line = 0
    is_skipping = syntax.has_preamble  # up to the next `start_tag`

    def flush_segment(record: dict[str, str] | InvalidPaperError | None = None) -> Segment[str]:
        nonlocal lines, fields, size
        segment = Segment("".join(lines), first_line, record)
        lines, fields, size = [], {}, 0
        return segment

    def is_stray() -> bool:
        """Return whether `fields` are tags between records, such as those that Ovid puts after ER."""
        return bool(end_tag) and fields.keys().isdisjoint((start_tag, *syntax.title_tags))

    for line_number, line in enumerate(source.iter_lines(verbatim=True), 1):
        if size > MAX_BYTES:
            is_skipping |= bool(fields)
            yield flush_segment(create_size_error() if fields else None)
        if match := match_tag(line):
            tag = match[1].lower()
            if tag == start_tag:
                is_skipping = False
                if start_tag in fields or (fields and not end_tag):
                    yield flush_segment(_join_fields(fields))
            if tag == end_tag and fields:
                lines.append(line)
                end_line = line_number
                yield flush_segment(_join_fields(fields))
                continue
            if not fields and not is_skipping and tag != end_tag and tag not in syntax.file_tags:
                if lines:
                    yield flush_segment()
                first_line, fields[tag] = line_number, []
            if fields:
                parts = fields.setdefault(tag, [])
                parts += "\n", line[match.end() :].strip()
        elif fields:
            value = line.strip().lstrip("\ufeff")
            if not value:
                if end_line and first_line == end_line + 1 and is_stray():
                    fields = {}
            elif _RECORD_NUMBER.fullmatch(value) and is_stray():
                fields = {}
            elif syntax.ignored_line and syntax.ignored_line.match(value):
                fields = {} if is_stray() else fields
                parts = [""]  # also discards the lines that continue this one
            else:
                # The text cleaner rejoins a word that is hyphenated at a line break.
                parts += "\n" if tag in syntax.list_tags or parts[-1].endswith("-") else " ", value
        lines.append(line)
        size += len(line)

    if not first_line:
        excerpt = source.head_text.strip()[:40]
        raise InvalidFileError(
            f"no record starts with a {start_tag.upper()} line; the text starts {excerpt!r}"
        )
    if not fields or (is_stray() and first_line == end_line + 1):
        yield flush_segment()
    elif end_tag:
        detail = f"the file ends inside this record, before its {end_tag.upper()} line"
        yield flush_segment(InvalidPaperError("undecodable", detail))
    else:
        yield flush_segment(create_size_error() if size > MAX_BYTES else _join_fields(fields))


def _join_fields(fields: dict[str, list[str]]) -> dict[str, str]:
    return {tag: value for tag, parts in fields.items() if (value := "".join(parts).strip())}
