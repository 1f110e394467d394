"""Before and after plain arithmetic: choose origins, and convert between products, `Sums` and factors."""

import math

import numpy as np

from comoment._numerics import fields as f
from comoment._numerics.kernels.double import Pair, add, divide, multiply, pair, put, subtract, two_sum
from comoment._numerics.kernels.factor import dots_across, get, get_lanes, place, place_lanes
from comoment._numerics.kernels.lanes import (
    LANES,
    Array,
    address_of,
    inlined,
    load,
    magnitude,
    splat,
    store,
    view,
)
from comoment._numerics.kernels.merge import recentre
from comoment._numerics.kernels.read import aligned, read_block
from comoment._numerics.kernels.screen import screen
from comoment._numerics.kernels.signature import Doubles1, Doubles2, Doubles3, Integers1, Integers2, kernel
from comoment._numerics.kernels.stage import MARGIN

# A residual below this share of its column's sum of squares has no more error than the exact kernel leaves.
_NEGLIGIBLE = 2.0**-56
# A value's own rounding grows with the root of what later cancels, and a product's with all of it.
_SHIFTED_SHARE = 2.0**-8
_TESTABLE = (
    2.0**-24
)  # of the diagonal; the test is in plain doubles, and must see a hundredth of this clearly
_MOST_LANES = 8  # the short sums that make up a block's


@kernel
def choose_origins(
    columns: Integers2,
    weighting: int,
    ranges: Integers2,
    origins: Doubles1,
    findings: Integers2,
    scratch: Doubles3,
    work: Doubles2,
) -> None:
    """Write a value near each column's mean in some short ranges of rows, after a zero for the constant.

    It is one of the values plus a short number, so that constants and whole numbers are centred exactly.
    """
    k, weighted = len(origins) - 1, weighting != f.UNWEIGHTED
    block, gaps, tally, mass = view(np.float64, *aligned(scratch)), work[0], work[1], 0.0
    for part in range(len(ranges)):
        start, rows = ranges[part, 0], ranges[part, 1] - ranges[part, 0]
        read_block(columns, k + weighted, start, rows, block, False)
        rows = screen(block, k, 1, rows, weighting, start, findings, tally)
        for r in range(rows):
            weight = block[0, k, r] if weighted else 1.0
            for c in range(k):
                if mass == 0:
                    origins[c + 1] = block[0, c, r]
                gaps[c] += weight * (block[0, c, r] - origins[c + 1])
            mass += weight
    for c in range(k):
        origins[c + 1] += np.float32(gaps[c] / mass)


@kernel
def appraise(products: Doubles3, sizes: Doubles2, weight: float, blocks: float, found: Doubles2) -> None:
    """Write three rows: each column's diagonal for the eigenvalue test, how much of it was rounded, and its lumpiness.

    The diagonal is the squares, raised so that constant and aliased columns pass. All of it was rounded, except
    what lies between stretches. Lumpiness is how many times larger the error is than if all rows shared the squares
    evenly: errors average out over the short sums in a lane, so not if a few of those hold most of the total.
    The first diagonal is NaN if any values need the exact kernel's scaling.
    """
    are_in_range = True
    for t in range(len(products)):
        squares, unstepped = products[t, 0, t], sizes[f.UNSTEPPED, t]
        before_step = unstepped if unstepped > 0 else squares
        are_in_range &= before_step == 0 or 2.0**-300 * weight < before_step < 2.0**220 * weight
        are_in_range &= squares < math.inf
        rounded = diagonal = squares + _NEGLIGIBLE * unstepped or 1.0
        if sizes[f.BETWEEN, t] > 0:
            rounded = sizes[f.SUMMED, t] + _NEGLIGIBLE * unstepped
            rounded += _SHIFTED_SHARE * sizes[f.SHIFTED, t] + _TESTABLE * squares
        unevenness = max(blocks * sizes[f.SQUARED_GAINS, t] / rounded**2 - 1, 0.0)
        found[0, t], found[1, t], found[2, t] = diagonal, rounded, math.sqrt(1 + _MOST_LANES * unevenness)
    if not are_in_range:
        found[0, 0] = math.nan


