"""Parquet and Arrow files.

Polars scans Parquet fastest. PyArrow reads what Polars would lose, such as the order of a category's levels, and
the files that it cannot open at all. It also reads Arrow files, since Polars shows none of their metadata.
"""

import base64
import contextlib
import functools
import os
import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import polars as pl

from comoment._errors import ComomentError
from comoment._sources import forks, polars
from comoment._sources.arrow import CELLS, ArrowColumns, PandasMetadata
from comoment._sources.base import Batch, Kind
from comoment._sources.dates import first_cells
from comoment._sources.files.options import ReadOptions
from comoment._sources.files.paths import Input, damaged
from comoment._sources.files.typed import TypedFile
from comoment._sources.series import as_series, kind_of
from comoment._sources.typed import as_batch

_SMALL_FILE = 1 << 18  # bytes; one query for all of it costs less than a query for each look at it
_ODD_ZONE = re.compile(rb"[-+]\d\d:(?!00)\d\d\0")  # as in +05:30, at which Polars panics even if it is unused
_MOST_DECIMAL_DIGITS = 38  # that Polars holds
_POLARS_ERRORS = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)


class ColumnarFile(TypedFile):
    def __init__(self, file: Input, options: ReadOptions, format: str) -> None:
        self.label, self._format, self._source = file.label, format, file.whole()
        self._is_stream = file.start.startswith(b"\xff")
        forks.check_polars_works(self.label)
        self._polars: _PolarsScan | None = None
        if format == "parquet":
            with contextlib.suppress(*_POLARS_ERRORS):  # If the file is damaged, PyArrow will say so.
                self._polars = _PolarsScan.of_parquet(self._source)
        if self._polars is None:
            self._open_with_arrow()
        opened = self._polars or self._arrow.columns
        self.index_columns = opened.index_columns
        super().__init__(file, options, opened.names)

    def _open_with_arrow(self) -> None:
        import pyarrow as pa

        with self._refusing():
            try:
                self._arrow = self._opened_by_arrow()
            except pa.ArrowNotImplementedError:  # Polars has types of its own, such as 128-bit integers.
                read = pl.read_ipc_stream if self._is_stream else pl.scan_ipc
                self._polars = _PolarsScan(read(self._source).lazy(), PandasMetadata(None, ()))

    @functools.cached_property
    def _arrow(self) -> "_ArrowScan":
        with self._refusing():
            return self._opened_by_arrow()

    def _opened_by_arrow(self) -> "_ArrowScan":
        if self._format == "parquet":
            return _ParquetScan(self._source)
        return _ArrowScan(self._source, self._is_stream)

    def stored_kind(self, name: str) -> Kind:
        if self._polars:
            return self._polars.kind(name)
        return kind_of(self._arrow.columns.empty(name))

    def first_texts(self, name: str) -> list[Any]:
        if self._na or not (self._polars and self._polars.can_read([name])):
            return super().first_texts(name)
        with self._refusing():
            return self._polars.first_texts(name)

    def stored_batches(self, names: Sequence[str], labels: Collection[str]) -> Iterator[Batch]:
        forks.check_polars_works(self.label)
        scan = self._polars if self._polars and self._polars.can_read(names) else self._arrow
        with self._refusing():
            yield from scan.batches(names)

    def expected_rows(self) -> int | None:
        with self._refusing():
            return (self._polars or self._arrow).rows()

    def details(self) -> dict[str, str]:
        return {"index": ", ".join(self.index_columns)} if self.index_columns else {}

    @contextlib.contextmanager
    def _refusing(self) -> Iterator[None]:
        try:
            yield
        except ComomentError:
            raise
        except (
            *_POLARS_ERRORS,
            ValueError,
            NotImplementedError,
        ) as error:  # PyArrow's derive from the last two
            raise damaged(self.label, self._format.title(), error) from None


