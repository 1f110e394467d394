"""The reference grid: every combination of some levels and values, and the model's columns at each.

The whole grid is never built. A term is averaged over only what it depends on, so the work follows the model's size.
"""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from comoment._cached import cached_property
from comoment._design.coding import levels_present
from comoment._design.encoding import numeric
from comoment._design.formula.derivatives import slope
from comoment._design.formula.expressions import Expression
from comoment._design.formula.nodes import Apply, Node, Read, columns_in, computing
from comoment._design.formula.stored import StoredVariables
from comoment._errors import ComomentError, listed
from comoment._language import phrase
from comoment._moments.layout import Cell, Term
from comoment._names import resolve
from comoment._numerics.columns import Column
from comoment._numerics.twofold import Twofold
from comoment._numerics.twofold_arithmetic import quotient
from comoment._reading import Kind
from comoment._regression.interpret.nesting import Nest, nests
from comoment._regression.interpret.terms import only_value, written_variables
from comoment._regression.model import Model
from comoment._sources.base import Batch
from comoment._sources.memory import TableSource

_MOST_CELLS = 1 << 24


class Axis(NamedTuple):
    """Something that the grid varies: a column, or a category such as cut(x, 3) that has its columns to itself."""

    name: str
    levels: list[Any] | None
    """None for a number."""
    variable: str | None = None
    """The category that it sets directly."""


class GridAxes:
    """What a model's terms depend on."""

    def __init__(self, model: Model) -> None:
        self.model, self.recipes = model, _recipes(model)
        self.written = written_variables(model) | ({model.offset: model.offset} if model.offset else {})
        self._present = levels_present(model.summary)
        self.all: dict[str, Axis] = {}
        self.of_variable: dict[str, list[str]] = {}
        self._spellings: dict[str, str] = {}
        nodes = {
            name: self.recipes[name].node if name in self.recipes else Read(name)
            for name in self.written.values()
        }
        users = Counter(column for node in nodes.values() for column in columns_in(node))
        for name, node in nodes.items():
            levels, columns = self._levels(name), columns_in(node)
            is_alone = all(users[column] == 1 for column in columns)
            if levels is not None and (is_alone or _is_season(node)):
                own = [Axis(node.column if isinstance(node, Read) else name, levels, name)]
                self._spellings |= dict.fromkeys([name, *columns] if is_alone else [name], own[0].name)
            elif levels is not None and isinstance(node, Read):
                own = [Axis(node.column, self._before_renaming(name, levels))]
                self._spellings[name] = node.column
            else:
                own = [self.all.get(column, Axis(column, None)) for column in columns]
            self.all |= {axis.name: axis for axis in own}
            self.of_variable[name] = [axis.name for axis in own]
        self._spellings |= {name: name for name in self.all}

    @cached_property
    def kinds(self) -> dict[str, Kind]:
        """Of the columns, where that was recorded."""
        origin = self.model.study.origin
        reading = origin.reading if origin else self.model.summary.reading
        return {name: column.kind for name, column in reading.columns.items()} if reading else {}

    @cached_property
    def nests(self) -> list[Nest]:
        """Among the categories that are axes, by the axes' names."""
        names = {axis.variable: axis.name for axis in self.all.values() if axis.variable in self._present}
        found = nests(self.model, {name: levels for name, levels in self._present.items() if name in names})
        return [
            Nest(names[nest.inner], tuple(names[own] for own in nest.outers), nest.cells) for nest in found
        ]

    def _levels(self, name: str) -> list[Any] | None:
        if name in self._present:
            return self._present[name]
        is_boolean = (
            self.recipes[name].is_boolean if name in self.recipes else self.kinds.get(name) is Kind.BOOLEAN
        )
        if not is_boolean:
            return None
        value = only_value(self.model, name)
        return [False, True] if value is None else [value]

    def _before_renaming(self, name: str, levels: list[Any]) -> list[Any]:
        options = self.recipes[name].category if name in self.recipes else None
        if not (options and options.new_names):
            return levels
        return [old for old, new in zip(options.order, options.new_names) if new in levels]

    def named(self, name: str) -> Axis:
        return self.all[self._spellings[resolve(name, self._spellings, phrase("the model's predictors"))]]

    def all_named(self, names: Any) -> list[Axis]:
        """From a list, or from text such as "a,b" or "a:b"."""
        if isinstance(names, str):
            parts = [names] if names in self._spellings else _outside_brackets(names)
            return [self.named(part.strip()) for part in parts]
        if names is not None and not np.iterable(names):
            raise ComomentError(f"{names!r} is not the name of a predictor. Give a name, or a list of them.")
        return [axis for name in ([] if names is None else names) for axis in self.all_named(str(name))]

    def of_term(self, term: Term) -> list[str]:
        return list(dict.fromkeys(axis for name in term for axis in self.of_variable[self.written[name]]))

    def interacting_with(self, names: Sequence[str]) -> list[str]:
        """The other axes that share a term with any of these."""
        terms = [own for own in map(self.of_term, self.model.terms) if not set(names).isdisjoint(own)]
        return list(dict.fromkeys(name for own in terms for name in own if name not in names))

    def last_level(self, name: str) -> str:
        return str(self._present[name][-1])


