"""A column of Python values as a series. In SQLite, any value may be of any type."""

import contextlib
import struct
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from comoment._cells.looks import Look, look_of
from comoment._cells.numbers import is_plain, narrowed
from comoment._errors import ComomentError
from comoment._moments.labels import as_level
from comoment._sources import dates, series
from comoment._sources.base import Kind

_NULL = type(None)


def kind_of(values: Sequence[Any]) -> Kind | None:
    """What most of these values are, or None if all are missing. SQLite keeps its dates as ISO text."""
    texts = [value for value in values if isinstance(value, str) and value.strip()]
    others = [value for value in values if value is not None and not isinstance(value, str)]
    if 2 * sum(map(dates.is_full_date, texts)) > len(texts) + len(others):
        return Kind.TIME
    words = {text for text in set(texts) if look_of(text) not in (Look.NUMBER, Look.MISSING)}
    if others and len(others) >= len(words):
        return series.kind_of(_objects(others))
    return Kind.TEXT if texts else None


def _objects(values: Sequence[Any]) -> np.ndarray:
    return np.fromiter(values, object, len(values))


def _doubles(values: list[Any]) -> np.ndarray | None:
    """The quickest conversion, if there is no NULL, text, or integer that a double would round."""
    try:
        doubles = np.frombuffer(struct.pack(f"{len(values)}d", *values))
    except (struct.error, OverflowError):
        return None
    return doubles if np.abs(doubles).max() < 2**53 else None


def packed(runs: Iterator[list[Any]]) -> Iterator[Any]:
    """Runs of values as arrays, until one cannot be; the rest are left as they are."""
    for run in runs:
        if (doubles := _doubles(run)) is None:
            yield run
            yield from runs
        else:
            yield doubles


def column(values: Any, name: str, kind: Kind, is_label: bool, start: int) -> Any:
    """`start` is the number of rows before these."""
    if isinstance(values, np.ndarray):
        return values
    if kind is Kind.NUMBER and not is_label and (doubles := _doubles(values)) is not None:
        return doubles
    types = set(map(type, values)) - {_NULL}
    if not kind.is_numeric:
        return _objects(values) if types <= {str} else _as_text(values)
    if str not in types and bytes not in types:
        return _numbers(values, types) if kind is Kind.NUMBER else _objects(values)
    if kind is Kind.TIME:
        typed, misfit = dates.parsed(_as_text(values))
    else:
        typed, misfit = _numbers_among_text(values, is_label)
    if misfit is None:
        return typed
    if is_label:
        return _as_text([None if isinstance(value, str) and not value.strip() else value for value in values])
    raise ComomentError(
        f'The query, row {start + 1 + misfit:,}: column "{name}" holds "{str(values[misfit])[:40]}", which is not '
        f"{'a date' if kind is Kind.TIME else 'a plain number'}. Correct it, or make it NULL in the query with NULLIF."
    )


def _as_text(values: Sequence[Any]) -> np.ndarray:
    return _objects([None if value is None else str(as_level(value)) for value in values])


def _numbers(values: Sequence[Any], types: set[type]) -> np.ndarray:
    """Whole numbers keep all their 64 bits."""
    if types <= {int}:
        with contextlib.suppress(OverflowError):
            whole = np.array([value or 0 for value in values], np.int64)
            return np.ma.array(whole, mask=[value is None for value in values]) if None in values else whole
    return np.array(values, float) if float in types else _objects(values)


def _numbers_among_text(values: Sequence[Any], is_label: bool) -> tuple[Any, int | None]:
    """The numbers, or the place of the first value that is none. Nothing here could prove what 1,234 means."""
    blank = (Look.EMPTY,) if is_label else (Look.EMPTY, Look.MISSING)
    numbers = list(values)
    for place, value in enumerate(values):
        if isinstance(value, str) and is_plain(spelled := narrowed(value).strip()):
            numbers[place] = as_level(Decimal(spelled)) if len(spelled) < 40 else float(spelled)
        elif isinstance(value, str) and look_of(value) in blank:
            numbers[place] = None
        elif isinstance(value, str | bytes):
            return None, place
    return _numbers(numbers, set(map(type, numbers)) - {_NULL}), None
