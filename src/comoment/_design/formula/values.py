"""What an expression gives for a batch of rows: numbers or categories. A constant has no row axis."""

import datetime
import functools
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from comoment._cells.looks import iso_date
from comoment._cells.numbers import is_number
from comoment._design.encoding import labels_of, numeric
from comoment._design.formula.tokens import shortened
from comoment._errors import ComomentError
from comoment._moments.layout import Level
from comoment._numerics.columns import Column
from comoment._sources import series
from comoment._sources.base import Kind
from comoment._sources.memory import Batch
from comoment._sources.series import DAYS, Labels

Mask = np.ndarray | None  # None where no row is marked
Scalar = bool | int | float | str | None  # None is R's NA
MICROSECONDS_A_DAY = 86_400_000_000


@dataclass(frozen=True)
class Quantities:
    """Numbers, each `values / divisor`, in their own type so that comparisons can be exact."""

    values: np.ndarray
    missing: Mask = None
    """Rows to drop."""
    undefined: Mask = None
    """Rows to refuse: log(−1) is not missing, but wrong."""
    divisor: int = 1
    unit: str | None = None
    """If the values are times or spans of time."""
    derived_from: str | None = None
    """The unit of the times that went into them."""
    eps: float = 0.0
    is_logical: bool = False
    column: Any = None
    """The batch's own column, if the values are simply that."""

    def floats(self) -> np.ndarray:
        """As float64. What a missing or undefined row holds means nothing."""
        return Column(self.values, divisor=self.divisor).floats()

    @property
    def unknown(self) -> Mask:
        return either([self.missing, self.undefined])


@dataclass(frozen=True)
class Categories:
    """Each row's place in `levels`, or −1 if it has none."""

    codes: np.ndarray
    levels: Sequence[Level]
    declared: tuple[Level, ...] = ()
    is_closed: bool = False
    """Whether no level is possible beyond those declared."""
    undefined: Mask = None
    name: str | None = None
    """The column, if the values are simply that."""

    @property
    def missing(self) -> Mask:
        return marked(self.codes < 0)

    def spread(self, of_levels: Iterable[Any], absent: Any) -> np.ndarray:
        """Something known of each level, for each row."""
        return np.asarray(np.array([*of_levels, absent])[self.codes])


Value = Quantities | Categories


class BadValues(ComomentError):
    """Half a sentence, which is completed with the term or condition that met these values."""


def marked(mask: np.ndarray) -> Mask:
    return np.asarray(mask) if mask.any() else None


def either(masks: Iterable[Mask]) -> Mask:
    found = [mask for mask in masks if mask is not None]
    return np.asarray(functools.reduce(np.logical_or, found)) if found else None


def except_where(mask: Mask, exempt: Mask) -> Mask:
    return mask if mask is None or exempt is None else marked(mask & ~exempt)


def constant(value: Scalar) -> Value:
    if isinstance(value, str):
        return Categories(np.array(0), (value,))
    if value is None:
        return Quantities(np.array(False), missing=np.array(True), is_logical=True)
    is_too_long = isinstance(value, int) and not -(2**63) <= value < 2**64
    return Quantities(np.array(float(value) if is_too_long else value), is_logical=isinstance(value, bool))


def read(batch: Batch, name: str, as_labels: bool) -> Value:
    kind = series.kind_of(batch[name])
    if kind in (Kind.TEXT, Kind.CATEGORY) or (as_labels and isinstance(batch[name], series.Dual)):
        return Categories(*labels_of(batch, name), name=name)
    variable, column = numeric(batch, name)
    gaps = marked(np.isnan(column.values)) if column.values.dtype.kind == "f" else None
    return Quantities(
        column.values,
        missing=either([column.missing, gaps]),
        divisor=column.divisor,
        unit=variable.unit,
        derived_from=variable.unit,
        eps=column.precision(),
        is_logical=kind is Kind.BOOLEAN,
        column=batch[name],
    )


def is_empty(value: Value) -> bool:
    """Whether no row has a value, in which case its type means nothing."""
    if isinstance(value, Categories):
        return not value.levels
    return value.values.size == 0 or (value.missing is not None and bool(value.missing.all()))


