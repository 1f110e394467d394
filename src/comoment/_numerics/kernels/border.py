"""Each response's mean, its sum of squares and its products with the predictors, for any number of responses.

A vector's lanes hold different responses, so a product is one step against a predictor's value, and nothing is
ever summed across lanes. The predictors are centred and weighted once, for all the responses.
"""

import math

import numpy as np

from comoment._numerics import fields as f
from comoment._numerics.kernels.double import (
    Pair,
    add,
    divide,
    multiply,
    pair,
    subtract,
    two_sum,
)
from comoment._numerics.kernels.lanes import (
    LANES,
    Array,
    Real,
    address_of,
    fma,
    gather,
    greater,
    inlined,
    load,
    peek,
    prefetch,
    root,
    splat,
    store,
    view,
)
from comoment._numerics.kernels.levels import twofold_step
from comoment._numerics.kernels.read import aligned, read_block
from comoment._numerics.kernels.signature import Doubles2, Doubles3, Doubles4, Integers1, Integers2, kernel
from comoment._numerics.kernels.stage import MARGIN, stage_two_words

_RUN = 128  # rows that share a biased sum, whose error grows with their number
_ROWS_AHEAD = 6


@kernel
def weigh_rows(
    columns: Integers2,
    weighted: int,
    edges: Integers1,
    centre: Doubles3,
    factors: Doubles3,
    kept: Integers1,
    kept_edges: Integers1,
    scratch: Doubles3,
) -> None:
    """For each complete row with weight, write its place, and w × (x − mean) and then w as (column, word).

    The table's last column stands for the responses, and gives its place to w.
    """
    k, block, count = centre.shape[1], view(np.float64, *aligned(scratch)), 0
    for g in range(len(centre)):
        for start in range(edges[g], edges[g + 1], f.BLOCK):
            rows = min(f.BLOCK, edges[g + 1] - start)
            read_block(columns, k + weighted, start, rows, block, True)
            if not weighted:
                for r in range(rows):
                    block[0, k, r], block[1, k, r] = 1.0, 0.0
            for c in range(k - 1):
                stage_two_words(block, c, k, rows, centre[g, c], centre[g, c, f.MEAN])
            for r in range(rows):
                mark = 0.0
                for c in range(k):
                    mark += 0.0 * block[0, c, r]  # NaN unless the whole row is there
                if block[0, k, r] + mark > 0:
                    block[0, k - 1, r], block[1, k - 1, r] = block[0, k, r], block[1, k, r]
                    for c in range(k):
                        factors[count, c, 0], factors[count, c, 1] = block[0, c, r], block[1, c, r]
                    kept[count] = start + r
                    count += 1
        kept_edges[g + 1] = count


