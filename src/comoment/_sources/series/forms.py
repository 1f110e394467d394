"""The forms that a series takes, and the operations that need only its rows."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from comoment._moments.layout import Level
from comoment._reading import Kind

# The types of Polars that kernels read in place.
VIEWABLE = {
    name: np.dtype(name.lower()) for name in ("Float64", "Float32", "Int64", "Int32", "UInt64", "UInt8")
}


class Coded:
    """A category: each row's place in `levels`, or −1 where it has none.

    The source chose the order of the `declared` levels. Any others follow them, sorted.
    """

    def __init__(self, codes: np.ndarray, levels: Sequence[Level], declared: Sequence[Level] = ()) -> None:
        self.codes, self.levels, self.declared = codes, levels, declared

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: slice | np.ndarray) -> "Coded":
        return Coded(self.codes[rows], self.levels, self.declared)


class Dual:
    """A column with two uses, such as dates written as text: `labels` as they are, or the values they stand for.

    `read` makes a series of that `kind`, or a kernel's Column, from some of the labels. It is called only if the
    values are used, so a cell that is no value is still a good label.
    """

    def __init__(self, labels: Any, kind: Kind, read: Callable[[Any], Any]) -> None:
        self.labels, self.kind, self.read = labels, kind, read

    def __len__(self) -> int:
        return len(self.labels)


def is_from(value: Any, library: str, *classes: str) -> bool:
    """`isinstance`, without importing a library that the caller has not."""
    if module := sys.modules.get(library):
        for name in classes:
            if isinstance(value, getattr(module, name, ())):
                return True
    return False


def is_polars(series: Any) -> bool:
    return hasattr(type(series), "n_chunks")


def are_floats(values: Any) -> bool:
    """Whether a column is a plain array of floats: the usual case, which needs no conversion and no second look."""
    return type(values) is np.ndarray and values.ndim == 1 and values.dtype.kind == "f"


def in_place(series: Any) -> Any:
    """A Polars series as a NumPy view if it has one, since every later step costs less on that."""
    is_plain = type(series.dtype).__name__ in VIEWABLE and series.n_chunks() == 1 and not series.null_count()
    return series.to_numpy() if is_plain else series


def is_read_in_place(series: Any) -> bool:
    """Whether the kernels can read its numbers where they lie."""
    if type(series) is np.ndarray:
        return series.dtype in VIEWABLE.values()
    return is_polars(series) and type(series.dtype).__name__ in VIEWABLE


def cut(series: Any, start: int, stop: int) -> Any:
    """The rows from `start` up to `stop`."""
    if type(series) is Dual:
        return Dual(cut(series.labels, start, stop), series.kind, series.read)
    return in_place(series.slice(start, stop - start)) if is_polars(series) else series[start:stop]


def rows_where(series: Any, wanted: np.ndarray) -> Any:
    """The rows for which `wanted` is true."""
    if type(series) is Dual:
        return Dual(rows_where(series.labels, wanted), series.kind, series.read)
    return series.filter(wanted) if is_polars(series) else series[wanted]


def rows_at(series: Any, positions: np.ndarray) -> Any:
    """The rows at some positions, in their order."""
    if type(series) is Dual:
        return Dual(rows_at(series.labels, positions), series.kind, series.read)
    return series.take(positions, axis=0) if type(series) is np.ndarray else series[positions]


def blanked(series: Any, rows: np.ndarray) -> Any:
    """A copy in which these rows have no value."""
    if type(series) is Dual:
        return Dual(blanked(series.labels, rows), series.kind, series.read)
    if type(series) is Coded:
        return Coded(np.where(rows, -1, series.codes), series.levels, series.declared)
    if is_polars(series):
        return series.clone().scatter(np.flatnonzero(rows), None)
    if isinstance(series, np.ndarray) and series.dtype.kind in "iub":
        return np.ma.array(series, mask=rows)
    copy = series.copy()
    copy[rows] = None
    return copy


def absent(series: Any) -> np.ndarray:
    """Which rows have no value."""
    if type(series) is np.ndarray:
        return _absent_in_array(series)
    if type(series) is Coded:
        return series.codes < 0
    if type(series) is Dual:
        return absent(series.labels)
    if isinstance(series, np.ma.MaskedArray):
        return np.asarray(np.ma.getmaskarray(series) | _absent_in_array(series.data))
    if not is_polars(series):
        return np.asarray(series.isna())
    if series.dtype.is_float():
        return np.asarray(np.isnan(series.to_numpy()))
    return np.asarray(series.is_null()) if series.null_count() else np.zeros(len(series), bool)


def is_empty(series: Any) -> bool:
    """Whether no row has a value. The first few usually tell."""
    return bool(absent(cut(series, 0, 8)).all() and absent(series).all())


def _absent_in_array(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind in "fMm":
        return np.asarray(np.isnan(values))
    if values.dtype.kind not in "OT":
        return np.zeros(len(values), bool)
    if pandas := sys.modules.get("pandas"):  # Its own NA has no truth value.
        return np.asarray(pandas.isna(values.astype(object, copy=False)))
    return np.fromiter(map(is_missing, values.tolist()), bool, len(values))


def is_missing(value: Any) -> bool:
    """Whether one Python value is None, NaN, NaT or pandas' NA."""
    if value is None or type(value).__name__ == "NAType":
        return True
    unequal = value != value
    return unequal is True or unequal is np.True_


def python_values(series: Any) -> list[Any]:
    """The cells as Python values, with None for those that are missing."""
    if type(series) is Dual:
        return python_values(series.labels)
    if type(series) is Coded:
        return [series.levels[code] if code >= 0 else None for code in series.codes.tolist()]
    values = series.to_list() if is_polars(series) else series.tolist()
    return [None if is_missing(value) else value for value in values]