@kernel
def add_stretches(means: Doubles3, norms: Doubles1, products: Doubles3, room: Doubles3) -> None:
    """Add the products of the rows that `plain_stretches` leaves. The constant has no others.

    `norms` are their columns', padded to whole panels. `room` holds one panel, with a place to spare.
    """
    size, _, count = means.shape
    panel = view(np.float64, -(-address_of(room) // 64) * 64, (count, 2, f.PANEL))
    for i in range(size):
        place(products[i], 0, (0.0, 0.0))
    for left in range(0, size, 2 * LANES):
        for lane in range(2 * LANES):
            for at in range(count):
                place(panel[at], lane, get(means[min(left + lane, size - 1)], at))
        for i in range(left, size):
            row, own = products[i], splat(MARGIN * norms[i])
            biases = own * load(norms, left), own * load(norms, left + LANES)
            first, second = dots_across(means[i], 0, count, panel, 0, biases)
            place_lanes(row, left, add(get_lanes(row, left), first))
            if i >= left + LANES:
                place_lanes(row, left + LANES, add(get_lanes(row, left + LANES), second))


@kernel
def add_triangles(into: Doubles3, part: Doubles3, top: int, bottom: int) -> None:
    for i in range(top, bottom):
        for j in range(0, i + 1, LANES):
            ours = load(into[i, 0], j), load(into[i, 1], j)
            high, low = add(ours, (load(part[i, 0], j), load(part[i, 1], j)))
            store(into[i, 0], j, high)
            store(into[i, 1], j, low)


@kernel
def find_means(products: Doubles3, origins: Doubles1, centre: Doubles2, sums: Doubles2) -> None:
    """From the products of a constant and of the columns less their origins. `sums` gets those columns' totals."""
    weight = two_sum(products[0, 0, 0], products[0, 1, 0])
    for i in range(len(centre)):
        put(sums[i], 0, two_sum(products[i + 1, 0, 0], products[i + 1, 1, 0]))
        recentre(centre[i], 0.0, origins[i + 1], divide(pair(sums[i], 0), weight))


@kernel
def centre_products(products: Doubles3, sums: Doubles2, cross: Doubles3, top: int, bottom: int) -> None:
    """Write the co-moments in some rows of the lower triangle, and in their mirror image."""
    weight = two_sum(products[0, 0, 0], products[0, 1, 0])
    for i in range(top, bottom):
        highs, lows, mean = products[i + 1, 0], products[i + 1, 1], divide(pair(sums[i], 0), weight)
        for j in range(i + 1):
            put(cross[i, j], 0, subtract((highs[j + 1], lows[j + 1]), multiply(mean, pair(sums[j], 0))))
    for j in range(bottom):
        for i in range(max(top, j + 1), bottom):
            put(cross[j, i], 0, pair(cross[i, j], 0))


@kernel
def choose_columns(
    tally: Doubles1,
    centre: Doubles2,
    cross: Doubles3,
    chosen: Integers1,
    centred: int,
    matrix: Doubles3,
    means: Doubles2,
    top: int,
    bottom: int,
) -> None:
    """Copy rows of the lower triangle of some columns' products, about their means or zero, and those centres."""
    for i in range(top, bottom):
        row, highs, lows = cross[chosen[i]], matrix[i, 0], matrix[i, 1]
        mean = _mean(centre[chosen[i]])
        put(means[i], 0, mean if centred else (0.0, 0.0))
        for j in range(i + 1):
            highs[j], lows[j] = pair(row[chosen[j]], 0)
        if not centred:
            total = multiply(mean, pair(tally, f.WEIGHT))
            for j in range(i + 1):
                highs[j], lows[j] = add((highs[j], lows[j]), multiply(total, _mean(centre[chosen[j]])))


@inlined
def _mean(centre: Array) -> Pair:
    return add(pair(centre, f.MEAN), (centre[f.ORIGIN], 0.0))


@kernel
def weigh_inverse(
    inverse: Doubles3, sizes: Doubles2, means: Doubles2, weighed: Doubles2, left: int, right: int
) -> None:
    """Write Σ size[a] × |inverse[a, j]| for two kinds of size, and the constant terms, for some columns."""
    constants = inverse[-1]
    for a in range(right):
        mean = splat(means[a, 0]), splat(means[a, 1])
        for j in range(max(a - a % LANES, left), right, LANES):
            entry = load(inverse[a, 0], j), load(inverse[a, 1], j)
            for kind in range(2):
                store(weighed[kind], j, load(weighed[kind], j) + splat(sizes[kind, a]) * magnitude(entry[0]))
            high, low = subtract((load(constants[0], j), load(constants[1], j)), multiply(entry, mean))
            store(constants[0], j, high)
            store(constants[1], j, low)
