"""Make a series from a column of any library."""

import json
from typing import Any

import numpy as np

from comoment._errors import ComomentError
from comoment._moments.labels import as_levels
from comoment._sources.series.forms import Coded, Dual, in_place, is_from, is_polars, python_values

_FEW_ROWS = 1000  # So little text is quicker to handle as Python strings than through its own library.


def as_series(values: Any, name: str) -> Any:
    """The column without a copy, wherever its type allows."""
    if type(values) is not np.ndarray:
        if is_polars(values):
            return _from_polars(values)
        if type(values) in (Coded, Dual):
            return values
        if is_from(values, "pandas", "Series", "Index"):
            return _from_pandas(values.array)
        if is_from(values, "pandas.api.extensions", "ExtensionArray"):
            return _from_pandas(values)
        if is_from(values, "pyarrow", "Array", "ChunkedArray"):
            return from_arrow(values)
        if not np.ma.isMaskedArray(values):
            values = _from_python(values)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim != 1:
        raise ComomentError(f'Column "{name}" has shape {values.shape}. Give one value for each row.')
    return values


def _from_python(values: Any) -> np.ndarray:
    if not isinstance(values, list | tuple):
        return np.asarray(values)
    if values and type(values[0]) is str:
        return np.fromiter(values, object, len(values))
    try:
        array = np.asarray(values)
    except ValueError:  # lists of unequal length, which `kind_of` will not take for numbers
        return np.fromiter(values, object)
    return np.array(values, object) if array.dtype.kind == "U" else array  # NumPy would turn NaN into "nan"


def _from_pandas(array: Any) -> Any:
    dtype = array.dtype
    match type(dtype).__name__:
        case "CategoricalDtype":
            levels = as_levels(dtype.categories.tolist())
            return Coded(array.codes, levels, levels)
        case "ArrowDtype":
            return from_arrow(array.__arrow_array__())
        case "StringDtype" if len(array) > _FEW_ROWS and dtype.storage != "python":
            return array
        case "StringDtype" | "NumpyEADtype" | "SparseDtype":
            return np.asarray(array)
    return np.asarray(array) if isinstance(dtype, np.dtype) else array


def _from_polars(series: Any) -> Any:
    dtype = series.dtype
    match type(dtype).__name__:
        case "Null" if len(series):
            return np.full(len(series), None)
        case "String" if series.null_count() < len(series) <= _FEW_ROWS:
            return np.fromiter(series.to_list(), object, len(series))
        case "Extension":
            return _from_extension(series.ext.storage(), dtype.ext_name(), dtype.ext_metadata())
    return in_place(series)


def _from_extension(stored: Any, name: str, details: str | bytes | None) -> Any:
    """Arrow's extension types, in which pandas saves periods and intervals. `stored` is a Polars series."""
    if name == "arrow.bool8":
        return stored.cast(bool)
    if name not in ("pandas.period", "pandas.interval"):
        return in_place(stored)
    import pandas as pd

    described = json.loads(details or "")
    if name == "pandas.period":
        ordinals = stored.fill_null(pd.NaT.value).to_numpy()
        return pd.arrays.PeriodArray(ordinals, dtype=pd.PeriodDtype(described["freq"]))
    left, right = (stored.struct.field(end).to_numpy() for end in ("left", "right"))
    return pd.arrays.IntervalArray.from_arrays(left, right, closed=described["closed"])


class _Stream:
    """An Arrow array that Polars takes in one call. Knowing it for PyArrow's, it would make one for each chunk."""

    def __init__(self, values: Any) -> None:
        self.__arrow_c_stream__ = values.__arrow_c_stream__


def from_arrow(values: Any, metadata: dict[bytes, bytes] | None = None, is_ordered: bool = False) -> Any:
    """An Arrow array as a series. `metadata` is its field's. `is_ordered` makes a dictionary's order count."""
    import pyarrow as pa

    values = values if isinstance(values, pa.ChunkedArray) else pa.chunked_array([values])
    dtype, metadata = values.type, metadata or {}
    if pa.types.is_dictionary(dtype):
        return _from_dictionary(values, metadata, is_ordered or dtype.ordered)
    is_number = pa.types.is_floating(dtype) or pa.types.is_integer(dtype)
    if is_number and values.num_chunks == 1 and not (values.null_count or metadata):
        return values.chunk(0).to_numpy()
    if pa.types.is_run_end_encoded(dtype):
        import pyarrow.compute

        return from_arrow(pyarrow.compute.run_end_decode(values))
    if pa.types.is_decimal256(dtype):
        return np.array(values.to_pylist(), object) if len(values) else np.empty(0)
    if pa.types.is_timestamp(dtype) and (dtype.tz or "").startswith(("+", "-")):
        return values.to_pandas().array  # Polars has no zone for an offset such as +05:30.
    extension = metadata.get(b"ARROW:extension:name", b"").decode()
    if pa.types.is_interval(dtype) or (pa.types.is_nested(dtype) and extension != "pandas.interval"):
        return np.empty(len(values), "V0")  # of no use, and Polars cannot take all such types
    import polars as pl

    try:
        series = pl.Series(_Stream(values)) if is_number else pl.from_arrow(values, rechunk=False)
    except pl.exceptions.ComputeError:
        if not pa.types.is_timestamp(dtype):
            raise
        # A zone that only Java knows, such as GMT+05:30. The instants are the same in any.
        series = pl.from_arrow(values.cast(pa.timestamp(dtype.unit, "UTC")))
    if extension:
        return _from_extension(series, extension, metadata.get(b"ARROW:extension:metadata"))
    return _from_polars(series)


def _from_dictionary(values: Any, metadata: dict[bytes, bytes], is_ordered: bool) -> Coded:
    import pyarrow as pa

    places: dict[Any, int] = {}
    parts = [np.empty(0, np.int32)]
    known, new_codes = None, parts[0]
    for chunk in values.chunks:  # Each may have a dictionary of its own.
        if known is None or not chunk.dictionary.equals(known):
            known = chunk.dictionary
            cells = python_values(from_arrow(known, metadata))
            own = [-1 if cell is None else places.setdefault(cell, len(places)) for cell in cells]
            new_codes = np.array([*own, -1], np.int32)
        codes = chunk.indices.cast(pa.int32()).fill_null(-1) if chunk.null_count else chunk.indices
        parts.append(new_codes[codes.to_numpy()])
    levels = as_levels(list(places))
    return Coded(np.concatenate(parts), levels, levels if is_ordered else ())
