"""Linear combinations of centred columns, row by row, without the cancellation of plain doubles."""

import numpy as np

from comoment._numerics import fields as f
from comoment._numerics.columns import Column, Table, block_scratch
from comoment._numerics.native import Kernel
from comoment._numerics.twofold import Twofold

_project = Kernel("project")


def project(table: Table, edges: np.ndarray, centres: np.ndarray, weights: Twofold) -> np.ndarray:
    """Combinations × rows. Group g has rows edges[g] to edges[g + 1], and its own centres and weights.

    `weights` is columns × combinations. A row with a missing value gives NaN.
    """
    rows = int(edges[-1])
    out, scratch = np.empty((weights.shape[2], rows)), block_scratch(table.width, rows)
    centres, words = np.ascontiguousarray(centres), np.ascontiguousarray(weights.words)
    _project(table.description, edges, centres, words, scratch, out)
    return out


def project_twofold(values: Twofold, edges: np.ndarray, weights: Twofold) -> np.ndarray:
    """The same for rows that are held in two words: one matrix of columns × rows, which needs no centring."""
    (words,) = values.words
    table = Table([Column(word) for column in words for word in column])
    centres = np.zeros((len(edges) - 1, table.width, 4))
    return project(table, edges, centres, Twofold(np.repeat(weights.words, 2, axis=1)))


def about_zero(centres: np.ndarray) -> np.ndarray:
    """Centres that keep each column's scale, and subtract nothing."""
    scales = centres.copy()
    scales[..., f.ORIGIN :] = 0
    return scales
