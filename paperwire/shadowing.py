"""Detection of user modules that have the name of one of paperwire's top-level packages."""

import sys
from importlib.util import find_spec
from pathlib import Path


def check_not_shadowed(*package_names: str) -> None:
    """Raise ImportError if importing one of `package_names` would load a module that is not paperwire's."""
    install_directory = Path(__file__).resolve().parents[1]
    for name in package_names:
        if name in sys.modules:
            origin = getattr(sys.modules[name], "__file__", None)
        else:
            origin = getattr(find_spec(name), "origin", None)
        if origin is None or (path := Path(origin)).resolve().parent == install_directory / name:
            continue
        path = path.parent if path.stem == "__init__" else path
        raise ImportError(
            f"{path} shadows paperwire's own package {name!r}. Rename it, for example to my_{path.name}, "
            f"or move it out of {path.parent}.",
            name=name,
            path=origin,
        )
