"""One column of a batch, from any library, as numbers or as labels.

A series is a 1-D NumPy array, a pandas extension array, a Polars series, a `Coded` or a `Dual`. `as_series` makes
one. Other packages use only `len` and the functions here, so that they need not know which it is.
"""

from comoment._sources.series.convert import as_series
from comoment._sources.series.forms import (
    Coded,
    Dual,
    absent,
    are_floats,
    blanked,
    cut,
    in_place,
    is_empty,
    is_from,
    is_polars,
    is_read_in_place,
    python_values,
    rows_at,
    rows_where,
)
from comoment._sources.series.kinds import kind_of, kind_of_type
from comoment._sources.series.levels import Labels, dense, labels, short_texts
from comoment._sources.series.numeric import DAYS, SECONDS, chunks_of, numbers

__all__ = [
    "DAYS",
    "SECONDS",
    "Coded",
    "Dual",
    "Labels",
    "absent",
    "are_floats",
    "as_series",
    "blanked",
    "chunks_of",
    "cut",
    "dense",
    "in_place",
    "is_empty",
    "is_from",
    "is_polars",
    "is_read_in_place",
    "kind_of",
    "kind_of_type",
    "labels",
    "numbers",
    "python_values",
    "rows_at",
    "rows_where",
    "short_texts",
]
