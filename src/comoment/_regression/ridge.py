"""Ridge regression. The penalty is added to the diagonal of the predictors' correlation matrix."""

import dataclasses
from typing import NamedTuple

import numpy as np

from comoment._errors import ComomentError
from comoment._numerics import fields as f
from comoment._numerics.sums import Sums
from comoment._regression.estimates import Model, estimate
from comoment._regression.fit import check_rows
from comoment._regression.result import Regression

GRID = 10 ** np.linspace(-8, 3, 56)


class Penalty(NamedTuple):
    size: float
    df: float
    """The effective number of slopes: the trace of the smoother."""
    cost: float
    """The penalty's part of the minimized sum, in scaled units."""
    curve: dict[str, np.ndarray] | None
    notes: tuple[str, ...] = (
        "The slopes are shrunk on purpose, so classical standard errors and p-values do not apply.",
    )


def fit_ridge(
    model: Model, response: int, size: float, curve: dict[str, np.ndarray] | None = None
) -> Regression:
    summary, columns = model.study.summary, model.chosen[: model.p]
    check_rows(summary, 2)
    cross = summary.sums.cross.copy()
    squares = cross[0, columns, columns, 0]
    extra = size * squares
    cross[0, columns, columns, 0] = squares + extra
    cross[0, columns, columns, 1] += (squares - (squares + extra) + extra) * (size <= 1)
    penalized = dataclasses.replace(summary, sums=summary.sums._replace(cross=cross))
    found = model._replace(study=dataclasses.replace(model.study, summary=penalized)).factor()
    found.report[0, : model.p, f.NORM] = np.sqrt(squares)

    estimates, inverse, kept = (
        estimate(model, found, response),
        found.inverse[0, : model.p, 0],
        found.kept[0, : model.p],
    )
    cost = float(extra @ inverse[:, model.p + response] ** 2)
    df = float(kept.sum() - extra @ (inverse[:, : model.p][:, kept] ** 2).sum(axis=1))
    rss, df_resid = np.maximum(estimates.rss - cost, 0), estimates.df_resid + estimates.rank - df
    sigma = np.sqrt(rss / np.where(df_resid > 0, df_resid, np.nan))
    estimates = estimates._replace(df_resid=df_resid, rss=rss, sigma=sigma)
    return Regression(model, found, estimates, response, _penalty=Penalty(size, df, cost, curve))


def cross_validate(model: Model, response: int, folds: Sums) -> dict[str, np.ndarray]:
    """The held-out mean squared error of each penalty. Each fold is scaled by its own training rows."""
    columns = [*model.chosen[: model.p], model.chosen[model.p + response]]
    folds = folds.of_groups(np.flatnonzero(folds.tally[:, f.ROWS])).of_columns(np.array(columns))
    if len(folds.tally) < 2:
        raise ComomentError(
            "Cross-validation needs rows in at least two folds. Give ridge= a number instead."
        )
    total, errors = folds.pooled(), np.zeros(len(GRID))

    def squares_about(part: Sums, centre: np.ndarray) -> np.ndarray:
        centre = centre * [1, *[model.intercept] * 3]
        shifts = (part.exponents() - total.exponents())[0]
        own = np.ldexp(part.cross[0, :, :, 0], shifts[:, None] + shifts)
        gap = part.gaps(range(len(columns)), centre, total.exponents())[0, :, 0, 0]
        return own + part.tally[0, f.WEIGHT] * np.outer(gap, gap)  # type: ignore[no-any-return]

    for fold in range(len(folds.tally)):
        train = folds.pooled(np.arange(len(folds.tally)) != fold)
        fitted, held_out = (
            squares_about(part, train.centre) for part in (train, folds.of_groups(slice(fold, fold + 1)))
        )
        norms = np.ldexp(
            np.sqrt(train.cross[0, :, :, 0].diagonal()), (train.exponents() - total.exponents())[0]
        )[:-1]
        scales = 1 / np.where(norms > 0, norms, np.inf)
        variances, directions = np.linalg.eigh(fitted[:-1, :-1] * np.outer(scales, scales))
        along = directions.T @ (scales * fitted[:-1, -1])
        slopes = scales[:, None] * (directions @ (along[:, None] / (variances[:, None] + GRID)))
        residual = np.vstack([-slopes, np.ones(len(GRID))])
        errors += (residual * (held_out @ residual)).sum(axis=0)
    return {"ridge": GRID.copy(), "mse": np.maximum(errors, 0) / total.tally[0, f.WEIGHT]}


def fit_tuned(model: Model, response: int, folds: Sums) -> Regression:
    curve = cross_validate(model, response, folds)
    size = float(GRID[curve["mse"].argmin()])
    with np.errstate(over="ignore"):
        exponent = model.study.summary.sums.exponents()[0, model.chosen[model.p + response]]
        return fit_ridge(model, response, size, curve | {"mse": np.ldexp(curve["mse"], 2 * exponent)})
