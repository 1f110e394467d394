"""The plots of tables that follow a fit."""

from collections.abc import Iterator, Sequence

import numpy as np

from comoment._regression.interpret.tabulated import FitGrid
from comoment._report.plots.figure import Panel
from comoment._report.plots.marks import dots
from comoment._report.plots.request import Request

_MOST_PANELS = 6


def _first_fits(fits: FitGrid, figures: np.ndarray, request: Request) -> Iterator[tuple[str, np.ndarray]]:
    """`figures` has an axis of fits first. Those without any are passed over."""
    known = np.flatnonzero(np.isfinite(figures.reshape(len(figures), -1)).any(axis=1))
    if len(known) > _MOST_PANELS:
        request.say(f"These are the first {_MOST_PANELS} of {len(known):,} fits.")
    return ((fits.name_of(place), figures[place]) for place in known[:_MOST_PANELS])


def shares(
    fits: FitGrid, what: str, terms: Sequence[str], figures: np.ndarray, request: Request
) -> list[Panel]:
    each = _first_fits(fits, figures.reshape(-1, len(terms)), request) if terms else []
    return [dots("Terms", what, terms, {"": own})._replace(about=name) for name, own in each]
