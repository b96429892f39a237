import pytest

from tests.streams.harvest.repository import LocalRepository


@pytest.fixture(autouse=True)
def _isolate_environment(monkeypatch, tmp_path):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("PAPERWIRE_STATE", str(tmp_path / "state"))


@pytest.fixture
def repository():
    with LocalRepository(record_count=35) as server:
        yield server
