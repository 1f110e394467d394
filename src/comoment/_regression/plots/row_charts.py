"""Plots in which each point is a row that can be found again: by its leverage, or in order of time."""

import numpy as np

from comoment._design.later import later_pass
from comoment._design.projecting import Projected
from comoment._design.sample import Sample
from comoment._design.stamps import Stamps
from comoment._design.times import decoded_dates
from comoment._errors import ComomentError
from comoment._language import phrase
from comoment._regression.fit import Fit
from comoment._regression.influence import BY_ROW, row_figures
from comoment._regression.panel_notes import leverage_notes
from comoment._regression.plots.charts import drawable, trend
from comoment._regression.residuals import in_response_units, residual_projection, residuals_of
from comoment._regression.serial import ordered_by
from comoment._report.document import series
from comoment._report.plots.chart import Chart, Line, diagonal
from comoment._report.plots.request import Request

_MARKED, _CONTOUR = 3, 0.5
_EXTREMES = 20  # rows that are drawn whether or not the sample has them
_PURPOSE = "Drawing the rows"
_ROW = np.dtype([("place", int), ("weight", float), *((name, float) for name in BY_ROW)])


def _worth_drawing(rows: np.ndarray, sample: Sample) -> np.ndarray:
    is_wanted = np.isin(rows["place"], sample.places)
    for figure in ("cooks_distance", "leverage"):
        is_wanted[np.argsort(-rows[figure], kind="stable")[:_EXTREMES]] = True
    return rows[is_wanted]


def _influence(fit: Fit, sample: Sample) -> tuple[np.ndarray, np.ndarray]:
    """The rows to draw, and the places of those with no residual. A sample alone would miss the few that matter."""

    def of_batch(projected: Projected) -> tuple[np.ndarray, np.ndarray]:
        rows = np.empty(projected.values.shape[1], _ROW)
        rows["place"] = projected.places
        rows["weight"] = 1 if projected.weights is None else projected.weights
        for name, (figures,) in zip(BY_ROW, row_figures(fit, residuals_of(fit, projected), None)):
            rows[name] = figures
        is_alone = np.isnan(rows["standardized"])
        return _worth_drawing(rows[~is_alone], sample), rows["place"][is_alone]

    batches = later_pass(fit.model.study, residual_projection(fit, with_fitted=True), of_batch, _PURPOSE)
    rows, alone = map(np.concatenate, zip(*batches))
    return _worth_drawing(rows, sample), alone


def leverage(fit: Fit, sample: Sample, request: Request) -> Chart:
    """Cook's distance is r² h / (k (1 − h)), so the rows that matter most lie to the right, far from zero."""
    fit.check_unpenalized("leverage")
    if reasons := leverage_notes(fit):
        raise ComomentError(f'{reasons[0]} Draw the "residuals" plot instead.')
    rows, alone = _influence(fit, sample)
    x, y, k = rows["leverage"], rows["standardized"], float(fit.coefficients_fitted)
    if sample.size < sample.total:
        request.say(
            phrase(
                "The leverage plot adds the {count} rows of most leverage, and the {count} of most influence.",
                count=_EXTREMES,
            )
        )
    request.say(phrase("The points with the largest Cook's distances have their row numbers."))
    if len(alone):
        request.say(
            phrase(
                "Rows with leverage 1 have no residual, and are not drawn: {numbers_of}.",
                numbers_of=series([str(place + 1) for place in alone.tolist()]),
            )
        )

    reach = 1.1 * np.abs(y).max()
    first = _CONTOUR * k / (_CONTOUR * k + reach**2)  # where the contour enters the picture
    grid = np.linspace(first, x.max(), 100 if first < x.max() else 0)
    contour = np.sqrt(_CONTOUR * k * (1 - grid) / grid)
    if len(grid):
        request.say(phrase("Beyond the dashed lines, Cook's distance is above {contour}.", contour=_CONTOUR))
    marked = np.argsort(-rows["cooks_distance"], kind="stable")[:_MARKED]
    return Chart(
        phrase("Leverage and residuals"),
        phrase("Leverage"),
        phrase("Standardized residual"),
        [diagonal(np.append(x, 0), 0.0), Line(grid, grid * np.nan, limits=np.array([-contour, contour]))],
        (x, y),
        rows["weight"],
        remarks=[(x[at], y[at], str(rows["place"][at] + 1)) for at in marked],
    )


def in_order(fit: Fit, sample: Sample, request: Request) -> Chart:
    """Runs above and below zero show errors that are related in time."""
    fit = ordered_by(fit, request.time)
    study, time = fit.model.study, fit.model.study.spec.order.time
    label = study.rows(_PURPOSE).label

    def of_batch(projected: Projected) -> tuple[np.ndarray, Stamps]:
        """A query may give its rows in another order each time, so times and residuals come from one pass."""
        rows, places = residuals_of(fit, projected, needs_leverage=False), projected.places
        (residuals,) = in_response_units(fit.model, rows.residuals, projected) * np.sqrt(rows.precision)
        is_drawn = np.isin(places, sample.places)
        stamps = Stamps.of(projected.selection, projected.kept, time, (), label)
        if stamps.times is not None:
            stamps = stamps._replace(times=stamps.times[is_drawn])
        return np.array(np.broadcast_arrays(places + 1, residuals, rows.repeats))[:, is_drawn], stamps

    figures, stamps = zip(*later_pass(study, residual_projection(fit), of_batch, _PURPOSE))
    (numbers, y, repeats), times = np.hstack(figures), Stamps.joined(stamps, time).times
    x = numbers if times is None else drawable(decoded_dates(times))
    return Chart(
        phrase("Residuals in order") if time is None else phrase("Residuals over time"),
        phrase("Row") if time is None else time,
        phrase("Weighted residual") if study.summary.weights.are_analytic else phrase("Residual"),
        [
            Line(np.array([x.min(), x.max()]), np.zeros(2)),
            *trend(x, y, repeats, span=max(0.1, min(30 / len(x), 1))),
        ],
        (x, y),
        repeats,
    )
