"""One column, from NumPy, pandas or Polars, as numbers or as labels. Arrow columns arrive as Polars."""

import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from comoment._errors import ComomentError
from comoment._moments.labels import as_level
from comoment._moments.layout import Level
from comoment._numerics.columns import Column
from comoment._sources.base import Kind

DAYS, SECONDS = "days since 1970-01-01", "seconds"
_KINDS = {"b": Kind.BOOLEAN, "U": Kind.TEXT, "T": Kind.TEXT, "S": Kind.TEXT} | dict.fromkeys(
    "fiu", Kind.NUMBER
)
_KINDS |= dict.fromkeys("Mm", Kind.TIME)
_VIEWABLE = {"Float64", "Float32", "Int64", "Int32", "UInt64", "UInt8"}
_WORTH_A_VIEW = 20_000  # rows; for fewer, a copy is quicker than importing what makes the view
_SAMPLE = 4096
_INFERRED = {"boolean": Kind.BOOLEAN}
_INFERRED |= dict.fromkeys(
    ["string", "bytes", "mixed-integer", "mixed", "period", "interval", "time"], Kind.TEXT
)
_INFERRED |= dict.fromkeys(["floating", "integer", "mixed-integer-float", "decimal", "empty"], Kind.NUMBER)
_INFERRED |= dict.fromkeys(["date", "datetime", "datetime64", "timedelta", "timedelta64"], Kind.TIME)


class Labels(NamedTuple):
    """Each row's place in `levels`, or −1 if it has none. The levels are those present, sorted."""

    codes: np.ndarray
    levels: Sequence[Level]
    declared: tuple[Level, ...] = ()


def is_from(value: Any, library: str, *classes: str) -> bool:
    """`isinstance`, without importing a library that the caller has not."""
    module = sys.modules.get(library)
    return module is not None and isinstance(value, tuple([getattr(module, name, ()) for name in classes]))


def as_series(values: Any, name: str) -> Any:
    """A 1-D array, or a pandas or Polars series. Slicing any of them by position is `cut`."""
    if type(values) is not np.ndarray:
        if is_from(values, "polars", "Series"):
            return _in_place(values)
        if is_from(values, "pandas", "Series", "Index", "Categorical"):
            dtype = values.dtype
            if (
                is_from(dtype, "pandas", "ArrowDtype")
                and dtype.kind in "OMV"
                and not dtype.name.startswith("timestamp")
            ):
                return _from_arrow(values.array.__arrow_array__())  # pandas has few methods for these types
            return values.to_numpy() if isinstance(dtype, np.dtype) else sys.modules["pandas"].Series(values)
        if is_from(values, "pyarrow", "Array", "ChunkedArray"):
            return _from_arrow(values)
        values = values if np.ma.isMaskedArray(values) else _from_python(values)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim != 1:
        raise ComomentError(f'Column "{name}" has shape {values.shape}. Give one value for each row.')
    return values


def _in_place(series: Any) -> Any:
    """A Polars series as a NumPy view if it has one, since every later step costs less on that."""
    plain = type(series.dtype).__name__ in _VIEWABLE and series.n_chunks() == 1 and not series.null_count()
    return series.to_numpy() if plain else series


def _from_python(values: Any) -> np.ndarray:
    if not isinstance(values, list | tuple):
        return np.asarray(values)
    try:
        array = np.asarray(values)
    except ValueError:  # lists of unequal length, which `kind_of` will not take for numbers
        return np.fromiter(values, object)
    return np.array(values, object) if array.dtype.kind == "U" else array  # NumPy would turn NaN into "nan"


def _from_arrow(values: Any) -> Any:
    import polars as pl

    series: Any = pl.from_arrow(values, rechunk=False)
    ordered = getattr(values.type, "ordered", None)
    if ordered is None or (series.dtype == pl.Categorical and not ordered):
        return _in_place(series)
    # A dictionary with an order, or of numbers, which Polars would not keep as a category.
    chunks = getattr(values, "chunks", [values])
    levels = dict.fromkeys(level for chunk in chunks for level in chunk.dictionary.drop_null().to_pylist())
    declared = pl.Series(list(levels) if ordered else sorted(levels), dtype=series.dtype).cast(pl.String)
    return series.cast(pl.String).cast(pl.Enum(declared))


def _is_polars(series: Any) -> bool:
    return hasattr(series, "n_chunks")


def cut(series: Any, start: int, stop: int) -> Any:
    if isinstance(series, np.ndarray):
        return series[start:stop]
    return _in_place(series.slice(start, stop - start)) if _is_polars(series) else series.iloc[start:stop]


