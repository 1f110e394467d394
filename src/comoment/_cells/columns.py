"""The one place where a column of text becomes numbers, times, booleans or labels."""

import datetime
import re

import polars as pl

from comoment._cells import numbers, times
from comoment._cells.looks import MISSING_VALUE, PADDING
from comoment._cells.marks import EITHER
from comoment._cells.styles import BOOLEANS, UNSTATED, Conventions, Style, Trouble, Unreadable
from comoment._cells.times import narrowed_cells
from comoment._reading import Kind

_EXACT_IN_FLOAT = 2**53


def convert(cells: pl.Series, style: Style, stated: Conventions = UNSTATED) -> pl.Series:
    """The values of a column in this style. A column that is not text has been parsed already."""
    if style.kind is Kind.TEXT:
        return _labels(cells, style, stated)
    if cells.dtype != pl.String:
        return without_codes(cells, stated)
    if style.kind in (Kind.NUMBER, None):
        return without_codes(_numbers(cells, style, stated), stated)
    if style.time_type and not stated.na:
        values = times.uniform_times(cells, style.time_type, style.form)
        if values is not None:
            return values
    cells = present_cells(cells, stated)
    if style.kind is Kind.BOOLEAN:
        spellings = {**BOOLEANS, "1": True, "0": False}
        values = cells.str.to_lowercase().replace_strict(spellings, default=None, return_dtype=pl.Boolean)
    else:
        values = times.respelled_dates(cells) if style.respelled else _times(cells, style, stated)
    _refuse(values.is_null() & cells.is_not_null())
    if style.digits:
        _refuse(cells.str.contains("^[0-9]+$") & (cells.str.len_bytes() != style.digits))
    return values


def spelled_cells(cells: pl.Series, decimal: str = ".", thousands: str | None = None) -> pl.Series:
    """`numbers.spelled` for a whole column: null where a cell is no number."""
    cells = narrowed_cells(cells)
    for written, replacement in numbers.TIDYING:
        if cells.str.contains(written).any():
            cells = cells.str.replace(written, re.sub(r"\\(\d)", r"${\1}", replacement))
    valid = cells.str.contains(numbers.pattern(decimal, thousands))
    marks = dict.fromkeys(numbers.thousands_marks(decimal, thousands), "")
    return _without(cells.str.replace_many({**marks, decimal: "."}), ~valid)


def present_cells(cells: pl.Series, stated: Conventions = UNSTATED) -> pl.Series:
    """Stripped cells, null where they stand for a missing value."""
    cells = cells.str.strip_chars(PADDING)
    codes = "".join(f"|(?i:{pl.escape_regex(code)})" for code in stated.na)
    return _without(cells, cells.str.contains(f"^(?:|{MISSING_VALUE}{codes})$"))


def telling_cells(cells: pl.Series, stated: Conventions) -> tuple[list[str], list[str]]:
    """A few of the cells that may prove a decimal mark, and a few of those that fit either mark."""
    cells = narrowed_cells(present_cells(cells, stated).drop_nulls()).str.replace(numbers.FINAL_FLAG, "")
    marked, either = cells.str.contains("[.,]"), cells.str.contains(EITHER)
    samples = (cells.filter(rows).unique(maintain_order=True).head(100) for rows in (either, ~marked))
    return cells.filter(marked & ~either).head(100).to_list(), [cell for part in samples for cell in part]


def without_codes(values: pl.Series, stated: Conventions) -> pl.Series:
    """Blank the codes for missing. Numbers match by value, so that -200 also stands for -200.0."""
    if not stated.na or values.dtype == pl.Duration:
        return values
    if not values.dtype.is_numeric():
        return _without(values, values.cast(pl.String).is_in(stated.na))
    codes = [float(code) for code in stated.na if numbers.is_plain(code)]
    return _without(values, values.cast(pl.Float64).is_in(codes))


def _times(cells: pl.Series, style: Style, stated: Conventions) -> pl.Series:
    dtype = style.time_type or pl.Date()
    if dtype == pl.Duration:
        if style.form is None:
            _refuse(narrowed_cells(cells).str.contains("^[0-9]+:[0-9]{2}(?:[^:]|$)"), Trouble.FORM)
        return times.times(cells, dtype, style.form or "hm")
    if dtype == pl.Date and cells.str.contains(":", literal=True).any():
        dtype = pl.Datetime("us")
    first_year = stated.first_year or times.POSIX_FIRST_YEAR
    first, *others = [style.form] if style.form else times.orders(cells)
    values = times.times(cells, dtype, first, first_year)
    for order in others:
        other = times.times(cells, dtype, order, first_year)
        _refuse(other.is_not_null() & values.ne_missing(other), Trouble.FORM)
    if stated.first_year is None:
        # A year that is still to come is as likely one of birth, a century before.
        is_future = values.dt.year().is_between(datetime.date.today().year + 1, first_year + 99)
        in_full = narrowed_cells(cells).str.contains("(?:^|[^0-9])20[2-6][0-9]")
        _refuse(is_future & ~in_full, Trouble.CENTURY)
    return values


