from pathlib import Path

import pytest

from schemas.formats import read_records
from schemas.normalisation.options import ReadOptions


@pytest.fixture
def samples():
    return Path(__file__).with_name("samples")


@pytest.fixture
def read(tmp_path):
    """A function that saves text or bytes under a file name and returns the file's records."""

    def read_content(name, content, **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(read_records(tmp_path / name, ReadOptions(**options)))

    return read_content
