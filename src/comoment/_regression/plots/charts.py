"""The figures behind a regression's plots."""

import math
from typing import Any, NamedTuple

import numpy as np

from comoment._design.new_rows import project_table
from comoment._design.sample import Sample
from comoment._errors import ComomentError
from comoment._language import joined, phrase
from comoment._numerics import tails
from comoment._regression.fit import Fit
from comoment._regression.predict import predict
from comoment._regression.residuals import (
    Residuals,
    fitted_values,
    in_response_units,
    residual_projection,
    residuals_of,
)
from comoment._report.plots.chart import Chart, Line, diagonal, ellipse

_MOST_LINES, _MOST_MEANS, _STEPS = 8, 24, 200


class SeenRows(NamedTuple):
    """A sample, as a single fit sees it."""

    sample: Sample
    fitted: np.ndarray
    residuals: np.ndarray
    scaled: Residuals

    @property
    def observed(self) -> np.ndarray:
        return self.fitted + self.residuals  # type: ignore[no-any-return]


def seen_by(fit: Fit, sample: Sample) -> SeenRows:
    model = fit.model
    rows = project_table(model.study, residual_projection(fit, with_fitted=True), sample.columns)
    scaled = residuals_of(fit, rows)
    (fitted,) = fitted_values(fit, rows.values[-1:], rows)
    (residuals,) = in_response_units(model, scaled.residuals, rows)
    return SeenRows(sample, fitted, residuals, scaled)


def observed_name(fit: Fit) -> str:
    """Fitted values include an offset, so they are drawn against the response before it was subtracted."""
    return fit.model.observed_name(fit.model.response_names[0])


def _has_band(fit: Fit) -> bool:
    return not (fit.penalty or fit.is_perfect) and bool(np.isfinite(fit.t).any())


def _columns_used(fit: Fit) -> list[str]:
    return fit.model.study.spec.with_terms(*fit.model.terms_to_predict).inputs


def _predicted(fit: Fit, x: np.ndarray, at: dict[str, np.ndarray], level: float) -> Line:
    if not _has_band(fit):
        return Line(x, predict(fit, at))
    y, *band = predict(fit, at, "confidence", level).T
    has_labels = any(column.dtype == object for column in at.values())
    if fit.sandwich or fit.model.summary.weights.are_analytic or has_labels:
        return Line(x, y, np.array(band))
    return Line(x, y, np.array(band), predict(fit, at, "prediction", level).T[1:])


def curve_from_moments(fit: Fit, level: float) -> Chart | None:
    """A formula in one column, over the range that the column would have if it were spread evenly."""
    used, summary = _columns_used(fit), fit.model.summary
    if len(used) != 1 or len(fit.model.x) < 2 or fit.model.study.effect or used[0] not in summary.names:
        return None
    at = summary.names.index(used[0])
    x = summary.mean[at] + math.sqrt(3) * summary.sd[at] * np.linspace(-1, 1, _STEPS)
    try:
        return Chart(
            phrase("Fit @@ as a curve"),
            used[0],
            observed_name(fit),
            [_predicted(fit, x, {used[0]: x}, level)],
        )
    except ComomentError:  # that range leaves the formula's domain, as it can for a logarithm
        return None