def kind_of(series: Any) -> Kind:
    if type(series) is np.ndarray and (kind := _KINDS.get(series.dtype.kind)):
        return kind
    if not isinstance(series, np.ndarray) and _is_polars(series):
        from comoment._sources import polars

        return polars.kind_of(series.dtype) if series.dtype.base_type().__name__ != "Null" else Kind.NUMBER
    if series.dtype.kind != "O":
        return _KINDS.get(series.dtype.kind, Kind.OTHER)
    import pandas as pd

    if isinstance(series.dtype, pd.CategoricalDtype):
        return Kind.CATEGORY
    inferred = pd.api.types.infer_dtype(series, skipna=True)
    if inferred.startswith("mixed"):  # NaT is not skipped among numbers
        inferred = pd.api.types.infer_dtype(series[~absent(series)])
    return _INFERRED.get(inferred, Kind.OTHER)


def absent(series: Any) -> np.ndarray:
    """Which rows have no value."""
    if _is_polars(series):
        return np.asarray((series.fill_nan(None) if series.dtype.is_float() else series).is_null())
    if type(series) is np.ndarray and series.dtype.kind in "iubU":
        return np.zeros(len(series), bool)
    if type(series) is np.ndarray and series.dtype.kind == "f":
        return np.isnan(series)
    if type(series) is np.ndarray and series.dtype.kind == "f":
        return np.asarray(np.isnan(series))
    import pandas as pd

    masked = np.ma.getmaskarray(series) if isinstance(series, np.ma.MaskedArray) else False
    return np.asarray(pd.isna(series) | masked)


def rows_where(series: Any, wanted: np.ndarray) -> Any:
    return series.filter(wanted) if _is_polars(series) else series[wanted]


def numbers(series: Any) -> tuple[Column, str | None]:
    """A numeric, boolean or time column, in place where it can be, and its unit if it is a time."""
    if type(series) is np.ndarray and series.dtype.kind in "fiub":
        return Column(series), None
    missing = None
    if isinstance(series, np.ma.MaskedArray):
        values, missing = series.data, np.ma.getmaskarray(series)
    elif _is_polars(series):
        values, missing = _polars_values(series)
    else:
        values = series
    if not isinstance(values, np.ndarray) or values.dtype.kind == "O":
        values, nulls = _pandas_values(values)
        missing = nulls if missing is None else missing | nulls
    if values.dtype.kind not in "Mm":
        return Column(values, missing), None
    unit, step = (DAYS, "D") if values.dtype.kind == "M" else (SECONDS, "s")
    if np.datetime_data(values.dtype)[0] not in (step, "s", "ms", "us", "ns"):
        values = values.astype(f"{values.dtype.char}8[s]")
    ticks = int(np.ones(1, f"m8[{step}]").astype(values.dtype.str.replace("M", "m")).view(np.int64)[0])
    missing = np.isnat(values) if missing is None else np.isnat(values) | missing
    return Column(values.view(np.int64), missing if missing.any() else None, ticks), unit


def _polars_values(series: Any) -> tuple[np.ndarray, np.ndarray | None]:
    import polars as pl

    if series.dtype == pl.Time:
        series = series.to_physical().cast(pl.Duration("ns"))
    elif isinstance(series.dtype, pl.Decimal | pl.Null) or str(series.dtype).endswith("Int128"):
        whole = series.dtype.is_integer() or getattr(series.dtype, "scale", None) == 0
        exact = series.cast(pl.Int64, strict=False) if whole else None
        fits = exact is not None and exact.null_count() == series.null_count()
        series = exact if fits else series.cast(pl.Float64)
    if series.null_count() and len(series) >= _WORTH_A_VIEW and type(series.dtype).__name__ in _VIEWABLE:
        return _arrow_buffers(series)
    if series.null_count() and (series.dtype.is_integer() or series.dtype == pl.Boolean):
        return series.fill_null(strategy="zero").to_numpy(), series.is_null().to_numpy()
    return series.to_numpy(), None


def _arrow_buffers(series: Any) -> tuple[np.ndarray, np.ndarray]:
    """The values in place, and their nulls. Polars itself would copy them, at the cost of the whole pass."""
    import nanoarrow

    (chunk,) = nanoarrow.c_array_stream(series.rechunk())
    valid, values = chunk.view().buffers
    rows = slice(chunk.offset, chunk.offset + len(chunk))
    nulls = np.unpackbits(~np.frombuffer(valid, np.uint8), bitorder="little")
    return np.frombuffer(values, type(series.dtype).__name__.lower())[rows], nulls[rows].view(bool)


