"""The `paperwire` command."""

import os
import sys
from importlib import import_module

import typer

from paperwire.cli.flags import expand_option_groups
from paperwire.cli.signals import handle_termination_signals
from schemas.errors import PaperwireError

# The module of `paperwire.cli` that defines each command: `train topics` is its `train_topics_command`.
COMMANDS = {
    "demo": "demo",
    "classify": "classify",
    "worker": "worker",
    "publish": "publish",
    "harvest": "harvest",
    "tail": "tail",
    "status": "status",
    "dead list": "dead",
    "dead redrive": "dead",
    "dead discard": "dead",
    "replay": "replay",
    "map": "concept_map",
    "authors": "authors",
    "vocabulary": "vocabulary",
    "train topics": "topics",
    "train categories": "categories",
    "train dewey": "dewey",
    "train impact": "impact",
    "train authors": "authors",
    "train sentiment": "sentiment",
    "eval topics": "topics",
    "eval categories": "categories",
    "eval dewey": "dewey",
    "eval impact": "impact",
    "eval authors": "authors",
    "eval sentiment": "sentiment",
    "install gensim": "install",
}
GROUPS = {
    "dead": "Inspect and retry the records that could not be classified.",
    "train": "Build a model from your own papers.",
    "eval": "Measure a model against labelled papers.",
    "install": "Install an optional dependency that pip cannot build.",
}
TRAIN_EXTRA = {"lightgbm", "matplotlib", "simplemma", "sklearn", "spacy"}
_EXTRA_BY_PACKAGE = dict.fromkeys(TRAIN_EXTRA, "train") | {"pyarrow": "parquet"}


def create_cli(first_argument: str = "") -> typer.Typer:
    """Build the command line. If `first_argument` names a command or group, import only its modules."""
    selected_commands = [command for command in COMMANDS if command.split()[0] == first_argument]
    cli = typer.Typer(
        help="Research papers in, topics out. Every option is also a PAPERWIRE_* variable.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode="rich" if selected_commands else None,  # rich doubles the time of `paperwire --help`
        context_settings={"max_content_width": 120},
    )
    cli.callback()(lambda: None)
    groups = {"": cli}
    for command in selected_commands or COMMANDS:
        group, _, name = command.rpartition(" ")
        if group not in groups:
            groups[group] = typer.Typer(help=GROUPS[group], no_args_is_help=True)
            cli.add_typer(groups[group], name=group)
        module = import_module(f"paperwire.cli.{COMMANDS[command]}")
        function = getattr(module, command.replace(" ", "_") + "_command")
        groups[group].command(name)(expand_option_groups(function))
    return cli


def main() -> None:
    if sys.argv[1:2] not in (["train"], ["eval"]):
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # idle BLAS threads busy-wait at start-up
    with handle_termination_signals():
        try:
            create_cli(*sys.argv[1:2])(prog_name="paperwire")
        except PaperwireError as error:
            sys.exit(f"paperwire: {error}")
        except OSError as error:
            sys.exit(f"paperwire: {_describe_os_error(error)}.")
        except ModuleNotFoundError as error:
            if remedy := _describe_missing_package((error.name or "").partition(".")[0]):
                sys.exit(f"paperwire: {remedy}")
            raise


def _describe_os_error(error: OSError) -> str:
    if error.errno is None and str(error).endswith("written"):  # numpy reports a short write without errno
        return f"a file could not be written completely ({error}). Check that the disk is not full"
    return f"{error.filename}: {error.strerror}" if error.filename else str(error.strerror or error)


def _describe_missing_package(package: str) -> str | None:
    """Return how to get the optional dependency `package`, or None if it is not optional."""
    if sys.platform == "win32" and package in ("faust", "mode", "aiohttp"):
        return "this command runs a worker, which needs Linux or macOS. On Windows, use WSL."
    if package == "gensim":
        return "this command needs gensim. Run: paperwire install gensim"
    if extra := _EXTRA_BY_PACKAGE.get(package):
        return (
            f"this command needs {package}, which comes with the {extra} extra. "
            f'In a checkout of paperwire, run: pip install ".[{extra}]"'
        )
    return None
