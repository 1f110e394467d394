"""Ridge regression of more predictors than rows, on the principal axes of the rows themselves.

With standardized predictors X = U S Vᵀ, the slopes are V (S² + λ)⁻¹ S Uᵀ y. Nothing is predictors × predictors.
"""

import dataclasses
import functools
from typing import Literal, NamedTuple

import numpy as np

from comoment._design.held import HeldRows, as_slice
from comoment._inference.axes import (
    BLOCK_COLUMNS,
    MOST_SIDE_BY_SIDE,
    Axes,
    principal_axes,
    real_eigenvectors,
    rounding_floor,
    scales_of,
)
from comoment._inference.options import CROSS_VALIDATED
from comoment._numerics.threads import in_order, one_blas_thread
from comoment._numerics.twofold import Twofold
from comoment._regression.fit import Fit
from comoment._regression.least_squares import Estimates
from comoment._regression.model import Model
from comoment._regression.records import PENALTIES_TRIED, Penalty
from comoment._regression.ridge import least_errors

_THREADED_BLAS_FROM, _IN_CACHE = 1_000_000, 100_000  # values


class _WideGroup(NamedTuple):
    """One group's rows, in the summary's scaled units. Arrays cover all the summary's columns."""

    rows: HeldRows
    x: slice | np.ndarray
    y: slice | np.ndarray
    intercept: bool
    means: np.ndarray
    norms: np.ndarray
    floor: np.ndarray
    """The norm that rounding can explain; infinite for a predictor that the group's own model lacks."""
    n: int
    total_weight: float

    @property
    def constant(self) -> int | None:
        """Without an intercept, the first predictor that is a constant. It has no penalty, so it serves as one."""
        if self.intercept:
            return None
        is_constant = (self.norms <= self.floor) & np.isfinite(self.floor) & (self.means != 0)
        return next(iter(np.flatnonzero(is_constant[self.x]).tolist()), None)

    @property
    def through_origin(self) -> bool:
        return not self.intercept and self.constant is None


def fit_wide(model: Model, ridge: float | Literal["cv"]) -> Fit:
    assert model.study.held is not None
    groups = [_group(model, place, rows) for place, rows in enumerate(model.study.held)]
    if ridge == CROSS_VALIDATED:
        folded = [group._replace(rows=group.rows.to_validate()) for group in groups]
        errors = np.array([_held_out_errors(group) for group in folded])
        can_validate = np.array([len(_folds(group.rows)) >= 2 for group in folded])
        sizes, errors = least_errors(model, errors, can_validate)
    else:
        sizes, errors = np.full((len(groups), len(model.y)), ridge), None
    penalties = np.nan_to_num(sizes, nan=1.0)
    with one_blas_thread(max(group.rows.values.size for group in groups) < _THREADED_BLAS_FROM):
        parts, df, df_resid = zip(*map(_estimate, groups, penalties))
    slopes, *others = zip(*parts)
    estimates = Estimates(Twofold.of_all_groups(slopes), *map(np.concatenate, others))
    model = dataclasses.replace(model, study=model.study.for_result(), ridge=penalties[:, 0])
    # These estimates' sums of squares are already those of the residuals alone.
    return Fit(
        model, estimates, Penalty(sizes, np.array(df), np.zeros(sizes.shape), errors, np.array(df_resid))
    )


def _group(model: Model, place: int, rows: HeldRows) -> _WideGroup:
    summary = model.summary.of_group(place)
    floor = rounding_floor(summary, slice(None))
    if model.used is not None:
        floor[np.compress(~model.used[place], model.x)] = np.inf
    (means,), (norms,), (total,) = (
        summary.sums.scaled_means(),
        np.sqrt(summary.sums.squares()),
        summary.total_weights,
    )
    return _WideGroup(
        rows, as_slice(model.x), as_slice(model.y), model.intercept, means, norms, floor, summary.n, total
    )


def _estimate(group: _WideGroup, penalties: np.ndarray) -> tuple[Estimates, np.ndarray, np.ndarray]:
    """Each response has its own penalty. Also gives each one's effective number of slopes, and residual df."""
    root, x_means, y_means = group.rows.root(), group.means[group.x], group.means[group.y]
    y, norms, floor = root[:, group.y], group.norms[group.x], group.floor[group.x]
    scales = 1 / np.where(norms > floor, norms, np.inf)
    axes = principal_axes(root[:, group.x], scales)

    spreads, on_axes = axes.spreads[:, None], axes.scores.T @ y
    gains = spreads / (spreads**2 + penalties)  # (S² + λ)⁻¹ S
    slopes = axes.to_variables(gains * on_axes) * scales[:, None]
    unfitted = penalties / (spreads**2 + penalties)  # the share of each axis that is left
    fitted = axes.scores @ (spreads * gains * on_axes)
    # Summed from its parts, since y less the fitted values would cancel under a light penalty.
    beyond = y - axes.scores @ on_axes
    residuals = beyond + axes.scores @ (unfitted * on_axes - axes.scores.T @ beyond)
    df, kept, intercepts = (spreads * gains).sum(axis=0), scales > 0, y_means - x_means @ slopes
    df_resid = (group.n - 1 - len(spreads)) + unfitted.sum(axis=0)

    if not group.intercept:
        # Measuring from zero adds one row to the centred ones: the means, with the weight of all the rows.
        size = np.sqrt(group.total_weight)
        misfit = np.zeros(len(penalties))
        if (constant := group.constant) is not None:
            slopes[constant], kept[constant], df = intercepts / x_means[constant], True, df + 1
        else:
            pull, leverage = _pull_of_row(axes, size * x_means * scales, penalties)
            misfit = size * intercepts / (1 + leverage)
            slopes += pull * misfit * scales[:, None]
            moved = axes.scores @ (gains * axes.to_axes(size * x_means[None]).T * misfit)
            fitted, residuals = fitted + moved, residuals - moved
            df_of_row = penalties * (pull**2).sum(axis=0) / (1 + leverage)
            df, df_resid = df + df_of_row, df_resid + (1 - df_of_row)
        fitted, residuals = np.vstack([fitted, size * y_means - misfit]), np.vstack([residuals, misfit])

    rss, explained = (residuals**2).sum(axis=0), (fitted * (fitted + 2 * residuals)).sum(axis=0)
    rounding = group.floor[group.y] + np.where(kept, floor, 0) @ np.abs(slopes)
    minimized = rss + penalties * ((norms[:, None] * slopes) ** 2).sum(axis=0)
    figures = Estimates(
        Twofold.of(slopes),
        intercepts[None],
        coordinates=np.sqrt(np.maximum(explained, 0))[None, :, None],
        rss=rss[None],
        has_residual=(minimized > rounding**2)[None],
        rounding=rounding[None],
        spreads=(group.norms[group.y] + norms @ np.abs(slopes))[None],
        kept=kept[None],
        unit_variances=np.full((1, len(kept) + 1), np.nan),
    )
    return figures, df, df_resid


