"""Binary MARC 21 (ISO 2709): the reader, and the writer that adds subject fields.

Fields are kept as bytes, so that the writer leaves existing ones unchanged in any character set.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

from schemas.errors import InvalidPaperError
from schemas.formats.marc_fields import (
    READ_TAGS,
    DataField,
    build_record,
    build_subject_fields,
    group_by_insertion_index,
)
from schemas.formats.segments import Segment, Subject, iter_raw_records
from schemas.formats.source import InputFile, RawRecords
from schemas.limits import MAX_BYTES, create_size_error

_RECORD_TERMINATOR, _FIELD_TERMINATOR, _SUBFIELD_DELIMITER = b"\x1d", b"\x1e", b"\x1f"
_PADDING = b"\r\n\t \x1a\0"
_LEADER_LENGTH, _DIRECTORY_ENTRY_LENGTH = 24, 12
_MAX_RECORD_LENGTH, _MAX_FIELD_LENGTH = 99_999, 9_999
_DIRECTORY_ENTRY = re.compile(rb"([ -~]{3})(\d{4})(\d{5})")
_CHARACTER_REFERENCE = re.compile("&#x([0-9A-Fa-f]{4}|0?[0-9A-Fa-f]{5});")
_ANSEL_CODE_SET = 0x45


class _BinaryRecord(NamedTuple):
    leader: bytes
    fields: list[tuple[str, bytes]]
    """Each field's tag and its data without the terminator, in the order of the directory."""
    is_utf8: bool

    def decode_text(self, data: bytes) -> str:
        if self.is_utf8:
            return data.decode(errors="surrogateescape")
        text = data.decode() if data.isascii() and b"\x1b" not in data else _decode_marc8(data)
        return _CHARACTER_REFERENCE.sub(lambda match: chr(int(match[1], 16)), text)

    def decode_field(self, tag: str, data: bytes) -> DataField:
        indicators, *subfields = data.split(_SUBFIELD_DELIMITER)
        return DataField(
            tag,
            indicators.decode("latin-1").ljust(2),
            [(chr(subfield[0]), self.decode_text(subfield[1:])) for subfield in subfields if subfield],
        )

    def encode_field(self, field: DataField) -> bytes:
        subfields = [
            code.encode() + (value.encode() if self.is_utf8 else _encode_marc8(value))
            for code, value in field.subfields
        ]
        return _SUBFIELD_DELIMITER.join([field.indicators.encode(), *subfields])


def read_marc(source: InputFile) -> RawRecords:
    return iter_raw_records(iter_segments(source))


def iter_segments(source: InputFile) -> Iterator[Segment[bytes]]:
    source.layout, source.unit = "catalogue", "record"
    record_number = 0
    for content in _split_at_terminators(source):
        data = content.lstrip(_PADDING)
        if len(data) < len(content):
            yield Segment(content[: len(content) - len(data)])
        if data:
            record_number += 1
            try:
                yield Segment(data, record_number, _read_record(data))
            except InvalidPaperError as error:
                yield Segment(data, record_number, error)


def _split_at_terminators(source: InputFile) -> Iterator[bytes]:
    """Ignore the lengths in leaders, so that a wrong one does not affect the records after it."""
    stream, remainder = source.open_binary(), b""
    while block := stream.read(2**17):
        *records, remainder = (remainder + block).split(_RECORD_TERMINATOR)
        yield from (record + _RECORD_TERMINATOR for record in records)
        if len(remainder) > MAX_BYTES:
            yield remainder
            remainder = b""
    yield remainder


def _read_record(data: bytes) -> dict[str, Any]:
    record = _parse_record(data)
    return build_record(
        record.leader.decode("latin-1"),
        {tag: record.decode_text(value) for tag, value in record.fields if tag < "010"},
        [record.decode_field(tag, value) for tag, value in record.fields if tag in READ_TAGS],
    )


