"""The one mapping from types to kinds. Arrow, Spark and database types reach it as the series that they give."""

import functools
from typing import Any

import numpy as np

from comoment._reading import Kind
from comoment._sources.series.forms import Coded, Dual, absent

# For each kind: NumPy's letters, which pandas shares; classes of Polars and pandas types; classes of Python values.
_TYPE_NAMES = {
    Kind.NUMBER: "f i u   NumericType   int float Decimal Fraction number",
    Kind.BOOLEAN: "b   Boolean   bool",
    Kind.TIME: "M m   TemporalType PeriodDtype   date time timedelta datetime64 timedelta64 Period",
    Kind.CATEGORY: "Categorical Enum CategoricalDtype",
    Kind.TEXT: "U S T   String Binary Null StringDtype IntervalDtype   str bytes UUID Interval tuple list",
    Kind.OTHER: "complex complexfloating",
}
_KINDS = {name: kind for kind, names in _TYPE_NAMES.items() for name in names.split()}


@functools.cache
def _kind_of_class(cls: type) -> Kind | None:
    return next((_KINDS[base.__name__] for base in cls.__mro__ if base.__name__ in _KINDS), None)


def kind_of_type(dtype: Any) -> Kind | None:
    """What a column of a NumPy, pandas or Polars type holds, or None if only its values can tell."""
    return _KINDS.get(getattr(dtype, "kind", "")) or _kind_of_class(dtype.__class__)


def kind_of(series: Any) -> Kind:
    """What a series holds."""
    if type(series) is Coded:
        return Kind.CATEGORY
    if type(series) is Dual:
        return series.kind
    if kind := kind_of_type(series.dtype):
        return kind
    holds_objects = isinstance(series, np.ndarray) and series.dtype.kind == "O"
    return _kind_of_objects(series) if holds_objects else Kind.OTHER


def _kind_of_objects(values: np.ndarray) -> Kind:
    if len(values) and type(values[0]) is str:  # the usual case, without a look at every row
        return Kind.TEXT
    kinds = {_kind_of_class(cls) for cls in set(map(type, values[~absent(values)].tolist()))}
    if len(kinds) > 1:
        return Kind.TEXT  # Cells of mixed types can still be labels.
    if not kinds:
        return Kind.NUMBER
    return kinds.pop() or Kind.OTHER
