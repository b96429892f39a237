"""The syntax of BibTeX: splitting a file into blocks, and parsing a block with the offsets of its fields.

The writer edits entries in place, which needs offsets that bibtexparser does not give.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from schemas.errors import InvalidPaperError
from schemas.limits import MAX_BYTES

_BLOCK_TYPE = r"[ \t]?(\w[\w ]{1,30}+)\t?([{(])"
BLOCK_HEADER = re.compile(f"@{_BLOCK_TYPE}")
# A block starts a line, follows the previous block (IEEE Xplore) or is recognised by its citation key.
_BLOCK_START = re.compile(
    rf"(?:^[ \t\ufeff]*+|\}}[ \t,]*+)@(?={_BLOCK_TYPE})|@(?=\w{{2,30}}\{{[^\s,{{}}]{{1,200}}+,)"
)
_COMMENT_LINE = re.compile(r"[ \t\ufeff]*+%")
_COMMENT_BLOCK = re.compile(r"@[ \t]?comment\s*\{", re.IGNORECASE)
_MAX_NESTED_BLOCKS = 8

_GAP = r"(?:\s++|%[^\r\n]*+)*+"
_CITATION_KEY = re.compile(r"\s*+([^,=]*+),|\s*+([^\s,=})]*+)(?=\s*+[})])")
_SEPARATOR = re.compile(r"(?:[\s,]++|%[^\r\n]*+)*+")
_FIELD_NAME = re.compile(r'([^=,{}"]++)=\s*+')
_BARE_VALUE = re.compile(r'[^,#{}"=\r\n%)]*+')
_VALUE_END = re.compile(rf"{_GAP}(?:(#)\s*+|(?=[,}})]|\Z))")
_DELIMITER = re.compile(r'[{}"]')
_DELIMITER_OR_ESCAPE = re.compile(r'\\.|[{}"]', re.DOTALL)


class BibtexField(NamedTuple):
    name: str
    """In lower case, with underscores for hyphens and spaces."""
    parts: list[str]
    """The operands of `#`, each with its braces or quotes."""
    start: int
    end: int


class BibtexEntry(NamedTuple):
    entry_type: str
    citation_key: str
    fields: list[BibtexField]
    end: int
    """The offset after the closing delimiter."""


class _OpenBlock(NamedTuple):
    start_index: int
    outer_depth: int
    is_comment: bool


def split_blocks(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Yield the line number and text of each block, with the text that follows it up to the next block.

    What looks like a block inside `@comment{…}` or a field's value stays part of the outer block. An outer
    block that is never closed is yielded alone, so that it does not hide the blocks after it.
    """
    texts: list[str] = []  # buffered while a block is open
    starts: list[tuple[int, int]] = []  # the index in `texts` and the line number of each outermost block
    open_blocks: list[_OpenBlock] = []
    depth = size = 0
    for line_number, text in _split_at_block_starts(lines):
        balance = text.count("{") - text.count("}")
        is_comment = bool(_COMMENT_BLOCK.match(text))
        if text.startswith("@") and balance >= _get_min_open_braces(is_comment):
            open_blocks.append(_OpenBlock(len(starts), depth, is_comment))
        starts.append((len(texts), line_number))
        texts.append(text)
        depth += balance
        size += len(text)
        while open_blocks:
            block = open_blocks[-1]
            if depth <= block.outer_depth:
                if -balance >= _get_min_open_braces(block.is_comment):
                    del starts[block.start_index + 1 :]
            elif block.is_comment or len(starts) - block.start_index <= _MAX_NESTED_BLOCKS:
                break
            open_blocks.pop()
        if not open_blocks or size > MAX_BYTES:
            yield from _join_blocks(texts, starts)
            texts, starts, open_blocks, size = [], [], [], 0
    yield from _join_blocks(texts, starts)


def _get_min_open_braces(is_comment: bool) -> int:
    """Return how many braces enclose a nested block: the comment's, or the entry's and the value's."""
    return 1 if is_comment else 2


