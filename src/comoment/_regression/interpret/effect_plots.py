"""The fitted response along one predictor at a time, with the others held fixed."""

import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from comoment._design.encoding import numeric
from comoment._design.plots import rows_to_draw
from comoment._errors import ComomentError
from comoment._language import phrase
from comoment._names import expand
from comoment._numerics import tails
from comoment._reading import Kind
from comoment._regression.fit import Fit
from comoment._regression.interpret.column_means import ColumnMeans, as_value
from comoment._regression.interpret.contrasts import MEAN, Naming
from comoment._regression.interpret.grid import Axis, GridAxes
from comoment._regression.interpret.means import GridPlan, combinations, read_at, value_label
from comoment._regression.interpret.plots import of_one_fit
from comoment._regression.interpret.tabulated import Single
from comoment._regression.plots.charts import drawable, observed_name
from comoment._report.document import series
from comoment._report.plots.chart import Chart, Line
from comoment._report.plots.figure import Panel
from comoment._report.plots.marks import COLOURS, scatter
from comoment._report.plots.request import Request
from comoment._sources.memory import TableSource

_MOST_PANELS, _MOST_ASKED, _STEPS = 6, 24, 100
_Chosen = dict[str, list[Any]]  # the values that at= gives some axes


def effect_panels(fit: Fit, request: Request, only_categories: bool) -> list[Panel]:
    axes, means = GridAxes(fit.model), ColumnMeans()
    chosen = read_at(axes, request.at)
    held = [name for name, values in chosen.items() if len(values) == 1]
    wanted = list(axes.all.values()) if request.terms is None else _named(axes, request.terms)
    if only_categories:
        wanted = [axis for axis in wanted if _is_category(axes, axis)]
    if request.terms is None and any(axis.name not in held for axis in wanted):
        wanted = _without_repeats(axes, [axis for axis in wanted if axis.name not in held], chosen)
    if name := next((axis.name for axis in wanted if axis.name in held), None):
        raise ComomentError(
            f'at= holds "{name}" at one value, which leaves nothing to draw along it. Give it two or more '
            f"(--at {name}=A,B), or leave it out."
        )
    most = _MOST_PANELS if request.terms is None else _MOST_ASKED
    if len(wanted) > most:
        request.say(
            phrase(
                "These are the first {most} of {count:,} predictors; terms= chooses others.",
                most=most,
                count=len(wanted),
            )
        )
    if not wanted and not only_categories:
        request.say(phrase("A model with no predictors has no effects to draw."))
        return []
    if not wanted:
        request.say(phrase('There is no category to draw; the "effects" plot takes numbers too.'))
        return []
    if held:
        values = [f"{name} = {value_label(chosen[name][0])}" for name in held]
        request.say(phrase("At {held}.", held=series(values)))
    request.say(phrase("Other numbers are held at their means, and other categories are weighted equally."))
    return [_panel(fit, axes, axis, chosen, means, request) for axis in wanted[:most]]


def _named(axes: GridAxes, terms: str | Sequence[str]) -> list[Axis]:
    """A star joins two names, as in a formula, or else makes a pattern."""
    try:
        return axes.all_named(terms)
    except ComomentError:
        if not re.search("[*?]", str(terms)):
            raise
    return [axes.all[name] for name in expand(terms, axes.all, phrase("the model's predictors"))]


def _is_category(axes: GridAxes, axis: Axis) -> bool:
    """Text is one even if the model has only functions of it, and so does not know its levels."""
    return bool(axis.levels) or axes.kinds.get(axis.name) in (Kind.TEXT, Kind.CATEGORY)


def _without_repeats(axes: GridAxes, wanted: list[Axis], chosen: _Chosen) -> list[Axis]:
    """Two categories that interact need one panel, not one each way round."""
    panels: dict[frozenset[str], Axis] = {}
    for axis in wanted:
        partners = [name for name in _with_lines(axes, axis, chosen) if _is_category(axes, axes.all[name])]
        is_pair = _is_category(axes, axis) and partners
        panels.setdefault(frozenset([axis.name, *partners] if is_pair else [axis.name]), axis)
    return list(panels.values())


