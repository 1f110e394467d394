"""Fitted values and their intervals."""

import functools
from typing import Any, NamedTuple

import numpy as np

from comoment._design.new_rows import project_new, project_own
from comoment._design.projecting import Projected, Projection
from comoment._errors import ComomentError
from comoment._numerics import tails
from comoment._numerics.matrices import row_norms
from comoment._numerics.twofold import Twofold
from comoment._regression.fit import Fit
from comoment._regression.residuals import basis_weights, fitted_values, in_response_units, with_constant
from comoment._regression.variation import ratio
from comoment._regression.wald import LEAST_SHARE

_INTERVALS = ("confidence", "prediction")
_TYPED_DIGITS = 1e-7  # new rows may have been rounded more than the fitted ones, to single precision at worst


class _Dependencies(NamedTuple):
    """The combinations of the predictors that were zero in every row that was fitted."""

    weights: Twofold
    tolerances: np.ndarray
    """Groups × combinations: how far from zero rounding could leave an ordinary row."""


def predict(
    fit: Fit,
    data: Any,
    interval: str | None = None,
    level: float = 0.95,
    weights: Any = 1.0,
    any_row: bool = False,
) -> np.ndarray:
    """Rows × responses, if there are several, × (fit, lower, upper), if there is an interval.

    Unless `any_row`, a row that breaks a collinearity of the fitted rows gets NaN: its value would depend on
    which column was left out.
    """
    model, study = fit.model, fit.model.study
    _check(fit, interval)
    dependencies = None if any_row or fit.penalty else dependencies_of(fit)
    parts = [fit.estimates.slopes]
    if interval or dependencies:
        parts.append(basis_weights(model))
    if dependencies:
        parts.append(dependencies.weights)
    projection = Projection(model.x, Twofold.side_by_side(parts), model.intercept)
    critical = np.reshape(tails.t_critical(level, fit.df_tests), -1) if interval else None
    finish = functools.partial(_figures, fit, dependencies, critical)
    if data is None:
        figures = project_own(
            study, projection, model.terms_to_predict, "Predicting without new data", finish
        )
    else:
        figures = project_new(study, projection, model.terms_to_predict, data, finish)

    if interval:
        fitted, margin, new_row_margin = figures
        if interval == "prediction":
            new_row_margin /= np.sqrt(_new_weights(weights, fitted.shape[1]))
            margin = row_norms(np.moveaxis(figures[1:], 0, -1))
        # The bounds take the margins' places, which spares copies of every row.
        np.add(fitted, margin, out=figures[2])
        np.subtract(fitted, margin, out=figures[1])
        figures = np.moveaxis(figures, 0, -1)
    return figures.swapaxes(0, 1) if len(model.y) > 1 else figures[0]


def _check(fit: Fit, interval: str | None) -> None:
    summary, effect = fit.model.summary, fit.model.study.effect
    if interval not in (None, *_INTERVALS):
        raise ComomentError(f'interval is {interval!r}. Choose "confidence" or "prediction".')
    if not (summary.has_means and summary.has_spreads):
        raise ComomentError("Predictions need the means and SDs. Supply means= and sds=.")
    if interval:
        fit.check_unpenalized("intervals")
    if interval and effect:
        raise ComomentError(
            f"Intervals need each level's own coefficient. Use {effect.name} as a predictor instead."
        )


def _new_weights(argument: Any, rows: int) -> np.ndarray:
    weights = np.asarray(1.0 if argument is None else argument)
    if weights.dtype.kind not in "fiu" or weights.shape not in ((), (rows,)) or not (weights > 0).all():
        raise ComomentError("weights must be one positive number, or one for each row to predict.")
    return weights.astype(float)


def dependencies_of(fit: Fit) -> _Dependencies | None:
    model = fit.model
    if fit.estimates.kept.all():
        return None
    # A group's own baseline is left out of its model, but it is not zero in its rows.
    factor = (
        model.factor if model.used is None else model.study.factor(model.x, len(model.x), model.intercept)
    )
    aliased = np.flatnonzero(~factor.kept[:, : len(model.x)].all(axis=0))
    norms = (4 * factor.tolerances + _TYPED_DIGITS * factor.spreads)[:, aliased]
    tolerances = ratio(norms, np.sqrt(model.summary.total_weights)[:, None])
    return _Dependencies(factor.dependencies().of_columns(aliased), tolerances)


def _figures(
    fit: Fit, dependencies: _Dependencies | None, critical: np.ndarray | None, rows: Projected
) -> np.ndarray:
    model, each_row = fit.model, rows.runs.each_row
    explained, basis, breaches = np.split(rows.values, [len(model.y), len(model.y) + len(model.labels)])
    fitted = fitted_values(fit, explained, rows)
    if not (dependencies or critical is not None):
        return fitted
    lengths = row_norms(with_constant(model, basis, rows).T)
    if dependencies:
        distances = 1 + lengths * np.sqrt(each_row(model.summary.total_weights))  # rounding grows with them
        is_breach = np.abs(breaches) > each_row(dependencies.tolerances.T) * distances
        fitted = np.where(is_breach.any(axis=0), np.nan, fitted)
    if critical is None:
        return fitted
    sds = each_row(np.reshape(fit.residual_sd, (len(model.y), -1)))
    errors = _robust_errors(fit, basis, lengths, rows) if fit.sandwich else sds * lengths
    margins = [each_row(critical) * in_response_units(model, own, rows) for own in (errors, sds)]
    return np.stack(np.broadcast_arrays(fitted, *margins))


def _robust_errors(fit: Fit, basis: np.ndarray, lengths: np.ndarray, rows: Projected) -> np.ndarray:
    """Responses × rows."""
    assert fit.sandwich is not None

    def norms_along(directions: np.ndarray) -> np.ndarray:
        return row_norms(rows.runs.times(directions.mT, basis).T)

    errors = np.array([norms_along(root) for root in fit.sandwich.root.swapaxes(0, 1)])
    least = rows.runs.each_row(np.reshape(fit.least_error, (len(fit.model.y), -1)))
    is_unsupported = (ratio(errors, lengths) <= least) | (
        norms_along(fit.sandwich.blind) > LEAST_SHARE * lengths
    )
    return np.where(is_unsupported, np.nan, errors)
