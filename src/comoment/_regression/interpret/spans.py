"""What some predictors add to others, as orthonormal directions in a fit's basis."""

from typing import NamedTuple

import numpy as np

from comoment._design import derived
from comoment._design.coding import levels_present
from comoment._moments.layout import NUMBER, Cell, Layout
from comoment._moments.summary import Moments
from comoment._numerics.factor import Factor, factor
from comoment._numerics.twofold import Twofold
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

    def __init__(self, model: Model, sum_coded: bool = False) -> None:
        p, self._intercept = len(model.x), model.intercept
        self._summary, self._x, self._y = model.summary, model.x, model.y
        self._sums, self._coordinates = model.study.sums_of(slice(None)), model.factor.coordinates(slice(p))
        if sum_coded:
            self._summary, self._x, self._y = _with_sum_coding(model), list(range(p, 2 * p)), [2 * p]
            self._sums, effect = self._summary.sums, model.study.effect
            if effect:
                self._sums = self._sums.as_large_as(_with_sum_coding(model, effect.total).sums)
            self._coordinates = self._factor(list(range(2 * p)), p).coordinates(slice(p, None))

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


def _with_sum_coding(model: Model, summary: Moments | None = None) -> Moments:
    """The predictors; the same again, with each category's columns summing to zero over its levels; the response."""
    summary = summary or model.summary
    cells, levels = summary.layout.cells, levels_present(model.summary)

    def product(cell: Cell, reduced: frozenset[str] = frozenset()) -> derived.Polynomial:
        result = derived.fixed(1)
        for name, level in cell:
            part = derived.stored(name, level)
            if name in reduced and level is None:  # a boolean, as TRUE less FALSE
                part = derived.difference(derived.times(part, derived.fixed(2)), derived.fixed(1))
            elif name in reduced:
                part = derived.difference(part, derived.stored(name, levels[name][0]))
            result = derived.times(result, part)
        return result

    predictors = [cells[column] for column in model.x]
    reductions = [model.reductions.get(tuple(name for name, _ in cell), frozenset()) for cell in predictors]
    columns = [*map(product, predictors), *map(product, predictors, reductions), product(cells[model.y[0]])]
    definitions: derived.Definitions = {str(place): {None: column} for place, column in enumerate(columns)}
    layout = Layout(dict.fromkeys(definitions, NUMBER), tuple(zip(definitions)))
    return derived.derived_summary(summary, layout, definitions, ())