def as_quantities(value: Value) -> Quantities:
    if isinstance(value, Quantities):
        return value
    if is_empty(value):
        return Quantities(np.zeros(value.codes.shape), missing=np.ones(value.codes.shape, bool))
    example = next((level for level in value.levels if not is_number(level)), value.levels[0])
    subject = f'column "{value.name}"' if value.name else "an argument"
    raise BadValues(
        f'{subject} holds text or categories, such as "{shortened(str(example), 30)}", where numbers are needed. '
        "Correct it, or convert it"
    )


def as_categories(value: Value) -> Categories:
    if isinstance(value, Categories):
        return value
    if value.column is not None:
        return Categories(*series.labels(value.column))
    if value.is_logical:
        values = value.values.astype(bool)
    elif value.unit == DAYS:
        values = instants(value)
    else:
        values = value.values if value.divisor == 1 else value.floats()
    unknown = value.unknown
    if unknown is not None:
        values, unknown = np.broadcast_arrays(values, unknown)
    known = np.ravel(values) if unknown is None else values[~unknown]
    found: Labels = series.labels(known)
    codes = np.full(values.shape, -1, np.int32)
    codes[np.ones(values.shape, bool) if unknown is None else ~unknown] = found.codes
    return Categories(codes, found.levels, undefined=except_where(value.undefined, value.missing))


def instants(dates: Quantities) -> np.ndarray:
    """As NumPy's datetime64."""
    if dates.values.dtype.kind == "f":
        ticks = np.nan_to_num(np.round(dates.floats() * MICROSECONDS_A_DAY), posinf=0, neginf=0)
        return np.asarray(ticks).astype(np.int64).view("M8[us]")
    steps = {1: "D", 86_400: "s", 86_400_000: "ms", MICROSECONDS_A_DAY: "us", 1000 * MICROSECONDS_A_DAY: "ns"}
    return dates.values.astype(np.int64).view(f"M8[{steps[dates.divisor]}]")


def as_dates(value: Value) -> Quantities:
    """Dates as they are, and text if it is written year first, which has only one reading."""
    if isinstance(value, Categories):
        ticks = value.spread([_microseconds(str(level)) for level in value.levels], 0)
        return Quantities(ticks, value.missing, value.undefined, MICROSECONDS_A_DAY, DAYS)
    if is_empty(value):
        return replace(value, values=np.zeros(value.values.shape, np.int64), unit=DAYS, is_logical=False)
    if value.unit != DAYS:
        raise BadValues("it has plain numbers or spans of time where dates are needed. Convert them to dates")
    return value


def parsed_date(text: str) -> datetime.datetime | None:
    match = re.fullmatch(r"(\d{4})[-/.年](\d\d?)[-/.月](\d\d?)日?([ T].+)?", text.strip())
    if match is None:
        return None
    year, month, day, time = match.groups("")
    try:
        return datetime.datetime.fromisoformat(f"{year}-{month:0>2}-{day:0>2}{time}")
    except ValueError:
        return None


def parsed_period(text: str) -> tuple[int, int] | None:
    """For a month such as 2024-03, or a quarter such as 2024Q1: its length in months, and its number since 1970."""
    is_period = len(text) < 20 and re.fullmatch(r"\d{4}\D{1,2}\d\d?月?", text)
    if not (is_period and (first_day := iso_date(text))):
        return None
    months = 3 if "q" in text.lower() else 1
    return months, int(np.datetime64(first_day, "M").astype(np.int64)) // months


def _microseconds(text: str) -> int:
    moment = parsed_date(text)
    if moment is None:
        raise BadValues(f'"{shortened(text, 30)}" is not a date. Write it year first, as in "2024-03-31"')
    since_1970 = moment.replace(tzinfo=None) - datetime.datetime(1970, 1, 1)
    return (since_1970 - (moment.utcoffset() or datetime.timedelta())) // datetime.timedelta(microseconds=1)


def on_wall_clock(dates: Quantities) -> Quantities:
    """A column that has a time zone, as the clocks there read. Its dates begin at local midnight."""
    dtype = getattr(dates.column, "dtype", None)
    if getattr(dtype, "time_zone", None):
        local = dates.column.dt.replace_time_zone(None)
    elif getattr(dtype, "tz", None):
        local = dates.column.tz_localize(None)
    else:
        return dates
    column, _ = series.numbers(series.as_series(local, "dates"))
    return replace(dates, values=column.values, divisor=column.divisor, column=None)
