"""Apply a fitted model to rows: its own, in a second pass, or new ones."""

import dataclasses
import datetime
import functools
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from typing import Any, NamedTuple, TypeVar

import numpy as np

from comoment._design.model import Study, levels_present
from comoment._design.passes import infinite, over_batches
from comoment._design.plan import Plan, numeric
from comoment._errors import ComomentError, counted, listed
from comoment._moments.layout import Layout
from comoment._names import resolve
from comoment._numerics import fields as f
from comoment._numerics.project import project
from comoment._sources.arrays import named_columns, stacked
from comoment._sources.base import Distributed, Source
from comoment._sources.batches import length
from comoment._sources.memory import Batch, as_table
from comoment._sources.open import is_paths, open_source
from comoment._sources.series import is_from

Part = TypeVar("Part")
_CELLS = 1 << 19  # of a batch's projections: few enough to stay in the cache for what follows


class Projection(NamedTuple):
    """Linear combinations of some of a summary's columns, centred unless `centred` is false."""

    columns: Sequence[int]
    weights: np.ndarray
    """(column, word, combination), for columns in the summary's scaled units."""
    centred: bool = True
    scale: float = 1.0


class Shift(NamedTuple):
    """What to add to each row's projections, according to its label in a column."""

    column: str
    amounts: Callable[[Batch], np.ndarray]


class Projected(NamedTuple):
    """A batch of the rows that a summary was made from."""

    values: np.ndarray
    """(combination, row), for the rows that the summary kept."""
    weights: np.ndarray | None
    kept: np.ndarray | slice
    """An index of those rows in the batch."""
    batch: Batch


def _projector(
    study: Study, projection: Projection, plan: Plan, strict: bool
) -> Callable[[Batch], np.ndarray]:
    summary = study.summary
    present = levels_present(summary) if not summary.layout.is_plain else {}
    variables = {name: summary.layout.variables[name] for name in plan.variables}
    variables |= {
        name: variables[name]._replace(levels=tuple(present[name])) for name in present.keys() & variables
    }
    layout = Layout(variables, plan.terms)
    places = layout.places_in(summary.layout)
    centre = summary.sums.centre[0, places]
    if not projection.centred:
        centre[:, f.ORIGIN :] = 0
    weights = np.zeros((len(summary.layout.names), *projection.weights.shape[1:]))
    weights[list(projection.columns)] = projection.weights
    weights, bare = weights[places], dataclasses.replace(plan, by=(), weights=None)

    def apply(batch: Batch) -> np.ndarray:
        table = bare.encode(batch, layout, strict).table
        values = project(table, length(batch), centre, weights)
        if strict and not np.isfinite(values[0]).all():
            for name in set(plan.variables) - plan.categories:
                column = (plan.recipes[name](batch) if name in plan.recipes else numeric(batch, name))[1]
                if not isinstance(column, np.ndarray) and np.isinf(column.floats()).any():
                    raise infinite("The new data", name)
        return values if projection.scale == 1 else values * projection.scale

    return apply


