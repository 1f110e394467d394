"""Tables that are already in memory."""

import collections
import functools
import itertools
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from comoment._cached import cached_property
from comoment._errors import ComomentError
from comoment._reading import Reading
from comoment._sources.base import Batch as Batch
from comoment._sources.base import Kind
from comoment._sources.dates import are_dates, as_dates, first_cells
from comoment._sources.series import (
    Dual,
    are_floats,
    as_series,
    in_place,
    is_empty,
    is_from,
    kind_of,
    kind_of_type,
    numbers,
)
from comoment._sources.typed import TypedSource, reading_of

_WIDE = 64  # columns, from which it is quicker to ask a frame for all its types at once


class TableSource(TypedSource):
    """One table. `column(label)` gives a column, and `index` is the pandas index that its rows have."""

    def __init__(self, labels: Iterable[Any], column: Callable[[Any], Any], index: Any = None) -> None:
        self._labels, self._column = list(labels), column
        super().__init__(list(map(str, self._labels)))
        self._series: Batch = {}
        self._converted: set[str] = set()
        self._index, self._index_owner = index, "the data"

    def series(self, name: str) -> Any:
        series = self._series.get(name)
        if series is None:
            if self._repeated:
                self.check_distinct([name])
            series = self._values(name)
            if not are_floats(series):
                series = _converted(series, name)
                self._converted.add(name)
            self._series[name] = series
        return series

    def in_doubt(self, names: list[str]) -> list[str]:
        """Of some columns that a pass will read, those that might not be numbers. Most are plain floats."""
        if len(names) >= _WIDE:
            return names
        for name in names:
            self.series(name)
        return [name for name in names if name in self._converted]

    def batch(self, names: Sequence[str]) -> Batch:
        made = self._series
        batch = {name: made[name] if name in made else self.series(name) for name in names}
        if len(set(map(len, batch.values()))) > 1:
            (short, few), *_, (long, many) = sorted(batch.items(), key=lambda item: len(item[1]))
            raise ComomentError(
                f'The columns differ in length: "{short}" has {len(few):,} rows and "{long}" has {len(many):,}. '
                "Give one value for each row, with NaN or None where it is missing."
            )
        return batch

    def block(self, names: Sequence[str]) -> np.ndarray:
        """Numeric columns as one array of floats, rows by columns, with NaN for what is missing."""
        floats = self.floats(names)
        return block_of(self.batch(names).values()) if floats is None else floats

    def floats(self, names: Sequence[str]) -> np.ndarray | None:
        """The same, if they all have one type of float and it takes no work for each: then nothing is rounded."""
        return None

    def stated_kind(self, name: str) -> Kind:
        series = self.series(name)
        if type(series) is Dual:
            return kind_of(series.labels)
        # A column of nothing but None has no type. As text, it stays out of the default columns.
        if type(series) is np.ndarray and series.dtype.kind == "O" and is_empty(series):
            return Kind.TEXT
        return kind_of(series)

    def floats_among(self, names: Sequence[str]) -> Sequence[str]:
        """As many of some columns as `floats` can give together."""
        return names if names and self.floats(names[:1]) is not None else ()

    def read(self, names: Sequence[str], labels: Collection[str]) -> Generator[Batch, None, None]:
        yield self.batch(names)

    def tables(self, names: Sequence[str], labels: Collection[str] = ()) -> Iterator[Batch]:
        return self.read(names, labels)

    def reading(self, names: Sequence[str]) -> Reading:
        return Reading(columns={name: reading_of(self.series(name)) for name in names})

    def expected_rows(self) -> int | None:
        return next(map(len, self._series.values()), None)

    def check_index(self, index: Any, owner: str) -> None:
        """Rows are paired by position, so pandas labels that say otherwise must not pass in silence."""
        if self._index is None:
            self._index, self._index_owner = index, owner
        elif not (index is self._index or index.equals(self._index)):
            raise ComomentError(
                f"The pandas indexes of {self._index_owner} and {owner} differ, so their rows may not match. "
                "Align them first, or pass .to_numpy() to pair the rows by position."
            )

    def _kind(self, name: str) -> Kind:
        kind = self.stated_kind(name)
        return kind_of(self.series(name)) if kind is Kind.TEXT else kind

    def _values(self, name: str) -> Any:
        values = self._column(self._labels[self._places[name]])
        if type(values) is not np.ndarray and is_from(values, "pandas", "Series"):
            self.check_index(values.index, f'"{name}"')
        return values

    def _places_of(self, names: Sequence[str]) -> slice | np.ndarray:
        """Where some columns are: as a slice if they are side by side, so that taking them copies nothing."""
        self.check_distinct(names)
        places = np.fromiter(map(self._places.__getitem__, names), np.intp, len(names))
        return slice(places[0], places[-1] + 1) if (np.diff(places) == 1).all() else places


def _converted(values: Any, name: str) -> Any:
    series = as_series(values, name)
    is_text = type(series) is not Dual and kind_of(series) is Kind.TEXT
    return as_dates(series, name) if is_text and are_dates(first_cells(series)) else series


def block_of(columns: Iterable[Any]) -> np.ndarray:
    """Numeric series side by side. They stay in single precision if all have it, so that it is known."""
    values = [numbers(series)[0] for series in columns]
    is_single = all(column.values.dtype == np.float32 for column in values)
    return np.array([column.floats() for column in values], np.float32 if is_single else np.float64).T


