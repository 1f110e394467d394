"""Whether residuals follow those before them: the Durbin–Watson statistic, and the Breusch–Godfrey test.

The test regresses the residuals e on the predictors and on their own lags Z, with 0 for a lag that has no row. In the
orthonormal basis Q, to which e is orthogonal, that explains eᵀZ (ZᵀZ − ZᵀQ QᵀZ)⁻¹ Zᵀe.
"""

import dataclasses
import functools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from comoment._design.lagged import Stamped, Stretch
from comoment._design.projecting import Runs
from comoment._design.sequencing import SeriesOf
from comoment._design.spec import RowOrder
from comoment._errors import ComomentError
from comoment._language import phrase
from comoment._moments.limits import check_memory
from comoment._names import expand, resolve
from comoment._options import whole_number
from comoment._regression.fit import Fit
from comoment._regression.residuals import Residuals
from comoment._regression.variation import ratio

_MOST_LAGS = 400  # a year of days
_FEW_FOR_BLAS = 8  # lags, for which its threads would cost more than they save
_TIE = 1e-12  # of the response's size: a smaller change is only rounding
_LEAST_EIGENVALUE = 1e-12
_HARMLESS_BIAS = 0.25  # in standard errors of a correlation


class SerialOptions(NamedTuple):
    """The arguments of `diagnostics`, as they were given."""

    lags: int | None = None
    time: str | None = None
    panel: str | Sequence[str] | None = None


class SerialEvidence(NamedTuple):
    """The arrays are responses × groups, and NaN where there is no test."""

    lags: int
    durbin_watson: np.ndarray
    r2: np.ndarray
    """Of the residuals, on their lags."""
    correlation: np.ndarray
    """Of each residual with the one before."""
    is_sorted: np.ndarray
    """Whether the response never falls, or never rises."""
    longest: np.ndarray
    """The rows in each group's longest series."""
    is_named: bool = False
    """Whether the user said what orders the rows."""
    unit: tuple[str, ...] = ()
    units: int = 0
    """How many a typical group has."""
    facts: tuple[str, ...] = ()
    """What a lag is; or, if nothing was tested, why not."""
    time: str | None = None


def prepared(fit: Fit, options: SerialOptions) -> tuple[Fit, int]:
    """The fit in the order of its rows, and the lags to test."""
    lags = 1 if options.lags is None else whole_number("lags", options.lags, 1, _MOST_LAGS)
    fit = ordered_by(fit, options.time, options.panel)
    if options != SerialOptions() and (reason := why_untested(fit)):
        raise ComomentError(reason)
    return fit, lags


def ordered_by(fit: Fit, time: str | None, panel: str | Sequence[str] | None = None) -> Fit:
    """The fit, with a spec that reads the columns that order its rows."""
    if time is None and panel is None:
        return fit
    study = fit.model.study
    source, own = study.rows("Diagnosing a fit"), study.spec.order
    if not isinstance(time, str | None) or not isinstance(panel, str | list | tuple | None):
        raise ComomentError("For diagnostics, time= and panel= take the names of columns of the fitted data.")
    time = own.time if time is None else resolve(time, source.schema, source.label)
    units = own.panel if panel is None else tuple(expand(panel, source.schema, source.label))
    if not own.columns or (fit.se_type != "HAC" and time == own.time):  # It may be only the folds'.
        spec = dataclasses.replace(study.spec, order=RowOrder(time, units, drops_rows=bool(own.columns)))
        model = dataclasses.replace(fit.model, study=dataclasses.replace(study, spec=spec))
        return dataclasses.replace(fit, model=model)
    if (time, units) != (own.time, own.panel):
        raise ComomentError(
            "This fit has its own time= or panel=, which its diagnostics follow. Leave them out here."
        )
    return fit


def why_untested(fit: Fit) -> str | None:
    study, spec = fit.model.study, fit.model.study.spec
    if fit.model.summary.weights.are_counts:
        return phrase(
            "Serial correlation cannot be tested with counts, since the repeats of a row would share one time."
        )
    if spec.order.time is None and study.source and not study.source.has_row_order:
        return phrase(
            "These rows have no fixed order. To test for serial correlation, give diagnostics time= (--time)."
        )
    if spec.effects and not spec.order.columns:
        return phrase(
            "To test for serial correlation beside a fixed effect, give diagnostics time= (--time)."
        )
    return None


def untested(fit: Fit, reason: str) -> SerialEvidence:
    nothing = np.full((len(fit.model.y), len(fit.model.summary.counts)), np.nan)
    return SerialEvidence(
        1, nothing, nothing, nothing, nothing > 0, np.zeros(nothing.shape[1]), facts=(reason,)
    )


def serial_figures(fit: Fit, rows: Residuals) -> Stamped:
    """The residuals, the centred responses and the basis, from a projection that ends with the fitted values."""
    study, roots = fit.model.study, np.sqrt(rows.precision)
    responses = rows.residuals + rows.rows.values[-len(fit.model.y) :]
    values = np.concatenate([rows.residuals * roots, responses, rows.basis * roots])
    return Stamped.of(values, rows.rows, study.spec, study.source.label if study.source else "")


