"""A vector of doubles as a Numba type, and raw access to memory.

LLVM will not vectorize a sum whose order matters, and error-free sums depend on their order.
"""

import operator
import os
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDE = os.environ.get("COMOMENT_CPU") == "avx512"  # the compiler is always told its target
LANES = 8 if WIDE else 4
DOUBLE, INDEX = ir.DoubleType(), ir.IntType(64)
VECTOR = ir.VectorType(DOUBLE, LANES)
# No reference counts and no exceptions, so that the code can run without Numba's runtime.
OPTIONS = {"error_model": "numpy", "_nrt": False, "boundscheck": False}
INLINED = "_inlined"

Function = TypeVar("Function", bound=Callable[..., Any])
Array = Any  # inside a kernel, NumPy's types tell mypy nothing that Numba does not check
Real = Any  # a double, or a vector of them


def jit(function: Function) -> Function:
    return cast(Function, numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, **OPTIONS)(function))


def inlined(function: Function) -> Function:
    """Marked by name for the builder to inline, which is quicker than having Numba do it at every level."""
    function.__qualname__ += INLINED
    return jit(function)


class _Lanes(types.Type):  # type: ignore[misc]
    pass


lanes = _Lanes("lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, VECTOR))


def _define(operation: Any, emit: Callable[..., Any], arity: int = 2) -> None:
    def unary(a: Any) -> Any:
        return lanes if a == lanes else None

    def binary(a: Any, b: Any) -> Any:
        return lanes if a == b == lanes else None

    type_callable(operation)(lambda context: binary if arity == 2 else unary)
    lower_builtin(operation, *[lanes] * arity)(lambda context, b, signature, values: emit(b, *values))


for _operation, _emit in [("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv")]:
    _define(getattr(operator, _operation), getattr(ir.IRBuilder, _emit))
    _define(getattr(operator, f"i{_operation}"), getattr(ir.IRBuilder, _emit))
_define(operator.neg, ir.IRBuilder.fneg, 1)


def call_llvm(b: Any, name: str, *values: Any) -> Any:
    """Call one of LLVM's floating-point intrinsics on doubles or on vectors."""
    kind = values[0].type
    name = f"llvm.{name}.{'f64' if kind == DOUBLE else f'v{LANES}f64'}"
    return b.call(
        cgutils.get_or_insert_function(b.module, ir.FunctionType(kind, [kind] * len(values)), name), values
    )


def emit_splat(b: Any, value: Any) -> Any:
    first = b.insert_element(ir.Constant(VECTOR, None), value, INDEX(0))
    return b.shuffle_vector(first, first, ir.Constant(ir.VectorType(ir.IntType(32), LANES), None))


def emit_reduce(b: Any, vector: Any, combine: Callable[..., Any] = ir.IRBuilder.fadd) -> Any:
    size = LANES
    while size > 1:
        size //= 2
        picks = ir.VectorType(ir.IntType(32), size)
        halves = [ir.Constant(picks, list(range(start, start + size))) for start in (0, size)]
        vector = combine(b, *[b.shuffle_vector(vector, vector, half) for half in halves])
    return b.extract_element(vector, INDEX(0))


def _lesser(b: Any, x: Any, y: Any) -> Any:
    return b.select(b.fcmp_ordered("<", x, y), x, y)


def _greater(b: Any, x: Any, y: Any) -> Any:
    return b.select(b.fcmp_ordered(">", x, y), x, y)


def _unary(result: Any, emit: Callable[..., Any]) -> Any:
    return intrinsic(lambda _, x: (result(x), lambda context, b, signature, values: emit(b, *values)))


def _binary(emit: Callable[..., Any]) -> Any:
    return intrinsic(lambda _, x, y: (x(x, y), lambda context, b, signature, values: emit(b, *values)))


splat = _unary(lanes, emit_splat)
root = _unary(lanes, lambda b, vector: call_llvm(b, "sqrt", vector))
total = _unary(types.float64, emit_reduce)
least = _unary(types.float64, lambda b, vector: emit_reduce(b, vector, _lesser))
most = _unary(types.float64, lambda b, vector: emit_reduce(b, vector, _greater))
floor = _unary(lanes, lambda b, vector: call_llvm(b, "floor", vector))
lesser, greater = _binary(_lesser), _binary(_greater)
bits_of = _unary(types.int64, lambda b, value: b.bitcast(value, INDEX))
from_bits = _unary(types.float64, lambda b, value: b.bitcast(value, DOUBLE))
fma = intrinsic(lambda _, x, y, z: (x(x, y, z), lambda context, b, _, values: call_llvm(b, "fma", *values)))


def _emit_not_below(context: Any, b: Any, signature: Any, values: Any) -> Any:
    return b.zext(b.bitcast(b.fcmp_unordered(">=", *values), ir.IntType(LANES)), INDEX)


def _words(value: int) -> Any:
    return ir.Constant(ir.VectorType(INDEX, LANES), [value] * LANES)


def _with_bits(b: Any, vector: Any, shift: int, kept: int, added: int) -> Any:
    bits = b.and_(b.lshr(b.bitcast(vector, _words(0).type), _words(shift)), _words(kept))
    return b.bitcast(b.or_(bits, _words(added)), VECTOR)


def emit_prefetch(b: Any, address: Any) -> None:
    flag = ir.IntType(32)
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, flag, flag, flag])
    prefetch = cgutils.get_or_insert_function(b.module, kind, "llvm.prefetch.p0")
    b.call(prefetch, [b.inttoptr(address, cgutils.voidptr_t), flag(0), flag(2), flag(1)])


