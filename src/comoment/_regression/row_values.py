"""The residual and the fitted value of every row of the data."""

from collections.abc import Iterator

import numpy as np

from comoment._design.later import later_pass
from comoment._design.projecting import Projected, Projection
from comoment._numerics.twofold import Twofold
from comoment._regression.fit import Fit
from comoment._regression.residuals import fitted_values, in_response_units, residual_weights

PURPOSE = "Finding residuals and fitted values"


def residuals_and_fitted(fit: Fit) -> Iterator[np.ndarray]:
    """For each batch, rows × responses × (residual, fitted value), with NaN for a row that was not kept."""
    model, slopes = fit.model, fit.estimates.slopes
    _, p, responses = slopes.shape
    # A residual is its own combination, since y less the fitted value would cancel in a close fit.
    weights = Twofold.side_by_side([residual_weights(fit), slopes.placed(slice(p), p + responses)])

    def work(rows: Projected) -> np.ndarray:
        fitted = fitted_values(fit, rows.values[responses:], rows)
        residuals = np.where(
            np.isnan(fitted), np.nan, in_response_units(model, rows.values[:responses], rows)
        )
        return rows.in_place(np.stack([residuals, fitted])).T

    projection = Projection(model.x + model.y, weights, model.intercept, responses=model.y)
    return later_pass(model.study, projection, work, PURPOSE)