def _numbers(cells: pl.Series, style: Style, stated: Conventions) -> pl.Series:
    if style.whole or style.form is None:
        integers = cells.cast(pl.Int64, strict=False)
        if integers.count() == cells.count() and style.unit != "%":
            return integers
        if style.form is None:
            _refuse(cells.str.contains("[0-9０-９][.,．，][0-9０-９]|^[-+ ]*[.,][0-9]"), Trouble.FORM)
    spelled = cells
    if style.form == ",":
        spelled = cells.str.replace(".", "?", literal=True).str.replace(",", ".", literal=True)
    values = spelled.cast(pl.Float64, strict=False)
    # Only the cells that are not plain numbers pay for the patterns.
    odd = (cells.is_not_null() if style.unit == "%" else values.is_null() & cells.is_not_null()).arg_true()
    if len(odd):
        try:
            tidied = _tidied(present_cells(cells.gather(odd), stated), style, stated)
        except Unreadable as error:
            raise Unreadable(odd[error.row], error.trouble) from None
        values = values.scatter(odd, tidied.cast(pl.Float64))
    if (values.abs() >= _EXACT_IN_FLOAT).any():
        integers = spelled.cast(pl.Int64, strict=False)
        integers = integers.scatter(odd, tidied.cast(pl.Int64, strict=False)) if len(odd) else integers
        if integers.count() == values.count():
            return integers
    return values


def _tidied(cells: pl.Series, style: Style, stated: Conventions) -> pl.Series:
    """Numbers with marks, units or flags, spelled as a program writes them."""
    if not cells.count():
        return cells
    if style.unit and not re.fullmatch(numbers.UNIT, style.unit):
        figures = cells.str.strip_suffix(style.unit).str.strip_chars(PADDING)
    else:
        figures = cells.str.replace(numbers.FINAL_FLAG, "")
    spelled = spelled_cells(figures, style.form or ".", stated.thousands)
    units = narrowed_cells(figures).str.extract(f"({numbers.UNIT})")
    foreign = units != style.unit if style.unit else units == "%"
    misfit = (spelled.is_null() & cells.is_not_null()) | foreign.fill_null(False)
    if style.unit == "%":
        floats = spelled.cast(pl.Float64)
        misfit |= units.is_null() & (floats != 0).fill_null(False)  # a bare 15 may be 15% or 1,500%
        # Moving the point in the text rounds once, where dividing would round twice.
        spelled = (floats / 100).cast(pl.String).zip_with(spelled.str.contains("[eE]"), spelled + "e-2")
    _refuse(misfit)
    if style.unit is None:
        _refuse(units.is_not_null(), Trouble.UNIT)
    return spelled


def _labels(cells: pl.Series, style: Style, stated: Conventions) -> pl.Series:
    if style.of_values and cells.dtype.is_numeric():
        return without_codes(cells, stated)
    if cells.dtype != pl.String:
        cells = cells.cast(pl.String)
    if style.of_values and (values := _as_numbers(cells, pl.Int64())) is not None:
        return without_codes(values, stated)
    distinct = cells.unique().drop_nulls()
    tidied = distinct.str.strip_chars(PADDING).str.replace_all("\r\n", "\n", literal=True)
    if (tidied.str.len_bytes() != tidied.str.len_chars()).any():
        tidied = tidied.str.normalize("NFC").str.replace_all("\xa0", " ", literal=True)
    if style.only_label and 2 * tidied.cast(pl.Float64, strict=False).count() > len(tidied):
        _refuse(cells.str.strip_chars(PADDING).cast(pl.Float64, strict=False).is_not_null())
    if style.of_values:
        # A program that met a missing value writes the code 7 as 7.0, or 7,0.
        tidied = tidied.str.replace(r"^(-?[0-9]+)(?:\.0+|,00?)$", "${1}")
    tidied = _without(tidied, tidied.is_in(["", *style.missing, *stated.na]))
    for dtype in (pl.Int64(), pl.Float64()) if style.of_values else ():
        if (values := _as_numbers(tidied, dtype)) is not None:
            return without_codes(
                cells.replace_strict(distinct, values, default=None, return_dtype=dtype), stated
            )
    return cells if tidied.equals(distinct) else cells.replace(distinct, tidied)


def _as_numbers(labels: pl.Series, dtype: pl.DataType) -> pl.Series | None:
    """Labels as numbers, which sort as numbers, if each prints as it was written. 007 and 1.10 do not."""
    values = labels.cast(dtype, strict=False)
    if values.count() < labels.count():
        return None
    printed = values.cast(pl.String)
    if dtype.is_float():
        printed = printed.str.strip_suffix(".0")
    return values if printed.equals(labels) else None


def _without(values: pl.Series, blank: pl.Series) -> pl.Series:
    return values.zip_with(~blank.fill_null(True), values.clear(len(values))) if blank.any() else values


def _refuse(rows: pl.Series, trouble: Trouble = Trouble.MISFIT) -> None:
    if rows.any():
        raise Unreadable(rows.arg_true()[0], trouble)
