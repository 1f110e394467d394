"""Cholesky factorization and its inverse in double-double, deciding the rank as it goes."""

import math

import numpy as np

from comoment._numerics import fields as f
from comoment._numerics.kernels.double import (
    Pair,
    add,
    biased_step,
    divide,
    multiply,
    pair,
    put,
    square_root,
    subtract,
    two_sum,
    unbiased,
)
from comoment._numerics.kernels.lanes import (
    LANES,
    Array,
    Real,
    address_of,
    fma,
    inlined,
    jit,
    load,
    root,
    splat,
    store,
    view,
)
from comoment._numerics.kernels.signature import Doubles1, Doubles2, Doubles3, Doubles4, Integers1, kernel
from comoment._numerics.kernels.stage import MARGIN

# What is kept for each column while working. Those from _MEAN on take two doubles.
_LOWER_SQUARES, _CENTRED_SQUARES, _INVERSE_SQUARES = range(3)
_MEAN, _OFFSET, _RECIPROCAL, _COS, _SIN = range(3, 13, 2)


@inlined
def dot(a: Array, b: Array, start: int, stop: int, a_squares: float, b_squares: float) -> Pair:
    """The product of two rows of (high, low) words, one of which is zero just outside the range."""
    bias = splat(MARGIN * math.sqrt(a_squares) * math.sqrt(b_squares))
    sums = bias, splat(0.0)
    for t in range(start - start % LANES, stop, LANES):
        x, z = load(a[0], t), load(b[0], t)
        high, low = biased_step(sums, x, z)
        sums = high, low + fma(load(a[1], t), z, x * load(b[1], t))
    return unbiased(sums, bias)


@inlined
def dots_across(
    row: Array, start: int, stop: int, panel: Array, lane: int, biases: Pair
) -> tuple[Pair, Pair]:
    """A row's products with the rows that two vectors hold side by side, from `lane` of a (place, word, lane) panel.

    No lanes are added together, which in `dot` takes longer than a short row's products.
    """
    first, second = (biases[0], splat(0.0)), (biases[1], splat(0.0))
    for t in range(start, stop):
        x, highs, lows = (splat(row[0, t]), splat(row[1, t])), panel[t, 0], panel[t, 1]
        first = _with_product(first, x, load(highs, lane), load(lows, lane))
        second = _with_product(second, x, load(highs, lane + LANES), load(lows, lane + LANES))
    return two_sum(first[0] - biases[0], first[1]), two_sum(second[0] - biases[1], second[1])


@inlined
def _with_product(sums: Pair, x: Pair, high: Real, low: Real) -> Pair:
    after = fma(x[0], high, sums[0])
    return after, sums[1] + fma(x[1], high, fma(x[0], low, fma(x[0], high, sums[0] - after)))


@inlined
def get_lanes(row: Array, at: int) -> Pair:
    return load(row[0], at), load(row[1], at)


@inlined
def place_lanes(row: Array, at: int, value: Pair) -> None:
    store(row[0], at, value[0])
    store(row[1], at, value[1])


@inlined
def get(row: Array, at: int) -> Pair:
    return row[0, at], row[1, at]


@inlined
def place(row: Array, at: int, value: Pair) -> None:
    row[0, at], row[1, at] = value