class _PolarsScan:
    def __init__(
        self, frame: pl.LazyFrame | pl.DataFrame, pandas: PandasMetadata, is_own: bool = True
    ) -> None:
        """`is_own` says that Polars wrote the file's categories, so that it loses nothing of them."""
        self._frame, self._pandas, self._is_own = frame, pandas, is_own
        self._dtypes = frame.collect_schema()
        self._places = {name: place for place, name in enumerate(self._dtypes)}
        pandas.fit_to(self.rows)
        self.names = [*self._dtypes, *pandas.ranges]
        self.index_columns = [*pandas.index_columns, *pandas.ranges]

    @classmethod
    def of_parquet(cls, source: str | bytes) -> "_PolarsScan | None":
        metadata = pl.read_parquet_metadata(source)
        arrow_schema = base64.b64decode(metadata.get("ARROW:schema", ""))
        if _ODD_ZONE.search(arrow_schema):
            return None
        frame: Any = pl.scan_parquet(source, glob=False, hive_partitioning=False)
        if (os.path.getsize(source) if isinstance(source, str) else len(source)) <= _SMALL_FILE:
            with contextlib.suppress(pl.exceptions.PolarsError):  # The column at fault may never be used.
                frame = frame.collect(engine="in-memory")
        pandas = PandasMetadata(
            metadata.get("pandas"), frame.collect_schema() if "pandas" in metadata else ()
        )
        return cls(frame, pandas, b"_PL_CATEGORICAL" in arrow_schema)

    def kind(self, name: str) -> Kind:
        if name in self._pandas.categories:
            return Kind.CATEGORY
        return Kind.NUMBER if name in self._pandas.ranges else polars.kind_of(self._dtypes[name])

    def can_read(self, names: Sequence[str]) -> bool:
        return all(map(self._can_read, names))

    def _can_read(self, name: str) -> bool:
        if name in self._pandas.categories or name in self._pandas.ranges:
            return False
        dtype = self._dtypes[name]
        if isinstance(dtype, pl.Categorical):
            return self._is_own
        return not (isinstance(dtype, pl.Decimal) and dtype.precision > _MOST_DECIMAL_DIGITS)

    def first_texts(self, name: str) -> list[Any]:
        if isinstance(self._frame, pl.DataFrame):
            return first_cells(as_series(self._frame.get_column(name), name))
        return polars.first_texts(self._frame.select(pl.nth(self._places[name])))

    def batches(self, names: Sequence[str]) -> Iterator[Batch]:
        if isinstance(self._frame, pl.DataFrame):
            yield as_batch(self._frame, names)
            return
        # By position, since Polars takes a name such as "^a$" or "*" for a pattern.
        for frame in polars.stream(self._frame.select(pl.nth([self._places[name] for name in names]))):
            yield as_batch(frame, names)

    def rows(self) -> int:
        if isinstance(self._frame, pl.DataFrame):
            return self._frame.height
        return int(self._frame.select(pl.len()).collect().item())


class _ArrowScan:
    """An Arrow file or stream. It is read, not mapped, so that its pages do not pile up in memory."""

    def __init__(self, source: str | bytes, is_stream: bool = False) -> None:
        self._source, self._is_stream = source, is_stream
        with self._opened() as file:
            self._schema = self._reader(file).schema
        self.columns = ArrowColumns(self._schema, self.rows)

    def batches(self, names: Sequence[str]) -> Iterator[Batch]:
        with self._opened() as file:
            yield from self.columns.batches(self._record_batches(file, self.columns.fields(names)), names)

    def rows(self) -> int:
        with self._opened() as file:
            return sum(batch.num_rows for batch in self._record_batches(file, self._schema.names[:1]))

    def _opened(self) -> Any:
        import pyarrow as pa

        return pa.OSFile(self._source) if isinstance(self._source, str) else pa.BufferReader(self._source)

    def _reader(self, file: Any, places: list[int] | None = None) -> Any:
        from pyarrow import ipc

        open_reader = ipc.open_stream if self._is_stream else ipc.open_file
        return open_reader(file, options=ipc.IpcReadOptions(included_fields=places))

    def _record_batches(self, file: Any, fields: list[str]) -> Iterator[Any]:
        reader = self._reader(file, sorted(map(self._schema.get_field_index, fields)))
        return iter(reader) if self._is_stream else map(reader.get_batch, range(reader.num_record_batches))


class _ParquetScan(_ArrowScan):
    def __init__(self, source: str | bytes) -> None:
        from pyarrow import parquet

        self._source = source
        with self._opened() as file:
            reader = parquet.ParquetFile(file)
            self._schema, self._footer = reader.schema_arrow, reader.metadata
        self.columns = ArrowColumns(self._schema, self.rows)

    def rows(self) -> int:
        return int(self._footer.num_rows)

    def _record_batches(self, file: Any, fields: list[str]) -> Iterator[Any]:
        from pyarrow import parquet

        reader = parquet.ParquetFile(file, metadata=self._footer, pre_buffer=False)
        return reader.iter_batches(max(CELLS // len(fields), 4096), columns=fields)  # type: ignore[no-any-return]
