"""Conversion of a command's parameters to flags, each of which is also a `PAPERWIRE_*` variable."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any, get_args, get_origin, get_type_hints

import typer
from typer.models import OptionInfo

from schemas.options import from_environment, get_flag_name, get_variable_name


def expand_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Wrap `command` so that typer sees one flag for each field of a parameter whose type is a dataclass.

    The dataclass's optional `HEADING` attribute is the title of those flags in the help.
    """
    groups: dict[str, Any] = {}
    parameters = []
    for name, parameter in inspect.signature(command).parameters.items():
        if dataclasses.is_dataclass(parameter.annotation):
            groups[name] = parameter.annotation
            parameters += _build_parameters(parameter.annotation)
            continue
        for info in get_args(parameter.annotation):
            if isinstance(info, OptionInfo):
                info.envvar, info.show_envvar = info.envvar or get_variable_name(name), False
        parameters.append(parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY))

    @functools.wraps(command)
    def run_command(**values: Any) -> None:
        for name, group in groups.items():
            flag_values = {field.name: values.pop(field.name) for field in dataclasses.fields(group)}
            values[name] = from_environment(group, **flag_values)
        command(**values)

    run_command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run_command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run_command


def _build_parameters(group: Any) -> list[inspect.Parameter]:
    hints = get_type_hints(group)
    parameters = []
    for field in dataclasses.fields(group):
        hint = list[str] if get_origin(hints[field.name]) is tuple else hints[field.name]
        name = get_flag_name(field.name)
        shows_default = field.default and hint is not bool
        info = typer.Option(
            f"{name}/--no-{name[2:]}" if field.default is True else name,
            help=field.metadata["help"] + (f" Default: {field.default}." if shows_default else ""),
            metavar=field.metadata["metavar"],
            show_default=False,
            rich_help_panel=getattr(group, "HEADING", None),
        )
        annotation = Annotated[hint | None, info]  # type: ignore[valid-type]
        parameters.append(
            inspect.Parameter(field.name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        )
    return parameters
