"""The plots of regressions."""

import functools
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from comoment._design.plots import rows_to_draw
from comoment._errors import ComomentError
from comoment._language import phrase, sentences
from comoment._moments.keys import spelled
from comoment._moments.plots import across
from comoment._names import expand
from comoment._regression.analysis import fit_of_group
from comoment._regression.fit import Fit
from comoment._regression.plots import charts, row_charts
from comoment._regression.responses import ResponseFits
from comoment._report.plots.chart import Chart
from comoment._report.plots.figure import Panel
from comoment._report.plots.marks import COLOURS, MOST_LABELS, bars, dots, scatter
from comoment._report.plots.request import Kinds, Request, WhenNamed, by_default

_MOST_PANELS, _MOST_ASKED, _MOST_SLOPES = 6, 24, 25
_OF_EACH_RESPONSE = ("coefficients", "residuals", "path")
# Drawn for the first groups or responses, when named.
_OF_EACH_FIT = ("means", "effects", "leverage", "order")


def _of_penalties(fit: Fit) -> list[str]:
    has_plot = {"path": fit.is_lasso, "lasso": fit.lasso_cv, "ridge": fit.ridge_cv}
    return [kind for kind, is_offered in has_plot.items() if is_offered]


def _asked(terms: Sequence[str], request: Request, most: int) -> list[int] | None:
    """The places of the terms that were named."""
    if request.terms is None:
        return None
    places = [terms.index(name) for name in expand(request.terms, terms, phrase("the model's predictors"))]
    if not 0 < len(places) <= most:
        raise ComomentError(f"terms names {len(places):,} predictors. Name from 1 to {most} for this plot.")
    return places


def _predictors(fit: Fit, request: Request, most: int, most_asked: int, what: str) -> list[int]:
    """Places among the predictors: those that were named, or the strongest."""
    if (places := _asked(fit.model.predictor_names, request, most_asked)) is not None:
        return [place for place in places if fit.kept[place]]
    if (kept := int(fit.kept.sum())) > most:
        request.say(
            phrase(
                "{what} are of the {most} strongest of the {kept:,} predictors; terms= chooses others.",
                what=what,
                most=most,
                kept=kept,
            )
        )
    return charts.strongest(fit, most)


def _data(fit: Fit, rows: charts.SeenRows | None, request: Request) -> list[Panel]:
    whole = None
    if request.terms is None:
        whole = (
            charts.curves(fit, rows, request.level) if rows else charts.curve_from_moments(fit, request.level)
        )
    wanted: list[Chart | None] = [whole]
    if rows and not whole and fit.penalty:
        wanted = [charts.observed_by_fitted(fit, rows)]
    elif not whole:
        places = _predictors(fit, request, _MOST_PANELS, _MOST_ASKED, phrase("The added-variable plots"))
        wanted = [
            charts.added_variable(fit, rows, at, request.level)
            if rows
            else charts.from_moments(fit, at, request.level)
            for at in places
        ]
    drawn = list(filter(None, wanted))
    for chart in drawn:
        if chart.title.startswith("Added"):
            request.say(
                phrase(
                    "An added-variable plot removes the other terms from both axes; its slope is the coefficient."
                )
            )
        if chart.outline is not None:
            request.say(
                phrase(
                    "An ellipse would hold {percent} of the rows if they were normal.",
                    percent=request.percent,
                )
            )
        if chart.lines[0].band is not None:
            request.say(phrase("Bands and bars are {percent} intervals.", percent=request.percent))
        if chart.lines[0].limits is not None:
            request.say(
                phrase("Dashed lines are the {percent} limits for a new row.", percent=request.percent)
            )
    return list(map(scatter, drawn))


def _coefficients(fits: dict[str, Fit], request: Request) -> list[Panel]:
    """The slopes of the last fit, as each fit estimates them."""
    last = list(fits.values())[-1]
    places = _predictors(last, request, _MOST_SLOPES, MOST_LABELS, phrase("The coefficients @@ in a plot"))
    names = [last.model.predictor_names[place] for place in places]
    if not names and last.model.has_constant_term:
        names = last.model.labels[:1]
    return estimate_panels(fits, names, request)


