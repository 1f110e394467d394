"""Standard errors that are robust to unequal variances: HC0 to HC3.

Scores are summed as any rows are, since plain doubles would lose a quiet group's variance beside a noisy group's.
They are taken in an orthonormal basis, where collinearity costs no digits, unless `Unrotated` can spare that work.
"""

import functools
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from comoment._design.folds import positions_within
from comoment._design.later import reduced
from comoment._design.projecting import Projected
from comoment._numerics.columns import ColumnTable
from comoment._numerics.derived import sums_of_rows, uncentred_root
from comoment._numerics.sums import Sums
from comoment._regression.fit import Fit
from comoment._regression.records import Sandwich
from comoment._regression.residuals import EXACT_LEVERAGE, only_residuals, residual_projection, residuals_of
from comoment._regression.unrotated import Lengths, Unrotated
from comoment._regression.variation import ratio
from comoment._sources.batches import length

LEVERAGE_POWERS = {"HC0": 0.0, "HC1": 0.0, "HC2": 0.5, "HC3": 1.0}
# A plain 1 − leverage keeps 12 digits if what cancels in it is at most this many times as large.
_TRUSTED = 2.0**10
_NEGLIGIBLE = 2.0**-98  # of the mean square: a residual this small is only the arithmetic's error
_CELLS = 1 << 21  # of the basis at a time


class _Meat(NamedTuple):
    """What some rows add to the sandwich."""

    groups: np.ndarray
    scores: list[Sums]
    """For each response, the sums of its scores in those groups."""
    exact_groups: np.ndarray
    exact_rows: np.ndarray
    """Rows × basis: those that have a coefficient to themselves, each in its one of `exact_groups`."""


def heteroskedastic(fit: Fit, name: str) -> Sandwich:
    model, effect, groups = fit.model, fit.model.study.effect, len(fit.model.summary.counts)
    power, combine, purpose = LEVERAGE_POWERS[name], functools.partial(_added, groups), f'se="{name}"'
    if columns := Unrotated.of(model):
        lengths = columns.lengths() if power else None
        work = functools.partial(_unrotated_meat, fit, columns, lengths, power)
        meat = reduced(model.study, only_residuals(fit), work, combine, purpose)
        roots, units = [columns.root(sums)[None] for sums in meat.scores], _units(fit)
    else:
        work = functools.partial(_meat, fit, power)
        meat = reduced(model.study, residual_projection(fit), work, combine, purpose)
        roots, units = [uncentred_root(sums) for sums in meat.scores], np.ones(len(model.y))

    df = np.reshape(fit.df_resid, groups)
    # As in fixest, a level with a single row counts in no correction for sample size.
    rows = model.summary.counts - (effect.singletons if effect else 0)
    scale = ratio(rows if name == "HC1" else df, df)
    root = np.stack(roots, axis=1) if len(roots) > 1 else roots[0][:, None]
    root *= np.outer(np.sqrt(scale), units)[:, :, None, None]

    ranks = positions_within(meat.exact_groups)
    blind = np.zeros((groups, root.shape[-1], ranks.max(initial=-1) + 1))
    blind[meat.exact_groups, :, ranks] = meat.exact_rows
    return Sandwich(name, root, np.where(df > 0, df, np.nan), blind)


def _meat(fit: Fit, power: float, projected: Projected) -> _Meat:
    rows, runs = residuals_of(fit, projected), projected.runs
    leverage = rows.leverage()
    exact = np.flatnonzero(leverage > EXACT_LEVERAGE)
    scale = rows.precision * np.sqrt(rows.repeats)
    if power:
        spare = 1 - leverage
        spare[exact] = np.inf  # such a row's residual is zero by construction
        scale = scale / spare**power
    scores = [sums_of_rows(rows.basis * (residuals * scale), runs.edges) for residuals in rows.residuals]

    # The single row of a level is fitted exactly by that level alone, and bears on no slope.
    directions = (rows.basis[:, exact] * np.sqrt(np.broadcast_to(rows.precision, len(leverage))[exact])).T
    bears = (directions**2).sum(axis=1) > 1 - EXACT_LEVERAGE
    return _Meat(runs.groups, scores, runs.group_of(exact[bears]), directions[bears])


