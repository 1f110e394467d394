"""Ridge regression. The penalty is added to the diagonal of the predictors' correlation matrix."""

import dataclasses

import numpy as np

from comoment._design.groups import group_slices
from comoment._errors import ComomentError
from comoment._inference.axes import is_spanned
from comoment._inference.folds import FoldSums, fold_sums
from comoment._numerics.derived import products_about, zeroed
from comoment._numerics.sums import Sums
from comoment._numerics.threads import one_blas_thread
from comoment._regression.fit import Fit
from comoment._regression.least_squares import estimate, side_by_side
from comoment._regression.model import Model
from comoment._regression.records import PENALTIES_TRIED, Penalty
from comoment._regression.variation import ratio

_THREADED_BLAS_FROM = 200  # predictors: with fewer, its threads gain nothing, and stall on a busy machine


def fit_ridge(model: Model, sizes: np.ndarray, held_out_errors: np.ndarray | None = None) -> Fit:
    """`sizes` is groups × responses. Responses with the same penalties share a factor."""
    squares = model.summary.sums.squares()[:, model.x]
    distinct = np.nan_to_num(sizes, nan=1.0)  # a group that could not choose one is solved, but never shown
    set_of_response = np.zeros(1, np.int64)
    if len(model.y) > 1:
        distinct, set_of_response = np.unique(distinct, axis=1, return_inverse=True)
    parts = []
    df, cost = np.empty(sizes.shape), np.empty(sizes.shape)
    for place, penalties in enumerate(distinct.T):
        own = np.flatnonzero(set_of_response == place)
        estimates = estimate(dataclasses.replace(model, y=[model.y[at] for at in own], ridge=penalties))
        added = penalties[:, None] * squares
        cost[:, own] = np.einsum("gi,gir->gr", added, estimates.slopes.rounded**2)
        # The smoother's trace: each slope counts 1, less the penalty's share of its diagonal of the inverse.
        df[:, own] = (estimates.kept - added * estimates.unit_variances[:, 1:]).sum(axis=1, keepdims=True)
        parts.append(estimates)
    if len(parts) > 1:
        order_solved = np.argsort(set_of_response, kind="stable")
        estimates = side_by_side(parts).of_responses(np.argsort(order_solved))
    penalized = dataclasses.replace(
        model, study=model.study.for_result(), ridge=distinct[:, set_of_response[0]]
    )
    return Fit(penalized, estimates, Penalty(sizes, df, cost, held_out_errors))


def fit_tuned(model: Model) -> Fit:
    """With the penalty of least held-out error, for each group and each response."""
    folds = fold_sums(model.study)
    runs = group_slices(len(model.summary.counts), len(model.x + model.y))
    with one_blas_thread(len(model.x) < _THREADED_BLAS_FROM):
        errors = np.concatenate([_held_out_errors(model, folds.of_groups(groups), groups) for groups in runs])
    return fit_ridge(model, *least_errors(model, errors, folds.filled() >= 2))


def least_errors(model: Model, errors: np.ndarray, can_validate: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The penalties to use, and the errors in the responses' own units."""
    if not model.summary.by:
        check_validated(can_validate)
    sizes = np.where(can_validate[:, None], PENALTIES_TRIED[np.nan_to_num(errors).argmin(axis=2)], np.nan)
    with np.errstate(over="ignore"):
        return sizes, np.ldexp(errors, 2 * model.summary.sums.exponents()[:, model.y, None])


def check_validated(can_validate: np.ndarray) -> None:
    if not np.all(can_validate):
        raise ComomentError(
            "Cross-validation needs rows in at least two folds. Give the penalty a number instead."
        )


def _held_out_errors(model: Model, folds: FoldSums, groups: slice) -> np.ndarray:
    """Groups × responses × penalties: mean squared errors."""
    places = np.arange(len(model.summary.counts))[groups]
    total = np.zeros((len(places), len(model.y), len(PENALTIES_TRIED)))
    if not len(places):
        return total
    for fold, training in folds.stacked_splits():
        stacked = np.resize(places, len(fold.kept_rows))  # small folds come side by side
        total += _held_out_squares(model, fold, training, stacked).reshape(-1, *total.shape).sum(axis=0)
    return ratio(np.maximum(total, 0), model.summary.total_weights[groups, None, None])  # type: ignore[no-any-return]


def _held_out_squares(model: Model, fold: Sums, training: Sums, groups: np.ndarray) -> np.ndarray:
    """The same axes, for one fold of each of `groups`. Each is scaled by its own training rows."""
    p, columns = len(model.x), np.array(model.x + model.y)

    def of_model(sums: Sums) -> Sums:
        sums = sums.of_columns(columns)
        return sums if model.used is None else zeroed(sums, range(p), model.used[groups])

    fold, training, whole = map(of_model, (fold, training, model.summary.sums.of_groups(groups)))
    # A constant column has no penalty, so it serves as an intercept.
    has_constant = ((whole.squares() == 0) & whole.has_values())[:, :p].any(axis=1)[:, None, None]
    fitted, held_out = (products_about(sums, training, whole) for sums in (training, fold))
    if not model.intercept:
        fitted = np.where(has_constant, fitted, products_about(training, None, whole))
        held_out = np.where(has_constant, held_out, products_about(fold, None, whole))
    norms = np.ldexp(np.sqrt(training.squares()), training.exponents() - whole.exponents())[:, :p, None]
    scales = 1 / np.where(norms > 0, norms, np.inf)

    # On the principal axes of the training rows, every penalty is a division.
    variances, axes = np.linalg.eigh(scales * fitted[:, :p, :p] * scales.mT)
    # Along an axis that the rows do not span there is only rounding, which a light penalty would magnify.
    axes = scales * axes * is_spanned(variances)[:, None]
    slopes = (fitted[:, p:, :p] @ axes)[:, :, None] / (variances[:, None, None] + PENALTIES_TRIED[:, None])
    xx, xy = axes.mT @ held_out[:, :p, :p] @ axes, held_out[:, p:, :p] @ axes
    yy = np.diagonal(held_out, axis1=1, axis2=2)[:, p:, None]
    return yy + (slopes * (slopes @ xx[:, None] - 2 * xy[:, :, None])).sum(axis=3)  # type: ignore[no-any-return]
