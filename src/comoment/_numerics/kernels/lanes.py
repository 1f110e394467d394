"""A vector of doubles as a Numba type, and raw access to memory.

LLVM will not vectorize a sum whose order matters, and error-free sums depend on their order.
"""

import functools
import operator
import os
from collections.abc import Callable, Iterable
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


def _define_operator(operation: Any, emit: Callable[..., Any], arity: int = 2) -> None:
    def unary(a: Any) -> Any:
        return lanes if a == lanes else None

    def binary(a: Any, b: Any) -> Any:
        return lanes if a == b == lanes else None

    type_callable(operation)(lambda context: binary if arity == 2 else unary)
    lower_builtin(operation, *[lanes] * arity)(
        lambda context, builder, signature, values: emit(builder, *values)
    )


for _operation, _emit in [("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv")]:
    _define_operator(getattr(operator, _operation), getattr(ir.IRBuilder, _emit))
    _define_operator(getattr(operator, f"i{_operation}"), getattr(ir.IRBuilder, _emit))
_define_operator(operator.neg, ir.IRBuilder.fneg, 1)

_ANY = None
_int, _float = types.int64, types.float64
_ZEROS = ir.Constant(VECTOR, None)


def _primitive(*parameters: Any, gives: Any) -> Callable[[Callable[..., Any]], Any]:
    """Let kernels call a function that writes LLVM code. They leave out its first argument, the builder.

    A parameter of _ANY takes any type, and a result of _ANY has the first one's. An array arrives as its data.
    """

    def decorate(emit: Callable[..., Any]) -> Any:
        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            arguments = [
                context.make_array(kind)(context, builder, value).data
                if isinstance(kind, types.Array)
                else value
                for kind, value in zip(signature.args, values)
            ]
            return emit(builder, *arguments)

        @functools.wraps(emit)
        def typed(_: Any, *actual: Any) -> Any:
            kinds = [
                own if declared is _ANY else declared
                for declared, own in zip(parameters, actual, strict=True)
            ]
            return (kinds[0] if gives is _ANY else gives)(*kinds), lower

        return intrinsic(typed)

    return decorate


# Arithmetic. The functions named emit_ also serve the modules that write LLVM code of their own.


def call_llvm(builder: Any, name: str, *values: Any) -> Any:
    """Call one of LLVM's floating-point intrinsics on doubles or on vectors."""
    kind = values[0].type
    suffix = "f64" if kind == DOUBLE else f"v{LANES}f64"
    signature = ir.FunctionType(kind, [kind] * len(values))
    return builder.call(
        cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}"), values
    )


def _shuffle(builder: Any, first: Any, second: Any, picks: Iterable[int]) -> Any:
    """The chosen lanes of two vectors laid end to end."""
    picks = list(picks)
    return builder.shuffle_vector(
        first, second, ir.Constant(ir.VectorType(ir.IntType(32), len(picks)), picks)
    )


def emit_splat(builder: Any, value: Any) -> Any:
    """A vector with one value in every lane."""
    first = builder.insert_element(_ZEROS, value, INDEX(0))
    return _shuffle(builder, first, first, [0] * LANES)


def emit_reduce(builder: Any, vector: Any, combine: Callable[..., Any] = ir.IRBuilder.fadd) -> Any:
    """Combine the two halves until one lane is left."""
    size = LANES
    while size > 1:
        size //= 2
        halves = [_shuffle(builder, vector, vector, range(start, start + size)) for start in (0, size)]
        vector = combine(builder, *halves)
    return builder.extract_element(vector, INDEX(0))


