"""A fit's rows as residuals and orthonormal predictors, which is all that a later pass needs of them."""

from typing import NamedTuple

import numpy as np

from comoment._design.absent_levels import has_absent_level
from comoment._design.effects import FixedEffects
from comoment._design.folds import positions_within
from comoment._design.projecting import Projected, Projection
from comoment._numerics.columns import Column
from comoment._numerics.twofold import Twofold
from comoment._regression.fit import Fit
from comoment._regression.model import Model
from comoment._regression.variation import ratio

EXACT_LEVERAGE = 1 - 1e-10  # a row with more has a coefficient to itself, and no residual
_LEAST_OWN_LEVERAGE = 0.01


class Residuals(NamedTuple):
    """A batch of kept rows, in the summary's scaled units."""

    residuals: np.ndarray
    """Responses × rows."""
    basis: np.ndarray
    """Dimensions × rows, in the order of `Fit.basis`. A penalized fit has none."""
    precision: np.ndarray | float
    """Analytic weights."""
    repeats: np.ndarray | float
    """Counts."""
    level_leverage: np.ndarray | float
    rows: Projected

    def leverage(self) -> np.ndarray:
        """Of each row; with counts, of each of its repeats."""
        return (np.einsum("ij,ij->j", self.basis, self.basis) + self.level_leverage) * self.precision  # type: ignore[no-any-return]


def residual_weights(fit: Fit) -> Twofold:
    """(Predictors, then responses) × responses."""
    slopes = fit.estimates.slopes
    groups, _, responses = slopes.shape
    return Twofold.stacked([-slopes, Twofold.identity(groups, responses)])


def residual_projection(fit: Fit, with_fitted: bool = False) -> Projection:
    """Each response's residual; room for the constant, and the orthonormal predictors; each fitted value."""
    model, slopes = fit.model, fit.estimates.slopes
    _, p, responses = slopes.shape
    on_predictors = [] if fit.penalty else [basis_weights(model)]
    if with_fitted:
        on_predictors.append(slopes)
    parts = [residual_weights(fit), *(part.placed(slice(p), p + responses) for part in on_predictors)]
    fitted = model.y if with_fitted else ()
    return Projection(model.x + model.y, Twofold.side_by_side(parts), model.intercept, responses=fitted)


def only_residuals(fit: Fit) -> Projection:
    return Projection(fit.model.x + fit.model.y, residual_weights(fit), fit.model.intercept)


def basis_weights(model: Model) -> Twofold:
    """Predictors × dimensions. The constant's weights are zero, and `with_constant` fills it in."""
    whitening = model.factor.whitening()
    groups, p, _ = whitening.shape
    return Twofold.side_by_side([Twofold.zeros(groups, p, int(model.has_constant_term)), whitening])


def with_constant(model: Model, basis: np.ndarray, rows: Projected) -> np.ndarray:
    if model.has_constant_term:
        basis[0] = np.sqrt(ratio(1, rows.runs.each_row(model.summary.total_weights)))
    return basis


def residuals_of(fit: Fit, rows: Projected, needs_leverage: bool = True) -> Residuals:
    """Unless it `needs_leverage`, a row's leverage with several fixed effects is exact only where it may be 1."""
    model, effect = fit.model, fit.model.study.effect
    responses, dimensions = len(model.y), len(model.x) + model.has_constant_term
    if fit.penalty:
        basis = rows.values[:0]
    else:
        basis = with_constant(model, rows.values[responses : responses + dimensions], rows)
    weights = 1.0 if rows.weights is None else rows.weights
    precision, repeats = (1.0, weights) if model.summary.weights.are_counts else (weights, 1.0)
    found = Residuals(rows.values[:responses], basis, precision, repeats, 0.0, rows)
    if effect is None:
        return found
    if needs_leverage or effect.crossing is None:
        return found._replace(level_leverage=effect.leverage(rows.levels))
    return found._replace(level_leverage=_leverage_where_it_may_be_one(fit, effect, found))


def _leverage_where_it_may_be_one(fit: Fit, effect: FixedEffects, rows: Residuals) -> np.ndarray:
    """A row's squared residual is at most its share 1 − leverage of the whole sum. Few such rows bear on a slope."""
    levels, runs = rows.rows.levels, rows.rows.runs
    leverage, squares = effect.least_leverage(levels), rows.residuals**2 * rows.precision
    is_fitted_exactly = (squares < 2 * (1 - EXACT_LEVERAGE) * runs.each_row(fit.estimates.rss.T)).all(axis=0)
    (suspects,) = (is_fitted_exactly & (rows.leverage() > _LEAST_OWN_LEVERAGE)).nonzero()
    if len(suspects):
        own, ranks = tuple(places[suspects] for places in levels), positions_within(runs.group_of(suspects))
        leverage[suspects] = effect.hat_entries(own, ranks)(own)[ranks, np.arange(len(suspects))]
    return leverage


def in_response_units(model: Model, figures: np.ndarray, rows: Projected) -> np.ndarray:
    """`figures` is responses × rows."""
    sums = model.summary.sums
    return (
        np.ldexp(figures, rows.runs.each_row(sums.exponents()[:, model.y].T)) if sums.is_scaled else figures
    )


def fitted_values(fit: Fit, scaled: np.ndarray, rows: Projected) -> np.ndarray:
    """Responses × rows, from what a projection gives for its `responses`. NaN where the fit does not determine one."""
    model, effect = fit.model, fit.model.study.effect
    fitted = in_response_units(model, scaled, rows)
    if effect and effect.crossing:
        fitted = np.where(effect.crossing.determines(rows.levels), fitted, np.nan)
    if model.offset:
        _, offsets = model.study.spec.recipes[model.offset](rows.selection.batch)
        assert isinstance(offsets, Column)
        fitted = fitted + offsets.floats()[rows.kept]
    if fit.penalty and model.used is not None:  # Without a penalty, such a row breaks a collinearity.
        fitted = np.where(has_absent_level(model.study, model.terms, rows), np.nan, fitted)
    return np.where(rows.runs.each_row(fit.has_too_few_rows), np.nan, fitted) if model.summary.by else fitted
