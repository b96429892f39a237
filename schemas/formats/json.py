"""JSON Lines, and JSON documents of any size."""

import io
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, BinaryIO, TextIO

from schemas.codec import decode
from schemas.errors import InvalidFileError, InvalidPaperError
from schemas.formats.chunks import CHUNK_BYTES, CHUNK_RECORDS, Chunk
from schemas.formats.envelopes import LIST_KEYS, assign_key, extract_records
from schemas.formats.source import InputFile, RawRecords
from schemas.formats.unsupported import check_json_format
from schemas.limits import MAX_BYTES, create_depth_error, create_size_error
from schemas.normalisation.json_layouts import is_schema_org_work
from schemas.normalisation.normaliser import Normaliser

_BLOCK_SIZE = 2**16
_SEPARATORS = re.compile(r"[\s,\ufeff]*")
_STRUCTURAL_TOKEN = re.compile(r'\\.|["\[\]{}]', re.DOTALL)
_DECODER = json.JSONDecoder(strict=False)


def read_json(source: InputFile) -> RawRecords:
    # RFC 8259 requires Unicode, so no statistical detection is needed.
    source.encoding = source.options.input_encoding or json.detect_encoding(source.head)
    normaliser = Normaliser(source.options)
    lines = [line.rstrip() for line in source.head_text.lstrip().split("\n", 20)[:20] if line.strip()]
    if not _is_json_lines(lines, source.suffix, normaliser):
        return enumerate(_DocumentParser(source, normaliser).iter_records(), 1)
    with suppress(InvalidPaperError):
        _check_format(decode(lines[0].encode()), normaliser)
    return _read_json_lines(source)


def _is_json_lines(lines: list[str], suffix: str, normaliser: Normaliser) -> bool:
    if not lines or lines[0] in ("{", "[") or lines[0].startswith("[{"):
        return False
    if suffix in (".jsonl", ".ndjson") or any(line[0] + line[-1] == "{}" for line in lines[1:4]):
        return lines[0][-1] != "," or suffix != ".json"
    try:
        return extract_records(decode(lines[0].encode()), normaliser) is None
    except InvalidPaperError:
        return False


def _check_format(value: Any, normaliser: Normaliser, depth: int = 0) -> None:
    """Refuse an unsupported format, judging by `value` and by the first values nested in an envelope."""
    if normaliser.options.field:
        return
    check_json_format(value)
    if depth < 4 and type(value) in (dict, list) and not normaliser.has_text(value):
        for child in value[:1] if type(value) is list else islice(value.values(), 20):
            _check_format(child, normaliser, depth + 1)


def _read_json_lines(source: InputFile) -> RawRecords:
    """Yield chunks of undecoded lines, so that several processes can share the decoding."""
    chunk_start, byte_count = 1, 0
    lines: list[bytes] = []
    try:
        for block in _iter_line_blocks(source):
            lines += io.BytesIO(block).readlines()
            byte_count += len(block)
            if len(lines) >= CHUNK_RECORDS or byte_count >= CHUNK_BYTES or not source.is_readable_now():
                yield chunk_start, Chunk("", positions=chunk_start, records=lines)
                chunk_start, byte_count, lines = chunk_start + len(lines), 0, []
    except Exception:
        yield chunk_start, Chunk("", positions=chunk_start, records=lines)  # the lines before the error
        raise
    yield chunk_start, Chunk("", positions=chunk_start, records=lines)


def _iter_line_blocks(source: InputFile) -> Iterator[bytes]:
    """Yield blocks of whole lines in UTF-8. A line over `MAX_BYTES` is truncated to just over it."""
    is_utf8 = source.encoding.startswith("utf-8") and (b"\n" in source.head or b"\r" not in source.head)
    stream: BinaryIO | TextIO = source.open_binary() if is_utf8 else source.open_text()
    read_block: Any = getattr(stream, "read1", stream.read)
    newline: Any = b"\n" if is_utf8 else "\n"
    while block := read_block(_BLOCK_SIZE):
        remainder = block[:0] if block.endswith(newline) else stream.readline(MAX_BYTES + 1)
        block += remainder
        while len(remainder) > MAX_BYTES and not remainder.endswith(newline):
            remainder = stream.readline(MAX_BYTES + 1)
        yield block if is_utf8 else block.encode(errors="surrogateescape")


