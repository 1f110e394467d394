"""A fit's rows as residuals and orthonormal predictors, which is all that a second pass needs of them."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from comoment._design.rows import Projected, Projection
from comoment._numerics import fields as f
from comoment._regression.result import Regression

Part = TypeVar("Part")


class Residuals(NamedTuple):
    """A batch of kept rows, in the summary's scaled units."""

    residuals: np.ndarray
    basis: np.ndarray
    """Dimensions × rows, in the order of `Regression._basis`."""
    precision: np.ndarray | float
    """Analytic weights."""
    repeats: np.ndarray | float
    """Counts."""
    level_leverage: np.ndarray | float
    levels: np.ndarray | None
    rows: Projected

    def leverage(self) -> np.ndarray:
        """Of each row; with counts, of each of its repeats."""
        return (np.einsum("ij,ij->j", self.basis, self.basis) + self.level_leverage) * self.precision  # type: ignore[no-any-return]


def combinations(fit: Regression) -> np.ndarray:
    """The factor's columns that make the residual, then each orthonormal predictor."""
    return fit._factor.inverse[0, :-1][:, :, [fit._place, *np.flatnonzero(fit._kept)]]


def on_residuals(
    fit: Regression, work: Callable[[Residuals], Part]
) -> tuple[Projection, Callable[[Projected], Part]]:
    """The projection and the work on each batch, for a second pass."""
    model, fixed, weights = fit._model, fit._fixed, combinations(fit)
    summary = model.study.summary
    centres = fixed.centres(model, weights) if fixed else None
    counted = summary.weighting == f.COUNTS

    def job(rows: Projected) -> Part:
        values, levels, level_leverage = rows.values, None, 0.0
        if fixed and centres is not None:
            levels = fixed.places(rows.batch, rows.kept)[rows.kept]
            for row, centre in zip(values, centres):
                row -= centre.take(levels)
            level_leverage = 1 / fixed.levels.sums.tally[:, f.WEIGHT].take(levels)
        residuals = values[0].copy()
        values[0] = (
            summary.sums.tally[0, f.WEIGHT] ** -0.5
        )  # the constant direction takes the residual's place
        given = 1.0 if rows.weights is None else rows.weights
        precision, repeats = (1.0, given) if counted else (given, 1.0)
        basis = values if model.has_constant_term else values[1:]
        return work(Residuals(residuals, basis, precision, repeats, level_leverage, levels, rows))

    return Projection(model.chosen, weights, model.intercept), job