def curves(fit: Fit, rows: SeenRows, level: float) -> Chart | None:
    """The whole model, where one picture can hold it: at most one numeric column, and a few categories."""
    columns, used = rows.sample.columns, _columns_used(fit)
    labels = [name for name in used if columns[name].dtype == object]
    numbers = [name for name in used if name not in labels]
    if not used or len(numbers) > 1 or fit.model.study.effect:
        return None
    keys = list(zip(*[columns[name] for name in labels])) if labels else [()] * rows.sample.size
    cells = sorted(set(keys), key=lambda key: [_rank(fit, name, value) for name, value in zip(labels, key)])
    if len(cells) > (_MOST_LINES if numbers else _MOST_MEANS):
        return None
    members, names = np.array(list(map(cells.index, keys))), [", ".join(map(str, cell)) for cell in cells]

    def along(place: int) -> Line:
        def at(x: np.ndarray) -> Line:
            fixed = {name: np.full(len(x), value, object) for name, value in zip(labels, cells[place])}
            return _predicted(fit, drawable(x), fixed | {numbers[0]: x}, level)._replace(label=names[place])

        own = columns[numbers[0]][members == place]
        try:
            return at(_between(own))
        except ComomentError:  # a term such as C(round(x)) is not defined between the values that occur
            return at(np.unique(own))

    chart = Chart(phrase("Data and fit"), "", observed_name(fit), weights=rows.sample.weights)
    if numbers:
        return chart._replace(
            title=phrase("Data and fit, by {names}", names=joined(" and ", labels))
            if labels
            else chart.title,
            x_label=numbers[0],
            lines=list(map(along, range(len(cells)))),
            points=(drawable(columns[numbers[0]]), rows.observed),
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


def _rank(fit: Fit, name: str, value: Any) -> tuple[int, bool, Any]:
    """The model's own order of levels, where it has one for the column."""
    variable = fit.model.summary.layout.variables.get(name)
    levels = list(map(str, variable.levels or ())) if variable else []
    return levels.index(str(value)) if str(value) in levels else 0, isinstance(value, str), value


def _between(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind not in "Mm":
        return np.linspace(float(values.min()), float(values.max()), _STEPS)
    return values.min() + np.linspace(0, 1, _STEPS) * (values.max() - values.min())  # type: ignore[no-any-return]


def drawable(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind == "m":
        return values / np.timedelta64(1, "s")  # type: ignore[no-any-return]
    return values if values.dtype.kind == "M" else values.astype(float)


def strongest(fit: Fit, most: int) -> list[int]:
    """The predictors that add most, by their places among the predictors, in the model's order."""
    sizes = np.abs(fit.std_coef if fit.penalty else fit.unique)[fit.model.slopes]
    kept = np.flatnonzero(fit.kept)
    return sorted(kept[np.argsort(-np.nan_to_num(sizes[kept]), kind="stable")[:most]].tolist())


def _own_part(fit: Fit, place: int) -> np.ndarray:
    """In the orthonormal basis of the predictors, what the others leave of one, over its sum of squares."""
    slopes = fit.model.slopes
    return fit.basis[slopes, slopes][place]  # type: ignore[no-any-return]


def _added(fit: Fit, place: int, unit: str = "") -> Chart:
    model, effect = fit.model, fit.model.study.effect
    name, removed = (
        model.predictor_names[place],
        effect.name if effect and len(model.x) == 1 else phrase("others"),
    )
    x_label, y_label = (joined("", [own, " | ", removed, unit]) for own in (name, model.response_names[0]))
    return Chart(phrase("Added variable: {name}", name=name), x_label, y_label)


def added_variable(fit: Fit, rows: SeenRows, place: int, level: float) -> Chart:
    """The response against a predictor, once the others are removed from both. The slope is its coefficient."""
    own, term = _own_part(fit, place), place + fit.model.has_constant_term
    exponent = fit.exponents - fit.unit_exponents[term]
    x = np.ldexp(own @ rows.scaled.basis[fit.model.slopes] / (own @ own), exponent)
    grid = np.linspace(x.min(), x.max(), _STEPS)
    band = np.outer(fit.conf_int(level)[term], grid) if _has_band(fit) else None
    points = (x, fit.coef[term] * x + rows.residuals)
    line = Line(grid, fit.coef[term] * grid, band)
    return _added(fit, place)._replace(lines=[line], points=points, weights=rows.sample.weights)


def from_moments(fit: Fit, place: int, level: float) -> Chart | None:
    """A predictor's line and covariance ellipse; with others in the model, its added-variable ones."""
    model, summary = fit.model, fit.model.summary
    alone = len(model.x) == 1 and not model.study.effect
    x_norms, y_norm = fit.norms
    if not (x_norms[place] and y_norm) or (not alone and (fit.penalty or not model.intercept)):
        return None
    # Work in SDs, which is all that a table of correlations gives, and change to real units at the end.
    term, own = place + model.has_constant_term, _own_part(fit, place) * x_norms[place]
    at = [model.x[place], *model.y]
    sds, means = summary.sd[at], summary.mean[at]
    has_units, located = bool(np.isfinite(sds).all()), alone and bool(np.isfinite(sds + means).all())
    units, centre = sds if has_units else np.ones(2), means if located else np.zeros(2)
    if alone:
        r = summary.corr()[at[0], at[1]]
        outline = ellipse(1, r, math.sqrt(max(1 - r * r, 0)), level)
    else:
        outline = ellipse(1 / math.sqrt(own @ own), fit.std_coef[term], math.sqrt(fit.rss) / y_norm, level)
    grid = np.linspace(-1.1, 1.1, _STEPS + 1) * outline[0].max()
    pivot = np.zeros(2) if model.intercept else -centre / units
    y, band = pivot[1] + fit.std_coef[term] * (grid - pivot[0]), None
    if _has_band(fit):
        basis = np.outer(own, grid - pivot[0])
        if model.has_constant_term:
            basis = np.vstack([np.full(len(grid), alone * math.sqrt(1 - 1 / fit.n)), basis])
        errors = np.hypot.reduce(fit.covariance_root.T @ basis, axis=0, initial=0) / y_norm
        margin = tails.t_critical(level, fit.df_tests) * errors
        band = centre[1] + units[1] * np.array([y - margin, y + margin])
    suffix = "" if has_units else phrase(", in SDs")
    if has_units and alone and not located:
        suffix = phrase(", less its mean")
    chart = Chart(
        phrase("Fit and covariance ellipse"),
        joined("", [model.predictor_names[place], suffix]),
        joined("", [fit.model.response_names[0], suffix]),
    )
    return (chart if alone else _added(fit, place, suffix))._replace(
        lines=[Line(centre[0] + units[0] * grid, centre[1] + units[1] * y, band)],
        outline=centre[:, None] + units[:, None] * outline,
    )


def observed_by_fitted(fit: Fit, rows: SeenRows) -> Chart:
    fitted = rows.fitted
    points = (fitted, rows.observed)
    return Chart(
        phrase("Observed and fitted"),
        phrase("Fitted value"),
        observed_name(fit),
        [diagonal(fitted)],
        points,
        rows.sample.weights,
    )


def residuals(rows: SeenRows) -> Chart:
    """With analytic weights, each residual is multiplied by the root of its weight, to even out the variance."""
    x, y = rows.fitted, rows.residuals * np.sqrt(rows.scaled.precision)
    repeats = np.broadcast_to(rows.scaled.repeats, len(x))
    label = phrase("Weighted residual") if np.ndim(rows.scaled.precision) else phrase("Residual")
    lines = [diagonal(x, 0.0), *trend(x, y, repeats)]
    return Chart(phrase("Residuals"), phrase("Fitted value"), label, lines, (x, y), repeats)


def trend(x: np.ndarray, y: np.ndarray, repeats: np.ndarray, span: float = 2 / 3) -> list[Line]:
    """Local lines through the nearest `span` of the points, with Cleveland's tricube weights. `x` may be dates."""
    if x.min() == x.max():
        return []
    z = (x - x.min()) / np.ptp(x)
    if len(np.unique(z.round(3))) < 20:
        return []
    # Across a gap, a local line would invent a shape.
    grid = np.quantile(z, np.linspace(0, 1, 60), method="nearest")
    heights = np.array([_local_fit(z - at, y, repeats, span) for at in grid])
    return [Line(x.min() + grid * np.ptp(x), heights, label=phrase("Trend"))]


def _local_fit(gaps: np.ndarray, y: np.ndarray, repeats: np.ndarray, span: float) -> float:
    """The height of a weighted line, where the gap is 0."""
    distances = np.abs(gaps) / (np.quantile(np.abs(gaps), span) + 1e-3)
    weights = np.maximum(1 - distances**3, 0) ** 3 * repeats
    weights /= weights.sum()
    mean_gap = weights @ gaps
    variance = weights @ (gaps - mean_gap) ** 2
    slope = (weights * (gaps - mean_gap)) @ y / variance if variance > 1e-24 else 0.0
    return float(weights @ y - slope * mean_gap)


def _standardized(fit: Fit, scaled: Residuals) -> tuple[np.ndarray, np.ndarray]:
    """Which rows have a residual, and those residuals over their standard errors."""
    # Fixed effects of very many levels give no leverage, and the residuals are then only divided by sigma.
    free = np.ones(scaled.residuals.shape[1]) if fit.penalty else 1 - np.nan_to_num(scaled.leverage())
    usable = free > 1e-10  # a row that is fitted exactly by a coefficient of its own has no residual
    return usable, (scaled.residuals[0] * np.sqrt(scaled.precision))[usable] / np.sqrt(
        free[usable]
    ) / fit.residual_sd


def quantiles(fit: Fit, rows: SeenRows, level: float) -> Chart:
    """Standardized residuals against the normal's quantiles, with the band that each would keep to by chance."""
    from scipy.special import betaincinv, ndtri

    scaled, size = rows.scaled, rows.sample.size
    usable, y = _standardized(fit, scaled)
    order = np.argsort(y)
    repeats = np.broadcast_to(scaled.repeats, size)[usable][order]
    n, ranks = repeats.sum(), np.cumsum(repeats) - (repeats - 1) / 2
    offset = 3 / 8 if n <= 10 else 1 / 2  # as R's ppoints
    x, chances = ndtri((ranks - offset) / (n + 1 - 2 * offset)), np.array([[1 - level], [1 + level]]) / 2
    band = None if np.ndim(scaled.repeats) else ndtri(betaincinv(ranks, n + 1 - ranks, chances))
    return Chart(
        phrase("Normal Q–Q"),
        phrase("Normal quantile"),
        phrase("Standardized residual"),
        [Line(x, x, band)],
        (x, y[order]),
        repeats,
    )


def tuning(fit: Fit) -> Chart | None:
    if (curve := fit.ridge_cv) is None:
        return None
    x, chosen = np.log10(curve["ridge"]), curve["ridge"] == fit.ridge
    points = (x[chosen], curve["mse"][chosen])
    return Chart(
        phrase("Choice of penalty"),
        phrase("log₁₀ ridge"),
        phrase("Held-out mean squared error"),
        [Line(x, curve["mse"])],
        points,
    )


def intervals(fit: Fit, level: float, standardized: bool = False) -> np.ndarray:
    """(estimate, lower, upper) × the fit's axes. Standardized limits treat the SDs as known."""
    estimates, errors = (
        (fit.std_coef, fit.standardized(fit.scaled_se)) if standardized else (fit.coef, fit.se)
    )
    margin = tails.t_critical(level, fit.df_tests)[..., None] * errors
    return np.array([estimates, estimates - margin, estimates + margin])


def share_an_axis(figures: np.ndarray) -> bool:
    """Whether estimates are known, and near enough in size for one axis to show each."""
    reach = np.fmax.reduce(np.abs(figures), axis=0)
    known = reach[np.isfinite(reach)]
    return bool(len(known) and known.max() <= 25 * known.min())