# A bit for each lane where x < y fails, as it does for NaN.
not_below = intrinsic(lambda _, x, y: (types.int64(lanes, lanes), _emit_not_below))
top_bit = _unary(types.int64, lambda b, bits: b.sub(INDEX(63), b.ctlz(bits, ir.IntType(1)(0))))
mantissa = _unary(lanes, lambda b, vector: _with_bits(b, vector, 0, 2**52 - 1, 1023 << 52))
biased_exponent = _unary(
    lanes,
    lambda b, vector: b.fsub(_with_bits(b, vector, 52, 2047, 1075 << 52), emit_splat(b, DOUBLE(2.0**52))),
)
prefetch = _unary(types.void, emit_prefetch)
magnitude = _unary(lanes, lambda b, vector: call_llvm(b, "fabs", vector))
bit_count = _unary(types.int64, lambda b, bits: b.ctpop(bits))


def _emit_nan_lanes(context: Any, b: Any, signature: Any, values: Any) -> Any:
    return b.zext(b.bitcast(b.fcmp_unordered("uno", *values), ir.IntType(LANES)), INDEX)


def _emit_zero_lanes(context: Any, b: Any, signature: Any, values: Any) -> Any:
    chosen = b.bitcast(b.trunc(values[0], ir.IntType(LANES)), ir.VectorType(ir.IntType(1), LANES))
    return b.select(chosen, ir.Constant(VECTOR, None), values[1])


def _unless_zero(b: Any, switch: Any, vector: Any) -> Any:
    zeros = ir.Constant(VECTOR, None)
    return b.select(b.fcmp_ordered("==", switch, zeros), zeros, vector)


def _emit_nonzero_bytes(b: Any, address: Any) -> Any:
    kind = ir.VectorType(ir.IntType(8), 64)
    loaded = b.load(b.inttoptr(address, kind.as_pointer()), align=1)
    return b.bitcast(b.icmp_unsigned("!=", loaded, ir.Constant(kind, None)), INDEX)


# A bit for each of the 64 bytes at an address that is not zero.
nonzero_bytes = _unary(types.int64, _emit_nonzero_bytes)
# A bit for each lane where either vector is NaN.
nan_lanes = intrinsic(lambda _, x, y: (types.int64(lanes, lanes), _emit_nan_lanes))
# The vector, with zeros in the lanes whose bits are set.
zero_lanes = intrinsic(lambda _, bits, vector: (lanes(types.int64, lanes), _emit_zero_lanes))
# The second vector, with zeros where the first has them, even in place of NaN.
unless_zero = _binary(_unless_zero)


def _vector_at(context: Any, b: Any, signature: Any, values: Any) -> Any:
    data = context.make_array(signature.args[0])(context, b, values[0]).data
    return b.bitcast(b.gep(data, [values[1]]), VECTOR.as_pointer())


def _emit_load(context: Any, b: Any, signature: Any, values: Any) -> Any:
    return b.load(_vector_at(context, b, signature, values), align=1)


def _emit_store(context: Any, b: Any, signature: Any, values: Any) -> None:
    b.store(values[2], _vector_at(context, b, signature, values), align=1)