@kernel
def border(
    layout: Integers1,
    rows: Integers1,
    edges: Integers1,
    factors: Doubles3,
    norms: Doubles2,
    tally: Doubles2,
    centre: Doubles3,
    cross: Doubles4,
    tile: Doubles3,
    low: Doubles2,
    sums: Doubles3,
) -> None:
    """Fill `centre` and `cross`, whose axes start with responses and groups. Group g has rows[edges[g]:edges[g + 1]].

    `layout` is the first value's address, the strides of rows and of responses, and the size of a value. A
    response gets a NaN mean if it has a value that is not finite, or if its values would have to be scaled.
    """
    width, k = len(tile) * f.ALIGN, cross.shape[2]
    first = 0
    while first < len(centre):
        count = min(width, len(centre) - first)
        _copy_tile(layout[0] + first * layout[2], layout, rows, count, tile)
        for at in range(0, count, LANES):
            values = view(np.float64, address_of(tile[at // f.ALIGN]) + 8 * (at % f.ALIGN), low.shape)
            for g in range(len(tally)):
                if edges[g] == edges[g + 1]:
                    continue
                weight, span = pair(tally[g], f.WEIGHT), (edges[g], edges[g + 1])
                _sum_vector(values, low, factors, norms[g], weight, span, k, sums)
                for lane in range(min(LANES, count - at)):
                    _record(sums, lane, centre[first + at + lane, g], cross[first + at + lane, g])
        first += width


@inlined
def _copy_tile(address: int, layout: Array, rows: Array, count: int, tile: Array) -> None:
    """Copy some responses as (run of responses, row, response), reading along whichever way they lie."""
    down, across, is_double = layout[1], layout[2], layout[3] == 8
    whole = count - count % LANES if is_double else 0
    if across == 8:
        for r in range(len(rows)):
            later = address + rows[min(r + _ROWS_AHEAD, len(rows) - 1)] * down
            for at in range(0, whole, LANES):
                prefetch(later + 8 * at)
                source = view(np.float64, address + rows[r] * down, (count,))
                store(tile[at // f.ALIGN, r], at % f.ALIGN, load(source, at))
    else:
        for at in range(0, whole, LANES):
            for r in range(len(rows)):
                store(
                    tile[at // f.ALIGN, r],
                    at % f.ALIGN,
                    gather(address + rows[r] * down + at * across, across),
                )
    for at in range(whole, -(-count // LANES) * LANES):
        for r in range(len(rows)):
            offset = rows[r] * down + min(at, count - 1) * across
            value = (
                peek(np.float64, address, offset) if is_double else float(peek(np.float32, address, offset))
            )
            tile[at // f.ALIGN, r, at % f.ALIGN] = value


@inlined
def _factor(factors: Array, r: int, c: int) -> Pair:
    return splat(factors[r, c, 0]), splat(factors[r, c, 1])


@inlined
def _sum_vector(
    values: Array,
    low: Array,
    factors: Array,
    norms: Array,
    weight: Pair,
    span: tuple[int, int],
    k: int,
    sums: Array,
) -> None:
    """Leave in `sums` the products with each predictor and the sum of squares; the mean; the origin and the reach."""
    start, stop = span
    base = load(values[start], 0)  # summing differences keeps the mean of a tight cluster to its last bit
    zero = moment = reach = squares = splat(0.0)
    for r in range(start, stop):
        value = load(values[r], 0)
        moment = fma(splat(factors[r, k - 1, 0]), value - base, moment)
        reach = greater(reach, greater(value, -value))
    origin = base + moment / splat(weight[0])
    for r in range(start, stop):
        high, lost = two_sum(load(values[r], 0), -origin)
        store(values[r], 0, high)
        store(low[r], 0, lost)
        squares = fma(high * splat(factors[r, k - 1, 0]), high, squares)

    bound = splat(MARGIN) * root(squares)
    for c in range(0, k, 3):
        _three_products(values, low, factors, norms, bound, span, c, sums)
    bias, total = splat(MARGIN) * squares, (zero, zero)
    for top in range(start, stop, _RUN):
        run = bias, zero
        for r in range(top, min(top + _RUN, stop)):
            value = load(values[r], 0), load(low[r], 0)
            run = twofold_step(run, multiply(value, _factor(factors, r, k - 1)), value)
        total = _carried(total, run, bias)

    first = load(sums[k - 1, 0], 0), load(sums[k - 1, 1], 0)
    mean = divide(first, (splat(weight[0]), splat(weight[1])))
    _keep(sums[k - 1], subtract(total, multiply(mean, first)))
    _keep(sums[k], mean)
    _keep(sums[k + 1], (origin, reach))


@inlined
def _three_products(
    values: Array,
    low: Array,
    factors: Array,
    norms: Array,
    bound: Real,
    span: tuple[int, int],
    c: int,
    sums: Array,
) -> None:
    """Three sums at a time keep the processor busy while each waits for its last step."""
    zero = splat(0.0)
    biases = bound * splat(norms[c]), bound * splat(norms[c + 1]), bound * splat(norms[c + 2])
    total0 = total1 = total2 = zero, zero
    for top in range(span[0], span[1], _RUN):
        run0, run1, run2 = (biases[0], zero), (biases[1], zero), (biases[2], zero)
        for r in range(top, min(top + _RUN, span[1])):
            value = load(values[r], 0), load(low[r], 0)
            run0 = twofold_step(run0, value, _factor(factors, r, c))
            run1 = twofold_step(run1, value, _factor(factors, r, c + 1))
            run2 = twofold_step(run2, value, _factor(factors, r, c + 2))
        total0, total1 = _carried(total0, run0, biases[0]), _carried(total1, run1, biases[1])
        total2 = _carried(total2, run2, biases[2])
    _keep(sums[c], total0)
    _keep(sums[c + 1], total1)
    _keep(sums[c + 2], total2)


@inlined
def _carried(total: Pair, run: Pair, bias: Real) -> Pair:
    return add(total, two_sum(run[0] - bias, run[1]))


@inlined
def _keep(words: Array, value: Pair) -> None:
    store(words[0], 0, value[0])
    store(words[1], 0, value[1])


@inlined
def _record(sums: Array, lane: int, centre: Array, cross: Array) -> None:
    k = len(cross)
    origin, reach = sums[k + 1, 0, lane], sums[k + 1, 1, lane]
    if not (math.isfinite(origin) and (reach == 0 or 2.0**-100 <= reach <= 2.0**100)):
        centre[f.ORIGIN] = math.nan
        return
    centre[f.ORIGIN], rest = two_sum(origin, sums[k, 0, lane])
    centre[f.MEAN], centre[f.MEAN + 1] = two_sum(rest, sums[k, 1, lane])
    for c in range(k):
        cross[c, 0], cross[c, 1] = sums[c, 0, lane], sums[c, 1, lane]