def _parse_record(data: bytes) -> _BinaryRecord:
    if len(data) > MAX_BYTES:
        raise create_size_error()
    if not data.endswith(_RECORD_TERMINATOR):
        raise _create_syntax_error("it is truncated")
    directory, _, body = data[_LEADER_LENGTH:-1].partition(_FIELD_TERMINATOR)
    entries = _DIRECTORY_ENTRY.findall(directory)
    if not entries or len(entries) * _DIRECTORY_ENTRY_LENGTH != len(directory):
        raise _create_syntax_error("its directory is invalid")

    # Converting a file's character set moves the fields but not their offsets. Terminators stay reliable.
    values = body.removesuffix(_FIELD_TERMINATOR).split(_FIELD_TERMINATOR)
    if len(values) == len(entries):
        indexes = sorted(range(len(entries)), key=lambda index: entries[index][2])
        if len(body) > _MAX_RECORD_LENGTH:  # the offsets have overflowed
            indexes.sort()
        values = [value for _, value in sorted(zip(indexes, values, strict=True))]
    else:
        values = [body[int(offset) : int(offset) + int(length)] for _, length, offset in entries]
        if not all(value.endswith(_FIELD_TERMINATOR) for value in values):
            raise _create_syntax_error("its directory does not match its fields")
        values = [value[:-1] for value in values]
    fields = [(entry[0].decode(), value) for entry, value in zip(entries, values, strict=True)]
    return _BinaryRecord(data[:_LEADER_LENGTH], fields, data[9:10] == b"a" or _is_unmarked_utf8(data))


def _is_unmarked_utf8(data: bytes) -> bool:
    """Many systems write UTF-8 but leave leader/09 blank, which means MARC-8."""
    return b"\x1b" not in data and not data.isascii() and data.decode(errors="ignore").encode() == data


def _create_syntax_error(cause: str) -> InvalidPaperError:
    return InvalidPaperError("undecodable", f"the MARC record is malformed: {cause}")


def _decode_marc8(data: bytes) -> str:
    from pymarc import marc8_to_unicode

    try:
        return marc8_to_unicode(data, hide_utf8_warnings=True)
    except UnicodeDecodeError:
        raise _create_syntax_error("its text is not valid MARC-8") from None


@cache
def _load_ansel_codes() -> dict[str, bytes]:
    from pymarc.marc8_mapping import CODESETS

    codes = {chr(code_point): bytes([code]) for code, (code_point, _) in CODESETS[_ANSEL_CODE_SET].items()}
    return codes | {chr(code): bytes([code]) for code in range(0x20, 0x7F)}


def _encode_marc8(text: str) -> bytes:
    """Encode in ASCII and ANSEL. Other characters become references, as in MARC 21's lossless conversion."""
    if text.isascii():
        return text.encode()
    codes, encoded = _load_ansel_codes(), []
    for character in unicodedata.normalize("NFC", text):
        base, *accents = list(unicodedata.normalize("NFD", character))
        if not unicodedata.combining(base) and all(part in codes for part in (base, *accents)):
            encoded += [codes[part] for part in (*accents, base)]  # accents precede their letter
        else:
            encoded.append(b"&#x%04X;" % ord(character))
    return b"".join(encoded)


def add_subjects(segment: Segment[bytes], subjects: Sequence[Subject], encoding: str) -> bytes:
    """Return the record with fields for the new `subjects`. `encoding` is unused: each record has its own."""
    record = _parse_record(segment.content)
    data_fields = [record.decode_field(tag, value) for tag, value in record.fields if tag >= "010"]
    new_fields = build_subject_fields(data_fields, subjects)
    if not new_fields:
        return segment.content
    fields = list(record.fields)
    insertions = group_by_insertion_index([tag for tag, _ in fields], new_fields)
    for index in sorted(insertions, reverse=True):
        fields[index:index] = [(field.tag, record.encode_field(field)) for field in insertions[index]]
    return _encode_record(record.leader, fields)


def _encode_record(leader: bytes, fields: list[tuple[str, bytes]]) -> bytes:
    directory, offset = [], 0
    for tag, value in fields:
        directory.append(b"%s%04d%05d" % (tag.encode(), len(value) + 1, offset))
        offset += len(value) + 1
    base_address = _LEADER_LENGTH + _DIRECTORY_ENTRY_LENGTH * len(fields) + 1
    length = base_address + offset + 1
    if length > _MAX_RECORD_LENGTH or any(len(value) >= _MAX_FIELD_LENGTH for _, value in fields):
        raise InvalidPaperError(
            "too_large",
            f"with subjects, the record exceeds binary MARC's limit of {_MAX_RECORD_LENGTH:,} bytes, or "
            f"{_MAX_FIELD_LENGTH:,} in a field; MARCXML has no such limit",
        )
    header = b"%05d%s%05d%s%s" % (length, leader[5:12], base_address, leader[17:], b"".join(directory))
    return _FIELD_TERMINATOR.join([header, *(value for _, value in fields), _RECORD_TERMINATOR])
