"""The factor in plain doubles, for matrices that are large and lose no digits to them."""

from typing import TYPE_CHECKING

import numpy as np

from comoment._numerics import fields as f
from comoment._numerics.factor import well_conditioned
from comoment._numerics.sums import Sums

if TYPE_CHECKING:
    from comoment._numerics.factor import Factor


def _inverse(lower: np.ndarray) -> np.ndarray:
    """By halves. SciPy has this, but on a second BLAS whose idle threads would compete with NumPy's."""
    if (half := len(lower) // 2) < 32:
        return np.tril(np.linalg.inv(lower))
    inverse = np.zeros(lower.shape)
    top, bottom = _inverse(lower[:half, :half]), _inverse(lower[half:, half:])
    inverse[:half, :half], inverse[half:, half:] = top, bottom
    inverse[half:, :half] = -bottom @ lower[half:, :half] @ top
    return inverse


def fill_if_safe(
    result: "Factor", sums: Sums, chosen: np.ndarray, pivots: int, precision: np.ndarray
) -> bool:
    """Fill `result` as the kernel would, unless a column is anywhere near being aliased."""
    cross = sums.cross[0, :, :, 0].take(chosen, 0).take(chosen, 1)
    if not pivots or not well_conditioned(cross):
        return False
    m, centre = len(chosen), sums.centre[0, chosen]
    lower = np.linalg.cholesky(cross)[:, :pivots]
    whitening = _inverse(lower[:pivots]).T
    inverse = np.eye(m)
    inverse[:pivots, :pivots], inverse[:pivots, pivots:] = whitening, -whitening @ lower[pivots:].T

    norms, means = np.sqrt(cross.diagonal()), centre[:, f.ORIGIN] + centre[:, f.MEAN]
    uncentred = np.hypot(norms, means * np.sqrt(sums.tally[0, f.WEIGHT]))
    squares = np.r_[lower.diagonal() ** 2, cross.diagonal()[pivots:] - (lower[pivots:] ** 2).sum(axis=1)]
    spread, rounding = np.stack([norms, uncentred * precision[chosen]]) @ np.abs(inverse / inverse.diagonal())
    if (squares <= rounding**2).any():
        return False
    result.lower[0, :, 0, :pivots] = lower
    result.inverse[0, :m, 0, :m], result.inverse[0, m, 0, :m] = inverse, -means @ inverse
    report = result.report[0].T
    report[f.KEPT], report[f.NORM], report[f.UNCENTRED], report[f.SQUARE] = 1, norms, uncentred, squares
    report[f.SPREAD], report[f.ROUNDING], report[f.SLACK] = spread, rounding, 0
    return True
