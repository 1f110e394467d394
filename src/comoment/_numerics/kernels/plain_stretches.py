"""Centre each short stretch of a staged block on its own means, for columns that drift from row to row.

Plain products then see only what varies within the stretches. Each stretch leaves one row in two words: the
root of its weight times (1, means). The products of those rows are the rest of ZᵀZ.
"""

import math

from comoment._numerics.kernels.double import add, multiply, two_sum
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
        squares = splat(0.0)
        for r in range(span[0], span[1], LANES):
            squares = fma(load(multipliers, r), load(multipliers, r), squares)
        weights[at] = total(squares * undo)
        roots[at] = means[0, 0, before + at] = math.sqrt(weights[at])
        first = span[0]
        while first < span[1] - 1 and multipliers[first] == 0:
            first += 1
        firsts[at] = first

    for t in range(1, len(origins)):
        own, values = staged[t], values_at(raw[t])
        for at in range(count):
            span = at * rows, min(at * rows + rows, length)
            share = 1 / weights[at] if weights[at] > 0 else 0.0
            if raw[t] and share:
                origin = values[int(firsts[at])]
                mean = two_sum(origin, -origins[t])
                shift = share * total(undo * _centre(values, origin, True, multipliers, span, own))
            else:
                mean = 0.0, 0.0
                shift = share * total(undo * _centre(own, 0.0, False, multipliers, span, own))
            # What is left of the mean is so small that its square, which is counted twice, is lost in any sum.
            rest = share * total(undo * _centre(own, shift, False, multipliers, span, own))
            means[t, 0, before + at], means[t, 1, before + at] = multiply(
                add(mean, (shift, rest)), (roots[at], 0.0)
            )
            shifted[t] += weights[at] * shift**2


@inlined
def _centre(values: Array, centre: float, are_raw: bool, multipliers: Array, span: Span, out: Array) -> Real:
    """Take a centre off values that are raw or staged, and stage them. Return their products with the constant."""
    sums = other_sums = splat(0.0)  # they take turns, so that neither waits for its last addition
    for r in range(span[0], span[1], LANES):
        value, multiplier = load(values, r), load(multipliers, r)
        value = (value - splat(centre)) * multiplier if are_raw else fma(splat(-centre), multiplier, value)
        value = unless_zero(multiplier, value)
        store(out, r, value)
        sums, other_sums = other_sums, fma(value, multiplier, sums)
    return sums + other_sums
