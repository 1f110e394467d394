"""Centre each short stretch of a staged block on its own means, for columns that drift from row to row.

Plain products then see only what varies within the stretches. Each stretch leaves one row in two words: the
root of its weight times (1, means). The products of those rows are the rest of ZᵀZ.
"""

import math

from comoment._numerics.kernels.double import Pair, add, multiply, two_sum
from comoment._numerics.kernels.lanes import (
    LANES,
    Array,
    Real,
    fma,
    inlined,
    jit,
    load,
    splat,
    store,
    total,
    unless_zero,
)
from comoment._numerics.kernels.plain_stage import values_at

Span = tuple[int, int]
Stretches = tuple[
    int, int, int
]  # the rows in each, the rows in the block, and how many came before the block


@jit
def centre_stretches(
    stretches: Stretches,
    undo: Real,
    origins: Array,
    raw: Array,
    staged: Array,
    means: Array,
    shifted: Array,
) -> None:
    """`means` is (column, word, stretch), and `shifted` gets the squares that centring takes off rounded values.

    Staging rounded a value in proportion to its distance from the batch's origin. So a column is staged again, about
    one of the stretch's own values, if `raw` has the address of its values as given.
    """
    (rows, length, before), multipliers = stretches, staged[0]
    weights, roots, firsts = staged[-1], staged[-2], staged[-3]
    count = -(-length // rows)
    for at in range(count):
        span = at * rows, min(at * rows + rows, length)
        weights[at] = _weighted_sum(multipliers, multipliers, span, undo)
        roots[at] = means[0, 0, before + at] = math.sqrt(weights[at])
        first = span[0]
        while first < span[1] - 1 and multipliers[first] == 0:
            first += 1
        firsts[at] = first

    for t in range(1, len(origins)):
        own = staged[t]
        for at in range(count):
            span = at * rows, min(at * rows + rows, length)
            mean: Pair = (0.0, 0.0)
            if raw[t] and weights[at] > 0:
                origin = values_at(raw[t])[int(firsts[at])]
                mean = two_sum(origin, -origins[t])
                for r in range(span[0], span[1], LANES):
                    store(own, r, (load(values_at(raw[t]), r) - splat(origin)) * load(multipliers, r))
            for r in range(span[0], span[1], LANES):
                store(own, r, unless_zero(load(multipliers, r), load(own, r)))
            if weights[at] > 0:
                share = 1 / weights[at]
                shift = share * _weighted_sum(own, multipliers, span, undo)
                for r in range(span[0], span[1], LANES):
                    store(own, r, fma(splat(-shift), load(multipliers, r), load(own, r)))
                # What is left of the mean is so small that its square, which is counted twice, is lost in any sum.
                mean = add(mean, (shift, share * _weighted_sum(own, multipliers, span, undo)))
                means[t, 0, before + at], means[t, 1, before + at] = multiply(mean, (roots[at], 0.0))
                shifted[t] += weights[at] * shift**2


@inlined
def _weighted_sum(values: Array, multipliers: Array, span: Span, undo: Real) -> float:
    sums = splat(0.0)
    for r in range(span[0], span[1], LANES):
        sums = fma(load(values, r), load(multipliers, r), sums)
    weighted: float = total(sums * undo)
    return weighted
