"""A column of Python values as a series. In SQLite, any value may be of any type."""

import contextlib
import datetime
import re
import struct
import uuid
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from typing import Any

import numpy as np
import polars as pl

from comoment._errors import ComomentError
from comoment._moments.labels import as_level
from comoment._sources.base import Kind

_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d.*)?")  # SQLite keeps dates as such text
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_TIMES = (datetime.date, datetime.time, datetime.timedelta)
_NULL = type(None)


def kind_of(values: Sequence[Any]) -> Kind | None:
    """None if every value is missing."""
    present = [value for value in values if not _is_blank(value)]
    if not present:
        return None
    texts = [value for value in present if isinstance(value, str)]
    dates = sum(bool(_DATE.fullmatch(text)) for text in texts)
    if 2 * dates > len(present) or all(isinstance(value, _TIMES) for value in present):
        return Kind.TIME
    if all(isinstance(value, bool) for value in present):
        return Kind.BOOLEAN
    numbers = sum(isinstance(value, int | float | Decimal) for value in present)
    if numbers and numbers >= len({text for text in texts if not _NUMBER.fullmatch(text.strip())}):
        return Kind.NUMBER
    return Kind.TEXT if texts or isinstance(present[0], uuid.UUID) else Kind.OTHER


def _is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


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
    if kind in (Kind.TEXT, Kind.OTHER) or (is_label and any(_is_word(value, kind) for value in values)):
        texts = values if types <= {str} else [None if v is None else str(as_level(v)) for v in values]
        return pl.Series(texts, dtype=pl.String)

    def each(convert: Callable[[Any], Any], what: str) -> list[Any]:
        converted = []
        for row, value in enumerate(values, start + 1):
            try:
                converted.append(None if _is_blank(value) else convert(value))
            except (TypeError, ValueError, OverflowError):
                raise ComomentError(
                    f'The query, row {row:,}: column "{name}" holds "{str(value)[:40]}", which is not {what}. '
                    "Correct it, or make it NULL in the query with NULLIF."
                ) from None
        return converted

    if kind is Kind.TIME:
        times = each(_time, "a date")
        return pl.Series(times, dtype=None if any(time is not None for time in times) else pl.Datetime("us"))
    if types <= {bool} and kind is Kind.BOOLEAN:
        return pl.Series(values, dtype=pl.Boolean)
    if not types <= {int, float}:
        values = each(_number, "a number")
        types = set(map(type, values))
    if float not in types:
        with contextlib.suppress(OverflowError, TypeError):  # past 64 bits
            return pl.Series(values, dtype=pl.Int64)
    return pl.Series(values if int not in types else each(float, "a number"), dtype=pl.Float64)


def _is_word(value: Any, kind: Kind) -> bool:
    """Whether a label is text that its column's kind cannot hold."""
    pattern = _DATE if kind is Kind.TIME else _NUMBER
    return isinstance(value, str) and not _is_blank(value) and not pattern.fullmatch(value.strip())


def _number(value: Any) -> int | float:
    if isinstance(value, str) and _NUMBER.fullmatch(value.strip()):
        value = Decimal(value)
    if not isinstance(value, int | float | Decimal):
        raise TypeError
    return int(value) if abs(float(value)) < 1e19 and value == int(value) else float(value)


def _time(value: Any) -> Any:
    if isinstance(value, str):
        value = datetime.datetime.fromisoformat(value.strip())
    if isinstance(value, datetime.datetime):
        return value.astimezone(datetime.UTC).replace(tzinfo=None) if value.tzinfo else value
    if not isinstance(value, _TIMES):
        raise TypeError
    return datetime.datetime.combine(value, datetime.time()) if isinstance(value, datetime.date) else value
