"""Recognize what was passed as `data`."""

import os
from collections.abc import Iterable
from typing import Any

from comoment._errors import ComomentError
from comoment._sources.base import Source
from comoment._sources.iterables import IterableSource
from comoment._sources.memory import as_table
from comoment._sources.series import is_from


def is_paths(data: Any) -> bool:
    if isinstance(data, list | tuple):
        return bool(data) and all(isinstance(item, str | os.PathLike) for item in data)
    return isinstance(data, str | os.PathLike)


def open_source(data: Any) -> Source:
    """Any rows as a source. Summaries are not rows; the caller deals with them first."""
    if isinstance(data, Source):
        return data
    if (table := as_table(data)) is not None:
        return table
    if is_paths(data):
        from comoment._sources.files import file

        return file(data)
    if is_from(data, "polars", "LazyFrame"):
        from comoment._sources.polars import LazySource

        return LazySource(data)
    if is_from(data, "pandas", "Series") or is_from(data, "polars", "Series"):
        return open_source({data.name or "x": data})
    if is_from(data, "duckdb", "DuckDBPyRelation"):
        from comoment._sources.sql import sql

        return sql("the relation", data)
    if is_from(data, "dask.dataframe", "DataFrame", "Series"):
        from comoment._sources.dask import DaskSource

        return DaskSource(data if data.ndim == 2 else data.to_frame(data.name or "x"))
    if is_from(data, "pyspark.pandas", "DataFrame"):
        from comoment._sources.spark import SparkSource

        return SparkSource.of_pandas(data)
    if is_from(data, "pyspark.sql", "DataFrame"):
        from comoment._sources.spark import SparkSource

        return SparkSource(data)
    if hasattr(data, "__arrow_c_stream__") or is_from(data, "pyarrow.dataset", "Dataset", "Scanner"):
        from comoment._sources.arrow import open_arrow

        return open_arrow(data)
    if isinstance(data, Iterable):
        return IterableSource(data)
    raise ComomentError(
        f"The data is a {type(data).__name__}, which comoment cannot read. Give a data frame, a dict of columns, "
        "a 2-D array, a path, an iterable of tables or a summary."
    )
