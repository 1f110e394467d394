"""What some predictors add to others, as orthonormal directions in a fit's basis."""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from comoment._design import derived
from comoment._design.coding import levels_present
from comoment._errors import ComomentError
from comoment._moments.layout import NUMBER, Cell, Layout, Level
from comoment._moments.summary import Moments
from comoment._numerics.factor import Factor, factor
from comoment._numerics.sums import Sums
from comoment._numerics.twofold import Twofold
from comoment._regression.interpret.terms import Margin, only_value
from comoment._regression.model import Model


class Span(NamedTuple):
    directions: np.ndarray
    """Directions × the predictors' basis. A term's own come last."""
    effects: np.ndarray
    """Where the response lies along each."""
    df: int
    """How many are the term's own. The others are those of the interactions that it is part of."""


def _straightened(rows: Twofold) -> Twofold:
    """Weights that make the rows nearly orthonormal. Applied in double-double, they keep the rows' span."""
    triangle = np.asarray(np.linalg.qr(rows.single.T, mode="r"))
    if not triangle.diagonal().all():
        raise ComomentError(
            "This model has an estimate for a predictor that its moments leave no room for, so its file was altered. "
            "Restore it from a copy, or fit the model again."
        )
    return Twofold.of(np.triu(np.linalg.inv(triangle)).T)


def log_volume(rows: Twofold) -> float:
    """Half the logarithm of the determinant of the rows' products."""
    weights = _straightened(rows)
    triangle = np.asarray(np.linalg.qr((weights @ rows).single.T, mode="r"))
    return float(np.log(np.abs(triangle.diagonal() / weights.single.diagonal())).sum())


def by_inverse(model: Model, own: list[int], later: list[int]) -> Span:
    """Where nothing is aliased: the rows of L⁻ᵀ for some predictors span what they add to all the others."""
    places = later + own
    rows = model.factor.whitening().of_rows(places)
    weights = _straightened(rows)
    orthonormal, triangle = np.linalg.qr((weights @ rows).single.T)
    effects = (weights @ model.factor.slopes().of_rows(places)).single[:, 0]
    return Span(orthonormal.T, np.linalg.solve(triangle.T, effects), len(own))


class Reordering:
    """Factors the predictors again, in other orders. It finds anew which of them are aliased."""

    def __init__(self, model: Model, sum_coded: bool = False, margins: Sequence[Margin] = ()) -> None:
        """`margins` count as further predictors, which every term is tested after."""
        p, self._intercept = len(model.x), model.intercept
        self._summary, self._x, self._y = model.summary, model.x, model.y
        self._sums, self._coordinates = model.study.sums_of(slice(None)), model.factor.coordinates(slice(p))
        if sum_coded or margins:
            own, end = predictors(model, sum_coded), 2 * p + len(margins)
            columns = [*predictors(model), *own, *(added_up(own, margin) for margin in margins)]
            self._summary, self._sums = with_response(model, columns)
            self._x, self._y = list(range(p, end)), [end]
            self._coordinates = self._factor(list(range(end)), p).coordinates(slice(p, None))

    def _factor(self, columns: list[int], pivots: int) -> Factor:
        summary = self._summary
        return factor(
            self._sums, np.array(columns), pivots, summary.precision, summary.slack, self._intercept
        )

    def span(self, own: list[int], later: list[int]) -> Span:
        others = sorted(set(range(len(self._x))).difference(own, later))
        order = others + own + later
        found = self._factor([self._x[place] for place in order] + self._y, len(order))
        kept = np.flatnonzero(found.kept[0, : len(order)])
        added = kept[kept >= len(others)][::-1]
        directions = found.whitening().of_columns(added).T @ self._coordinates.of_rows(order)
        effects = found.coordinates(slice(len(order), None)).single[0, added]
        return Span(directions.single, effects, int(np.sum(added < len(others) + len(own))))


def predictors(model: Model, sum_coded: bool = False) -> list[derived.Polynomial]:
    """As they are, or with each category's columns summing to zero over its levels."""
    levels = levels_present(model.summary)

    def coded(name: str, level: Level | None, is_reduced: bool) -> derived.Polynomial:
        part = derived.stored(name, level)
        if not (sum_coded and is_reduced):
            return part
        if level is not None:
            return derived.difference(part, derived.stored(name, levels[name][0]))
        if only_value(model, name) is not None:
            return derived.fixed(0)
        return derived.difference(derived.times(part, derived.fixed(2)), derived.fixed(1))  # TRUE less FALSE

    def product(cell: Cell) -> derived.Polynomial:
        reduced = model.reductions.get(tuple(name for name, _ in cell), frozenset())
        return reduce(derived.times, (coded(name, level, name in reduced) for name, level in cell))

    return [product(model.summary.layout.cells[column]) for column in model.x]


def added_up(columns: list[derived.Polynomial], margin: Margin) -> derived.Polynomial:
    return derived.total(columns[place] for place in margin.places)


def with_response(model: Model, columns: list[derived.Polynomial]) -> tuple[Moments, Sums]:
    """A summary of some columns and then the response, and the sums to factor."""
    cell = model.summary.layout.cells[model.y[0]]
    columns = [*columns, reduce(derived.times, (derived.stored(*part) for part in cell))]
    definitions: derived.Definitions = {str(place): {None: column} for place, column in enumerate(columns)}
    layout = Layout(dict.fromkeys(definitions, NUMBER), tuple(zip(definitions)))
    summary, effect = derived.derived_summary(model.summary, layout, definitions, ()), model.study.effect
    if not effect:
        return summary, summary.sums
    total = derived.derived_summary(effect.total, layout, definitions, ())
    return summary, effect.to_factor(summary.sums, total.sums, summary.precision)
