"""The one place where a column of text becomes numbers, times, booleans or labels."""

import re
from dataclasses import dataclass, field, replace
from typing import cast

import polars as pl

from comoment._sources.base import Kind
from comoment._sources.files import numbers, times
from comoment._sources.files.options import Options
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
_THOUSANDS_OR_NOT = re.compile(r"[-+]?[1-9][0-9]{0,2}\.[0-9]{3}")
_EXACT_IN_FLOAT = 1e15


@dataclass(frozen=True)
class Style:
    """How a column is written."""

    kind: Kind | None
    """None until a value has been seen."""
    dtype: pl.DataType = field(default_factory=pl.Float64)
    form: str | None = None
    """The decimal mark or the order of a date's parts, or None while the cells fit several.

    Labels have one only if they are written as numbers.
    """
    unit: str | None = None
    """The currency or percent sign."""
    missing: tuple[str, ...] = ()
    """For labels, what counts as missing. For values, the markers seen so far."""
    bare: bool = False
    """Whether the cells seen so far need no tidying."""
    lone: str | None = None
    """The only label seen so far, which may prove to be a marker among numbers."""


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
    if kind in (None, Kind.NUMBER) and cells.count() and (style := _bare_style(cells, options)):
        return style
    stripped = cells.str.strip_chars(PADDING)
    present = _present(stripped, options)
    values = present.drop_nulls()
    given, kind = kind, kind or _kind(values)
    if kind is Kind.NUMBER:
        style = _bare_style(values, options) or _tidied_style(values, options)
        seen = stripped.filter(present.is_null()).drop_nulls().unique(maintain_order=True)
        return replace(style, missing=tuple(filter(None, seen)), bare=style.bare and cells.equals(stripped))
    if kind is Kind.TIME:
        dtype = times.time_type(values)
        orders = [options.date_order] if options.date_order else times.orders(values)
        read = {order: times.times(values, dtype, order).count() for order in orders}
        best = [order for order in read if read[order] == max(read.values())]
        if given or 2 * read[best[0]] >= len(values):
            return Style(kind, dtype, options.date_order or (best[0] if len(best) == 1 < len(read) else None))
    if kind is Kind.BOOLEAN:
        return Style(kind, pl.Boolean())
    if kind is None:
        return Style(None)
    # Among codes such as DE and US, or EMEA and APAC, NA is Namibia or North America.
    codes = values.str.contains("^[A-Z]{2,5}$").all() and "YES" not in values
    missing = tuple(MISSING_LABELS[1:] if codes else MISSING_LABELS)
    return Style(Kind.TEXT, pl.String(), missing=missing, lone=values[0] if values.n_unique() == 1 else None)


def convert(cells: pl.Series, style: Style, options: Options) -> pl.Series:
    """The values of a column in this style."""
    if style.kind is Kind.TEXT and not (style.bare and cells.dtype == pl.String):
        return _labels(cells, style, options)
    if style.kind is Kind.OTHER:
        return cells
    if cells.dtype != pl.String or style.kind in (Kind.TEXT, Kind.CATEGORY):
        return _without_codes(cells.cast(style.dtype) if cells.dtype == pl.Null else cells, options)
    if style.kind in (Kind.NUMBER, None):
        return _without_codes(_numbers(cells, style, options), options)
    if style.kind is Kind.TIME and not options.na:
        values = times.uniform_times(cells, style.dtype, style.form)
        if values is not None:
            return values
    cells = _present(cells.str.strip_chars(PADDING), options)
    if style.kind is Kind.BOOLEAN:
        spelled = {**_BOOLEANS, "1": True, "0": False}
        values = cells.str.to_lowercase().replace_strict(spelled, default=None, return_dtype=pl.Boolean)
    else:
        first, *others = [style.form] if style.form else times.orders(cells)
        clocks = style.dtype == pl.Date and cells.str.contains(":", literal=True).any()
        dtype = pl.Datetime("us") if clocks else style.dtype
        values = times.times(cells, dtype, first)
        for order in others:
            other = times.times(cells, dtype, order)
            _refuse(other.is_not_null() & values.ne_missing(other), ambiguous=True)
    _refuse(values.is_null() & cells.is_not_null())
    return values


def as_labels(style: Style) -> Style:
    """The style that keeps a column of numbers as labels, so that 007, 7 and A12 stay apart."""
    if style.kind not in (Kind.NUMBER, None):
        return style
    return Style(Kind.TEXT, pl.String(), form=".", missing=(*MISSING_LABELS, "-", "."))


def _kind(values: pl.Series) -> Kind | None:
    """What at least half of the cells are, or most of the distinct ones where one marker fills many."""
    if values.is_empty():
        return None
    if (
        2 * values.cast(pl.Float64, strict=False).count() > len(values)
        and not values.str.contains("[A-Z]").any()
    ):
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


