"""The plots of canonical correlation analyses."""

import numpy as np

from comoment._cca import views
from comoment._cca.grouped import GroupedCCA
from comoment._cca.result import CCA
from comoment._design.plots import rows_to_draw
from comoment._moments.plots import across
from comoment._report.plots import marks
from comoment._report.plots.figure import Panel
from comoment._report.plots.request import Kinds, Request

_MOST_LOADINGS, _MOST_BARS = 20, 20


def kinds(cc: CCA, request: Request) -> Kinds:
    def correlations() -> list[Panel]:
        figures = (cc.correlations, cc.adjusted_correlations, cc.held_out_correlations, cc.correlation_ci)
        own, adjusted, held_out, limits = (None if each is None else each[:_MOST_BARS] for each in figures)
        if len(cc.correlations) > _MOST_BARS:
            request.say(f"The correlations are the first {_MOST_BARS} of {len(cc.correlations):,}.")
        if cc.bootstrap:
            request.say(f"The correlations and loadings have {100 * cc.level:g}% bootstrap intervals.")
        others = {"Adjusted": adjusted, "Held out": held_out}
        return [marks.bars("Canonical correlations", "Pair", "Correlation", np.asarray(own), others, limits)]

    def loadings(side: str) -> Panel:
        names, figures = getattr(cc, f"{side}_names"), getattr(cc, f"{side}_loadings")[:, : request.pairs]
        chosen = views.heaviest(figures, _MOST_LOADINGS)
        if len(chosen) < len(names):
            request.say(f"The loadings of {side} are the {len(chosen)} largest of {len(names):,}.")
        sets = {f"Pair {pair}": column for pair, column in enumerate(figures[chosen].T, 1)}
        if cc.bootstrap:
            limits = getattr(cc, f"{side}_loadings_ci")[chosen]
            sets = {name: np.vstack([own, limits[:, at].T]) for at, (name, own) in enumerate(sets.items())}
        x_label = f"Correlation with the {side} variate"
        return marks.dots(f"Loadings of {side}", x_label, [names[at] for at in chosen], sets, span=1.05)

    def variates() -> list[Panel]:
        sample = rows_to_draw(request, cc._sets.study)
        if cc.ridge:
            request.say("The variates are of the rows that the weights were fitted to, which flatters them.")
        if sample is None:
            request.say(f"An ellipse would hold {request.percent} of the rows if they were normal.")
        return list(map(marks.scatter, views.variates(cc, sample, request.pairs, request.level)))

    return {"correlations": correlations, "loadings": lambda: list(map(loadings, "xy")), "variates": variates}


def grouped(fits: GroupedCCA, request: Request) -> Kinds:
    def correlations() -> list[Panel]:
        pairs = enumerate(fits.correlations.T[: request.pairs], 1)
        return [
            p for at, own in pairs for p in across(fits._summary, f"Pair {at}", "Correlation", own, request)
        ]

    return {"correlations": correlations}
