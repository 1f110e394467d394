"""Stream a lazy Polars query, and name the kinds of its columns."""

from collections.abc import Generator, Mapping

import polars as pl

from comoment._sources.base import Kind


def stream(frame: pl.LazyFrame) -> Generator[pl.DataFrame, None, None]:
    """The rows of a query in order, a bounded number at a time.

    Polars marks `collect_batches` as unstable, so this is its only caller. The query runs a few batches
    ahead of the consumer and no further, and it stops when this generator is closed or dropped.
    """
    yield from frame.collect_batches(lazy=True, engine="streaming")


def kind_of(dtype: pl.DataType) -> Kind:
    """What a column of this type holds."""
    if dtype.is_numeric():
        return Kind.NUMBER
    if dtype.is_temporal():
        return Kind.TIME
    if isinstance(dtype, pl.Categorical | pl.Enum):
        return Kind.CATEGORY
    if dtype == pl.Boolean:
        return Kind.BOOLEAN
    return Kind.TEXT if dtype == pl.String else Kind.OTHER


def kinds(schema: Mapping[str, pl.DataType]) -> dict[str, Kind]:
    """What each column of a Polars schema holds."""
    return {name: kind_of(dtype) for name, dtype in schema.items()}
