"""Ridge regression. The penalty is added to the diagonal of the predictors' correlation matrix."""

import dataclasses

import numpy as np

from comoment._design.groups import group_slices
from comoment._errors import ComomentError
from comoment._inference.folds import fold_sums, training_sums
from comoment._numerics.derived import products_about, zeroed
from comoment._numerics.sums import Sums
from comoment._regression.fit import Fit
from comoment._regression.least_squares import estimate, side_by_side
from comoment._regression.model import Model
from comoment._regression.records import PENALTIES_TRIED, Penalty
from comoment._regression.variation import ratio


def fit_ridge(model: Model, sizes: np.ndarray, held_out_errors: np.ndarray | None = None) -> Fit:
    """`sizes` is groups × responses. Responses with the same penalties share a factor."""
    squares = model.summary.sums.squares()[:, model.x]
    distinct, which = np.unique(np.nan_to_num(sizes, nan=1.0), axis=1, return_inverse=True)
    parts, df, cost = [], np.empty(sizes.shape), np.empty(sizes.shape)
    for place, penalties in enumerate(distinct.T):
        own = np.flatnonzero(which == place)
        estimates = estimate(dataclasses.replace(model, y=[model.y[at] for at in own], ridge=penalties))
        added = penalties[:, None] * squares
        cost[:, own] = np.einsum("gi,gir->gr", added, estimates.slopes.rounded**2)
        df[:, own] = (estimates.kept - added * estimates.unit_variances[:, 1:]).sum(axis=1, keepdims=True)
        parts.append(estimates)
    estimates = side_by_side(parts).of_responses(np.argsort(np.argsort(which, kind="stable")))
    penalized = dataclasses.replace(model, ridge=distinct[:, which[0]])
    return Fit(penalized, estimates, Penalty(sizes, df, cost, held_out_errors))


def fit_tuned(model: Model) -> Fit:
    """With the penalty of least held-out error, for each group and each response."""
    folds = fold_sums(model.study)
    can_validate = np.sum([fold.kept_rows > 0 for fold in folds], axis=0) >= 2
    if not model.summary.by:
        check_validated(can_validate)
    runs = group_slices(len(model.summary.counts), len(model.x + model.y))
    errors = np.concatenate([_held_out_errors(model, folds, groups) for groups in runs])
    sizes = np.where(can_validate[:, None], PENALTIES_TRIED[np.nan_to_num(errors).argmin(axis=2)], np.nan)
    with np.errstate(over="ignore"):
        errors = np.ldexp(errors, 2 * model.summary.sums.exponents()[:, model.y, None])
    return fit_ridge(model, sizes, errors)


def check_validated(can_validate: np.ndarray) -> None:
    if not np.all(can_validate):
        raise ComomentError(
            "Cross-validation needs rows in at least two folds. Give ridge= a number instead."
        )


def _held_out_errors(model: Model, folds: list[Sums], groups: slice) -> np.ndarray:
    """Groups × responses × penalties: mean squared errors. Each fold is scaled by its own training rows."""
    p, columns = len(model.x), np.array(model.x + model.y)

    def own(sums: Sums) -> Sums:
        sums = sums.of_groups(groups).of_columns(columns)
        return sums if model.used is None else zeroed(sums, range(p), model.used[groups])

    folds, whole = list(map(own, folds)), own(model.summary.sums)
    total = np.zeros((len(whole.kept_rows), len(model.y), len(PENALTIES_TRIED)))
    for fold, training in zip(folds, training_sums(folds)):
        about = training if model.intercept else None
        fitted, held_out = products_about(training, about, whole), products_about(fold, about, whole)
        norms = np.ldexp(np.sqrt(training.squares()), training.exponents() - whole.exponents())[:, :p, None]
        scales = 1 / np.where(norms > 0, norms, np.inf)

        # On the principal axes of the training rows, every penalty is a division.
        variances, axes = np.linalg.eigh(scales * fitted[:, :p, :p] * scales.mT)
        axes = scales * axes
        slopes = (fitted[:, p:, :p] @ axes)[:, :, None] / (
            variances[:, None, None] + PENALTIES_TRIED[:, None]
        )
        xx, xy = axes.mT @ held_out[:, :p, :p] @ axes, held_out[:, p:, :p] @ axes
        yy = np.diagonal(held_out, axis1=1, axis2=2)[:, p:, None]
        total += yy + (slopes * (slopes @ xx[:, None] - 2 * xy[:, :, None])).sum(axis=3)
    return ratio(np.maximum(total, 0), whole.total_weight[:, None, None])  # type: ignore[no-any-return]
