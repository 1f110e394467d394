"""The plots of canonical correlation analyses."""

import math

import numpy as np

from comoment._cca.by_group import GroupFits
from comoment._cca.fit import CanonicalFit
from comoment._cca.sides import Side
from comoment._cca.variates import Transformer
from comoment._design.plots import rows_to_draw
from comoment._moments.plots import across
from comoment._report.plots import marks
from comoment._report.plots.chart import Chart, diagonal, ellipse
from comoment._report.plots.figure import Panel
from comoment._report.plots.request import Kinds, Request

_MOST_LOADINGS, _MOST_BARS = 20, 20


def kinds(fit: CanonicalFit, request: Request) -> Kinds:
    intervals = fit.intervals
    return {
        "correlations": lambda: [_correlations(fit, request)],
        "loadings": lambda: [
            _loadings("x", fit.x, intervals.x_loadings if intervals else None, request),
            _loadings("y", fit.y, intervals.y_loadings if intervals else None, request),
        ],
        "variates": lambda: list(map(marks.scatter, variate_charts(fit, request))),
    }


def _correlations(fit: CanonicalFit, request: Request) -> Panel:
    shown, limits = slice(_MOST_BARS), None
    if len(fit.correlations) > _MOST_BARS:
        request.say(f"The correlations are the first {_MOST_BARS} of {len(fit.correlations):,}.")
    if fit.intervals:
        request.say(f"The correlations and loadings have {100 * fit.intervals.level:g}% bootstrap intervals.")
        limits = fit.intervals.correlations[shown]
    others = {
        "Adjusted": fit.adjusted_correlations[shown],
        "Held out": fit.held_out.correlations[shown] if fit.held_out else None,
    }
    return marks.bars(
        "Canonical correlations", "Pair", "Correlation", fit.correlations[shown], others, limits
    )


def _loadings(name: str, side: Side, limits: np.ndarray | None, request: Request) -> Panel:
    """Of the variables that load most on any pair, in their own order."""
    loadings = side.loadings[:, : request.pairs]
    sizes = np.nan_to_num(np.abs(loadings)).max(axis=1)
    chosen = np.sort(np.argsort(-sizes, kind="stable")[:_MOST_LOADINGS])
    if len(chosen) < len(side.names):
        request.say(f"The loadings of {name} are the {len(chosen)} largest of {len(side.names):,}.")
    by_pair = {
        f"Pair {pair + 1}": own if limits is None else np.vstack([own, limits[chosen, pair].T])
        for pair, own in enumerate(loadings[chosen].T)
    }
    labels = [side.names[place] for place in chosen]
    return marks.dots(
        f"Loadings of {name}", f"Correlation with the {name} variate", labels, by_pair, span=1.05
    )


def variate_charts(fit: CanonicalFit, request: Request) -> list[Chart]:
    """Each pair's variates against each other. Both have variance 1, so the line's slope is the correlation."""
    sample = rows_to_draw(request, fit.sets.study)
    if fit.ridge:
        request.say("The variates are of the rows that the weights were fitted to, which flatters them.")
    if sample:
        u, v = Transformer(fit.sets, [fit], len(fit.correlations))(sample.columns)
    else:
        request.say(f"An ellipse would hold {request.percent} of the rows if they were normal.")
    charts = []
    for pair, r in enumerate(fit.correlations[: request.pairs].tolist()):
        chart = Chart(f"Pair {pair + 1}: r = {r:.3f}", f"x variate {pair + 1}", f"y variate {pair + 1}")
        if sample:
            x = u[:, pair]
            chart = chart._replace(points=(x, v[:, pair]), weights=sample.weights)
        else:
            x, _ = outline = ellipse(1, r, math.sqrt((1 - r) * (1 + r)), request.level)
            chart = chart._replace(outline=outline)
        charts.append(chart._replace(lines=[diagonal(x, r)]))
    return charts


def grouped(fits: GroupFits, request: Request) -> Kinds:
    def correlations() -> list[Panel]:
        figures, label = fits.correlations, "Correlation"
        if fits.method.penalized and fits.held_out_correlations is not None:
            figures, label = fits.held_out_correlations, "Held-out correlation"
        return [
            panel
            for pair, own in enumerate(figures.T[: request.pairs], 1)
            for panel in across(fits.sets.summary, f"Pair {pair}", label, own, request)
        ]

    return {"correlations": correlations}
