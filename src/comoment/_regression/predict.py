"""Fitted values and their intervals."""

from typing import Any

import numpy as np

from comoment._design.rows import Projection, project_new
from comoment._errors import ComomentError
from comoment._numerics import fields as f
from comoment._numerics import tails
from comoment._regression.result import Regression


def predict(fit: Regression, data: Any, interval: str | None, level: float, weights: Any) -> np.ndarray:
    model, p = fit._model, fit._model.p
    study, summary = model.study, model.study.summary
    if interval not in (None, "confidence", "prediction"):
        raise ComomentError(f'interval is {interval!r}. Choose "confidence" or "prediction".')
    if summary.stated and not (summary.stated.has_means and summary.stated.has_spreads):
        raise ComomentError("Predictions need the means and SDs. Supply means= and sds=.")
    if interval:
        fit._needs_classical("intervals")
    if interval and fit._fixed:
        raise ComomentError(
            f"Intervals need each level's own coefficient. Use {fit._fixed.name} as a predictor instead."
        )

    inverse = fit._factor.inverse[0, :p]
    directions: Any = np.flatnonzero(fit._kept) if interval else []
    combinations = np.concatenate([-inverse[:, :, [fit._place]], inverse[:, :, directions]], axis=2)
    projection = Projection(model.chosen[:p], combinations, model.intercept)
    data = study.rows("Predicting without new data") if data is None else data
    residual = fit._factor.inverse[0, :-1][:, :, [fit._place]]
    shift = fit._fixed.shifter(model, residual, data is not study.source) if fit._fixed else None
    values = project_new(study, projection, model.terms, data, shift)

    centre = summary.sums.centre[0, model.chosen[fit._place]]
    exponent = int(centre[f.EXPONENT])
    fitted = np.ldexp(
        (values[0] + centre[f.MEAN]) + centre[f.ORIGIN] if model.intercept else values[0], exponent
    )
    if not interval:
        return fitted  # type: ignore[no-any-return]
    if model.intercept:
        values[0] = summary.sums.tally[0, f.WEIGHT] ** -0.5
    errors = np.hypot.reduce(fit._covariance_root.T @ values[0 if model.intercept else 1 :], initial=0)
    if interval == "prediction":
        weights = np.asarray(1.0 if weights is None else weights)
        if (
            weights.dtype.kind not in "fiu"
            or weights.shape not in ((), fitted.shape)
            or not (weights > 0).all()
        ):
            raise ComomentError("weights must be one positive number, or one for each row to predict.")
        errors = np.hypot(errors, fit._estimates.sigma[0] / np.sqrt(weights, dtype=float))
    margin = tails.t_critical(level, fit._df) * np.ldexp(errors, exponent)
    return np.column_stack([fitted, fitted - margin, fitted + margin])
