"""Fixed-width vectors for kernels.

LLVM vectorises long loops by itself, but most loops here have under 32 iterations and an unpredictable
length. A vector handles such a loop in a few instructions and without a branch. LLVM translates vectors
for any CPU, with the same results.

A vector supports Python's arithmetic, bitwise and comparison operators. The right operand may be a
scalar, which is cast to the vector's type. Indices count items of the flattened array.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, models, register_model

from classifier.jit import Compiled, jit_inline

_intrinsic: Callable[[Compiled], Compiled] = intrinsic(prefer_literal=True)

# The names of llvmlite's instructions for unsigned, signed and floating-point operands.
_INSTRUCTIONS = {
    operator.add: ("add", "add", "fadd"),
    operator.sub: ("sub", "sub", "fsub"),
    operator.mul: ("mul", "mul", "fmul"),
    operator.and_: ("and_", "and_", None),
    operator.or_: ("or_", "or_", None),
    operator.xor: ("xor", "xor", None),
    operator.lshift: ("shl", "shl", None),
    operator.rshift: ("lshr", "ashr", None),
}
_COMPARISONS = {operator.eq: "==", operator.lt: "<", operator.le: "<=", operator.gt: ">"}


class SimdVector(types.Type):
    def __init__(self, dtype: Any, lane_count: int) -> None:
        self.dtype, self.lane_count = dtype, lane_count
        super().__init__(f"{dtype}x{lane_count}")


@register_model(SimdVector)
class _SimdVectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector_type: SimdVector) -> None:
        lane_type = manager.lookup(vector_type.dtype).get_value_type()
        super().__init__(manager, vector_type, ir.VectorType(lane_type, vector_type.lane_count))


def _get_kind(vector_type: SimdVector) -> int:
    """Return 0 for unsigned integers and booleans, 1 for signed integers and 2 for floats."""
    return 2 if isinstance(vector_type.dtype, types.Float) else int(getattr(vector_type.dtype, "signed", 0))


def _broadcast(context: Any, builder: Any, value: Any, value_type: Any, vector_type: SimdVector) -> Any:
    if isinstance(value_type, SimdVector):
        return value
    zeros = ir.Constant(context.get_value_type(vector_type), None)
    lane = context.cast(builder, value, value_type, vector_type.dtype)
    indices = ir.Constant(ir.VectorType(cgutils.int32_t, vector_type.lane_count), None)
    return builder.shuffle_vector(builder.insert_element(zeros, lane, cgutils.int32_t(0)), zeros, indices)


def _compare(builder: Any, vector_type: SimdVector, symbol: str, left: Any, right: Any) -> Any:
    compare = (builder.icmp_unsigned, builder.icmp_signed, builder.fcmp_ordered)[_get_kind(vector_type)]
    return compare(symbol, left, right)


def _register_operator(function: Any) -> None:
    class Template(AbstractTemplate):
        def generic(self, arguments: Any, _: Any) -> Any:
            left, right = arguments
            if isinstance(left, SimdVector) and (right == left or isinstance(right, types.Number)):
                is_mask = function in _COMPARISONS
                return (SimdVector(types.boolean, left.lane_count) if is_mask else left)(left, right)
            return None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        left_type, right_type = signature.args
        left, right = arguments[0], _broadcast(context, builder, arguments[1], right_type, left_type)
        if function in _COMPARISONS:
            return _compare(builder, left_type, _COMPARISONS[function], left, right)
        return getattr(builder, str(_INSTRUCTIONS[function][_get_kind(left_type)]))(left, right)

    infer_global(function)(Template)
    for right_class in (SimdVector, types.Number):
        lower_builtin(function, SimdVector, right_class)(generate)


for _function in (*_INSTRUCTIONS, *_COMPARISONS):
    _register_operator(_function)


def _get_address(context: Any, builder: Any, signature: Any, arguments: Any, item_count: Any) -> Any:
    """Return the address of `item_count` items of the array `arguments[0]`, from the index `arguments[1]`."""
    array, index = context.make_array(signature.args[0])(context, builder, arguments[0]), arguments[1]
    if context.enable_boundscheck:
        with builder.if_then(builder.icmp_signed(">", item_count, index.type(0))):
            last_index = builder.add(index, builder.sub(item_count, index.type(1)))
            for bound in (index, last_index):
                cgutils.do_boundscheck(context, builder, bound, array.nitems)
    return builder.bitcast(builder.gep(array.data, [index]), cgutils.voidptr_t)


def _call_llvm(builder: Any, name: str, vector_type: SimdVector, result_type: Any, *arguments: Any) -> Any:
    """Call the LLVM intrinsic `name`, in which `{}` stands for `vector_type`."""
    suffix = f"v{vector_type.lane_count}{'iif'[_get_kind(vector_type)]}{vector_type.dtype.bitwidth}"
    function_type = ir.FunctionType(result_type, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, function_type, name.format(suffix))
    return builder.call(function, arguments)


@_intrinsic
def load_vector(_: Any, array: Any, index: Any, lane_count: Any) -> Any:
    """Return `lane_count` items of `array` from `index`. `lane_count` must be a constant."""
    vector_type = SimdVector(array.dtype, lane_count.literal_value)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        llvm_type = context.get_value_type(vector_type)
        address = _get_address(context, builder, signature, arguments, cgutils.intp_t(llvm_type.count))
        return builder.load(builder.bitcast(address, llvm_type.as_pointer()), align=1, typ=llvm_type)

    return vector_type(array, types.int64, lane_count), generate


@_intrinsic
def load_partial(_: Any, array: Any, index: Any, item_count: Any, lane_count: Any) -> Any:
    """As `load_vector`, but read at most `item_count` items and fill the other lanes with zeros."""
    vector_type = SimdVector(array.dtype, lane_count.literal_value)
    index_type = SimdVector(types.int32, vector_type.lane_count)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        llvm_type = context.get_value_type(vector_type)
        limit = cgutils.intp_t(llvm_type.count)
        count = builder.select(builder.icmp_signed("<", arguments[2], limit), arguments[2], limit)
        address = _get_address(context, builder, signature, arguments, count)
        lanes = ir.Constant(context.get_value_type(index_type), list(range(vector_type.lane_count)))
        mask = builder.icmp_signed("<", lanes, _broadcast(context, builder, count, types.int64, index_type))
        operands = address, cgutils.int32_t(1), mask, ir.Constant(llvm_type, None)
        return _call_llvm(builder, "llvm.masked.load.{}.p0", vector_type, llvm_type, *operands)

    return vector_type(array, types.int64, types.int64, lane_count), generate


@_intrinsic
def store_vector(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write all lanes of `vector` to `array` from `index`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _get_address(context, builder, signature, arguments, cgutils.intp_t(vector.lane_count))
        builder.store(arguments[2], builder.bitcast(address, arguments[2].type.as_pointer()), align=1)

    return types.void(array, types.int64, SimdVector(array.dtype, vector.lane_count)), generate


@_intrinsic
def fill_vector(_: Any, value: Any, lane_count: Any) -> Any:
    """Return a vector of the type of `value`, with `value` in each lane."""
    vector_type = SimdVector(types.unliteral(value), lane_count.literal_value)

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return _broadcast(context, builder, arguments[0], vector_type.dtype, vector_type)

    return vector_type(vector_type.dtype, lane_count), generate


@_intrinsic
def convert_vector(_: Any, vector: Any, dtype: Any) -> Any:
    """Convert the lanes of an integer vector to `dtype`. They must be signed, unless `dtype` is narrower."""
    vector_type = SimdVector(dtype.instance_type, vector.lane_count)

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        is_narrower = vector_type.dtype.bitwidth < vector.dtype.bitwidth
        convert = (
            builder.sitofp if _get_kind(vector_type) == 2 else builder.trunc if is_narrower else builder.sext
        )
        return convert(arguments[0], context.get_value_type(vector_type))

    return vector_type(vector, dtype), generate


@_intrinsic
def view_vector(_: Any, vector: Any, dtype: Any) -> Any:
    """Reinterpret the bits of each lane as `dtype`, which has the same width."""
    vector_type = SimdVector(dtype.instance_type, vector.lane_count)

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(vector_type))

    return vector_type(vector, dtype), generate


@_intrinsic
def select_lanes(_: Any, mask: Any, if_true: Any, if_false: Any) -> Any:
    """Return `np.where(mask, if_true, if_false)`. `if_false` may be a scalar."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.select(*arguments[:2], _broadcast(context, builder, arguments[2], if_false, if_true))

    return if_true(mask, if_true, if_false), generate


