"""Kernels whose signatures come from their annotations.

Numba infers the types of named tuples on every call, which takes longer than most kernels do for one paper.
A typed kernel skips that step. Since its signature is known before any call, a first run can also compile
kernels in two processes, which exchange the results through the cache on disk.
"""

import gc
import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import wraps
from pkgutil import resolve_name
from typing import Any, cast, get_type_hints

import numba
import numpy as np
from numba._dispatcher import compute_fingerprint
from numba.core import config, types

from classifier.array_types import parse_array_type
from classifier.jit import jit_kernel
from classifier.jit_cache import is_cache_writable

_common_kernels: list[Any] = []
"""The dispatchers of `jit_typed` kernels that have been imported and not yet compiled side by side."""


def jit_typed[F: Callable[..., Any]](function: F) -> F:
    """As `jit_kernel`, for arguments that have exactly the annotated types, in C-contiguous arrays.

    Only Python can call it. Calls check only item sizes and dimensions, unless `NUMBA_BOUNDSCHECK=1`.
    """
    kernel: Any = jit_typed_lazily(function)
    _common_kernels.append(kernel.dispatcher)
    return cast(F, kernel)


def jit_typed_lazily[F: Callable[..., Any]](function: F) -> F:
    """As `jit_typed`, for a kernel that only some models call. It is never compiled in advance."""
    dispatcher, entry_point = cast(Any, jit_kernel(function)), None
    dispatcher._cache.is_linkable = False
    is_checked = vars(config)["BOUNDSCHECK"]
    checked_fingerprints: set[bytes] = set()

    @wraps(function)
    def call_kernel(*arguments: Any) -> Any:
        nonlocal entry_point
        if entry_point is None:
            entry_point = _load_entry_point(dispatcher)
        if is_checked and (fingerprint := compute_fingerprint(arguments)) not in checked_fingerprints:
            _check_arguments(dispatcher, arguments)
            checked_fingerprints.add(fingerprint)
        return entry_point(*arguments)

    vars(call_kernel)["dispatcher"] = dispatcher
    return cast(F, call_kernel)


def _convert_annotation(annotation: Any) -> Any:
    if array_type := parse_array_type(annotation):
        return types.Array(numba.from_dtype(array_type[0]), array_type[1], "C")
    if issubclass(annotation, tuple):
        field_types = get_type_hints(annotation, include_extras=True).values()
        return types.BaseTuple.from_types(list(map(_convert_annotation, field_types)), annotation)
    return numba.from_dtype(np.dtype(annotation))


def _get_signature(dispatcher: Any) -> tuple[Any, ...]:
    annotations = dispatcher.py_func.__annotations__
    return tuple(_convert_annotation(value) for name, value in annotations.items() if name != "return")


def _make_writable(numba_type: Any) -> Any:
    if isinstance(numba_type, types.BaseNamedTuple):
        tuple_type: Any = numba_type
        return types.BaseTuple.from_types(list(map(_make_writable, tuple_type)), tuple_type.instance_class)
    return numba_type.copy(readonly=False) if isinstance(numba_type, types.Array) else numba_type


def _check_arguments(dispatcher: Any, arguments: Sequence[Any]) -> None:
    for expected_type, argument in zip(dispatcher.signatures[0], arguments, strict=True):
        if (actual_type := _make_writable(numba.typeof(argument))) != expected_type:
            raise TypeError(f"{dispatcher.__name__} takes {expected_type}, not {actual_type}")


def _is_cached(dispatcher: Any, signature: tuple[Any, ...]) -> bool:
    return bool(dispatcher.signatures) or dispatcher._cache.has_overload(signature)


def _load_entry_point(dispatcher: Any) -> Callable[..., Any]:
    signature = _get_signature(dispatcher)
    if not _is_cached(dispatcher, signature) and (os.process_cpu_count() or 1) > 1 and is_cache_writable():
        missing = [kernel for kernel in _common_kernels if not _is_cached(kernel, _get_signature(kernel))]
        _common_kernels.clear()
        if len(missing) > 2 and sys.executable:
            _compile_side_by_side(missing)
    return cast(Callable[..., Any], dispatcher.compile(signature))


def _compile_side_by_side(dispatchers: Sequence[Any]) -> None:
    """Share `dispatchers` with a child process. A kernel that the child fails to compile stays uncached."""
    names = [f"{dispatcher.__module__}:{dispatcher.__name__}" for dispatcher in dispatchers]
    queue, queue_input = os.pipe()
    with os.fdopen(queue_input, "wb") as file:
        file.write(bytes(reversed(range(len(dispatchers)))))  # the kernels imported last are the largest
    command = [sys.executable, "-P", "-m", __name__, *names]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    with (
        os.fdopen(queue, "rb"),
        suppress(OSError),
        subprocess.Popen(
            command, stdin=queue, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, env=environment
        ),
    ):
        _compile_queue(queue, dispatchers)


def _compile_queue(queue: int, dispatchers: Sequence[Any]) -> None:
    """Compile the dispatcher at each index, of one byte, that this process reads from the pipe `queue`."""
    while index := os.read(queue, 1):
        dispatchers[index[0]].compile(_get_signature(dispatchers[index[0]]))


if __name__ == "__main__":
    gc.disable()  # collections would take a tenth of the time
    _compile_queue(sys.stdin.fileno(), [resolve_name(name).dispatcher for name in sys.argv[1:]])
    os._exit(0)  # the parent is waiting, and finalising LLVM takes a noticeable time
