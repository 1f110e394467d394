"""Rows whose leverage h is so near 1 that the subtraction 1 − h loses its digits.

Such a row may have a coefficient to itself, and then h is 1. Or it may only lie far out, as a code such as 9999999
does. The hat matrix H is a projection, so h (1 − h) is the sum of the squares of the other entries in its row of H.
Nothing cancels there. That takes one more pass, which is made only if some such row has a residual.
"""

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from comoment._design.effects import LevelsOfRows
from comoment._design.folds import positions_within
from comoment._design.later import reduced
from comoment._design.projecting import Projected, Projection
from comoment._numerics.twofold import Twofold
from comoment._regression.fit import Fit
from comoment._regression.residuals import EXACT_LEVERAGE, Residuals, basis_weights, residual_weights

FAR_LEVERAGE = 1 - 2.0**-12
_NO_RESIDUAL = 1e-14  # of all the residuals' norm: the arithmetic may leave this much in a row fitted exactly
_SAME_DIRECTION = 1e-6  # more than refinement moves one; those of two far rows are at right angles
# Of a row's leverage, apart from a fixed effect's. Each predictor allows only a few such rows, which bounds the work.
_LEAST_OWN_SHARE = 0.25


class FarRows(NamedTuple):
    """The first axis of each array is the rows, which are multiplied by the roots of their weights."""

    groups: np.ndarray
    directions: np.ndarray
    """Rows × basis."""
    residuals: np.ndarray
    """Rows × responses."""
    spare: np.ndarray
    """1 − h."""
    levels: np.ndarray
    """Rows × fixed effects."""
    roots: np.ndarray
    """Of their weights."""

    @staticmethod
    def none(dimensions: int, responses: int, effects: int) -> "FarRows":
        places, figures = np.zeros(0, np.int64), np.zeros(0)
        directions, levels = np.zeros((0, dimensions)), np.zeros((0, effects), np.int64)
        return FarRows(places, directions, np.zeros((0, responses)), figures, levels, figures)

    @staticmethod
    def joined(parts: Sequence["FarRows"]) -> "FarRows":
        return parts[0] if len(parts) == 1 else FarRows(*map(np.concatenate, zip(*parts)))

    def only(self, chosen: np.ndarray) -> "FarRows":
        return FarRows(*(figures[chosen] for figures in self))

    def by_group(self, groups: int) -> np.ndarray:
        """The directions as groups × basis × rows, filled up with zeros."""
        if not len(self.groups):
            return np.zeros((groups, self.directions.shape[1], 0))
        ranks = positions_within(self.groups)
        directions = np.zeros((groups, self.directions.shape[1], ranks.max() + 1))
        directions[self.groups, :, ranks] = self.directions
        return directions

    def places_of(self, others: "FarRows") -> np.ndarray:
        """Where each of the `others` is among these rows, or −1.

        A row is known by its group and its direction, since a query may give its rows in another order each time.
        """
        places = np.full(len(others.groups), -1)
        for place in np.flatnonzero(np.isin(others.groups, self.groups)):
            own = np.flatnonzero(self.groups == others.groups[place])
            is_same = np.abs(self.directions[own] - others.directions[place]).max(axis=1) < _SAME_DIRECTION
            if is_same.any():
                places[place] = own[is_same.argmax()]
        return places


def far_rows_of(rows: Residuals, leverage: np.ndarray, least: float) -> tuple[np.ndarray, FarRows]:
    """The positions of a batch's rows with more than the `least` leverage, and those rows.

    The single row of a level is left out: that level alone fits it, and it bears on no slope.
    """
    (found,) = (leverage > least).nonzero()
    if not len(found):
        return found, FarRows.none(len(rows.basis), len(rows.residuals), len(rows.rows.levels))
    roots = np.sqrt(np.broadcast_to(rows.precision, len(leverage))[found])
    levels = np.array([places[found] for places in rows.rows.levels], np.int64).reshape(-1, len(found))
    far = FarRows(
        groups=rows.rows.runs.group_of(found),
        directions=(rows.basis[:, found] * roots).T,
        residuals=(rows.residuals[:, found] * roots).T,
        spare=1 - leverage[found],
        levels=levels.T,
        roots=roots,
    )
    bears = (far.directions**2).sum(axis=1) > 1 - EXACT_LEVERAGE
    return found[bears], far.only(bears)