def _with_lines(axes: GridAxes, axis: Axis, chosen: _Chosen) -> list[str]:
    """What has a line for each value: the first category that it interacts with, if each level can have a colour,
    and whatever has no levels to average over but was given several values.
    """
    several = [
        name
        for name, values in chosen.items()
        if len(values) > 1 and not axes.all[name].levels and name != axis.name
    ]
    lines = math.prod(len(chosen[name]) for name in several)
    for names in map(axes.of_term, axes.model.terms):
        for other in (axes.all[name] for name in names if axis.name in names and name != axis.name):
            if other.levels and 1 < len(chosen.get(other.name, other.levels)) <= len(COLOURS) // lines:
                return [other.name, *several]
    if lines > len(COLOURS):
        raise ComomentError(
            f"at= asks for {lines:,} lines, and a panel takes {len(COLOURS)}. Give fewer values."
        )
    return several


def _panel(
    fit: Fit, axes: GridAxes, axis: Axis, chosen: _Chosen, means: ColumnMeans, request: Request
) -> Panel:
    shown = [axis.name, *_with_lines(axes, axis, chosen)]
    if hidden := [name for name in axes.interacting_with([axis.name]) if name not in {*shown, *chosen}]:
        request.say(
            phrase(
                "The effect of {axis} varies with {hidden}, which at= would show.",
                axis=axis.name,
                hidden=series(hidden),
            )
        )
    if not _is_category(axes, axis):
        chosen = chosen | {axis.name: _range_of(fit, axis.name, chosen.get(axis.name), request)}
    table = combinations(Single(fit, fit, 0), axes, GridPlan(shown, 1, chosen, None), means).table()
    estimate, margin = (
        table.figures["estimate"],
        tails.t_critical(request.level, fit.df_tests) * table.figures["se"],
    )
    if fit.penalty:
        margin = margin * np.nan
    _explain_intervals(fit, margin, request)
    figures = np.array([estimate, estimate - margin, estimate + margin])
    if _is_category(axes, axis):
        return of_one_fit(Naming(MEAN, tuple(shown), 1), observed_name(fit), table.rows, figures)
    x = drawable(np.array(chosen[axis.name]))
    lines = [
        Line(x, own[0], own[1:], label=", ".join(row[1:]))
        for own, row in zip(figures.reshape(3, -1, len(x)).swapaxes(0, 1), table.rows[:: len(x)])
    ]
    title = (
        phrase("Effect of {axis}, by {other}", axis=axis.name, other=series(shown[1:]))
        if len(shown) > 1
        else phrase("Effect of {axis}", axis=axis.name)
    )
    return scatter(Chart(title, axis.name, observed_name(fit), lines, members=np.empty(0)))


def _explain_intervals(fit: Fit, margin: np.ndarray, request: Request) -> None:
    if np.isfinite(margin).any():
        request.say(phrase("Bands and bars are {percent} intervals.", percent=request.percent))
    elif fit.sandwich and fit.model.study.effect:
        request.say(
            phrase("Beside fixed effects, means have no robust intervals. Differences and slopes do.")
        )


def _range_of(fit: Fit, column: str, asked: list[Any] | None, request: Request) -> list[Any]:
    """That of the values asked for, or of the rows; without those, the column's if it were spread evenly."""
    study, batch = fit.model.study, None
    summary = study.effect.total if study.effect else study.summary
    if asked:
        batch = TableSource([column], lambda _: asked).batch([column])
    # No points are drawn, so a request of its own keeps what is said of them out of the caption.
    elif sample := request.once(fit, lambda: rows_to_draw(Request(request.sample, request.seed), study)):
        batch = sample.columns
    if batch:
        variable, values = numeric(batch, column)
        if asked and not np.isfinite(values.floats()).all():
            raise ComomentError(
                f'at= has a missing or infinite value for "{column}". Give two ends of a range.'
            )
        ends = np.nanmin(values.floats()), np.nanmax(values.floats())
    elif column in summary.names and np.isfinite(summary.mean + summary.sd).all():
        variable, place = summary.layout.variables[column], summary.names.index(column)
        ends = summary.mean[place] + math.sqrt(3) * summary.sd[place] * np.array([-1, 1])
        request.say(phrase("Without rows, a number's range is estimated from its mean and SD."))
    else:
        raise ComomentError(
            f'The moments do not give the range of "{column}". Give it with at= (--at {column}=LEAST,MOST), '
            "or pass the rows."
        )
    return [as_value(value, variable.unit) for value in np.linspace(*ends, _STEPS).tolist()]
