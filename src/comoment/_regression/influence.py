"""Each row's residual and influence, and whether the residuals' variance changes with the predictors."""

import functools
from collections import deque
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from comoment._design.lagged import Stamped
from comoment._design.later import later_pass
from comoment._design.projecting import Projected
from comoment._design.sequencing import SeriesOf, in_series
from comoment._numerics.derived import sums_of_rows
from comoment._numerics.factor import factor
from comoment._numerics.sums import Sums
from comoment._regression.far_rows import FarRows, far_rows_of, settled
from comoment._regression.fit import Fit
from comoment._regression.residuals import (
    EXACT_LEVERAGE,
    Residuals,
    fitted_values,
    in_response_units,
    residual_projection,
    residuals_of,
)
from comoment._regression.serial import (
    SerialEvidence,
    SerialOptions,
    prepared,
    serial_evidence,
    serial_figures,
    untested,
    why_untested,
)
from comoment._regression.variation import ratio

BY_ROW = ("residuals", "standardized", "leverage", "cooks_distance", "fitted")
_MOST_INFLUENTIAL = 5
_PURPOSE = "Diagnosing a fit"


class Survey(NamedTuple):
    influential: list[dict[str, Any]]
    r2: np.ndarray
    """Responses × groups: of the squared residuals on the predictors."""
    df: np.ndarray
    far: FarRows | None
    """The rows that have a residual, though their leverage is nearly 1."""
    serial: SerialEvidence


def row_figures(fit: Fit, rows: Residuals, far: FarRows | None) -> np.ndarray:
    """`BY_ROW` × responses × rows."""
    model, projected = fit.model, rows.rows

    def each_row(figures: np.ndarray) -> np.ndarray:
        return projected.runs.each_row(np.reshape(figures, (-1, len(model.summary.counts))))

    fitted = fitted_values(fit, projected.values[-len(model.y) :], projected)
    leverage = rows.leverage()
    spare = np.where(leverage < EXACT_LEVERAGE, 1 - leverage, np.nan)
    if far is not None:
        positions, here = far_rows_of(rows, leverage, EXACT_LEVERAGE)
        places = far.places_of(here)
        positions, known = positions[places >= 0], far.only(places[places >= 0])
        spare[positions], rows.residuals[:, positions] = known.spare, known.residuals.T / known.roots
    sds = each_row(np.where(fit.is_perfect, np.nan, fit.residual_sd))
    standardized = rows.residuals * np.sqrt(rows.precision / spare) / sds
    cooks = standardized**2 * leverage / spare / each_row(fit.coefficients_fitted)
    residuals = in_response_units(model, rows.residuals, projected)
    figures = np.stack(np.broadcast_arrays(residuals, standardized, leverage.clip(max=1), cooks, fitted))
    return np.where(np.isnan(fitted), np.nan, figures) if model.summary.by else figures


def figures_by_batch(fit: Fit, far: FarRows | None) -> Iterator[np.ndarray]:
    """`row_figures` for every row of the data, in its order, with NaN for one that was not kept."""

    def work(rows: Projected) -> np.ndarray:
        return rows.in_place(row_figures(fit, residuals_of(fit, rows), far))

    return later_pass(fit.model.study, residual_projection(fit, with_fitted=True), work, _PURPOSE)


def survey(fit: Fit, options: SerialOptions) -> Survey:
    """A far row is the most influential of all, so the rows are surveyed again once its 1 − leverage is known."""
    fit, lags = prepared(fit, options)
    found, nearly_exact = _survey(fit, lags, None)
    far = settled(fit, nearly_exact, _PURPOSE)
    return _survey(fit, lags, far.only(far.spare > 0))[0] if far.spare.any() else found


class _Surveyed(NamedTuple):
    """Of one batch."""

    groups: np.ndarray
    sums: list[Sums]
    """For each response: of the predictors and the squared residuals."""
    influential: list[dict[str, Any]]
    nearly_exact: FarRows
    in_series: Stamped | None


