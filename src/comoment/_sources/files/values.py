"""The one place where a column of text becomes numbers, times, booleans or labels."""

import re
from dataclasses import dataclass, field, replace

import polars as pl

from comoment._sources.base import Kind
from comoment._sources.files import numbers, times
from comoment._sources.files.options import DATE_ORDERS, Options
from comoment._sources.polars import kind_of

_ERRORS = ["#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NULL!"]
MISSING_LABELS = ["NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", "\\N", *_ERRORS]
"""What programs write for a missing label. "None" and "-" are not here: they are often levels."""

MISSING_VALUES = frozenset(
    [marker.lower() for marker in MISSING_LABELS]
    + "n.a. n.a #na -nan nat none nil missing - -- --- . .. ... ? – — ― － … ‐ −".split()  # noqa: SIM905
)
"""What stands for a missing number, time or boolean, in lower case."""

PADDING = " \t\r\n\0\xa0\u3000\u200b\ufeff"
_BOOLEANS = {"true": True, "false": False}
_CODE = re.compile(r"(?![0-9]+ ?[KM]$)(?=.*[0-9])(?=.*[A-Z])")
_EXACT_IN_FLOAT = 1e15


@dataclass(frozen=True)
class Style:
    """How a column is written."""

    kind: Kind | None
    """None until a value has been seen."""
    dtype: pl.DataType = field(default_factory=pl.Float64)
    form: str | None = None
    """The decimal mark or the order of a date's parts. None while the cells fit several."""
    unit: str | None = None
    """The currency or percent sign."""
    missing: tuple[str, ...] = ()
    """For labels, what counts as missing. For values, the markers seen so far."""
    bare: bool = False
    """Whether the numbers seen so far need no tidying."""


VERBATIM = Style(Kind.TEXT, pl.String())
"""Labels as they are written. Only an empty cell is missing."""


class Unreadable(Exception):
    """A cell that the column's style cannot read, or that it leaves `ambiguous`."""

    def __init__(self, rows: pl.Series, *, ambiguous: bool = False) -> None:
        self.row: int = rows.arg_true()[0]
        self.ambiguous = ambiguous


def infer(cells: pl.Series, options: Options, kind: Kind | None = None) -> Style:
    """The style that most of these cells have. A few misfits are typos, to be refused when they are read."""
    if cells.dtype != pl.String:
        return Style(None if cells.dtype == pl.Null else kind_of(cells.dtype), cells.dtype)
    stripped = cells.str.strip_chars(PADDING)
    present = _present(stripped, options)
    values = present.drop_nulls()
    kind = kind or _kind(values)
    if kind is Kind.NUMBER:
        seen = stripped.filter(present.is_null()).drop_nulls().unique(maintain_order=True)
        style = _number_style(values, options, padded=not cells.equals(stripped))
        return replace(style, missing=tuple(filter(None, seen)))
    if kind is Kind.TIME:
        dtype = times.time_type(values)
        if options.date_order:
            return Style(kind, dtype, options.date_order)
        read = {order: times.times(values, dtype, order).count() for order in DATE_ORDERS}
        best = [order for order in read if read[order] == max(read.values())]
        if 2 * read[best[0]] >= len(values):
            return Style(kind, dtype, best[0] if len(best) == 1 else None)
    if kind is Kind.BOOLEAN:
        return Style(kind, pl.Boolean())
    if kind is None:
        return Style(None)
    # Among codes such as DE and US, or EMEA and APAC, NA is Namibia or North America.
    codes = values.str.contains("^[A-Z]{2,5}$").all() and "YES" not in values
    return Style(Kind.TEXT, pl.String(), missing=tuple(MISSING_LABELS[1:] if codes else MISSING_LABELS))


