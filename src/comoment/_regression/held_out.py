"""Cross-validated error of least squares and of a fixed ridge, from the sums of each fold. No row is read again."""

import numpy as np

from comoment._design.groups import group_slices
from comoment._errors import ComomentError
from comoment._inference.folds import FoldSums, fold_sums
from comoment._numerics.twofold import Twofold
from comoment._numerics.twofold_arithmetic import squares_about
from comoment._regression.model import Model


def held_out_squares(model: Model, kept: np.ndarray) -> np.ndarray:
    """Groups × responses, in scaled units: each fold's squared errors under the fit to the other folds.

    `kept` marks the predictors that have coefficients. If the rows outside some fold cannot estimate as many,
    that fold's predictions would depend on which were left out, and the result is NaN.
    """
    folds = fold_sums(model.study)
    can_validate = folds.filled() >= 2
    if not (model.summary.by or can_validate.all()):
        raise ComomentError("Cross-validation needs rows in at least two folds. Leave folds= (--folds) out.")
    runs = group_slices(len(model.summary.counts), len(model.x + model.y))
    squares = np.concatenate([_of_groups(model, folds.of_groups(run), run, kept[run]) for run in runs])
    return np.where(can_validate[:, None], squares, np.nan)


def _of_groups(model: Model, folds: FoldSums, groups: slice, kept: np.ndarray) -> np.ndarray:
    p, columns, responses = len(model.x), np.array(model.x + model.y), len(model.y)
    units = model.summary.sums.exponents()[groups][:, model.y]
    identity = Twofold.identity(len(units), responses)
    total = np.zeros(units.shape)
    for fold, training in folds.splits():
        factor = model.study.factor(columns.tolist(), p, model.intercept, model.prepared(training, groups))
        residuals = Twofold.stacked([-factor.slopes(), identity])
        squares = squares_about(
            fold.of_columns(columns), training.of_columns(columns), residuals, model.intercept
        )
        squares = np.ldexp(squares, 2 * (training.exponents()[:, model.y] - units))
        if model.ridge is None:
            squares[factor.kept[:, :p].sum(axis=1) < kept.sum(axis=1)] = np.nan
        total += np.where(fold.kept_rows[:, None] > 0, squares, 0)
    return total