class _LagSums(NamedTuple):
    """Sums over rows. The first axes are the groups and the responses."""

    lagged: np.ndarray
    """The products of (e, Z) with each other."""
    with_basis: np.ndarray
    """ZᵀQ."""
    neighbours: np.ndarray
    """Over rows a step apart: the squared changes in e, and the number of rises and of falls in the response."""


def serial_evidence(fit: Fit, lags: int, parts: Iterable[Stamped], series_of: SeriesOf) -> SerialEvidence:
    model = fit.model
    fits, dimensions = (len(model.summary.counts), len(model.y)), len(model.labels)
    check_memory(
        48 * fits[0] * fits[1] * (lags + 1) * (lags + dimensions),
        f"Each of {fits[0] * fits[1]:,} fits is tested for {lags:,} lags",
        "Test fewer lags",
    )
    shapes = [(lags + 1, lags + 1), (lags, dimensions), (3,)]
    totals, rows = _LagSums(*(np.zeros(fits + shape) for shape in shapes)), series_of(parts)
    for groups, found in rows.over(np.full(fits[0], lags), functools.partial(_products, lags, len(model.y))):
        for total, part in zip(totals, found):
            total[groups] += part

    squares, cross, of_lags = totals.lagged[..., 0, 0], totals.lagged[..., 1:, :1], totals.lagged[..., 1:, 1:]
    unexplained = of_lags - totals.with_basis @ totals.with_basis.mT
    inverse = np.linalg.pinv(unexplained, _LEAST_EIGENVALUE, hermitian=True)
    r2 = ratio((cross.mT @ inverse @ cross)[..., 0, 0], squares)
    correlation = ratio(cross[..., 0, 0], of_lags[..., 0, 0])
    changes, rises, falls = np.moveaxis(totals.neighbours, -1, 0)

    has_pairs = np.reshape(~fit.is_perfect & (fit.df_resid > 0), fits[::-1]).T & (of_lags[..., 0, 0] > 0)
    has_test = has_pairs & (np.reshape(fit.df_resid, (-1, 1)) > lags) & (of_lags[..., -1, -1] > 0)
    spec, facts = model.study.spec, rows.facts()
    if rows.unit and (spec.effects or set(rows.unit) & set(spec.inputs)):
        # Taking out each unit's mean makes neighbours' residuals oppose each other, by about 1 / its rows.
        is_biased = (rows.counts > _HARMLESS_BIAS * np.sqrt(model.summary.counts))[:, None] & (
            correlation < 0
        )
        if (has_test & is_biased).any():
            facts += (
                phrase(
                    "Units' own means make their residuals alternate, so a negative correlation is not tested."
                ),
            )
        has_test &= ~is_biased
    return SerialEvidence(
        lags,
        np.where(has_pairs, ratio(changes, squares), np.nan).T,
        np.where(has_test, r2, np.nan).T,
        correlation.T,
        (np.minimum(rises, falls) == 0).T,
        rows.longest,
        bool(spec.order.columns),
        rows.unit,
        int(np.median(rows.counts)),
        facts,
        spec.order.time,
    )


def _products(lags: int, responses: int, rows: Stretch) -> tuple[np.ndarray, _LagSums]:
    own = np.flatnonzero(rows.waits)
    runs, basis = Runs.of(rows.runs.group_of_each_row()[own]), rows.values[2 * responses :]
    basis = basis if len(own) == basis.shape[1] else basis[:, own]
    times = rows.clock[own] - np.arange(lags + 1)[:, None]
    earlier = rows.clock[:-1].searchsorted(times)
    exists = rows.clock[earlier] == times
    found = []
    for residuals, response in zip(rows.values[:responses], rows.values[responses:]):
        lagged = residuals[earlier] * exists
        now, before = response[own], response[earlier[1]]
        tie = _TIE * (np.abs(now) + np.abs(lagged[0]) + np.abs(lagged[1]))
        pairs = np.array([(lagged[0] - lagged[1]) ** 2, now > before + tie, now < before - tie]) * exists[1]
        neighbours = np.add.reduceat(pairs, runs.edges[:-1], axis=1).T
        found.append((_by_group(lagged, lagged, runs), _by_group(lagged[1:], basis, runs), neighbours))
    return runs.groups, _LagSums(*(np.stack(figures, axis=1) for figures in zip(*found)))


def _by_group(left: np.ndarray, right: np.ndarray, runs: Runs) -> np.ndarray:
    """Groups × left × right: the sums of products over each group's rows."""
    if len(runs.groups) == 1 and len(left) > _FEW_FOR_BLAS:
        return (left @ right.T)[None]  # type: ignore[no-any-return]
    if len(runs.groups) == 1:
        return np.einsum("in,jn->ij", left, right)[None]  # type: ignore[no-any-return]
    return np.stack([np.add.reduceat(own * right, runs.edges[:-1], axis=1).T for own in left], axis=1)
