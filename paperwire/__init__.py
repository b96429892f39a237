"""paperwire: research papers in, topics out.

import paperwire

for event in paperwire.Pipeline().enrich(paperwire.read("library.bib")):
    print(event.id, [topic.name for topic in event.topics])
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from paperwire.shadowing import check_not_shadowed

if TYPE_CHECKING:
    from classifier.classifier import CSOClassifier
    from classifier.pipeline import Pipeline
    from paperwire.output.dataframe import to_dataframe
    from paperwire.reading import read
    from schemas.errors import PaperwireError
    from schemas.event import Event
    from schemas.paper import Paper, Rejected

__all__ = [
    "CSOClassifier",
    "Event",
    "Paper",
    "PaperwireError",
    "Pipeline",
    "Rejected",
    "read",
    "to_dataframe",
]

# Names are imported on first use, so that the command line starts without numba.
_MODULE_BY_NAME = {
    "CSOClassifier": "classifier.classifier",
    "Event": "schemas.event",
    "Paper": "schemas.paper",
    "PaperwireError": "schemas.errors",
    "Pipeline": "classifier.pipeline",
    "Rejected": "schemas.paper",
    "read": "paperwire.reading",
    "to_dataframe": "paperwire.output.dataframe",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULE_BY_NAME:
        raise AttributeError(f"module 'paperwire' has no attribute {name!r}")
    module_name = _MODULE_BY_NAME[name]
    check_not_shadowed("schemas")
    if module_name.startswith("classifier."):
        check_not_shadowed("classifier")
    globals()[name] = getattr(import_module(module_name), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
