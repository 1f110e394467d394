"""The innermost loops of exact products: sum the products of a few columns of a block, in registers.

An accumulator starts at a bias above any partial sum, so each addition's rounding error is the exact result
of one more FMA. A product then costs two FMAs and two additions, and keeps about 100 bits.
"""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from comoment._numerics.kernels.double import add
from comoment._numerics.kernels.lanes import (
    INDEX,
    LANES,
    VECTOR,
    call_llvm,
    emit_prefetch,
    emit_reduce,
    emit_splat,
)

# A tile's operands count from column i, from column j, or are the constant column, which is the last.
I0, I1, I2, I3 = ("i", 0), ("i", 1), ("i", 2), ("i", 3)
J0, J1 = ("j", 0), ("j", 1)
CONSTANT = ("constant", 0)
Operand = tuple[str, int]


def _tile(pairs: list[tuple[Operand, Operand]], two_words: bool) -> Any:
    """A function that adds each pair's sum of products over the first `rows` rows to `sums`.

    `block` is (high or low word, column, row). The product of two columns' `bounds` is their bias.
    `ahead` is two (address, step) pairs of memory to prefetch, so that reading overlaps the arithmetic.
    """

    def emit(context: Any, b: Any, signature: Any, values: Any) -> None:
        block, bounds, sums = (
            context.make_array(kind)(context, b, value) for kind, value in zip(signature.args[:3], values)
        )
        rows, ahead = values[5], cgutils.unpack_tuple(b, values[6])
        _, height, width = cgutils.unpack_tuple(b, block.shape)
        size = b.extract_value(sums.shape, 0)
        first = {"i": values[3], "j": values[4], "constant": b.sub(size, INDEX(1))}
        column = {name: b.add(first[name[0]], INDEX(name[1])) for both in pairs for name in both}

        zero = ir.Constant(VECTOR, None)
        bound = {name: b.load(b.gep(bounds.data, [at])) for name, at in column.items()}
        biases = [emit_splat(b, b.fmul(bound[x], bound[z])) for x, z in pairs]
        highs = [cgutils.alloca_once_value(b, bias) for bias in biases]
        lows = [cgutils.alloca_once_value(b, zero) for _ in pairs]

        def read(word: int, row: Any) -> dict[Operand, Any]:
            starts = {
                name: b.mul(b.add(at, b.mul(height, INDEX(word))), width) for name, at in column.items()
            }
            places = {name: b.gep(b.gep(block.data, [start]), [row]) for name, start in starts.items()}
            return {
                name: b.load(b.bitcast(place, VECTOR.as_pointer()), align=8) for name, place in places.items()
            }

        with cgutils.for_range(b, b.udiv(b.add(rows, INDEX(LANES - 1)), INDEX(LANES))) as loop:
            for address, step in (ahead[:2], ahead[2:]):
                emit_prefetch(b, b.add(address, b.mul(step, loop.index)))
            row = b.mul(loop.index, INDEX(LANES))
            value, rest = read(0, row), read(1, row) if two_words else {}
            for (x, z), high, low in zip(pairs, highs, lows):
                before = b.load(high)
                after = call_llvm(b, "fma", value[x], value[z], before)
                b.store(after, high)
                # The bias keeps `before` and `after` within a factor of two, so their difference is exact.
                lost = call_llvm(b, "fma", value[x], value[z], b.fsub(before, after))
                if two_words:
                    lost = call_llvm(
                        b, "fma", rest[x], value[z], call_llvm(b, "fma", value[x], rest[z], lost)
                    )
                b.store(b.fadd(b.load(low), lost), low)

        figure = types.UniTuple(types.float64, 2)
        adding = context.typing_context.resolve_function_type(types.Dispatcher(add), (figure, figure), {})
        for (x, z), bias, high, low in zip(pairs, biases, highs, lows):
            words = [emit_reduce(b, b.fsub(b.load(high), bias)), emit_reduce(b, b.load(low))]
            at = b.mul(b.add(b.mul(column[x], size), column[z]), INDEX(2))
            place = b.bitcast(b.gep(sums.data, [at]), context.get_value_type(figure).as_pointer())
            both = [b.load(place), context.make_tuple(b, figure, words)]
            b.store(context.get_function(types.Dispatcher(add), adding)(b, both), place)

    def typed(_: Any, block: Any, bounds: Any, sums: Any, i: Any, j: Any, rows: Any, ahead: Any) -> Any:
        return types.void(block, bounds, sums, types.int64, types.int64, types.int64, ahead), emit

    return intrinsic(typed)


# The tiles on the diagonal also sum each of their columns.
_SHAPES = [
    [(I0, J0), (I0, J1), (I1, J0), (I1, J1)],
    [(I0, J0), (I0, J1)],
    [(I0, I0), (I1, I0), (I1, I1), (CONSTANT, I0), (CONSTANT, I1)],
    [(I0, I0), (CONSTANT, I0)],
]
square, edge, diagonal, corner = (_tile(pairs, two_words=False) for pairs in _SHAPES)
tall = _tile([(i, j) for j in (J0, J1) for i in (I0, I1, I2, I3)], two_words=False)  # needs 32 registers
square2, edge2, diagonal2, corner2 = (_tile(pairs, two_words=True) for pairs in _SHAPES)