def _survey(fit: Fit, lags: int, far: FarRows | None) -> tuple[Survey, FarRows]:
    figures = 2 * len(fit.model.y) + len(fit.model.labels)
    return in_series(fit.model.study, figures, functools.partial(_survey_once, fit, lags, far))


def _survey_once(fit: Fit, lags: int, far: FarRows | None, series_of: SeriesOf) -> tuple[Survey, FarRows]:
    model, width, reason = fit.model, len(fit.model.x) + 1, why_untested(fit)
    totals = [Sums.empty(len(model.summary.counts), width) for _ in model.y]
    influential: list[dict[str, Any]] = []
    nearly_exact = []

    def one_pass() -> Iterator[Stamped]:
        """The tests of serial correlation drive it, and the rest is added up on the way."""
        work = functools.partial(_survey_batch, fit, far, reason is None)
        for batch in later_pass(model.study, residual_projection(fit, with_fitted=True), work, _PURPOSE):
            nearly_exact.append(batch.nearly_exact)
            for total, part in zip(totals, batch.sums):
                total.add(part, batch.groups)
            ranked = sorted(influential + batch.influential, key=lambda row: -row["cooks_distance"])
            influential[:] = ranked[:_MOST_INFLUENTIAL]
            if batch.in_series:
                yield batch.in_series

    if reason is None:
        serial = serial_evidence(fit, lags, one_pass(), series_of)
    else:
        deque(one_pass(), maxlen=0)
        serial = untested(fit, reason)
    r2, df = zip(*map(_share_explained, totals))
    return Survey(influential, np.array(r2), np.array(df), far, serial), FarRows.joined(nearly_exact)


def _survey_batch(fit: Fit, far: FarRows | None, is_series: bool, projected: Projected) -> _Surveyed:
    rows = residuals_of(fit, projected)
    counts = rows.repeats if isinstance(rows.repeats, np.ndarray) else None
    predictors, squares = rows.basis[fit.model.slopes], rows.residuals**2 * rows.precision
    sums = [sums_of_rows([*predictors, own], projected.runs.edges, counts) for own in squares]
    figures = row_figures(fit, rows, far)
    _, nearly_exact = far_rows_of(rows, figures[BY_ROW.index("leverage"), 0], EXACT_LEVERAGE)
    influential, in_series = _most_influential(fit, figures, projected), None
    if is_series:
        in_series = serial_figures(fit, rows)
    return _Surveyed(projected.runs.groups, sums, influential, nearly_exact, in_series)


def _most_influential(fit: Fit, figures: np.ndarray, rows: Projected) -> list[dict[str, Any]]:
    model, distances = fit.model, -figures[BY_ROW.index("cooks_distance")].ravel()
    worst = np.arange(len(distances))
    if len(worst) > _MOST_INFLUENTIAL:
        worst = np.sort(distances.argpartition(_MOST_INFLUENTIAL)[:_MOST_INFLUENTIAL])
    found, places = [], rows.places
    for response, row in zip(*np.unravel_index(worst[distances[worst] <= 0], figures.shape[1:])):
        record: dict[str, Any] = dict(zip(BY_ROW, figures[:, response, row].tolist()))
        record["row"] = int(places[row]) + 1
        if len(model.y) > 1:
            record["response"] = model.summary.layout.names[model.y[response]]
        if model.summary.by:
            record["group"] = model.summary.keys[int(rows.runs.group_of(row))]
        found.append(record)
    return found


def _share_explained(sums: Sums) -> tuple[np.ndarray, np.ndarray]:
    """Each group's R² of the last column on the others, and their rank."""
    p = sums.width - 1
    found = factor(sums, np.arange(p + 1), p, np.full(p + 1, 2.0**-52))
    explained = (found.coordinates(slice(p, None)).rounded ** 2).sum(axis=(1, 2))
    return ratio(explained, found.norms[:, p] ** 2), found.kept[:, :p].sum(axis=1)
