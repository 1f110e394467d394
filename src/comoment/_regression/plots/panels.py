"""The plots of regressions."""

import functools
from collections.abc import Sequence

import numpy as np

from comoment._design.plots import rows_to_draw
from comoment._errors import ComomentError
from comoment._moments.plots import across
from comoment._names import expand
from comoment._regression.compare import Comparison
from comoment._regression.diagnostics import Diagnostics
from comoment._regression.grouped import GroupedRegression
from comoment._regression.plots import charts as views
from comoment._regression.result import Regression
from comoment._regression.several import MultiRegression
from comoment._report.plots.chart import Chart
from comoment._report.plots.figure import Panel
from comoment._report.plots.marks import COLOURS, MOST_LABELS, bars, dots, scatter
from comoment._report.plots.request import Kinds, Request

_MOST_PANELS, _MOST_ASKED, _MOST_SLOPES = 6, 24, 25


def _asked(terms: Sequence[str], request: Request, most: int) -> list[int] | None:
    """The places of the terms that were named."""
    if request.terms is None:
        return None
    places = [terms.index(name) for name in expand(request.terms, terms, "the model's predictors")]
    if not 0 < len(places) <= most:
        raise ComomentError(f"terms names {len(places):,} predictors. Name from 1 to {most} for this plot.")
    return places


def _predictors(fit: Regression, request: Request, most: int, most_asked: int, what: str) -> list[int]:
    """Places among the predictors: those that were named, or the strongest."""
    if (places := _asked(fit._model.names[: fit._model.p], request, most_asked)) is not None:
        return [place for place in places if fit._kept[place]]
    if (kept := int(fit._kept.sum())) > most:
        request.say(f"{what} are of the {most} strongest of the {kept:,} predictors; terms= chooses others.")
    return views.strongest(fit, most)


def _data(fit: Regression, rows: views.Rows | None, request: Request) -> list[Panel]:
    whole = None
    if request.terms is None:
        whole = (
            views.curves(fit, rows, request.level) if rows else views.curve_from_moments(fit, request.level)
        )
    charts: list[Chart | None] = [whole]
    if rows and not whole and fit._penalty:
        charts = [views.observed_by_fitted(fit, rows)]
    elif not whole:
        places = _predictors(fit, request, _MOST_PANELS, _MOST_ASKED, "The added-variable plots")
        charts = [
            views.added_variable(fit, rows, at, request.level)
            if rows
            else views.from_moments(fit, at, request.level)
            for at in places
        ]
    drawn = list(filter(None, charts))
    for chart in drawn:
        if chart.title.startswith("Added"):
            request.say(
                "An added-variable plot removes the other terms from both axes; its slope is the coefficient."
            )
        if chart.outline is not None:
            request.say(f"An ellipse would hold {request.percent} of the rows if they were normal.")
        if chart.lines[0].band is not None:
            request.say(f"Bands and bars are {request.percent} intervals.")
        if chart.lines[0].limits is not None:
            request.say(f"Dashed lines are the {request.percent} limits for a new row.")
    return list(map(scatter, drawn))


def _coefficients(fits: dict[str, Regression], request: Request) -> list[Panel]:
    """The slopes of the last fit, as each fit estimates them."""
    last = list(fits.values())[-1]
    places = _predictors(last, request, _MOST_SLOPES, MOST_LABELS, "The coefficients")
    names = [last._model.names[place] for place in places] or last.terms[: last._model.has_constant_term]

    def figures(fit: Regression, standardized: bool) -> np.ndarray:
        known = np.pad(
            views.intervals(fit, request.level, standardized), [(0, 0), (0, 1)], constant_values=np.nan
        )
        return known[:, [fit.terms.index(name) if name in fit.terms else -1 for name in names]]

    standardized = request.standardized
    if standardized is None:
        raw = np.hstack([figures(fit, False) for fit in fits.values()])
        standardized = not views.share_an_axis(raw) and bool(np.isfinite(figures(last, True)).any())
    sets = {label: figures(fit, standardized) for label, fit in fits.items()}
    if not any(np.isfinite(found[0]).any() for found in sets.values()):
        return []
    x_label = "Standardized estimate" if standardized else "Estimate"
    x_label += f" and {request.percent} interval" * any(
        np.isfinite(found[1]).any() for found in sets.values()
    )
    return [dots("Coefficients", x_label, names, sets)]


def regression(fit: Regression, request: Request) -> Kinds:
    @functools.cache
    def rows() -> views.Rows | None:
        sample = rows_to_draw(request, fit._model.study)
        return sample and views.seen_by(fit, sample)

    def of_residuals(quantiles: bool) -> list[Panel]:
        if (seen := rows()) is None:
            return []
        if fit._is_perfect or not fit.df_resid > 0:
            request.say("The fit is exact, so there are no residuals to draw.")
            return []
        return [scatter(views.quantiles(fit, seen, request.level) if quantiles else views.residuals(seen))]

    offered: Kinds = {
        "data": lambda: _data(fit, rows(), request),
        "coefficients": lambda: _coefficients({"": fit}, request),
        "residuals": lambda: of_residuals(False),
        "qq": lambda: of_residuals(True),
    }
    tuning = views.tuning(fit)
    return offered | ({"ridge": lambda: [scatter(tuning)]} if tuning else {})


def diagnostics(found: Diagnostics, request: Request) -> Kinds:
    return {
        kind: draw for kind, draw in regression(found._fit, request).items() if kind in ("residuals", "qq")
    }


def comparison(steps: Comparison, request: Request) -> Kinds:
    fits = dict([(f"Step {step}", fit) for step, fit in enumerate(steps.fits, 1)][-len(COLOURS) :])
    last = regression(steps.fits[-1], request)

    def of_last(kind: str) -> list[Panel]:
        if panels := last[kind]():
            request.say("The residuals are those of the last step.")
        return panels

    return {
        "r2": lambda: [bars("Variance explained", "Step", "R²", steps.r2, {"Adjusted": steps.adj_r2})],
        "coefficients": lambda: _coefficients(fits, request),
    } | {kind: functools.partial(of_last, kind) for kind in ("residuals", "qq")}


def several(fits: MultiRegression, request: Request) -> Kinds:
    def each(kind: str) -> list[Panel]:
        if len(fits) > _MOST_PANELS:
            request.say(
                f"These are the first {_MOST_PANELS} of {len(fits):,} responses; fits[name].plot() draws any."
            )
        shown = fits.fits[:_MOST_PANELS]
        return [panel._replace(about=fit.response) for fit in shown for panel in fit._plots(request)[kind]()]

    shared = [kind for kind in fits.fits[0]._plots(request) if kind in ("coefficients", "residuals")]
    return {kind: functools.partial(each, kind) for kind in shared}


def grouped(fits: GroupedRegression, request: Request) -> Kinds:
    def coefficients() -> list[Panel]:
        places = _asked(fits.terms, request, _MOST_ASKED) or range(min(len(fits.terms), _MOST_PANELS))
        if request.terms is None and len(fits.terms) > _MOST_PANELS:
            request.say(
                f"These are the first {_MOST_PANELS} of {len(fits.terms):,} terms; terms= chooses others."
            )
        x_label = f"Estimate and {request.percent} interval"
        figures = {fits.terms[at]: views.group_intervals(fits, at, request.level) for at in places}
        return [
            panel
            for term, own in figures.items()
            for panel in across(fits._summary, term, x_label, own, request)
        ]

    return {"coefficients": coefficients}