def estimate_panels(
    fits: dict[str, Fit],
    names: Sequence[str],
    request: Request,
    labels: Mapping[str, Sequence[str]] | None = None,
) -> list[Panel]:
    """Some coefficients, in each fit that has them. `labels` are each fit's names for them, if not its own."""
    last = list(fits)[-1]

    def figures(model: str, standardized: bool) -> np.ndarray:
        fit = fits[model]
        own = labels[model] if labels else fit.model.labels
        known = np.pad(
            charts.intervals(fit, request.level, standardized), [(0, 0), (0, 1)], constant_values=np.nan
        )
        return known[:, [own.index(name) if name in own else -1 for name in names]]

    standardized = request.standardized
    if standardized is None:
        raw = np.hstack([figures(model, False) for model in fits])
        standardized = not charts.share_an_axis(raw) and bool(np.isfinite(figures(last, True)).any())
    sets = {model: figures(model, standardized) for model in fits}
    if not any(np.isfinite(found[0]).any() for found in sets.values()):
        return []
    x_label = phrase("Standardized estimate") if standardized else phrase("Estimate")
    if any(np.isfinite(found[1]).any() for found in sets.values()):
        x_label = phrase("{estimate} and {percent} interval", estimate=x_label, percent=request.percent)
    return [dots(phrase("Coefficients"), x_label, fits[last].model.shown(names), sets)]


def _single(fit: Fit, request: Request) -> Kinds:
    @functools.cache
    def rows() -> charts.SeenRows | None:
        sample = rows_to_draw(request, fit.model.study)
        return sample and charts.seen_by(fit, sample)

    def of_residuals(chart: Callable[[charts.SeenRows], Chart]) -> list[Panel]:
        if (seen := rows()) is None:
            return []
        if fit.is_perfect or not fit.df_resid > 0:
            request.say(phrase("The fit is exact, so there are no residuals to draw."))
            return []
        return [scatter(chart(seen))]

    def effects(only_categories: bool) -> list[Panel]:
        from comoment._regression.interpret.effect_plots import effect_panels

        return effect_panels(fit, request, only_categories)

    offered: Kinds = {
        "data": lambda: _data(fit, rows(), request),
        "coefficients": lambda: _coefficients({"": fit}, request),
        "residuals": lambda: of_residuals(charts.residuals),
        "qq": lambda: of_residuals(lambda seen: charts.quantiles(fit, seen, request.level)),
        "leverage": WhenNamed(
            lambda: of_residuals(lambda seen: row_charts.leverage(fit, seen.sample, request))
        ),
        "order": WhenNamed(lambda: of_residuals(lambda seen: row_charts.in_order(fit, seen.sample, request))),
        "means": WhenNamed(lambda: effects(only_categories=True)),
        "effects": WhenNamed(lambda: effects(only_categories=False)),
    }
    if fit.is_lasso:
        offered |= _of_lasso(fit, request)
    tuning = charts.tuning(fit)
    return offered | ({"ridge": lambda: [scatter(tuning)]} if tuning else {})


def _of_lasso(fit: Fit, request: Request) -> Kinds:
    from comoment._regression.lasso.shown import path_panels, tuning_panels

    def path() -> list[Panel]:
        return path_panels(fit, request, _asked(fit.model.predictor_names, request, len(COLOURS)))

    offered: Kinds = {
        "path": WhenNamed(path) if fit.model.study.is_wide else path
    }  # which reads the rows again
    return offered | ({"lasso": lambda: tuning_panels(fit)} if fit.lasso_cv else {})


def kinds(fit: Fit, request: Request) -> Kinds:
    if len(fit.model.y) > 1:
        return several(ResponseFits(fit), request)
    return _grouped(fit, request) if fit.model.summary.by else _single(fit, request)


