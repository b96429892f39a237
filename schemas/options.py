"""Option groups: dataclasses whose fields are read from flags or `PAPERWIRE_*` variables."""

import dataclasses
import json
import os
from typing import Any, get_origin, get_type_hints

from schemas.errors import OptionError


def option(default: Any, help: str, *, metavar: str | None = None) -> Any:
    """Declare an option: a dataclass field with the `help` and `metavar` that the command line shows."""
    return dataclasses.field(default=default, metadata={"help": help, "metavar": metavar})


def get_variable_name(name: str) -> str:
    return f"PAPERWIRE_{name.upper()}"


def get_flag_name(name: str) -> str:
    return "--" + name.replace("_", "-")


def build_options[T](group: type[T], raw_values: dict[str, Any]) -> T:
    """Build `group` from `raw_values`, which may be strings. A tuple option accepts `a,b` or a JSON list."""
    import msgspec

    hints = get_type_hints(group)
    values = {}
    for name, value in raw_values.items():
        if name not in hints:
            raise OptionError(f"There is no option {name!r}. The options are: {', '.join(hints)}.")
        try:
            if get_origin(hints[name]) is tuple:
                value = _parse_list(value)
            elif isinstance(value, os.PathLike):
                value = os.fspath(value)
            values[name] = msgspec.convert(value, hints[name], strict=False)
        except (msgspec.ValidationError, ValueError) as error:
            raise OptionError(f"{get_flag_name(name)} ({get_variable_name(name)}): {error}") from None
    return group(**values)


def _parse_list(value: Any) -> list[str]:
    if isinstance(value, str):
        items = json.loads(value) if value.startswith("[") else value.split(",")
        return [item.strip() for item in map(str, items) if item.strip()]
    return [str(item) for item in value] if isinstance(value, list | tuple | set) else [str(value)]


def from_environment[T](group: type[T], /, **overrides: Any) -> T:
    """Build `group` from its `PAPERWIRE_*` variables and those `overrides` that are not None."""
    names = get_type_hints(group)
    variables = {
        name: os.environ[get_variable_name(name)] for name in names if os.environ.get(get_variable_name(name))
    }
    overrides = {name: value for name, value in overrides.items() if value is not None}
    return build_options(group, variables | overrides)


def to_environment(*groups: Any) -> dict[str, str]:
    """Return the variables from which `from_environment` rebuilds `groups` in a child process."""
    return {
        get_variable_name(name): value
        if isinstance(value, str)
        else ""
        if value is None
        else json.dumps(value)
        for group in groups
        for name, value in dataclasses.asdict(group).items()
    }
