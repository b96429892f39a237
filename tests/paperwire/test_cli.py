"""The command line as a whole: help, start-up imports and variables."""

import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from paperwire.cli import demo
from paperwire.cli.main import COMMANDS, create_cli


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command):
    result = CliRunner().invoke(create_cli(), [*command.split(), "--help"])
    assert result.exit_code == 0
    assert "Usage" in result.output


def list_imported_modules(program):
    prelude = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr))\n"
    process = subprocess.run(
        [sys.executable, "-c", prelude + program], capture_output=True, text=True, check=True
    )
    return set(process.stderr.split())


def test_help_imports_no_slow_library():
    modules = list_imported_modules("sys.argv[1:] = ['--help']; from paperwire.cli.main import main; main()")
    assert "typer" in modules
    assert modules.isdisjoint({"numpy", "numba", "faust", "confluent_kafka"})


def test_classifying_loads_no_broker_client_and_no_training_library():
    modules = list_imported_modules(
        "sys.argv[1:] = 'classify --text robots --model dewey --model impact'.split()\n"
        "from paperwire.cli.main import main; main()"
    )
    assert "numba" in modules
    assert modules.isdisjoint({"faust", "confluent_kafka", "sklearn", "gensim", "spacy", "pyarrow", "pandas"})


def test_flag_overrides_its_variable():
    def count_topics(*flags):
        arguments = ["classify", "--text", "Data mining, computer vision and machine learning", *flags]
        command = [sys.executable, "-m", "paperwire", *arguments]
        event = json.loads(subprocess.check_output(command))
        return len(event["topics"])

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PAPERWIRE_TOP", "1")
        assert (count_topics(), count_topics("--top", "2")) == (1, 2)


@pytest.mark.parametrize("name", ["schemas", "classifier"])
def test_module_that_shadows_a_package_is_named(name, tmp_path):
    (tmp_path / f"{name}.py").write_text("")
    (tmp_path / "script.py").write_text("import paperwire\npaperwire.Pipeline()")
    process = subprocess.run([sys.executable, tmp_path / "script.py"], capture_output=True, text=True)
    assert f"{tmp_path / name}.py shadows paperwire's own package '{name}'. Rename it" in process.stderr


def test_demo_suggests_commands_that_run_without_an_activated_environment(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(sys, "argv", [str(tmp_path / ".venv/bin/paperwire"), "demo"])
    demo._print_next_steps(None)
    assert " .venv/bin/paperwire classify library.bib" in capsys.readouterr().err
