"""Sandwich standard errors. Scores are summed in an orthonormal basis, where collinearity costs no digits."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from comoment._design.plan import labels_of
from comoment._design.rows import second_pass, summed
from comoment._errors import ComomentError, counted
from comoment._moments.summary import Moments
from comoment._numerics import fields as f
from comoment._numerics.factor import factor, product
from comoment._numerics.sums import Sums, summary_of_rows
from comoment._regression.records import Robust
from comoment._regression.residuals import Residuals, combinations, on_residuals
from comoment._regression.result import Regression

HC_TYPES = ("HC0", "HC1", "HC2", "HC3")
_FEW_CLUSTERS = 20
_LONG_BATCH = 1 << 20  # rows; a batch costs something for each cluster in it


@dataclass(frozen=True)
class _Meat:
    """The scores' sums of products. Doubles would lose a quiet group's variance beside a noisy group's."""

    _sums: Sums

    def __add__(self, other: "_Meat") -> "_Meat":
        total = self._sums.pooled()
        total.add(other._sums, np.zeros(1))
        return _Meat(total)

    def root(self) -> np.ndarray:
        k = self._sums.centre.shape[1]
        lower = factor(self._sums, np.arange(k), k, np.full(k, 2.0**-52), centred=False).lower[0, :, 0, :k]
        return np.asarray(np.ldexp(lower, self._sums.exponents().T))


def heteroskedastic(fit: Regression, name: str) -> Robust:
    power = {"HC2": 0.5, "HC3": 1.0}.get(name)

    def score(rows: Residuals) -> tuple[_Meat, int]:
        scale, exact = rows.residuals * (rows.precision * np.sqrt(rows.repeats)), 0
        if power:
            spare = 1 - rows.leverage()
            if (whole := spare < 1e-10).any():  # such a row's residual is zero by construction
                spare[whole], exact = np.inf, int(whole.sum())
            scale /= spare**power
        return _Meat(summary_of_rows(np.multiply(rows.basis, scale, out=rows.basis))), exact

    meat, exact = summed(fit._model.study, *on_residuals(fit, score), f'se="{name}"')
    singletons = fit._fixed.singletons if fit._fixed else 0
    df = fit.df_resid or np.nan
    notes = [
        f"The model fits {counted(exact - singletons, 'row')} exactly (leverage 1), hiding their variance."
    ]
    scale = (fit.n - singletons) / df if name == "HC1" else df / df
    return Robust(name, meat.root() * np.sqrt(scale), df, notes=tuple(notes) if exact > singletons else ())


