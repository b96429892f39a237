"""An on-disk cache of compiled kernels, keyed by a digest of everything that is compiled into them.

Numba's own cache checks only the file that defines a kernel, so it returns stale code after a change to a
helper or a constant in another file. It also raises on a truncated file or a full disk.
"""

import hashlib
import os
import pickle
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
import platformdirs
from llvmlite.binding import parse_assembly
from numba.core import config, serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys

_DIGEST_SIZE = hashlib.sha256().digest_size
_LIBRARIES = ("numba", "numpy", "llvmlite", *sys.stdlib_module_names)


class KernelCache(NullCache):
    """One file for each signature of `dispatcher`. An unreadable or damaged file is a cache miss."""

    def __init__(self, dispatcher: Any) -> None:
        self._dispatcher = dispatcher
        self.is_linkable = True
        """Whether other kernels can call this one, for which numba needs its LLVM IR as well."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # Numba's cache calls `target_context.refresh()` here, which imports the compiler: 0.5 s and 70 MB.
        rtsys.initialize(target_context)
        with suppress(OSError):
            content = self._get_path(sig, target_context.codegen()).read_bytes()
            checksum, payload = content[:_DIGEST_SIZE], content[_DIGEST_SIZE:]
            if hashlib.sha256(payload).digest() == checksum:
                # Numba's serialisation of machine code that this user's own process compiled.
                return CompileResult._rebuild(target_context, *pickle.loads(payload))
        return None

    def has_overload(self, signature: Any) -> bool:
        return os.access(self._get_path(signature, self._dispatcher.targetctx.codegen()), os.R_OK)

    def save_overload(self, sig: Any, cres: Any) -> None:
        if cres.library.has_dynamic_globals:  # the code holds addresses that are valid in this process only
            return
        if not self.is_linkable:  # parsing the IR would take half of the time of loading
            wrapper_name = cres.fndesc.llvm_cpython_wrapper_name
            cres.library._shared_module = parse_assembly(f'define void @"{wrapper_name}"() {{ ret void }}')
        payload = serialize.dumps(cres._reduce())
        path = self._get_path(sig, cres.codegen)
        with suppress(OSError):  # a read-only or full disk costs a compilation at the next start
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.write_bytes(hashlib.sha256(payload).digest() + payload)

    @cached_property
    def _code_digest(self) -> bytes:
        return hashlib.sha256("\0".join(_describe_value(self._dispatcher, set())).encode()).digest()

    def _get_path(self, signature: Any, codegen: Any) -> Path:
        versions = sys.version, numba.__version__, np.__version__
        target = codegen.magic_tuple(), vars(config)["BOUNDSCHECK"], list(map(_describe_type, signature))
        digest = hashlib.sha256(self._code_digest + repr((versions, target)).encode()).hexdigest()
        return get_cache_directory() / f"{self._dispatcher.__name__}-{digest[:32]}.bin"


def get_cache_directory() -> Path:
    """Return `NUMBA_CACHE_DIR` if it is set, and otherwise a directory in the user's cache."""
    return Path(os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_path("paperwire") / "kernels")


def is_cache_writable() -> bool:
    with suppress(OSError):
        get_cache_directory().mkdir(mode=0o700, parents=True, exist_ok=True)
    return os.access(get_cache_directory(), os.W_OK)


def _describe_type(numba_type: Any) -> Any:
    """Return the name of a numba type, with the module and field names that a named tuple's name omits."""
    if hasattr(numba_type, "instance_class"):
        tuple_class = numba_type.instance_class
        fields = list(map(_describe_type, numba_type.types))
        return tuple_class.__module__, tuple_class.__name__, numba_type.fields, fields
    return str(numba_type)


def _describe_value(value: Any, visited: set[int]) -> Iterator[str]:
    """Yield strings that change whenever `value`, or any global that it refers to, changes."""
    if options := getattr(value, "targetoptions", None):
        yield repr(sorted(options.items()))
    value = getattr(value, "py_func", None) or getattr(value, "_defn", None) or value
    if isinstance(value, FunctionType) and not _is_library(value.__module__):
        yield f"{value.__module__}.{value.__qualname__}"
        if id(value) not in visited:
            visited.add(id(value))
            yield repr(value.__defaults__)
            yield from _describe_code(value.__code__, value.__globals__, visited)
            for cell in value.__closure__ or ():
                yield from _describe_value(cell.cell_contents, visited)
    elif isinstance(value, np.ndarray):
        yield f"{value.dtype} {value.shape} {hashlib.sha256(value.tobytes()).hexdigest()}"
    elif isinstance(value, frozenset):
        yield repr(sorted(map(repr, value)))
    elif isinstance(value, ModuleType) or callable(value):
        yield repr([getattr(value, name, None) for name in ("__module__", "__name__", "_fields")])
    else:
        yield repr(value)


def _describe_code(code: CodeType, namespace: dict[str, Any], visited: set[int]) -> Iterator[str]:
    yield repr((code.co_code, code.co_names))
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _describe_code(constant, namespace, visited)
        else:
            yield from _describe_value(constant, visited)
    for value in (namespace[name] for name in code.co_names if name in namespace):
        yield from _describe_value(value, visited)
        if isinstance(value, ModuleType) and not _is_library(value.__name__):
            for attribute in (vars(value)[name] for name in code.co_names if name in vars(value)):
                yield from _describe_value(attribute, visited)


def _is_library(module_name: str) -> bool:
    return module_name.partition(".")[0] in _LIBRARIES
