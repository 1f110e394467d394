"""The Cholesky factorization that serves regression, partialling and CCA."""

from typing import NamedTuple

import numpy as np

from comoment._numerics import fields as f
from comoment._numerics.native import Kernel
from comoment._numerics.sums import Sums
from comoment._numerics.threads import THREADED_BLAS_FROM, one_blas_thread

_factor, _product, _solution = Kernel("factor"), Kernel("product"), Kernel("solution")
_NO_SLACK, _NO_SCRATCH = np.empty((0, 0)), np.empty((0, 0, 0, 0))
_LAPACK_FROM = 200  # columns; below this, double-double costs too little to matter
WELL_CONDITIONED = 0.01  # the least eigenvalue of a correlation matrix that plain doubles may handle


class Factor(NamedTuple):
    """L, with L Lᵀ the co-moments of some columns, in the summary's scaled units, for each group.

    A column that is aliased, or that was not to be eliminated, has a column of zeros in L.
    """

    lower: np.ndarray
    """(group, row, word, column)."""
    inverse: np.ndarray
    """The same axes. Column j is (−b, 1), where b regresses column j on the eliminated ones before it, over
    the residual norm if j is eliminated too: together those are L⁻ᵀ. A last row has the constant terms."""
    report: np.ndarray
    """(group, column, field)."""

    @property
    def kept(self) -> np.ndarray:
        """Whether each column has a residual that rounding cannot explain."""
        return self.report[..., f.KEPT] > 0


def factor(
    sums: Sums,
    chosen: np.ndarray,
    pivots: int,
    precision: np.ndarray,
    slack: np.ndarray | None = None,
    centred: bool = True,
) -> Factor:
    """Eliminate the first `pivots` of the `chosen` columns, and regress each of the others on them.

    `precision` is each column's relative input error, and `slack` each co-moment's absolute error.
    """
    groups, m = len(sums.tally), len(chosen)
    padded = -(-m // f.ALIGN) * f.ALIGN + (m > 100) * f.ALIGN
    result = Factor(
        np.zeros((groups, m, 2, padded)), np.zeros((groups, m + 1, 2, padded)), np.empty((groups, m, 7))
    )
    if m >= _LAPACK_FROM and groups == 1 and centred and slack is None:
        from comoment._numerics.lapack import fill_if_safe

        with one_blas_thread(m < THREADED_BLAS_FROM):
            if fill_if_safe(result, sums, chosen, pivots, precision):
                return result
    scratch = _NO_SCRATCH if centred else np.zeros_like(result.lower)
    slack = _NO_SLACK if slack is None else slack
    _factor(*sums, chosen, precision, slack, pivots, *result, scratch, np.empty((m, 13)))
    return result


class Estimates(NamedTuple):
    """Each has a leading group axis. `rss` and `sigma` are in the response's scaled units."""

    coef: np.ndarray
    unit_se: np.ndarray
    """The standard errors when sigma is 1."""
    rank: np.ndarray
    """Of the predictors."""
    df_resid: np.ndarray
    rss: np.ndarray
    sigma: np.ndarray


def solution(
    sums: Sums,
    chosen: np.ndarray,
    found: Factor,
    counts: np.ndarray,
    spent: int,
    p: int,
    y: int,
    constant: bool,
) -> Estimates:
    """Regress a factor's column y on its first p. Of each group's `counts`, `spent` went on means."""
    terms, whole = np.empty((2, len(counts), constant + p)), np.empty((4, len(counts)))
    counts = np.ascontiguousarray(counts)
    _solution(sums.tally, sums.centre, chosen, found.inverse, found.report, counts, spent, p, y, terms, whole)
    return Estimates(terms[0], terms[1], whole[0], whole[1], whole[2], whole[3])


def product(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Aᵀ B in each group. All three have a factor's axes: (group, row, word, column)."""
    out = np.zeros((len(a), a.shape[3], 2, b.shape[3]))
    if a.shape[1] >= _LAPACK_FROM // 2 and not (a[:, :, 1].any() or b[:, :, 1].any()):  # LAPACK's factors
        out[:, :, 0] = np.ascontiguousarray(a[:, :, 0]).transpose(0, 2, 1) @ np.ascontiguousarray(b[:, :, 0])
        return out
    # The kernel's error follows the norms of whole columns, so the rows' units must be balanced first.
    sizes = [np.abs(matrix[:, :, 0]).max(axis=2, initial=0)[:, :, None, None] for matrix in (a, b)]
    balance = np.ldexp(1.0, (np.frexp(sizes[1])[1] - np.frexp(sizes[0])[1]) // 2)
    rows, used = [], (sizes[0] > 0) & (sizes[1] > 0)
    for matrix in (a * (used * balance), b * (used / balance)):
        groups, length, _, count = matrix.shape
        rows.append(np.zeros((groups, count, 2, -(-length // f.ALIGN) * f.ALIGN)))
        rows[-1][..., :length] = matrix.transpose(0, 3, 2, 1)
    _product(*rows, *[(matrix[:, :, 0] ** 2).sum(axis=2) for matrix in rows], out)
    return out


def well_conditioned(cross: np.ndarray) -> bool:
    """Whether no eigenvalue of the correlation matrix is below `WELL_CONDITIONED`."""
    shifted = cross.copy()
    shifted.flat[:: len(cross) + 1] *= 1 - WELL_CONDITIONED
    try:
        np.linalg.cholesky(shifted)
    except np.linalg.LinAlgError:
        return False
    return True