def settled(fit: Fit, far: FarRows, purpose: str) -> FarRows:
    """The rows with 1 − h and the residuals to full precision. A row with a coefficient to itself has 0 for 1 − h."""
    spare, residuals = np.where(far.spare < 1 - EXACT_LEVERAGE, 0.0, far.spare), far.residuals.copy()
    has_residual = (residuals**2 > _NO_RESIDUAL**2 * fit.estimates.rss[far.groups]).any(axis=1)
    is_few = (far.directions**2).sum(axis=1) > _LEAST_OWN_SHARE
    doubtful = np.flatnonzero(has_residual & is_few)
    if len(doubtful):
        far = far._replace(directions=far.directions.copy())
        far.directions[doubtful] = _refined(fit, far.only(doubtful))
        spare[doubtful], residuals[doubtful] = _from_other_rows(fit, far.only(doubtful), purpose)
    return far._replace(spare=spare, residuals=residuals)


def _refined(fit: Fit, far: FarRows) -> np.ndarray:
    """The directions after a step of iterative refinement, which gives their tiny parts their own digits.

    HC3 multiplies them by a huge residual, and the whitening is only accurate beside the direction's whole length.
    """
    model, first = fit.model, int(fit.model.has_constant_term)
    found = Twofold.of(far.by_group(len(model.summary.counts))[:, first:])
    again = model.factor.whitening().T @ (model.factor.coordinates(slice(len(model.x))) @ found)
    directions = far.directions.copy()
    directions[:, first:] += (
        directions[:, first:] - again.rounded[far.groups, :, positions_within(far.groups)]
    )
    return directions


def _from_other_rows(fit: Fit, far: FarRows, purpose: str) -> tuple[np.ndarray, np.ndarray]:
    model, groups, ranks = fit.model, len(fit.model.summary.counts), positions_within(far.groups)
    directions = far.by_group(groups)
    on_predictors = basis_weights(model) @ Twofold.of(directions)
    weights = [residual_weights(fit), on_predictors.placed(slice(len(model.x)), len(model.x + model.y))]
    projection = Projection(model.x + model.y, Twofold.side_by_side(weights), model.intercept)

    # What the constant adds to H, and what multiplies the fixed effects' part.
    additions = np.zeros((2, directions.shape[2], groups))
    if model.has_constant_term:
        additions[0, ranks, far.groups] = (
            far.directions[:, 0] / model.summary.total_weights[far.groups] ** 0.5
        )
    additions[1, ranks, far.groups] = far.roots
    effect = model.study.effect
    of_effects = effect.hat_entries(tuple(far.levels.T), ranks) if effect else None
    work = functools.partial(_products_with_hat, len(model.y), additions, of_effects)
    combine = functools.partial(_added, (1 + len(model.y), *additions.shape[1:]))
    _, totals = reduced(model.study, projection, work, combine, purpose)
    squares, with_residuals = totals[0, ranks, far.groups], totals[1:, ranks, far.groups].T

    spare = 2 * squares / (1 + np.sqrt(np.maximum(1 - 4 * squares, 0)))
    # True residuals are unchanged by I − H, which takes off the error that the coefficients left in them.
    residuals = spare[:, None] * far.residuals - with_residuals
    # The accuracy promise, for each entry of H. Collinear columns count as far as the row lies along them.
    conditions = model.factor.condition[far.groups, : len(model.x)]
    along = (conditions * np.abs(far.directions[:, int(model.has_constant_term) :])).sum(axis=1)
    noise = np.maximum(1e-12, 1e-27 * conditions.max(axis=1, initial=1) * along) ** 2
    return np.where(spare > np.minimum(noise, 1 - EXACT_LEVERAGE), spare, 0.0), residuals


def _products_with_hat(
    responses: int,
    additions: np.ndarray,
    of_effects: Callable[[LevelsOfRows], np.ndarray] | None,
    rows: Projected,
) -> tuple[np.ndarray, np.ndarray]:
    """The batch's groups, and for each the sums of a far row's entries of H times themselves and each residual."""
    runs, (constants, roots) = rows.runs, rows.runs.each_row(additions)
    entries = rows.values[responses:] + constants
    if of_effects:
        entries += of_effects(rows.levels) * roots
    weighted = entries * (1.0 if rows.weights is None else rows.weights)
    weighted[weighted * entries > 0.5] = 0  # the far row itself, since the others sum to at most ¼

    has_rows = np.diff(runs.edges) > 0
    starts = runs.edges[:-1][has_rows]
    sums = [
        np.add.reduceat(weighted * other, starts, axis=1) for other in (entries, *rows.values[:responses])
    ]
    return runs.groups[has_rows], np.array(sums)


def _added(
    shape: tuple[int, ...], parts: Iterable[tuple[np.ndarray, np.ndarray]]
) -> tuple[np.ndarray, np.ndarray]:
    totals = np.zeros(shape)
    for groups, sums in parts:
        totals[..., groups] += sums
    return np.arange(shape[-1]), totals
