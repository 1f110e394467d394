"""The figures behind a regression's plots."""

import dataclasses
import math
from typing import Any, NamedTuple

import numpy as np

from comoment._design.rows import Projected, Projection, project_new
from comoment._design.sample import Sample
from comoment._errors import ComomentError
from comoment._numerics import fields as f
from comoment._numerics import tails
from comoment._regression.grouped import GroupedRegression
from comoment._regression.residuals import Residuals, on_residuals
from comoment._regression.result import Regression
from comoment._report.plots.chart import Chart, Line, diagonal, ellipse

_MOST_LINES, _MOST_MEANS, _STEPS = 8, 24, 200


class Rows(NamedTuple):
    """A sample, as a fit sees it."""

    sample: Sample
    scaled: Residuals
    observed: np.ndarray
    residuals: np.ndarray


def seen_by(fit: Regression, sample: Sample) -> Rows:
    model, terms = fit._model, fit._model.terms + fit._model.responses
    projection, job = on_residuals(fit, lambda rows: rows)
    values = project_new(model.study, projection, terms, sample.columns)
    scaled = job(Projected(values, sample.weights, slice(None), sample.columns))
    itself = Projection([model.chosen[fit._place]], np.array([[[1.0], [0.0]]]), centred=False)
    observed = project_new(model.study, itself, terms, sample.columns)[0]
    return Rows(sample, scaled, _real(fit, observed), _real(fit, scaled.residuals))


def _real(fit: Regression, values: Any, place: int | None = None) -> Any:
    """From the scaled units of the response, or of another of the model's columns."""
    column = fit._model.chosen[fit._place if place is None else place]
    return np.ldexp(values, fit._model.study.summary.sums.exponents()[0, column])


def _has_band(fit: Regression) -> bool:
    return not (fit._penalty or fit._is_perfect) and bool(np.isfinite(fit.t).any())


def _columns_used(fit: Regression) -> list[str]:
    return dataclasses.replace(
        fit._model.study.plan, terms=fit._model.terms, weights=None, by=(), extra=()
    ).columns


def _predicted(fit: Regression, x: np.ndarray, at: dict[str, np.ndarray], level: float) -> Line:
    if not _has_band(fit):
        return Line(x, fit.predict(at))
    y, *band = fit.predict(at, interval="confidence", level=level).T
    weighted = fit._model.study.summary.weighting == f.ANALYTIC
    if fit._robust or weighted or any(column.dtype == object for column in at.values()):
        return Line(x, y, np.array(band))
    return Line(x, y, np.array(band), fit.predict(at, interval="prediction", level=level).T[1:])


def curve_from_moments(fit: Regression, level: float) -> Chart | None:
    """A formula in one column, over the range that the column would have if it were spread evenly."""
    used, summary = _columns_used(fit), fit._model.study.summary
    if len(used) != 1 or fit._model.p < 2 or fit._fixed or used[0] not in summary.names:
        return None
    at = summary.names.index(used[0])
    x = summary.mean[at] + math.sqrt(3) * summary.sd[at] * np.linspace(-1, 1, _STEPS)
    try:
        return Chart("Fit", used[0], fit.response, [_predicted(fit, x, {used[0]: x}, level)])
    except ComomentError:  # that range leaves the formula's domain, as it can for a logarithm
        return None


def curves(fit: Regression, rows: Rows, level: float) -> Chart | None:
    """The whole model, where one picture can hold it: at most one numeric column, and a few categories."""
    columns, used = rows.sample.columns, _columns_used(fit)
    labels = [name for name in used if columns[name].dtype == object]
    numbers = [name for name in used if name not in labels]
    if not used or len(numbers) > 1 or fit._fixed:
        return None
    keys = list(zip(*[columns[name] for name in labels])) if labels else [()] * rows.sample.size
    cells = sorted(set(keys), key=lambda key: [_rank(fit, name, value) for name, value in zip(labels, key)])
    if len(cells) > (_MOST_LINES if numbers else _MOST_MEANS):
        return None
    members, names = np.array(list(map(cells.index, keys))), [", ".join(map(str, cell)) for cell in cells]

    def along(place: int) -> Line:
        def at(x: np.ndarray) -> Line:
            held = {name: np.full(len(x), value, object) for name, value in zip(labels, cells[place])}
            return _predicted(fit, _drawable(x), held | {numbers[0]: x}, level)._replace(label=names[place])

        own = columns[numbers[0]][members == place]
        try:
            return at(_between(own))
        except ComomentError:  # a term such as C(round(x)) is not defined between the values that occur
            return at(np.unique(own))

    chart = Chart("Data and fit", "", fit.response, weights=rows.sample.weights)
    if numbers:
        return chart._replace(
            title=chart.title + f", by {' and '.join(labels)}" * bool(labels),
            x_label=numbers[0],
            lines=list(map(along, range(len(cells)))),
            points=(_drawable(columns[numbers[0]]), rows.observed),
            members=members,
        )
    means = _predicted(
        fit,
        np.arange(len(cells)),
        {name: np.array(own, object) for name, own in zip(labels, zip(*cells))},
        level,
    )
    spread = np.random.default_rng(0).uniform(-0.22, 0.22, len(members))
    points = (members + spread, rows.observed)
    return chart._replace(x_label=", ".join(labels), lines=[means], points=points, ticks=names)