def _emit_lesser(builder: Any, x: Any, y: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", x, y), x, y)


def _emit_greater(builder: Any, x: Any, y: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", x, y), x, y)


splat = _primitive(_float, gives=lanes)(emit_splat)
lesser = _primitive(_ANY, _ANY, gives=_ANY)(_emit_lesser)
greater = _primitive(_ANY, _ANY, gives=_ANY)(_emit_greater)


@_primitive(_ANY, _ANY, _ANY, gives=_ANY)
def fma(builder: Any, x: Any, y: Any, z: Any) -> Any:
    """x × y + z, rounded once."""
    return call_llvm(builder, "fma", x, y, z)


@_primitive(lanes, gives=lanes)
def root(builder: Any, vector: Any) -> Any:
    return call_llvm(builder, "sqrt", vector)


@_primitive(lanes, gives=lanes)
def floor(builder: Any, vector: Any) -> Any:
    return call_llvm(builder, "floor", vector)


@_primitive(lanes, gives=lanes)
def magnitude(builder: Any, vector: Any) -> Any:
    return call_llvm(builder, "fabs", vector)


@_primitive(lanes, gives=_float)
def total(builder: Any, vector: Any) -> Any:
    return emit_reduce(builder, vector)


@_primitive(lanes, gives=_float)
def least(builder: Any, vector: Any) -> Any:
    return emit_reduce(builder, vector, _emit_lesser)


@_primitive(lanes, gives=_float)
def most(builder: Any, vector: Any) -> Any:
    return emit_reduce(builder, vector, _emit_greater)


@_primitive(lanes, lanes, gives=lanes)
def unless_zero(builder: Any, switch: Any, vector: Any) -> Any:
    """The vector, with zeros where `switch` has them, even in place of NaN."""
    return builder.select(builder.fcmp_ordered("==", switch, _ZEROS), _ZEROS, vector)


# Bits: an integer with one for each lane, and the parts of a double.


def _as_bits(builder: Any, flags: Any) -> Any:
    return builder.zext(builder.bitcast(flags, ir.IntType(LANES)), INDEX)


@_primitive(lanes, lanes, gives=_int)
def not_below(builder: Any, x: Any, y: Any) -> Any:
    """A bit for each lane where x < y fails, as it does for NaN."""
    return _as_bits(builder, builder.fcmp_unordered(">=", x, y))


@_primitive(lanes, lanes, gives=_int)
def nan_lanes(builder: Any, x: Any, y: Any) -> Any:
    """A bit for each lane where either vector is NaN."""
    return _as_bits(builder, builder.fcmp_unordered("uno", x, y))


@_primitive(_int, lanes, gives=lanes)
def zero_lanes(builder: Any, bits: Any, vector: Any) -> Any:
    """The vector, with zeros in the lanes whose bits are set."""
    chosen = builder.bitcast(builder.trunc(bits, ir.IntType(LANES)), ir.VectorType(ir.IntType(1), LANES))
    return builder.select(chosen, _ZEROS, vector)


@_primitive(_int, gives=_int)
def top_bit(builder: Any, bits: Any) -> Any:
    """The place of the highest bit that is set."""
    return builder.sub(INDEX(63), builder.ctlz(bits, ir.IntType(1)(0)))


@_primitive(_int, gives=_int)
def bit_count(builder: Any, bits: Any) -> Any:
    return builder.ctpop(bits)


@_primitive(_float, gives=_int)
def bits_of(builder: Any, value: Any) -> Any:
    return builder.bitcast(value, INDEX)


@_primitive(_int, gives=_float)
def from_bits(builder: Any, bits: Any) -> Any:
    return builder.bitcast(bits, DOUBLE)


def _with_bits(builder: Any, vector: Any, shift: int, kept: int, added: int) -> Any:
    """The doubles whose bits are (bits >> shift) & kept | added."""
    words = ir.VectorType(INDEX, LANES)
    bits = builder.lshr(builder.bitcast(vector, words), words([shift] * LANES))
    bits = builder.or_(builder.and_(bits, words([kept] * LANES)), words([added] * LANES))
    return builder.bitcast(bits, VECTOR)


@_primitive(lanes, gives=lanes)
def mantissa(builder: Any, vector: Any) -> Any:
    """From 1 to 2."""
    return _with_bits(builder, vector, 0, 2**52 - 1, 1023 << 52)


@_primitive(lanes, gives=lanes)
def biased_exponent(builder: Any, vector: Any) -> Any:
    """The exponent plus 1023. Its bits go at the foot of 2⁵², since AVX2 cannot convert 64-bit integers."""
    return builder.fsub(
        _with_bits(builder, vector, 52, 2047, 1075 << 52), emit_splat(builder, DOUBLE(2.0**52))
    )


# Memory. Nothing checks bounds or needs alignment. Strides and offsets count bytes, and `at` counts values.


def _read(builder: Any, kind: Any, address: Any, offset: Any) -> Any:
    place = builder.gep(builder.inttoptr(address, cgutils.voidptr_t), [offset])
    return builder.load(builder.bitcast(place, kind.as_pointer()), align=1)


@_primitive(_ANY, _int, gives=lanes)
def load(builder: Any, array: Any, at: Any) -> Any:
    return builder.load(builder.bitcast(builder.gep(array, [at]), VECTOR.as_pointer()), align=1)


@_primitive(_ANY, _int, lanes, gives=types.void)
def store(builder: Any, array: Any, at: Any, vector: Any) -> None:
    builder.store(vector, builder.bitcast(builder.gep(array, [at]), VECTOR.as_pointer()), align=1)


@_primitive(_ANY, gives=_int)
def address_of(builder: Any, array: Any) -> Any:
    return builder.ptrtoint(array, INDEX)


@_primitive(_int, _ANY, gives=types.void)
def poke(builder: Any, address: Any, value: Any) -> None:
    builder.store(value, builder.inttoptr(address, value.type.as_pointer()), align=1)


def _peek(_: Any, dtype: Any, address: Any, offset: Any) -> Any:
    """The value of a NumPy type that lies `offset` bytes past an address."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _read(builder, context.get_data_type(signature.return_type), *values[1:])

    return dtype.instance_type(dtype, _int, _int), emit


@_primitive(_int, _int, gives=lanes)
def gather(builder: Any, address: Any, stride: Any) -> Any:
    """A vector of doubles that lie `stride` apart."""
    vector = _ZEROS
    for lane in range(LANES):
        value = _read(builder, DOUBLE, address, builder.mul(stride, INDEX(lane)))
        vector = builder.insert_element(vector, value, INDEX(lane))
    return vector


@_primitive(_int, _int, gives=types.UniTuple(lanes, 4))
def gather_four(builder: Any, address: Any, stride: Any) -> Any:
    """Four adjacent columns of a table stored by rows: load a piece of each row, and transpose."""

    def in_each_four(first: Any, second: Any, start: int, steps: tuple[int, ...]) -> Any:
        picks = [four + start + step for four in range(0, LANES, 4) for step in steps]
        return _shuffle(builder, first, second, picks)

    piece = ir.VectorType(DOUBLE, 4).as_pointer()
    starts = [builder.add(address, builder.mul(stride, INDEX(row))) for row in range(LANES)]
    rows = [builder.load(builder.inttoptr(start, piece), align=1) for start in starts]
    if WIDE:  # two blocks of four rows, side by side
        rows = [_shuffle(builder, rows[row], rows[row + 4], range(8)) for row in range(4)]
    # Interleave the rows of each pair, first for columns 0 and 2, then for 1 and 3. Then join the two pairs.
    alternate, join = (0, LANES, 2, LANES + 2), (0, 1, LANES, LANES + 1)
    pairs = [[in_each_four(rows[row], rows[row + 1], odd, alternate) for row in (0, 2)] for odd in (0, 1)]
    columns = [in_each_four(upper, lower, half, join) for half in (0, 2) for upper, lower in pairs]
    return cgutils.pack_array(builder, columns)


@_primitive(_int, gives=_int)
def nonzero_bytes(builder: Any, address: Any) -> Any:
    """A bit for each of the 64 bytes at an address that is not zero."""
    kind = ir.VectorType(ir.IntType(8), 64)
    loaded = builder.load(builder.inttoptr(address, kind.as_pointer()), align=1)
    return builder.bitcast(builder.icmp_unsigned("!=", loaded, ir.Constant(kind, None)), INDEX)


def emit_prefetch(builder: Any, address: Any) -> None:
    """Ask for a cache line. Any address is safe."""
    flag = ir.IntType(32)
    signature = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, flag, flag, flag])
    function = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
    to_read, second_level, as_data = flag(0), flag(2), flag(1)
    builder.call(function, [builder.inttoptr(address, cgutils.voidptr_t), to_read, second_level, as_data])


def emit_view(context: Any, builder: Any, kind: Any, address: Any, shape: list[Any]) -> Any:
    array, strides = context.make_array(kind)(context, builder), [INDEX(kind.dtype.bitwidth // 8)]
    for size in reversed(shape[1:]):
        strides.insert(0, builder.mul(strides[0], size))
    data = builder.inttoptr(address, array.data.type)
    context.populate_array(array, data=data, shape=shape, strides=strides, itemsize=strides[-1], meminfo=None)
    return array._getvalue()


def _view(_: Any, dtype: Any, address: Any, shape: Any) -> Any:
    """The memory at an address, as a C-ordered array."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        sizes = cgutils.unpack_tuple(builder, values[2])
        return emit_view(context, builder, signature.return_type, values[1], sizes)

    array = types.Array(dtype.instance_type, len(shape), "C")
    return array(dtype, _int, types.UniTuple(_int, len(shape))), emit


def _head(_: Any, array: Any, size: Any) -> Any:
    """array[:size], unchecked."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(array)(context, builder, values[0]).data
        return emit_view(context, builder, array, builder.ptrtoint(data, INDEX), values[1:])

    return array(array, _int), emit


prefetch = _primitive(_int, gives=types.void)(emit_prefetch)
peek, view, head = intrinsic(_peek), intrinsic(_view), intrinsic(_head)
