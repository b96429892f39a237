"""The source of a model's arrays: a bundle, or the builder of one that is being trained."""

from typing import Any, Protocol

import numpy as np

from classifier.array_types import convert_fields


class ModelData(Protocol):
    @property
    def strings(self) -> dict[str, Any]: ...

    @property
    def parameters(self) -> dict[str, Any]: ...

    def array(self, name: str) -> np.ndarray: ...


def load_arrays[T](tuple_class: type[T], model: ModelData) -> T:
    """Return a named tuple of the arrays that its field names identify in `model`."""
    return convert_fields(tuple_class(*map(model.array, tuple_class._fields)))  # type: ignore[attr-defined]
