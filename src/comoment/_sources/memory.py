"""Tables that are already in memory, lazy Polars queries, and iterables of tables."""

import copy
import functools
import itertools
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from comoment._errors import ComomentError, listed
from comoment._sources.base import Kind, Source
from comoment._sources.series import absent, as_series, cut, is_from, kind_of

Batch = dict[str, Any]  # series of one length, by name
_LOOK_AHEAD = 16  # tables of a stream


class _Schema(Mapping[str, Kind]):
    """Looks only at the columns that are asked about."""

    def __init__(self, names: Collection[str], series: Callable[[str], Any]) -> None:
        self._names, self._series = names, series

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __getitem__(self, name: str) -> Kind:
        return kind_of(self._series(name))


class TableSource(Source):
    """One table."""

    def __init__(self, labels: Iterable[Any], column: Callable[[Any], Any], indexed: Any = None) -> None:
        labels = list(labels)
        self._labels, self._column = dict(zip(map(str, labels), labels)), column
        self._repeated = _repeats(list(map(str, labels))) if len(self._labels) < len(labels) else []
        self._series: Batch = {}
        self._indexed: dict[str, Any] = {} if indexed is None else {"the data": indexed}

    @property
    def schema(self) -> Mapping[str, Kind]:  # type: ignore[override]
        return _Schema(self._labels, self.series)

    def series(self, name: str) -> Any:
        if name not in self._series:
            if name in self._repeated:
                raise ComomentError(f'The data has several columns named "{name}". Rename all but one.')
            values = self._column(self._labels[name])
            if type(values) is not np.ndarray and is_from(values, "pandas", "Series"):
                self.check_index(values.index, f'"{name}"')
            self._series[name] = as_series(values, name)
        return self._series[name]

    def check_index(self, index: Any, owner: str) -> None:
        """Rows are paired by position, so pandas labels that say otherwise must not pass in silence."""
        other, known = next(iter(self._indexed.items()), (owner, index))
        if not (index is known or index.equals(known)):
            raise ComomentError(
                f"The pandas indexes of {other} and {owner} differ, so their rows may not match. Align them "
                "first, or pass .to_numpy() to pair the rows by position."
            )
        self._indexed.setdefault(other, known)

    def batch(self, names: Sequence[str]) -> Batch:
        batch = {name: self.series(name) for name in names}
        if len(set(map(len, batch.values()))) > 1:
            (short, few), *_, (long, many) = sorted(batch.items(), key=lambda item: len(item[1]))
            raise ComomentError(
                f'The columns differ in length: "{short}" has {len(few):,} rows and "{long}" has {len(many):,}. '
                "Give one value for each row, with NaN or None where it is missing."
            )
        return batch

    def tables(self, names: Sequence[str], labels: Collection[str] = ()) -> Iterator[Any]:
        yield self.batch(names)

    def expected_rows(self) -> int | None:
        return next(map(len, self._series.values()), None)


def _repeats(names: list[str]) -> list[str]:
    return [a for a, b in itertools.pairwise(sorted(names)) if a == b]


def as_table(data: Any, prefix: str = "x") -> TableSource | None:
    """A source for any eager table, or None for something else."""
    if isinstance(data, Mapping):
        return TableSource(data, data.__getitem__)
    if isinstance(data, np.ndarray):
        if data.dtype.names:
            return TableSource(data.dtype.names, data.__getitem__)
        if data.ndim != 2:
            raise ComomentError(
                f"The data is an array of shape {data.shape}. Give a 2-D array: rows by columns."
            )
        columns = (data if np.ma.isMaskedArray(data) else np.asarray(data)).T
        return as_table({f"{prefix}{place}": column for place, column in enumerate(columns)})
    if is_from(data, "pandas", "DataFrame"):
        return TableSource(data.columns.tolist(), data.__getitem__, data.index)
    if is_from(data, "polars", "DataFrame"):
        return TableSource(data.columns, data.get_column)
    if is_from(data, "pyarrow", "Table", "RecordBatch"):
        return TableSource(data.schema.names, data.column)
    if (
        isinstance(data, list | tuple)
        and data
        and _is_record(data[0])
        and all(isinstance(row, Mapping) for row in data)
    ):
        names = dict.fromkeys(itertools.chain.from_iterable(data))
        return TableSource(names, lambda name: [row.get(name) for row in data])
    return None


def _is_record(row: Any) -> bool:
    """A dict of single values is a row; a dict of columns is a table."""
    return (
        isinstance(row, Mapping)
        and bool(row)
        and all(isinstance(v, str) or not np.iterable(v) for v in row.values())
    )


class LazySource(Source):
    label = "the query"

    def __init__(self, frame: Any) -> None:
        from comoment._sources.polars import kinds

        self._frame, self.schema = frame, kinds(frame.collect_schema())

    def tables(self, names: Sequence[str], labels: Collection[str] = ()) -> Iterator[Any]:
        import polars as pl

        from comoment._sources.polars import stream

        try:
            yield from stream(self._frame.select(pl.selectors.by_name(names)))
        except pl.exceptions.PolarsError as error:
            raise ComomentError(f"Polars could not run the query: {error}") from error


class IterableSource(Source):
    """Tables one after another. The first gives the schema, but later ones type its empty columns."""

    reuses_memory = True

    def __init__(self, tables: Iterable[Any]) -> None:
        self._tables, rest = tables, iter(tables)
        self.rereadable = rest is not tables
        first = next(rest, None)
        if first is None:
            raise ComomentError(
                "The data is an iterable with no tables in it. If it was read before, make it anew."
            )
        self._first, self._ahead, self._rest = _table(first, 1), deque([first]), rest
        self.schema = _Schema(self._first.schema, functools.cache(self._filled))

    def _leading(self) -> Iterator[Any]:
        """All of a list, or the first few of a stream, which are kept for the pass."""
        if isinstance(self._tables, Sequence):
            yield from self._tables
            return
        for place in range(_LOOK_AHEAD if self._ahead else 0):
            if place == len(self._ahead):
                self._ahead[-1] = copy.deepcopy(self._ahead[-1])  # the next may reuse its memory
                self._ahead.extend(itertools.islice(self._rest, 1))
            if place == len(self._ahead):
                return
            yield self._ahead[place]

    def _filled(self, name: str) -> Any:
        """The column, from the first table in which it has a value."""
        for number, data in enumerate(self._leading(), 1):
            table = _table(data, number)
            if name in table.schema:
                series = table.series(name)
                if not (absent(cut(series, 0, 64)).all() and absent(series).all()):
                    return series
        return self._first.series(name)

    def tables(self, names: Sequence[str], labels: Collection[str] = ()) -> Iterator[Any]:
        held = (self._ahead.popleft() for _ in range(len(self._ahead)))
        tables = itertools.chain(held, self._rest) if self._ahead else self._tables
        for number, data in enumerate(tables, 1):
            table = _table(data, number)
            if lacking := [name for name in names if name not in table.schema]:
                raise ComomentError(
                    f"Table {number:,} of the data lacks {listed(lacking)}. Give each the same columns."
                )
            yield table.batch(names)


def _table(data: Any, number: int) -> TableSource:
    table = as_table(data)
    if table is None:
        raise ComomentError(
            f"Item {number:,} of the data is a {type(data).__name__}, not a table. Give data frames, dicts of "
            "columns or 2-D arrays; for a list of rows, pass numpy.array(rows)."
        )
    return table
