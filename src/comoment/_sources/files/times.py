"""Dates and times as people write them."""

import re
from typing import Literal

import polars as pl

from comoment._sources.files.numbers import narrowed
from comoment._sources.files.options import DATE_ORDERS

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_MONTH_NUMBERS = [str(number) for number in range(1, 13)]
_MONTH = rf"(?:{'|'.join(_MONTHS)})[a-z]{{0,6}}"
_CLOCK = (
    r"(?P<hour>[0-9]{1,2}):(?P<minute>[0-5][0-9])(?::(?P<second>[0-5][0-9])(?:[.,](?P<fraction>[0-9]+))?)?"
    r" ?(?P<half>am|pm)?"
)
_DATE = (
    rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?P<a>[0-9]{{4}}|[0-9]{{1,2}}|{_MONTH})"
    rf"(?P<mark>[-/.年] ?| )(?P<b>[0-9]{{1,2}}|{_MONTH})(?:[-/.,月] ?| )(?P<c>[0-9]{{4}}|[0-9]{{1,2}})日?"
    rf"(?:(?:t|,? +){_CLOCK} ?(?P<zone>z|utc|gmt|[-+][0-9]{{2}}(?::?[0-9]{{2}})?)?)?"
)
_LOOKS_TEMPORAL = re.compile(re.sub(r"\?P<\w+>", "?:", f"{_DATE}|{_CLOCK}"), re.IGNORECASE)
_FIXED = re.compile(r"(\d{4}|\d\d?)([-/.])\d\d?\2(\d{4}|\d\d?)(?:([ T])\d\d?:\d\d(:\d\d)?(\.\d+)?(Z?))?")


def looks_temporal(cell: str) -> bool:
    """Whether a cell has the shape of a date or a time of day."""
    return bool(_LOOKS_TEMPORAL.fullmatch(cell))


def orders(cells: pl.Series) -> tuple[str, ...]:
    """The orders of day, month and year that are worth trying."""
    return DATE_ORDERS if cells.str.contains(r"^\D*\d\d?[-/／] ?\d").any() else DATE_ORDERS[:1]


def time_type(cells: pl.Series) -> pl.DataType:
    """The type that holds all of these dates or times."""
    if cells.str.contains("^[0-9]{4}-[0-9]{2}-[0-9]{2}$").all():
        return pl.Date()
    parts = _parts(cells, _DATE)
    if 2 * parts["a"].count() < len(cells) and _parts(cells, _CLOCK)["hour"].count():
        return pl.Duration("us")
    if not parts["hour"].count():
        return pl.Date()
    nanoseconds = (parts["fraction"].str.len_bytes() > 6).any()
    return pl.Datetime("ns" if nanoseconds else "us", "UTC" if parts["zone"].count() else None)


def times(cells: pl.Series, dtype: pl.DataType, order: str) -> pl.Series:
    """The dates or times, or null where a cell is none. `order` reads those such as 01/02/2024."""
    if (values := uniform_times(cells, dtype, order)) is not None:
        return values
    distinct = cells.unique()
    if dtype == pl.Duration:
        values = _parts(distinct, _CLOCK).select(_clock("us")).to_series()
    else:
        values = _moment(_parts(distinct, _DATE), dtype, order)
    return cells.replace_strict(distinct, values, return_dtype=dtype)


def uniform_times(cells: pl.Series, dtype: pl.DataType, order: str | None) -> pl.Series | None:
    """The dates, if all are written like the first and need no judgement. This is many times faster."""
    match = _FIXED.fullmatch(cells.first(ignore_nulls=True) or "")  # type: ignore[arg-type]
    if not match or dtype == pl.Duration or (dtype == pl.Date and match[4]):
        return None
    first, mark, last, between, seconds, fraction, zone = match.groups()
    order = "ymd" if len(first) == 4 else "dmy" if mark == "." else order
    if order is None or len(first if order == "ymd" else last) < 4:
        return None
    format = mark.join(f"%{part}" for part in order.replace("y", "Y"))
    if between:
        format += f"{between}%H:%M{':%S' if seconds else ''}{'%.f' if fraction else ''}{zone}"
    values = cells.str.strptime(dtype, format, strict=False, cache=not between)  # type: ignore[arg-type]
    # The parser would take 01-02-24 for a date in the year 1.
    return values if values.count() == cells.count() and not (values.dt.year() < 1000).any() else None