def clustered_from_rows(fit: Regression, column: str) -> Robust:
    fixed = fit._fixed if fit._fixed and fit._fixed.name != column else None

    def sums(rows: Residuals) -> tuple[Any, ...]:
        codes, labels, _ = labels_of(rows.rows.batch, column)
        codes = codes[rows.rows.kept].astype(np.intp, copy=False)
        scale = rows.residuals * (rows.precision * rows.repeats)
        informative = None if rows.levels is None else _informative(fit)[rows.levels]
        totals = [np.bincount(codes, row * scale, len(labels)) for row in rows.basis]
        return labels, np.array([np.bincount(codes, informative, len(labels)), *totals]), codes, rows.levels

    places: dict[Hashable, int] = {}
    totals = np.zeros((fit._basis.shape[1] + 1, 0))
    homes, nested = np.full(len(fixed.levels.keys) if fixed else 0, -1), True
    projection, job = on_residuals(fit, sums)
    most = max(_LONG_BATCH * 4 // len(totals), 4096)
    for labels, part, codes, levels in second_pass(
        fit._model.study, projection, job, "cluster=", most=min(most, _LONG_BATCH)
    ):
        if len(labels) and places and isinstance(labels[0], str) != isinstance(next(iter(places)), str):
            # Store 7 in one file is store "7" in another.
            places, labels = {str(label): at for label, at in places.items()}, list(map(str, labels))
        ids = np.array([places.setdefault(label, len(places)) for label in labels], np.intp)
        if len(places) > totals.shape[1]:
            totals = np.pad(totals, [(0, 0), (0, len(places))])
        totals[:, ids] += part
        nested = nested and (not fixed or _stays_home(homes, levels, ids[codes]))
    return _clustered(fit, column, totals[1:, totals[0] > 0], nested)


def clustered_from_summary(fit: Regression, cells: Moments, column: str) -> Robust:
    """From a summary kept by the cluster, and by the fixed effect if there is one."""
    model, fixed, weights = fit._model, fit._fixed, combinations(fit)[None]
    sums, m, count = cells.sums, len(model.chosen), len(cells.keys)
    total = model.study.summary.sums
    clusters = np.unique(cells.key_part(column), return_inverse=True)[1]
    levels = fixed.levels.places_of(cells.key_part(fixed.name)) if fixed else np.zeros(count, np.intp)

    # A cell's score is its own co-moment of predictor and residual, plus its weight times their two means.
    shifts = (sums.exponents() - total.exponents())[:, model.chosen, None]
    cross = np.ldexp(sums.of_columns(np.array(model.chosen)).cross, shifts[:, :, None] + shifts[:, None])
    with_residual = product(cross.transpose(1, 3, 0, 2).reshape(1, m, 2, count * m), weights[..., :1])
    scores = product(weights[..., 1:], with_residual.reshape(1, count, m, 2).transpose(0, 2, 3, 1))[0, :, 0]
    about = total.centre.copy() if not fixed else fixed.levels.sums.centre[levels]
    about[..., f.ORIGIN :] *= model.intercept
    means = product(weights, sums.gaps(model.chosen, about, total.exponents()))[0, :, 0]
    pull = sums.tally[:, f.WEIGHT] * means[0]
    constant = [pull / np.sqrt(total.tally[0, f.WEIGHT])] * model.has_constant_term
    totals = np.array([np.bincount(clusters, row) for row in [*constant, *(scores + pull * means[1:])]])

    used = cells.counts > 0
    informative = np.bincount(clusters, used & _informative(fit)[levels]) > 0
    nested = _stays_home(np.full(levels.max() + 1, -1), levels[used], clusters[used])
    return _clustered(fit, column, totals.reshape(-1, len(informative))[:, informative], nested)


def _informative(fit: Regression) -> np.ndarray:
    """The levels with more than one row. As in fixest, the others count in no correction for sample size."""
    return fit._fixed.levels.counts > 1 if fit._fixed else np.ones(1, bool)


def _stays_home(homes: np.ndarray, levels: np.ndarray, clusters: Sequence[int] | np.ndarray) -> bool:
    """Record each level's cluster, and tell whether it has only ever had one."""
    before = homes[levels]
    homes[levels] = clusters
    return bool(((homes[levels] == clusters) & ((before < 0) | (before == clusters))).all())


def _clustered(fit: Regression, column: str, scores: np.ndarray, nested: bool) -> Robust:
    """CR1. A fixed effect whose levels lie within clusters costs one degree of freedom, as in fixest and Stata."""
    count, n = scores.shape[1], fit.n - (fit._fixed.singletons if fit._fixed else 0)
    if count < 2:
        raise ComomentError(f'Clustered errors need at least two clusters, and "{column}" has {count}.')
    df = n - fit.df_model - 1 if fit._fixed and nested else fit.df_resid
    scale = count / (count - 1) * (n - 1) / (df if fit.df_resid else np.nan)
    notes = [f"With only {count} clusters, these standard errors may be too small."] * (count < _FEW_CLUSTERS)
    if count <= fit.df_model:
        notes.append("There are no more clusters than slopes, so the overall F test cannot be made.")
    return Robust(
        "CR1", _Meat(summary_of_rows(scores)).root() * np.sqrt(scale), count - 1, count, tuple(notes)
    )