def _emit_peek(context: Any, b: Any, signature: Any, values: Any) -> Any:
    place = b.gep(b.inttoptr(values[0], cgutils.voidptr_t), [values[1]])
    return b.load(b.bitcast(place, context.get_data_type(signature.return_type).as_pointer()), align=1)


def _emit_gather(context: Any, b: Any, signature: Any, values: Any) -> Any:
    vector = ir.Constant(VECTOR, None)
    for lane in range(LANES):
        value = _emit_peek(context, b, types.float64(), [values[0], b.mul(values[1], INDEX(lane))])
        vector = b.insert_element(vector, value, INDEX(lane))
    return vector


def _emit_gather_four(context: Any, b: Any, signature: Any, values: Any) -> Any:
    """Four adjacent columns of a table stored by rows: load a piece of each row, and transpose."""

    def shuffle(both: list[Any], picks: Any) -> Any:
        return b.shuffle_vector(*both, ir.Constant(ir.VectorType(ir.IntType(32), len(picks)), list(picks)))

    piece = ir.VectorType(DOUBLE, 4).as_pointer()
    starts = [b.add(values[0], b.mul(values[1], INDEX(row))) for row in range(LANES)]
    rows = [b.load(b.inttoptr(start, piece), align=1) for start in starts]
    rows = [shuffle(rows[row::4], range(8)) for row in range(4)] if WIDE else rows
    fours = range(0, LANES, 4)
    zipped = [
        [
            shuffle(rows[at : at + 2], [q + odd + step for q in fours for step in (0, LANES, 2, LANES + 2)])
            for at in (0, 2)
        ]
        for odd in (0, 1)
    ]
    picks = [[q + half + step for q in fours for step in (0, 1, LANES, LANES + 1)] for half in (0, 2)]
    return context.make_tuple(
        b, signature.return_type, [shuffle(both, half) for half in picks for both in zipped]
    )


gather_four = intrinsic(
    lambda _, address, stride: (types.UniTuple(lanes, 4)(types.int64, types.int64), _emit_gather_four)
)
load = intrinsic(lambda _, array, at: (lanes(array, types.int64), _emit_load))
store = intrinsic(lambda _, array, at, vector: (types.void(array, types.int64, lanes), _emit_store))
peek = intrinsic(lambda _, kind, address, offset: (
    kind.instance_type(kind, types.int64, types.int64),
    lambda context, b, signature, values: _emit_peek(context, b, signature, values[1:]),
))  # fmt: skip
gather = intrinsic(lambda _, address, stride: (lanes(types.int64, types.int64), _emit_gather))
poke = intrinsic(lambda _, address, value: (types.void(types.int64, value), _emit_poke))


def _emit_poke(context: Any, b: Any, signature: Any, values: Any) -> None:
    b.store(values[1], b.inttoptr(values[0], values[1].type.as_pointer()), align=1)


def emit_view(context: Any, b: Any, kind: Any, address: Any, shape: list[Any]) -> Any:
    array, strides = context.make_array(kind)(context, b), [INDEX(kind.dtype.bitwidth // 8)]
    for size in shape[:0:-1]:
        strides.insert(0, b.mul(strides[0], size))
    data = b.inttoptr(address, array.data.type)
    context.populate_array(array, data=data, shape=shape, strides=strides, itemsize=strides[-1], meminfo=None)
    return array._getvalue()


def _view(_: Any, kind: Any, address: Any, shape: Any) -> Any:
    def emit(context: Any, b: Any, signature: Any, values: Any) -> Any:
        return emit_view(context, b, signature.return_type, values[1], cgutils.unpack_tuple(b, values[2]))

    sizes = types.UniTuple(types.int64, len(shape))
    return types.Array(kind.instance_type, len(shape), "C")(kind, types.int64, sizes), emit


def _emit_address(context: Any, b: Any, signature: Any, values: Any) -> Any:
    return b.ptrtoint(context.make_array(signature.args[0])(context, b, values[0]).data, INDEX)


view = intrinsic(_view)
address_of = intrinsic(lambda _, array: (types.int64(array), _emit_address))


def _emit_head(context: Any, b: Any, signature: Any, values: Any) -> Any:
    return emit_view(
        context, b, signature.return_type, _emit_address(context, b, signature, values), values[1:]
    )


head = intrinsic(lambda _, array, size: (array(array, types.int64), _emit_head))  # array[:size], unchecked