def _rank(fit: Regression, name: str, value: Any) -> tuple[int, bool, Any]:
    """The model's own order of levels, where it has one for the column."""
    variable = fit._model.study.summary.layout.variables.get(name)
    levels = list(map(str, variable.levels or ())) if variable else []
    return levels.index(str(value)) if str(value) in levels else 0, isinstance(value, str), value


def _between(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind not in "Mm":
        return np.linspace(float(values.min()), float(values.max()), _STEPS)
    return values.min() + np.linspace(0, 1, _STEPS) * (values.max() - values.min())  # type: ignore[no-any-return]


def _drawable(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind == "m":
        return values / np.timedelta64(1, "s")  # type: ignore[no-any-return]
    return values if values.dtype.kind == "M" else values.astype(float)


def strongest(fit: Regression, most: int) -> list[int]:
    """The predictors that add most, by their places among the predictors, in the model's order."""
    sizes = np.abs(fit.std_coef if fit._penalty else fit._unique)[-fit._model.p :]
    kept = np.flatnonzero(fit._kept)
    return sorted(kept[np.argsort(-np.nan_to_num(sizes[kept]), kind="stable")[:most]].tolist())


def _whitening(fit: Regression, place: int) -> np.ndarray:
    """In the orthonormal basis, what the others leave of a predictor, over its sum of squares."""
    return fit._factor.inverse[0, place, 0, : fit._model.p][fit._kept]  # type: ignore[no-any-return]


def _added(fit: Regression, place: int, x_unit: str = "", y_unit: str = "") -> Chart:
    name, given = fit._model.names[place], fit._fixed.name if fit._fixed and fit._model.p == 1 else "others"
    return Chart(f"Added variable: {name}", f"{name} | {given}{x_unit}", f"{fit.response} | {given}{y_unit}")


def added_variable(fit: Regression, rows: Rows, place: int, level: float) -> Chart:
    """The response against a predictor, once the others are removed from both. The slope is its coefficient."""
    own, term = _whitening(fit, place), place + fit._model.has_constant_term
    x = _real(fit, own @ rows.scaled.basis[-len(own) :] / (own @ own), place)
    grid = np.linspace(x.min(), x.max(), _STEPS)
    band = np.outer(fit.conf_int(level)[term], grid) if _has_band(fit) else None
    points = (x, fit.coef[term] * x + rows.residuals)
    line = Line(grid, fit.coef[term] * grid, band)
    return _added(fit, place)._replace(lines=[line], points=points, weights=rows.sample.weights)


def from_moments(fit: Regression, place: int, level: float) -> Chart | None:
    """A predictor's line and covariance ellipse; with others in the model, its added-variable ones."""
    model, summary = fit._model, fit._model.study.summary
    alone = model.p == 1 and not fit._fixed
    norms, at = (
        fit._factor.report[0, [place, fit._place], f.NORM],
        [model.chosen[place], model.chosen[fit._place]],
    )
    if not norms.all() or (not alone and (fit._penalty or not model.intercept)):
        return None
    # Work in SDs, which is all that a table of correlations gives, and change to real units at the end.
    term, own = place + model.has_constant_term, _whitening(fit, place) * norms[0]
    sds, means = summary.sd[at], summary.mean[at]
    has_units, located = bool(np.isfinite(sds).all()), alone and bool(np.isfinite(sds + means).all())
    units, centre = sds if has_units else np.ones(2), means if located else np.zeros(2)
    if alone:
        r = summary.corr()[at[0], at[1]]
        outline = ellipse(1, r, math.sqrt(max(1 - r * r, 0)), level)
    else:
        outline = ellipse(1 / math.sqrt(own @ own), fit.std_coef[term], math.sqrt(fit._rss) / norms[1], level)
    grid = np.linspace(-1.1, 1.1, _STEPS + 1) * outline[0].max()
    pivot = np.zeros(2) if model.intercept else -centre / units
    y, band = pivot[1] + fit.std_coef[term] * (grid - pivot[0]), None
    if _has_band(fit):
        basis = np.outer(own, grid - pivot[0])
        if model.has_constant_term:
            basis = np.vstack([np.full(len(grid), alone * math.sqrt(1 - 1 / fit.n)), basis])
        errors = np.hypot.reduce(fit._covariance_root.T @ basis, axis=0, initial=0) / norms[1]
        margin = tails.t_critical(level, fit._df) * errors
        band = centre[1] + units[1] * np.array([y - margin, y + margin])
    suffix = ", in SDs" if not has_units else ", less its mean" if alone and not located else ""
    chart = Chart("Fit and covariance ellipse", model.names[place] + suffix, fit.response + suffix)
    return (chart if alone else _added(fit, place, suffix, suffix))._replace(
        lines=[Line(centre[0] + units[0] * grid, centre[1] + units[1] * y, band)],
        outline=centre[:, None] + units[:, None] * outline,
    )


def observed_by_fitted(fit: Regression, rows: Rows) -> Chart:
    fitted = rows.observed - rows.residuals
    points = (fitted, rows.observed)
    return Chart(
        "Observed and fitted", "Fitted value", fit.response, [diagonal(fitted)], points, rows.sample.weights
    )


def residuals(rows: Rows) -> Chart:
    """With analytic weights, each residual is multiplied by the root of its weight, to even out the variance."""
    x, y = rows.observed - rows.residuals, rows.residuals * np.sqrt(rows.scaled.precision)
    repeats = np.broadcast_to(rows.scaled.repeats, len(x))
    label = "Weighted residual" if np.ndim(rows.scaled.precision) else "Residual"
    lines = [diagonal(x, 0.0), *_trend(x, y, repeats)]
    return Chart("Residuals", "Fitted value", label, lines, (x, y), repeats)


def _trend(x: np.ndarray, y: np.ndarray, repeats: np.ndarray) -> list[Line]:
    """Local lines through the nearest two thirds of the points, with Cleveland's tricube weights."""
    z = (x - x.min()) / (np.ptp(x) or 1)
    if len(np.unique(z.round(3))) < 20:
        return []
    grid = np.quantile(
        z, np.linspace(0, 1, 60), method="nearest"
    )  # across a gap, a local line would invent a shape
    gaps = z - grid[:, None]
    reach = np.quantile(np.abs(gaps), 2 / 3, axis=1, keepdims=True) + 1e-3
    roots = np.sqrt(np.maximum(1 - np.abs(gaps / reach) ** 3, 0) ** 3 * repeats)
    fits = np.linalg.pinv(np.stack([roots, roots * gaps], axis=2))[:, 0]
    return [Line(x.min() + grid * np.ptp(x), (fits * roots) @ y, label="Trend")]


def quantiles(fit: Regression, rows: Rows, level: float) -> Chart:
    """Standardized residuals against the normal's quantiles, with the band that each would keep to by chance."""
    from scipy.special import betaincinv, ndtri

    scaled, size = rows.scaled, rows.sample.size
    free = np.ones(size) if fit._penalty else 1 - scaled.leverage()
    usable = free > 1e-10  # a row that is fitted exactly by a coefficient of its own has no residual
    y = (
        (scaled.residuals * np.sqrt(scaled.precision))[usable]
        / np.sqrt(free[usable])
        / fit._estimates.sigma[0]
    )
    order = np.argsort(y)
    repeats = np.broadcast_to(scaled.repeats, size)[usable][order]
    n, ranks = repeats.sum(), np.cumsum(repeats) - (repeats - 1) / 2
    offset = 3 / 8 if n <= 10 else 1 / 2  # as R's ppoints
    x, chances = ndtri((ranks - offset) / (n + 1 - 2 * offset)), np.array([[1 - level], [1 + level]]) / 2
    band = None if np.ndim(scaled.repeats) else ndtri(betaincinv(ranks, n + 1 - ranks, chances))
    return Chart(
        "Normal Q–Q", "Normal quantile", "Standardized residual", [Line(x, x, band)], (x, y[order]), repeats
    )


def tuning(fit: Regression) -> Chart | None:
    if (curve := fit.ridge_cv) is None:
        return None
    x, chosen = np.log10(curve["ridge"]), curve["ridge"] == fit.ridge
    points = (x[chosen], curve["mse"][chosen])
    return Chart(
        "Choice of penalty", "log₁₀ ridge", "Held-out mean squared error", [Line(x, curve["mse"])], points
    )


def intervals(fit: Regression, level: float, standardized: bool) -> np.ndarray:
    """(estimate, lower, upper) × terms. Standardized limits treat the SDs as known."""
    if not standardized:
        return np.vstack([fit.coef, fit.conf_int(level).T])
    model, norms = fit._model, fit._factor.report[0, :, f.NORM]
    spreads = np.ldexp(norms, model.study.summary.sums.exponents()[0, model.chosen])
    errors = fit._se[model.has_constant_term :] * spreads[: model.p] / (spreads[fit._place] or np.nan)
    margin = tails.t_critical(level, fit._df) * fit._of_predictors(errors)
    return np.array([fit.std_coef, fit.std_coef - margin, fit.std_coef + margin])


def group_intervals(fits: GroupedRegression, term: int, level: float) -> np.ndarray:
    """(estimate, lower, upper) × groups."""
    coef, margin = fits.coef[:, term], tails.t_critical(level, fits.df_resid) * fits.se[:, term]
    return np.array([coef, coef - margin, coef + margin])


def share_an_axis(figures: np.ndarray) -> bool:
    """Whether estimates are known, and near enough in size for one axis to show each."""
    reach = np.fmax.reduce(np.abs(figures), axis=0)
    known = reach[np.isfinite(reach)]
    return bool(len(known) and known.max() <= 25 * known.min())