def _is_season(node: Node) -> bool:
    """A part of a date that comes round again, and so varies freely beside a trend in that date."""
    return isinstance(node, Apply) and node.function in ("quarter", "month", "day", "weekday", "hour")


def _outside_brackets(text: str) -> list[str]:
    parts, depth = [""], 0
    for character in text:
        depth += (character in "([") - (character in ")]")
        if character in ",:*" and not depth:
            parts.append("")
        else:
            parts[-1] += character
    return parts


def _recipes(model: Model) -> dict[str, Expression]:
    """A summary's own terms, such as I(x^2), depend on their columns even if they were named in x=."""
    study = model.study
    stored = {} if study.origin else StoredVariables(model.summary, phrase("the summary")).expressions
    return stored | {name: own for name, own in study.spec.recipes.items() if isinstance(own, Expression)}


class ReferenceGrid:
    """It has a row for each combination of the `shown` axes, the first varying fastest, and averages the others."""

    def __init__(
        self,
        axes: GridAxes,
        shown: Sequence[str],
        chosen: Mapping[str, list[Any]],
        mean_of: Callable[[str], Any],
    ) -> None:
        self._axes, self._shown, self._mean_of = axes, shown, mean_of
        self.values = dict(chosen)
        """Those of each axis that has been needed so far."""
        sizes = [len(self._values_of(name)) for name in shown]
        _check_size(math.prod(sizes) * (len(axes.model.x) + 1))
        self.places = _combinations(sizes)
        """Shown axes × rows."""
        self.nests = [nest for nest in axes.nests if nest.has_own_labels or nest.inner not in shown]

    def _values_of(self, name: str) -> list[Any]:
        if name not in self.values:
            levels = self._axes.all[name].levels
            if levels is None and self._axes.kinds.get(name) in (Kind.TEXT, Kind.CATEGORY):
                raise ComomentError(
                    f'The model has only functions of "{name}", so its levels are not known. Choose one with at= '
                    f"(--at {name}=LEVEL), or use {name} itself as a term."
                )
            self.values[name] = [self._mean_of(name)] if levels is None else levels
        return self.values[name]

    def weights(self, slope_in: str | None = None) -> tuple[Twofold, np.ndarray]:
        """Rows × (constant, predictors), and each row's offset; or the slopes of those in a column."""
        model, rows = self._axes.model, self.places.shape[1]
        by_term: dict[Term, list[Cell]] = {}
        for cell in (model.summary.layout.cells[column] for column in model.x):
            by_term.setdefault(tuple(name for name, _ in cell), []).append(cell)
        constant = Twofold.of(np.full((rows, 1), float(slope_in is None)))
        averages = [self._averages(term, cells, slope_in) for term, cells in by_term.items()]
        offsets = np.zeros(rows)
        if model.offset:
            offsets = self._averages((model.offset,), [((model.offset, None),)], slope_in).single[:, 0]
        return Twofold.side_by_side([constant, *averages]), offsets

    def _averages(self, term: Term, cells: list[Cell], slope_in: str | None) -> Twofold:
        """Rows × the term's columns."""
        names, rows = self._axes.of_term(term), self.places.shape[1]
        if slope_in is not None and slope_in not in names:
            return Twofold.of(np.zeros((rows, len(cells))))
        if slope_in is not None and term == (slope_in,) and not self._is_transformed(slope_in):
            return Twofold.of(np.ones((rows, 1)))  # wherever it is held
        names = self._with_nests(names)
        shown = [name for name in names if name in self._shown]
        names = shown + [name for name in names if name not in shown]
        sizes = [len(self._values_of(name)) for name in names]
        _check_size(math.prod(sizes))
        grid = _combinations(sizes)
        shares = self._shares(dict(zip(names, grid))).reshape(-1, math.prod(sizes[: len(shown)]))
        shares[0, ~shares.any(axis=0)] = 1  # a row outside its nest, which will prove not to be estimable
        used = np.flatnonzero(shares)
        _check_size(len(used) * len(cells))
        points = {
            name: [self.values[name][at] for at in places]
            for name, places in zip(names, grid[:, used].tolist())
        }
        columns = self._columns(term, cells, points, slope_in) * shares.flat[used]
        totals = np.zeros((shares.shape[1], len(cells)))
        np.add.at(totals, used % len(totals), columns.T)
        strides = np.cumprod([1, *sizes])[: len(shown)]
        places = strides @ self.places[[self._shown.index(name) for name in shown]]
        return quotient(totals[places], shares.sum(axis=0)[places, None])

    def _with_nests(self, names: list[str]) -> list[str]:
        """Nested categories do not vary apart, so one brings in the others."""
        for nest in self.nests:
            lacking = [name for name in nest.names if name not in names]
            if 0 < len(lacking) < len(nest.names):
                return self._with_nests([*names, *lacking])
        return names

    def _shares(self, places: Mapping[str, np.ndarray]) -> np.ndarray:
        """Each point's weight."""
        shares = np.ones(len(next(iter(places.values()))))
        for nest in (nest for nest in self.nests if nest.inner in places):
            of_cells = nest.shares([self.values[name] for name in nest.names], nest.inner not in self._shown)
            shares *= of_cells[tuple(places[name] for name in nest.names)]
        return shares

    def _is_transformed(self, name: str) -> bool:
        return name in self._axes.recipes and self._axes.recipes[name].node != Read(name)

    def _columns(
        self, term: Term, cells: list[Cell], points: dict[str, list[Any]], slope_in: str | None
    ) -> np.ndarray:
        """The term's columns × points."""
        batch = TableSource(points, points.__getitem__).batch(list(points))
        values = {name: self._coded(name, points, batch) for name in term}

        def products(factors: Mapping[str, np.ndarray]) -> np.ndarray:
            parts = [
                [factors[name] if level is None else factors[name] == str(level) for name, level in cell]
                for cell in cells
            ]
            return np.asarray(np.array(parts, float).prod(axis=1))

        if slope_in is None:
            columns = products(values)
        else:  # the rule for a product
            rates = {
                name: self._rate(name, batch, slope_in) for name in term if values[name].dtype.kind == "f"
            }
            columns = np.zeros((len(cells), len(values[term[0]])))
            for name, rate in rates.items():
                columns += products(values | {name: np.broadcast_to(rate, columns.shape[1])})
        if not np.isfinite(columns).all():
            problem = "is undefined" if slope_in is None else "has no slope"
            raise ComomentError(
                f'"{":".join(term)}" {problem} at some of the values of {listed(points)}. '
                "Choose others with at= (--at)."
            )
        return columns

    def _rate(self, name: str, batch: Batch, column: str) -> Any:
        if name not in self._axes.recipes or self._axes.written[name] != name:
            return float(name == column)
        with computing("term", name):
            return slope(self._axes.recipes[name].node, batch, column)

    def _coded(self, name: str, points: dict[str, list[Any]], batch: Batch) -> np.ndarray:
        """A variable at each point: numbers, or the text of its levels."""
        written = self._axes.written[name]
        values, level = self._written(written, points, batch), name[len(written) + 1 : -1]
        if name == written:
            return values
        if values.dtype.kind == "f":  # a boolean that has a column for each level
            return values if level == "True" else 1 - values
        return np.asarray(1.0 * (values == level) - (values == self._axes.last_level(written)))

    def _written(self, name: str, points: dict[str, list[Any]], batch: Batch) -> np.ndarray:
        axes, fitted = self._axes, self._axes.model.summary.layout.variables[name]
        axis = axes.all[axes.of_variable[name][0]]
        if axis.levels is not None and (axis.variable or name not in axes.recipes):
            return (
                np.array(points[axis.name], float) if fitted.levels is None else _as_text(points[axis.name])
            )
        found, values = axes.recipes[name](batch) if name in axes.recipes else numeric(batch, name)
        if isinstance(values, Column):
            if found.unit != fitted.unit:
                raise ComomentError(
                    f'"{name}" held {fitted.unit or "plain numbers"} when the model was fitted. Give at= the same.'
                )
            return np.array(values.floats(), float)
        levels = _as_text([*(found.levels or ()), None])[values]
        if not np.isin(levels, _as_text(levels_present(axes.model.summary)[name])).all():
            raise ComomentError(
                phrase(
                    'No fitted row has the level of "{name}" that is asked for. Choose another with at=.',
                    name=name,
                )
            )
        return np.asarray(levels)


def _as_text(levels: Sequence[Any]) -> np.ndarray:
    return np.array(list(map(str, levels)))


def _combinations(sizes: Sequence[int]) -> np.ndarray:
    """GridAxes × combinations, with the first axis varying fastest."""
    return np.indices(sizes[::-1]).reshape(len(sizes), math.prod(sizes))[::-1]


def _check_size(cells: int) -> None:
    if cells > _MOST_CELLS:
        raise ComomentError(
            f"That takes {cells:,} weights on the coefficients, and the limit is {_MOST_CELLS:,}. "
            "Name fewer variables, or choose some of their levels with at= (--at)."
        )
