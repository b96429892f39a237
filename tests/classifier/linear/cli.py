"""Runs commands in the test process, so that compiled code is loaded only once."""

from typer.testing import CliRunner

from paperwire.cli.main import create_cli
from tests.support.commands import parse_json_lines, to_json_lines


def run_command(*arguments):
    """Return the JSON lines on standard output, and the text on standard error."""
    result = CliRunner().invoke(create_cli(arguments[0]), list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return parse_json_lines(result.stdout), result.stderr


def write_records(path, records):
    path.write_text(to_json_lines(records))
    return path