@kernel
def factor(
    tally: Doubles2,
    centre: Doubles3,
    cross: Doubles4,
    chosen: Integers1,
    precision: Doubles1,
    slack: Doubles2,
    pivots: int,
    start: int,
    stop: int,
    lower: Doubles4,
    inverse: Doubles4,
    report: Doubles3,
    centred: Doubles4,
    work: Doubles2,
    room: Doubles3,
) -> None:
    """Factor each group's `chosen` columns, eliminating the first `pivots` of them.

    Rows of the outputs are (word, column). Column j of `inverse` is (−b, 1), where b regresses column j on
    those eliminated before it; it is divided by the residual norm if j is eliminated too. Its last row holds
    the constant term. `centred` is empty, or scratch for a model without an intercept. `room` holds a panel of rows
    side by side, as (column, word, row), with two more columns to spare.

    Only columns `start` to `stop` are done. Any before them must be done already, centred, and in whole vectors.
    """
    m, uncentred = len(chosen), len(centred) > 0
    for g in range(len(tally)):
        weight, rows = pair(tally[g], f.WEIGHT), centred[g] if uncentred else lower[g]
        for i in range(m):
            column, state = centre[g, chosen[i]], work[i]
            mean = add(pair(column, f.MEAN), (column[f.ORIGIN], 0.0))
            norm = math.sqrt(max(cross[g, chosen[i], chosen[i], 0], 0.0))
            offset = abs(mean[0]) * math.sqrt(weight[0])
            report[g, i, f.NORM], report[g, i, f.UNCENTRED] = norm, math.sqrt(norm**2 + offset**2)
            for field in range(len(state)):
                state[field] = 0.0
            if not uncentred:
                put(state, _MEAN, mean)
            elif weight[0] > 0:
                put(state, _OFFSET, multiply(mean, square_root(weight)))
        job = (cross[g], chosen, rows, lower[g], work, uncentred)
        _resume(lower[g], inverse[g], report[g], start, work)
        for top in range(start, stop, f.PANEL):
            end = min(top + f.PANEL, stop)
            if top:
                panel = view(np.float64, -(-address_of(room) // 64) * 64, (m + 1, 2, f.PANEL))
                if uncentred:
                    for j in range(min(top, pivots)):
                        _eliminate(*job, j, top, end)
                else:
                    _eliminate_together(cross[g], chosen, lower[g], work, panel, min(top, pivots), top, end)
                _start_inverse(lower[g], inverse[g], work, panel, min(top, pivots), top, end)
            for j in range(top, end):
                _settle(*job, inverse[g], report[g], precision, slack, j, top, j < pivots)
                _eliminate(*job, j, j + 1, end)


@jit
def _eliminate_together(
    cross: Array, chosen: Array, lower: Array, work: Array, panel: Array, done: int, top: int, end: int
) -> None:
    """`_eliminate` for the first `done` columns of a centred factor, with a row in each lane."""
    for lane in range(f.PANEL):
        own = cross[chosen[min(top + lane, end - 1)]]
        for j in range(done):
            place(panel[j], lane, pair(own[chosen[j]], 0))
    squares = panel[-1, 0]
    for lane in range(0, end - top, 2 * LANES):
        first_squares = second_squares = splat(0.0)
        for j in range(done):
            pivot = work[j]
            size = splat(MARGIN * math.sqrt(pivot[_CENTRED_SQUARES]))
            biases = size * root(first_squares), size * root(second_squares)
            first, second = dots_across(lower[j], 0, j, panel, lane, biases)
            reciprocal = splat(pivot[_RECIPROCAL]), splat(pivot[_RECIPROCAL + 1])  # 0 if it was left out
            first = multiply(subtract(get_lanes(panel[j], lane), first), reciprocal)
            second = multiply(subtract(get_lanes(panel[j], lane + LANES), second), reciprocal)
            place_lanes(panel[j], lane, first)
            place_lanes(panel[j], lane + LANES, second)
            first_squares += first[0] * first[0]
            second_squares += second[0] * second[0]
        store(squares, lane, first_squares)
        store(squares, lane + LANES, second_squares)
    for i in range(top, end):
        work[i, _CENTRED_SQUARES] = work[i, _LOWER_SQUARES] = squares[i - top]
        for j in range(done):
            place(lower[i], j, get(panel[j], i - top))


@jit
def _start_inverse(
    lower: Array, inverse: Array, work: Array, panel: Array, done: int, top: int, end: int
) -> None:
    """Multiply the inverse so far by the first `done` columns of a panel's rows."""
    sizes, found = panel[-1, 0], panel[-2]
    for lane in range(f.PANEL):
        i = min(top + lane, end - 1)
        sizes[lane] = MARGIN * math.sqrt(work[i, _LOWER_SQUARES])
        for j in range(done):
            place(panel[j], lane, get(lower[i], j))
    for lane in range(0, end - top, 2 * LANES):
        for a in range(done):
            size = splat(math.sqrt(work[a, _INVERSE_SQUARES]))
            biases = size * load(sizes, lane), size * load(sizes, lane + LANES)
            first, second = dots_across(inverse[a], a, done, panel, lane, biases)
            place_lanes(found, lane, first)
            place_lanes(found, lane + LANES, second)
            for at in range(lane, min(lane + 2 * LANES, end - top)):
                place(inverse[a], top + at, get(found, at))


@inlined
def _resume(lower: Array, inverse: Array, report: Array, done: int, work: Array) -> None:
    """Note what later columns need to know of those that are done."""
    for j in range(done):
        state = work[j]
        state[_CENTRED_SQUARES] = report[j, f.NORM] ** 2
        if lower[j, 0, j] != 0:
            state[_COS] = 1.0
            put(state, _RECIPROCAL, divide((1.0, 0.0), get(lower[j], j)))
    for a in range(done):
        squares = 0.0
        for j in range(a, done):
            squares += work[j, _COS] * inverse[a, 0, j] ** 2
        work[a, _INVERSE_SQUARES] = squares


@jit
def _eliminate(
    cross: Array,
    chosen: Array,
    rows: Array,
    lower: Array,
    work: Array,
    uncentred: bool,
    j: int,
    top: int,
    end: int,
) -> None:
    """Fill column j of the factor, from row `top` to row `end`."""
    pivot = work[j]
    if pivot[_COS] == 0 and pivot[_SIN] == 0:
        return
    for i in range(top, end):
        state = work[i]
        known = dot(rows[i], rows[j], 0, j, state[_CENTRED_SQUARES], pivot[_CENTRED_SQUARES])
        entry = multiply(subtract(pair(cross[chosen[i], chosen[j]], 0), known), pair(pivot, _RECIPROCAL))
        state[_CENTRED_SQUARES] += entry[0] ** 2
        if uncentred:
            # Rotating √Σw × mean into the centred factor keeps the digits that raw sums would lose.
            place(rows[i], j, entry)
            cos, sin, offset = pair(pivot, _COS), pair(pivot, _SIN), pair(state, _OFFSET)
            put(state, _OFFSET, subtract(multiply(cos, offset), multiply(sin, entry)))
            entry = add(multiply(cos, entry), multiply(sin, offset))
        place(lower[i], j, entry)
        state[_LOWER_SQUARES] += entry[0] ** 2


@jit
def _settle(
    cross: Array,
    chosen: Array,
    rows: Array,
    lower: Array,
    work: Array,
    uncentred: bool,
    inverse: Array,
    report: Array,
    precision: Array,
    slack: Array,
    j: int,
    top: int,
    candidate: bool,
) -> None:
    """Regress column j on those before it, and keep it if rounding cannot explain its residual."""
    state, whole = work[j], pair(cross[chosen[j], chosen[j]], 0)
    centred = subtract(whole, dot(rows[j], rows[j], 0, j, state[_CENTRED_SQUARES], state[_CENTRED_SQUARES]))
    if uncentred and centred[0] <= 2.0**-96 * whole[0]:
        centred = (0.0, 0.0)
    offset = pair(state, _OFFSET)
    square = add(centred, multiply(offset, offset))

    spread = rounding = allowance = 0.0
    constant = (0.0, 0.0)
    for a in range(j + 1):
        sizes = work[a, _INVERSE_SQUARES], state[_LOWER_SQUARES]
        total_so_far = add(get(inverse[a], j), dot(inverse[a], lower[j], max(a, top), j, *sizes))
        entry = (1.0, 0.0) if a == j else (-total_so_far[0], -total_so_far[1])
        place(inverse[a], j, entry)
        constant = subtract(constant, multiply(entry, pair(work[a], _MEAN)))
        spread += abs(entry[0]) * report[a, f.NORM]
        rounding += abs(entry[0]) * report[a, f.UNCENTRED] * max(precision[chosen[a]], f.FLOOR)
        if len(slack):
            for b in range(a + 1):
                cells = 1 if b == a else 2  # the matrix is symmetric
                allowance += cells * abs(entry[0] * inverse[b, 0, j]) * slack[chosen[a], chosen[b]]
    place(inverse[len(chosen)], j, constant)

    kept = square[0] > max(max(rounding, f.NOISE * spread) ** 2, allowance)
    report[j, f.KEPT], report[j, f.SQUARE], report[j, f.SPREAD] = kept, square[0], spread
    report[j, f.ROUNDING], report[j, f.SLACK] = rounding, allowance
    if not (kept and candidate):
        return
    norm = square_root(square)
    reciprocal = divide((1.0, 0.0), norm)
    place(lower[j], j, norm)
    for a in range(j + 1):
        place(inverse[a], j, multiply(get(inverse[a], j), reciprocal))
        work[a, _INVERSE_SQUARES] += inverse[a, 0, j] ** 2
    place(inverse[len(chosen)], j, multiply(constant, reciprocal))
    put(state, _SIN, multiply(offset, reciprocal))
    if centred[0] > 0:
        put(state, _COS, multiply(square_root(centred), reciprocal))
        put(state, _RECIPROCAL, divide((1.0, 0.0), square_root(centred)))