def convert(cells: pl.Series, style: Style, options: Options) -> pl.Series:
    """The values of a column in this style."""
    if style.kind is Kind.TEXT:
        return _labels(cells, style, options)
    if style.kind in (Kind.CATEGORY, Kind.OTHER):
        return (
            _without(cells, cells.is_in(options.na)) if options.na and style.kind is Kind.CATEGORY else cells
        )
    if cells.dtype != pl.String:
        return _without_codes(cells.cast(style.dtype) if cells.dtype == pl.Null else cells, options)
    if style.kind in (Kind.NUMBER, None):
        return _without_codes(_numbers(cells, style, options), options)
    cells = _present(cells.str.strip_chars(PADDING), options)
    if style.kind is Kind.BOOLEAN:
        spelled = {**_BOOLEANS, "1": True, "0": False}
        values = cells.str.to_lowercase().replace_strict(spelled, default=None, return_dtype=pl.Boolean)
    else:
        values = times.times(cells, style.dtype, style.form or DATE_ORDERS[0])
        if style.form is None and not cells.str.contains("^[0-9]{4}").all():
            for order in DATE_ORDERS[1:]:
                other = times.times(cells, style.dtype, order)
                _refuse(other.is_not_null() & values.ne_missing(other), ambiguous=True)
    _refuse(values.is_null() & cells.is_not_null())
    return values


def as_labels(style: Style) -> Style:
    """The style that keeps a column of numbers as labels, so that 007, 7 and A12 stay apart."""
    if style.kind not in (Kind.NUMBER, None):
        return style
    return Style(Kind.TEXT, pl.String(), form=".", missing=(*MISSING_LABELS, "-", ".", "None"))