def _join_blocks(texts: list[str], starts: list[tuple[int, int]]) -> Iterator[tuple[int, str]]:
    for (start, line_number), (end, _) in pairwise([*starts, (len(texts), 0)]):
        yield line_number, "".join(texts[start:end])


def _split_at_block_starts(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Split before each possible block. Text is also split once it exceeds `MAX_BYTES`."""
    parts: list[str] = []
    first_line, size = 1, 0
    for line_number, line in enumerate(lines, 1):
        offset = 0
        if "@" in line and not _COMMENT_LINE.match(line):
            for match in _BLOCK_START.finditer(line):
                yield first_line, "".join([*parts, line[offset : match.end() - 1]])
                parts, first_line, size, offset = [], line_number, 0, match.end() - 1
        parts.append(line[offset:])
        size += len(line) - offset
        if size > MAX_BYTES:
            yield first_line, "".join(parts)
            parts, first_line, size = [], line_number + 1, 0
    yield first_line, "".join(parts)


def parse_entry(text: str, header: re.Match[str]) -> BibtexEntry:
    """Parse the entry or `@string` whose `BLOCK_HEADER` matched in `text`, or raise `InvalidPaperError`."""
    try:
        return _parse_entry(text, header, _DELIMITER)
    except InvalidPaperError:
        # BibTeX counts \{ and \" as delimiters, but many exporters write them as escapes.
        return _parse_entry(text, header, _DELIMITER_OR_ESCAPE)


def _parse_entry(text: str, header: re.Match[str], delimiter: re.Pattern[str]) -> BibtexEntry:
    entry_type, closing = header[1].strip().lower(), "}" if header[2] == "{" else ")"
    citation_key, offset = "", header.end()
    if key_match := _CITATION_KEY.match(text, offset):
        citation_key, offset = (key_match[1] or key_match[2] or "").strip(), key_match.end()
    fields: list[BibtexField] = []
    while True:
        offset = _skip_pattern(_SEPARATOR, text, offset)
        if text.startswith(closing, offset):
            return BibtexEntry(entry_type, citation_key, fields, offset + 1)
        name_match = _FIELD_NAME.match(text, offset)
        if not name_match:
            excerpt = text[offset : offset + 40].strip()
            raise _create_syntax_error(
                f"expected name = value, not {excerpt!r}" if excerpt else f"its closing {closing} is missing"
            )
        name = name_match[1].strip().rpartition("\n")[2].strip().lower().replace("-", "_").replace(" ", "_")
        parts, end = _parse_value(text, name_match.end(), name, delimiter)
        fields.append(BibtexField(name, parts, offset, end))
        offset = end


def _parse_value(text: str, offset: int, name: str, delimiter: re.Pattern[str]) -> tuple[list[str], int]:
    """Return the parts of the value that starts at `offset`, and the offset after the last part."""
    parts = []
    while True:
        if text.startswith(("{", '"'), offset):
            end = _find_closing_delimiter(text, offset, name, delimiter)
        else:
            end = offset + len(text[offset : _skip_pattern(_BARE_VALUE, text, offset)].rstrip())
        parts.append(text[offset:end])
        end_match = _VALUE_END.match(text, end)
        if not end_match:
            raise _create_syntax_error(f"a comma is missing after the field {name[:40]}")
        if not end_match[1]:
            return parts, end
        offset = end_match.end()


def _find_closing_delimiter(text: str, start: int, name: str, delimiter: re.Pattern[str]) -> int:
    """Return the offset after the brace or quote that closes the one at `start`."""
    closing, depth = "}" if text[start] == "{" else '"', 0
    for match in delimiter.finditer(text, start + 1):
        if match[0] == closing and depth <= 0:
            return match.end()
        depth += (match[0] == "{") - (match[0] == "}")
    raise _create_syntax_error(f"the value of the field {name[:40]} has no closing {closing}")


def _skip_pattern(pattern: re.Pattern[str], text: str, offset: int) -> int:
    match = pattern.match(text, offset)
    return match.end() if match else offset


def _create_syntax_error(cause: str) -> InvalidPaperError:
    return InvalidPaperError("undecodable", f"the entry is malformed: {cause}")
