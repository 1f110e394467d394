"""Merge summaries with Chan's formula, in double-double."""

from comoment._numerics.fields import DROPPED, EXPONENT, LOG_WEIGHT, MEAN, ORIGIN, ROWS, WEIGHT
from comoment._numerics.kernels.double import (
    Pair,
    add,
    divide,
    multiply,
    pair,
    power_of_two,
    put,
    scaled,
    subtract,
    two_sum,
)
from comoment._numerics.kernels.lanes import Array, inlined, jit
from comoment._numerics.kernels.signature import Doubles2, Doubles3, Doubles4, Integers1, kernel

Group = tuple[Array, Array, Array]  # one group's tally, centres and co-moments


@jit
def merge_group(into: Group, part: Group, between: bool, work: Array) -> None:
    """Add `part` to `into`, in the lower triangle. Without `between`, each keeps its own means."""
    (tally, centre, cross), (part_tally, part_centre, part_cross) = into, part
    for field in (ROWS, DROPPED, LOG_WEIGHT):
        tally[field] += part_tally[field]
    if part_tally[WEIGHT] == 0:
        return
    before, extra = pair(tally, WEIGHT), pair(part_tally, WEIGHT)
    weight = add(before, extra)
    put(tally, WEIGHT, weight)
    if before[0] == 0:
        for i in range(len(centre)):
            theirs = part_centre[i]
            recentre(centre[i], theirs[EXPONENT], theirs[ORIGIN], pair(theirs, MEAN))
            for j in range(i + 1):
                put(cross[i, j], 0, pair(part_cross[i, j], 0))
        return

    share = divide(extra, weight)
    harmonic = multiply(before, share) if between else (0.0, 0.0)
    for i in range(len(centre)):
        ours, theirs = centre[i], part_centre[i]
        # A column of zeros has no scale of its own.
        if _is_zero(ours, cross[i, i]):
            ours[EXPONENT] = theirs[EXPONENT]
        their_exponent = ours[EXPONENT] if _is_zero(theirs, part_cross[i, i]) else theirs[EXPONENT]
        exponent = max(ours[EXPONENT], their_exponent)
        old, new = power_of_two(ours[EXPONENT] - exponent), power_of_two(their_exponent - exponent)
        origin, mean = ours[ORIGIN] * old, scaled(pair(ours, MEAN), old)
        gap = add(two_sum(theirs[ORIGIN] * new, -origin), subtract(scaled(pair(theirs, MEAN), new), mean))
        recentre(ours, exponent, origin, add(mean, multiply(gap, share)))
        work[i, 0], work[i, 1], work[i, 2], work[i, 3] = gap[0], gap[1], old, new
        weighted = multiply(gap, harmonic)
        for j in range(i + 1):
            within = add(
                scaled(pair(cross[i, j], 0), old * work[j, 2]),
                scaled(pair(part_cross[i, j], 0), new * work[j, 3]),
            )
            put(cross[i, j], 0, add(within, multiply(weighted, pair(work[j], 0))))


@inlined
def recentre(centre: Array, exponent: float, origin: float, mean: Pair) -> None:
    """The origin follows the mean, so that the two other words hold only what a double cannot."""
    centre[ORIGIN], rest = two_sum(origin, mean[0])
    put(centre, MEAN, two_sum(rest, mean[1]))
    centre[EXPONENT] = exponent


@inlined
def _is_zero(centre: Array, square: Array) -> bool:
    return bool(centre[ORIGIN] == 0 and centre[MEAN] == 0 and square[0] == 0)


@jit
def mirror(cross: Array) -> None:
    """Copy the lower triangle to the upper, in bands that fit the cache."""
    for band in range(0, len(cross), 32):
        for j in range(min(band + 32, len(cross))):
            for i in range(max(band, j + 1), min(band + 32, len(cross))):
                put(cross[j, i], 0, pair(cross[i, j], 0))


@kernel
def merge(
    tally: Doubles2,
    centre: Doubles3,
    cross: Doubles4,
    part_tally: Doubles2,
    part_centre: Doubles3,
    part_cross: Doubles4,
    targets: Integers1,
    between: int,
    work: Doubles2,
) -> None:
    """Add each group of the part to the group that `targets` names, unless that is negative."""
    for g in range(len(targets)):
        t = targets[g]
        if t >= 0:
            part = (part_tally[g], part_centre[g], part_cross[g])
            merge_group((tally[t], centre[t], cross[t]), part, between != 0, work)
            if g + 1 == len(targets) or targets[g + 1] != t:
                mirror(cross[t])
