"""Least squares for stacked responses, most of which share their predictors' sums.

Those are factored a panel at a time, so that each response pays little for the predictors' own factor.
"""

import functools

import numpy as np

from comoment._design.groups import group_slices
from comoment._numerics.bordered import Bordering
from comoment._numerics.factor import factor
from comoment._numerics.threads import run_all
from comoment._regression.least_squares import BY_RESPONSE, Estimates, least_squares
from comoment._regression.model import Model

_LEAST_PANEL = 8  # responses


def estimate_stacked(model: Model, bordering: Bordering) -> Estimates:
    groups, width = len(bordering.frame.kept_rows), model.summary.sums.width
    shares_factor = bordering.places < 0
    if model.ridge is not None:
        penalties = model.ridge.reshape(len(shares_factor), groups)
        shares_factor &= (penalties == penalties[shares_factor.argmax()]).all(axis=1)
    shared, apart = np.flatnonzero(shares_factor), np.flatnonzero(np.repeat(~shares_factor, groups))

    # The last panel is filled up with repeats. A lone matrix could be factored by a method that reads all of it.
    size = max(min(width - 1, len(shared)), _LEAST_PANEL)
    panels = np.resize(shared, (-(-len(shared) // size), size))
    found = Estimates.empty(len(shares_factor) * groups, 1, len(model.x))

    def fill_panels(run: slice) -> None:
        own = np.arange(*run.indices(len(panels) * groups))
        panel, group = np.divmod(own.repeat(2) if len(own) == 1 else own, groups)
        fits = panels[panel] * groups + group[:, None]
        sums = model.prepared(bordering.borders.panels(bordering.frame, panels[panel], group), fits[:, 0])
        columns = np.array([*model.x, *range(width - 1, sums.width)])
        precision = np.append(model.summary.precision[:-1], np.zeros(size))
        _put(
            found,
            fits,
            least_squares(factor(sums, columns, len(model.x), precision, centred=model.intercept)),
        )

    def fill_apart(run: slice) -> None:
        _put(found, apart[run, None], least_squares(model.factor_of(apart[run])))

    jobs = []
    if len(shared) and groups:
        jobs += [
            functools.partial(fill_panels, run) for run in group_slices(len(panels) * groups, width + size)
        ]
    if len(apart):
        jobs += [functools.partial(fill_apart, run) for run in group_slices(len(apart), width)]
    run_all(jobs)
    return found


def _put(whole: Estimates, fits: np.ndarray, part: Estimates) -> None:
    """Each response of each of the part's groups becomes the one response of the group that `fits` names."""
    whole.slopes.put_columns_as_groups(fits, part.slopes)
    for name in BY_RESPONSE:
        getattr(whole, name)[fits, 0] = getattr(part, name)
    whole.kept[fits], whole.unit_variances[fits] = part.kept[:, None], part.unit_variances[:, None]
