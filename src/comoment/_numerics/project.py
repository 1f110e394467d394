"""Linear combinations of centred columns, row by row, without the cancellation of plain doubles."""

import numpy as np

from comoment._numerics import fields as f
from comoment._numerics.columns import Column, ColumnTable, block_scratch
from comoment._numerics.native import Kernel
from comoment._numerics.twofold import Twofold

_project, _sum_by_code = Kernel("project"), Kernel("project.sum_by_code")
_NO_CONSTANTS = Twofold.zeros(0, 1, 0)


def project(
    table: ColumnTable,
    edges: np.ndarray,
    centres: np.ndarray,
    weights: Twofold,
    rough: int = 0,
    constants: Twofold = _NO_CONSTANTS,
) -> np.ndarray:
    """Combinations × rows. Group g has rows edges[g] to edges[g + 1], and its own centres and weights.

    `weights` is columns × combinations. A row with a missing value gives NaN. The first `rough` combinations
    are summed in plain doubles. Each group's row of `constants` is added to the last ones before they are rounded.
    """
    rows, count = int(edges[-1]), weights.shape[2]
    out, work = np.empty((count, rows)), (block_scratch(count, rows), np.empty((2, count)))
    centres, words = np.ascontiguousarray(centres), np.ascontiguousarray(weights.words)
    _project(
        table.description,
        *table.families(),
        edges,
        centres,
        words,
        constants.contiguous().words,
        rough,
        *work,
        out,
    )
    return out


def sums_by_code(
    table: ColumnTable, centres: np.ndarray, factors: np.ndarray, codes: np.ndarray, count: int
) -> np.ndarray:
    """Σ factor × (column − its mean) over the rows of each code, in plain doubles, and then a row of Σ factor.

    A row whose factor is 0 may hold anything.
    """
    out, (centre,) = np.zeros((table.width + 1, count)), np.ascontiguousarray(centres)
    _sum_by_code(
        table.description, *table.families(), centre, codes, factors, block_scratch(0, len(codes)), out
    )
    if table.is_gated:
        is_gated = table.description[: table.width, f.GATE] >= 0
        out[:-1] -= np.outer(is_gated * (centre[:, f.ORIGIN] + centre[:, f.MEAN]), out[-1])
    return out


def project_twofold(values: Twofold, edges: np.ndarray, weights: Twofold) -> np.ndarray:
    """The same for rows that are held in two words: one matrix of columns × rows, which needs no centring."""
    (words,) = values.words
    table = ColumnTable([Column(word) for column in words for word in column])
    centres = np.zeros((len(edges) - 1, table.width, 4))
    return project(table, edges, centres, Twofold(np.repeat(weights.words, 2, axis=1)))


def about_zero(centres: np.ndarray) -> np.ndarray:
    """Centres that keep each column's scale, and subtract nothing."""
    scales = centres.copy()
    scales[..., f.ORIGIN :] = 0
    return scales
