"""Find the rows of a block to drop or to refuse, and note how precise each column's values are."""

import math

import numpy as np

from comoment._numerics import fields as f
from comoment._numerics.kernels.lanes import (
    LANES,
    Array,
    floor,
    fma,
    jit,
    load,
    not_below,
    splat,
    top_bit,
)


@jit
def screen(
    block: Array, k: int, words: int, rows: int, weighting: int, start: int, findings: Array, tally: Array
) -> int:
    """Drop the incomplete and the weightless rows, and return how many are left, or −1 at a fault.

    Row order does not matter to a sum, so the last row fills each gap.
    """
    count, weights, zero = k + (weighting != f.UNWEIGHTED), block[0, k], splat(0.0)
    for first in range((rows - 1) // LANES * LANES, -1, -LANES):
        mark = zero
        for c in range(count):
            mark = fma(load(block[0, c], first), zero, mark)  # NaN unless the whole row is finite
        odd = not_below(mark, splat(1.0))
        if weighting != f.UNWEIGHTED:
            odd |= not_below(zero, load(weights, first))
        if weighting == f.COUNTS:
            odd |= ~not_below(floor(load(weights, first)), load(weights, first))
        odd &= (1 << min(rows - first, LANES)) - 1
        while odd:
            r = first + top_bit(odd)
            odd ^= 1 << (r - first)
            if weighting == f.UNWEIGHTED or weights[r] != 0:
                lacking = 0
                for c in range(count):
                    findings[c, f.MISSING] += math.isnan(block[0, c, r])
                    lacking += math.isnan(block[0, c, r])
                if not lacking:
                    culprit = 0
                    while culprit < k and not math.isinf(block[0, culprit, r]):
                        culprit += 1
                    findings[culprit, f.FAULT] = 1 + start + r
                    continue  # an earlier row may be at fault too, and is the one to name
                tally[f.DROPPED] += 1
            rows -= 1
            for word in range(words):
                for c in range(count):
                    block[word, c, r] = block[word, c, rows]
    for c in range(count):
        if findings[c, f.FAULT]:
            return -1
    return rows


@jit
def note_precision(values: Array, kind: int, finding: Array) -> None:
    """Whole numbers that their type holds exactly carry no rounding error; anything else may."""
    if finding[f.INEXACT] or (kind != f.FLOAT64 and kind != f.FLOAT32):
        return
    limit, inexact = 2.0**53 if kind == f.FLOAT64 else 2.0**24, 0
    for r in range(len(values)):
        inexact |= (values[r] != np.floor(values[r])) | (abs(values[r]) > limit)
    finding[f.INEXACT] = inexact