def _kind(values: pl.Series) -> Kind | None:
    """What at least half of the cells are, or most of the distinct ones where one marker fills many."""
    if values.is_empty():
        return None
    if not values.cast(pl.Float64, strict=False).has_nulls():
        return Kind.NUMBER
    spread = values.gather_every(len(values) // 500 + 1).to_list()
    distinct = list(dict.fromkeys(spread))
    dates = set(filter(times.looks_temporal, distinct))
    figures = [cell for cell in distinct if cell not in dates and numbers.looks_numeric(cell)]
    if figures:
        cells = pl.Series(figures)
        point, comma = (numbers.plain(cells, mark, None).is_not_null() for mark in ".,")
        figures = cells.filter(point | comma).to_list()
    for kind, found in ((Kind.TIME, dates), (Kind.NUMBER, set(figures))):
        misfits = [cell for cell in spread if cell not in found]
        if 2 * len(misfits) <= len(spread) or 2 * len(found) > len(distinct):
            # Many cells such as 0A or PC 17599 among whole numbers are no typos: all are codes.
            codes = sum(bool(_CODE.match(cell)) for cell in misfits) >= max(5, 0.8 * len(misfits))
            return Kind.TEXT if codes and all(map(str.isdecimal, found)) else kind
    booleans = sum(cell.lower() in _BOOLEANS for cell in spread)
    return Kind.BOOLEAN if booleans >= 0.7 * len(spread) else Kind.TEXT


def _number_style(values: pl.Series, options: Options, *, padded: bool) -> Style:
    floats = values.cast(pl.Float64, strict=False)
    form, unit = options.decimal_mark, None
    bare = not floats.has_nulls()
    if bare and form is None:
        # Anything but 1.234 and its like proves that the point is a decimal one.
        pointed = values.filter(values.str.contains(".", literal=True)).head(200).to_list()
        form = None if all(re.fullmatch(r"[-+]?[1-9]\d{0,2}\.\d{3}", cell) for cell in pointed) else "."
    elif not bare:
        form = form or numbers.decimal_mark(values, options.thousands)
        signs = numbers.units(values).drop_nulls()
        if len(signs) and ("%" not in signs or 2 * len(signs) >= len(values)):
            unit = signs.mode().sort()[0]
        bare = form == "," and values.str.contains("^[-+0-9,eE]+$").all()
        values = numbers.plain(values, form or ".", options.thousands).drop_nulls()
        floats = values.cast(pl.Float64)
    long = (floats.abs() > _EXACT_IN_FLOAT).any() and not values.cast(pl.Int64, strict=False).has_nulls()
    return Style(Kind.NUMBER, pl.Int64() if long else pl.Float64(), form, unit, bare=bare and not padded)


def _numbers(cells: pl.Series, style: Style, options: Options) -> pl.Series:
    if style.form is None:
        _refuse(cells.str.contains("[0-9０-９][.,．，][0-9０-９]|^[.,][0-9]"), ambiguous=True)
    spelled = cells
    if style.form == ",":
        spelled = cells.str.replace_many({".": "?", ",": "."})
    values = spelled.cast(style.dtype, strict=False)
    # Only the cells that are not plain numbers pay for the patterns.
    odd = (cells.is_not_null() if style.unit == "%" else values.is_null() & cells.is_not_null()).arg_true()
    if odd.is_empty():
        return values
    present = _present(cells.gather(odd).str.strip_chars(PADDING), options)
    if not present.count():
        return values.scatter(odd, None)
    tidied = numbers.plain(present, style.form or ".", options.thousands)
    floats, signs = tidied.cast(pl.Float64), numbers.units(present)
    foreign = signs != style.unit if style.unit else signs == "%"
    misfit = (floats.is_null() & present.is_not_null()) | foreign.fill_null(False)
    if style.unit == "%":
        # Among percentages, a bare 15 may be 15% or 1,500%.
        misfit |= signs.is_null() & (floats != 0).fill_null(False)
        floats = (tidied + "e-2").cast(pl.Float64, strict=False).fill_null(floats / 100)
    if misfit.any():
        raise Unreadable(pl.repeat(False, len(cells), eager=True).scatter(odd, misfit))
    exact = tidied.cast(style.dtype, strict=False) if style.dtype == pl.Int64 else floats
    if exact.count() < floats.count():
        return spelled.cast(pl.Float64, strict=False).scatter(odd, floats)
    return values.scatter(odd, exact)


def _labels(cells: pl.Series, style: Style, options: Options) -> pl.Series:
    cells = cells.cast(pl.String)
    distinct = cells.unique().drop_nulls()
    tidied = distinct.str.strip_chars(PADDING)
    if (tidied.str.len_bytes() != tidied.str.len_chars()).any():
        tidied = tidied.str.normalize("NFC").str.replace_all("\xa0", " ", literal=True)
    if style.form:
        # A program that met a missing value writes the code 7 as 7.0.
        tidied = tidied.str.replace(r"^(-?[0-9]+)\.0+$", "${1}")
    tidied = _without(tidied, tidied.is_in(["", *style.missing, *options.na]))
    return cells if tidied.equals(distinct) else cells.replace(distinct, tidied)


def _present(stripped: pl.Series, options: Options) -> pl.Series:
    markers = ["", *MISSING_VALUES, *(marker.lower() for marker in options.na)]
    return _without(stripped, stripped.str.to_lowercase().is_in(markers))


def _without_codes(values: pl.Series, options: Options) -> pl.Series:
    """Blank the numeric codes for missing by their value, so that -200 also stands for -200.0."""
    if not options.na or not values.dtype.is_numeric():
        return values
    codes = pl.Series([code.replace(",", ".") for code in options.na]).cast(pl.Float64, strict=False)
    if values.dtype == pl.Float32:
        codes = codes.cast(pl.Float32).cast(pl.Float64)
    return _without(values, values.cast(pl.Float64).is_in(codes.drop_nulls().to_list()))


def _without(values: pl.Series, blank: pl.Series) -> pl.Series:
    return values.zip_with(~blank.fill_null(True), values.clear(len(values))) if blank.any() else values


def _refuse(rows: pl.Series, *, ambiguous: bool = False) -> None:
    if rows.any():
        raise Unreadable(rows, ambiguous=ambiguous)
