"""How a batch of named columns becomes a spec's terms."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from comoment._cells.numbers import is_number
from comoment._design.spec import Spec, Values
from comoment._errors import ComomentError, listed
from comoment._language import phrase
from comoment._moments.accumulate import Encoded, Groups
from comoment._moments.keys import CombinedKey, combined_levels
from comoment._moments.layout import MOST_LEVELS, NUMBER, Layout, Term, Variable, ordered, too_many_levels
from comoment._numerics.columns import Chunks, Column, ColumnTable, Gated, are_doubles
from comoment._sources import series
from comoment._sources.base import Kind
from comoment._sources.batches import length
from comoment._sources.memory import Batch
from comoment._sources.series import Labels


def encode(spec: Spec, batch: Batch, fixed: Layout | None = None, strict: bool = True) -> Encoded:
    """With `fixed`, categories get that layout's levels. Another level is refused, or missing if not `strict`."""
    weights = _in_place(batch, spec.weights.column)[1] if spec.weights.column else None
    layout = spec.plain_layout
    if layout and (fixed is None or fixed is layout):
        arrays = list(map(batch.__getitem__, spec.variables))
        if are_doubles(arrays):
            return Encoded(layout, ColumnTable.of_doubles(arrays, weights), len(arrays[0]), spec.weights)
    layout, columns = term_columns(spec, batch, fixed, strict)
    return Encoded(layout, ColumnTable(columns, weights), length(batch), spec.weights)


def weights_of(spec: Spec, batch: Batch) -> np.ndarray | None:
    return numeric(batch, spec.weights.column)[1].floats() if spec.weights.column else None


def term_columns(
    spec: Spec, batch: Batch, fixed: Layout | None, strict: bool
) -> tuple[Layout, list[Column | Chunks | Gated]]:
    variables: dict[str, Variable] = {}
    values: dict[str, Any] = {}
    for name in spec.variables:
        if fixed and name in spec.categories:  # Its levels are settled, and a plain 4 may stand for one.
            variables[name], values[name] = category(name, labels_of(batch, name))
        elif name in spec.recipes or name in spec.categories:
            variables[name], values[name] = values_of(spec, batch, name)
        else:
            variables[name], values[name] = _in_place(batch, name)
        if fixed and (wanted := fixed.variables[name]) is not variables[name]:
            variables[name], values[name] = _recoded(name, variables[name], values[name], wanted, strict)
    layout = Layout(variables, spec.terms)
    # The limits guard a summary's memory, and a fixed layout is only projected.
    if not fixed and (spec.categories or spec.recipes or len(spec.terms) > MOST_LEVELS):
        layout.checked()
    return layout, [_term_columns(term, variables, values) for term in spec.terms]


def values_of(spec: Spec, batch: Batch, name: str) -> Values:
    if name in spec.recipes:
        return spec.recipes[name](batch)
    if name in spec.categories:
        return category(name, labels_of(batch, name, Kind.NUMBER))
    return numeric(batch, name)


def _in_place(batch: Batch, name: str) -> tuple[Variable, Column | Chunks]:
    """`numeric`, in a form that only the kernels need to understand."""
    values = batch[name]
    if type(values) is np.ndarray:
        return (NUMBER, Column(values)) if values.dtype.kind == "f" else numeric(batch, name)
    chunks = series.chunks_of(values)
    return (NUMBER, chunks) if chunks else numeric(batch, name)


def numeric(batch: Batch, name: str) -> tuple[Variable, Column]:
    values = batch[name]
    if type(values) is np.ndarray and values.dtype.kind == "f":
        return NUMBER, Column(values)
    if (kind := series.kind_of(values)) not in (Kind.NUMBER, Kind.BOOLEAN, Kind.TIME):
        if not series.absent(values).all():  # the type of an empty column means nothing
            raise not_numbers(name, kind, values)
        return NUMBER, Column(np.full(len(values), np.nan))
    column, unit = series.numbers(values)
    return Variable(unit=unit) if unit else NUMBER, column


def not_numbers(name: str, kind: Kind, values: Any = None) -> ComomentError:
    if kind is Kind.OTHER:
        return ComomentError(
            phrase(
                'Column "{name}" holds neither real numbers, times nor text. Convert it, or leave it out.',
                name=name,
            )
        )
    texts = (
        [] if values is None else [level for level in series.labels(values).levels if not is_number(level)]
    )
    if texts:
        return ComomentError(
            phrase(
                'Column "{name}" holds text, such as "{text}", where numbers are needed. Correct it, or '
                "convert it.",
                name=name,
                text=texts[0],
            )
        )
    return ComomentError(
        phrase('Column "{name}" holds text where numbers are needed. Correct it, or convert it.', name=name)
    )


