"""The Cholesky factorization that serves regression, partialling and CCA."""

from typing import NamedTuple

import numpy as np

from comoment._numerics import fields as f
from comoment._numerics.aligned import aligned_zeros
from comoment._numerics.low_rank import LowRank
from comoment._numerics.native import Kernel
from comoment._numerics.sums import Sums
from comoment._numerics.twofold import Twofold

_factor = Kernel("factor")
_NO_SLACK, _NO_SCRATCH = np.empty((0, 0)), np.empty((0, 0, 0, 0))
PLAIN_FROM = 120  # columns; below this, double-double costs too little to matter


class Factor(NamedTuple):
    """L, with L Lᵀ the co-moments of some columns, in the summary's scaled units, for each group.

    The first `pivots` columns are eliminated in turn, and the rest are regressed on them. The kept pivots, each
    less its regression on those before it and scaled to norm 1, are an orthonormal *basis*.

    Every operation has a leading group axis. Only `_numerics` looks at the arrays themselves.
    """

    lower: np.ndarray
    """(group, row, word, column). A column that is aliased, or is not a pivot, has a column of zeros."""
    inverse: np.ndarray
    """The same axes. Column j is (−b, 1), where b regresses column j on the eliminated ones before it, over
    the residual norm if j is eliminated too: together those are L⁻ᵀ. A last row has the constant terms."""
    report: np.ndarray
    """(group, column, field)."""
    pivots: int
    low_rank: LowRank | None = None
    """The form of `whitening`, if the model is mostly one category."""

    @property
    def size(self) -> int:
        return self.report.shape[1]  # type: ignore[no-any-return]

    @property
    def kept(self) -> np.ndarray:
        """Whether each column has a residual that rounding cannot explain."""
        return self.report[..., f.KEPT].astype(bool)

    @property
    def norms(self) -> np.ndarray:
        """Each column's, about its mean."""
        return self.report[..., f.NORM]

    @property
    def uncentred_norms(self) -> np.ndarray:
        return self.report[..., f.UNCENTRED]

    @property
    def residual_squares(self) -> np.ndarray:
        """What the pivots before each column leave of it: 0 where that is only the arithmetic's own error."""
        report, squares = self.report, self.report[..., f.SQUARE]
        if np.count_nonzero(report[..., f.KEPT]) == squares.size:
            return squares
        noise = (f.NOISE * report[..., f.SPREAD] + f.FLOOR * report[..., f.UNCENTRED]) ** 2
        return np.where(squares > np.maximum(noise, report[..., f.SLACK]), squares, 0.0)

    @property
    def rounding(self) -> np.ndarray:
        """The residual norm that the input's own rounding could leave in each column."""
        return self.report[..., f.ROUNDING]

    @property
    def spreads(self) -> np.ndarray:
        """Σ |coefficient| × centred norm: the size of what cancels in each column's residual."""
        return self.report[..., f.SPREAD]

    @property
    def tolerances(self) -> np.ndarray:
        """The residual norm up to which each column counts as aliased."""
        arithmetic = np.maximum(self.rounding, arithmetic_error(self.spreads))
        return np.maximum(arithmetic, np.sqrt(self.report[..., f.SLACK]))  # type: ignore[no-any-return]

    @property
    def condition(self) -> np.ndarray:
        """The κ of the accuracy promise, for each column; 1 for an aliased one."""
        squares = np.where(self.kept, self.report[..., f.SQUARE], np.inf)
        return np.maximum(self.spreads / np.sqrt(squares), 1)  # type: ignore[no-any-return]

    def coordinates(self, columns: slice = slice(None)) -> Twofold:
        """Columns × pivots: where each column lies in the basis. These are the rows of L."""
        return Twofold(self.lower[:, columns, :, : self.pivots])

    def whitening(self) -> Twofold:
        """Pivots × pivots: the weights on the columns that make each vector of the basis. This is L⁻ᵀ."""
        pivots = self.pivots
        whitening, kept = Twofold(self.inverse[:, :pivots, :, :pivots]), self.kept[:, None, :pivots]
        return whitening if np.count_nonzero(kept) == kept.size else whitening.where(kept)

    def whitening_constants(self) -> np.ndarray:
        """The constant term in each vector of the basis, which centres it."""
        return self.inverse[:, -1, 0, : self.pivots] * self.kept[:, : self.pivots]  # type: ignore[no-any-return]

    def slopes(self) -> Twofold:
        """Pivots × other columns: Σxx⁻¹ Σxy, which is Cov/V for one pivot. An aliased pivot gets 0."""
        return -Twofold(self.inverse[:, : self.pivots, :, self.pivots : self.size])

    def intercepts(self) -> np.ndarray:
        """E[y] − slopes · E[x] for each of the other columns, summed before it is rounded to a double."""
        return 0.0 - self.inverse[:, -1, 0, self.pivots : self.size]  # type: ignore[no-any-return]

    def inverse_diagonal(self) -> np.ndarray:
        """E[x] Σxx⁻¹ E[x], and then the diagonal of Σxx⁻¹, among the kept pivots. An aliased one gets 0."""
        pivots = self.pivots
        rows = self.inverse[:, :, 0, :pivots]
        if pivots >= PLAIN_FROM and self.kept[:, :pivots].all():
            squares = np.einsum("gij,gij->gi", rows, rows)  # three times as quick
        else:
            squares = np.einsum("gij,gij,gj->gi", rows, rows, self.report[:, :pivots, f.KEPT])
        return squares.take(np.arange(-1, pivots), axis=1)  # type: ignore[no-any-return]

    def dependencies(self) -> Twofold:
        """Pivots × pivots: for an aliased pivot, the combination that is zero in every row; otherwise zeros."""
        pivots = self.pivots
        return Twofold(self.inverse[:, :pivots, :, :pivots]).where(~self.kept[:, None, :pivots])


def arithmetic_error(spreads: np.ndarray) -> np.ndarray:
    """The residual norm that the factorization itself may leave, where this much cancels."""
    return np.asarray(f.NOISE * spreads)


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
    padded = (-(-m // f.ALIGN) | 1) * f.ALIGN  # an odd number of cache lines, so that rows do not share sets
    is_large = m >= PLAIN_FROM and groups == 1 and slack is None
    zeros = aligned_zeros if is_large else np.zeros
    arrays = zeros((groups, m, 2, padded)), zeros((groups, m + 1, 2, padded)), np.empty((groups, m, 7))
    result = Factor(*arrays, pivots)

    def factor_rows(start: int, stop: int) -> None:
        errors, work = (precision, _NO_SLACK if slack is None else slack), np.empty((m, 13))
        scratch = _NO_SCRATCH if centred else np.zeros(result.lower.shape)
        _factor(
            *sums, chosen, *errors, pivots, start, stop, *arrays, scratch, work, np.empty((m + 2, 2, f.PANEL))
        )

    if is_large:
        from comoment._numerics.category_factor import fill_around_category
        from comoment._numerics.large_factor import fill_if_safe

        if centred and (low_rank := fill_around_category(result, sums, chosen, precision, factor_rows)):
            return result._replace(low_rank=low_rank)
        if fill_if_safe(result, sums, chosen, precision, centred):
            return result
    factor_rows(0, m)
    return result
