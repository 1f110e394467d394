"""Linear combinations of centred columns, row by row, without the cancellation of plain doubles."""

import numpy as np

from comoment._numerics.columns import Table, block_scratch
from comoment._numerics.native import Kernel

_project = Kernel("project")


def project(table: Table, rows: int, centre: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(combination, row). `weights` is (column, word, combination); a row with a missing value gives NaN."""
    out = np.empty((weights.shape[2], rows))
    weights, scratch = np.ascontiguousarray(weights), block_scratch(table.width, rows)
    _project(table.description, rows, np.ascontiguousarray(centre), weights, scratch, out)
    return out
