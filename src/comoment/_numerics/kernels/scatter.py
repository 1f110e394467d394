"""Exact co-moments of a category's columns, at a cost for each row that does not grow with its levels.

A *family* is the columns of one gate, of which a row fills at most one. The table here has the dense columns
first; each family's codes, and its values unless they are all ones, come later.
"""

import numpy as np

from comoment._numerics import fields as f
from comoment._numerics.kernels.double import Pair, add, divide, multiply, pair, put, subtract
from comoment._numerics.kernels.lanes import LANES, Array, inlined, jit, view
from comoment._numerics.kernels.merge import mirror, recentre
from comoment._numerics.kernels.read import aligned, read_block
from comoment._numerics.kernels.screen import screen
from comoment._numerics.kernels.signature import Doubles1, Doubles2, Doubles3, Integers1, Integers2, kernel
from comoment._numerics.kernels.stage import stage_two_words

_CODES, _VALUES = range(2)  # a row of `families`: two places in the table, the second −1 for indicators


@kernel
def scatter(
    columns: Integers2,
    weighting: int,
    count: int,
    dense_centres: Doubles2,
    families: Integers2,
    places: Integers2,
    with_dense: Doubles3,
    cross: Doubles3,
    findings: Integers2,
    scratch: Doubles3,
    targets: Integers2,
    tally: Doubles1,
) -> None:
    """Add each sparse column's products with the dense ones less their origins, a constant, and other sparse ones.

    `places` has each family's column of `cross` for each code, or −1. The first products go to `with_dense`,
    as (dense column or constant, column of `cross`, word), and the last to the lower triangle of `cross`.
    A value too small to square leaves a fault in the findings.
    """
    k, dense, weighted = len(findings) - 1, len(dense_centres), weighting != f.UNWEIGHTED
    block = view(np.float64, *aligned(scratch))
    for start in range(0, count, f.BLOCK):
        rows = min(f.BLOCK, count - start)
        read_block(columns, k + weighted, start, rows, block, True)
        rows = screen(block, k, 2, rows, weighting, start, findings, tally)
        for r in range(rows):
            block[0, k, r], block[1, k, r] = block[0, k, r] if weighted else 1.0, 0.0
        for j in range(dense):
            stage_two_words(block, j, k, -(-rows // LANES) * LANES, dense_centres[j], 0.0)

        for family in range(len(families)):
            codes, values, own = (
                block[0, families[family, _CODES]],
                families[family, _VALUES],
                targets[family],
            )
            for r in range(rows):
                own[r] = places[family, min(int(codes[r]), places.shape[1] - 1)]
                if values >= 0 and 0 < abs(block[0, values, r]) < 2.0**-170:
                    findings[k, f.FAULT] = 1
            for j in range(dense + 1):
                _add_by_level(block, j if j < dense else k, values, own, rows, with_dense[j])
            for other in range(family + (values >= 0)):
                _add_pairs(block, k, values, families[other, _VALUES], own, targets[other], rows, cross)


@inlined
def _value(block: Array, c: int, r: int) -> Pair:
    return block[0, c, r], block[1, c, r]


@inlined
def _times(term: Pair, block: Array, values: int, r: int) -> Pair:
    return multiply(term, _value(block, values, r)) if values >= 0 else term


@jit
def _add_by_level(block: Array, c: int, values: int, targets: Array, rows: int, totals: Array) -> None:
    for r in range(rows):
        if targets[r] >= 0:
            cell = totals[targets[r]]
            put(cell, 0, add(pair(cell, 0), _times(_value(block, c, r), block, values, r)))


@jit
def _add_pairs(
    block: Array, weights: int, ours: int, theirs: int, targets: Array, others: Array, rows: int, cross: Array
) -> None:
    for r in range(rows):
        if targets[r] >= 0 and others[r] >= 0:
            cell = cross[max(targets[r], others[r]), min(targets[r], others[r])]
            term = _times(_times(_value(block, weights, r), block, ours, r), block, theirs, r)
            put(cell, 0, add(pair(cell, 0), term))


@kernel
def centre_scattered(
    tally: Doubles1,
    with_dense: Doubles3,
    dense: Integers1,
    sparse: Integers1,
    centre: Doubles2,
    cross: Doubles3,
) -> None:
    """Give the sparse columns their means, and their co-moments with all the others."""
    totals = with_dense[len(dense)]
    for at in range(len(sparse)):
        i = sparse[at]
        mean = divide(pair(totals[i], 0), pair(tally, f.WEIGHT))
        recentre(centre[i], 0.0, 0.0, mean)
        for before in range(at + 1):
            cell = cross[i, sparse[before]]
            put(cell, 0, subtract(pair(cell, 0), multiply(mean, pair(totals[sparse[before]], 0))))
        for j in range(len(dense)):
            past_origin = multiply(pair(totals[i], 0), pair(centre[dense[j]], f.MEAN))
            cell = cross[max(i, dense[j]), min(i, dense[j])]
            put(cell, 0, subtract(pair(with_dense[j, i], 0), past_origin))
    mirror(cross)