def _parts(cells: pl.Series, pattern: str) -> pl.DataFrame:
    return narrowed(cells).str.to_lowercase().str.extract_groups(f"^{pattern}$").struct.unnest()


def _date(parts: pl.DataFrame, order: str) -> pl.Series:
    a, b, c, found, year = map(pl.col, ["a", "b", "c", "order", "year"])
    # Points, and a month's name in the middle, are written only with the day first. 1.2.10 is a version.
    dotted, named = pl.col("mark").str.starts_with("."), b.str.len_bytes() > 2
    padded = (a.str.len_bytes() == 2) & (b.str.len_bytes() == 2)
    parts = parts.with_columns(
        order=pl.when(a.str.contains("^[0-9]{4}"))
        .then(pl.lit("ymd"))
        .when(a.str.contains("^[a-z]"))
        .then(pl.lit("mdy"))
        .when(named | (dotted & (padded | (c.str.len_bytes() == 4))))
        .then(pl.lit("dmy"))
        .when(~dotted & (pl.col("mark") != " "))
        .then(pl.lit(order))
    ).select(
        year=pl.when(found == "ymd").then(a).when(found.is_not_null()).then(c),
        month=pl.when(found == "mdy").then(a).otherwise(b).str.head(3).replace(_MONTHS, _MONTH_NUMBERS),
        day=pl.when(found == "ymd").then(c).when(found == "mdy").then(b).otherwise(a),
    )
    # Two-digit years are those from 1969 to 2068, as in POSIX.
    century = pl.when(year < "69").then(pl.lit("20")).otherwise(pl.lit("19"))
    full = pl.when(year.str.len_bytes() == 4).then(year).when(year.str.len_bytes() == 2).then(century + year)
    text = parts.select(pl.format("{}-{}-{}", full, "month", "day")).to_series()
    return text.str.to_date("%Y-%m-%d", strict=False)


def _moment(parts: pl.DataFrame, dtype: pl.DataType, order: str) -> pl.Series:
    date = pl.lit(_date(parts, order))
    unit = dtype.time_unit if isinstance(dtype, pl.Datetime) else "us"
    clock = _clock(unit).cast(pl.Int64).fill_null(0)
    if not isinstance(dtype, pl.Datetime):
        return parts.select(pl.when(clock == 0).then(date)).to_series()
    zone = pl.col("zone").str.replace(":", "").str.pad_end(5, "0")
    hours, minutes = (zone.str.slice(at, 2).cast(pl.Int64, strict=False).fill_null(0) for at in (1, 3))
    ahead = pl.when(zone.str.starts_with("-")).then(-1).otherwise(1) * (60 * hours + minutes)
    elapsed = clock.cast(pl.Duration(unit)) - pl.duration(minutes=ahead, time_unit=unit)
    return parts.select((date.cast(pl.Datetime(unit), strict=False) + elapsed).cast(dtype)).to_series()


def _clock(unit: Literal["ms", "us", "ns"]) -> pl.Expr:
    hour, half = pl.col("hour").cast(pl.Int64), pl.col("half")
    return pl.duration(
        hours=pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "pm").cast(pl.Int64)),
        minutes=pl.col("minute").cast(pl.Int64),
        seconds=pl.col("second").cast(pl.Int64).fill_null(0),
        nanoseconds=pl.col("fraction").str.pad_end(9, "0").str.head(9).cast(pl.Int64).fill_null(0),
        time_unit=unit,
    )
