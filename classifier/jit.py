"""Decorators that compile kernels with numba, and the intrinsics that kernels use."""

from collections.abc import Callable
from typing import Any, cast

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from classifier.jit_cache import KernelCache
from classifier.jit_compiler import HelperCompiler

Compiled = Callable[..., Any]
"""Compiled functions pass each other integers of any width, which numba checks and mypy cannot."""

_njit: Callable[..., Any] = numba.njit  # numba's annotations cover only its public options
_HELPER_OPTIONS = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "pipeline_class": HelperCompiler}
_intrinsic: Callable[[Compiled], Compiled] = intrinsic


def jit[F: Callable[..., Any]](function: F, **options: bool) -> F:
    """Compile `function` on its first call, and cache the machine code on disk."""
    dispatcher = _njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)(function)
    dispatcher._cache = KernelCache(dispatcher)
    return cast(F, dispatcher)


def jit_kernel[F: Callable[..., Any]](function: F) -> F:
    """As `jit`, for a function whose caller allocates every array.

    Without reference counting it compiles sooner, and passing named tuples of arrays costs nothing.
    """
    return jit(function, _nrt=False)


def jit_phase(function: Compiled) -> Compiled:
    """Compile a part of a `jit_kernel` function that is too large to inline. It cannot allocate arrays."""
    return _njit(error_model="numpy", _nrt=False, **_HELPER_OPTIONS)(function)


def jit_helper(function: Compiled) -> Compiled:
    """Compile a function that only compiled code calls. Omitting the Python wrapper saves compile time."""
    return _njit(error_model="numpy", **_HELPER_OPTIONS)(function)


def jit_inline(function: Compiled) -> Compiled:
    """Compile a helper that is always inlined. It has no reference counting, so it cannot allocate arrays."""
    return _njit(error_model="numpy", forceinline=True, _nrt=False, **_HELPER_OPTIONS)(function)


@_intrinsic
def select_value(_: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    """Return `if_true if condition else if_false`, in the type of `if_true`, without a branch.

    LLVM may turn a conditional expression into a branch, which is slow if `condition` is unpredictable.
    """

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        result = builder.select(*arguments)
        result.set_metadata("unpredictable", builder.module.add_metadata([]))
        return result

    return if_true(numba.boolean, if_true, if_true), generate


@_intrinsic
def count_trailing_zeros(_: Any, number: Any) -> Any:
    """Return the index of the lowest set bit of `number`, or its width if it is 0."""
    return number(number), lambda _context, builder, _signature, values: builder.cttz(
        *values, cgutils.false_bit
    )


@_intrinsic
def count_bits(_: Any, number: Any) -> Any:
    """Return the number of set bits in `number`. Numba does not implement `int.bit_count`."""
    return number(number), lambda _context, builder, _signature, arguments: builder.ctpop(arguments[0])


@_intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Prefetch `array.flat[index]` into the CPU cache. An out-of-range `index` is harmless."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        offset = context.cast(builder, arguments[1], signature.args[1], numba.int64)
        address = builder.bitcast(builder.gep(data, [offset]), cgutils.voidptr_t)
        function_type = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
        builder.call(function, [address, *map(cgutils.int32_t, (0, 3, 1))])  # read, high locality, data

    return numba.void(array, index), generate
