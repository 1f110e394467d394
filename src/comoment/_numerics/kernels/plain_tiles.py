"""The innermost loop of plain products: a few vectors times four others, summed in registers.

A tile reads its operands by address, so the pass and the large solve share it. Each entry's arithmetic is the
same whatever the tile's height, so the way that work is shared out changes no bit.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from comoment._numerics.kernels.lanes import (
    DOUBLE,
    INDEX,
    LANES,
    VECTOR,
    WIDE,
    call_llvm,
    emit_prefetch,
    lanes,
)

WIDTH = 4
TALL = 6 if WIDE else 3  # the accumulators and one operand must fit the registers
_FOUR = ir.VectorType(DOUBLE, WIDTH)
_Rows = types.UniTuple(types.int64, 2)  # the address of the first row, and the bytes from each to the next
_Ahead = types.UniTuple(types.int64, 4)  # two streams to prefetch, each an address and a step


def _pick(b: Any, first: Any, second: Any, places: list[int]) -> Any:
    return b.shuffle_vector(first, second, ir.Constant(ir.VectorType(ir.IntType(32), len(places)), places))


def _totals(b: Any, vectors: list[Any]) -> Any:
    """One vector of four vectors' totals."""

    def folded(first: Any, second: Any, left: list[int], right: list[int]) -> Any:
        return b.fadd(_pick(b, first, second, left), _pick(b, first, second, right))

    if WIDE:
        vectors = [folded(vector, vector, [0, 1, 2, 3], [4, 5, 6, 7]) for vector in vectors]
    halves = [folded(vectors[at], vectors[at + 1], [0, 4, 2, 6], [1, 5, 3, 7]) for at in (0, 2)]
    return folded(halves[0], halves[1], [0, 1, 4, 5], [2, 3, 6, 7])


def _place(b: Any, address: Any, kind: Any) -> Any:
    return b.inttoptr(address, kind.as_pointer())


def _add_in_one_word(b: Any, address: Any, _: Any, totals: Any) -> None:
    place = _place(b, address, _FOUR)
    b.store(b.fadd(b.load(place, align=8), totals), place, align=8)


def _add_in_two_words(b: Any, address: Any, low_address: Any, totals: Any) -> None:
    """Knuth's two-sum. The low words gather what the high ones lose, and are not carried back."""
    high, low = _place(b, address, _FOUR), _place(b, low_address, _FOUR)
    before = b.load(high, align=8)
    after = b.fadd(before, totals)
    kept = b.fsub(after, before)
    lost = b.fadd(b.fsub(before, b.fsub(after, kept)), b.fsub(totals, kept))
    b.store(after, high, align=8)
    b.store(b.fadd(b.load(low, align=8), lost), low, align=8)


def _tile(height: int, add: Callable[..., None], on_diagonal: bool = False) -> Any:
    """A function that adds Σ factor × left[i] × right[j] to out[i, j], over `length` values.

    `factor` has a value for each lane. Low words, if any, lie half way between the rows of `out`.
    A tile `on_diagonal` has the same vectors on both sides, and forms only its lower triangle.
    """

    def emit(context: Any, b: Any, signature: Any, values: Any) -> None:
        def addresses(rows: Any, count: int) -> list[Any]:
            first, stride = cgutils.unpack_tuple(b, rows)
            return [b.add(first, b.mul(stride, INDEX(row))) for row in range(count)]

        left, right, out = (
            addresses(rows, count) for rows, count in zip(values, (height, WIDTH, height), strict=False)
        )
        length, factor, ahead = values[3], values[4], cgutils.unpack_tuple(b, values[5])
        half_row = b.ashr(b.extract_value(values[2], 1), INDEX(1))
        for address in out:
            emit_prefetch(b, address)
            if add is _add_in_two_words:
                emit_prefetch(b, b.add(address, half_row))

        sums = [[cgutils.alloca_once_value(b, ir.Constant(VECTOR, None)) for _ in right] for _ in left]
        with cgutils.for_range(b, b.udiv(length, INDEX(LANES))) as loop:

            def read(address: Any) -> Any:
                return b.load(b.gep(_place(b, address, VECTOR), [loop.index]), align=8)

            for address, step in (ahead[:2], ahead[2:]):
                emit_prefetch(b, b.add(address, b.mul(step, loop.index)))
            xs = [read(address) for address in left]
            for j, address in enumerate(right):
                z, first = (xs[j], j) if on_diagonal else (read(address), 0)
                for x, row in zip(xs[first:], sums[first:]):
                    b.store(call_llvm(b, "fma", x, z, b.load(row[j])), row[j])

        for address, row in zip(out, sums):
            totals = _totals(b, [b.fmul(b.load(cell), factor) for cell in row])
            add(b, address, b.add(address, half_row), totals)

    def typed(_: Any, left: Any, right: Any, out: Any, length: Any, factor: Any, ahead: Any) -> Any:
        return types.void(_Rows, _Rows, _Rows, types.int64, lanes, _Ahead), emit

    return intrinsic(typed)


sum_one, sum_two, sum_three, sum_tall = (_tile(height, _add_in_two_words) for height in (1, 2, 3, TALL))
sum_diagonal = _tile(WIDTH, _add_in_two_words, on_diagonal=True)
update_one, update_tall = (_tile(height, _add_in_one_word) for height in (1, TALL))