def labels_of(batch: Batch, name: str, refused: Kind = Kind.OTHER) -> Labels:
    if isinstance(name, CombinedKey):
        _, codes, keys = group_codes(batch, name.columns)
        return series.labels(series.Coded(codes, combined_levels(zip(*keys))))
    kind = series.kind_of(batch[name])
    if kind is Kind.OTHER:
        raise not_numbers(name, kind)
    found = series.labels(batch[name])
    if kind is refused and found.levels:
        raise ComomentError(
            f'Column "{name}" holds text in one part of the data and numbers in another. Give it one type, '
            f"or write C({name}) in a formula to take both as labels."
        )
    return found


def category(name: str, labels: Labels) -> Values:
    if len(labels.levels) > MOST_LEVELS:
        raise too_many_levels(name)
    variable = Variable(ordered(labels.levels, labels.declared), labels.declared)
    return _recoded(name, Variable(tuple(labels.levels)), labels.codes, variable, True)


def _recoded(name: str, found: Variable, value: Any, wanted: Variable, strict: bool) -> Values:
    if found.unit != wanted.unit and not np.isnan(value.floats()).all():
        raise ComomentError(
            f'"{name}" held {wanted.unit or "plain numbers"} when the model was fitted, and now holds '
            f"{found.unit or 'plain numbers'}. Give it the same type."
        )
    if found.levels is None or wanted.levels is None or found.levels == wanted.levels:
        return wanted, value
    places = {str(level): place for place, level in enumerate(wanted.levels)}
    if strict and (unseen := [level for level in found.levels if str(level) not in places]):
        raise unseen_levels(name, unseen, wanted.levels)
    return wanted, np.array([*(places.get(str(level), -1) for level in found.levels), -1], np.int32)[value]


class UnseenLevelsError(ComomentError):
    """New rows have a level or a group that no fitted row had."""


def unseen_levels(name: str, unseen: Sequence[object], known: Sequence[object]) -> ComomentError:
    return UnseenLevelsError(
        phrase(
            '"{name}" has {unseen}, which the model was not fitted on. Its levels are {known}. Leave those '
            "rows out, or fit on rows that include them.",
            name=name,
            unseen=listed(unseen),
            known=listed(known),
        )
    )


def _term_columns(term: Term, variables: Mapping[str, Variable], values: Mapping[str, Any]) -> Column | Gated:
    if len(term) == 1 and variables[term[0]].levels is None:
        return values[term[0]]  # type: ignore[no-any-return]
    factors: list[Column] = []
    codes, count = None, 1
    for name in term:
        if (levels := variables[name].levels) is None:
            factors.append(values[name])
            continue
        own = values[name].astype(np.int32, copy=False)
        codes = own if codes is None else np.where((codes < 0) | (own < 0), np.int32(-1), codes + count * own)
        count *= len(levels)
    column = factors[0] if len(factors) == 1 else _multiplied(factors) if factors else None
    return Gated(column, codes, range(count)) if codes is not None else _multiplied(factors)


def _multiplied(factors: list[Column]) -> Column:
    with np.errstate(over="ignore", invalid="ignore"):
        values = [factor.floats() for factor in factors]
        product = values[0] * values[1]
        for factor in values[2:]:
            product *= factor
        if np.isnan(product).any():  # infinity times zero is not a missing value
            product[np.isnan(product) & ~np.isnan(values).any(axis=0)] = np.inf
    return Column(product, eps=max(factor.precision() for factor in factors))


def group_codes(batch: Batch, by: tuple[str, ...]) -> Groups:
    codes, keys, _ = labels_of(batch, by[0])
    if len(by) > 1:
        tuples: list[Any] = [(key,) for key in keys]
        for name in by[1:]:
            more, levels, _ = labels_of(batch, name)
            combined = codes.astype(np.int64) * len(levels) + more
            absent = (codes < 0) | (more < 0)
            codes, numbers, _ = series.labels(
                np.ma.array(combined, mask=absent) if absent.any() else combined
            )
            earlier, own = np.divmod(np.array(numbers, np.int64), max(len(levels), 1))
            tuples = [(*tuples[a], levels[b]) for a, b in zip(earlier.tolist(), own.tolist())]
        keys = tuples
    return Groups(by, codes, tuple(keys))