def _pull_of_row(axes: Axes, row: np.ndarray, penalties: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(XᵀX + λ)⁻¹ r and r (XᵀX + λ)⁻¹ r for one more standardized row r, as Sherman and Morrison's update needs."""
    along = axes.along(row[None]).T
    beyond = row[:, None] - axes.to_variables(along)
    pull = beyond / penalties + axes.to_variables(along / (axes.spreads[:, None] ** 2 + penalties))
    return pull, row @ pull


def _folds(rows: HeldRows) -> list[int]:
    assert rows.folds is not None
    return np.unique(rows.folds).tolist()  # type: ignore[no-any-return]


def _held_out_errors(group: _WideGroup) -> np.ndarray:
    """Responses × penalties: mean squared errors. Each fold is scaled by its own training rows."""
    if len(folds := _folds(group.rows)) < 2:
        return np.full((len(group.means[group.y]), len(PENALTIES_TRIED)), np.nan)
    jobs = [functools.partial(_fold_errors, group, fold) for fold in folds]
    side_by_side = len(group.rows.values) ** 2 <= MOST_SIDE_BY_SIDE
    with one_blas_thread(side_by_side):
        errors = list(in_order(jobs)) if side_by_side else [job() for job in jobs]
    return np.sum(errors, axis=0) / group.total_weight  # type: ignore[no-any-return]


def _fold_errors(group: _WideGroup, fold: int) -> np.ndarray:
    is_held_out = np.asarray(group.rows.folds == fold)
    is_wide = len(is_held_out) <= len(group.means)
    squares, scores, cross = (_split_by_rows if is_wide else _split_by_columns)(group, is_held_out)
    training, held_out, _ = _split(group, group.y, is_held_out)
    on_axes = scores.T @ training
    runs = np.array_split(
        PENALTIES_TRIED, (cross.size + held_out.size) * len(PENALTIES_TRIED) // _IN_CACHE + 1
    )
    misfits = (held_out - cross / (squares + run[:, None, None]) @ on_axes for run in runs if len(run))
    return np.concatenate([(misfit**2).sum(axis=1) for misfit in misfits]).T


def _split(group: _WideGroup, columns: slice | np.ndarray, is_held_out: np.ndarray) -> tuple[np.ndarray, ...]:
    """Roots of some columns' training rows and held-out rows, from the training means; and the training scales."""
    rows = group.rows._replace(values=group.rows.values[:, columns])
    origins = rows.means(~is_held_out)
    training = rows.about(origins, ~is_held_out)
    scales = scales_of(training, group.floor[columns])
    if group.through_origin:
        origins = -group.means[columns]
        training = rows.about(origins, ~is_held_out)
    return training, rows.about(origins, is_held_out), scales


def _split_by_rows(group: _WideGroup, is_held_out: np.ndarray) -> tuple[np.ndarray, ...]:
    """S² and U of the training rows, and the held-out rows' X V S. A block of columns at a time stays in the cache."""
    size, predictors = np.count_nonzero(~is_held_out), np.arange(len(group.means))[group.x]
    within, across = np.zeros((size, size)), np.zeros((len(is_held_out) - size, size))
    for start in range(0, len(predictors), BLOCK_COLUMNS):
        training, held_out, scales = _split(
            group, as_slice(predictors[start : start + BLOCK_COLUMNS]), is_held_out
        )
        training *= scales
        within += training @ training.T
        across += held_out * scales @ training.T
    squares, scores = real_eigenvectors(within)
    return squares, scores, across @ scores


def _split_by_columns(group: _WideGroup, is_held_out: np.ndarray) -> tuple[np.ndarray, ...]:
    """The same, for rows that are more numerous still than the columns."""
    training, held_out, scales = _split(group, group.x, is_held_out)
    axes = principal_axes(training, scales, may_blur=True)
    return axes.spreads**2, axes.scores, axes.to_axes(held_out) * axes.spreads
