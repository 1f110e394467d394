"""Linear combinations of centred columns, row by row: predictions, residuals and variates."""

import numpy as np

from comoment._numerics import fields as f
from comoment._numerics.kernels.double import multiply, two_sum
from comoment._numerics.kernels.lanes import LANES, Array, inlined, load, splat, store, view
from comoment._numerics.kernels.read import aligned, read_block
from comoment._numerics.kernels.signature import Doubles2, Doubles3, Doubles4, Integers1, Integers2, kernel
from comoment._numerics.kernels.stage import stage_two_words


@kernel
def project(
    columns: Integers2,
    edges: Integers1,
    centres: Doubles3,
    weights: Doubles4,
    scratch: Doubles3,
    out: Doubles2,
) -> None:
    """Write out[j, row] = Σ weights[i, j] × (column i − its mean), rounded once.

    Group g has rows edges[g] to edges[g + 1], with its own centres, and its own weights in two words.
    """
    block = view(np.float64, *aligned(scratch))
    for g in range(len(edges) - 1):
        for start in range(edges[g], edges[g + 1], f.BLOCK):
            _project_block(
                columns, start, min(f.BLOCK, edges[g + 1] - start), centres[g], weights[g], block, out
            )


@inlined
def _project_block(
    columns: Array, start: int, rows: int, centre: Array, weights: Array, block: Array, out: Array
) -> None:
    k = len(centre)
    result = block[1, k + 1]
    read_block(columns, k, start, rows, block, True)
    for r in range(rows):
        block[0, k, r], block[1, k, r] = 1.0, 0.0
    for i in range(k):
        stage_two_words(block, i, k, rows, centre[i], centre[i, f.MEAN])
    for j in range(len(out)):
        for r in range(0, rows, LANES):
            high = low = splat(0.0)
            for i in range(k):
                if weights[i, 0, j] != 0 or j == 0:  # the first result is NaN if any value is
                    value = (load(block[0, i], r), load(block[1, i], r))
                    term = multiply(value, (splat(weights[i, 0, j]), splat(weights[i, 1, j])))
                    high, lost = two_sum(high, term[0])
                    low += lost + term[1]
            store(result, r, high + low)
        for r in range(rows):
            out[j, start + r] = result[r] if j == 0 else result[r] + 0.0 * out[0, start + r]
