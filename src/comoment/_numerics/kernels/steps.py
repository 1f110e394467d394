"""Choose elementary steps, and apply or undo them on k × k matrices in double-double.

A step replaces column t by z = x[t] − Σ slope × x[source], with every source before t. Together the steps are
a unit lower triangular T. Matrices are (row, word, column).
"""

from comoment._numerics.kernels.double import Pair, add, multiply, two_sum
from comoment._numerics.kernels.factor import get, get_lanes, place, place_lanes
from comoment._numerics.kernels.lanes import (
    LANES,
    Array,
    Real,
    address_of,
    fma,
    gather,
    inlined,
    jit,
    load,
    splat,
    store,
)
from comoment._numerics.kernels.signature import Doubles1, Doubles2, Doubles3, Integers1, kernel

_TILE = 16


@kernel
def extend(
    lower: Doubles3,
    reciprocals: Doubles1,
    allowances: Doubles1,
    edges: Integers1,
    sources: Integers1,
    slopes: Doubles1,
    new_edges: Integers1,
    new_sources: Integers1,
    new_slopes: Doubles1,
    work: Doubles2,
) -> None:
    """Regress each column with an allowance of 0 or more on the kept columns before it, and add that to its step.

    `lower` factors the columns as the present steps leave them. To keep a step short, terms are left out until
    the sum of squares that they would explain uses up the allowance. If the new steps do not fit, their last
    edge is −1.
    """
    unexplained, combined, count = work[0], work[1], 0
    reach = 0  # no column from here to the target is kept, or is a source
    for t in range(len(lower)):
        allowance = allowances[t]
        if t > 0 and reciprocals[t - 1] != 0:
            reach = t
        if edges[t] < edges[t + 1]:
            reach = max(reach, sources[edges[t + 1] - 1] + 1)
        if allowance >= 0 or edges[t] < edges[t + 1]:
            for j in range(reach):
                unexplained[j], combined[j] = lower[t, 0, j], 0.0
            for at in range(edges[t], edges[t + 1]):
                combined[sources[at]] = slopes[at]
            for j in range(reach - 1 if allowance >= 0 else -1, -1, -1):
                if 4 * unexplained[j] ** 2 <= allowance:
                    allowance -= unexplained[j] ** 2
                    continue
                slope = unexplained[j] * reciprocals[j]
                for at in range(0, j, LANES):
                    store(unexplained, at, fma(splat(-slope), load(lower[j, 0], at), load(unexplained, at)))
                combined[j] += slope
                for at in range(edges[j], edges[j + 1]):
                    combined[sources[at]] -= slope * slopes[at]
            for j in range(reach):
                if combined[j] != 0:
                    if count == len(new_sources):
                        new_edges[len(lower)] = -1
                        return
                    new_sources[count], new_slopes[count] = j, combined[j]
                    count += 1
        new_edges[t + 1] = count


@jit
def _add_multiple(target: Array, source: Array, slope: float, start: int, stop: int) -> None:
    """Add to a row of (high, low) words. The range is widened to whole vectors."""
    factor = (splat(slope), splat(0.0))
    for at in range(start - start % LANES, stop, LANES):
        term = multiply((load(source[0], at), load(source[1], at)), factor)
        high, low = add((load(target[0], at), load(target[1], at)), term)
        store(target[0], at, high)
        store(target[1], at, low)


@kernel
def mirror_rows(matrix: Doubles3, rows: int, left: int, right: int) -> None:
    """Complete some columns of the first rows of a symmetric matrix, in tiles that fit the cache."""
    for top in range(0, min(rows, right), _TILE):
        for first in range(max(top, left), right, _TILE):
            for word in range(2):
                for i in range(top, min(top + _TILE, rows)):
                    for j in range(max(first, i + 1), min(first + _TILE, right)):
                        matrix[i, word, j] = matrix[j, word, i]


@kernel
def combine_rows(
    matrix: Doubles3, edges: Integers1, sources: Integers1, slopes: Doubles1, undo: int, left: int, right: int
) -> None:
    """Turn some columns of the lower triangle of a symmetric G into those of T G, or of T⁻¹ G to undo the steps.

    The sources' rows must be complete. A step needs its sources as they were given, so steps are taken last to
    first, and undone first to last.
    """
    size, sign, last_source = len(matrix), 1.0 if undo else -1.0, 0
    for at in range(len(sources)):
        last_source = max(last_source, sources[at])
    for turn in range(size):
        t = turn if undo else size - 1 - turn
        stop = right if t <= last_source else min(t + 1, right)
        for at in range(edges[t], edges[t + 1]):
            _add_multiple(matrix[t], matrix[sources[at]], sign * slopes[at], left, stop)


