"""Dates that a source with types holds as ISO 8601 text."""

import functools
import re
from collections.abc import Collection
from typing import Any

import numpy as np

from comoment._errors import ComomentError
from comoment._reading import Kind
from comoment._sources import forks
from comoment._sources.series import Dual, absent, cut, is_polars, labels, python_values, rows_where

FIRST_CELLS = 32  # of a text column, which show whether it holds dates
_ISO = r"\s*[0-9]{4}-(?:0[1-9]|1[0-2])(?:-[0-9]{2}(?:[ T][0-9]{2}:[0-9]{2}.*)?)?\s*"


def are_dates(cells: Collection[Any]) -> bool:
    """Whether at least half of the distinct cells are ISO dates, months or times."""
    texts = {cell for cell in cells if type(cell) is str and cell}
    dates = {text for text in texts if "-" in text and re.fullmatch(_ISO, text)}
    return bool(dates) and 2 * len(dates) >= len(texts) and not _may_be_seasons(dates)


def _may_be_seasons(cells: Collection[Any]) -> bool:
    from comoment._cells.looks import may_be_season

    return all(type(cell) is str and may_be_season(cell) for cell in cells)


def is_full_date(text: str) -> bool:
    return len(text.strip()) > len("2024-01") and bool(re.fullmatch(_ISO, text))


def first_cells(text: Any) -> list[Any]:
    """The first few values of a text series, from wherever they begin."""
    head = cut(text, 0, FIRST_CELLS)
    cells = head.tolist() if type(head) is np.ndarray else python_values(head)
    if not any(cell for cell in cells if type(cell) is str):
        cells = python_values(cut(rows_where(text, ~absent(text)), 0, FIRST_CELLS))
    first = next((cell for cell in cells if type(cell) is str), "")
    if first[4:5] == "-" and _may_be_seasons([first]):  # In order of time, all of the first may be 2000-01.
        return list(labels(text).levels)
    return cells


def as_dates(text: Any, name: str) -> Dual:
    """The column as times, which is still its own text where it serves as labels."""
    return text if type(text) is Dual else Dual(text, Kind.TIME, functools.partial(_read, name))


def _read(name: str, text: Any) -> Any:
    times, misfit = parsed(text)
    if misfit is not None:
        (cell,) = python_values(cut(text, misfit, misfit + 1))
        raise ComomentError(
            f'Column "{name}" holds "{str(cell)[:40]}" among dates. Correct it, or make it missing. If the '
            f"column is a category, declare it as one, or write C({name}) in a formula."
        )
    return times


def parsed(text: Any) -> tuple[Any, int | None]:
    """A text series as times in UTC, and the place of the first cell that is neither a time nor missing."""
    import polars as pl

    from comoment._cells import columns, times

    forks.check_polars_works("dates from text")
    if hasattr(text, "__arrow_array__"):
        text = pl.Series(text.__arrow_array__())
    elif not is_polars(text):
        text = pl.Series(
            [cell if cell is None else str(cell) for cell in python_values(text)], dtype=pl.String
        )
    text = columns.present_cells(text.cast(pl.String))
    text = text.str.replace("^([0-9]{4}-[0-9]{2})$", "${1}-01")
    values = times.times(text, times.time_type(text.drop_nulls()))
    # Only a date with its year first has a single reading.
    is_misfit = (values.is_null() | ~text.str.contains("^[0-9]{4}")) & text.is_not_null()
    if isinstance(values.dtype, pl.Datetime):
        values = values.dt.replace_time_zone(None)
    return values, is_misfit.arg_true()[0] if is_misfit.any() else None
