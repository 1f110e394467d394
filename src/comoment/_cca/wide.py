"""Rows with more variables than a summary could hold, or than is worth summarizing."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from comoment._cca.pairs import Sets, specify
from comoment._cca.roots import Sample, check_cells
from comoment._design.batching import batch_size, over_batches
from comoment._design.encoding import encode, numeric
from comoment._design.scan import infinite
from comoment._design.spec import Spec
from comoment._design.study import Study
from comoment._errors import ComomentError, counted
from comoment._moments.layout import NUMBER, Layout, Term, Variable
from comoment._numerics import fields as f
from comoment._numerics.columns import Column
from comoment._numerics.project import project
from comoment._numerics.sums import Sums
from comoment._numerics.twofold import Twofold
from comoment._sources.batches import length
from comoment._sources.memory import Batch

PURPOSE = "A penalized analysis of this many variables"


class _MeansOnly(Sums):
    """Every co-moment is the same NaN, which takes no memory, even when pickled."""

    @classmethod
    def of(cls, tally: np.ndarray, centre: np.ndarray) -> Sums:
        return cls(tally, centre, np.broadcast_to(np.nan, (1, centre.shape[1], centre.shape[1], 2)))

    def __reduce__(self) -> tuple[Any, ...]:
        return self.of, (self.tally, self.centre)


def _coded(batch: Batch, name: str, variable: Variable, strict: bool) -> list[Column]:
    if variable == NUMBER:
        return [numeric(batch, name)[1]]
    layout = Layout({name: variable}, ((name,),))
    spec = Spec(layout.terms, {}, frozenset([name] if variable.levels is not None else []))
    table = encode(spec, batch, layout, strict).table
    identity = Twofold.of(np.eye(table.width))
    return list(
        map(Column, project(table, np.array([0, length(batch)]), np.zeros((1, table.width, 4)), identity))
    )


def read_wide(narrow: Study, roles: Sequence[Sequence[Term]]) -> tuple[Sets, Sample]:
    """`narrow` covers the weights, and every term that is not a plain number. `roles` are z, x and y.

    The summary that this returns has the count and the means, and NaN for the co-moments.
    """
    terms, known = (
        tuple(dict.fromkeys(term for role in roles for term in role)),
        narrow.summary.layout.variables,
    )
    layout = Layout({name: known.get(name, NUMBER) for (name,) in terms}, terms)
    spec = Spec(terms, {}, narrow.spec.categories, narrow.spec.weights)
    check_cells(narrow.summary.n + narrow.summary.n_dropped, len(layout.cells), PURPOSE)
    values, weights, precision = _read(narrow, spec, layout)

    counted_rows = weights != 0
    absent = np.isnan(values) & counted_rows[:, None]
    kept = (weights > 0) & ~absent.any(axis=1)
    lacking = absent.sum(axis=0)
    missing = {name: int(lacking[span[0]]) for (name,), span in layout.spans.items() if span}
    missing[str(spec.weights.column)] = int(np.isnan(weights).sum())
    values, weights = values[kept], weights[kept]
    for row, column in np.argwhere(np.isinf(values))[:1]:
        raise infinite(f"Row {np.flatnonzero(kept)[row] + 1:,}", layout.names[column])

    sums = Sums.empty(1, 0)
    sums.tally[0, [f.ROWS, f.DROPPED, f.WEIGHT]] = len(values), (counted_rows & ~kept).sum(), weights.sum()
    summary = dataclasses.replace(narrow.summary, sums=sums, missing={k: v for k, v in missing.items() if v})
    if len(values) < 2:
        raise ComomentError(
            f"The data has {counted(len(values), 'complete row')}. Leave out the variables with the most missing "
            f"values, or fill those in. {summary.why_dropped()}".strip()
        )
    seen = _levels_seen(layout, values)
    if seen != layout:
        places = seen.places_in(layout)
        values, precision = values[:, places], precision[places]
    sums = _MeansOnly.of(sums.tally, _centre(values, weights)[None])
    summary = dataclasses.replace(summary, layout=seen, sums=sums, precision=precision)
    z, x, y = roles
    sets = specify(Study(summary, spec, narrow.source), x, y, z)
    return sets, Sample(values[:, sets.columns], weights if spec.weights else None, np.flatnonzero(kept))


def _read(narrow: Study, spec: Spec, layout: Layout) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Rows × columns, each row's weight, and each column's relative precision."""

    def job(batch: Batch, _: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        columns = [c for item in layout.variables.items() for c in _coded(batch, *item, strict=False)]
        values = np.array([column.floats() for column in columns]).T
        weights = (
            numeric(batch, spec.weights.column)[1].floats().copy()
            if spec.weights.column
            else np.ones(len(values))
        )
        inexact = (np.abs(values - np.rint(values)) > 0).any(axis=0)
        return values, weights, inexact * np.array([column.precision() for column in columns])

    with np.errstate(invalid="ignore"):
        values, weights, precision = zip(
            *over_batches(
                narrow.rows(PURPOSE), spec, job, batch_size(narrow.rows(PURPOSE), spec)._replace(most=1 << 40)
            )
        )
    return np.concatenate(values), np.concatenate(weights), np.max(precision, axis=0)


def _levels_seen(layout: Layout, values: np.ndarray) -> Layout:
    variables = dict(layout.variables)
    for name, variable in variables.items():
        if variable.levels is not None:
            present = values[:, layout.spans[name,]].max(axis=0)
            variables[name] = variable._replace(
                levels=tuple(v for v, p in zip(variable.levels, present) if p)
            )
    return Layout(variables, layout.terms)


def _centre(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Scale the values by powers of two and centre them, in place. Return how, as a summary records it."""
    centre = np.zeros((values.shape[1], 4))
    centre[:, f.EXPONENT] = exponents = np.frexp(np.abs(values).max(axis=0))[1].clip(-1000, 1000)
    np.ldexp(values, -exponents, out=values)
    for word in (f.ORIGIN, f.MEAN):
        centre[:, word] = weights @ values / weights.sum()
        values -= centre[:, word]
    return centre
