"""Streams of Arrow record batches."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

from comoment._errors import ComomentError, import_extra, listed
from comoment._sources.base import Kind, Source
from comoment._sources.series import is_from

CELLS = 1 << 19  # in a table: enough to repay the cost of handling one


def check_distinct(columns: Sequence[str], names: Collection[str], label: str) -> None:
    """A join may repeat a name, which matters only if that column is used."""
    if len(set(columns)) < len(columns) and (repeated := [n for n in names if columns.count(n) > 1]):
        raise ComomentError(
            f"There are several columns named {listed(repeated)} in {label}. Rename all but one."
        )


def kinds(schema: Any) -> dict[str, Kind]:
    from pyarrow import types

    tests = {
        Kind.NUMBER: (types.is_integer, types.is_floating, types.is_decimal),
        Kind.BOOLEAN: (types.is_boolean,),
        Kind.TIME: (types.is_date, types.is_time, types.is_timestamp, types.is_duration),
        Kind.CATEGORY: (types.is_dictionary,),
        Kind.TEXT: (types.is_string, types.is_large_string, types.is_string_view, types.is_null),
    }
    return {
        field.name: next((kind for kind in tests if any(is_(field.type) for is_ in tests[kind])), Kind.OTHER)
        for field in schema
    }


def gathered(batches: Iterable[Any], schema: Any) -> Iterator[Any]:
    """Tables of a useful size. There is at least one, so that the types are known even without rows."""
    import pyarrow as pa

    waiting, cells, any_yet = [], 0, False
    for batch in batches:
        waiting.append(batch)
        if (cells := cells + batch.num_rows * batch.num_columns) >= CELLS:
            yield pa.Table.from_batches(waiting)
            waiting, cells, any_yet = [], 0, True
    if cells or not any_yet:
        yield pa.Table.from_batches(waiting) if cells else schema.empty_table()


class ArrowSource(Source):
    """`batches(names)` gives the record batches of those columns."""

    def __init__(
        self, schema: Any, batches: Callable[[list[str]], Iterable[Any]], label: str, rereadable: bool = False
    ) -> None:
        self._fields, self._batches, self._spent = schema, batches, False
        self.label, self.rereadable = label, rereadable
        self.schema: Mapping[str, Kind] = kinds(schema)

    def tables(self, names: Sequence[str], labels: Collection[str] = ()) -> Iterator[Any]:
        import pyarrow as pa

        check_distinct(self._fields.names, names, self.label)
        if self._spent:
            raise ComomentError(f"The rows of {self.label} can be read only once. Make it anew.")
        self._spent = not self.rereadable
        try:
            yield from gathered(self._batches(list(names)), pa.schema(map(self._fields.field, names)))
        except (pa.ArrowException, OSError) as error:
            raise ComomentError(f"Arrow could not read {self.label}: {error}. Check its source.") from error


def open_arrow(data: Any) -> ArrowSource:
    """A dataset, a scanner, or any object with `__arrow_c_stream__`."""
    if is_from(data, "pyarrow.dataset", "Dataset"):

        def scan(names: list[str]) -> Any:
            return data.to_batches(columns=names, batch_readahead=2, fragment_readahead=1)

        return ArrowSource(data.schema, scan, "the dataset", rereadable=True)
    pa = import_extra("pyarrow", "sql", "Reading an Arrow stream")
    try:
        is_scanner = is_from(data, "pyarrow.dataset", "Scanner")
        reader = data.to_reader() if is_scanner else pa.RecordBatchReader.from_stream(data)
    except pa.ArrowException as error:
        raise ComomentError(f"The Arrow stream is not a table ({error}). Give named columns.") from None
    return ArrowSource(reader.schema, lambda names: (batch.select(names) for batch in reader), "the stream")
