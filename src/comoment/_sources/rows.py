"""A few rows as Python values."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from comoment._sources.base import Source
from comoment._sources.batches import tables
from comoment._sources.series import cut


def read_rows(
    source: Source, names: Sequence[str], limit: int, labels: Sequence[str] = ()
) -> dict[str, list[Any]]:
    """The first `limit` + 1 rows at most, so that the caller can tell if there are more. Missing is None."""
    columns: dict[str, list[Any]] = {name: [] for name in names}
    for start, table in tables(source, names, labels):
        for name, series in table.items():
            columns[name] += _values(cut(series, 0, limit + 1 - start))
        if len(columns[names[0]]) > limit:
            break
    return columns


def _values(series: Any) -> list[Any]:
    if isinstance(series, np.ndarray):
        values = series.tolist()
    else:
        values = (
            series.to_list()
            if hasattr(series, "n_chunks")
            else series.to_numpy(object, na_value=None).tolist()
        )
    return [None if type(value).__name__ == "NAType" or value != value else value for value in values]