class _ArrayTable(TableSource):
    """A 2-D array, whose columns are named by their places."""

    def __init__(self, array: np.ndarray, prefix: str) -> None:
        super().__init__([f"{prefix}{place}" for place in range(array.shape[1])], array.__getitem__)
        self._array, self._stated = array, kind_of_type(array.dtype)

    def stated_kind(self, name: str) -> Kind:
        return self._stated or super().stated_kind(name)

    def floats(self, names: Sequence[str]) -> np.ndarray | None:
        if type(self._array) is np.ndarray and self._array.dtype in (np.float32, np.float64):
            return self._array[:, self._places_of(names)]
        return None

    def _values(self, name: str) -> Any:
        return self._array[:, self._places[name]]


class _FrameTable(TableSource):
    """A pandas or Polars frame, which knows the types of its columns without making them."""

    _frame: Any

    @cached_property
    def _dtypes(self) -> list[Any]:
        return list(self._frame.dtypes)

    def stated_kind(self, name: str) -> Kind:
        if len(self._places) >= _WIDE and name not in self.index_columns:
            return kind_of_type(self._dtypes[self._places[name]]) or super().stated_kind(name)
        return super().stated_kind(name)

    def floats_among(self, names: Sequence[str]) -> Sequence[str]:
        by_type = collections.defaultdict(list)
        for name in names:
            if name not in self.index_columns:
                by_type[self._dtypes[self._places[name]]].append(name)
        return super().floats_among(max(by_type.values(), key=len, default=[]))

    def _are_floats(self, names: Sequence[str], doubles: Any, singles: Any) -> bool:
        if self.index_columns and not set(self.index_columns).isdisjoint(names):
            return False
        dtypes = set(map(self._dtypes.__getitem__, map(self._places.__getitem__, names)))
        return dtypes in ({doubles}, {singles})


class PandasTable(_FrameTable):
    """The named levels of its index follow its columns."""

    def __init__(self, frame: Any) -> None:
        self._frame, labels = frame, frame.columns.tolist()
        levels = [name for name in frame.index.names if name is not None]
        if levels:
            taken = set(map(str, labels))
            self.index_columns = [name for name in map(str, levels) if name not in taken]
        super().__init__([*labels, *self.index_columns], frame.__getitem__, frame.index)

    def floats(self, names: Sequence[str]) -> np.ndarray | None:
        if self._are_floats(names, np.dtype(np.float64), np.dtype(np.float32)):
            return np.asarray(self._frame.iloc[:, self._places_of(names)])
        return None

    def _values(self, name: str) -> Any:
        if name in self.index_columns:
            level = list(map(str, self._frame.index.names)).index(name)
            return self._frame.index.get_level_values(level)
        # Making a Series of each column would take longer than all the rest of a small fit.
        if array_at := getattr(self._frame, "_get_column_array", None):
            return array_at(self._places[name])
        return self._frame.iloc[:, self._places[name]]


class _PolarsTable(_FrameTable):
    def __init__(self, frame: Any) -> None:
        self._frame = frame
        super().__init__(frame.columns, frame.get_column)

    def floats(self, names: Sequence[str]) -> np.ndarray | None:
        import polars as pl

        if self._are_floats(names, pl.Float64(), pl.Float32()):
            return self._frame[:, self._places_of(names)].to_numpy()  # type: ignore[no-any-return]
        return None

    def _values(self, name: str) -> Any:
        return in_place(self._column(name))


def as_table(data: Any, prefix: str = "x") -> TableSource | None:
    """A source for any eager table, or None for something else."""
    if type(data) is dict:
        return TableSource(data, data.__getitem__)
    if isinstance(data, np.ndarray):
        return _array_table(data, prefix)
    if is_from(data, "pandas", "DataFrame"):
        return PandasTable(data)
    if is_from(data, "polars", "DataFrame"):
        return _PolarsTable(data)
    if is_from(data, "pyarrow", "Table", "RecordBatch"):
        from comoment._sources.arrow import ArrowColumns

        columns = ArrowColumns(data.schema, data.__len__)
        table = TableSource(columns.names, functools.partial(columns.series, data))
        table.index_columns = columns.index_columns
        return table
    if isinstance(data, Mapping):
        return TableSource(data, data.__getitem__)
    if isinstance(data, list | tuple) and _are_records(data):
        names = dict.fromkeys(itertools.chain.from_iterable(data))
        return TableSource(names, lambda name: [row.get(name) for row in data])
    return None


def _array_table(array: np.ndarray, prefix: str) -> TableSource:
    if array.dtype.names:
        return TableSource(array.dtype.names, array.__getitem__)
    if array.ndim != 2:
        raise ComomentError(
            f"The data is an array of shape {array.shape}. Give a 2-D array: rows by columns."
        )
    return _ArrayTable(array if isinstance(array, np.ma.MaskedArray) else np.asarray(array), prefix)


def _are_records(rows: Sequence[Any]) -> bool:
    """A dict of single values is a row; a dict of columns is a table."""
    if not (rows and all(isinstance(row, Mapping) for row in rows) and rows[0]):
        return False
    return all(isinstance(value, str) or not np.iterable(value) for value in rows[0].values())
