import pytest

from tests.classifier.dewey.records import generate_records
from tests.classifier.linear.cli import run_command, write_records


@pytest.fixture(scope="session")
def dewey_model(tmp_path_factory):
    directory = tmp_path_factory.mktemp("dewey")
    run_command(
        "train",
        "dewey",
        write_records(directory / "in.jsonl", generate_records(5000)),
        "-o",
        directory / "model",
    )
    return directory / "model"