def _pandas_values(values: Any) -> tuple[np.ndarray, np.ndarray]:
    """Nullable, zoned and Arrow-backed columns, and arrays of Python objects."""
    import pandas as pd

    series = pd.Series(values, copy=False)
    missing = series.isna().to_numpy()
    if series.dtype.kind == "O":
        inferred = pd.api.types.infer_dtype(series, skipna=True)
        if inferred.startswith("date"):
            series = pd.to_datetime(series, utc=True)
        elif inferred.startswith("timedelta"):
            series = pd.to_timedelta(series)
        else:
            filled = series.to_numpy(object, na_value=0) if missing.any() else series.to_numpy(object)
            exact = np.array(filled.tolist()) if inferred == "integer" else filled
            return (exact.astype(np.float64) if exact.dtype.kind == "O" else exact), missing
    if series.dtype.kind in "Mm":
        series = series.dt.tz_convert(None) if getattr(series.dt, "tz", None) else series
        unit = getattr(series.dtype, "numpy_dtype", series.dtype)
        return series.to_numpy(unit, na_value=np.array("NaT", unit)[()]), missing
    stored = getattr(series.dtype, "numpy_dtype", None) or series.dtype.subtype
    return series.to_numpy(stored, na_value=stored.type(0)), missing


def labels(series: Any) -> Labels:
    """Any column as labels."""
    if len(series) == 0:
        return Labels(np.empty(0, np.int32), ())
    kind = kind_of(series)
    if kind is Kind.NUMBER and (found := _whole_labels(numbers(series)[0])):
        return found
    if _is_polars(series):
        return _polars_labels(series, kind)
    import pandas as pd

    if kind is Kind.CATEGORY:
        declared = tuple(map(as_level, series.cat.categories))
        return _sorted(series.cat.codes.to_numpy(), declared)._replace(declared=declared)
    try:
        codes, values = pd.factorize(series.data if isinstance(series, np.ma.MaskedArray) else series)
    except TypeError as error:
        raise ComomentError(
            f"A column's cells cannot be labels ({error}). Give one value in each cell."
        ) from None
    codes[np.ma.getmaskarray(series) if isinstance(series, np.ma.MaskedArray) else []] = -1
    return _sorted(codes, values if values.dtype.kind in "Mm" else values.tolist())


def _whole_labels(column: Column) -> Labels | None:
    """Integers in a narrow range index a table directly, which is quicker than hashing them."""
    values = column.values
    if values.dtype.kind == "f" or column.missing is not None:
        return None
    low, high = int(values.min()), int(values.max())
    if high - low > 4 * len(values) + 1024 or high >= 2**63:
        return None
    return dense(values if low == 0 else np.subtract(values, low, dtype=np.int64), range(low, high + 1))


def dense(codes: np.ndarray, values: Sequence[Any]) -> Labels:
    """Drop the values that no row has."""
    present = np.zeros(len(values) + 1, bool)
    present[codes] = True
    used = np.flatnonzero(present[:-1])
    if len(used) == len(values):
        return Labels(codes, values)
    places = np.full(len(present), -1, np.int32)
    places[used] = np.arange(len(used))
    kept = (
        (used + values.start).tolist() if isinstance(values, range) else [values[at] for at in used.tolist()]
    )
    return Labels(places[codes], kept)


def _polars_labels(series: Any, kind: Kind) -> Labels:
    import polars as pl

    series = series.fill_nan(None) if series.dtype.is_float() else series
    if kind in (Kind.TEXT, Kind.CATEGORY):
        # The first rows usually have every level, which saves hashing all the rows twice.
        for sample in (series.head(_SAMPLE), series):
            values = sample.unique().drop_nulls().cast(pl.String).sort()
            if sample is series or len(values) < _SAMPLE // 20:
                codes = series.cast(pl.Enum(values), strict=False).to_physical().cast(pl.Int32)
                if codes.null_count() == series.null_count():
                    break
    else:
        values = series.unique().drop_nulls()
        codes = series.replace_strict(
            values, pl.int_range(len(values), eager=True), default=None, return_dtype=pl.Int32
        )
    places = (codes.fill_null(-1) if codes.null_count() else codes).to_numpy()
    levels = values.to_list()
    if getattr(values.dtype, "time_unit", None) == "ns":  # Python's times stop at microseconds
        import pandas as pd

        exact = pd.Timedelta if values.dtype == pl.Duration else pd.Timestamp
        extra = (values.to_physical() % 1000).to_list()
        zone = {"tz": values.dtype.time_zone} if values.dtype == pl.Datetime else {}
        levels = [
            exact(t, **zone) if more else level for level, t, more in zip(levels, values.to_physical(), extra)
        ]
    found = Labels(places, levels) if values.dtype == pl.String else _sorted(places, levels)
    return (
        found._replace(declared=tuple(series.dtype.categories))
        if isinstance(series.dtype, pl.Enum)
        else found
    )


def _sorted(codes: np.ndarray, values: Sequence[Any]) -> Labels:
    levels = [value if type(value) in (str, int) else as_level(value) for value in values]
    if len({isinstance(level, str) for level in levels}) > 1:
        levels = list(map(str, levels))
    distinct = sorted(set(levels))
    places = dict(zip(distinct, range(len(distinct))))
    return dense(np.array([*map(places.__getitem__, levels), -1], np.int32)[codes], distinct)
