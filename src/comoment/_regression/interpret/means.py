"""Means and slopes with the other predictors held fixed, as in emmeans."""

import contextlib
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from comoment._errors import ComomentError, listed
from comoment._language import phrase
from comoment._regression.interpret.column_means import ColumnMeans
from comoment._regression.interpret.combinations import Estimator
from comoment._regression.interpret.contrasts import MEAN, SLOPE, Combinations, Contrasts, Naming
from comoment._regression.interpret.grid import Axis, GridAxes, ReferenceGrid
from comoment._regression.interpret.tabulated import FitGrid, Single
from comoment._report.document import number, series


class Question(NamedTuple):
    """Which means, or which slopes."""

    across: Any
    within: Any = None
    at: Any = None
    slope_in: str | None = None


class GridPlan(NamedTuple):
    """A question, in the terms of one fit."""

    shown: list[str]
    compared: int
    chosen: dict[str, list[Any]]
    slope_in: str | None


def answer(fits: FitGrid, question: Question) -> Contrasts:
    fits.typical.check_unpenalized("intervals")
    fits, means, plans = FitGrid(fits.responses, includes_offset=True), ColumnMeans(), []

    def of_fit(single: Single) -> Combinations:
        axes = GridAxes(single.fit.model)
        plans.append(_plan(axes, question))
        return combinations(single, axes, plans[-1], means, is_alone=not fits.shape)

    parts = fits.each(of_fit)
    plan, facts = plans[0], next(part.facts for part in parts if isinstance(part, Combinations))
    quantity = MEAN if plan.slope_in is None else SLOPE
    if plan.slope_in:
        facts = [phrase("The change for one unit of {slope_in}.", slope_in=plan.slope_in), *facts]
    return Contrasts(
        fits, Naming(quantity, tuple(plan.shown) or (phrase("of"),), plan.compared or 1, facts), parts
    )


def combinations(
    single: Single, axes: GridAxes, plan: GridPlan, means: ColumnMeans, is_alone: bool = True
) -> Combinations:
    estimator = Estimator(single.fit)
    grid = ReferenceGrid(axes, plan.shown, plan.chosen, lambda name: means.of(single, name, axes.recipes))
    weights, offsets = grid.weights(plan.slope_in)
    columns = [
        [value_label(grid.values[name][at]) for at in places]
        for name, places in zip(plan.shown, grid.places.tolist())
    ]
    rows = list(zip(*columns)) or [(plan.slope_in or "all",)]
    return Combinations(estimator, rows, weights, offsets, _facts(axes, plan, grid, is_alone))


def read_at(axes: GridAxes, at: Any) -> dict[str, list[Any]]:
    """The values that were chosen, by axis."""
    if not (at is None or isinstance(at, Mapping)):
        raise ComomentError('at takes values by name, as in at={"age": [30, 60]}.')
    chosen = {}
    for name, values in (at or {}).items():
        axis = axes.named(name)
        if axis.name in chosen:
            raise ComomentError(f'at names "{axis.name}" twice. Give all its values in one list.')
        chosen[axis.name] = _read_values(axis, values)
    return chosen


def _plan(axes: GridAxes, question: Question) -> GridPlan:
    chosen = read_at(axes, question.at)
    across, within = ([axis.name for axis in axes.all_named(names)] for names in question[:2])
    if len(set(across + within)) < len(across + within):
        raise ComomentError(f"A variable is named twice among {listed(across + within)}. Name each once.")
    for name in across + within:
        if axes.all[name].levels is None and name not in chosen:
            raise ComomentError(
                f'"{name}" is a number, so it has no levels. Give its values with at= (--at {name}=1,2), or write '
                f"C({name}) in the formula."
            )
    several = [name for name, values in chosen.items() if axes.all[name].levels is None and len(values) > 1]
    shown = list(dict.fromkeys([*across, *within, *several]))
    slope_in = None if question.slope_in is None else axes.named(question.slope_in)
    if slope_in and slope_in.levels is not None:
        raise ComomentError(
            f'"{slope_in.name}" is a category, so it has no slope. Compare its levels with means.'
        )
    return GridPlan(shown, len(across) or len(shown), chosen, slope_in.name if slope_in else None)


def _read_values(axis: Axis, given: Any) -> list[Any]:
    values = list(given) if np.iterable(given) and not isinstance(given, str) else [given]
    if not values:
        raise ComomentError(f'at has no value for "{axis.name}". Give one, or leave it out.')
    if any(np.iterable(value) and not isinstance(value, str) for value in values):
        raise ComomentError(f'at has a list within the list for "{axis.name}". Give its values in one list.')
    read = [_as_number(value) if axis.levels is None else _as_level(axis, value) for value in values]
    return list(dict.fromkeys(read))


def _as_number(value: Any) -> Any:
    """A date stays as it is."""
    if not isinstance(value, np.datetime64 | np.timedelta64):
        with contextlib.suppress(TypeError, ValueError):
            return float(value)
    return value


def _as_level(axis: Axis, value: Any) -> Any:
    levels = axis.levels or []
    for level in levels:
        if str(level) == str(value):
            return level
    for level in levels:
        if not isinstance(level, str) and (level == _as_number(value) or str(level) == str(value).title()):
            return level
    raise ComomentError(
        phrase(
            'No fitted row has "{value}" for {axis}. Its levels are {levels}.',
            value=value,
            axis=axis.name,
            levels=listed(levels),
        )
    )


def value_label(value: Any) -> str:
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _facts(axes: GridAxes, plan: GridPlan, grid: ReferenceGrid, is_alone: bool) -> list[str]:
    """What became of the predictors that are not in the table."""
    held, averaged = [], []
    # A room tells its school.
    implied = {outer for nest in grid.nests if nest.inner in plan.shown for outer in nest.outers}
    for name, values in grid.values.items():
        if name in plan.shown or name in implied:
            continue
        if len(values) > 1:
            averaged.append(f"{name} ({', '.join(map(str, values))})" if name in plan.chosen else name)
        elif name in plan.chosen or axes.all[name].levels:
            held.append(f"{name} = {value_label(values[0])}")
        elif is_alone:
            mean = number(values[0]) if isinstance(values[0], float) else str(values[0]).partition(".")[0]
            held.append(phrase("{name} = {mean} (its mean)", name=name, mean=mean))
        else:
            held.append(phrase("each fit's mean of {name}", name=name))
    facts = [phrase("At {held}.", held=series(held))] if held else []
    if averaged:
        facts.append(phrase("Averaged equally over the levels of {averaged}.", averaged=series(averaged)))
    facts += [
        phrase("{inner} is nested in {outers}.", inner=nest.inner, outers=series(nest.outers))
        for nest in grid.nests
        if nest.inner in grid.values
    ]
    effect = [plan.slope_in] if plan.slope_in else plan.shown[: plan.compared]
    known = {*plan.shown, *plan.chosen, *implied}
    if hidden := [name for name in axes.interacting_with(effect) if name not in known]:
        facts.append(
            phrase(
                "The model lets this effect vary with {hidden}, which by= (--within) or at= would show.",
                hidden=series(hidden),
            )
        )
    return facts
