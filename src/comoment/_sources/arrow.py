"""Arrow tables, and streams of record batches."""

import itertools
import json
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from comoment._errors import ComomentError
from comoment._sources import series
from comoment._sources.base import Batch, Kind
from comoment._sources.dates import first_cells
from comoment._sources.series.convert import from_arrow
from comoment._sources.typed import TypedSource

CELLS = 1 << 19  # in a table: enough to repay the cost of handling one
_LOOK_AHEAD = 64  # batches of a stream that can be read only once


class PandasMetadata:
    """What pandas saves beside a table, because Arrow and Parquet types cannot say it."""

    def __init__(self, text: str | bytes | None, fields: Collection[str]) -> None:
        self.index_columns: list[str] = []
        self.ranges: dict[str, range] = {}
        """A named RangeIndex, of which no values are stored."""
        self.categories: set[str] = set()
        if text:
            try:
                self._read(json.loads(text), fields)
            except (ValueError, KeyError, TypeError, AttributeError) as error:
                raise ComomentError(
                    f"The table's pandas metadata cannot be read ({error!r}). Save the table again."
                ) from None

    def _read(self, saved: Any, fields: Collection[str]) -> None:
        for index in saved.get("index_columns", ()):
            if isinstance(index, str):
                self.index_columns.append(index)
            elif index["name"] is not None and str(index["name"]) not in fields:
                self.ranges[str(index["name"])] = range(index["start"], index["stop"], index["step"])
        for column in saved.get("columns", ()):
            if column["pandas_type"] == "categorical":
                self.categories.add(column.get("field_name", column["name"]))

    def fit_to(self, rows: Callable[[], int] | None) -> None:
        """Tools that filter a table keep its metadata, so a range of another length describes other rows."""
        self.ranges = {name: values for name, values in self.ranges.items() if rows and len(values) == rows()}

    def range_values(self, name: str, start: int, rows: int) -> np.ndarray:
        values = self.ranges[name][start : start + rows]
        return np.arange(values.start, values.stop, values.step)


def as_category(values: Any) -> series.Coded:
    """Any column as a category."""
    if type(values) is series.Coded:
        return values
    return series.Coded(*series.labels(values))


class ArrowColumns:
    """The columns of an Arrow schema, as they were in the pandas or R frame that it may have come from.

    A named RangeIndex is among them if `rows()` is the length of the table that it numbered.
    """

    def __init__(self, schema: Any, rows: Callable[[], int] | None = None) -> None:
        metadata = schema.metadata or {}
        self._schema, self._pandas = schema, PandasMetadata(metadata.get(b"pandas"), schema.names)
        self._pandas.fit_to(rows)
        self._fields = dict(zip(schema.names, schema))
        self._are_factors = b"r" in metadata
        self.names: list[str] = [*schema.names, *self._pandas.ranges]
        self.index_columns = [*self._pandas.index_columns, *self._pandas.ranges]

    def empty(self, name: str) -> Any:
        """A column without rows, which shows its kind."""
        import pyarrow as pa

        if name in self._pandas.ranges:
            return np.arange(0)
        field = self._fields[name]
        return self._converted(pa.nulls(0, field.type), field)

    def fields(self, names: Sequence[str]) -> list[str]:
        """What must be read to give these columns: at least one, which counts the rows."""
        return [name for name in names if name not in self._pandas.ranges] or self.names[:1]

    def series(self, table: Any, name: str, start: int = 0) -> Any:
        """A column of a table, which has `start` rows before it."""
        if name in self._pandas.ranges:
            return self._pandas.range_values(name, start, table.num_rows)
        return self._converted(table.column(name), self._fields[name])

    def batches(self, record_batches: Iterable[Any], names: Sequence[str]) -> Iterator[Batch]:
        """Record batches that hold `fields(names)`, as series."""
        start = 0
        for table in gathered(record_batches, self._schema):
            yield {name: self.series(table, name, start) for name in names}
            start += table.num_rows

    def _converted(self, values: Any, field: Any) -> Any:
        is_category = field.name in self._pandas.categories
        converted = from_arrow(values, field.metadata, is_category or self._are_factors)
        # Parquet keeps a category of numbers only as its values.
        return as_category(converted) if is_category else converted


def gathered(batches: Iterable[Any], schema: Any) -> Iterator[Any]:
    """Tables of a useful size. There is at least one, so that the types are known even without rows."""
    import pyarrow as pa

    waiting, cells, is_first = [], 0, True
    for batch in batches:
        waiting.append(batch)
        cells += batch.num_rows * batch.num_columns
        if cells >= CELLS:
            yield pa.Table.from_batches(waiting)
            waiting, cells, is_first = [], 0, False
    if cells:
        yield pa.Table.from_batches(waiting)
    elif is_first:
        yield pa.Table.from_batches([], schema)


class ArrowSource(TypedSource):
    """`scan(names)` gives the record batches of those columns, as often as it is called."""

    def __init__(self, schema: Any, scan: Callable[[list[str]], Iterable[Any]], label: str) -> None:
        self._columns, self._scan, self.label = ArrowColumns(schema), scan, label
        self.index_columns = self._columns.index_columns
        super().__init__(self._columns.names)

    def stated_kind(self, name: str) -> Kind:
        return series.kind_of(self._columns.empty(name))

    def read(self, names: Sequence[str], labels: Collection[str]) -> Generator[Batch, None, None]:
        yield from self._columns.batches(self._refusing(self._scan(list(names))), names)

    def _refusing(self, batches: Iterable[Any]) -> Iterator[Any]:
        import pyarrow as pa

        try:
            yield from batches
        except (pa.ArrowException, OSError) as error:
            raise ComomentError(f"Arrow could not read {self.label}: {error}. Check its source.") from error


class ArrowStream(ArrowSource):
    """Record batches that can be read only once."""

    rereadable = False

    def __init__(self, schema: Any, batches: Iterable[Any], label: str) -> None:
        super().__init__(schema, self._once, label)
        self._batches: Iterator[Any] | None = iter(batches)

    def first_texts(self, name: str) -> list[Any]:
        if self._batches is None:
            return []
        ahead, self._batches = itertools.tee(self._refusing(self._batches))
        texts = (self._columns.series(batch, name) for batch in itertools.islice(ahead, _LOOK_AHEAD))
        return next(filter(None, map(first_cells, texts)), [])

    def _once(self, names: list[str]) -> Iterator[Any]:
        if self._batches is None:
            raise ComomentError(f"The rows of {self.label} can be read only once. Make it anew.")
        batches, self._batches = self._batches, None
        return (batch.select(names) for batch in batches)


def open_arrow(data: Any) -> ArrowSource:
    """A dataset, a scanner, or any object with `__arrow_c_stream__`."""
    import pyarrow as pa

    if series.is_from(data, "pyarrow.dataset", "Dataset"):

        def scan(names: list[str]) -> Iterator[Any]:
            yield from data.to_batches(columns=names, batch_readahead=2, fragment_readahead=1)

        return ArrowSource(data.schema, scan, "the dataset")
    try:
        is_scanner = series.is_from(data, "pyarrow.dataset", "Scanner")
        reader = data.to_reader() if is_scanner else pa.RecordBatchReader.from_stream(data)
    except pa.ArrowException as error:
        raise ComomentError(f"The Arrow stream is not a table ({error}). Give named columns.") from None
    return ArrowStream(reader.schema, reader, "the stream")