def _bare_style(cells: pl.Series, options: Options) -> Style | None:
    """The style of numbers that are all written as a program writes them."""
    floats = cells.cast(pl.Float64, strict=False)
    if floats.count() < cells.count():
        return None
    # Anything but 1.234 and its like proves that the point is a decimal one.
    proven = any("." in cell and not _THOUSANDS_OR_NOT.fullmatch(cell) for cell in cells.to_list() if cell)
    return Style(
        Kind.NUMBER, _exact_type(cells, floats), options.decimal_mark or ("." if proven else None), bare=True
    )


def _tidied_style(values: pl.Series, options: Options) -> Style:
    form = options.decimal_mark or numbers.decimal_mark(values, options.thousands)
    signs, unit = numbers.units(values).drop_nulls(), None
    if len(signs) and ("%" not in signs or 2 * len(signs) >= len(values)):
        unit = signs.mode().sort()[0]
    bare = form == "," and values.str.contains("^[-+0-9,eE]+$").all()
    spelled = numbers.plain(values, form or ".", options.thousands)
    return Style(Kind.NUMBER, _exact_type(spelled, spelled.cast(pl.Float64)), form, unit, bare=bare)


def _exact_type(spelled: pl.Series, floats: pl.Series) -> pl.DataType:
    largest = max(abs(cast(float, end) or 0) for end in (floats.min(), floats.max()))
    long = largest > _EXACT_IN_FLOAT and spelled.cast(pl.Int64, strict=False).count() == spelled.count()
    return pl.Int64() if long else pl.Float64()


def _numbers(cells: pl.Series, style: Style, options: Options) -> pl.Series:
    if style.form is None and cells.cast(pl.Int64, strict=False).count() < cells.count():
        _refuse(cells.str.contains("[0-9０-９][.,．，][0-9０-９]|^[.,][0-9]"), ambiguous=True)
    spelled = cells
    if style.form == ",":
        spelled = cells.str.replace(".", "?", literal=True).str.replace(",", ".", literal=True)
    values = spelled.cast(style.dtype, strict=False)
    if values.count() == cells.count() and style.unit != "%":
        return values
    # Only the cells that are not plain numbers pay for the patterns.
    odd = (cells.is_not_null() if style.unit == "%" else values.is_null() & cells.is_not_null()).arg_true()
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
    if cells.dtype == pl.Enum or (style.form and cells.dtype.is_numeric()):
        return _without_codes(cells, options)
    cells = cells.cast(pl.String)
    if style.form and (values := _as_numbers(cells, pl.Int64())) is not None:
        return _without_codes(values, options)
    distinct = cells.unique().drop_nulls()
    tidied = distinct.str.strip_chars(PADDING)
    if (tidied.str.len_bytes() != tidied.str.len_chars()).any():
        tidied = tidied.str.normalize("NFC").str.replace_all("\xa0", " ", literal=True)
    if style.lone and 2 * tidied.cast(pl.Float64, strict=False).count() > len(tidied):
        _refuse(cells.str.strip_chars(PADDING).cast(pl.Float64, strict=False).is_not_null())
    if style.form:
        # A program that met a missing value writes the code 7 as 7.0.
        tidied = tidied.str.replace(r"^(-?[0-9]+)\.0+$", "${1}")
    tidied = _without(tidied, tidied.is_in(["", *style.missing, *options.na]))
    for dtype in (pl.Int64(), pl.Float64()) if style.form else ():
        if (values := _as_numbers(tidied, dtype)) is not None:
            return cells.replace_strict(distinct, values, default=None, return_dtype=dtype)
    return cells if tidied.equals(distinct) else cells.replace(distinct, tidied)


def _as_numbers(labels: pl.Series, dtype: pl.DataType) -> pl.Series | None:
    """Labels as numbers, which sort as numbers, if each prints as it was written. 007 and 1.10 do not."""
    values = labels.cast(dtype, strict=False)
    if values.count() < labels.count():
        return None
    printed = values.cast(pl.String)
    return (
        values if (printed.str.strip_suffix(".0") if dtype.is_float() else printed).equals(labels) else None
    )


def _present(stripped: pl.Series, options: Options) -> pl.Series:
    markers = ["", *MISSING_VALUES, *(marker.lower() for marker in options.na)]
    return _without(stripped, stripped.str.to_lowercase().is_in(markers))


def _without_codes(values: pl.Series, options: Options) -> pl.Series:
    """Blank the codes for missing. Numbers match by value, so that -200 also stands for -200.0."""
    if not options.na or values.dtype == pl.Duration:
        return values
    if not values.dtype.is_numeric():
        return _without(values, values.cast(pl.String).is_in(options.na))
    codes = pl.Series(options.na).cast(pl.Float64, strict=False)
    if values.dtype == pl.Float32:
        codes = codes.cast(pl.Float32).cast(pl.Float64)
    return _without(values, values.cast(pl.Float64).is_in(codes.drop_nulls().to_list()))


def _without(values: pl.Series, blank: pl.Series) -> pl.Series:
    return values.zip_with(~blank.fill_null(True), values.clear(len(values))) if blank.any() else values


def _refuse(rows: pl.Series, *, ambiguous: bool = False) -> None:
    if rows.any():
        raise Unreadable(rows, ambiguous=ambiguous)
