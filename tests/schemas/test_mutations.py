"""No damaged input raises an exception. Mutations are seeded by file name."""

import io
import json
import random
import re
import zipfile
from pathlib import Path

import msgspec
import openpyxl
import pytest

from schemas.paper import Rejected

FILES = sorted(path for name in ("samples", "cases") for path in Path(__file__).with_name(name).glob("[!.]*"))
MUTATION_COUNT = 20
INSERTIONS = [bytes([byte]) for byte in b'\0\xff{}[]<>"@&,;:=\\\n\t -'] + [
    b"",
    b"9" * 30,
    b"<x:y>",
    b"\\ud800",
]
JSON_VALUES = [None, True, 7, 1.5, "", "x", [], [None], [7], ["x"], [[]], [{}], {}, {"name": 7}, {"@id": []}]


def mutate_bytes(content, generator):
    """Insert a token and delete a span, or delete or move an XML element or a line."""
    if generator.random() < 0.6:
        start = generator.randrange(len(content))
        end = start + generator.choice([0, 0, 1, 9, 9999])
        return content[:start] + generator.choice(INSERTIONS) + content[end:]
    spans = [match.span(1) for match in re.finditer(rb"(?=(<([\w:-]+)[ >].*?</\2>|(?<=\n).*\n))", content)]
    start, end = generator.choice(spans or [(0, 1)])
    remainder = content[:start] + content[end:]
    target = min(generator.choice(spans or [(0, 1)])[0], len(remainder))
    return remainder[:target] + generator.choice([b"", content[start:end]]) + remainder[target:]


def mutate_json(value, generator):
    """Replace one nested value with a value of another type."""
    if not value or not isinstance(value, dict | list) or generator.random() < 0.1:
        return generator.choice(JSON_VALUES)
    copy = value.copy()
    key = generator.choice(list(copy) if isinstance(copy, dict) else range(len(copy)))
    copy[key] = mutate_json(copy[key], generator)
    return copy


def mutate_archive_member(content, generator):
    output = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as archive, zipfile.ZipFile(output, "w") as copy:
        target = generator.choice(
            [name for name in archive.namelist() if re.search("sheet|content|Strings", name)]
        )
        for name in archive.namelist():
            copy.writestr(
                name, mutate_bytes(archive.read(name), generator) if name == target else archive.read(name)
            )
    return output.getvalue()


def assert_well_formed(records):
    for record in records:
        assert record.detail if isinstance(record, Rejected) else record.id
        assert msgspec.json.encode(record)


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_damaged_file(read, path):
    generator = random.Random(path.name)
    for _ in range(MUTATION_COUNT):
        assert_well_formed(read(path.name, mutate_bytes(path.read_bytes(), generator)))


@pytest.mark.parametrize(
    "path", [path for path in FILES if path.suffix == ".json"], ids=lambda path: path.name
)
def test_json_with_values_of_wrong_types(read, path):
    generator, document = random.Random(path.name), json.loads(path.read_bytes())
    for _ in range(5 * MUTATION_COUNT):
        assert_well_formed(read(path.name, json.dumps(mutate_json(document, generator))))


@pytest.mark.parametrize("name", ["table.xlsx", "table.ods"])
def test_damaged_workbook_xml(read, samples, name):
    workbook, xlsx = openpyxl.Workbook(), io.BytesIO()
    for row in (["title", "year"], ["Routing", 2020], ["Caching", 2021]):
        workbook.active.append(row)
    workbook.save(xlsx)
    content = xlsx.getvalue() if name == "table.xlsx" else (samples / name).read_bytes()
    generator = random.Random(name)
    for _ in range(5 * MUTATION_COUNT):
        assert_well_formed(read(name, mutate_archive_member(content, generator)))
