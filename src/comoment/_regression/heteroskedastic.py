"""Standard errors that are robust to unequal variances: HC0 to HC3.

Scores are summed in an orthonormal basis, where collinearity costs no digits, and in double-double, since
doubles would lose a quiet group's variance beside a noisy group's.
"""

import functools
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from comoment._design.folds import positions_within
from comoment._design.later import reduced
from comoment._design.projecting import Projected
from comoment._numerics.derived import sums_of_rows, uncentred_root
from comoment._numerics.sums import Sums
from comoment._regression.fit import Fit
from comoment._regression.records import Sandwich
from comoment._regression.residuals import EXACT_LEVERAGE, residual_projection, residuals_of
from comoment._regression.variation import ratio

LEVERAGE_POWERS = {"HC0": 0.0, "HC1": 0.0, "HC2": 0.5, "HC3": 1.0}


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
    work, combine = functools.partial(_meat, fit, LEVERAGE_POWERS[name]), functools.partial(_added, groups)
    meat = reduced(model.study, residual_projection(fit), work, combine, f'se="{name}"')

    df = np.reshape(fit.df_resid, groups)
    # As in fixest, a level with a single row counts in no correction for sample size.
    rows = model.summary.counts - (effect.singletons if effect else 0)
    scale = ratio(rows if name == "HC1" else df, df)
    root = (
        np.stack([uncentred_root(sums) for sums in meat.scores], axis=1) * np.sqrt(scale)[:, None, None, None]
    )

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


def _added(groups: int, parts: Iterable[_Meat]) -> _Meat:
    totals: list[Sums] = []
    exact_groups, exact_rows = [], []
    for part in parts:
        totals = totals or [Sums.empty(groups, sums.width) for sums in part.scores]
        for total, sums in zip(totals, part.scores):
            total.add(sums, part.groups)
        exact_groups.append(part.exact_groups)
        exact_rows.append(part.exact_rows)
    return _Meat(np.arange(groups), totals, np.concatenate(exact_groups), np.concatenate(exact_rows))