def comparison(steps: Sequence[Fit], request: Request) -> Kinds:
    fits = dict(
        [(phrase("Step {step}", step=step), fit) for step, fit in enumerate(steps, 1)][-len(COLOURS) :]
    )
    r2, adjusted = np.array([(fit.r2, fit.adj_r2) for fit in steps]).T
    last = _single(steps[-1], request)

    def of_last(kind: str) -> list[Panel]:
        if panels := last[kind]():
            request.say(phrase("The residuals are those of the last step."))
        return panels

    return {
        "r2": lambda: [
            bars(phrase("Variance explained"), phrase("Step"), "R²", r2, {phrase("Adjusted @@ R²"): adjusted})
        ],
        "coefficients": lambda: _coefficients(fits, request),
    } | {kind: functools.partial(of_last, kind) for kind in ("residuals", "qq")}


def _of_each(fits: Sequence[tuple[str, Callable[[], list[Panel]]]], request: Request) -> list[Panel]:
    """Each fit's panels under its name. One that cannot be drawn, as when it lacks a level, stops no other."""
    panels, refusals = [], []
    for name, draw in fits:
        try:
            panels += [own._replace(about=f"{name}, {own.about}" if own.about else name) for own in draw()]
        except ComomentError as refusal:
            refusals.append(refusal)
            request.say(sentences(phrase("{fit} is not drawn.", fit=name), refusal.message))
    if refusals and not panels:
        raise refusals[0]
    return panels


def several(fits: ResponseFits, request: Request) -> Kinds:
    names = fits.names
    first = {name: fits.if_fitted(place) for place, name in enumerate(names[:_MOST_PANELS])}
    shown = {name: kinds(fit, request) for name, fit in first.items() if isinstance(fit, Fit)}

    def each(kind: str) -> list[Panel]:
        if len(names) > _MOST_PANELS:
            request.say(
                phrase(
                    "These are the first {most_panels} of {count:,} responses; fits[name].plot() draws any.",
                    most_panels=_MOST_PANELS,
                    count=len(names),
                )
            )
        return _of_each([(name, own[kind]) for name, own in shown.items()], request)

    offered: Kinds = {}
    for kind in (*_OF_EACH_RESPONSE, *_OF_EACH_FIT, "lasso", "ridge"):
        if shown and all(kind in own for own in shown.values()):
            is_usual = kind in _OF_EACH_RESPONSE and all(kind in by_default(own) for own in shown.values())
            draw = functools.partial(each, kind)
            offered[kind] = draw if is_usual else WhenNamed(draw)
    return offered


def _grouped(fit: Fit, request: Request) -> Kinds:
    def coefficients() -> list[Panel]:
        terms, figures = fit.model.labels, charts.intervals(fit, request.level)
        places = _asked(terms, request, _MOST_ASKED) or range(min(len(terms), _MOST_PANELS))
        if request.terms is None and len(terms) > _MOST_PANELS:
            request.say(
                phrase(
                    "These are the first {most_panels} of {count:,} terms; terms= chooses others.",
                    most_panels=_MOST_PANELS,
                    count=len(terms),
                )
            )
        x_label = (
            phrase("Estimate")
            if fit.penalty
            else phrase("Estimate and {percent} interval", percent=request.percent)
        )
        return [
            panel
            for at in places
            for panel in across(
                fit.model.summary, fit.model.shown_labels[at], x_label, figures[..., at], request
            )
        ]

    def of_group(place: int, kind: str) -> list[Panel]:
        return _single(fit_of_group(fit, place), request).get(kind, list)()

    def each(kind: str) -> list[Panel]:
        keys = fit.model.summary.keys
        fitted = np.flatnonzero(np.isfinite(fit.r2) if fit.penalty else fit.df_resid > 0)
        if refused := len(keys) - len(fitted):
            request.say(phrase("Fits that could not be made ({refused:,}) are left out.", refused=refused))
        if len(fitted) > _MOST_PANELS:
            request.say(
                phrase(
                    "These are the first {most_panels} of {count:,} fits.",
                    most_panels=_MOST_PANELS,
                    count=len(fitted),
                )
            )
        first = [
            (", ".join(spelled(keys[place])), functools.partial(of_group, place, kind))
            for place in fitted[:_MOST_PANELS].tolist()
        ]
        return _of_each(first, request)

    return {"coefficients": coefficients} | {
        kind: WhenNamed(functools.partial(each, kind)) for kind in (*_OF_EACH_FIT, *_of_penalties(fit))
    }
