"""The plots of a summary's correlations, and of one estimate in every group."""

import numpy as np

from comoment._moments.summary import Moments
from comoment._report.plots import marks
from comoment._report.plots.figure import Panel
from comoment._report.plots.marks import MOST_LABELS, dots
from comoment._report.plots.request import Kinds, Request

_MOST_DRAWN = 200


def across(summary: Moments, title: str, x_label: str, figures: np.ndarray, request: Request) -> list[Panel]:
    """Named rows for a few groups; for many, their estimates in rank order. The last axis is the groups."""
    estimates = np.atleast_2d(figures)[0]
    known = np.flatnonzero(np.isfinite(estimates))
    chosen = np.arange(len(estimates))
    if len(chosen) > MOST_LABELS:
        ranked = known[np.argsort(-estimates[known])]
        chosen = ranked[np.linspace(0, len(ranked) - 1, min(len(ranked), _MOST_DRAWN)).round().astype(int)]
        thinned = f", and at most {_MOST_DRAWN} are drawn, at even ranks" * (len(ranked) > _MOST_DRAWN)
        request.say(
            f"The groups that have an estimate are sorted by it{thinned}; there are {len(estimates):,} in all."
        )
    keys = [summary.keys[at] for at in chosen.tolist()]
    names = [", ".join(map(str, key)) if isinstance(key, tuple) else key for key in keys]
    return [dots(f"{title} by {', '.join(summary.by)}", x_label, names, {"": figures[..., chosen]})] * bool(
        len(known)
    )


def kinds(summary: Moments, request: Request) -> Kinds:
    def correlations() -> list[Panel]:
        if summary.by:
            request.say("The groups are pooled.")
        return [marks.correlations(summary.names, summary.pooled().corr())] * (len(summary.names) > 1)

    return {"correlations": correlations}
