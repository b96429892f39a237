"""Annotations that give an array's dtype and dimensions, from which kernels get their signatures.

An array of records is `Annotated[np.ndarray, dtype]`, and has one dimension.
"""

from typing import Annotated, Any, get_args, get_origin

import numpy as np

type Array[T: np.generic] = np.ndarray
type Matrix[T: np.generic] = np.ndarray
type Tensor[T: np.generic] = np.ndarray

_DIMENSION_COUNTS: dict[Any, int] = {Array: 1, Matrix: 2, Tensor: 3, Annotated: 1}


def parse_array_type(annotation: Any) -> tuple[np.dtype, int] | None:
    """Return the dtype and the number of dimensions that `annotation` gives, or None for another type."""
    dimension_count = _DIMENSION_COUNTS.get(get_origin(annotation))
    return (np.dtype(get_args(annotation)[-1]), dimension_count) if dimension_count else None


def convert_fields[T](arrays: T) -> T:
    """Return the named tuple `arrays` with each array read-only, C-contiguous and of its annotated dtype."""
    fields: Any = arrays
    converted = {}
    for name, annotation in type(arrays).__annotations__.items():
        if array_type := parse_array_type(annotation):
            converted[name] = freeze_array(getattr(arrays, name), array_type[0])
    return fields._replace(**converted)


def freeze_array(array: np.ndarray, dtype: type | np.dtype) -> np.ndarray:
    """Return a read-only, C-contiguous view. Numba compiles one specialisation for all such arrays."""
    view: np.ndarray = np.ascontiguousarray(array, dtype).view()
    view.flags.writeable = False
    return view