def _revisit(
    study: Study,
    projection: Projection,
    work: Callable[[Projected], Part],
    extra: Sequence[str],
    most: int | None,
    source: Source,
) -> Iterator[tuple[int, Part]]:
    required = dataclasses.replace(study.plan, by=(), extra=(*study.plan.by, *study.plan.extra))
    plan = dataclasses.replace(required, extra=(*required.extra, *extra))
    apply = _projector(study, projection, plan, strict=False)

    def job(batch: Batch, _: int) -> tuple[int, Part]:
        values = apply(batch)
        weights = numeric(batch, plan.weights)[1].floats() if plan.weights else None
        kept = ~np.isnan(values[0]) if weights is None else ~np.isnan(values[0]) & (weights > 0)
        if (lacking := required.unlabelled(batch)) is not None:
            kept &= ~lacking
        at = slice(None) if kept.all() else kept
        values = values[:, at]
        return values.shape[1], work(Projected(values, None if weights is None else weights[at], at, batch))

    return over_batches(source, plan, job, most or max(_CELLS // projection.weights.shape[2], 4096))


def _check_unchanged(study: Study, rows: int) -> None:
    if rows != (expected := int(study.summary.sums.tally[:, f.ROWS].sum())):
        raise ComomentError(
            f"The data had {counted(expected, 'complete row')} when it was fitted, and now has {rows:,}. "
            "Fit it again."
        )


def second_pass(
    study: Study,
    projection: Projection,
    work: Callable[[Projected], Part],
    purpose: str,
    extra: Sequence[str] = (),
    most: int | None = None,
) -> Iterator[Part]:
    """`work` on each batch of the study's own rows, in order. Batches also hold the `extra` label columns."""
    rows = 0
    for count, part in _revisit(study, projection, work, extra, most, study.rows(purpose)):
        rows += count
        yield part
    _check_unchanged(study, rows)


def summed(
    study: Study, projection: Projection, work: Callable[[Projected], tuple[Any, ...]], purpose: str
) -> tuple[Any, ...]:
    """The sums of what `work` gives for each batch. On a cluster, the workers do the work."""

    def add(parts: Iterable[tuple[Any, ...]]) -> tuple[Any, ...]:
        return functools.reduce(lambda a, b: tuple(map(operator.add, a, b)), parts)

    def over(source: Source) -> tuple[Any, ...]:
        return add((count, *part) for count, part in _revisit(study, projection, work, (), None, source))

    source = study.source
    rows, *sums = (
        source.reduce(study.plan.columns, over, add)
        if isinstance(source, Distributed)
        else over(study.rows(purpose))
    )
    _check_unchanged(study, rows)
    return tuple(sums)


def project_new(
    study: Study, projection: Projection, terms: Sequence[Any], data: Any, shift: Shift | None = None
) -> np.ndarray:
    """(combination, row) for every row of new data, with NaN where a value is missing."""
    plan = dataclasses.replace(
        study.plan, terms=tuple(terms), weights=None, by=(), extra=(shift.column,) if shift else ()
    )
    if not (terms or shift):  # a model with only an intercept still needs to know how many rows there are
        source = _by_position(data, ["x"]) if isinstance(data, Mapping) else None
        source = source or open_source(data)
        if not source.schema:
            raise ComomentError("The new data has no columns. Give any one, so that its rows can be counted.")
        plan = dataclasses.replace(plan, extra=tuple(source.schema)[:1])
        rows = sum(over_batches(source, plan, lambda batch, _: length(batch)))
        return np.zeros((projection.weights.shape[2], rows))
    wanted = plan.columns
    source = _by_position(data, wanted) or open_source(data)
    theirs = {name: resolve(name, source.schema, source.label) for name in wanted}
    # The study's own rows include those that it dropped, which may have levels that no kept row has.
    apply = _projector(study, projection, plan, strict=data is not study.source)
    reading = Plan(
        tuple((name,) for name in theirs.values()),
        {},
        frozenset(),
        extra=tuple(theirs[n] for n in plan.labels),
    )

    def job(given: Batch, _: int) -> np.ndarray:
        batch = {ours: given[name] for ours, name in theirs.items()}
        return apply(batch) + shift.amounts(batch) if shift else apply(batch)

    return np.concatenate(list(over_batches(source, reading, job)), axis=1)


def _by_position(data: Any, wanted: list[str]) -> Source | None:
    """Unnamed values stand for the model's columns in order; a single value in a dict holds for every row."""
    if isinstance(data, Source):
        return None
    if is_from(data, "pandas", "Series") and set(wanted) <= set(map(str, data.index[:10_000])):
        data = data.to_dict()
    if isinstance(data, Mapping):
        single = {name for name, value in data.items() if isinstance(value, str) or not np.iterable(value)}
        rows = next((len(v) for name, v in data.items() if name not in single and isinstance(v, Sized)), 1)
        return as_table({name: [value] * rows if name in single else value for name, value in data.items()})
    if is_from(data, "pandas", "DataFrame") and data.columns.inferred_type == "integer":
        named = set(wanted) <= set(map(str, data.columns))
        return None if named else _by_position(data.to_numpy(), wanted)
    if is_from(data, "pandas", "Series") or is_from(data, "polars", "Series"):
        return as_table({wanted[0]: data}) if len(wanted) == 1 else None
    listlike = isinstance(data, list | tuple | range) and not (data and is_paths(data) and len(wanted) > 0)
    if (
        listlike
        and data
        and not isinstance(data[0], list | tuple)
        and (hasattr(data[0], "columns") or isinstance(data[0], Mapping) or np.ndim(data[0]) == 2)
    ):
        return None
    if not (
        listlike
        or isinstance(data, int | float | np.number | np.datetime64 | datetime.date)
        or (isinstance(data, np.ndarray) and not data.dtype.names)
    ):
        return None
    array = np.atleast_1d(stacked(data, "the new data") if isinstance(data, list | tuple) else data)
    array = array.reshape((-1, 1) if len(wanted) == 1 else (1, -1)) if array.ndim == 1 else array
    columns = named_columns(array, "x")
    if len(columns) == len(wanted) and not (len(wanted) > 1 and set(wanted) == set(columns)):
        return as_table(dict(zip(wanted, columns.values())))
    if set(wanted) <= set(columns):
        return as_table(columns)
    raise ComomentError(
        f"The new data has {counted(len(columns), 'column')}, and the model uses {len(wanted)}: {listed(wanted)}. "
        "Give those, in that order or by name."
    )