class _DocumentParser:
    """An incremental parser, which decodes values up to `MAX_BYTES` whole and descends into larger ones."""

    def __init__(self, source: InputFile, normaliser: Normaliser) -> None:
        source.unit = "record"
        self._file = source.open_text()
        self._normaliser = normaliser
        self._buffer = ""
        self._offset = 0
        self._lines_before_buffer = 0
        self._is_format_checked = False

    def iter_records(self) -> Iterator[Any]:
        """Yield each record, or the `InvalidPaperError` that replaces it."""
        try:
            while self._skip_separators():
                yield from self._parse_value(0)
        except InvalidPaperError as error:  # outside any list, so the start of the next record is unknown
            raise self._create_syntax_error(error.detail, self._offset) from None

    def _parse_value(self, depth: int, key: str = "") -> Iterator[Any]:
        if self._skip_separators() == "[":
            records = self._parse_array()
            if key == "@graph":
                records = (node for node in records if type(node) is not dict or is_schema_org_work(node))
            yield from records
            return
        try:
            value = self._decode_value()
        except (InvalidPaperError, InvalidFileError) as error:  # too large or invalid as a whole
            if self._skip_separators() != "{" or depth > 2:
                raise
            yield from self._parse_object(depth, error)
            return
        if (nested_records := self._extract_records(value)) is not None:
            yield from nested_records
        elif not depth or self._normaliser.has_text(value):
            yield assign_key(key, value) if key else value

    def _parse_array(self) -> Iterator[Any]:
        self._offset += 1
        while self._skip_separators() != "]":
            try:
                value = self._decode_value()
            except InvalidPaperError as error:
                self._skip_value()
                yield error
            else:
                yield from [value] if (records := self._extract_records(value)) is None else records
        self._offset += 1

    def _parse_object(self, depth: int, error: InvalidPaperError | InvalidFileError) -> Iterator[Any]:
        """Yield the records among an object's members. If there are none, report `error` for the object."""
        self._offset += 1
        has_records = False
        while self._skip_separators() != "}":
            key = str(self._decode_value())
            if self._skip_separators() != ":":
                raise self._create_syntax_error("a colon is missing", self._offset)
            self._offset += 1
            opening = self._skip_separators()
            if opening == "{" or (opening == "[" and key.lower() in (*LIST_KEYS, "result")):
                for record in self._parse_value(depth + 1, key):
                    has_records = True
                    yield record
            else:
                self._skip_value()
        self._offset += 1
        if not has_records:
            if isinstance(error, InvalidFileError):
                raise error
            yield error

    def _extract_records(self, value: Any) -> list[Any] | None:
        if not self._is_format_checked:
            self._is_format_checked = True
            _check_format(value, self._normaliser)
        return extract_records(value, self._normaliser)

    def _skip_separators(self) -> str:
        """Advance to the next token and return its first character, or "" at the end of the file."""
        while True:
            self._offset = _SEPARATORS.match(self._buffer, self._offset).end()  # type: ignore[union-attr]
            if self._offset < len(self._buffer) or not self._fill_buffer():
                return self._buffer[self._offset : self._offset + 1]

    def _fill_buffer(self) -> bool:
        """Discard the consumed text and at least double the rest. Return False at the end of the file."""
        self._lines_before_buffer += self._buffer.count("\n", 0, self._offset)
        block = self._file.read(max(_BLOCK_SIZE, len(self._buffer) - self._offset))
        self._buffer, self._offset = self._buffer[self._offset :] + block, 0
        return bool(block)

    def _decode_value(self) -> Any:
        while True:
            try:
                value, end = _DECODER.raw_decode(self._buffer, self._offset)
                length = end - self._offset
                if end < len(self._buffer) or not self._fill_buffer():  # a number may continue in the file
                    self._offset += length
                    return value
            except RecursionError:
                raise create_depth_error() from None
            except json.JSONDecodeError as error:
                relative_position = error.pos - self._offset
                is_truncated = error.msg.startswith("Unterminated") or error.pos > len(self._buffer) - 16
                if is_truncated and len(self._buffer) - self._offset > MAX_BYTES:
                    raise create_size_error() from None
                if not is_truncated or not self._fill_buffer():
                    offset = self._offset + relative_position
                    excerpt = self._buffer[offset : offset + 20].partition("\n")[0]
                    cause = f"{error.msg.removesuffix(' at')} at {excerpt!a}"
                    if not excerpt or error.msg.startswith("Unterminated"):
                        cause = "it is truncated"
                    raise self._create_syntax_error(cause, offset) from None
            except UnicodeError:
                raise
            except ValueError:
                raise InvalidPaperError(
                    "unencodable", "the record contains a number with thousands of digits"
                ) from None

    def _skip_value(self) -> None:
        """Advance past one value without decoding it."""
        if self._skip_separators() not in '[{"':
            self._decode_value()
            return
        depth, in_string = 0, False
        while True:
            for token in _STRUCTURAL_TOKEN.finditer(self._buffer, self._offset):
                self._offset = token.end()
                in_string ^= token[0] == '"'
                depth += 0 if in_string else (token[0] in "[{") - (token[0] in "]}")
                if not depth and not in_string:
                    return
            self._offset = max(self._offset, len(self._buffer) - 1)
            if not self._fill_buffer():
                raise self._create_syntax_error("it is truncated", self._offset)

    def _create_syntax_error(self, cause: str, offset: int) -> InvalidFileError:
        line_number = self._lines_before_buffer + self._buffer.count("\n", 0, offset) + 1
        return InvalidFileError(
            f"the JSON is invalid, so the rest is not read: {cause}", "damaged_file", f"line {line_number}"
        )