def _units(fit: Fit) -> np.ndarray:
    """The usual size of each response's residual times its weight, which keeps the scores' squares in range."""
    sums, (rss,) = fit.model.summary.sums, fit.estimates.rss
    return np.sqrt(np.where(rss > 0, rss, 1) * sums.total_weight[0]) / sums.kept_rows[0]  # type: ignore[no-any-return]


def _unrotated_meat(
    fit: Fit, columns: Unrotated, lengths: Lengths | None, power: float, rows: Projected
) -> _Meat:
    """The scores' sums of products are those of the predictors, weighted by the squared residuals."""
    table, count, (rss,) = columns.table(rows), length(rows.selection.batch), fit.estimates.rss
    weights = 1.0 if rows.weights is None else rows.weights
    precision = 1.0 if fit.model.summary.weights.are_counts else weights
    squares = rows.values**2
    if rows.weights is not None:
        squares *= weights
    if lengths:
        squared_lengths, sizes = (figures[rows.kept] for figures in lengths(table, count))
        spare = 1 - (squared_lengths + columns.constant**2) * precision
        doubtful = np.flatnonzero((sizes + columns.constant**2) * precision >= _TRUSTED * spare)
    else:
        # A row's squared residual is at most its share 1 − leverage of the whole sum.
        telling = rss.argmax()
        doubtful = np.flatnonzero(squares[telling] < 2 * (1 - EXACT_LEVERAGE) * rss[telling])

    directions = np.zeros((0, len(fit.model.labels)))
    if len(doubtful):
        places = doubtful if isinstance(rows.kept, slice) else rows.kept[doubtful]
        own_precision = np.broadcast_to(precision, squares.shape[1])[doubtful]
        leverage, directions = _leverage_again(columns, table, places, own_precision)
        if lengths:
            spare[doubtful] = np.where(leverage > EXACT_LEVERAGE, np.inf, 1 - leverage)

    scale = precision / spare ** (2 * power) if lengths else precision
    scores = []
    for own, unit, total in zip(squares, _units(fit), rss):
        own[own < _NEGLIGIBLE * total / fit.model.summary.sums.kept_rows[0]] = 0
        own *= scale / unit**2
        scores.append(columns.weighted_sums(rows, own))
    return _Meat(rows.runs.groups, scores, np.zeros(len(directions), np.int64), directions)


def _leverage_again(
    columns: Unrotated, table: ColumnTable, rows: np.ndarray, precision: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Some rows' leverage to full precision, and the directions of those that have a coefficient to themselves."""
    leverage, directions = [], []
    at_a_time = _CELLS // table.width + 1
    for start in range(0, len(rows), at_a_time):
        part = slice(start, start + at_a_time)
        basis = columns.basis(table, rows[part]) * np.sqrt(precision[part])
        leverage.append(np.einsum("ij,ij->j", basis, basis))
        directions.append(basis[:, leverage[-1] > EXACT_LEVERAGE].T)
    return np.concatenate(leverage), np.concatenate(directions)


def _added(groups: int, parts: Iterable[_Meat]) -> _Meat:
    totals: list[Sums] = []
    exact_groups, exact_rows = [], []
    for part in parts:
        if not totals and len(part.groups) == groups:
            totals = part.scores
        else:
            totals = totals or [Sums.empty(groups, sums.width) for sums in part.scores]
            for total, sums in zip(totals, part.scores):
                total.add(sums, part.groups)
        exact_groups.append(part.exact_groups)
        exact_rows.append(part.exact_rows)
    return _Meat(np.arange(groups), totals, np.concatenate(exact_groups), np.concatenate(exact_rows))