@kernel
def weigh_rows(matrix: Doubles3, weights: Doubles1, out: Doubles2, top: int, bottom: int) -> None:
    """Add to `out` what some rows of a lower triangle bring to the product of its symmetric matrix and `weights`.

    For a single step, that is quicker than completing the matrix. `out` is (word, column), with a vector to spare.
    """
    for i in range(top, bottom):
        row, whole, own = matrix[i], i - i % LANES, splat(weights[i])
        along = splat(0.0), splat(0.0)
        for j in range(0, whole, LANES):
            along = _plus_multiple(along, get_lanes(row, j), load(weights, j))
            place_lanes(out, j, _plus_multiple(get_lanes(out, j), get_lanes(row, j), own))
        found = _plus_multiple(get(out, i), get(row, i), weights[i])
        for j in range(whole, i):
            found = _plus_multiple(found, get(row, j), weights[j])
            place(out, j, _plus_multiple(get(out, j), get(row, j), weights[i]))
        place_lanes(out, out.shape[1] - LANES, along)
        for lane in range(out.shape[1] - LANES, out.shape[1]):
            found = add(found, get(out, lane))
        place(out, i, found)


@kernel
def add_to_last_row(matrix: Doubles3, parts: Doubles3) -> None:
    for part in range(len(parts)):
        for j in range(0, len(matrix), LANES):
            place_lanes(matrix[-1], j, add(get_lanes(matrix[-1], j), get_lanes(parts[part], j)))


@inlined
def _plus_multiple(sums: Pair, figure: Pair, slope: Real) -> Pair:
    """The low word gathers what the high one loses, and is not carried back."""
    term = figure[0] * slope
    high, lost = two_sum(sums[0], term)
    return high, sums[1] + (lost + fma(figure[1], slope, fma(figure[0], slope, -term)))


@kernel
def combine_columns(
    matrix: Doubles3,
    edges: Integers1,
    sources: Integers1,
    slopes: Doubles1,
    undo: int,
    room: Doubles3,
    top: int,
    bottom: int,
) -> None:
    """After `combine_rows`, multiply some rows of the triangle by Tᵀ, or by T⁻ᵀ.

    A vector of rows goes at a time, side by side in `room`, which is (column, word, row).
    """
    first_target, sign = 0, 1.0 if undo else -1.0
    while first_target < bottom and edges[first_target + 1] == 0:
        first_target += 1
    for first in range(max(first_target, top), bottom, LANES):
        end = min(first + LANES, bottom)
        for j in range(end):
            for word in range(2):
                address = address_of(matrix[first, word]) + 8 * j
                if end - first == LANES:
                    store(room[j, word], 0, gather(address, matrix.strides[0]))
                else:
                    for i in range(first, end):
                        room[j, word, i - first] = matrix[i, word, j]
        for turn in range(first_target, end):
            t = turn if undo else end - 1 - (turn - first_target)
            if edges[t] == edges[t + 1]:
                continue
            sums = get_lanes(room[t], 0)
            for at in range(edges[t], edges[t + 1]):
                sums = _plus_multiple(sums, get_lanes(room[sources[at]], 0), splat(sign * slopes[at]))
            place_lanes(room[t], 0, two_sum(sums[0], sums[1]))
        for i in range(first, end):
            for t in range(first_target, i + 1):
                place(matrix[i], t, get(room[t], i - first))


@kernel
def undo_in_factor(
    lower: Doubles3,
    inverse: Doubles3,
    edges: Integers1,
    sources: Integers1,
    slopes: Doubles1,
    left: int,
    right: int,
) -> None:
    """Turn some columns of L into those of T⁻¹ L, and of L⁻ᵀ into those of Tᵀ L⁻ᵀ."""
    for t in range(len(lower)):
        for at in range(edges[t], edges[t + 1]):
            s = sources[at]
            _add_multiple(lower[t], lower[s], slopes[at], left, min(s + 1, right))
            if t < right:
                _add_multiple(inverse[s], inverse[t], -slopes[at], max(t, left), right)