@_intrinsic
def pack_mask(_: Any, mask: Any) -> Any:
    """Return an integer whose bit i is lane i of `mask`, the result of a comparison."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.zext(builder.bitcast(arguments[0], ir.IntType(mask.lane_count)), ir.IntType(64))

    return types.int64(mask), generate


@_intrinsic
def count_lane_bits(_: Any, vector: Any) -> Any:
    """Return the number of set bits in each lane."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return _call_llvm(builder, "llvm.ctpop.{}", vector, arguments[0].type, *arguments)

    return vector(vector), generate


@_intrinsic
def reduce_lanes(_: Any, vector: Any, operation: Any) -> Any:
    """Combine the lanes of an integer vector by the constant `operation`: "add", "or", "xor" or "smax"."""
    name = f"llvm.vector.reduce.{operation.literal_value}.{{}}"

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return _call_llvm(builder, name, vector, arguments[0].type.element, arguments[0])

    return vector.dtype(vector, operation), generate


@jit_inline
def get_maxima(left: Any, right: Any) -> Any:
    return select_lanes(left > right, left, right)


@jit_inline
def get_minima(left: Any, right: Any) -> Any:
    return select_lanes(left < right, left, right)


def pad_columns(array: np.ndarray, multiple: int) -> np.ndarray:
    """Return `array` with zeros appended along its last axis, up to a multiple of `multiple`."""
    if padding := -array.shape[-1] % multiple:
        return np.pad(array, [(0, 0)] * (array.ndim - 1) + [(0, padding)])
    return array
